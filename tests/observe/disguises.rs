//! Secrets in the less usual places and spellings.

use crate::harness::*;
use crate::masks::{assert_hides, seen};

#[test]
fn the_attributes_and_children_of_a_credential_are_masked_but_not_those_of_an_operation() {
    let header = "<AuthToken value='hush-1' Id='t-1'/><Session><Id>hush-2</Id></Session><Session Id='hush-3'/>";
    let body = "<ChangePassword lang='en'><user>alice</user><password value='hush-4' Type='plain'/>\
                <newPassword><value>hush-5</value></newPassword></ChangePassword>";
    let shown = seen(&Backend::ok(), "", post(envelope_with(header, body)));
    assert_hides(&shown, &["hush"]);
    ["Id='t-1'", "lang='en'", "<user>alice</user>", "Type='plain'"].iter().for_each(|kept| assert_has(&shown, kept));
}

#[test]
fn a_name_that_is_a_credentials_in_the_body_is_one_in_headers_and_inside_text() {
    let texts = [
        r#"&lt;wsse:Password Type="t"&gt;hush-1&lt;/wsse:Password&gt;"#,
        r#"&amp;lt;wsse:Password Type="t"&amp;gt;hush-2&amp;lt;"#,
        r#"{"user": "alice", "password": "a\"hush-3", "access_token":"hush-4"}"#,
        "Server=db;Pwd=hush-5;Pooling=no",
        "<![CDATA[<apiKey>hush-6</apiKey><pwd value='hush-7'/><secret><v>hush-8</v></secret><z>last</z>]]>",
    ];
    let body: String = texts.iter().map(|text| format!("<t>{text}</t>")).collect();
    let request = call(&format!("<op>{body}</op>")).with("X-Passwd", "hush-a").with("X-Pwd", "hush-b");
    let shown = seen(&Backend::ok(), "", request);
    assert_hides(&shown, &["hush"]);
    ["alice", "Server=db;Pwd=********;Pooling=no", "last"].iter().for_each(|kept| assert_has(&shown, kept));
}

fn login() -> Http {
    call("<op><password>Tr0ub'dor\"3</password><holder>Jürgen Müller</holder></op>")
}

fn error_page(kind: &str, body: impl Into<Vec<u8>>) -> Backend {
    Backend::answering(Http::reply(500).with("Content-Type", kind).with_body(body.into()))
}

#[test]
fn an_error_page_cannot_show_a_secret_by_escaping_it() {
    let forms = [
        "Tr0ub&#x27;dor&quot;3",
        "Tr0ub%27dor%223",
        r#"Tr0ub\u0027dor\"3"#,
        r"Tr0ub&#39;dor\&quot;3",
        "J&uuml;rgen M&#252;ller",
        "J%C3%BCrgen+M%C3%BCller",
        "J%FCrgen%20M%FCller",
        r"J\u00fcrgen M\u00FCller",
    ];
    let shown = seen(&error_page("text/html", format!("<p>&lt; {} &gt;</p>", forms.join(" | "))), "", login());
    assert_has(shown, &format!("<p>&lt; {} &gt;</p>", forms.map(|_| MASK).join(" | ")));
}

#[test]
fn an_error_page_is_read_in_its_own_charset() {
    let latin = b"<p>f\xfcr J\xfcrgen M\xfcller</p>".to_vec();
    let utf16: Vec<u8> = "<p>für Jürgen Müller</p>".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (label, body) in [("; charset=iso-8859-1", &latin), ("", &latin), ("; charset=utf-16le", &utf16)] {
        assert_has(seen(&error_page(&format!("text/html{label}"), body.clone()), "", login()), "<p>für ********</p>");
    }
}

#[test]
fn a_stored_error_page_hides_an_escaped_secret_after_its_request_is_gone() {
    let backend = error_page("text/html; charset=iso-8859-1", *b"<p>Tr0ub&#x27;dor&quot;3 J\xfcrgen M\xfcller</p>");
    let bus = observed(&backend, "{mask: //holder, services: {s: {to: BACKEND, reliability: {ASYNC}}}}");
    bus.accept(login().with("Idempotency-Key", "A"));
    eventually("it has met the page", || bus.queue("show A").contains("<p>"));
    bus.queue("drop A --state pending,dead,in-doubt");
    assert_has(bus.queue("show A"), "<p>******** ********</p>");
}

#[test]
fn a_mask_does_not_give_a_short_value_away_by_where_else_it_turns_up() {
    let request = call("<pay><card>1</card><holder>127</holder><count>1</count></pay>");
    let shown = seen(&Backend::ok(), "", request);
    for kept in ["127.0.0.1", "<count>1</count>", "<card>********</card><holder>********</holder>"] {
        assert_has(&shown, kept);
    }
}
