//! A queue as an entrance: starting, pausing, stopping, and order.

use crate::harness::*;

fn fill(mq: &Peer, count: u32) {
    mq.declare("in", &[]);
    (1..=count).for_each(|number| mq.publish("in", Letter::item(number)));
}

#[test]
fn the_bus_serves_http_without_its_broker_and_consumes_once_that_is_there() {
    let (mq, backend, relay) = (mq(), Backend::done(), Relay::new());
    relay.stop();
    let bus = mq.start_at(&relay.url, &backend, "services: {s: {from: FROM_QUEUE, to: BACKEND}}");
    bus.send(item(1)).expect_status(200);
    bus.ask_admin(Http::get("/readyz")).expect_status(200);
    bus.log_line("the broker cannot be reached");
    relay.resume();
    bus.wait_until_consuming(true);
    mq.declare("in", &[]);
    assert_eq!(mq.call(Letter::item(2)).number(), 2);
}

#[test]
fn a_connection_that_falls_silent_is_replaced() {
    let (mq, backend, relay) = (mq(), Backend::done(), Relay::new());
    let config = "services: {s: {from: [/s, 'MQ?queue=~in&heartbeat=2'], to: BACKEND}}";
    let bus = mq.start_at(&relay.url, &backend, config).when_consuming();
    relay.go_silent();
    mq.publish("in", Letter::item(1));
    bus.log_line("consuming again");
    assert_eq!(number(&backend.wait_for(1)[0]), 1);
}

#[test]
fn a_deleted_queue_is_declared_and_consumed_again() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.consuming(&backend, "");
    mq.delete("in");
    bus.log_line("consuming again");
    assert_eq!(mq.call(Letter::item(1)).number(), 1);
}

#[test]
fn an_entrance_binds_its_queue_as_soon_as_the_exchange_exists() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.start(&backend, "services: {s: {from: [/s, 'MQ?queue=~in&exchange=~x&key=eu.%23'], to: BACKEND}}");
    assert_has(bus.log_line("not consuming"), "no exchange");
    mq.declare_exchange("x", lapin::ExchangeKind::Topic);
    bus.wait_until_consuming(true);
    let routed = ["us.tea", "eu.tea.green"].map(|key| mq.try_route(&mq.name("x"), key, Letter::item(1)).unwrap());
    assert_eq!(routed, [false, true]);
    assert_eq!(backend.wait_for(1)[0].header("AMQP-Routing-Key"), Some("eu.tea.green"));
}

/// An idempotent service holds each delivery for as long as its back end takes.
fn holding_five(mq: &Peer, backend: &Backend) -> Bus {
    fill(mq, 30);
    let from = "[/s, {url: 'MQ?queue=~in', prefetch: 5}]";
    let bus = mq.start(backend, &format!("services: {{s: {{from: {from}, to: BACKEND, idempotent: true}}}}"));
    backend.wait_for(5);
    bus
}

#[test]
fn no_more_than_the_prefetch_is_held_and_a_kill_gives_it_back() {
    let (mq, gate) = (mq(), Gate::default());
    let backend = gate.backend();
    let mut bus = holding_five(&mq, &backend);
    assert_eq!((mq.ready("in"), backend.count()), (Some(25), 5));
    bus.kill();
    mq.wait_until_ready("in", 30);
    gate.open();
    bus.restart();
    bus.settled(30, "handled");
}

#[test]
fn a_stop_sees_through_what_is_in_hand_and_takes_no_more() {
    let (mq, gate) = (mq(), Gate::default());
    let backend = gate.backend();
    let mut bus = holding_five(&mq, &backend);
    bus.process.signal("TERM");
    eventually("the subscription ends", || mq.look("in").unwrap().consumer_count() == 0);
    gate.open();
    assert!(bus.process.wait().success());
    assert_eq!((mq.ready("in"), backend.count()), (Some(25), 5));
}

#[test]
fn stops_under_load_leave_no_doubt_even_about_equal_messages_without_ids() {
    for keys in ["", "reliability: {order: {}}"] {
        let (mq, backend) = (mq(), Backend::done());
        mq.declare("in", &[]);
        (0..600).for_each(|_| mq.publish("in", Letter::new(item(1).body)));
        let mut bus = mq.consuming(&backend, keys);
        for _ in 0..3 {
            assert!(bus.terminate().success());
            bus.restart();
            bus.wait_until_consuming(true);
        }
        backend.wait_for(600);
        bus.drain();
        assert_eq!((backend.count(), mq.ready("in")), (600, Some(0)), "{keys}");
    }
}

#[test]
fn stops_under_load_keep_the_order_of_a_quorum_queue() {
    let (mq, backend) = (mq(), Backend::done());
    mq.declare("in", &[("x-queue-type", text("quorum"))]);
    (1..=500).for_each(|number| mq.publish("in", Letter::item(number)));
    let mut bus = mq.consuming(&backend, "reliability: {order: {}}");
    for _ in 0..5 {
        assert!(bus.terminate().success());
        bus.restart();
        bus.wait_until_consuming(true);
    }
    backend.wait_for(500);
    assert_eq!(backend.numbers(), Vec::from_iter(1..=500));
}

#[test]
fn a_full_store_pauses_consumption_without_using_up_a_delivery_limit_or_changing_the_order() {
    let (mq, backend) = (mq(), Backend::done());
    mq.declare("in", &[("x-queue-type", text("quorum")), ("x-delivery-limit", AMQPValue::LongInt(2))]);
    let bus = mq.consuming(&backend, "reliability: {order: {}, queue: {max_messages: 5}}");
    bus.queue("pause");
    (1..=12).for_each(|number| mq.publish("in", Letter::item(number)));
    assert_has(bus.log_line("not consuming"), "nowhere to put");
    mq.wait_until_ready("in", 7);
    assert_eq!((mq.look("in").unwrap().consumer_count(), bus.depth("pending")), (0, 5));
    bus.queue("resume");
    backend.wait_for(12);
    assert_eq!(backend.numbers(), Vec::from_iter(1..=12));
}

#[test]
fn a_store_that_stays_nearly_full_hands_no_message_back_twice() {
    let (mq, gates) = (mq(), [(); 2].map(|()| Gate::default()));
    let held = gates.clone();
    let backend = Backend::start(move |request| {
        held.get(number(request) as usize - 1).inspect(|gate| gate.wait());
        done(request)
    });
    // The broker discards a message that is handed back a second time.
    mq.declare("in", &[("x-queue-type", text("quorum")), ("x-delivery-limit", AMQPValue::LongInt(1))]);
    (1..=8).for_each(|number| mq.publish("in", Letter::item(number)));
    let bus = mq.consuming(&backend, "reliability: {order: {}, queue: {max_messages: 1}}");
    let tries = |id: &str| bus.log().lines().filter(|line| line.contains(id) && line.contains("queue-full")).count();
    bus.log_line("nowhere to put");
    let before_handing_back = tries("m-2");
    gates[0].open();
    eventually("the next is held for longer", || tries("m-3") > before_handing_back + 2);
    gates[1].open();
    backend.wait_for(8);
    assert_eq!(backend.numbers(), Vec::from_iter(1..=8));
}

#[test]
fn a_rate_limit_makes_deliveries_wait_and_hands_none_back() {
    let (mq, backend) = (mq(), Backend::done());
    fill(&mq, 2);
    let bus = mq.consuming(&backend, "rate_limit: {rate: 8/m, burst: 1}");
    backend.wait_for(2);
    assert_has(bus.log(), "rate-limited");
    assert_lacks(bus.log(), "not consuming");
}

#[test]
fn an_idempotent_service_stores_only_what_it_cannot_deliver_at_once() {
    let (mq, mut backend) = (mq(), Backend::done());
    let bus = mq.consuming(&backend, "idempotent: true");
    mq.publish("in", Letter::item(1));
    bus.settled(1, "handled");
    backend.stop();
    mq.publish("in", Letter::item(2));
    bus.settled(1, "stored");
    backend.resume();
    bus.drain();
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn order_holds_from_the_queue_to_the_back_end_through_lost_connections() {
    let (mq, backend, relay) = (mq(), Backend::done(), Relay::new());
    fill(&mq, 200);
    let bus = mq.consuming_at(&relay.url, &backend, "reliability: {order: {key: //k}}");
    for count in [20, 90] {
        backend.wait_for(count);
        relay.cut();
    }
    backend.wait_for(200);
    bus.drain();
    assert_eq!(backend.numbers(), Vec::from_iter(1..=200));
}
