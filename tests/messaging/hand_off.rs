//! From other parts of the bus into a queue or a topic.

use std::collections::BTreeSet;

use crate::desk::*;

#[test]
fn a_queued_service_hands_over_each_part_once_however_often_the_bus_is_killed() {
    let mut bus = Bus::start(
        "{topics: {t: {subscribers: {a: {}, b: {to: 'queue:q'}}}}, services: {
                s: {request: {split: //n}, to: 'topic:t', reliability: {queue: {wait: 0s, max_backoff: 1s}}},
                t: {serves: 'topic:t'}, m: {serves: 'queue:q'}}}",
    );
    for round in 0..10 {
        bus.accept(batch(&format!("B{round}"), &Vec::from_iter(round * 10..(round + 1) * 10)));
        std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(..30)));
        bus.restart();
    }
    let left = |owner| bus.metric("wsmb_queue_messages", &[owner]);
    eventually("all are handed over", || left(("service", "s")) == 0.0 && left(("destination", "b")) == 0.0);
    let subscribed = bus.post("/t", envelope(&element("read", &(of("a") + &field("max", 1000))))).numbers();
    assert_eq!((subscribed.len(), BTreeSet::from_iter(subscribed.clone())), (100, BTreeSet::from_iter(0..100)));
    assert_eq!(bus.take(""), subscribed);
}

#[test]
fn a_hand_off_whose_record_was_lost_is_repeated_and_adds_nothing() {
    let database = crate::postgres::fresh_database();
    let mut bus = Bus::start(format!(
        "{{store: '{database}', services: {{s: {{to: 'queue:q', reliability: {{queue: {{wait: 0s}}}}}}, m: {{serves: 'queue:q'}}}}}}"
    ));
    let sql = |statement| crate::postgres::psql(&database, statement);
    sql("CREATE FUNCTION wsmb.refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''refused''; END';
         CREATE TRIGGER refuse BEFORE UPDATE ON wsmb.messages FOR EACH ROW WHEN (NEW.state = 9) EXECUTE FUNCTION wsmb.refuse()");
    bus.accept(item(1));
    eventually("it is in the queue", || bus.depth("sending") == 1 && bus.depth("pending") == 1);
    bus.kill();
    sql("DROP TRIGGER refuse ON wsmb.messages");
    bus.restart();
    eventually("it is handed over again", || bus.metric("wsmb_queue_messages", &[("service", "s")]) == 0.0);
    assert_eq!(bus.take(""), [1]);
}

#[test]
fn the_parts_of_a_split_behind_a_stored_attempt_are_not_taken_for_repeats() {
    let bus = Bus::start(
        "services: {s: {to: 'service:inner', reliability: {queue: {}}},
                    inner: {from: [], request: {split: //n}, to: 'queue:q'}, m: {serves: 'queue:q'}}",
    );
    bus.accept(batch("B#1", &[1, 2, 3]));
    assert_eq!(BTreeSet::from_iter(bus.take("")), BTreeSet::from([1, 2, 3]));
}

#[test]
fn dedupe_makes_send_safe_to_repeat() {
    let bus = Bus::start("services: {m: {serves: 'queue:q', operations: {send: {reliability: {dedupe: {}}}}}}");
    for (key, number) in [("A", 1), ("A", 1), ("B", 2)] {
        let answer = bus.send(request("send", &numbered(number)).with("Idempotency-Key", key));
        assert_eq!(answer.element("m:id").unwrap(), key);
    }
    assert_eq!(bus.take(""), [1, 2]);
}
