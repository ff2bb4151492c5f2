//! A reply is classed by its body as well as its status, and relayed as it is.

use crate::fixtures::*;
use crate::support::*;

/// Sends `reply` back past steps that would change or refuse it, and checks how it was counted.
#[track_caller]
fn assert_relayed(reply: Http, outcome: &str) {
    let backend = Backend::answering(reply.clone());
    let bus = service(&backend, "wsdl: orders.wsdl, response: [validate, {xslt: copy.xsl}]");
    let relayed = bus.send(call(GET_STATUS)).expect_status(reply.status());
    assert_bytes(&relayed.body, &reply.body);
    assert_eq!(relayed.header("Content-Type"), reply.header("Content-Type"));
    assert_eq!(bus.metric("wsmb_messages_total", &[("outcome", outcome)]), 1.0);
}

#[test]
fn the_bus_faults_in_the_version_of_the_request() {
    let backend = Backend::down();
    let bus = service(&backend, "wsdl: orders.wsdl, request: validate");
    let invalid = order(&["free"]);
    let old = bus.post("/s", envelope(&invalid)).expect_fault(500, "invalid-message");
    assert_has(old.text(), SOAP11);
    assert_eq!(old.element("faultcode").unwrap(), "soap:Client");
    assert_has(old.header("Content-Type").unwrap(), "text/xml");

    let new = bus.post("/s", envelope12(&invalid)).expect_fault(400, "invalid-message");
    assert_has(new.text(), SOAP12);
    assert_eq!(new.element("soap:Value").unwrap(), "soap:Sender");
    assert_has(new.header("Content-Type").unwrap(), "application/soap+xml");

    let broken = Bus::proxy(&Backend::start(|_| Act::Close)).post("/s", envelope12("<a/>"));
    assert_eq!(broken.expect_status(500).element("soap:Value").unwrap(), "soap:Receiver");
}

#[test]
fn a_sender_fault_with_status_400_is_a_fault() {
    let fault = envelope12("<s:Fault><s:Code><s:Value>s:Sender</s:Value></s:Code></s:Fault>");
    assert_relayed(Http::reply(400).soap(fault), "fault");
}

#[test]
fn a_fault_with_status_200_is_a_fault() {
    assert_relayed(Http::ok(fault("Server", "no").body), "fault");
}

#[test]
fn a_fault_is_found_behind_a_long_header() {
    let header = format!("<h xmlns='urn:h'>{}</h>", "é".repeat(5000));
    assert_relayed(Http::ok(envelope_with(&header, "<!-- c --> <s:Fault/>")), "fault");
}

#[test]
fn an_error_page_keeps_its_status_and_skips_the_steps() {
    assert_relayed(Http::reply(500).with("Content-Type", "text/html").with_body("<h1>Back soon<br></h1>"), "error");
}

#[test]
fn an_empty_reply_is_a_success() {
    for status in [200, 202, 204] {
        assert_relayed(Http::reply(status), "success");
    }
}

#[test]
fn an_envelope_with_status_202_is_a_success() {
    let backend = Backend::answering(Http::reply(202).soap(envelope(STATUS)));
    let bus = service(&backend, "wsdl: orders.wsdl, response: validate");
    assert_bytes(bus.send(call(GET_STATUS)).expect_status(202).body, envelope(STATUS));
    assert_eq!(bus.metric("wsmb_messages_total", &[("outcome", "success")]), 1.0);
}

#[test]
fn failed_when_counts_and_logs_a_failure_that_hides_in_a_200() {
    let backend = Backend::echo();
    let bus = destination(&backend, "failed_when: \"//success = 'false'\"");
    for flag in ["true", "false"] {
        let message = envelope(&format!("<success>{flag}</success>"));
        let reply = bus.send(post(&message).with("Idempotency-Key", format!("id-{flag}")));
        assert_bytes(reply.expect_status(200).body, message);
    }
    for name in ["wsmb_messages_total", "wsmb_destination_requests_total"] {
        assert_eq!(["success", "error"].map(|outcome| bus.metric(name, &[("outcome", outcome)])), [1.0, 1.0]);
    }
    assert_has(bus.log(), "id-false");
    assert_lacks(bus.log(), "id-true");
}

#[test]
fn a_page_with_status_200_is_relayed_unless_a_step_needs_an_envelope() {
    let backend = Backend::answering(Http::reply(200).with("Content-Type", "text/html").with_body("<p>Log in"));
    assert_eq!(Bus::proxy(&backend).send(call("<a/>")).expect_status(200).text(), "<p>Log in");
    service(&backend, "response: {xslt: copy.xsl}")
        .send(call("<a/>"))
        .expect_fault(500, "bad-reply")
        .expect_sent("yes");
}
