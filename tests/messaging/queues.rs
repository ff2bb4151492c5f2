//! Sending, receiving and acknowledging.

use std::thread;

use crate::desk::*;

/// What each of 8 consumers took, when they ask with these fields in turn while 200 messages arrive.
fn compete(bus: &Bus, asks: &[String]) -> Vec<Vec<u32>> {
    bus.put(1..=100);
    let consume = |fields: &str| {
        let mut taken = Vec::new();
        loop {
            let answer = bus.call("receive", &format!("{fields}{LONG}"));
            bus.call("acknowledge", &answer.receipts());
            match answer.numbers()[..] {
                [1000] => return taken,
                [number] => taken.push(number),
                _ => panic!("{answer:?}"),
            }
        }
    };
    thread::scope(|scope| {
        let consumers: Vec<_> = asks.iter().cycle().take(8).map(|fields| scope.spawn(|| consume(fields))).collect();
        bus.put((101..=200).chain([1000; 8]));
        consumers.into_iter().map(|consumer| consumer.join().unwrap()).collect()
    })
}

fn assert_each_once(taken: &[Vec<u32>]) {
    assert!(taken.iter().all(|own| own.is_sorted()), "{taken:?}");
    let mut all = taken.concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(1..=200));
}

#[test]
fn of_eight_competing_consumers_exactly_one_takes_each_message() {
    let bus = queue("");
    assert_each_once(&compete(&bus, &[String::new()]));
    assert_eq!(bus.depth("pending"), 0);
}

#[test]
fn of_eight_consumers_whose_selectors_overlap_exactly_one_takes_each_message() {
    let asks = ["//n mod 2 = 0", "//n mod 2 = 1 or //n = 1000", "//n > 50", "//n"].map(selector);
    let taken = compete(&queue(""), &asks);
    assert_each_once(&taken);
    assert!(taken[0].iter().all(|number| number % 2 == 0) && taken[2].iter().all(|number| *number > 50));
}

#[test]
fn a_message_that_is_not_acknowledged_comes_again_and_its_old_receipt_is_stale() {
    let bus = queue("");
    for ask in [String::new(), selector("//n")] {
        bus.put([1]);
        let first = bus.call("receive", &(field("visibilitySeconds", 1) + &ask));
        let second = bus.call("receive", &format!("{ask}{LONG}"));
        assert_eq!((second.numbers(), second.element("m:id")), (vec![1], first.element("m:id")));
        assert_eq!([&first, &second].map(|answer| answer.element("m:attempts").unwrap()), ["1", "2"]);
        bus.try_to("acknowledge", &first.receipts()).expect_fault(500, "stale-receipt").expect_sent("no");
        assert_eq!((bus.take(&ask), bus.depth("pending")), (vec![], 1));
        bus.call("acknowledge", &second.receipts());
        assert_eq!(bus.depth("pending"), 0);
    }
}

#[test]
fn what_was_received_stays_hidden_across_a_kill_and_its_receipt_holds() {
    let mut bus = queue("");
    bus.put(1..=3);
    let answer = bus.call("receive", "");
    bus.restart();
    assert_eq!(bus.take(""), [2, 3]);
    bus.call("acknowledge", &answer.receipts());
    bus.restart();
    bus.call("acknowledge", &answer.receipts());
    assert_eq!(bus.depth("pending"), 0);
}

#[test]
fn messages_leave_by_priority_and_then_by_age_with_or_without_a_selector() {
    let bus = queue("");
    for ask in [String::new(), selector("//n")] {
        bus.put(1..=300);
        bus.call("send", &(numbered(301) + &field("priority", 1)));
        bus.call("send", &(numbered(302) + &field("priority", 9)));
        assert_eq!(bus.call("read", &(field("max", 3) + &ask)).numbers(), [302, 301, 1]);
        assert_eq!(bus.take(&ask), Vec::from_iter([302, 301].into_iter().chain(1..=300)));
    }
}

#[test]
fn reading_takes_nothing_and_gives_no_receipt() {
    let bus = queue("");
    bus.put(1..=3);
    bus.call("receive", "");
    for _ in 0..2 {
        let answer = bus.call("read", &field("max", 9));
        assert_eq!((answer.numbers(), answer.receipts()), (vec![2, 3], String::new()));
    }
    assert_eq!(bus.take(""), [2, 3]);
}

#[test]
fn stale_receipts_are_named_and_the_others_count() {
    let bus = queue("");
    bus.put(1..=2);
    let receipts = bus.call("receive", &field("max", 2)).receipts();
    let refusal = bus.try_to("acknowledge", &(field("receipt", "1-&lt;wrong") + &receipts));
    assert_has(refusal.expect_fault(500, "stale-receipt").expect_sent("partly").text(), "1-&lt;wrong");
    assert_eq!(bus.depth("pending"), 0);
}

#[test]
fn a_receipt_holds_only_at_the_queue_that_gave_it() {
    let bus = Bus::start("services: {m: {serves: 'queue:q'}, other: {serves: 'queue:other'}}");
    bus.put([1]);
    let receipts = bus.call("receive", "").receipts();
    bus.post("/other", envelope(&element("acknowledge", &receipts))).expect_fault(500, "stale-receipt");
    assert_eq!(bus.post("/other", envelope(&element("read", ""))).numbers(), [0; 0]);
    assert_eq!(bus.depth("pending"), 1);
}

#[test]
fn an_expired_message_is_not_handed_out_and_is_kept_or_dropped() {
    for (settings, own, kept) in
        [("ttl: 1h", field("ttlSeconds", 1), 1), ("ttl: 50ms, on_expiry: drop", String::new(), 0)]
    {
        let bus = queue(settings);
        bus.call("send", &(numbered(1) + &own));
        eventually("it has expired", || bus.metric("wsmb_queue_expired_total", &[("service", "queue:q")]) == 1.0);
        bus.wait_until(kept, "expired");
        assert_eq!((bus.take(""), bus.take(&selector("//n")), bus.depth("pending")), (vec![], vec![], 0));
    }
}

#[test]
fn a_full_queue_refuses_until_a_message_is_acknowledged() {
    let bus = queue("max_messages: 2");
    bus.put(1..=2);
    let answer = bus.call("receive", "");
    bus.try_to("send", &numbered(3)).expect_fault(503, "queue-full").expect_sent("no");
    bus.send(item(3)).expect_fault(503, "queue-full");
    bus.call("acknowledge", &answer.receipts());
    bus.accept(item(4));
    assert_eq!(bus.take(""), [2, 4]);
}

#[test]
fn an_answer_stops_growing_at_a_few_megabytes_but_has_at_least_one_message() {
    let bus = queue("");
    for (number, size) in [(1, 5 << 20), (2, 3 << 20), (3, 10), (4, 3 << 20)] {
        bus.accept(call(&format!("<op><n>{number}</n>{}</op>", "x".repeat(size))));
    }
    assert_eq!([bus.take(""), bus.take(""), bus.take("")], [vec![1], vec![2, 3], vec![4]]);
}

#[test]
fn a_request_that_does_not_fit_is_refused_with_what_to_mend() {
    let bus = queue("");
    bus.put([1]);
    for (operation, fields, advice) in [
        ("receive", field("selecter", "//x"), "it takes selector,"),
        ("receive", "<selector>//x</selector>".into(), "in the namespace urn:wsmb:messaging"),
        ("receive", selector("//n") + &selector("//x"), "only one selector"),
        ("receive", field("max", 0), "from 1 to 1000"),
        ("receive", field("waitSeconds", 61), "from 0 to 60"),
        ("receive", field("visibilitySeconds", "soon"), "a whole number"),
        ("receive", of("a"), "has no field"),
        ("acknowledge", String::new(), "from 1 to 1000 receipts"),
        ("send", String::new(), "needs a content"),
        ("send", field("content", "words"), "holds elements"),
        ("send", field("content", "words <a/>"), "no text beside them"),
        ("send", numbered(2) + &field("priority", 256), "from 0 to 255"),
    ] {
        assert_has(bus.try_to(operation, &fields).expect_fault(500, "invalid-message").text(), advice);
    }
    bus.try_to("subscribe", "").expect_fault(500, "unknown-operation");
    assert_eq!(bus.take(""), [1]);
}

#[test]
fn answers_that_are_not_being_read_count_against_the_memory_budget() {
    let bus = Bus::start("{limits: {in_flight: 100MiB}, services: {m: {serves: 'queue:q'}, s: {to: 'queue:q'}}}");
    bus.accept(call(&format!("<op>{}</op>", "x".repeat(16 << 20))));
    let mut stalled = Vec::new();
    for count in 1..=7 {
        stalled.push(bus.client());
        stalled[count - 1].begin(request("read", ""));
        eventually("it is answered", || bus.metric("wsmb_messages_total", &[("operation", "read")]) == count as f64);
    }
    stalled.pop().unwrap().read().expect_fault(503, "overloaded");
    drop(stalled);
    eventually("there is room again", || bus.try_to("read", "").status() == 200);
}
