//! Two nodes on one PostgreSQL.

use crate::desk::*;
use crate::postgres::fresh_database;

#[test]
fn a_subscription_holds_at_every_node_as_soon_as_it_is_confirmed() {
    let database = fresh_database();
    let [one, other] = [0, 1].map(|_| Bus::start(with_store(&database, &topic_config(""))));
    for number in 1..=5 {
        let subscription = of(&one.subscribe(""));
        other.put([number]);
        assert_eq!(other.take(&subscription), [number]);
        one.call("unsubscribe", &subscription);
        other.try_to("read", &subscription).expect_fault(500, "unknown-subscription");
    }
}

#[test]
fn a_long_poll_hears_of_what_another_node_takes_in_and_its_receipt_holds_there() {
    let database = fresh_database();
    let [one, other] = [0, 1].map(|_| Bus::start(with_store(&database, &queue_config(""))));
    let mut waiting = one.wait_for("receive", &selector("//n"));
    other.put([1]);
    let answer = waiting.read();
    assert_eq!((answer.numbers(), other.take("")), (vec![1], vec![]));
    other.call("acknowledge", &answer.receipts());
    assert_eq!(one.depth("pending"), 0);
}

#[test]
fn a_selector_finds_what_an_operator_has_retried_at_another_node() {
    let database = fresh_database();
    let [one, other] = [0, 1].map(|_| Bus::start(with_store(&database, &queue_config(""))));
    one.call("send", &(numbered(1) + &field("ttlSeconds", 1)));
    one.put([2]);
    one.wait_until(1, "expired");
    assert_eq!(one.take(&selector("//n")), [2]);
    other.queue("retry --service queue:q");
    assert_eq!(one.take(&selector("//n")), [1]);
}
