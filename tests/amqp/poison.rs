//! Deliveries that no service can take. Each is kept or answered, and the next one goes through.

use lapin::BasicProperties as P;

use crate::harness::*;

/// The next message must go through, the bus must hold dead letters with these errors, and the broker nothing.
#[track_caller]
fn assert_survives(mq: &Peer, mut bus: Bus, backend: &Backend, errors: &[&str]) {
    mq.publish("in", Letter::item(1));
    bus.settled(errors.len(), "dead");
    backend.wait_for(1);
    let (mut kept, mut errors) = (bus.column("list --state dead --operation (refused)", "error"), errors.to_vec());
    kept.sort();
    errors.sort();
    assert_eq!(kept, errors);
    assert!(bus.terminate().success());
    assert_lacks(bus.log(), "not consuming");
    assert_eq!((backend.numbers(), mq.ready("in")), (vec![1], Some(0)));
}

#[test]
fn bodies_and_labels_of_every_bad_kind_become_dead_letters() {
    let (mq, backend) = (mq(), Backend::done());
    let config = "limits: {message: 64KiB}
services: {s: {from: FROM_QUEUE, to: BACKEND, reliability: {order: {key: //k}}}}";
    let bus = mq.start(&backend, config).when_consuming();
    let fine = || Letter::new(item(2).body);
    let cases = [
        (Letter::new(""), "malformed-xml"),
        (Letter::new("{\"json\": true}").set(P::with_content_type, "application/json"), "not-soap"),
        (Letter::new([0xff, 0xfe, 0xfd]), "bad-encoding"),
        (Letter::new("<order/>"), "not-soap"),
        (Letter::new(format!("<!DOCTYPE a>{}", envelope("<op/>"))), "dtd-forbidden"),
        (Letter::new(envelope(&("<a>".repeat(200) + &"</a>".repeat(200)))), "limit-exceeded"),
        (Letter::new(envelope(&"x".repeat(100_000))), "too-large"),
        (Letter::new(gzip(vec![b' '; 10 << 20])).set(P::with_content_encoding, "gzip"), "too-large"),
        (Letter::new(envelope("<keyless/>")), "missing-key"),
        (fine().set(P::with_content_encoding, "gzip"), "bad-encoding"),
        (fine().set(P::with_content_encoding, "rot13"), "unsupported-media-type"),
        (fine().set(P::with_content_type, "text/xml; charset=klingon"), "unsupported-media-type"),
        (fine().set(P::with_content_type, MTOM), "malformed-mime"),
        (fine().with("Authorization", text("NTLM abc")), "connection-auth"),
        (fine().with("Via", text(&["1.1 wsmb"; 10].join(", "))), "loop"),
        ((0..200).fold(fine(), |letter, index| letter.with(&format!("h{index}"), text("v"))), "limit-exceeded"),
    ];
    let errors = cases.map(|(letter, error)| {
        mq.publish("in", letter);
        error
    });
    assert_survives(&mq, bus, &backend, &errors);
}

#[test]
fn properties_that_the_amqp_library_cannot_read_become_dead_letters() {
    const MARK: &str = "@@@@";
    let (mq, backend, relay) = (mq(), Backend::done(), Relay::new());
    let (bus, forger) = (mq.consuming(&backend, ""), Peer::try_connect(&relay.url, &mq.name("")).unwrap());
    mq.declare("back", &[]);
    relay.swap(MARK, &[0xff, 0xfe, 0, 0x80]);
    forger.publish("in", mq.asking("back", Letter::item(2).set(P::with_correlation_id, MARK)));
    forger.publish("in", Letter::item(3).id(MARK));
    forger.publish("in", Letter::item(4).with(MARK, text("v")).with("Tenant", text("north")));
    // A text, with its type and length, becomes lists nested 100 deep.
    let filler = "@".repeat(99 * 5);
    let nested: Vec<u8> = (0..100_u32).rev().flat_map(|left| [&b"A"[..], &(left * 5).to_be_bytes()].concat()).collect();
    relay.swap([&b"S"[..], &495_u32.to_be_bytes(), filler.as_bytes()].concat(), &nested);
    forger.publish("in", Letter::item(5).with("deep", text(&filler)));
    // Text, but none that a reply could carry back.
    mq.publish("in", mq.asking("back", Letter::item(6).set(P::with_correlation_id, "a\u{1}b")));
    bus.settled(5, "dead");
    let shown = bus.queue("show m-4");
    ["<n>4</n>", "north"].into_iter().for_each(|part| assert_has(&shown, part));
    assert_survives(&mq, bus, &backend, &["bad-request"; 5]);
}

#[test]
fn a_routing_key_that_is_not_text_is_no_obstacle() {
    let (mq, backend, relay) = (mq(), Backend::done(), Relay::new());
    mq.declare_exchange("x", lapin::ExchangeKind::Fanout);
    let config = "services: {s: {from: [/s, 'MQ?queue=~in&exchange=~x'], to: BACKEND}}";
    let _bus = mq.start(&backend, config).when_consuming();
    relay.swap("@@@@", b"a\xff\xfeb");
    assert_eq!(Peer::connect(&relay.url).try_route(&mq.name("x"), "@@@@", Letter::item(1)), Ok(true));
    assert_eq!(backend.wait_for(1)[0].header("AMQP-Routing-Key"), Some("a??b"));
}

#[test]
fn a_delivery_that_even_an_empty_queue_has_no_room_for_is_a_dead_letter() {
    let large = call(&format!("<op><n>2</n>{}</op>", "x".repeat(5000)));
    for (limit, request) in [("max_messages: 2", batch("b", &[2, 3, 4])), ("max_bytes: 4KiB", large)] {
        let (mq, backend) = (mq(), Backend::done());
        let bus = mq.consuming(&backend, &format!("request: [{{split: //n}}], reliability: {{queue: {{{limit}}}}}"));
        mq.publish("in", Letter::new(request.body));
        assert_survives(&mq, bus, &backend, &["too-large"]);
    }
}

#[test]
fn a_refused_request_is_kept_only_if_its_sender_cannot_be_told() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.consuming(&backend, "");
    mq.call(Letter::new("junk")).expect_fault("malformed-xml");
    mq.publish("in", mq.asking("gone", Letter::new("<order/>")));
    assert_survives(&mq, bus, &backend, &["not-soap"]);
}

#[test]
fn a_dead_letter_goes_through_the_whole_service_when_it_is_retried() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.consuming(&backend, "request: [{remove: //k}]");
    mq.publish("in", Letter::new("<broken").id("m-1").with("Tenant", text("north")));
    bus.wait_until(1, "dead");
    assert_eq!(bus.queue("show m-1 --body").trim_end(), "<broken");
    bus.queue("retry");
    eventually("it is refused again", || bus.metric("wsmb_queue_attempts_total", &[("result", "dead")]) == 1.0);
    bus.wait_until(1, "dead");
    bus.folder.write("fix.xml", item(7).body);
    bus.queue("retry m-1 --body fix.xml");
    let seen = backend.wait_for(1).remove(0);
    assert_eq!((number(&seen), seen.element("k"), seen.header("Tenant")), (7, None, Some("north")));
    bus.drain();
}

#[test]
fn a_callers_dead_letter_keeps_no_key_and_a_strangers_stays_refused() {
    let (mq, backend) = (mq(), Backend::done());
    let config = "callers: {acme: {api_key: key-of-acme-0123456789}}
services: {s: {from: FROM_QUEUE, to: BACKEND, callers: [acme], reliability: {order: {key: //k}}}}";
    let bus = mq.start(&backend, config).when_consuming();
    mq.publish("in", Letter::new(envelope("<op/>")).id("m-1").with("X-Api-Key", text("key-of-acme-0123456789")));
    mq.publish("in", Letter::item(2));
    bus.wait_until(2, "dead");
    bus.queue("retry m-2");
    eventually("it is refused again", || bus.metric("wsmb_queue_attempts_total", &[("result", "dead")]) == 1.0);
    bus.folder.write("fix.xml", item(1).body);
    bus.queue("retry m-1 --body fix.xml");
    assert_eq!((backend.wait_for(1)[0].header("X-Api-Key"), backend.numbers()), (None, vec![1]));
    assert_lacks(bus.stored(), "key-of-acme");
}
