//! MTOM and SOAP with Attachments.

use crate::fixtures::*;
use crate::support::*;

const BINARY: &[u8] = b"\x00\xFF\r\n--frontiers\r\n\x80\r\n";

fn mtom(content: &str, attachments: &[(&str, &[u8])]) -> Http {
    post(package(&envelope(content), attachments)).with("Content-Type", MTOM)
}

fn validating(backend: &Backend) -> Bus {
    let data = r#"<xs:element name="data" maxOccurs="unbounded"><xs:simpleType><xs:restriction base="xs:base64Binary">
<xs:maxLength value="4"/></xs:restriction></xs:simpleType></xs:element>"#;
    folder()
        .file("s.wsdl", Wsdl::simple(&schema(&element("op", data))))
        .service(backend, "wsdl: s.wsdl, request: validate")
}

#[test]
fn a_reply_keeps_its_boundary_and_attachments_through_steps() {
    let reply = |text: &str| package(&envelope(&format!("<a><n>{text}</n>{}</a>", include("x"))), &[("x", BINARY)]);
    let backend = Backend::answering(Http::ok(reply("1")).with("Content-Type", MTOM));
    for (step, expected) in [("{filter: //n}", reply("1")), ("{set: {node: //n, text: '22'}}", reply("22"))] {
        let relayed = service(&backend, &format!("response: [{step}]")).send(call("<a/>"));
        assert_eq!(relayed.header("Content-Type"), Some(MTOM));
        assert_bytes(relayed.body, expected);
    }
    let transformed = service(&backend, "response: {xslt: copy.xsl}").send(call("<a/>"));
    assert_eq!(transformed.header("Content-Type"), Some(MTOM));
    assert!(transformed.body.ends_with(&[b"<x>\r\n\r\n", BINARY, b"\r\n--frontier--\r\n"].concat()));
}

#[test]
fn other_parts_keep_their_headers_and_place_when_the_envelope_is_edited() {
    let swa = |text: &str| {
        format!(
            "preamble\r\n--b\r\ncontent-location:  claim.tiff\r\nX-Odd: a\r\n b\r\nContent-Transfer-Encoding: base64\r\n\r\nAAEC\r\n\
             --b\r\nContent-Type: text/xml\r\nContent-ID: <e>\r\n\r\n{}\r\n--b--\r\nepilogue",
            envelope(&format!("<claim href='claim.tiff'>{text}</claim>"))
        )
    };
    let request = post(swa("1")).with("Content-Type", "multipart/related; boundary=b; type=text/xml; start=\"<e>\"");
    assert_bytes(through("{set: {node: //claim, text: '2'}}", request).body, swa("2"));
}

#[test]
fn an_included_attachment_is_validated_as_the_content_that_it_stands_for() {
    let backend = Backend::ok();
    let (bus, content) = (validating(&backend), op(&format!("<data>{}</data>", include("x%40y"))));
    let request = mtom(&content, &[("x@y", b"\x00\xFF\x01\x02")]);
    bus.send(request.clone()).expect_status(200);
    assert_bytes(backend.last().body, request.body);
    bus.send(mtom(&content, &[("x@y", b"12345")])).expect_fault(500, "invalid-message");
    bus.send(mtom(&content, &[("other", b"1")])).expect_fault(500, "invalid-message");
}

#[test]
fn a_broken_package_is_refused() {
    let whole = mtom("<a/>", &[("x", BINARY)]);
    stopped_by("", whole.clone().with_body(&whole.body[..whole.body.len() - 15])).expect_fault(500, "malformed-mime");
    stopped_by("", whole.with("Content-Type", "multipart/related")).expect_fault(500, "malformed-mime");
    stopped_by("", mtom("<a>", &[])).expect_fault(500, "malformed-xml");
}

#[test]
fn one_attachment_that_is_included_again_and_again_counts_each_time() {
    let types = schema(&element("op", r#"<xs:element name="data" type="xs:base64Binary"/>"#));
    let backend = Backend::ok();
    let config = "limits: {message: 1MiB}\nservices: {s: {to: BACKEND, wsdl: s.wsdl, request: validate}}";
    let bus = folder().file("s.wsdl", Wsdl::simple(&types)).bus(&backend, config);
    let repeated = |times| mtom(&op(&format!("<data>{}</data>", include("x").repeat(times))), &[("x", &[0; 300_000])]);
    bus.send(repeated(3)).expect_status(200);
    bus.send(repeated(1000)).expect_fault(413, "too-large");
}
