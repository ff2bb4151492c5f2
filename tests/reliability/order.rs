//! No message is overtaken within its key.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::harness::*;

fn accept_all(bus: &Bus, numbers: &[u32]) {
    numbers.iter().for_each(|number| drop(bus.accept(item(*number))));
}

fn held_by(bus: &Bus, by: &str) -> f64 {
    bus.metric("wsmb_queue_held_keys", &[("by", by)])
}

#[test]
fn each_key_keeps_its_order_through_retries_with_everything_turned_on() {
    let calls = AtomicUsize::new(0);
    let (taken, record) = std::sync::mpsc::channel();
    let backend = Backend::start(move |request| {
        if calls.fetch_add(1, SeqCst).is_multiple_of(3) {
            return Http::reply(503);
        }
        taken.send((request.element("k").unwrap(), number(request))).unwrap();
        done(request)
    });
    let all = "expiry: {ttl: 1h}, dedupe: {key: 'concat(//k, //n)'}, order: {key: //k}, \
               queue: {wait: 0s, SOON, priority: //n, rate: 1000/s}";
    let (bus, keys) = (reliable(&backend, all), ["a", "b", "c", "d"]);
    for number in 1..=10 {
        let twice = keys.iter().chain(&keys).map(|key| keyed(key, number));
        together(&bus, twice).into_iter().for_each(|reply| drop(reply.expect_status(202)));
    }
    bus.drain();
    let record: Vec<_> = record.try_iter().collect();
    for key in keys {
        let numbers: Vec<_> = record.iter().filter(|(own, _)| own == key).map(|(_, number)| *number).collect();
        assert_eq!(numbers, Vec::from_iter(1..=10), "{key}");
    }
}

#[test]
fn a_dead_or_doubtful_message_holds_its_own_key_and_no_other() {
    let cases: [(fn() -> Act, _, _); 2] = [
        (|| fault("Server", "no").into(), "dead", "retry"),
        (|| Act::Reset, "in-doubt", "resolve --all --as not-delivered"),
    ];
    for (act, state, mend) in cases {
        let backend = Backend::failing(1, act);
        let bus = reliable(&backend, "order: {key: //k}, ASYNC");
        accept_all(&bus, &[1, 2]);
        bus.wait_until(1, state);
        bus.outcome(&bus.accept(keyed("b", 9))).expect_status(200);
        assert_eq!((backend.numbers(), held_by(&bus, "message")), (vec![1, 9], 1.0));
        backend.script(done);
        bus.queue(mend);
        bus.drain();
        assert_eq!(backend.numbers(), [1, 9, 1, 2]);
    }
}

#[test]
fn a_key_goes_on_past_a_dead_message_when_it_is_told_to() {
    let backend = Backend::failing(1, || fault("Server", "no").into());
    let bus = reliable(&backend, "order: {key: //k, on_dead: continue}, ASYNC");
    bus.accept(item(1));
    bus.outcome(&bus.accept(item(2))).expect_status(200);
    assert_eq!((bus.depth("dead"), held_by(&bus, "message")), (1, 0.0));
}

#[test]
fn a_fault_that_a_waiting_caller_was_given_holds_no_key() {
    let backend = Backend::failing(1, || fault("Client", "no").into());
    let bus = reliable(&backend, "order: {key: //k}");
    assert_eq!([1, 2].map(|number| bus.send(item(number)).status()), [500, 200]);
}

#[test]
fn a_gap_holds_its_key_visibly_and_durably_and_its_number_is_let_into_a_full_queue() {
    let backend = Backend::done();
    let mut bus = reliable(&backend, "order: {key: //k, sequence: //n, first: 3}, queue: {wait: 0s, max_messages: 2}");
    bus.outcome(&bus.accept(item(3)));
    accept_all(&bus, &[6, 5]);
    bus.send(item(7)).expect_fault(503, "queue-full");
    bus.restart();
    assert_eq!((backend.numbers(), held_by(&bus, "gap")), (vec![3], 1.0));
    assert_has(bus.queue("summary"), "the missing number 4");
    bus.accept(item(4));
    bus.drain();
    assert_eq!((backend.numbers(), held_by(&bus, "gap")), (vec![3, 4, 5, 6], 0.0));
}

#[test]
fn numbers_that_arrive_all_at_once_leave_in_order() {
    let backend = Backend::done();
    let bus = reliable(&backend, "order: {sequence: //n}");
    let replies = together(&bus, (1..=30).rev().map(item));
    assert!(replies.iter().map(number).eq((1..=30).rev()));
    assert_eq!(backend.numbers(), Vec::from_iter(1..=30));
}

#[test]
fn a_number_that_has_come_or_is_none_is_refused_and_so_is_a_missing_key() {
    let backend = Backend::done();
    let bus = reliable(&backend, "order: {key: //k, sequence: //n}, ASYNC");
    accept_all(&bus, &[1, 3]);
    for request in [item(1), item(3), item(0), call("<op><k>a</k><n>two</n></op>")] {
        bus.send(request).expect_fault(500, "bad-sequence");
    }
    bus.send(keyed("", 1)).expect_fault(500, "missing-key");
}

#[test]
fn a_gap_is_given_up_after_its_time() {
    let backend = Backend::done();
    let bus = reliable(&backend, "order: {sequence: //n, skip_gap_after: 100ms}, ASYNC");
    accept_all(&bus, &[1, 3, 4]);
    bus.drain();
    bus.send(item(2)).expect_fault(500, "bad-sequence");
    assert_eq!((backend.numbers(), bus.metric("wsmb_queue_gaps_skipped_total", &[])), (vec![1, 3, 4], 1.0));
}

#[test]
fn an_operator_can_give_a_gap_up() {
    let backend = Backend::done();
    let bus = reliable(&backend, "order: {key: //k, sequence: //n}, ASYNC");
    accept_all(&bus, &[3, 2]);
    assert_has(bus.queue("skip other"), "waits for no number");
    assert_has(bus.queue("skip a --service s"), "goes on");
    bus.drain();
    assert_eq!(backend.numbers(), [2, 3]);
}

#[test]
fn an_idle_key_starts_again_once_it_is_forgotten() {
    let backend = Backend::done();
    let bus = reliable(&backend, "order: {sequence: //n, forget_after: 100ms}");
    bus.send(item(1)).expect_status(200);
    eventually("number 1 is taken again", || bus.send(item(1)).status() == 200);
    assert_eq!(backend.numbers(), [1, 1]);
}

#[test]
fn the_parts_of_batches_keep_their_order_across_routes() {
    let backend = Backend::done();
    let steps = "request: [{split: //n}, {route: {when: //n mod 2 = 0, to: BACKEND/even}}]";
    let bus = reliable_with(&backend, "order: {key: //k}, ASYNC", steps);
    bus.accept(batch("A", &[1, 2, 3, 4]));
    bus.accept(batch("B", &[6, 5]));
    bus.drain();
    assert_eq!((backend.numbers(), backend.numbers_at("/even")), (vec![1, 2, 3, 4, 6, 5], vec![2, 4, 6]));
}

#[test]
fn each_destination_of_a_list_keeps_the_order_without_waiting_for_the_other() {
    let (backend, mut late) = (Backend::done(), Backend::down());
    let to = format!("[BACKEND, {{url: '{}', STEADY}}]", late.url());
    let bus =
        start(&backend, &format!("services: {{s: {{to: {to}, reliability: {{order: {{sequence: //n}}, ASYNC}}}}}}"));
    accept_all(&bus, &[2, 3, 1]);
    backend.wait_for(3);
    late.resume();
    bus.drain();
    assert_eq!([backend.numbers(), late.numbers()], [[1, 2, 3]; 2]);
}
