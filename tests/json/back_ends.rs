//! `format: json`.

use crate::*;

fn before(backend: &Backend) -> Bus {
    let service = "wsdl: types.wsdl, to: {url: 'BACKEND/api/{operation}', format: json}, response: validate";
    files().bus(backend, &format!("services: {{s: {{{service}}}}}"))
}

fn answer(status: u16, body: &str) -> Http {
    Http::reply(status).with("Content-Type", "application/json").with_body(body)
}

#[test]
fn a_soap_caller_is_served_by_a_json_back_end() {
    let backend = Backend::answering(answer(201, r#"{"amount":10.50,"added":1,"count":null,"code":null}"#));
    let bus = before(&backend);
    let reply = bus.post("/s", values("<code>007</code><tag>a</tag>").replace(SOAP11, SOAP12)).expect_status(200);
    let sent = backend.last();
    assert_eq!((sent.target(), sent.json()), ("/api/Values", json!({"code": "007", "tag": ["a"]})));
    assert_eq!(
        (sent.header("Content-Type"), sent.header("Wsmb-Operation")),
        (Some("application/json"), Some("Values"))
    );
    assert_has(reply.text(), "nil=\"true\"></code><amount>10.50</amount></");
    assert_has(reply.text(), SOAP12);
}

#[test]
fn its_errors_become_faults() {
    let backend = Backend::answering(answer(422, r#"{"detail":"<no>","fault":{"detail":{"Refusal":{"limit":5}}}}"#));
    let bus = before(&backend);
    let reply = bus.post("/s", values("")).expect_status(500);
    assert_eq!(
        (reply.element("faultcode").unwrap(), reply.element("limit").unwrap()),
        ("soap:Client".into(), "5".into())
    );
    assert_eq!(reply.element("faultstring").unwrap(), "&lt;no&gt;");
    backend.answer(Http::reply(503).with_body("later"));
    assert_eq!(bus.post("/s", values("")).expect_status(503).element("faultcode").unwrap(), "soap:Server");
    for body in ["<html>", r#"{"count":"many"}"#, "[]", r#"{"error":"in another form"}"#] {
        backend.answer(answer(200, body));
        bus.post("/s", values("")).expect_fault(500, "bad-reply").expect_sent("yes");
    }
}

#[test]
fn it_is_the_reverse_of_the_facade() {
    let backend = Backend::echo();
    let inner = facade(&backend, "");
    let to = format!("{{url: '{}/s/{{operation}}', format: json, wsdl: types.wsdl}}", inner.url());
    let outer = files()
        .start(format!("destinations: {{new: {to}}}\nservices: {{s: {{to: new, reliability: {{queue: {{}}}}}}}}"));
    let content = "<tag>a</tag><serial>9223372036854775807</serial><price currency=\"EUR\">1.50</price>";
    assert_has(outer.post("/s", values(content)).expect_status(200).text(), content);
}

#[test]
fn it_needs_a_contract() {
    let files = files().file("wsmb.yaml", "services: {s: {to: {url: 'http://127.0.0.1:1', format: json}}}");
    assert_has(files.run(&["check"]).failure(), "needs a `wsdl`");
}

#[test]
fn its_address_is_not_passed_on() {
    let backend = Backend::ok();
    let bus = before(&backend);
    for status in [201, 302] {
        let address = "http://inner.test/orders/1";
        backend.answer(answer(status, "{}").with("Location", address).with("Content-Location", address));
        let reply = bus.post("/s", values(""));
        assert_eq!((reply.header("Location"), reply.header("Content-Location")), (None, None));
    }
}

#[test]
fn a_detail_is_in_the_namespace_of_the_operation_unless_it_names_another() {
    let backend = Backend::ok();
    let bus = before(&backend);
    for (detail, namespace) in [(r#""Refusal":{"limit":5}"#, "urn:t"), (r#""{urn:u}Refusal":"no""#, "urn:u")] {
        let body = format!(r#"{{"error":{{"message":"no stock"}},"fault":{{"detail":{{{detail}}}}}}}"#);
        backend.answer(answer(400, &body));
        let reply = bus.post("/s", values(""));
        assert_eq!(reply.element("faultstring").unwrap(), "no stock");
        assert_has(reply.text().split_once(":Refusal xmlns").unwrap().1, namespace);
    }
}

#[test]
fn attachments_in_its_reply_are_not_dropped_in_silence() {
    let backend = Backend::answering(answer(200, r#"{"code":"a","$attachments":{"scan":"YQ=="}}"#));
    assert_has(before(&backend).post("/s", values("")).expect_fault(500, "bad-reply").text(), "$attachments");
}
