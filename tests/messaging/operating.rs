//! What an operator sees of held messages, and can do to them.

use crate::desk::*;

#[test]
fn ending_a_full_subscription_lets_its_topic_take_messages_again() {
    let bus = topic_on(&Backend::down(), "queue: {max_messages: 2}");
    let (idle, busy) = (bus.subscribe(""), bus.subscribe(""));
    bus.put(1..=2);
    assert_eq!(bus.take(&of(&busy)), [1, 2]);
    bus.try_to("send", &numbered(3)).expect_fault(503, "queue-full");
    let listed = bus.queue_json("subscriptions t")["subscriptions"].clone();
    assert_eq!([&listed[0]["messages"], &listed[1]["messages"]], [2, 0]);
    assert_lacks(listed.to_string() + &bus.queue("subscriptions"), &idle);
    assert_has(bus.try_queue("subscriptions x").failure(), "unknown topic `x`");

    let end = format!("unsubscribe t {}", listed[0]["name"].as_str().unwrap());
    assert_has(bus.queue(&end), "dropped with it: 2");
    bus.put([3]);
    assert_eq!(bus.take(&of(&busy)), [3]);
    bus.try_to("receive", &of(&idle)).expect_fault(500, "unknown-subscription");
    assert_has(bus.try_queue(&end).failure(), "no subscription");
    bus.drain();
}

#[test]
fn a_message_that_is_never_acknowledged_dies_and_a_retry_gives_it_one_more_chance() {
    for ask in [String::new(), selector("//n")] {
        let bus = queue("max_attempts: 1");
        bus.put([1]);
        bus.call("receive", &(field("visibilitySeconds", 1) + &ask));
        let mut waiting = bus.wait_for("receive", &ask);
        bus.wait_until(1, "dead");
        assert_has(bus.queue("summary"), "unacknowledged");
        bus.queue("retry --service queue:q");
        bus.call("acknowledge", &waiting.read().receipts());
        bus.drain();
    }
}

#[test]
fn messages_can_be_listed_shown_corrected_and_dropped() {
    let bus = topic("subscribers: {a: {}, b: {}}");
    (1..=2).for_each(|number| drop(bus.accept(item(number).with("Idempotency-Key", format!("M{number}")))));
    assert_eq!(bus.column("list --state pending --service topic:t --destination a", "id"), ["M1", "M2"]);
    assert_has(bus.queue("show M1"), "<n>1</n>");
    assert_eq!(bus.call("read", &(of("a") + &selector("//n = 7"))).numbers(), [0; 0]);
    bus.folder.write("fix.xml", item(7).body);
    bus.queue("retry M1 --destination a --state pending --body fix.xml");
    bus.queue("drop M2 --destination b --state pending");
    assert_has(bus.try_queue("retry M2 --state pending --to b").failure(), "stay with their subscriber");
    assert_eq!([bus.take(&(of("a") + &selector("//n = 7"))), bus.take(&of("a")), bus.take(&of("b"))], [[7], [2], [1]]);
}

#[test]
fn a_paused_queue_takes_messages_and_hands_out_none() {
    let bus = queue("");
    bus.put([1]);
    bus.queue("pause --service queue:q");
    bus.put([2]);
    assert_eq!((bus.take(""), bus.metric("wsmb_queue_halted", &[("reason", "paused")])), (vec![], 1.0));
    let mut waiting = bus.wait_for("receive", "");
    bus.queue("resume --service queue:q");
    assert_eq!(waiting.read().numbers(), [1]);
}

#[test]
fn metrics_name_configured_subscribers_and_give_all_subscriptions_one_label() {
    let bus = topic("subscribers: {a: {}}");
    (0..3).for_each(|_| drop(bus.subscribe("")));
    bus.put(1..=2);
    let pending = |name| bus.metric("wsmb_queue_messages", &[("service", "topic:t"), ("destination", name)]);
    assert_eq!((pending("a"), pending("(subscriptions)"), bus.metric("wsmb_queue_halted", &[])), (2.0, 6.0, 0.0));
    assert_eq!(bus.metric("wsmb_messages_total", &[("service", "m"), ("operation", "subscribe")]), 3.0);
}

#[test]
fn the_backlog_of_a_removed_subscriber_waits_visibly_for_its_return() {
    let (backend, mut bus) = (Backend::ok(), topic("subscribers: {a: {}}"));
    bus.put([1]);
    bus.reconfigure(&backend, &topic_config("subscribers: {b: {}}"));
    assert_eq!(bus.metric("wsmb_queue_halted", &[("destination", "a"), ("reason", "unknown-destination")]), 1.0);
    bus.reconfigure(&backend, &topic_config("subscribers: {a: {}}"));
    assert_eq!(bus.take(&of("a")), [1]);
}
