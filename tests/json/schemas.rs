//! `validate: {json_schema: FILE}`.

use crate::*;

fn with_rules(rules: &str) -> Folder {
    files().file("rules.json", rules).file("amount.json", "\u{FEFF}{\"maximum\": 100}")
}

const RULES: &str = r#"{"properties": {"amount": {"$ref": "amount.json"}}}"#;
const STEP: &str = "{validate: {json_schema: rules.json}}";

#[test]
fn json_and_soap_callers_meet_the_same_rules() {
    let backend = Backend::echo();
    let bus = with_rules(RULES).service(&backend, &format!("wsdl: types.wsdl, rest: true, request: {STEP}"));
    for body in [r#"{"amount":101}"#, r#"{"amount":"100000000000000000000"}"#] {
        assert_eq!(
            problem(bus.send(json_call("Values", body)), 400, "invalid-message")["errors"][0]["pointer"],
            "/amount"
        );
    }
    bus.post("/s", values("<amount>101</amount>")).expect_fault(500, "invalid-message");
    bus.send(json_call("Values", r#"{"amount":100}"#)).expect_status(200);
    assert_eq!((backend.count(), bus.metric("wsmb_validation_failures_total", &[])), (1, 3.0));
}

#[test]
fn replies_are_checked_too() {
    let backend = Backend::echo();
    let bus = with_rules(RULES).service(&backend, &format!("wsdl: types.wsdl, rest: true, response: {STEP}"));
    assert_eq!(problem(bus.send(json_call("Values", r#"{"amount":101}"#)), 500, "invalid-message")["sent"], "yes");
}

#[test]
fn a_schema_that_is_broken_or_refers_to_a_server_is_a_configuration_error() {
    let server = Backend::ok();
    let remote = format!(r#"{{"$ref": "{}/a.json"}}"#, server.url());
    for (rules, cause) in [(&*remote, "not fetched"), ("{", "line 1"), (r#"{"type": "text"}"#, "not a usable")] {
        let config = format!("services: {{s: {{wsdl: types.wsdl, to: 'http://127.0.0.1:1', request: {STEP}}}}}");
        assert_has(with_rules(rules).file("wsmb.yaml", config).run(&["check"]).failure(), cause);
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn no_way_of_writing_a_value_hides_it_from_the_rules() {
    let backend = Backend::echo();
    let rules = r#"{"properties": {"amount": {"maximum": 100}, "ratio": {"maximum": 1}, "@id": {"maximum": 9}}}"#;
    let bus = with_rules(rules).service(&backend, &format!("wsdl: types.wsdl, request: {STEP}"));
    for content in [
        "<amount>1</amount><amount>5000</amount>",
        "<amount>5e3</amount>",
        "<amount>5000<x/></amount>",
        "<amount xsi:nil='true'>5000</amount>",
        "<amount xsi:type='t:Money' currency='EUR'>5000</amount>",
    ] {
        assert_has(bus.post("/s", values(content)).expect_fault(500, "invalid-message").text(), "at /amount");
    }
    let two_parts = values("<amount>5000</amount>").replace("</t:values>", "</t:values><x/>");
    for request in [values("<ratio>INF</ratio>"), values("").replace("<t:values", "<t:values id='1e3'"), two_parts] {
        bus.post("/s", request).expect_fault(500, "invalid-message");
    }
    assert_eq!(backend.count(), 0);
    bus.post("/s", values("<count/><amount> 100 </amount><ratio>-INF</ratio><added/>")).expect_status(200);
}
