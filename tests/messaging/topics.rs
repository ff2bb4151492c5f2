//! Subscribers, pushed and pulling.

use crate::desk::*;

#[test]
fn a_pulling_subscriber_that_was_away_gets_all_that_it_missed_in_order_across_a_kill() {
    let mut bus = topic_on(&Backend::ok(), "subscribers: {all: {}, even: {when: '//n mod 2 = 0'}}");
    bus.put(1..=10);
    let (all, odd) = (bus.subscribe(""), bus.subscribe(&selector("//n mod 2 = 1")));
    bus.put(11..=30);
    bus.restart();
    bus.put(31..=50);
    assert_eq!(bus.take(&of("all")), Vec::from_iter(1..=50));
    assert_eq!(bus.take(&of("even")), Vec::from_iter((2..=50).step_by(2)));
    assert_eq!(bus.take(&of(&all)), Vec::from_iter(11..=50));
    assert_eq!(bus.take(&of(&odd)), Vec::from_iter((11..=50).step_by(2)));
    assert_eq!(bus.depth("pending"), 0);
}

#[test]
fn a_pushed_subscriber_that_was_away_gets_all_that_it_missed_in_order_across_a_kill() {
    let mut backend = Backend::down();
    // An attempt that the kill cuts short would otherwise be in doubt.
    let keys = "subscribers: {fixed: {to: {url: BACKEND/fixed, idempotent: true}}},
                    callbacks: {url: BACKEND/own/, idempotent: true}";
    let mut bus = topic_on(&backend, keys);
    bus.subscribe(&(field("address", backend.url() + "/own/1?a=b") + &selector("//n > 5")));
    bus.put(1..=20);
    bus.restart();
    bus.put(21..=40);
    backend.resume();
    bus.drain();
    assert_eq!(backend.numbers_at("/fixed"), Vec::from_iter(1..=40));
    assert_eq!(backend.numbers_at("/own/1?a=b"), Vec::from_iter(6..=40));
}

#[test]
fn a_subscriber_that_is_away_holds_up_no_other() {
    let backend = Backend::start(|request| if request.target() == "/here" { done(request) } else { Http::reply(503) });
    let keys =
        "subscribers: {away: {to: BACKEND/fixed}}, callbacks: {url: BACKEND/, breaker: {failures: 1, pause: 1h}}";
    let bus = topic_on(&backend, keys);
    bus.subscribe(&field("address", backend.url() + "/away"));
    bus.put([0]);
    eventually("it is tried again", || backend.numbers_at("/away").len() > 1);
    bus.subscribe(&field("address", backend.url() + "/here"));
    bus.put(1..=5);
    eventually("the last has come", || backend.numbers_at("/here").contains(&5));
    bus.wait_until(12, "pending");
    assert_eq!(backend.numbers_at("/here"), [1, 2, 3, 4, 5]);
    assert_eq!(bus.metric("wsmb_queue_halted", &[("destination", "(subscriptions)")]), 0.0);
}

#[test]
fn a_dead_letter_holds_its_subscriber_alone_unless_told_to_continue() {
    for (on_dead, got) in [("hold", &[1, 2][..]), ("continue", &[1, 2, 3])] {
        let backend = Backend::failing(2, || fault("Server", "no").into());
        let bus = topic_on(&backend, &format!("on_dead: {on_dead}, subscribers: {{a: {{to: BACKEND}}, b: {{}}}}"));
        bus.put(1..=3);
        assert_eq!(bus.take(&of("b")), [1, 2, 3]);
        bus.wait_until(1, "dead");
        backend.wait_for(got.len());
        assert_eq!(backend.numbers(), got);
        backend.script(done);
        bus.queue("retry --service topic:t --destination a");
        bus.drain();
        assert_eq!(backend.numbers()[got.len()], 2);
        assert_eq!(backend.count(), 4);
    }
}

#[test]
fn a_kill_during_a_push_is_a_doubt_and_nothing_overtakes_it() {
    let backend = Backend::start(|_| Act::Hang);
    let mut bus = topic_on(&backend, "subscribers: {a: {to: BACKEND}}");
    bus.put(1..=2);
    backend.wait_for(1);
    backend.script(done);
    bus.restart();
    bus.wait_until(1, "in-doubt");
    assert_eq!(backend.numbers(), [1]);
    bus.queue("resolve --as delivered --service topic:t");
    bus.drain();
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn a_pushed_copy_is_the_senders_envelope_byte_for_byte_with_its_id() {
    let backend = Backend::ok();
    let bus = topic_on(&backend, "subscribers: {a: {to: BACKEND/a}, b: {to: BACKEND/b}}");
    let sent = envelope_with("<trace  xmlns='urn:t'>1</trace>", "<op a = 'b'><!-- c --></op>");
    bus.accept(post(&sent).with("SOAPAction", "\"urn:x\"").with("Idempotency-Key", "K"));
    for copy in backend.wait_for(2) {
        assert_eq!((copy.header("SOAPAction"), copy.header("Idempotency-Key")), (Some("\"urn:x\""), Some("K")));
        assert_bytes(copy.body, &sent);
    }
}

#[test]
fn a_message_that_nobody_wants_is_accepted_and_not_kept() {
    let bus = topic("subscribers: {a: {when: //never}}");
    bus.put([1]);
    bus.accept(item(2));
    assert_eq!((bus.take(&of("a")), bus.depth("pending")), (vec![], 0));
}

#[test]
fn one_full_subscriber_refuses_a_message_for_all() {
    let bus = topic("subscribers: {a: {}, b: {}}, queue: {max_messages: 1}");
    bus.put([1]);
    assert_eq!(bus.take(&of("a")), [1]);
    bus.try_to("send", &numbered(2)).expect_fault(503, "queue-full");
    assert_eq!((bus.take(&of("a")), bus.take(&of("b"))), (vec![], vec![1]));
}

#[test]
fn only_a_pulling_subscriber_can_be_pulled_from() {
    let bus = topic_on(&Backend::down(), "subscribers: {pushed: {to: BACKEND}}");
    bus.subscribe("");
    assert_has(bus.try_to("receive", &of("pushed")).expect_fault(500, "invalid-message").text(), "are pushed");
    assert_has(bus.try_to("receive", "").expect_fault(500, "invalid-message").text(), "needs a subscription");
    for name in ["other", "#1"] {
        bus.try_to("read", &of(name)).expect_fault(500, "unknown-subscription");
    }
}

#[test]
fn a_backlog_follows_its_subscriber_from_pushed_to_pulling_and_back() {
    let mut backend = Backend::down();
    let (pushed, pulling) = (topic_config("subscribers: {a: {to: BACKEND}}"), topic_config("subscribers: {a: {}}"));
    let mut bus = start(&backend, &pushed);
    bus.put(1..=3);
    bus.reconfigure(&backend, &pulling);
    for number in 1..=3 {
        assert_eq!(bus.take(&(of("a") + &selector("//n") + LONG)), [number]);
    }
    bus.put(4..=30);
    backend.resume();
    bus.reconfigure(&backend, &pushed);
    bus.drain();
    let mut numbers = backend.numbers();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(4..=30));
}

#[test]
fn the_copies_of_a_large_message_are_in_flight_together_in_the_memory_of_one() {
    let gate = Gate::default();
    let backend = gate.backend();
    let config = topic_config("callbacks: BACKEND/").replacen('{', "{limits: {in_flight: 16MiB, message: 2MiB}, ", 1);
    let bus = start(&backend, &config);
    (0..30).for_each(|number| drop(bus.subscribe(&field("address", format!("{}/{number}", backend.url())))));
    let large = envelope(&format!("<op>{}</op>", "x".repeat(1 << 20)));
    bus.accept(post(&large));
    assert!(backend.wait_for(30).iter().all(|copy| copy.body == large.as_bytes()));
    gate.open();
    bus.drain();
}
