//! Subscriptions that are made at run time.

use std::time::{Duration, SystemTime};

use crate::desk::*;

fn end_of(answer: &Http) -> SystemTime {
    humantime::parse_rfc3339(&answer.element("m:expiresAt").unwrap()).unwrap()
}

#[test]
fn a_lease_that_lapses_takes_its_messages_with_it() {
    let bus = topic_on(&Backend::ok(), "");
    let (lapsing, staying) = (of(&bus.subscribe("")), of(&bus.subscribe("")));
    bus.put(1..=3);
    bus.call("renew", &(field("leaseSeconds", 1) + &lapsing));
    bus.wait_until(3, "pending");
    bus.put([4]);
    for operation in ["receive", "renew", "unsubscribe"] {
        bus.try_to(operation, &lapsing).expect_fault(500, "unknown-subscription");
    }
    assert_eq!((bus.take(&staying), bus.depth("pending")), (vec![1, 2, 3, 4], 0));
}

#[test]
fn a_new_subscriber_gets_nothing_of_one_that_has_left() {
    let mut backend = Backend::down();
    let bus = topic_on(&backend, "max_subscriptions: 1, callbacks: BACKEND/");
    let old = bus.subscribe(&field("address", backend.url() + "/old"));
    bus.put(1..=3);
    bus.try_to("subscribe", "").expect_fault(503, "queue-full");
    bus.call("unsubscribe", &of(&old));
    bus.subscribe(&field("address", backend.url() + "/new"));
    bus.drain();
    backend.resume();
    bus.put([4]);
    bus.drain();
    assert_eq!((backend.numbers(), backend.last().target()), (vec![4], "/new"));
}

#[test]
fn a_slot_that_is_used_again_pushes_to_its_new_address() {
    let (backend, database) = (Backend::done(), crate::postgres::fresh_database());
    let bus = start(&backend, &with_store(&database, &topic_config("callbacks: BACKEND/")));
    let sql = |statement| crate::postgres::psql(&database, statement);
    for (number, path) in [(1, "/old"), (2, "/new")] {
        let subscription = bus.subscribe(&field("address", backend.url() + path));
        assert_eq!(sql("SELECT slot FROM wsmb.subscriptions"), "1");
        bus.put([number]);
        bus.drain();
        assert_eq!(backend.numbers_at(path), [number]);
        bus.call("unsubscribe", &of(&subscription));
        // In place of waiting for a minute.
        sql("UPDATE wsmb.subscriptions SET until = 0");
        eventually("the slot is free", || sql("SELECT count(*) FROM wsmb.subscriptions") == "0");
    }
}

#[test]
fn a_lease_is_as_long_as_was_asked_for_and_the_topic_allows_and_a_renewal_outlasts_a_kill() {
    let (mut bus, before) = (topic("max_lease: 1h"), SystemTime::now() - Duration::from_secs(1));
    let lasts = |answer: &Http, seconds| {
        (before..=SystemTime::now()).contains(&(end_of(answer) - Duration::from_secs(seconds)))
    };
    assert!(lasts(&bus.call("subscribe", ""), 3600));
    let made = bus.call("subscribe", &field("leaseSeconds", 600));
    let subscription = of(&made.element("m:subscription").unwrap());
    assert!(lasts(&made, 600));
    assert!(lasts(&bus.call("renew", &(field("leaseSeconds", 99_999) + &subscription)), 3600));
    bus.restart();
    bus.put([1]);
    assert_eq!(bus.take(&subscription), [1]);
}

#[test]
fn unsubscribing_ends_a_long_poll_and_a_configured_subscriber_has_no_lease() {
    let bus = topic("subscribers: {a: {}}");
    let subscription = of(&bus.subscribe(""));
    let mut waiting = bus.wait_for("receive", &subscription);
    bus.call("unsubscribe", &subscription);
    assert_lacks(waiting.read().text(), "<m:message>");
    for operation in ["renew", "unsubscribe"] {
        assert_has(bus.try_to(operation, &of("a")).expect_fault(500, "unknown-subscription").text(), "has no lease");
    }
}

#[test]
fn an_address_must_be_at_or_below_one_of_the_callbacks() {
    let (backend, other) = (Backend::done(), Backend::done());
    let (bus, url) = (topic_on(&backend, "callbacks: BACKEND/in/"), backend.url());
    let below = ["/out", "/inner", "/in/../out", "/in/%2e%2e/out", "/in/..%2fout"].map(|path| format!("{url}{path}"));
    let elsewhere = [other.url() + "/in/", format!("{url}@{}/in/", other.address), "queue:q".into(), "in/".into()];
    for address in below.iter().chain(&elsewhere) {
        bus.try_to("subscribe", &field("address", address)).expect_fault(500, "bad-reply-address");
    }
    topic("").try_to("subscribe", &field("address", &url)).expect_fault(500, "bad-reply-address");
    bus.subscribe(&field("address", url + "/in/a"));
    bus.put([1]);
    bus.drain();
    assert_eq!((backend.count(), backend.last().target(), other.count()), (1, "/in/a", 0));
}

#[test]
fn an_address_that_is_no_longer_allowed_gets_nothing_and_its_messages_wait() {
    let backend = Backend::done();
    let mut bus = topic_on(&backend, "callbacks: BACKEND/in/");
    bus.subscribe(&field("address", backend.url() + "/in/a"));
    bus.reconfigure(&backend, &topic_config("callbacks: BACKEND/other/"));
    bus.put([1]);
    assert_eq!((bus.metric("wsmb_queue_halted", &[("reason", "unknown-destination")]), backend.count()), (1.0, 0));
    bus.reconfigure(&backend, &topic_config("callbacks: BACKEND/in/"));
    bus.drain();
    assert_eq!(backend.numbers_at("/in/a"), [1]);
}

#[test]
fn a_token_shows_in_no_log_metric_or_listing() {
    let bus = topic("");
    let token = bus.subscribe("");
    bus.put([1]);
    let id = &bus.column("list --state pending", "id")[0];
    assert_lacks([bus.log(), bus.metrics(), bus.queue("summary"), bus.queue(&format!("show {id}"))].concat(), &token);
}
