//! A message leaves the store as it came.

use crate::harness::*;

fn oddities() -> Vec<Http> {
    let latin = latin1(&envelope("<op>Grüße</op>"));
    let mtom = package(&envelope(&format!("<op>{}</op>", include("x"))), &[("x", b"\x00\xFF\r\n\x80")]);
    vec![
        post(envelope_with("<h:a xmlns:h='urn:h'  s:mustUnderstand = '1'><h:child>1</h:child></h:a>", "<op/>")),
        call("").with("Content-Encoding", "gzip").with_body(gzip(envelope("<op/>"))),
        post(mtom).with("Content-Type", MTOM),
        post(latin).with("Content-Type", "text/xml;charset=ISO-8859-1"),
        call("<op/>").with("SOAPAction", "\"urn:op\"").with("x-ODD-name", "1"),
        call("<op/>").with("soapACTION", "urn:op"),
        post(envelope12("<op/>")).with("Content-Type", "application/soap+xml; action=\"urn:op\""),
    ]
}

#[test]
fn a_request_leaves_byte_for_byte_after_a_restart() {
    let backend = Backend::ok();
    let mut bus = reliable(&backend, "order: {}, ASYNC");
    bus.queue("pause");
    oddities().into_iter().for_each(|request| drop(bus.accept(request)));
    bus.restart();
    bus.queue("resume");
    for (arrived, sent) in backend.wait_for(oddities().len()).iter().zip(oddities()) {
        assert_bytes(&arrived.body, &sent.body);
        sent.headers.iter().for_each(|header| assert!(arrived.headers.contains(header), "{header:?} in {arrived:?}"));
    }
}

#[test]
fn a_reply_is_handed_out_byte_for_byte() {
    let backend = Backend::echo();
    let bus = reliable(&backend, "ASYNC");
    for sent in oddities().into_iter().filter(|request| request.header("Content-Encoding").is_none()) {
        let reply = bus.outcome(&bus.accept(sent.clone()));
        assert_eq!(reply.header("Content-Type"), sent.header("Content-Type"));
        assert_bytes(reply.body, sent.body);
    }
}

#[test]
fn a_compressed_reply_stays_so_only_for_callers_who_accept_that() {
    let reply = Http::ok("").with("Content-Encoding", "gzip").with_body(gzip(envelope("<done/>")));
    let backend = Backend::answering(reply.clone());
    let bus = reliable(&backend, "dedupe: {key: //k}, queue: {}");
    for _ in 0..2 {
        let compressed = bus.send(item(1).with("Accept-Encoding", "deflate, gzip"));
        assert_eq!((compressed.header("Content-Encoding"), &compressed.body), (Some("gzip"), &reply.body));
    }
    for plain in [bus.send(item(1)), bus.ask(&bus.accept(item(1).with("Prefer", "respond-async")))] {
        assert_eq!((plain.header("Content-Encoding"), plain.text()), (None, envelope("<done/>")));
    }
}

#[test]
fn an_outcome_is_removed_after_its_retention() {
    let backend = Backend::done();
    let bus = reliable(&backend, "ASYNC, retention: 50ms");
    let accepted = bus.accept(item(1));
    eventually("the ticket is unknown", || bus.ask(&accepted).status() == 404);
    assert_eq!(backend.count(), 1);
}
