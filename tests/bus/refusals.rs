//! Every request is checked first, and the bus's own faults say what to mend.

use crate::fixtures::*;
use crate::support::*;

/// The request is refused, the back end sees nothing, and the next request works.
#[track_caller]
fn assert_refused(limits: &str, request: Http, status: u16, code: &str) -> Http {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, &format!("limits: {{{limits}}}\nservices: {{s: {{to: BACKEND}}}}"));
    let reply = bus.send(request).expect_fault(status, code).expect_sent("no");
    bus.send(call("<a/>")).expect_status(200);
    assert_eq!(backend.count(), 1);
    assert_eq!(bus.metric("wsmb_faults_total", &[("code", code)]), 1.0);
    reply
}

#[test]
fn malformed_xml_is_refused_with_its_place() {
    assert_has(assert_refused("", call("\n\n<a></b>"), 500, "malformed-xml").text(), "line 3");
    for content in ["<p:a/>", "<a b='1' b='2'/>", "&nbsp;", "\u{1}", "<a b='<'/>"] {
        assert_refused("", call(content), 500, "malformed-xml");
    }
    assert_refused("", post(envelope("") + "<more/>"), 500, "malformed-xml");
    assert_refused("", post(envelope12("<a>")), 400, "malformed-xml");
}

#[test]
fn a_dtd_is_refused_and_nothing_that_it_names_is_fetched() {
    let outside = Backend::ok();
    let dtd = format!("<!DOCTYPE e SYSTEM '{0}/e.dtd' [<!ENTITY x SYSTEM '{0}/x'>]>", outside.url());
    assert_refused("", post(dtd + &envelope("&x;")), 500, "dtd-forbidden");
    assert_eq!(outside.count(), 0);
}

#[test]
fn deep_nesting_is_refused() {
    let nested = |depth| call(&("<a>".repeat(depth) + &"</a>".repeat(depth)));
    assert_has(assert_refused("", nested(100_000), 500, "limit-exceeded").text(), "128");
    assert_refused("depth: 5", nested(4), 500, "limit-exceeded");
    through("", nested(126));
}

#[test]
fn the_deepest_nesting_that_can_be_allowed_passes_every_step() {
    let backend = Backend::ok();
    let steps = "[{xslt: copy.xsl}, {set: {node: //n, value: 'count(//a)'}}, {soap_version: 1.2}]";
    let bus =
        folder().bus(&backend, &format!("limits: {{depth: 1000}}\nservices: {{s: {{to: BACKEND, request: {steps}}}}}"));
    let body = format!("<n/><a Id='x'>{}{}", "<a>".repeat(997), "</a>".repeat(998));
    bus.post("/s", envelope_with(&signature("x"), &body)).expect_status(200);
    assert_eq!(backend.last().element("n").unwrap(), "998");
}

#[test]
fn a_flood_of_attributes_or_declarations_is_refused() {
    let flood =
        |name: &str, count| call(&format!("<a{}/>", (0..count).map(|n| format!(" {name}{n}='u'")).collect::<String>()));
    assert_has(assert_refused("", flood("a", 100_000), 500, "limit-exceeded").text(), "512");
    assert_refused("", flood("xmlns:p", 513), 500, "limit-exceeded");
    assert_refused("attributes: 3", flood("a", 4), 500, "limit-exceeded");
    through("", flood("a", 512));
}

#[test]
fn a_gzip_bomb_is_refused() {
    let bomb = gzip(vec![b' '; 1 << 20]).repeat(1024);
    assert_refused("message: 2MiB", post(bomb).with("Content-Encoding", "gzip"), 413, "too-large");
}

#[test]
fn too_many_mime_parts_are_refused() {
    let request = post(package(&envelope("<a/>"), &[("1", b""), ("2", b"")])).with("Content-Type", MTOM);
    assert_refused("mime_parts: 2", request, 500, "limit-exceeded");
}

#[test]
fn a_stalled_sender_is_cut_off_and_holds_up_nobody() {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, "limits: {read_timeout: 1s}\nservices: {s: {to: BACKEND}}");
    let (mut in_head, mut in_body) = (bus.client(), bus.client());
    in_head.write("POST /s HTTP/1.1\r\nHost: x\r\nContent-");
    in_body.begin(post("<s:Env").with("Content-Length", 500));
    bus.send(call("<a/>")).expect_status(200);

    assert_has(in_body.read().expect_fault(500, "request-timeout").text(), "1s");
    assert_eq!(in_body.read_to_close(), "");
    assert_lacks(in_head.read_to_close(), "200");
    bus.send(call("<a/>")).expect_status(200);
    assert_eq!(backend.count(), 2);
}

#[test]
fn only_an_envelope_with_one_body_and_at_most_one_header_passes() {
    let twice = |name| envelope_with("", "<a/>").replace("<s:Body>", &format!("<s:{name}/><s:Body>"));
    for message in [twice("Body"), twice("Header"), envelope("").replace("Body", "Corps"), "<html/>".into(), "".into()]
    {
        assert_refused("", post(message), 500, "not-soap");
    }
    let reply = assert_refused("", post(envelope("").replace(SOAP11, "urn:soap:0.9")), 500, "version-mismatch");
    assert_eq!(reply.element("faultcode").unwrap(), "soap:VersionMismatch");
}

#[test]
fn http_has_its_own_status_for_a_wrong_path_method_or_media_type() {
    assert_refused("", Http::post("/other", envelope("")), 404, "not-found");
    assert_refused("", call("").with("Content-Type", "application/json"), 415, "unsupported-media-type");
    assert_refused("", call("").and("Content-Type", "text/xml; charset=utf-16"), 500, "bad-request");
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    for method in ["GET", "PUT", "DELETE"] {
        assert!(
            bus.send(Http::request(method, "/s")).expect_fault(405, "method-not-allowed").header("Allow").is_some()
        );
    }
}

#[test]
fn a_fault_has_the_message_id_from_addressing_else_the_idempotency_key_else_a_new_one() {
    let backend = Backend::down();
    let bus = Bus::proxy(&backend);
    let id = |request: Http| bus.send(request).element("messageId").unwrap();
    let addressed = post(envelope_with(&wsa("MessageID", " urn:a&amp;b "), "<a/>")).with("Idempotency-Key", "k");
    assert_has(bus.send(addressed.clone()).text(), ">urn:a&amp;b</RelatesTo>");
    assert_eq!(id(addressed), "urn:a&amp;b");
    assert_eq!(id(call("<a/>").with("Idempotency-Key", "k")), "k");
    assert_ne!(id(call("<a/>")), id(call("<a/>")));
}

#[test]
fn no_fault_names_a_back_end() {
    for backend in [Backend::down(), Backend::start(|_| Act::Reset), Backend::start(|_| Act::Hang)] {
        let to = "{url: BACKEND/hidden, timeout: 100ms}";
        let bus = folder().bus(&backend, &format!("services: {{one: {{to: {to}}}, two: {{to: [{to}, {to}]}}}}"));
        for path in ["/one", "/two"] {
            let reply = bus.post(path, envelope("<a/>"));
            assert!(reply.fault_code().is_some());
            ["127.0.0.1", "hidden"].iter().for_each(|part| assert_lacks(format!("{reply:?}"), part));
        }
        assert_has(bus.log(), &backend.address.to_string());
    }
}

#[test]
fn a_message_never_picks_where_the_bus_connects() {
    let (backend, outside) = (Backend::ok(), Backend::ok());
    let bus = service(&backend, "wsdl: orders.wsdl, request: [validate, {xslt: copy.xsl}]");
    let url = outside.url();
    let header = wsa("To", &url) + &wsa("ReplyTo", &format!("<a:Address>{url}</a:Address>"));
    let hinted = GET_STATUS.replacen(' ', &format!(" xmlns:i='{XSI}' i:schemaLocation='urn:shop:orders {url}' "), 1);
    let request = Http::post(&format!("{url}/s"), envelope_with(&header, &hinted)).with("Host", outside.address);
    bus.send(request).expect_status(200);
    assert_eq!((backend.count(), outside.count()), (1, 0));
}
