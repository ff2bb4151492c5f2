//! The bus and the back end must see the same operation.

use crate::fixtures::*;
use crate::support::*;

const STRICT: [&str; 2] = ["request: validate", "operations: {GetStatus: {}}"];

/// A plain proxy passes the request on; a service that enforces anything refuses it.
#[track_caller]
fn assert_only_strict_services_refuse(request: Http, code: &str) {
    let backend = Backend::ok();
    for keys in STRICT {
        service(&backend, &format!("wsdl: orders.wsdl, {keys}")).send(request.clone()).expect_fault(500, code);
    }
    assert_eq!(backend.count(), 0);
    service(&backend, "wsdl: orders.wsdl").send(request).expect_status(200);
}

#[test]
fn an_action_that_names_another_operation_is_refused_wherever_it_stands() {
    const OTHER: &str = "urn:shop:orders/PlaceOrder";
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl");
    let nested = MTOM.replace("\"text/xml\"", &format!("\"text/xml; action=\\\"{OTHER}\\\"\""));
    for request in [
        call(GET_STATUS).with("SOAPAction", format!("\"{OTHER}\"")),
        call(GET_STATUS).with("SOAPAction", "\"urn:shop:orders/GetStatus\"").and("SOAPAction", OTHER),
        call(GET_STATUS).with("Content-Type", format!("text/xml; action=\"{OTHER}\"")),
        post(envelope_with(&wsa("Action", OTHER), GET_STATUS)),
        post(package(&envelope(GET_STATUS), &[])).with("Content-Type", nested),
    ] {
        assert_has(bus.send(request).expect_fault(500, "action-mismatch").text(), "PlaceOrder");
    }
    assert_eq!(backend.count(), 0);
}

#[test]
fn an_unknown_operation_passes_unless_the_service_enforces_something() {
    assert_only_strict_services_refuse(call("<Refund/>"), "unknown-operation");
    assert_only_strict_services_refuse(call(""), "unknown-operation");
    assert_only_strict_services_refuse(call(&GET_STATUS.replace("urn:shop", "urn:other")), "unknown-operation");
}

#[test]
fn a_second_operation_in_the_body_is_refused() {
    assert_only_strict_services_refuse(call(&format!("{GET_STATUS}{}", order(&["1"]))), "ambiguous-message");
}

#[test]
fn charset_labels_that_disagree_on_the_text_are_refused() {
    let declared =
        |id| format!("<?xml version='1.0' encoding='ISO-8859-1'?>{}", envelope(&GET_STATUS.replace("A-1", id)));
    assert_only_strict_services_refuse(post(declared("Ä-1")), "ambiguous-message");
    let backend = Backend::ok();
    service(&backend, "wsdl: orders.wsdl, request: validate").post("/s", declared("A-1")).expect_status(200);
}

#[test]
fn an_element_after_the_body_is_refused() {
    let trailing = envelope(GET_STATUS).replace("</s:Body>", &format!("</s:Body><Body>{}</Body>", order(&["1"])));
    assert_only_strict_services_refuse(post(trailing), "ambiguous-message");
}

#[test]
fn a_package_with_two_candidates_for_the_envelope_is_refused() {
    let body = package(&envelope(&order(&["1"])), &[("second", envelope(GET_STATUS).as_bytes())]);
    let request = post(body).with("Content-Type", MTOM.replace("<root>", "<second>"));
    assert_only_strict_services_refuse(request, "ambiguous-message");
}

#[test]
fn the_operation_is_found_after_on_receive() {
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl, on_receive: {remove: //wrapping}, request: validate");
    bus.send(call(&format!("<wrapping/>{GET_STATUS}"))).expect_status(200);
    assert_eq!(bus.metric("wsmb_messages_total", &[("operation", "GetStatus")]), 1.0);
}

#[test]
fn without_a_contract_only_the_listed_operations_are_served() {
    let backend = Backend::ok();
    let bus = service(&backend, "operations: {Read: {}}");
    bus.send(call("<Read/>")).expect_status(200);
    bus.send(call("<Erase/>")).expect_fault(500, "unknown-operation");
    bus.send(call("<Read/><Erase/>")).expect_fault(500, "ambiguous-message");
    assert_eq!(backend.count(), 1);
}
