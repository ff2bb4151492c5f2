//! Stopping, and who may hold the store.

use crate::harness::*;

#[test]
fn a_sigterm_lets_the_attempts_in_flight_finish_and_leaves_no_doubt() {
    let gate = Gate::default();
    let backend = gate.backend();
    let mut bus = start(&backend, "services: {s: {to: {url: BACKEND, concurrency: 2}, reliability: {ASYNC}}}");
    (1..=6).for_each(|number| drop(bus.accept(item(number))));
    backend.wait_for(2);
    bus.process.signal("TERM");
    bus.log_line("stopping");
    gate.open();
    assert!(bus.process.wait().success());
    bus.restart();
    bus.drain();
    let mut numbers = backend.numbers();
    numbers.sort_unstable();
    assert_eq!(numbers, [1, 2, 3, 4, 5, 6]);
}

#[test]
fn a_second_bus_on_the_folder_is_refused_and_the_first_goes_on() {
    let backend = Backend::done();
    let bus = reliable(&backend, "queue: {}");
    let refusal = bus.folder.run(&["run", "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"]).failure();
    assert_has(&refusal, "wsmb-data");
    assert_has(&refusal, "another");
    bus.send(item(1)).expect_status(200);
}

#[test]
fn a_caller_who_waits_for_a_halted_queue_is_let_go_at_a_stop_and_keeps_no_other_queue_sending() {
    let backend = Backend::start(|request| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        done(request)
    });
    let mut bus = start(
        &backend,
        "{limits: {drain_timeout: 8s},
          services: {s: {to: {url: BACKEND, concurrency: 1}, request: {split: //n}, reliability: {ASYNC}},
                     t: {to: BACKEND, reliability: {queue: {wait: 10m}}}}}",
    );
    bus.queue("pause --service t");
    let mut caller = bus.client();
    caller.begin(Http::post("/t", item(0).body));
    bus.wait_until(1, "pending");
    bus.accept(batch("B", &Vec::from_iter(1..200)));
    assert!(bus.terminate().success());
    caller.read().expect_fault(500, "pending");
    bus.restart();
    assert_eq!(bus.depth("in-doubt"), 0);
}
