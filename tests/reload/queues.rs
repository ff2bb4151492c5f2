//! Stored messages across a reload.

use crate::harness::*;

fn queued(name: &str, url: &str) -> String {
    format!("services: {{{name}: {{to: {{url: '{url}', STEADY}}, reliability: {{order: {{key: //k}}, ASYNC}}}}}}")
}

#[test]
fn a_configuration_that_newly_needs_a_store_gets_one() {
    let backend = Backend::done();
    let bus = start(&backend, &sending_to(""));
    bus.change(&backend, &queued("s", "BACKEND"));
    assert_eq!(number(&bus.outcome(&bus.accept(item(7)))), 7);
}

#[test]
fn a_backlog_goes_in_order_to_the_corrected_address() {
    let (down, backend) = (Backend::down(), Backend::done());
    let bus = start(&down, &queued("s", "BACKEND"));
    (1..=20).for_each(|number| drop(bus.accept(item(number))));
    assert_eq!(bus.metric("wsmb_queue_messages", &[]), 20.0);
    // The old address stays in the configuration, and must not go on showing the backlog.
    bus.change(&backend, &queued(&format!("other: {{to: '{}'}}, s", down.url()), "BACKEND"));
    bus.drain();
    assert_eq!(backend.numbers(), Vec::from_iter(1..=20));
    bus.wait_until_drained();
}

#[test]
fn the_backlog_of_a_removed_service_waits_visibly_for_its_return() {
    let mut backend = Backend::down();
    let bus = start(&backend, &queued("s", "BACKEND"));
    (1..=3).for_each(|number| drop(bus.accept(item(number))));
    let report = bus.change(&backend, &queued("other", "BACKEND/other"));
    assert_has(report["warnings"].to_string(), "(3 stored) waits");
    assert_has(bus.log_line("stored messages wait"), "service=\"s\"");
    bus.wait_until_drained();
    backend.resume();
    assert_eq!(bus.metric("wsmb_queue_halted", &[("service", "s"), ("reason", "unknown-service")]), 1.0);
    assert_eq!((bus.depth("pending"), backend.count()), (3, 0));
    bus.change(&backend, &queued("s", "BACKEND"));
    bus.drain();
    assert_eq!(backend.numbers(), [1, 2, 3]);
}

#[test]
fn a_caller_who_waits_gets_its_reply_and_a_resend_is_still_recognised() {
    let mut backend = Backend::down();
    let bus = reliable(&backend, "dedupe: {key: //n}, queue: {SOON}");
    let mut client = bus.client();
    client.begin(item(1));
    eventually("it is stored", || bus.metric("wsmb_queue_attempts_total", &[]) > 0.0);
    bus.reload();
    backend.resume();
    client.read().expect_status(200);
    bus.send(item(1)).expect_status(200);
    bus.reload();
    assert_eq!((backend.count(), bus.metric("wsmb_duplicates_total", &[])), (1, 1.0));
}

#[test]
fn a_long_poll_ends_empty_at_a_reload_and_the_next_gets_what_came_since() {
    for (held, is_topic) in [("queue:q", false), ("topic:t", true)] {
        let bus = Bus::start(format!("services: {{m: {{serves: '{held}'}}, s: {{to: '{held}'}}}}"));
        let subscription = is_topic.then(|| bus.send(desk("subscribe", "")).element("m:subscription").unwrap());
        let whose = subscription.map_or(String::new(), |token| format!("<subscription>{token}</subscription>"));
        let mut consumer = bus.client();
        consumer.begin(desk("receive", &format!("{whose}<waitSeconds>60</waitSeconds>")));
        eventually("it waits", || bus.metric("wsmb_messages_in_flight", &[("service", "m")]) == 1.0);
        bus.reload();
        bus.accept(item(5));
        assert_lacks(consumer.read().expect_status(200).text(), "receipt");
        assert_eq!(number(&consumer.send(desk("receive", &whose))), 5);
        bus.wait_until_drained();
    }
}

#[test]
fn a_subscription_is_pushed_its_backlog_and_what_follows() {
    let mut backend = Backend::down();
    let config = "topics: {t: {callbacks: BACKEND}}\nservices: {m: {serves: 'topic:t'}, s: {to: 'topic:t'}}";
    let bus = start(&backend, config);
    bus.send(desk("subscribe", &format!("<address>{}/hook</address>", backend.url()))).expect_status(200);
    bus.accept(item(1));
    bus.reload();
    backend.resume();
    backend.wait_for(1);
    bus.reload();
    bus.accept(item(2));
    backend.wait_for(2);
    assert_eq!(backend.numbers_at("/hook"), [1, 2]);
    bus.wait_until_drained();
}
