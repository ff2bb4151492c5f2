//! The options of `queue`, and queues on a `service:` path.

use std::time::{Duration, Instant, SystemTime};

use crate::harness::*;

#[test]
fn higher_priority_leaves_first_but_never_before_an_earlier_message_of_its_key() {
    let backend = Backend::done();
    let reliability = "{order: {key: //k}, queue: {wait: 0s, priority: //n}}";
    let bus = start(
        &backend,
        &format!("services: {{s: {{to: {{url: BACKEND, concurrency: 1}}, reliability: {reliability}}}}}"),
    );
    bus.queue("pause");
    for (key, priority) in [("a", 1), ("a", 9), ("b", 3), ("c", 5)] {
        bus.accept(keyed(key, priority));
    }
    bus.queue("resume");
    bus.drain();
    assert_eq!(backend.numbers(), [5, 3, 1, 9]);
}

#[test]
fn retries_back_off_and_end_at_max_attempts() {
    let backend = Backend::answering(Http::reply(503));
    let bus = reliable(&backend, "queue: {wait: 0s, backoff: 100ms, max_attempts: 4}");
    let started = Instant::now();
    bus.outcome(&bus.accept(item(1).with("Idempotency-Key", "A")));
    assert!(started.elapsed() >= Duration::from_millis(50 + 100 + 200));
    let message = &bus.queue_json("show A")[0];
    assert_eq!((message["state"].as_str(), backend.count()), (Some("dead"), 4));
    assert_eq!(message["failed_attempts"].as_array().unwrap().len(), 4);
}

#[test]
fn a_retry_after_from_the_back_end_is_obeyed() {
    let backend = Backend::answering(Http::reply(429).with("Retry-After", 600));
    let bus = reliable(&backend, "ASYNC");
    bus.accept(item(1));
    let due = poll(|| bus.queue_json("list")[0]["next_attempt_at"].as_str().map(str::to_owned)).unwrap();
    assert!(humantime::parse_rfc3339(&due).unwrap() > SystemTime::now() + Duration::from_secs(500));
}

#[test]
fn a_queue_that_is_full_of_dead_letters_refuses_until_they_are_dropped() {
    let backend = Backend::answering(fault("Server", "no"));
    let bus = reliable(&backend, "queue: {wait: 0s, max_messages: 2}");
    (1..=2).for_each(|number| drop(bus.outcome(&bus.accept(item(number)))));
    let refused = bus.send(item(3)).expect_fault(503, "queue-full").expect_sent("no");
    assert_eq!((refused.header("Retry-After"), refused.header("Location")), (Some("1"), None));
    bus.queue("drop --all");
    bus.outcome(&bus.accept(item(4)));
    assert_eq!(backend.numbers(), [1, 2, 4]);
}

#[test]
fn a_refused_batch_leaves_neither_a_part_nor_its_key_behind() {
    let backend = Backend::done();
    let bus = reliable_with(&backend, "dedupe: {}, queue: {wait: 0s, max_messages: 3}", "request: {split: //n}");
    bus.queue("pause");
    bus.accept(batch("A", &[1, 2]));
    bus.send(batch("B", &[3, 4])).expect_fault(503, "queue-full");
    assert_eq!(bus.column("list", "id"), ["A#1", "A#2"]);
    bus.queue("resume");
    bus.drain();
    assert_eq!(texts(&bus.outcome(&bus.accept(batch("B", &[3, 4]))).text(), "n"), ["3", "4"]);
}

#[test]
fn max_bytes_bounds_a_queue() {
    let backend = Backend::down();
    let bus = reliable(&backend, "queue: {wait: 0s, max_bytes: 10KiB}");
    let large = call(&format!("<op>{}</op>", "x".repeat(6000)));
    bus.accept(large.clone());
    bus.send(large).expect_fault(503, "queue-full");
    bus.accept(item(1));
}

#[test]
fn a_rate_spreads_attempts_out() {
    let backend = Backend::done();
    let bus = reliable(&backend, "queue: {wait: 0s, rate: 10/s}");
    let started = Instant::now();
    together(&bus, (0..8).map(item));
    backend.wait_for(8);
    assert!(started.elapsed() >= Duration::from_millis(650), "{:?}", started.elapsed());
}

#[test]
fn a_queue_accepts_outside_its_schedule_and_delivers_within_it() {
    let hour = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600;
    let config = |from: u64, to: u64| {
        let window = format!("{{from: '{}:00', to: '{}:00', zone: UTC}}", (hour + from) % 24, (hour + to) % 24);
        format!("services: {{s: {{to: BACKEND, reliability: {{queue: {{wait: 200ms, schedule: [{window}]}}}}}}}}")
    };
    let backend = Backend::done();
    let mut bus = start(&backend, &config(3, 4));
    let pending = bus.send(item(1)).expect_fault(500, "pending");
    assert_has(bus.queue("summary"), "outside its schedule");
    assert_eq!(backend.count(), 0);
    bus.reconfigure(&backend, &config(0, 2));
    bus.outcome(&pending).expect_status(200);
}

#[test]
fn a_batch_is_listed_by_its_id_and_reports_once_on_each_part() {
    let (backend, audit) = (Backend::failing(2, || fault("Client", "no such article").into()), Backend::ok());
    let queue = format!("queue: {{wait: 0s, report: '{}'}}", audit.url());
    let bus = reliable_with(&backend, &queue, "request: {split: //n}");
    let accepted = bus.accept(batch("B-7", &[1, 2, 3]));
    let report = audit.wait_for(1)[0].text();
    assert_has(&report, r#"id="B-7" service="s" operation="op" parts="3" failed="1""#);
    assert_has(&report, r#"outcome="fault" sent="yes"><id>B-7#2</id><reason>no such article</reason>"#);
    assert_eq!(bus.column("list B-7 --operation op", "state"), ["delivered", "dead", "delivered"]);

    backend.script(done);
    bus.queue("retry B-7");
    assert_eq!(texts(&bus.outcome(&accepted).text(), "n"), ["1", "2", "3"]);
    bus.drain();
    assert_eq!((audit.count(), backend.count()), (1, 4));
}

#[test]
fn a_queue_before_another_service_retries_by_that_services_typed_failure() {
    let mut backend = Backend::down();
    let bus = start(
        &backend,
        "services:
          s: {to: {url: 'service:t', STEADY}, reliability: {ASYNC}}
          t: {from: [], to: BACKEND, request: {set: {node: //n, text: '7'}}}",
    );
    let accepted = bus.accept(item(1));
    eventually("it was tried", || bus.metric("wsmb_queue_attempts_total", &[("result", "retry")]) >= 1.0);
    backend.resume();
    bus.outcome(&accepted).expect_status(200);
    assert_eq!(backend.numbers(), [7]);
}

#[test]
fn a_reply_that_is_polled_from_an_inner_queue_meets_both_services_response_steps() {
    let backend = Backend::done();
    let bus = start(
        &backend,
        "services:
          s: {to: 'service:t', reliability: {dedupe: {key: //k}}, response: {set: {node: //n, value: //n * 10}}}
          t: {from: [], to: BACKEND, reliability: {ASYNC}, response: {set: {node: //n, value: //n + 1}}}",
    );
    for _ in 0..2 {
        assert_eq!(number(&bus.outcome(&bus.accept(item(1)))), 20);
    }
    assert_eq!(backend.count(), 1);
}
