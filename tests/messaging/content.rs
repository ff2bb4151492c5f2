//! What a consumer gets is what was sent, less what was meant for the bus alone.

use roxmltree::{Document, Node};

use crate::desk::*;

const INCLUDE: &str = "<x:Include xmlns:x='http://www.w3.org/2004/08/xop/include' href='cid:photo%40x'/>";

fn find<'d>(answer: &'d Document<'d>, local: &str) -> Node<'d, 'd> {
    answer.descendants().find(|node| node.tag_name().name() == local).unwrap_or_else(|| panic!("no {local}"))
}

fn package(target: &str, envelope: &str) -> Http {
    let body = format!(
        "--b\r\nContent-Type: application/xop+xml; type=\"text/xml\"\r\nContent-ID: <root>\r\n\r\n{envelope}\r\n\
         --b\r\nContent-Type: image/png\r\nContent-ID: <photo@x>\r\n\r\n\0\x01\x02\r\n\
         --b\r\nContent-Type: text/plain\r\nContent-ID: <note>\r\n\r\nhello\r\n--b--\r\n"
    );
    let media =
        "multipart/related; type=\"application/xop+xml\"; start=\"<root>\"; start-info=\"text/xml\"; boundary=b";
    Http::request("POST", target).with("Content-Type", media).with_body(body)
}

#[test]
fn text_stays_text() {
    let (bus, hostile) = (queue(""), "</m:id><m:receipt>&]]>'");
    let escaped = "&lt;/m:id>&lt;m:receipt>&amp;]]&gt;'";
    let content = format!("<op><t>{escaped}</t><c><![CDATA[<a>]]>&#13;\u{1F600}</c></op>");
    bus.send(
        request("send", &(field("content", content) + &field("action", "a&amp;b"))).with("Idempotency-Key", hostile),
    )
    .expect_status(200);
    let text = bus.call("read", "").text();
    let answer = Document::parse(&text).unwrap();
    let found = ["id", "t", "c", "action"].map(|name| find(&answer, name).text().unwrap());
    assert_eq!(found, [hostile, hostile, "<a>\r\u{1F600}", "a&b"]);
}

#[test]
fn another_charset_comes_out_as_the_same_text() {
    let bus = queue("");
    let latin: Vec<u8> = envelope("<op><t>Zoë</t></op>").chars().map(|c| c as u8).collect();
    bus.accept(post(latin).with("Content-Type", "text/xml; charset=iso-8859-1"));
    assert_eq!(bus.call("read", &selector("//t = 'Zoë'")).element("t").unwrap(), "Zoë");
}

#[test]
fn names_keep_their_namespaces_whatever_the_prefixes_around_them() {
    let bus = queue("");
    let content = "<m:op xmlns='' kind='q:T'><plain/><soap:own/></m:op>";
    let open =
        format!("<Envelope xmlns='{SOAP11}' xmlns:m='urn:mine' xmlns:q='urn:types' xmlns:soap='urn:soap'><Body>");
    bus.post("/m", format!("{open}{}</Body></Envelope>", element("send", &field("content", content))))
        .expect_status(200);
    bus.accept(post(format!("{open}{content}</Body></Envelope>")));
    for _ in 0..2 {
        let text = bus.call("receive", "").text();
        let answer = Document::parse(&text).unwrap();
        let namespaces = ["op", "plain", "own"].map(|name| find(&answer, name).tag_name().namespace().unwrap_or(""));
        assert_eq!(namespaces, ["urn:mine", "", "urn:soap"]);
        assert_eq!(find(&answer, "op").lookup_namespace_uri(Some("q")), Some("urn:types"));
    }
}

#[test]
fn namespaces_cannot_blow_a_message_up() {
    let (bus, many) = (queue(""), "<a/>".repeat(20_000));
    let long =
        |envelope: String| envelope.replacen("<s:Body", &format!("<s:Body xmlns:l='urn:{}'", "l".repeat(900)), 1);
    bus.post("/s", long(envelope(&many))).expect_fault(500, "limit-exceeded");
    bus.post("/m", long(envelope(&element("send", &field("content", &many))))).expect_fault(500, "limit-exceeded");
    bus.post("/s", long(envelope(&format!("<all>{many}</all>")))).expect_status(202);
}

#[test]
fn attachments_reach_pushed_subscribers_as_they_are_and_pulling_ones_as_base64() {
    let backend = Backend::ok();
    let bus = topic_on(&backend, "subscribers: {a: {}, b: {to: BACKEND}}");
    let content = format!("<op><photo>{INCLUDE}</photo></op>");
    let whole = package("/s", &envelope(&content));
    bus.accept(whole.clone());
    bus.send(package("/m", &envelope(&element("send", &field("content", &content))))).expect_status(200);
    let pushed = backend.wait_for(2);
    assert_bytes(&pushed[0].body, whole.body);
    ["\0\x01\x02", "hello", "cid:photo%40x"].into_iter().for_each(|part| assert_has(pushed[1].text(), part));
    assert_lacks(pushed[1].text(), "w:content");
    for _ in 0..2 {
        let answer = bus.call("receive", &of("a")).text();
        assert_has(
            &answer,
            "<photo>AAEC</photo></op></m:content><m:attachment id=\"note\">aGVsbG8=</m:attachment></m:message>",
        );
    }
}

#[test]
fn soap_12_and_11_share_a_queue_and_each_caller_is_answered_in_its_own() {
    let bus = queue("");
    let call12 = |operation, fields: &str| bus.post("/m", envelope12(&element(operation, fields)));
    call12("send", &(numbered(1) + &field("action", "urn:a"))).expect_status(200);
    bus.put([2]);
    let answer = call12("read", &(selector("/soap:Envelope/soap:Body/op") + &field("max", 9)));
    assert_has(answer.header("Content-Type").unwrap(), "application/soap+xml");
    assert_eq!(Document::parse(&answer.text()).unwrap().root_element().tag_name().namespace(), Some(SOAP12));
    assert_eq!((answer.numbers(), texts(&answer.text(), "m:action")), (vec![1, 2], vec!["urn:a".to_owned()]));
    call12("acknowledge", &field("receipt", "x")).expect_fault(400, "stale-receipt");
    assert_eq!(bus.take(""), [1, 2]);
}

#[test]
fn an_answer_relates_to_an_addressed_request() {
    let answer = queue("").post("/m", envelope_with(&wsa("MessageID", "urn:1"), &element("send", &numbered(1))));
    assert_has(answer.text(), ">urn:1</RelatesTo>");
    assert_eq!(answer.element("m:id").unwrap(), "urn:1");
}

#[test]
fn no_subscriber_gets_or_can_test_for_the_senders_credentials() {
    let backend = Backend::ok();
    let bus = topic_on(&backend, "subscribers: {a: {}, b: {to: BACKEND}}");
    let prying = bus.subscribe(&selector("contains(/, 'hunter') or header('X-Api-Key')"));
    let header = "<Security><UsernameToken><Username>ann</Username><Password>hunter1</Password></UsernameToken></Security>\
                  <SessionHeader><sessionId>hunter2</sessionId></SessionHeader><ApiKey>hunter3</ApiKey>\
                  <AuthToken value='hunter8'/><Session><Id>hunter9</Id></Session><author>kept</author>";
    let sent = Http::post("/s?key=hunter4", envelope_with(header, "<op/>"));
    bus.accept(sent.with("Authorization", "Basic hunter5").with("Cookie", "hunter6").with("X-Api-Key", "hunter7"));
    for copy in [backend.wait_for(1).remove(0), bus.call("read", &of("a"))] {
        assert_lacks(String::from_utf8_lossy(&copy.raw), "hunter");
        assert_has(copy.text(), ">kept</author>");
    }
    assert_lacks(bus.call("read", &of(&prying)).text(), "<m:message>");
}
