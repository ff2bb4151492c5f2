use crate::fixtures::*;
use crate::support::*;

const NUMBER: &str = r#"<xs:element name="n" type="xs:int"/>"#;

#[test]
fn the_fault_names_the_element_the_line_and_the_reason() {
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl, request: validate");
    let reply =
        bus.send(call(&order(&["1", "free"]).replace("<line>", "\n<line>"))).expect_fault(500, "invalid-message");
    assert_eq!(reply.element("element").unwrap(), "{urn:shop:orders}price");
    assert_eq!(reply.element("line").unwrap(), "3");
    assert_has(reply.element("reason").unwrap(), "decimal");
    assert_eq!(backend.count(), 0);
    assert_eq!(bus.metric("wsmb_validation_failures_total", &[("operation", "PlaceOrder"), ("mode", "enforce")]), 1.0);
}

#[test]
fn anything_more_in_the_body_is_invalid() {
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl, request: validate");
    bus.send(call(&format!("{GET_STATUS}<extra/>"))).expect_fault(500, "invalid-message");
}

#[test]
fn report_mode_counts_and_logs_but_refuses_nothing() {
    let backend = Backend::ok();
    let bus = service(&backend, "wsdl: orders.wsdl, request: {validate: {mode: report}}");
    for content in [order(&["free"]), "<Refund/>".to_owned(), order(&["1"])] {
        bus.send(call(&content)).expect_status(200);
        assert_bytes(backend.last().body, envelope(&content));
    }
    assert_eq!(bus.metric("wsmb_validation_failures_total", &[("mode", "report"), ("stage", "request")]), 2.0);
    assert_has(bus.log_line("invalid"), "price");
}

#[test]
fn a_reply_must_be_the_valid_reply_of_its_operation() {
    let backend = Backend::answering(Http::ok(envelope(STATUS)));
    let bus = service(&backend, "wsdl: orders.wsdl, response: validate");
    bus.send(call(GET_STATUS)).expect_status(200);
    let reply = bus.send(call(&order(&["1"]))).expect_fault(500, "invalid-message").expect_sent("yes");
    assert_eq!(reply.element("faultcode").unwrap(), "soap:Server");
}

#[test]
fn a_declared_header_is_checked_when_it_is_present() {
    let wsdl = Wsdl::simple(&schema(&(element("op", "") + NUMBER)))
        .replace("<portType", r#"<message name="H"><part name="h" element="t:n"/></message><portType"#)
        .replace("<input><soap:body", r#"<input><soap:header message="t:H" part="h" use="literal"/><soap:body"#);
    let backend = Backend::ok();
    let bus = folder().file("s.wsdl", wsdl).service(&backend, "wsdl: s.wsdl, request: validate");
    let with = |value| envelope_with(&format!("<n xmlns='urn:t' s:mustUnderstand='1'>{value}</n>"), &op(""));
    bus.post("/s", with("1")).expect_status(200);
    bus.send(call(&op(""))).expect_status(200);
    bus.post("/s", with("x")).expect_fault(500, "invalid-message");
}

#[test]
fn schemas_stand_in_for_a_contract() {
    let files = folder().file("a.xsd", schema(NUMBER)).file("b.xsd", schema(NUMBER).replace("urn:t", "urn:u"));
    let backend = Backend::ok();
    let bus = files.service(&backend, "request: {validate: {xsd: [a.xsd, b.xsd]}}");
    bus.send(call("<n xmlns='urn:t'>1</n>")).expect_status(200);
    bus.send(call("<n xmlns='urn:u'>1</n>")).expect_status(200);
    for content in ["<n xmlns='urn:u'>x</n>", "<undeclared/>"] {
        bus.send(call(content)).expect_fault(500, "invalid-message");
    }
}

#[test]
fn a_transformed_message_is_checked_against_another_contract() {
    let rename =
        r#"<xsl:template match="old"><t:op xmlns:t="urn:t"><n><xsl:value-of select="."/></n></t:op></xsl:template>"#;
    let files =
        folder().file("new.wsdl", Wsdl::simple(&schema(&element("op", NUMBER)))).file("up.xsl", stylesheet(rename));
    let backend = Backend::ok();
    let bus = files.service(&backend, "request: [{xslt: up.xsl}, {validate: {wsdl: new.wsdl}}]");
    bus.send(call("<old>1</old>")).expect_status(200);
    bus.send(call("<old>x</old>")).expect_fault(500, "invalid-message");
}

#[test]
fn the_detail_of_a_fault_is_checked_only_on_request() {
    let detailed = |value| {
        let detail = format!("<detail><n xmlns='urn:t'>{value}</n></detail></s:Fault>");
        Http::reply(500).soap(fault("Server", "no").text().replace("</s:Fault>", &detail))
    };
    let code = |options: &str, value| {
        let backend = Backend::answering(detailed(value));
        let bus =
            folder().file("a.xsd", schema(NUMBER)).service(&backend, &format!("response: {{validate: {{{options}}}}}"));
        bus.send(call("<a/>")).expect_status(500).fault_code()
    };
    assert_eq!(code("xsd: a.xsd", "x"), None);
    assert_eq!(code("xsd: a.xsd, faults: true", "1"), None);
    assert_eq!(code("xsd: a.xsd, faults: true", "x").unwrap(), "invalid-message");
}
