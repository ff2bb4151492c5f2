//! An entrance whose store is PostgreSQL, which can go away and takes no NUL in a text.

use crate::harness::*;
use crate::postgres;

fn consuming(mq: &Peer, backend: &Backend, store: &str) -> Bus {
    mq.start(backend, &format!("store: '{store}'\nservices: {{s: {{from: FROM_QUEUE, to: BACKEND}}}}")).when_consuming()
}

#[test]
fn nothing_is_acknowledged_while_the_store_is_away() {
    let (mq, backend, database) = (mq(), Backend::done(), postgres::Server::new());
    let bus = consuming(&mq, &backend, &database.fresh_database());
    database.stop();
    (1..=10).for_each(|number| mq.publish("in", Letter::item(number)));
    mq.publish("in", Letter::new("junk"));
    bus.log_line("nowhere to put");
    mq.wait_until_ready("in", 11);
    database.start();
    backend.wait_for(10);
    bus.settled(1, "dead");
    assert_eq!(sorted(backend.numbers()), Vec::from_iter(1..=10));
}

#[test]
fn an_id_with_a_nul_is_no_obstacle() {
    let (mq, backend, relay) = (mq(), Backend::done(), Relay::new());
    let bus = consuming(&mq, &backend, &postgres::fresh_database());
    relay.swap("@@@@", b"a\0\nb");
    let forger = Peer::try_connect(&relay.url, &mq.name("")).unwrap();
    forger.publish("in", Letter::item(1).id("@@@@"));
    forger.publish("in", Letter::new("junk").id("@@@@"));
    forger.publish("in", Letter::item(2).set(lapin::BasicProperties::with_content_type, "text/xml; charset=@@@@"));
    forger.publish("in", Letter::item(3).set(lapin::BasicProperties::with_content_encoding, "@@@@"));
    eventually("all are settled", || bus.metric("wsmb_broker_deliveries_total", &[]) == 4.0);
    assert_lacks(bus.log(), "store-unavailable");
    eventually("the id is escaped", || {
        backend.requests().iter().any(|request| request.header("Idempotency-Key") == Some("a\\u{0}\\nb"))
    });
}

#[test]
fn only_the_nodes_of_a_placed_service_consume_for_it_and_its_caller_gets_the_last_stages_reply() {
    let (mq, backend) = (mq(), Backend::failing(2, || fault("Server", "closed").into()));
    let services = "{s: {place: a, from: FROM_QUEUE, to: 'service:b'}, b: {place: b, to: BACKEND}}";
    let config = format!("store: '{}'\nservices: {services}", postgres::fresh_database());
    let start = |label| folder().env("WSMB_LABELS", label).start(mq.expand(&mq.url, &backend, &config));
    let (other, own) = (start("b"), start("a").when_consuming());
    assert_eq!(mq.call(Letter::item(1)).number(), 1);
    assert_has(mq.call(Letter::item(2)).content().text(), "closed");
    own.drain();
    assert_eq!(mq.look("in").unwrap().consumer_count(), 1);
    assert_lacks(other.process.stdout(), "consumes");
}
