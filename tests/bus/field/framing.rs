//! HTTP framing and headers.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};

use crate::fixtures::*;
use crate::support::*;

fn chunked(message: Http) -> Http {
    let chunks =
        message.body.chunks(7).map(|chunk| [format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    let body: Vec<u8> = chunks.flatten().chain(*b"0\r\n\r\n").collect();
    message.with("Transfer-Encoding", "chunked").with_body(body)
}

#[test]
fn a_request_leaves_with_a_length_however_it_came() {
    for steps in ["", "{xslt: copy.xsl}"] {
        let sent = through(steps, chunked(call("<a>1</a>")));
        assert_eq!((sent.header("Transfer-Encoding"), sent.element("a")), (None, Some("1".into())));
        assert!(sent.text().trim_end().ends_with("</s:Envelope>"));
    }
}

#[test]
fn replies_in_chunks_or_ended_by_a_close_arrive_whole() {
    let reply = envelope("<done/>");
    let backend = Backend::answering(chunked(Http::ok(&reply)));
    let bus = Bus::proxy(&backend);
    assert_bytes(bus.send(call("<a/>")).body, &reply);
    let old_style = format!("HTTP/1.0 200 OK\r\nContent-Type: text/xml\r\n\r\n{reply}");
    backend.script(move |_| Act::WriteAndClose(old_style.clone().into()));
    assert_bytes(bus.send(call("<a/>")).body, reply);
}

#[test]
fn expect_continue_is_answered_by_the_bus_and_stray_interim_replies_are_skipped() {
    let interim = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 102 Processing\r\n\r\n";
    let backend = Backend::start(|_| Act::Write([&interim[..], &Http::ok(envelope("<done/>")).bytes()].concat()));
    let bus = Bus::proxy(&backend);
    let (mut client, request) = (bus.client(), call("<a/>").with("Expect", "100-continue"));
    client.write_head(request.clone());
    client.read().expect_status(100);
    client.write(request.body);
    assert_bytes(client.read().expect_status(200).body, envelope("<done/>"));
    assert_eq!(backend.last().header("Expect"), None);
}

#[test]
fn header_names_are_matched_without_case_and_sent_as_they_were_spelled() {
    let backend = Backend::answering(Http::ok(envelope("<done/>")).with("x-REPLY-id", "1"));
    let bus = service(&backend, "request: [{filter: \"$action = 'urn:a'\"}, {set: {header: X-APIKey, text: k}}]");
    for name in ["SOAPAction", "soapaction", "Soapaction"] {
        let reply = bus.send(call("<a/>").with(name, "\"urn:a\"")).expect_status(200);
        assert_has(backend.last().head(), &format!("\r\n{name}: \"urn:a\"\r\n"));
        assert_has(backend.last().head(), "\r\nX-APIKey: k\r\n");
        assert_has(reply.head(), "\r\nx-REPLY-id: 1\r\n");
    }
}

#[test]
fn a_gzipped_contract_is_decoded_before_it_is_rewritten() {
    let backend = Backend::answering(Http::ok(gzip(ORDERS_WSDL)).with("Content-Encoding", "gzip"));
    let bus = service(&backend, "wsdl: 'BACKEND/?wsdl'");
    assert_has(bus.get("/s?wsdl").text(), &format!("location=\"{}/s\"", bus.url()));
}

#[test]
fn the_encoding_label_always_describes_the_bytes_that_are_sent() {
    let plain = envelope("<done/>");
    let backend = Backend::answering(Http::ok(gzip(&plain)).with("Content-Encoding", "gzip"));
    let untouched = Bus::proxy(&backend).send(call("<a/>"));
    assert_eq!((untouched.header("Content-Encoding"), &untouched.body), (Some("gzip"), &gzip(&plain)));
    let edited = service(&backend, "response: {remove: //done}").send(call("<a/>"));
    assert_eq!((edited.header("Content-Encoding"), edited.text()), (None, envelope("")));

    backend.answer(Http::ok(&plain).with("Content-Encoding", "gzip"));
    let mislabelled = Bus::proxy(&backend).send(call("<a/>"));
    assert_eq!((mislabelled.header("Content-Encoding"), mislabelled.text()), (None, plain));
}

#[test]
fn compressed_requests_are_read_and_pass_as_they_came() {
    let plain = envelope("<a/>");
    let (mut zlib, mut bare) =
        (ZlibEncoder::new(Vec::new(), Compression::fast()), DeflateEncoder::new(Vec::new(), Compression::fast()));
    zlib.write_all(plain.as_bytes()).and(bare.write_all(plain.as_bytes())).unwrap();
    for (coding, body) in
        [("gzip", gzip(&plain)), ("deflate", zlib.finish().unwrap()), ("Deflate", bare.finish().unwrap())]
    {
        let sent = through("{filter: //a}", post(&body).with("Content-Encoding", coding));
        assert_eq!((sent.header("Content-Encoding"), &sent.body), (Some(coding), &body));
    }
    stopped_by("", post(&plain).with("Content-Encoding", "gzip")).expect_fault(500, "bad-encoding");
    stopped_by("", post(&plain).with("Content-Encoding", "br")).expect_fault(415, "unsupported-media-type");
}

#[test]
fn a_back_end_is_offered_only_codings_that_the_bus_can_read() {
    let sent = through("", call("<a/>").with("Accept-Encoding", "br, gzip;q=0.5, zstd"));
    assert_eq!(sent.header("Accept-Encoding"), Some("gzip;q=0.5"));
}

#[test]
fn end_to_end_headers_cross_and_those_of_one_connection_do_not() {
    let reply =
        Http::ok(envelope("<done/>")).and("Set-Cookie", "a=1").and("Set-Cookie", "b=2").and("Keep-Alive", "timeout=9");
    let backend = Backend::answering(reply);
    let request = call("<a/>").with("Connection", "X-Hop").with("X-Hop", "1").with("Proxy-Authorization", "Basic eA==");
    let reply = Bus::proxy(&backend).send(request.with("Cookie", "c=3").with("Authorization", "Bearer t"));
    let sent = backend.last();
    assert_eq!(["X-Hop", "Proxy-Authorization"].map(|name| sent.header(name)), [None, None]);
    assert_eq!(["Cookie", "Authorization"].map(|name| sent.header(name)), [Some("c=3"), Some("Bearer t")]);
    assert_eq!(sent.header("Host").unwrap(), backend.address.to_string());
    assert_has(reply.head(), "Set-Cookie: a=1\r\nSet-Cookie: b=2\r\n");
    assert_eq!(reply.header("Keep-Alive"), None);
}

#[test]
fn a_back_end_learns_the_callers_address_and_only_trusted_claims() {
    let request = call("<a/>").with("X-Forwarded-For", "192.0.2.1").with("X-Real-IP", "192.0.2.1");
    let sent = through("", request.clone().with("Host", "bus.example").with("AMQP-User-Id", "192.0.2.1"));
    assert_lacks(sent.head(), "192.0.2.1");
    assert_eq!(
        ["For", "Proto", "Host"].map(|name| sent.header(&format!("X-Forwarded-{name}"))),
        [Some("127.0.0.1"), Some("http"), Some("bus.example")]
    );
    let backend = Backend::ok();
    folder().bus(&backend, "trusted_proxies: 127.0.0.1\nservices: {s: {to: BACKEND}}").send(request);
    assert_eq!(backend.last().header("X-Forwarded-For"), Some("192.0.2.1, 127.0.0.1"));
}

#[test]
fn pipelined_requests_and_http_1_0_are_answered() {
    let backend = Backend::echo();
    let bus = Bus::proxy(&backend);
    let mut client = bus.client();
    client.begin(call("<n>1</n>"));
    client.begin(Http { line: "POST /s HTTP/1.0".into(), ..call("<n>2</n>") });
    assert_eq!([client.read(), client.read()].map(|reply| reply.element("n").unwrap()), ["1", "2"]);
    assert_eq!(client.read_to_close(), "");
}

#[test]
fn a_connection_outlasts_pauses_between_requests_and_inside_them() {
    let backend = Backend::echo();
    let bus = Bus::proxy(&backend);
    let mut client = bus.client();
    let request = |number: u8| call(&format!("<n>{number}</n>")).with("Host", "bus").bytes();
    let (all, one) = ([1, 2, 3].map(request).concat(), request(1).len());
    // Before the first request, in its head, after it, in the second's body, and in a head that was pipelined.
    let mut from = 0;
    for to in [20, one, 2 * one - 5, 2 * one + 20, all.len()] {
        std::thread::sleep(std::time::Duration::from_millis(250));
        client.write(&all[std::mem::replace(&mut from, to)..to]);
    }
    assert_eq!([(); 3].map(|()| client.read().element("n").unwrap()), ["1", "2", "3"]);
}

#[test]
fn a_head_of_nearly_64_kib_crosses() {
    assert_eq!(
        through("", call("<a/>").with("Cookie", "x".repeat(63 << 10))).header("Cookie").unwrap().len(),
        63 << 10
    );
}

#[test]
fn a_connection_is_closed_when_no_whole_head_comes_in_time() {
    let backend = Backend::echo();
    let bus = folder().bus(&backend, "limits: {read_timeout: 1s}\nservices: {s: {to: BACKEND}}");
    let [mut idle, mut partial] = [bus.client(), bus.client()];
    idle.send(call("<a/>")).expect_status(200);
    partial.write("POST /s HTTP/1.1\r\nHost");
    assert_eq!([idle.read_to_close(), partial.read_to_close()], ["", ""]);
}

#[test]
fn a_back_end_that_speaks_http_1_0_does_not_cost_callers_their_connection() {
    let reply = Http { line: "HTTP/1.0 200 OK".into(), ..Http::ok(envelope("<done/>")).with("Connection", "close") };
    let backend = Backend::start(move |_| Act::WriteAndClose(reply.bytes()));
    let bus = Bus::proxy(&backend);
    let mut client = bus.client();
    client.send(call("<a/>")).expect_status(200);
    client.send(call("<a/>")).expect_status(200);
}

#[test]
fn a_caller_cannot_hide_its_address_by_naming_it_in_connection() {
    let sent = through("", call("<a/>").with("Connection", "X-Forwarded-For, X-Forwarded-Proto"));
    assert_eq!(sent.header("X-Forwarded-For"), Some("127.0.0.1"));
}
