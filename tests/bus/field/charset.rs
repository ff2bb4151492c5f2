//! One rule for reading text, and labels that stay true.

use crate::fixtures::*;
use crate::support::*;

const LATIN1: &str = "text/xml; charset=ISO-8859-1";
const BOM: &str = "\u{FEFF}";

fn declared(charset: &str) -> String {
    format!("<?xml version=\"1.0\" encoding=\"{charset}\"?>{}", envelope("<a><city>Köln</city><n>1</n></a>"))
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn text_is_read_by_mark_then_parameter_then_declaration_then_as_utf8() {
    let backend = Backend::ok();
    let bus = service(&backend, "request: {filter: {when: \"//city = 'Köln'\", reject: misread}}");
    for (media, body) in [
        (LATIN1, format!("{BOM}{}", declared("ISO-8859-1")).into_bytes()),
        ("text/xml; charset=utf-8", utf16(&format!("{BOM}{}", declared("UTF-16")))),
        (LATIN1, latin1(&declared("UTF-8"))),
        ("text/xml", latin1(&declared("ISO-8859-1"))),
        ("text/xml", envelope("<city>Köln</city>").into_bytes()),
    ] {
        bus.send(post(&body).with("Content-Type", media)).expect_status(200);
        assert_bytes(backend.last().body, body);
        assert_eq!(backend.last().header("Content-Type"), Some(media));
    }
}

#[test]
fn a_latin1_reply_keeps_its_letters_through_a_transform() {
    let backend = Backend::answering(Http::ok(latin1(&declared("ISO-8859-1"))).with("Content-Type", LATIN1));
    let reply = service(&backend, "response: {xslt: copy.xsl}").send(call("<a/>"));
    assert_has(reply.text(), "Köln");
    assert_eq!(reply.header("Content-Type").unwrap().to_lowercase(), "text/xml; charset=utf-8");
}

#[test]
fn undecodable_text_is_an_error_and_never_guessed_at() {
    let wrong = latin1(&declared("UTF-8"));
    stopped_by("", post(&wrong)).expect_fault(500, "bad-encoding");
    stopped_by("", call("<a/>").with("Content-Type", "text/xml; charset=klingon"))
        .expect_fault(415, "unsupported-media-type");
    let backend = Backend::answering(Http::ok(wrong));
    service(&backend, "response: {xslt: copy.xsl}")
        .send(call("<a/>"))
        .expect_fault(500, "bad-reply")
        .expect_sent("yes");
}

#[test]
fn an_edit_keeps_the_charset_where_it_can_and_else_changes_both_labels() {
    let request = post(latin1(&declared("ISO-8859-1"))).with("Content-Type", LATIN1);
    let kept = through("{set: {node: //n, text: '2'}}", request.clone());
    assert_bytes(&kept.body, latin1(&declared("ISO-8859-1").replace(">1<", ">2<")));
    assert_eq!(kept.header("Content-Type"), Some(LATIN1));

    let transcoded = through("{set: {node: //n, text: 東京}}", request);
    assert_bytes(&transcoded.body, declared("UTF-8").replace(">1<", ">東京<"));
    assert_eq!(transcoded.header("Content-Type"), Some("text/xml; charset=utf-8"));
}

#[test]
fn an_edited_utf16_message_leaves_with_labels_that_fit_it() {
    let request = post(utf16(&format!("{BOM}{}", declared("UTF-16")))).with("Content-Type", "text/xml; charset=utf-16");
    let edited = through("{set: {node: //n, text: '2'}}", request);
    assert_bytes(&edited.body, declared("UTF-8").replace(">1<", ">2<"));
    assert_eq!(edited.header("Content-Type"), Some("text/xml; charset=utf-8"));
}

#[test]
fn a_charset_option_overrules_the_labels_of_callers_and_of_back_ends() {
    let mislabelled = latin1(&declared("UTF-8"));
    let backend = Backend::answering(Http::ok(&mislabelled));
    let config = "services: {s: {charset: iso-8859-1, request: {remove: //n}, response: {remove: //n},
                  to: {url: BACKEND, charset: iso-8859-1}}}";
    let reply = folder().bus(&backend, config).post("/s", &mislabelled);
    let mended = declared("UTF-8").replace("<n>1</n>", "");
    assert_bytes(backend.last().body, &mended);
    assert_bytes(reply.body, mended);
}

#[test]
fn a_byte_order_mark_is_accepted_and_kept_but_never_added() {
    let marked = format!("{BOM}{}", declared("UTF-8"));
    assert_bytes(Bus::proxy(&Backend::echo()).post("/s", &marked).body, &marked);
    assert!(through("{xslt: copy.xsl}", post(&marked)).body.starts_with(b"<"));
    assert!(stopped_by("", post(marked.replace("</n>", ""))).body.starts_with(b"<"));
}

#[test]
fn an_imported_schema_may_start_with_a_byte_order_mark() {
    let types = schema(r#"<xs:include schemaLocation="a.xsd"/><xs:include schemaLocation="b.xsd"/>"#);
    let files = folder()
        .file("s.wsdl", Wsdl::simple(&types))
        .file("a.xsd", format!("{BOM}{}", schema(&element("op", r#"<xs:element ref="t:größe"/>"#))))
        .file("b.xsd", utf16(&format!("{BOM}{}", schema(&element("größe", "")))));
    let backend = Backend::ok();
    files.service(&backend, "wsdl: s.wsdl, request: validate").send(call(&op("<t:größe/>"))).expect_status(200);
}

#[test]
fn a_content_type_is_relayed_as_it_is_spelled() {
    for media in ["text/xml; charset=UTF-8", "Text/XML;Charset=\"utf-8\""] {
        let reply = Bus::proxy(&Backend::echo()).send(call("<a/>").with("Content-Type", media));
        assert_eq!(reply.header("Content-Type"), Some(media));
    }
}
