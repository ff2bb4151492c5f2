//! Each kind of assertion passes when it should, and says why when it does not.

use crate::support::*;
use crate::{ROUTER, fails, passes, run};

const REPLY: &str = "mocks: {erp: \"<paid xmlns='urn:o' id='7' at='noon'><n>0.1</n><n>0.2</n><note/></paid>\"}";

fn expecting(expect: &str) -> String {
    format!("request: PAY\n{REPLY}\nexpect: {expect}")
}

#[test]
fn sent_names_every_destination_that_gets_a_message() {
    passes(ROUTER, &expecting("{sent: {erp: 1}}"));
    passes(ROUTER, &expecting("{sent: {erp: 1, review: 0}}"));
    passes(ROUTER, "request: {body: PAY, set: {//o:amount: 101}}\nexpect: {sent: {review: 1}}");
    let report = fails(ROUTER, &expecting("{sent: {review: 1}}"));
    assert_has(&report, "wsmb.yaml:14:21: review got 0 messages; expected 1");
    assert_has(&report, "erp (http://127.0.0.1:1/erp) got a message, and is not listed");
    assert_has(fails(ROUTER, &expecting("{sent: {}}")), "is not listed");
    assert_has(fails(ROUTER, &expecting("{sent: {erp: 2}}")), "erp got 1 message; expected 2");
}

#[test]
fn values_are_checked_in_the_reply_and_in_what_was_sent() {
    let values =
        "{//o:n: ['0.1', '0.2'], 'sum(//o:n)': 0.3, //@id: 7, //o:note: '', //o:gone: [], 'not(//o:n)': false}";
    passes(ROUTER, &expecting(&format!("{{values: {values}, sent: {{erp: {{values: {{//o:amount: 5}}}}}}}}")));
    for (expect, why) in [
        ("{values: {//o:n: 0.1}}", r#"in the reply, //o:n gives "0.1", "0.2"; expected "0.1""#),
        ("{values: {//o:gone: ''}}", r#"//o:gone gives nothing; expected """#),
        ("{values: {'sum(//o:n)': 0.31}}", r#"expected "0.31""#),
        (
            "{sent: {erp: {values: {//o:amount: 5.0}}}}",
            r#"in the message to erp, //o:amount gives "5"; expected "5.0""#,
        ),
    ] {
        assert_has(fails(ROUTER, &expecting(expect)), why);
    }
}

#[test]
fn xml_is_compared_as_xml_and_a_difference_is_shown_as_a_diff() {
    let same =
        "<p:paid at='noon' id='7' xmlns:p='urn:o'>\n  <p:n>0.1</p:n>\n  <p:n>0.2</p:n>\n  <p:note></p:note>\n</p:paid>";
    let with = |xml: String, more: &str| {
        run(Folder::new().file("want.xml", xml), ROUTER, &expecting(&format!("{{xml: want.xml{more}}}")))
    };
    with(same.into(), "").passed();
    with(envelope(same), "").passed();
    assert_has(with(envelope12(same), "").failed(), &format!("- <Envelope xmlns=\"{SOAP12}\">"));
    with(same.replace("noon", "dawn").replace("0.2", "9"), ", ignore: [//@at, '//o:n[2]']").passed();
    let report = with(same.replace("0.2", "0.3"), "").failed();
    assert_has(&report, "the reply differs (- expected, + found)");
    assert_has(report, "      <n>0.1</n>\n        -     <n>0.3</n>\n        +     <n>0.2</n>\n");
}

#[test]
fn the_messages_of_a_split_are_checked_in_order() {
    let config = "services: {s: {request: {split: //n}, to: 'http://127.0.0.1:1/'}}";
    let case = |sent| format!("request: <all><n>1</n><n>1</n><n>2</n></all>\nexpect: {{sent: {{/: {sent}}}}}");
    passes(config, &case("[{times: 2, values: {//n: 1}}, {xml: <all><n>2</n></all>}]"));
    assert_has(fails(config, &case("[1, {times: 2, values: {//n: 1}}]")), r#"in message 3 to /, //n gives "2""#);
}

#[test]
fn a_fault_is_known_by_its_code_and_its_reason() {
    let case = |mock, expect| format!("request: PAY\nmocks: {{erp: {mock}}}\nexpect: {expect}");
    let refusal = "{fault: {code: Sender, reason: no such account}}";
    passes(ROUTER, &case(refusal, "{fault: {code: Client, reason: such}, status: 500}"));
    passes(ROUTER, &case("unreachable", "{fault: destination-unreachable}"));
    passes(ROUTER, &case("unreachable", "{fault: Receiver}"));
    passes(ROUTER, &case("<ok/>", "{fault: none}"));
    assert_has(
        fails(ROUTER, &case(refusal, "{fault: Server}")),
        "reply: status 500, with the fault Sender: no such account",
    );
    assert_has(fails(ROUTER, &case(refusal, "{fault: {reason: other}}")), "whose reason holds \"other\"");
    assert_has(fails(ROUTER, &case(refusal, "{fault: none}")), "expected no fault");
    assert_has(fails(ROUTER, &case("<ok/>", "{fault: {}}")), "expected a fault");
    assert_has(fails(ROUTER, &case("<ok/>", "{status: 202}")), "expected status 202");
}

#[test]
fn a_fault_that_nobody_expects_fails_the_case_and_its_cause_is_shown() {
    let report = fails(ROUTER, "request: {body: <broken>, raw: true}\nexpect: {sent: {}}");
    assert_has(&report, "the reply is a fault, and no `fault` is expected");
    assert_has(&report, "with the fault malformed-xml");
    assert_has(report, "log: INFO rejected");
}

#[test]
fn metrics_are_summed_over_the_series_with_the_labels_given() {
    let case = |series| format!("request: PAY\nrepeat: 3\nexpect:\n  metrics:\n    {series}");
    passes(ROUTER, &case("wsmb_messages_total{outcome=\"success\", service=\"s\"}: 3"));
    passes(ROUTER, &case("wsmb_messages_total{outcome=\"fault\"}: 0"));
    assert_has(fails(ROUTER, &case("wsmb_messages_total: 2")), "wsmb_messages_total is 3; expected 2");
    assert_has(fails(ROUTER, &case("wsmb_massages_total: 3")), "there is no series wsmb_massages_total");
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let text = "\n<?xml version='1.0' encoding='ENC'?>\n<pay xmlns='urn:o'>\n  <to>Zoë</to>\n</pay>\n";
    let labelled = |label| text.replace("ENC", label);
    let utf16 = format!("\u{FEFF}{}", labelled("UTF-16")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = encoding_rs::WINDOWS_1252.encode(&labelled("ISO-8859-1")).0.into_owned();
    let windows = format!("\u{FEFF}{}", labelled("UTF-8").replace('\n', "\r\n")).into_bytes();
    for saved in [utf16, latin1, windows] {
        let case = "request: m.xml\nmocks: {erp: m.xml}\nexpect: {sent: {erp: {values: {//o:to: Zoë}}}, xml: m.xml}";
        run(Folder::new().file("m.xml", saved), ROUTER, case).passed();
    }
}

#[test]
fn every_reply_is_checked_with_or_without_an_expect() {
    let case = "request: PAY\nrepeat: 3\nmocks: {erp: [<ok/>, {fault: boom}, <ok/>]}\nexpect: {fault: none}";
    assert_has(fails(ROUTER, case), "reply 2 of 3");
    let case = "request: PAY\nmocks: {erp: {fault: boom}}\nthen: {expect: {sent: {}}}";
    assert_has(fails(ROUTER, case), "the reply is a fault");
}

#[test]
fn an_error_page_fails_a_case_that_expects_no_status() {
    let case =
        |expect| format!("request: PAY\nmocks: {{erp: {{status: 500, reply: <html/>, raw: true}}}}\nexpect: {expect}");
    for expect in ["{sent: {erp: 1}}", "{fault: none}"] {
        assert_has(fails(ROUTER, &case(expect)), "no `status` is expected");
    }
    passes(ROUTER, &case("{status: 500}"));
}

#[test]
fn sent_does_not_hold_while_the_bus_is_still_sending() {
    let config = "services: {s: {to: 'http://127.0.0.1:1/', reliability: {queue: {wait: 0s}}}}";
    let case = "request: PAY\nmocks: {/: {reply: <ok/>, delay: 1h}}\nwithin: 1s\nexpect: {sent: {/: 1}}";
    assert_has(fails(config, case), "still sending");
}

#[test]
fn a_misspelt_metric_or_label_is_not_zero() {
    let with = |series| expecting(&format!("{{metrics: {{'{series}': 0}}}}"));
    for series in ["wsmb_fault_total", "wsmb_faults_total{servce=\"s\"}"] {
        assert_has(fails(ROUTER, &with(series)), "no metric has that name");
    }
    passes(ROUTER, &with("wsmb_faults_total{service=\"s\"}"));
}

#[test]
fn infinity_is_near_no_number() {
    assert_has(fails(ROUTER, &expecting("{values: {'1 div 0': 42}}")), "gives \"Infinity\"");
    assert_has(fails(ROUTER, &expecting("{values: {'1 + 1': Infinity}}")), "gives \"2\"");
}
