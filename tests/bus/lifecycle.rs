//! Starting and stopping.

use crate::support::*;

#[test]
fn sigterm_lets_a_request_in_flight_finish_and_takes_no_new_ones() {
    let gate = Gate::default();
    let backend = gate.backend();
    let mut bus = Bus::proxy(&backend);
    let (mut caller, mut idle) = (bus.client(), bus.client());
    idle.send(Http::get("/nowhere")).expect_status(404);
    caller.begin(Http::post("/s", envelope("<pay/>")));
    backend.wait_for(1);

    bus.process.signal("TERM");
    assert_eq!(idle.read_to_close(), "");
    bus.ask_admin(Http::get("/readyz")).expect_status(503);
    bus.ask_admin(Http::get("/healthz")).expect_status(200);
    gate.open();
    assert_bytes(caller.read().expect_status(200).body, envelope("<done/>"));
    drop(caller);
    assert!(bus.process.wait().success());
}

#[test]
fn a_drain_ends_at_its_timeout() {
    let backend = Backend::start(|_| Act::Hang);
    let mut bus = Bus::start(format!("limits: {{drain_timeout: 100ms}}\nservices: {{s: {{to: '{}'}}}}", backend.url()));
    let mut caller = bus.client();
    caller.begin(Http::post("/s", envelope("<pay/>")));
    backend.wait_for(1);
    assert!(bus.terminate().success());
    assert_has(bus.log(), "unanswered");
}

#[test]
fn a_second_signal_cuts_the_drain_short() {
    let backend = Backend::start(|_| Act::Hang);
    let mut bus = Bus::proxy(&backend);
    let mut caller = bus.client();
    caller.begin(Http::post("/s", envelope("<pay/>")));
    backend.wait_for(1);
    bus.process.signal("INT");
    bus.log_line("stopping");
    bus.terminate();
    assert_has(bus.log(), "stopped at once");
}

#[test]
fn traffic_flows_again_when_a_back_end_returns() {
    let mut backend = Backend::down();
    let bus = Bus::proxy(&backend);
    bus.post("/s", envelope("<pay/>")).expect_fault(503, "destination-unreachable").expect_sent("no");
    backend.resume();
    bus.post("/s", envelope("<pay/>")).expect_status(200);
    assert_eq!(backend.count(), 1);
}

#[test]
fn the_admin_token_outlives_a_crash() {
    let backend = Backend::ok();
    let mut bus = Bus::proxy(&backend);
    let request = Http::get("/api/services").with("Authorization", format!("Bearer {}", bus.token()));
    bus.restart();
    bus.ask_admin(request).expect_status(200);
}
