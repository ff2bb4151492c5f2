//! Replies that the bus gives to a broker's clients, and those that it waits for.

use lapin::BasicProperties as P;

use crate::harness::*;

const BOTH_WAYS: [&str; 2] = ["idempotent: false", "idempotent: true"];

#[test]
fn a_reply_has_the_correlation_id_or_else_the_message_id() {
    for keys in BOTH_WAYS {
        let (mq, backend) = (mq(), Backend::done());
        let _bus = mq.consuming(&backend, keys);
        let requests = [Letter::item(1).set(P::with_correlation_id, "c-é"), Letter::item(2), Letter::new(item(3).body)];
        let replies = requests.map(|request| mq.call(request));
        assert_eq!(replies.each_ref().map(|reply| reply.get(P::correlation_id)), [Some("c-é"), Some("m-2"), None]);
        assert_eq!((replies[2].number(), *replies[2].properties.delivery_mode()), (3, Some(2)));
    }
}

#[test]
fn direct_reply_to_is_answered() {
    for keys in BOTH_WAYS {
        let (mq, backend) = (mq(), Backend::done());
        let bus = mq.consuming(&backend, keys);
        assert_eq!(mq.call_directly(Letter::item(1)).number(), 1);
        bus.drain();
    }
}

#[test]
fn a_reply_that_is_owed_survives_a_kill() {
    let (mq, mut backend) = (mq(), Backend::down());
    let mut bus = mq.consuming(&backend, "");
    mq.declare("back", &[]);
    bus.queue("pause");
    mq.publish("in", mq.asking("back", Letter::item(1)));
    bus.settled(1, "stored");
    backend.resume();
    bus.restart();
    bus.queue("resume");
    assert_eq!(mq.take("back").get(P::correlation_id), Some("m-1"));
    bus.drain();
    assert_eq!((backend.count(), mq.ready("back")), (1, Some(0)));
}

#[test]
fn a_reply_whose_queue_is_gone_is_a_dead_letter_that_can_be_retried() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.consuming(&backend, "");
    mq.publish("in", mq.asking("gone", Letter::item(1)));
    bus.wait_until(1, "dead");
    assert_eq!(bus.column("list", "operation"), ["(reply)"]);
    mq.declare("gone", &[]);
    bus.queue("retry");
    assert_eq!((mq.take("gone").number(), backend.count()), (1, 1));
}

#[test]
fn a_caller_whose_queue_is_full_holds_up_nobody_and_gets_its_replies_later() {
    let (mq, backend) = (mq(), Backend::done());
    mq.declare_bounded("full", 1);
    mq.publish("full", Letter::item(0));
    let from = "[/s, {url: 'MQ?queue=~in', prefetch: 1}]";
    let config = format!("services: {{s: {{from: {from}, to: BACKEND, idempotent: true}}}}");
    let _bus = mq.start(&backend, &config).when_consuming();
    mq.publish("in", mq.asking("full", Letter::item(1)));
    assert_eq!(mq.call(Letter::item(2)).number(), 2);
    assert_eq!([(); 2].map(|()| mq.take("full").number()), [0, 1]);
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn a_reply_is_never_sent_to_the_entrances_own_queue() {
    let (mq, backend) = (mq(), Backend::done());
    let bus = mq.consuming(&backend, "");
    mq.publish("in", mq.asking("in", Letter::item(1)));
    backend.wait_for(1);
    mq.call(Letter::item(2));
    bus.drain();
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn replies_find_their_callers_in_any_order_and_strays_are_dropped() {
    let mq = mq();
    let bus = mq.publishing("");
    let mut clients: Vec<_> = (0..10).map(|_| bus.client()).collect();
    clients.iter_mut().zip(0..).for_each(|(client, number)| client.begin(item(number)));
    let requests = [(); 10].map(|()| mq.take("out"));
    mq.answer(&requests[0].clone().set(P::with_correlation_id, "stray"), Letter::item(99));
    requests.iter().rev().for_each(|request| mq.answer(request, Letter::new(&request.body)));
    for (client, own) in clients.iter_mut().zip(0..) {
        let reply = client.read().expect_status(200);
        assert_eq!((number(&reply), reply.header("Content-Type")), (own, Some("text/xml")));
    }
    bus.log_line("without its request's correlation_id");
}

#[test]
fn a_reply_that_is_lost_with_the_connection_is_delivered_again() {
    let (mq, relay) = (mq(), Relay::new());
    let bus = mq.start_at(&relay.url, &Backend::down(), "services: {s: {to: TO_QUEUE}}");
    let mut client = bus.client();
    client.begin(item(1));
    let request = mq.take("out");
    relay.lose_what_the_server_sends();
    mq.answer(&request, Letter::item(1));
    relay.cut();
    assert_eq!(number(&client.read().expect_status(200)), 1);
}

#[test]
fn a_queued_request_whose_reply_never_comes_is_in_doubt() {
    let mq = mq();
    let config = "services: {s: {to: {url: TO_QUEUE, timeout: 3s}, reliability: {ASYNC}}}";
    let bus = mq.start(&Backend::down(), config);
    bus.accept(item(1));
    bus.wait_until(1, "in-doubt");
    assert_has(bus.log(), "one_way: true");
    assert_eq!(mq.ready("out"), Some(1));
}
