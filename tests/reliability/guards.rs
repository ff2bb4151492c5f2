//! `concurrency` with its line, and the breaker.

use crate::harness::*;

fn join(bus: &Bus, request: Http, waiting: f64) -> Client {
    let mut client = bus.client();
    client.begin(request);
    eventually("the caller is in line", || bus.metric("wsmb_destination_waiting", &[]) == waiting);
    client
}

#[test]
fn the_excess_waits_by_priority_and_the_least_important_is_shed() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = destination(&backend, "concurrency: 1, line: {length: 2, wait: 1m, priority: //n}");
    let first = join(&bus, item(0), 0.0);
    backend.wait_for(1);
    let (mut low, middle) = (join(&bus, item(2), 1.0), join(&bus, item(5), 2.0));
    bus.send(item(1)).expect_fault(503, "destination-busy").expect_sent("no");
    let high = join(&bus, item(9), 2.0);
    low.read().expect_fault(503, "destination-busy");
    gate.open();
    [first, middle, high].into_iter().for_each(|mut client| drop(client.read().expect_status(200)));
    assert_eq!(backend.numbers(), [0, 9, 5]);
}

#[test]
fn a_named_destination_has_one_cap_for_queued_and_direct_callers() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = start(
        &backend,
        "{destinations: {erp: {url: BACKEND, concurrency: 2, line: {wait: 100ms}}},
          services: {s: {to: {use: erp}, reliability: {ASYNC}}, t: {to: {use: erp}}}}",
    );
    (1..=5).for_each(|number| drop(bus.accept(item(number))));
    backend.wait_for(2);
    bus.post("/t", item(9).body).expect_fault(503, "destination-busy");
    assert_eq!(backend.count(), 2);
    gate.open();
    bus.drain();
    assert_eq!(backend.count(), 5);
}

#[test]
fn an_open_breaker_answers_direct_callers_itself() {
    let backend = Backend::answering(page(502));
    let bus = destination(&backend, "breaker: {failures: 2, pause: 1m}");
    (0..2).for_each(|_| drop(bus.send(item(1)).expect_status(502)));
    bus.send(item(1)).expect_fault(503, "circuit-open").expect_sent("no");
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_probe_that_succeeds_closes_the_breaker() {
    let backend = Backend::answering(page(500));
    let bus = destination(&backend, "breaker: {failures: 1, pause: 100ms}");
    bus.send(item(1)).expect_status(500);
    backend.script(done);
    eventually("a probe gets through", || bus.send(item(1)).status() == 200);
    together(&bus, (0..5).map(item)).into_iter().for_each(|reply| drop(reply.expect_status(200)));
}

#[test]
fn faults_and_wrong_passwords_do_not_open_the_breaker() {
    let backend = Backend::start(|request| if number(request) < 3 { fault("Server", "no") } else { page(401) });
    let bus = destination(&backend, "breaker: {failures: 1, pause: 1m}");
    assert_eq!([1, 2, 3, 4].map(|number| bus.send(item(number)).status()), [500, 500, 401, 401]);
}

#[test]
fn three_errors_in_a_row_save_a_backlog_and_an_operators_retry_probes_at_once() {
    let backend = Backend::answering(page(404));
    let to = "{url: BACKEND, concurrency: 1, breaker: {pause: 10m}}";
    let bus = start(&backend, &format!("services: {{s: {{to: {to}, reliability: {{ASYNC}}}}}}"));
    (1..=10).for_each(|number| drop(bus.accept(item(number))));
    bus.wait_until(3, "dead");
    assert_has(bus.queue("summary"), "the destination is failing");
    assert_eq!((backend.count(), bus.metric("wsmb_queue_halted", &[("reason", "breaker")])), (3, 1.0));
    backend.script(done);
    bus.queue("retry --error http-404");
    bus.drain();
    assert_eq!(backend.count(), 13);
}

#[test]
fn a_destination_that_hangs_is_probed_with_one_message_at_a_time() {
    let backend = Backend::start(|request| if number(request) == 1 { page(502).into() } else { Act::Hang });
    let to = "{url: BACKEND, breaker: {failures: 1, pause: 10ms, max_pause: 10ms}}";
    let bus = start(&backend, &format!("services: {{s: {{to: {to}, reliability: {{ASYNC}}}}}}"));
    bus.outcome(&bus.accept(item(1)));
    (2..=9).for_each(|number| drop(bus.accept(item(number))));
    backend.wait_for(2);
    std::thread::sleep(std::time::Duration::from_millis(600));
    assert_eq!(backend.numbers(), [1, 2]);
    backend.script(done);
    backend.close_connections();
    bus.wait_until(0, "pending");
    assert_eq!(bus.depth("in-doubt"), 2);
}
