//! A step that would break a signature fails instead.

use crate::fixtures::*;
use crate::support::*;

const NOTE: &str = "<note xmlns=\"urn:t\">unsigned</note>";

fn signed_body(header: &str) -> String {
    envelope_with(header, "<a k=\"1\"><n>1</n><n>2</n></a>").replace("<s:Body>", "<s:Body Id=\"body\">")
}

fn signed() -> String {
    signed_body(&(signature("body") + NOTE))
}

#[test]
fn every_step_that_changes_signed_content_fails() {
    for step in [
        "{set: {node: //n, text: '9'}}",
        "{set: {node: //@k, text: '9'}}",
        "{remove: '//n[2]'}",
        "{remove: //@Id}",
        "{remove: //ds:Reference}",
        "{remove: //ds:SignedInfo}",
        "{remove: //ds:SignatureValue}",
        "{split: //n}",
        "{soap_version: 1.2}",
    ] {
        stopped_by(step, post(signed())).expect_fault(500, "signature-would-break");
    }
}

#[test]
fn what_no_signature_covers_can_change() {
    for (step, note) in
        [("{set: {node: //t:note, text: new}}", NOTE.replace("unsigned", "new")), ("{remove: //t:note}", String::new())]
    {
        assert_bytes(through(step, post(signed())).body, signed().replace(NOTE, &note));
    }
    assert_has(through("{xslt: copy.xsl}", post(signed())).text(), "over-body");
}

#[test]
fn only_remove_may_take_a_signature_away_and_then_the_content_is_free() {
    let sent = through("{remove: //ds:Signature}, {set: {node: //@k, text: '9'}}", post(signed()));
    assert_bytes(sent.body, signed_body(NOTE).replace("k=\"1\"", "k=\"9\""));

    let strip = stylesheet("<xsl:template match=\"*[local-name() = 'Signature']\"/>");
    let backend = Backend::ok();
    let bus = folder().file("t.xsl", strip).service(&backend, "request: {xslt: t.xsl}");
    bus.post("/s", signed()).expect_fault(500, "signature-would-break");
}

#[test]
fn the_token_that_a_signature_names_as_its_key_is_part_of_it() {
    let key = "<ds:KeyInfo><SecurityTokenReference><Reference URI=\"#cert\"/></SecurityTokenReference></ds:KeyInfo>";
    let signature = signature("body").replace("</ds:Signature>", &format!("{key}</ds:Signature>"));
    let message = signed_body(&format!("<token xmlns=\"urn:t\" Id=\"cert\">MIIB</token>{signature}"));
    stopped_by("{remove: //t:token}", post(message)).expect_fault(500, "signature-would-break");
}

#[test]
fn a_signed_reply_is_not_broken_either() {
    let backend = Backend::answering(Http::ok(signed()));
    let reply = service(&backend, "response: {remove: //n}").send(call("<a/>"));
    reply.expect_fault(500, "signature-would-break").expect_sent("yes");
}

#[test]
fn a_batch_of_documents_that_are_each_signed_can_be_split() {
    let invoice = |id| format!("<invoice><data Id=\"{id}\"/>{}</invoice>", signature(id));
    let backend = Backend::ok();
    let bus = service(&backend, "request: {split: //invoice}");
    bus.send(call(&format!("<batch>{}{}</batch>", invoice("a"), invoice("b")))).expect_status(200);
    assert_bytes(backend.last().body, envelope(&format!("<batch>{}</batch>", invoice("b"))));
}
