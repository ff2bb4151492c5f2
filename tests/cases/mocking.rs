//! Requests, and the answers of mocks.

use crate::fixtures::ORDERS_WSDL;
use crate::support::*;
use crate::{ROUTER, fails, passes, run};

fn answering(mock: &str, expect: &str) {
    passes(ROUTER, &format!("request: PAY\nmocks: {{erp: {mock}}}\nexpect: {expect}"))
}

#[test]
fn a_mock_can_give_each_outcome_of_an_attempt() {
    answering("timeout", "{status: 504, fault: destination-timeout, sent: {erp: 1}}");
    answering("unreachable", "{status: 503, fault: destination-unreachable, sent: {}}");
    answering("{status: 404}", "{status: 404, fault: none}");
    answering("{fault: <gone> & lost}", "{status: 500, values: {//faultstring: <gone> & lost}}");
    answering("{reply: <html>Down, raw: true, status: 502}", "{status: 502}");
    answering("{reply: <ok/>, headers: {X-Ref: 7}}", "{status: 200, values: {\"header('x-ref')\": 7}}");
}

#[test]
fn a_mock_answers_in_the_version_of_its_request() {
    let request = envelope12("<a/>");
    passes(
        ROUTER,
        &format!(
            "request: {request}\nmocks: {{erp: {{fault: {{code: Client, reason: no}}}}}}\nexpect: {{status: 400}}"
        ),
    );
}

#[test]
fn a_delay_beyond_the_timeout_is_a_timeout() {
    let config = "services: {s: {to: {url: 'http://127.0.0.1:1/', timeout: 50ms}}}";
    passes(config, "request: PAY\nmocks: {/: {reply: <ok/>, delay: 1h}}\nexpect: {fault: destination-timeout}");
}

#[test]
fn a_list_answers_in_turn_and_its_last_entry_stays_until_it_is_replaced() {
    let case = "\
request: PAY
mocks: {erp: [<one/>, <two/>]}
expect: {xml: <one/>}
then:
  - {request: PAY, repeat: 2, expect: {xml: <two/>, sent: {erp: 2}}}
  - {request: PAY, mocks: {erp: <three/>}, expect: {xml: <three/>}}";
    passes(ROUTER, case);
    assert_has(fails(ROUTER, &case.replace("xml: <three/>", "xml: <two/>")), "+   <three xmlns=\"\"/>");
}

#[test]
fn a_destination_without_a_mock_takes_the_message_and_the_report_says_so() {
    passes(ROUTER, "request: PAY\nexpect: {status: 202}");
    let report = fails(ROUTER, "request: PAY\nexpect: {xml: <ok/>}");
    assert_has(&report, "the reply has no body");
    assert_has(report, "sent to erp (http://127.0.0.1:1/erp): it has no mock");
}

#[test]
fn a_destination_is_named_by_its_name_its_pool_its_url_or_the_end_of_that() {
    let config = "\
destinations:
  one: http://user:pw@127.0.0.1:1/a/soap?key=1
  inner: {pool: one}
  outer: {pool: inner}
services: {s: {to: outer}}";
    for name in ["one", "outer", "http://127.0.0.1:1/a/soap", "${URL}", "/soap"] {
        let case = format!("request: PAY\nmocks: {{'{name}': <ok/>}}\nexpect: {{xml: <ok/>, sent: {{'{name}': 1}}}}");
        run(Folder::new().env("URL", "http://user:pw@127.0.0.1:1/a/soap?key=1"), config, &case).passed();
    }
}

#[test]
fn an_inner_service_is_real_unless_it_is_mocked() {
    let config = "services: {s: {to: 'service:inner'}, inner: {from: [], to: 'http://127.0.0.1:1/x'}}";
    passes(config, "request: PAY\nexpect: {sent: {/x: 1}}");
    passes(config, "request: PAY\nmocks: {'service:inner': <ok/>}\nexpect: {xml: <ok/>, sent: {'service:inner': 1}}");
    passes(config, "request: {service: inner, body: PAY}\nexpect: {sent: {/x: 1, 'service:inner': 0}}");
}

#[test]
fn a_destinations_own_steps_and_tests_apply_to_its_mock() {
    let config = "services: {s: {to: {url: 'http://127.0.0.1:1/', retry_when: //busy, on_send: {remove: //secret}}}}";
    let expect = "{fault: destination-busy, sent: {/: {xml: <a/>}}}";
    passes(config, &format!("request: <a><secret/></a>\nmocks: {{/: <busy/>}}\nexpect: {expect}"));
}

#[test]
fn a_request_has_the_action_of_its_operation_unless_it_gives_one() {
    let files =
        || Folder::new().file("orders.wsdl", ORDERS_WSDL).file("status.xml", "<GetStatus xmlns='urn:shop:orders'/>");
    let config = "services: {s: {wsdl: orders.wsdl, to: 'http://127.0.0.1:1/'}}";
    for request in ["{sample: GetStatus}", "status.xml"] {
        let sent = "{/: {values: {$action: 'urn:shop:orders/GetStatus'}}}";
        run(files(), config, &format!("request: {request}\nexpect: {{sent: {sent}}}")).passed();
    }
    let request = "{sample: GetStatus, headers: {SOAPAction: 'urn:shop:orders/PlaceOrder'}}";
    run(files(), config, &format!("request: {request}\nexpect: {{fault: action-mismatch}}")).passed();
}

#[test]
fn a_raw_request_can_be_a_mime_package_and_meets_the_limits() {
    let package = format!("--b\r\nContent-Type: text/xml\r\n\r\n{}\r\n--b\r\n\r\nscan\r\n--b--\r\n", envelope("<a/>"));
    let request = "request: {body: m.bin, raw: true, headers: {Content-Type: 'multipart/related; boundary=b'}}";
    let files = Folder::new().file("m.bin", package);
    run(files.clone(), ROUTER, &format!("{request}\nexpect: {{sent: {{erp: {{xml: <a/>}}}}}}")).passed();
    run(files, &format!("{ROUTER}limits: {{message: 100}}"), &format!("{request}\nexpect: {{fault: too-large}}"))
        .passed();
}

#[test]
fn a_caller_is_given_by_name_or_proved_by_credentials() {
    let config = "\
callers: {acme: {api_key: '${ACME_KEY}'}, other: {password_hash: '${HASH}'}}
services: {s: {callers: acme, to: 'http://127.0.0.1:1/', request: {set: {header: X-From, value: $caller}}}}";
    let arrives = "{sent: {/: {values: {\"header('X-From')\": acme}}}}";
    for (more, expect) in [
        ("caller: acme", arrives),
        ("headers: {X-Api-Key: '${ACME_KEY}'}", arrives),
        ("caller: other", "{fault: forbidden}"),
        ("headers: {X-Api-Key: wrong}", "{fault: unauthenticated}"),
    ] {
        passes(config, &format!("request: {{body: PAY, {more}}}\nexpect: {expect}"));
    }
}
