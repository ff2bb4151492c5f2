//! A request that comes twice is carried out once.

use crate::harness::*;

const BOTH_WAYS: [&str; 2] = ["dedupe: {}", "dedupe: {}, queue: {SOON}"];

fn with_id(id: &str) -> Http {
    item(1).with("Idempotency-Key", id)
}

#[test]
fn a_hundred_simultaneous_duplicates_make_one_call_and_get_equal_replies_before_and_after_a_restart() {
    for reliability in BOTH_WAYS {
        let gate = Gate::default();
        let backend = gate.backend();
        let mut bus = reliable(&backend, reliability);
        let mut replies = std::thread::scope(|scope| {
            let callers = scope.spawn(|| together(&bus, vec![with_id("A"); 100]));
            eventually("99 duplicates wait", || bus.metric("wsmb_duplicates_total", &[]) == 99.0);
            gate.open();
            callers.join().unwrap()
        });
        bus.drain();
        bus.restart();
        replies.extend(together(&bus, vec![with_id("A"); 100]));
        for reply in replies {
            assert_bytes(reply.expect_status(200).body, envelope("<done/>"));
        }
        assert_eq!(backend.count(), 1, "{reliability}");
    }
}

#[test]
fn a_resent_batch_repeats_only_the_parts_that_had_no_effect() {
    for reliability in BOTH_WAYS {
        let backend = Backend::start(|request| match number(request) {
            2 => fault("Client", "no such article"),
            3 => fault("Server", "half done"),
            _ => done(request),
        });
        let mut bus = reliable_with(&backend, reliability, "request: {split: //n}");
        bus.send(batch("B", &[1, 2, 3, 4])).expect_fault(500, "parts-failed");
        bus.restart();
        backend.script(done);
        let again = bus.send(batch("B", &[1, 2, 3, 4])).expect_fault(500, "parts-failed");
        assert_has(again.text(), "1 of 4 parts failed; the first is part 3");
        assert_eq!(backend.numbers()[4..], [2], "{reliability}");
    }
}

#[test]
fn simultaneous_resends_of_a_batch_run_its_unsent_part_once_and_all_get_every_reply() {
    let backend = Backend::failing(2, || Http::reply(503).into());
    let bus = reliable_with(&backend, "dedupe: {}", "request: {split: //n}");
    bus.send(batch("B", &[1, 2, 3])).expect_fault(500, "parts-failed");
    backend.script(done);
    for reply in together(&bus, vec![batch("B", &[1, 2, 3]); 20]) {
        assert_eq!(texts(&reply.expect_status(200).text(), "n"), ["1", "2", "3"]);
    }
    assert_eq!(backend.numbers(), [1, 2, 3, 2]);
}

#[test]
fn a_resend_goes_only_to_the_destination_of_a_list_that_missed_it() {
    let backend = Backend::start(|request| if request.target() == "/b" { Http::reply(503) } else { done(request) });
    let bus = start(&backend, "services: {s: {to: [BACKEND/a, BACKEND/b], reliability: {dedupe: {}}}}");
    bus.send(with_id("A")).expect_fault(500, "parts-failed").expect_sent("partly");
    backend.script(done);
    bus.send(with_id("A")).expect_status(200);
    assert_eq!((backend.numbers_at("/a").len(), backend.numbers_at("/b").len()), (1, 2));
}

#[test]
fn callers_with_one_key_and_different_credentials_each_get_their_own_reply() {
    let token = |user: &str, password: &str| {
        let fields = format!("<Username>{user}</Username><Password>{password}</Password>");
        let header = format!("<Security xmlns='urn:wsse'><UsernameToken>{fields}</UsernameToken></Security>");
        with_id("A").with_body(envelope_with(&header, "<op><k>a</k><n>1</n></op>"))
    };
    let callers = [
        with_id("A"),
        with_id("A").with("Authorization", "Basic YWxpY2U="),
        with_id("A").with("Authorization", "Basic Ym9i"),
        with_id("A").with("Cookie", "session=alice"),
        with_id("A").with("Cookie", "session=bob"),
        with_id("A").with("X-Api-Key", "alice"),
        token("alice", "one"),
        token("bob", "one"),
        token("alice", "guess"),
    ];
    for reliability in BOTH_WAYS {
        let backend = Backend::counting();
        let bus = reliable(&backend, reliability);
        for (caller, own) in callers.iter().zip(1..).chain(callers.iter().zip(1..)) {
            assert_eq!(bus.send(caller.clone()).element("call"), Some(own.to_string()), "{caller:?}");
        }
    }
}

#[test]
fn a_resend_with_another_password_digest_is_neither_repeated_nor_shown_the_reply() {
    let signed = |digest: &str| {
        let fields = format!("<Username>alice</Username><Password Type='urn:x#PasswordDigest'>{digest}</Password>");
        let header = format!("<Security xmlns='urn:wsse'><UsernameToken>{fields}</UsernameToken></Security>");
        with_id("A").with_body(envelope_with(&header, "<op><k>a</k><n>1</n></op>"))
    };
    for reliability in BOTH_WAYS {
        let backend = Backend::counting();
        let bus = reliable(&backend, reliability);
        assert_eq!(bus.send(signed("first")).element("call").as_deref(), Some("1"));
        assert_eq!(bus.send(signed("first")).element("call").as_deref(), Some("1"));
        let other = bus.send(signed("guess")).expect_fault(500, "already-accepted");
        assert_eq!((other.element("call"), other.header("Location"), backend.count()), (None, None, 1));
    }
}

#[test]
fn a_cookie_is_set_for_the_first_caller_only() {
    for reliability in BOTH_WAYS {
        let backend = Backend::counting();
        let bus = reliable(&backend, reliability);
        assert_eq!(bus.send(with_id("A")).header("Set-Cookie"), Some("session=1"), "{reliability}");
        assert_eq!(bus.send(with_id("A")).expect_status(200).header("Set-Cookie"), None);
    }
    let backend = Backend::counting();
    let bus = reliable(&backend, "ASYNC");
    assert_eq!(bus.outcome(&bus.accept(item(1))).expect_status(200).header("Set-Cookie"), None);
}

#[test]
fn services_do_not_share_keys() {
    let backend = Backend::counting();
    let service = "{to: BACKEND, reliability: {dedupe: {key: //k}}}";
    let bus = start(&backend, &format!("services: {{s: {service}, t: {service}}}"));
    assert_eq!(bus.send(item(1)).element("call").unwrap(), "1");
    assert_eq!(bus.post("/t", item(1).body).element("call").unwrap(), "2");
}

#[test]
fn a_request_without_a_key_is_refused_unless_none_is_required() {
    let backend = Backend::done();
    reliable(&backend, "dedupe: {}").send(item(1)).expect_fault(500, "missing-key");
    reliable(&backend, "dedupe: {key: //absent}").send(item(1)).expect_fault(500, "missing-key");
    let bus = reliable(&backend, "dedupe: {required: false}");
    (0..2).for_each(|_| drop(bus.send(item(1)).expect_status(200)));
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_key_with_another_body_is_refused_unless_bodies_are_not_compared() {
    let backend = Backend::done();
    let bus = reliable(&backend, "dedupe: {key: //k}");
    bus.send(item(1)).expect_status(200);
    bus.send(item(2)).expect_fault(500, "key-reused");
    assert_eq!(number(&bus.send(call("<op>\n  <k>a</k>\n  <n>1</n>\n</op>"))), 1);

    let bus = reliable(&backend, "dedupe: {key: //k, compare: false}");
    assert_eq!([3, 4].map(|sent| number(&bus.send(item(sent)))), [3, 3]);
    assert_eq!(backend.numbers(), [1, 3]);
}

#[test]
fn a_key_with_another_attachment_is_refused() {
    let backend = Backend::ok();
    let bus = reliable(&backend, "dedupe: {}");
    let mtom = |content: &[u8]| {
        let body = package(&envelope(&format!("<op>{}</op>", include("x"))), &[("x", content)]);
        with_id("A").with("Content-Type", MTOM).with_body(body)
    };
    bus.send(mtom(b"one")).expect_status(200);
    bus.send(mtom(b"two")).expect_fault(500, "key-reused");
}

#[test]
fn a_request_that_was_refused_can_be_mended_under_its_key() {
    for reliability in ["dedupe: {key: //k}", "dedupe: {key: //k}, queue: {}"] {
        let backend = Backend::failing(1, || fault("Client", "wrong").into());
        let bus = reliable(&backend, reliability);
        assert_has(bus.send(item(1)).text(), "wrong");
        (0..2).for_each(|_| assert_eq!(number(&bus.send(item(2))), 2));
        assert_eq!(backend.numbers(), [1, 2]);
    }
}

#[test]
fn a_key_outlives_its_window_only_while_its_message_is_unresolved() {
    let backend = Backend::done();
    let bus = reliable(&backend, "dedupe: {key: //k, window: 1ms}, ASYNC");
    bus.queue("pause");
    let first = bus.accept(item(1));
    std::thread::sleep(std::time::Duration::from_millis(10));
    assert_eq!(bus.accept(item(1)).header("Location"), first.header("Location"));
    bus.queue("resume");
    bus.drain();
    bus.outcome(&bus.accept(item(1))).expect_status(200);
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_request_in_doubt_is_not_sent_again_until_an_operator_says_that_it_did_not_arrive() {
    let backend = Backend::start(|_| Act::Reset);
    let bus = reliable(&backend, "dedupe: {}");
    bus.send(with_id("A")).expect_sent("maybe");
    backend.script(done);
    bus.send(with_id("A")).expect_sent("maybe");
    assert_eq!(backend.count(), 1);
    bus.queue("resolve A --as not-delivered");
    bus.send(with_id("A")).expect_status(200);
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_replay_relates_to_the_resends_own_message_id() {
    let backend = Backend::answering(Http::ok(envelope_with(&wsa("RelatesTo", "urn:1"), "<done/>")));
    let bus = reliable(&backend, "dedupe: {key: //k}");
    for id in ["urn:1", "urn:2"] {
        let reply = bus.send(post(envelope_with(&wsa("MessageID", id), "<op><k>a</k></op>")));
        assert_has(reply.text(), &wsa("RelatesTo", id));
    }
    assert_eq!(backend.count(), 1);
}
