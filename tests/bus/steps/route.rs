//! `route` and `filter`, and what their expressions can see.

use crate::fixtures::*;
use crate::support::*;

fn target(bus: &Bus, backend: &Backend, request: Http) -> String {
    bus.send(request).expect_status(200);
    backend.last().target().to_owned()
}

#[test]
fn the_first_matching_rule_wins_and_no_match_goes_to_the_services_destination() {
    let backend = Backend::ok();
    let rules = "[{when: //o:price > 100, to: BACKEND/review}, {when: //o:price > 10, to: BACKEND/large}]";
    let bus = service(&backend, &format!("request: {{route: {rules}}}"));
    for (price, expected) in [("500", "/review"), ("50", "/large"), ("5", "/")] {
        assert_eq!(target(&bus, &backend, call(&order(&[price]))), expected);
        assert_bytes(backend.last().body, envelope(&order(&[price])));
    }
}

#[test]
fn a_rule_can_read_soap_headers_in_either_version_and_transport_headers() {
    let backend = Backend::ok();
    let rules = "[{when: /soap:Envelope/soap:Header/t:eu, to: BACKEND/soap},
                  {when: \"header('x-region') = 'eu'\", to: BACKEND/http}, {to: BACKEND/rest}]";
    let bus = service(&backend, &format!("request: {{route: {rules}}}"));
    assert_eq!(target(&bus, &backend, post(envelope_with("<eu xmlns='urn:t'/>", ""))), "/soap");
    assert_eq!(target(&bus, &backend, post(envelope12_with("<eu xmlns='urn:t'/>", ""))), "/soap");
    assert_eq!(target(&bus, &backend, call("").with("X-Region", "eu")), "/http");
    assert_eq!(target(&bus, &backend, call("")), "/rest");
}

#[test]
fn later_steps_still_run_but_a_later_route_does_not_overrule() {
    let sent = through("{route: {to: BACKEND/first}}, {remove: //a}, {route: {to: BACKEND/second}}", call("<a/>"));
    assert_eq!((sent.target(), sent.text()), ("/first", envelope("")));
}

#[test]
fn a_message_with_nowhere_to_go_is_refused() {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, "services: {s: {request: {route: {when: //a, to: BACKEND}}}}");
    bus.send(call("<b/>")).expect_fault(500, "no-route");
}

#[test]
fn expressions_see_the_id_the_service_the_operation_and_the_action() {
    let backend = Backend::ok();
    let value = "concat($id, ' ', $service, ' ', $operation, ' ', $action, ' [', $caller, ']')";
    let bus =
        service(&backend, &format!("wsdl: orders.wsdl, request: {{set: {{header: X-Seen, value: \"{value}\"}}}}"));
    bus.send(call(GET_STATUS).with("Idempotency-Key", "k").with("SOAPAction", "\"urn:a\""));
    assert_eq!(backend.last().header("X-Seen"), Some("k s GetStatus urn:a []"));
}

#[test]
fn a_filtered_request_gets_an_empty_202() {
    let backend = Backend::ok();
    let bus = service(&backend, "request: {filter: //keep}");
    assert_eq!(bus.send(call("<other/>")).expect_status(202).text(), "");
    bus.send(call("<keep/>")).expect_status(200);
    assert_eq!((backend.count(), bus.metric("wsmb_messages_total", &[("outcome", "dropped")])), (1, 1.0));
}

#[test]
fn a_filter_can_reject_with_a_sender_fault() {
    let reply =
        stopped_by("{filter: {when: //keep, reject: 'a < b'}}", post(envelope12(""))).expect_fault(400, "rejected");
    assert_has(reply.text(), ">a &lt; b<");
}

#[test]
fn a_filter_never_drops_a_fault() {
    let backend = Backend::answering(fault("Server", "no"));
    let bus = service(&backend, "response: {filter: //keep}");
    assert_bytes(bus.send(call("<a/>")).expect_status(500).body, fault("Server", "no").body);
    backend.answer(Http::ok(envelope("<other/>")));
    bus.send(call("<a/>")).expect_status(202);
}
