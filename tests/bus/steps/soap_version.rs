use crate::fixtures::*;
use crate::support::*;

/// What a caller of the other version gets for a back end's fault.
fn converted(fault: Http, to_back_end: &str, request: String) -> Http {
    let backend = Backend::answering(fault);
    service(&backend, &format!("request: {{soap_version: {to_back_end}}}")).post("/s", request)
}

fn fault12(code: &str, subcode: &str) -> String {
    envelope12(&format!(
        "<s:Fault xmlns:x='urn:x' xmlns:a='{WSA}'><s:Code><s:Value>s:{code}</s:Value><s:Subcode><s:Value>{subcode}</s:Value>\
         </s:Subcode></s:Code><s:Reason><s:Text xml:lang='de'>kein &lt;Bier&gt;</s:Text></s:Reason><s:Node>urn:node</s:Node>\
         <s:Detail><x:why>out</x:why></s:Detail></s:Fault>"
    ))
}

#[test]
fn a_request_is_converted_and_its_reply_returns_to_the_callers_version() {
    let backend = Backend::echo();
    let reply =
        service(&backend, "request: {soap_version: 1.2}").send(call("<a> x </a>").with("SOAPAction", "\"urn:a\""));
    assert_bytes(backend.last().body, envelope12("<a> x </a>"));
    assert_bytes(&reply.body, envelope("<a> x </a>"));
    assert_eq!(reply.header("Content-Type"), Some("text/xml; charset=utf-8"));

    let request =
        post(envelope12("<a/>")).with("Content-Type", "application/soap+xml; action=\"urn:a\"; charset=utf-8");
    let reply = service(&backend, "request: {soap_version: '1.1'}").send(request);
    let sent = backend.last();
    assert_eq!(
        (sent.header("SOAPAction"), sent.header("Content-Type")),
        (Some("\"urn:a\""), Some("text/xml; charset=utf-8"))
    );
    assert_bytes(reply.body, envelope12("<a/>"));
}

#[test]
fn a_message_that_has_the_version_already_is_untouched() {
    let sent = through("{soap_version: 1.1}", call("<a/>").with("SOAPAction", "unquoted"));
    assert_eq!((sent.header("SOAPAction"), sent.text()), (Some("unquoted"), envelope("<a/>")));
}

#[test]
fn header_attributes_take_the_words_of_the_new_version() {
    let block = |attributes: &str| format!("<h:b {attributes} xmlns:h=\"urn:h\"/>");
    let old =
        envelope_with(&block("s:actor=\"http://schemas.xmlsoap.org/soap/actor/next\" s:mustUnderstand=\"1\""), "");
    let new = envelope12_with(&block(&format!("s:role=\"{SOAP12}/role/next\" s:mustUnderstand=\"true\"")), "");
    assert_bytes(through("{soap_version: 1.2}", post(&old)).body, &new);
    assert_bytes(through("{soap_version: 1.1}", post(new.replace(" xmlns:h", " s:relay=\"true\" xmlns:h"))).body, old);
}

#[test]
fn an_encoding_style_moves_down_to_where_soap_12_allows_it() {
    let request = envelope("<a/>").replace("<s:Body>", "<s:Body s:encodingStyle=\"urn:e\">");
    assert_bytes(through("{soap_version: 1.2}", post(request)).body, envelope12("<a s:encodingStyle=\"urn:e\"/>"));
}

#[test]
fn an_envelope_that_travels_as_data_keeps_its_version() {
    for content in [format!("<log>{}</log>", envelope("")), envelope("")] {
        assert_bytes(through("{soap_version: 1.2}", call(&content)).body, envelope12(&content));
    }
}

#[test]
fn a_soap_12_fault_becomes_a_soap_11_fault_with_status_500() {
    let reply =
        converted(Http::reply(400).soap(fault12("Sender", "x:Stock")), "1.2", envelope("<a/>")).expect_status(500);
    assert_eq!(
        ["faultcode", "faultstring", "faultactor"].map(|name| reply.element(name).unwrap()),
        ["s:Client", "kein &lt;Bier&gt;", "urn:node"]
    );
    let detail = reply.element("detail").unwrap();
    ["xmlns:x=\"urn:x\"", ">out</x:why>", ":Stock<"].iter().for_each(|part| assert_has(&detail, part));
    assert_lacks(reply.text(), SOAP12);

    let addressing =
        converted(Http::reply(400).soap(fault12("Sender", "a:ActionNotSupported")), "1.2", envelope("<a/>"));
    assert_has(addressing.text(), ":ActionNotSupported</faultcode>");
}

#[test]
fn a_soap_11_fault_becomes_a_soap_12_fault_with_the_status_of_its_code() {
    for (code, status, values) in
        [("Client.Login", 400, vec!["s:Sender", "Login"]), ("Server", 500, vec!["s:Receiver"])]
    {
        let reply = converted(fault(code, "no"), "1.1", envelope12("<a/>")).expect_status(status);
        assert_eq!(texts(&reply.text(), "s:Value"), values);
        assert_has(reply.text(), "<s:Text xml:lang=\"en\">no</s:Text>");
        assert_has(reply.header("Content-Type").unwrap(), "application/soap+xml");
    }
}

#[test]
fn a_fault_in_a_default_namespace_gets_unqualified_children_in_soap_11() {
    let fault = format!(
        "<Envelope xmlns='{SOAP12}'><Body><Fault><Code><Value>Receiver</Value></Code><Reason><Text>no</Text></Reason></Fault></Body></Envelope>"
    );
    let reply = converted(Http::reply(500).soap(fault), "1.2", envelope("<a/>"));
    assert_has(reply.text(), " xmlns=\"\"><faultcode>soap:Server</faultcode>");
}

#[test]
fn an_error_page_is_not_converted() {
    let reply = converted(Http::reply(503).with_body("busy"), "1.2", envelope("<a/>"));
    assert_eq!(reply.expect_status(503).text(), "busy");
}

#[test]
fn a_package_is_relabelled_outside_and_in_and_keeps_its_attachments() {
    let request = post(package(&envelope(&include("x")), &[("x", b"data")])).with("Content-Type", MTOM);
    let sent = through("{soap_version: 1.2}", request);
    assert_has(sent.header("Content-Type").unwrap(), "start-info=\"application/soap+xml\"");
    assert_has(sent.text(), "type=\"application/soap+xml\"\r\n");
    assert_has(sent.text(), "<x>\r\n\r\ndata\r\n--frontier--");
    assert_lacks(format!("{sent:?}"), "text/xml");
}

#[test]
fn a_trailer_that_soap_12_forbids_fails_the_step() {
    let request = envelope("").replace("</s:Body>", "</s:Body><t:trailer xmlns:t='urn:t'/>");
    stopped_by("{soap_version: 1.2}", post(request)).expect_fault(500, "step-failed");
}
