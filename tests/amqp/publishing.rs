//! A broker as a destination: what is declared, and what a caller is told when the broker does not take a message.

use lapin::{BasicProperties, ExchangeKind};

use crate::harness::*;

fn drained(mq: &Peer, queue: &str) -> Vec<u32> {
    sorted(std::iter::from_fn(|| mq.try_take(queue)).map(|letter| letter.number()).collect())
}

#[test]
fn a_missing_queue_is_declared_durable_at_the_start_and_again_when_it_is_deleted() {
    let mq = mq();
    let bus = mq.publishing("one_way: true");
    mq.wait_until_ready("out", 0);
    // The broker would refuse this if the queue were not durable.
    mq.declare("out", &[]);
    mq.delete("out");
    bus.accept(item(1));
    assert_eq!(drained(&mq, "out"), [1]);
}

#[test]
fn existing_quorum_queues_are_used_as_they_are() {
    let mq = mq();
    ["in", "out"].into_iter().for_each(|queue| mq.declare(queue, &[("x-queue-type", text("quorum"))]));
    let _bus = mq.moving("");
    mq.publish("in", Letter::item(1));
    assert_eq!(mq.take("out").number(), 1);
}

#[test]
fn an_exchange_must_exist_and_have_a_queue_for_the_key() {
    let mq = mq();
    let bus = mq.start(&Backend::down(), "services: {s: {to: {url: 'MQ?exchange=~x&key=eu.tea', one_way: true}}}");
    assert_has(bus.log_line("cannot publish"), "no exchange");
    bus.send(item(1)).expect_fault(503, "destination-unreachable").expect_sent("no");
    mq.declare_exchange("x", ExchangeKind::Topic);
    eventually("the exchange is found", || bus.send(item(2)).status() == 503 && bus.log().contains("unroutable"));
    for (queue, key) in [("a", "eu.*"), ("b", "#"), ("c", "us.*")] {
        mq.declare(queue, &[]);
        mq.bind(queue, "x", key);
    }
    bus.accept(item(3));
    assert_eq!(["a", "b", "c"].map(|queue| drained(&mq, queue)), [vec![3], vec![3], vec![]]);
}

#[test]
fn among_many_publishes_in_flight_just_the_unroutable_ones_fail() {
    let mq = mq();
    mq.declare_exchange("x", ExchangeKind::Headers);
    mq.declare("out", &[]);
    mq.bind_by_header("out", "x", "Wanted", "yes");
    let bus = mq.start(&Backend::down(), "services: {s: {to: {url: 'MQ?exchange=~x', one_way: true}}}");
    let is_wanted = |number: &u32| !number.is_multiple_of(3);
    std::thread::scope(|scope| {
        for lane in 0..32 {
            let mut client = bus.client();
            scope.spawn(move || {
                for number in lane * 31..(lane + 1) * 31 {
                    let (wanted, status) = if is_wanted(&number) { ("yes", 202) } else { ("no", 503) };
                    client.send(item(number).with("Wanted", wanted)).expect_status(status);
                }
            });
        }
    });
    assert_eq!(mq.ready("out"), Some((0..32 * 31).filter(is_wanted).count() as u32));
}

#[test]
fn a_full_queue_makes_the_service_busy() {
    let mq = mq();
    mq.declare_bounded("out", 1);
    let bus = mq.publishing("one_way: true");
    bus.accept(item(1));
    bus.send(item(2)).expect_fault(503, "destination-busy").expect_sent("no");
    assert_eq!(drained(&mq, "out"), [1]);
    bus.accept(item(3));
}

#[test]
fn a_message_above_the_brokers_limit_fails_alone() {
    let mq = mq();
    let bus = mq.publishing("one_way: true");
    let huge = call(&format!("<op>{}</op>", "x".repeat(BROKER_LIMIT)));
    let mut replies = together(&bus, (1..=20).map(item).chain([huge]));
    replies.pop().unwrap().expect_fault(413, "too-large").expect_sent("no");
    replies.into_iter().for_each(|reply| drop(reply.expect_status(202)));
    assert_eq!(drained(&mq, "out"), Vec::from_iter(1..=20));
}

#[test]
fn headers_that_fit_in_no_frame_are_refused_without_costing_the_connection() {
    let mq = mq();
    let config = "services: {s: {to: {url: 'MQ?queue=~out&frame_max=8192', one_way: true}}}";
    let bus = mq.start(&Backend::down(), config);
    bus.send(item(1).with("Note", "n".repeat(9000))).expect_fault(500, "limit-exceeded").expect_sent("no");
    bus.accept(item(2).with("Note", "n".repeat(7000)));
    assert_eq!(drained(&mq, "out"), [2]);
}

#[test]
fn a_publish_whose_confirm_is_lost_is_repeated_with_the_same_id() {
    let (mq, relay) = (mq(), Relay::new());
    let bus = mq.start_at(&relay.url, &Backend::down(), "services: {s: {to: {url: TO_QUEUE, one_way: true}}}");
    bus.accept(item(1));
    mq.take("out");
    relay.lose_what_the_server_sends();
    let mut client = bus.client();
    client.begin(item(2));
    let first = mq.take("out");
    relay.cut();
    client.read().expect_status(202);
    assert_eq!(mq.take("out").get(BasicProperties::message_id), first.get(BasicProperties::message_id));
}

#[test]
fn a_caller_is_told_when_no_confirm_comes() {
    let (mq, relay) = (mq(), Relay::new());
    let config = "services: {s: {to: {url: TO_QUEUE, one_way: true, timeout: 2s}}}";
    let bus = mq.start_at(&relay.url, &Backend::down(), config);
    eventually("the bus accepts", || bus.send(item(1)).status() == 202);
    relay.lose_what_the_server_sends();
    bus.send(item(2)).expect_fault(500, "unconfirmed").expect_sent("maybe");
}

#[test]
fn a_queue_in_the_bus_bridges_a_start_without_the_broker() {
    let (mq, relay) = (mq(), Relay::new());
    relay.stop();
    let config = "services: {s: {to: {url: TO_QUEUE, one_way: true}, reliability: {order: {}, ASYNC}}}";
    let bus = mq.start_at(&relay.url, &Backend::down(), config);
    (1..=5).for_each(|number| drop(bus.accept(item(number))));
    bus.log_line("to be retried");
    relay.resume();
    assert_eq!([(); 5].map(|()| mq.take("out").number()), [1, 2, 3, 4, 5]);
}

#[test]
fn a_user_who_may_declare_nothing_works_with_queues_that_exist() {
    let (mq, backend) = (mq(), Backend::done());
    ["clerk.work", "clerk.replies"].into_iter().for_each(|queue| mq.declare(queue, &[]));
    let config = "services:
  s: {to: 'MQ?queue=~clerk.work&replies=~clerk.replies'}
  worker: {from: 'MQ?queue=~clerk.work', to: BACKEND}
  unnamed: {to: 'MQ?queue=~clerk.work'}
  missing: {from: [/missing, 'MQ?queue=~clerk.missing'], to: {url: TO_QUEUE, one_way: true}}";
    let bus = mq.start_at(&mq.url.replace("wsmb:", "clerk:"), &backend, config);
    assert_eq!(number(&bus.send(item(1))), 1);
    for path in ["/unnamed", "/missing"] {
        bus.post(path, item(2).body).expect_fault(503, "destination-unreachable").expect_sent("no");
    }
    assert_has(bus.log_line("service=\"unnamed\""), "&replies=");
    assert_has(bus.log_line("not consuming"), "ACCESS_REFUSED");
}
