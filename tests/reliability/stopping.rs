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
