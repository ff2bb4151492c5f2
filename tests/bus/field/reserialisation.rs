//! The bytes are the message.

use crate::fixtures::*;
use crate::support::*;

#[test]
fn a_type_prefix_that_only_the_envelope_declares_validates() {
    let types = r#"<xs:simpleType name="T"><xs:restriction base="xs:int"/></xs:simpleType>"#;
    let types = schema(&format!("{types}{}", element("op", r#"<xs:element name="n" type="xs:decimal"/>"#)));
    let backend = Backend::ok();
    let bus = folder().file("s.wsdl", Wsdl::simple(&types)).service(&backend, "wsdl: s.wsdl, request: validate");
    let typed = |value: &str| {
        envelope(&op(&format!("<n xsi:type=\"p:T\">{value}</n>"))).replacen(
            ' ',
            &format!(" xmlns:p=\"urn:t\" xmlns:xsi=\"{XSI}\" "),
            1,
        )
    };
    bus.post("/s", typed("1")).expect_status(200);
    bus.post("/s", typed("1.5")).expect_fault(500, "invalid-message");
}

#[test]
fn a_gathered_fragment_carries_every_binding_in_scope_even_unused_ones() {
    let first = Backend::ok();
    let declarations = r#" xmlns="urn:default" xmlns:p="urn:p" xmlns:idle="urn:idle" "#;
    let second = Backend::answering(Http::ok(envelope("<r type=\"p:T\"/>").replacen(' ', declarations, 1)));
    let bus = Bus::start(format!("services: {{s: {{to: [{}, {}]}}}}", first.url(), second.url()));
    let reply = bus.send(call("<a/>")).expect_status(200).text();
    let tag = reply.split_once("<r ").unwrap().1.split_once('>').unwrap().0;
    declarations.split_whitespace().for_each(|declaration| assert_has(tag, declaration));
}

#[test]
fn a_fault_code_whose_prefix_the_envelope_declares_is_relayed_and_understood() {
    let backend = Backend::answering(fault("Client", "no stock"));
    let reply = Bus::proxy(&backend).send(call("<a/>")).expect_status(500);
    assert_bytes(reply.body, fault("Client", "no stock").body);
    let converted = service(&backend, "request: {soap_version: 1.1}").post("/s", envelope12("<a/>"));
    assert_has(converted.expect_status(400).text(), "Value>s:Sender<");
}

#[test]
fn a_fault_keeps_its_header_and_nested_detail() {
    let fault = envelope_with(
        "<h:trace xmlns:h='urn:h'>7</h:trace>",
        "<s:Fault><faultcode>s:Server</faultcode><faultstring>x</faultstring><detail><a><b c='1'/></a></detail></s:Fault>",
    );
    let backend = Backend::answering(Http::reply(500).soap(&fault));
    let bus = service(&backend, "wsdl: orders.wsdl, response: [validate, {xslt: copy.xsl}]");
    assert_bytes(bus.send(call(GET_STATUS)).expect_status(500).body, fault);
}

#[test]
fn a_signed_message_keeps_its_prefixes_and_whitespace_past_steps_that_read_it() {
    let signed =
        envelope_with(&signature("b"), "\r\n <x:a  xmlns:x='urn:t'\tId = 'b' >&#x41;<!-- c --><e></e></x:a >\n");
    let steps = "{filter: //t:a}, {set: {header: X-A, value: //t:a}}, {remove: //absent}";
    assert_bytes(through(steps, post(&signed)).body, signed);
}

#[test]
fn cdata_keeps_its_form_beside_an_edit() {
    let message = |text: &str| envelope(&format!("<a><b><![CDATA[<x> & y]]></b><c>{text}</c></a>"));
    assert_bytes(through("{set: {node: //c, text: new}}", post(message("old"))).body, message("new"));
}

#[test]
fn text_of_spaces_alone_is_never_trimmed() {
    for steps in ["", "{remove: //b}", "{xslt: copy.xsl}", "{split: //b}", "{soap_version: 1.2}"] {
        assert_has(through(steps, call("<r><a>   </a><b/></r>")).text(), "<a>   </a>");
    }
}

#[test]
fn must_understand_headers_for_the_back_end_pass_even_through_validation() {
    let backend = Backend::ok();
    let request = envelope_with("<eb:MessageHeader xmlns:eb='urn:ebxml' s:mustUnderstand='1'/>", GET_STATUS);
    service(&backend, "wsdl: orders.wsdl, request: validate").post("/s", &request).expect_status(200);
    assert_bytes(backend.last().body, request);
}
