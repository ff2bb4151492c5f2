use crate::fixtures::*;
use crate::support::*;

/// A service whose request step runs the identity transform with `more`.
fn transforming(backend: &Backend, more: &str, options: &str) -> Bus {
    folder().file("t.xsl", stylesheet(more)).service(backend, &format!("request: {{xslt: {{file: t.xsl, {options}}}}}"))
}

fn replacing_a(body: &str) -> String {
    format!("<xsl:template match='a'>{body}</xsl:template>")
}

#[test]
fn parameters_are_fixed_texts_or_values_from_the_message() {
    let more = "<xsl:param name='fixed'/><xsl:param name='id'/><xsl:param name='left' select='7'/>".to_owned()
        + &replacing_a("<b><xsl:value-of select=\"concat($fixed, '|', $id, '|', $left)\"/></b>");
    let backend = Backend::ok();
    let bus = transforming(&backend, &more, "params: {fixed: \"it's \\\"so\\\"\"}, values: {id: $id}");
    bus.send(call("<a/>").with("Idempotency-Key", "') or ('")).expect_status(200);
    assert_eq!(backend.last().element("b").unwrap(), "it's \"so\"|') or ('|7");
}

#[test]
fn includes_and_exslt_work_and_need_no_file_once_loaded() {
    let tokens =
        replacing_a("<b><xsl:value-of xmlns:str='http://exslt.org/strings' select='count(str:tokenize(.))'/></b>");
    let files = folder().file(
        "x/t.xsl",
        stylesheet("<xsl:import href='lib/a.xsl'/><xsl:template match='a'><xsl:apply-imports/></xsl:template>"),
    );
    let backend = Backend::ok();
    let bus = files.file("x/lib/a.xsl", stylesheet(&tokens)).service(&backend, "request: {xslt: x/t.xsl}");
    std::fs::remove_dir_all(bus.folder.path("x")).unwrap();
    bus.send(call("<a>one two three</a>")).expect_status(200);
    assert_eq!(backend.last().element("b").unwrap(), "3");
}

#[test]
fn a_terminating_message_refuses_the_request_with_its_text() {
    let backend = Backend::ok();
    let bus = transforming(
        &backend,
        &replacing_a("<xsl:message terminate='yes'>no <xsl:value-of select='.'/></xsl:message>"),
        "",
    );
    let reply = bus.send(call("<a>4111-1111</a>")).expect_fault(500, "rejected");
    assert_eq!(reply.element("faultstring").unwrap(), "no 4111-1111");
    assert_lacks(bus.log(), "4111-1111");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_stylesheet_that_fails_or_gives_no_envelope_stops_only_its_message() {
    let endless = replacing_a("<xsl:apply-templates select='.'/>");
    let bare = "<xsl:template match='/*[//a]'><bare/></xsl:template>".to_owned();
    for more in [endless, bare, "<xsl:template match='/*[//a]'/>".to_owned()] {
        let backend = Backend::ok();
        let bus = transforming(&backend, &more, "");
        bus.send(call("<a/>")).expect_fault(500, "step-failed").expect_sent("no");
        bus.send(call("<b/>")).expect_status(200);
        assert_eq!(bus.metric("wsmb_step_failures_total", &[("step", "xslt")]), 1.0);
    }
}

#[test]
fn a_failing_stylesheet_logs_nothing_of_the_message() {
    let backend = Backend::ok();
    let bus = transforming(&backend, &replacing_a("<xsl:element name='{.}'/>"), "");
    bus.send(call("<a>4111 1111</a>")).expect_fault(500, "step-failed");
    assert_lacks(bus.log_line("step-failed"), "4111 1111");
}

#[test]
fn a_stylesheet_reaches_no_file_or_server_that_a_message_names() {
    let (backend, outside) = (Backend::ok(), Backend::ok());
    let files = folder().file("t.xsl", stylesheet(&replacing_a("<xsl:copy-of select='document(string(.))'/>")));
    let bus = files.file("private.xml", "<private/>").service(&backend, "request: {xslt: t.xsl}");
    for place in [outside.url(), bus.folder.path("private.xml").display().to_string(), "private.xml".to_owned()] {
        bus.send(call(&format!("<a>{place}</a>"))).expect_fault(500, "step-failed");
    }
    assert_eq!((backend.count(), outside.count()), (0, 0));
}

#[test]
fn the_content_type_follows_the_output_encoding() {
    let backend = Backend::ok();
    transforming(&backend, "<xsl:output encoding='ISO-8859-1'/>", "").send(call("<a>Köln €</a>")).expect_status(200);
    let sent = backend.last();
    assert_eq!(sent.header("Content-Type").unwrap().to_lowercase(), "text/xml; charset=iso-8859-1");
    assert!(sent.body.windows(7).any(|bytes| bytes == b"K\xF6ln &#"), "{sent:?}");
}

#[test]
fn a_result_in_the_other_soap_version_gets_its_labels_and_the_reply_comes_back() {
    let backend = Backend::echo();
    let more = format!("<xsl:template match='/'>{}</xsl:template>", envelope12("<b/>"));
    let reply = transforming(&backend, &more, "").send(call("<a/>").with("SOAPAction", "\"urn:a\""));
    assert_has(backend.last().header("Content-Type").unwrap(), "application/soap+xml");
    assert_has(backend.last().header("Content-Type").unwrap(), "action=\"urn:a\"");
    assert_has(reply.text(), SOAP11);
    assert_eq!(reply.header("Content-Type"), Some("text/xml; charset=utf-8"));
}

#[test]
fn faults_are_transformed_only_on_request() {
    let backend = Backend::answering(fault("Server", "ORA-00942"));
    let mask = stylesheet("<xsl:template match='faultstring/text()'>masked</xsl:template>");
    for (faults, expected) in [(false, "ORA-00942"), (true, "masked")] {
        let bus = folder()
            .file("t.xsl", &mask)
            .service(&backend, &format!("response: {{xslt: {{file: t.xsl, faults: {faults}}}}}"));
        assert_eq!(bus.send(call("<a/>")).expect_status(500).element("faultstring").unwrap(), expected);
    }
}

#[test]
fn a_stylesheet_that_needs_xslt_2_is_refused_at_load() {
    let files = folder().file("t.xsl", stylesheet(&replacing_a("<xsl:for-each-group select='*' group-by='.'/>")));
    let errors =
        files.file("wsmb.yaml", "services: {s: {wsdl: orders.wsdl, request: {xslt: t.xsl}}}").run(&["check"]).failure();
    assert_has(&errors, "for-each-group");
    assert_has(&errors, "2.0");
}
