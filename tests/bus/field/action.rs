//! The action, in each place that it can stand.

use crate::fixtures::*;
use crate::support::*;

/// What a back end with this binding and action gets for `request`.
fn fitted(soap: &'static str, action: &str, request: Http) -> Http {
    let backend = Backend::ok();
    let wsdl = Wsdl::new(&schema(&element("op", ""))).port("P", soap, &backend.url()).operation("Op", "op", action);
    let bus = folder().file("b.wsdl", wsdl.text()).bus(&backend, "services: {s: {to: {url: BACKEND, wsdl: b.wsdl}}}");
    bus.send(request).expect_status(200);
    backend.last()
}

#[test]
fn an_empty_action_is_generated_as_two_quotes() {
    assert_has(fitted("soap", "", post(envelope12(&op("")))).head(), "\r\nSOAPAction: \"\"\r\n");
    assert_has(through("{soap_version: 1.1}", post(envelope12("<a/>"))).head(), "\r\nSOAPAction: \"\"\r\n");
}

#[test]
fn the_operation_comes_from_the_body_whatever_form_the_action_has() {
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl, request: validate");
    let actions = ["\"\"", "", "urn:shop:orders/GetStatus", "\"urn:shop:orders/GetStatus\"", "\"urn:unheard-of\""];
    for action in actions {
        bus.send(call(GET_STATUS).with("SOAPAction", action)).expect_status(200);
        assert_eq!(backend.last().header("SOAPAction"), Some(action));
    }
    assert_eq!(bus.metric("wsmb_messages_total", &[("operation", "GetStatus")]), 5.0);
}

#[test]
fn the_action_settles_a_tie_between_operations() {
    let backend = Backend::ok();
    let wsdl = Wsdl::new(&schema(&element("op", ""))).port("P", "soap", &backend.url());
    let wsdl = wsdl.operation("Read", "op", "urn:read").operation("Erase", "op", "urn:erase").text();
    let bus = folder().file("s.wsdl", wsdl).service(&backend, "wsdl: s.wsdl, request: validate");
    bus.send(call(&op("")).with("SOAPAction", "\"urn:erase\"")).expect_status(200);
    assert_eq!(bus.metric("wsmb_messages_total", &[("operation", "Erase")]), 1.0);
    bus.send(call(&op(""))).expect_fault(500, "ambiguous-message");
}

#[test]
fn a_soap_12_action_is_a_quoted_parameter_and_no_header() {
    let request = call(&op("")).with("SOAPAction", "urn:op");
    for sent in [fitted("soap12", "urn:op", request.clone()), through("{soap_version: 1.2}", request)] {
        assert_eq!(sent.header("Content-Type"), Some("application/soap+xml; charset=utf-8; action=\"urn:op\""));
        assert_eq!(sent.header("SOAPAction"), None);
    }
}

#[test]
fn a_soap_12_mtom_request_never_gains_a_soapaction() {
    let body =
        String::from_utf8(package(&envelope12(&op("")), &[])).unwrap().replace("text/xml", "application/soap+xml");
    let request = post(body).with("Content-Type", MTOM.replace("text/xml", "application/soap+xml"));
    assert_eq!(through("", request.clone()).header("SOAPAction"), None);
    for sent in [through("{set: {action: 'urn:op'}}", request.clone()), fitted("soap12", "urn:op", request)] {
        assert_eq!(sent.header("SOAPAction"), None);
        assert_has(sent.header("Content-Type").unwrap(), "action=\"urn:op\"");
    }
}
