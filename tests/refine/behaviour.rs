//! What each pattern adds, on a bus that runs the file before and after it.

use crate::fixtures::{GET_STATUS, STATUS, call, order};
use crate::harness::*;
use crate::support::*;

fn direct(backend: &Backend) -> String {
    format!("services:\n  s:\n    wsdl: orders.wsdl\n    to: {}\n", backend.url())
}

fn start(config: &str) -> Bus {
    holding("").start(config)
}

fn an_order() -> Http {
    call(&order(&["1"]))
}

fn orders_at(backend: &Backend) -> usize {
    backend.requests().iter().filter(|request| request.text().contains("PlaceOrder")).count()
}

#[test]
fn with_the_middleware_an_order_outlasts_an_outage_of_the_back_end_and_a_restart() {
    let (mut backend, request) = (Backend::down(), || an_order().with("Prefer", "respond-async"));
    start(&direct(&backend)).send(request()).expect_status(503);

    let mut bus = start(&refined(&format!("{QUEUE} s"), &direct(&backend)));
    bus.send(request()).expect_status(202);
    bus.terminate();
    bus.restart();
    backend.answer(Http::ok(envelope(STATUS)));
    backend.resume();
    eventually("the order is delivered", || orders_at(&backend) == 1);
    assert_eq!(bus.send(call(GET_STATUS)).expect_status(200).text(), envelope(STATUS));
}

#[test]
fn an_idempotent_receiver_carries_out_a_resend_once_and_still_serves_callers_without_an_id() {
    let (backend, request) = (Backend::ok(), || an_order().with("Idempotency-Key", "k"));
    let twice = |bus: &Bus, request: &dyn Fn() -> Http| {
        let before = backend.count();
        (0..2).for_each(|_| drop(bus.send(request()).expect_status(200)));
        backend.count() - before
    };
    assert_eq!(twice(&start(&direct(&backend)), &request), 2);

    let bus = start(&refined(&format!("{DEDUPE} s"), &direct(&backend)));
    assert_eq!((twice(&bus, &request), twice(&bus, &an_order)), (1, 2));

    let words = format!("{DEDUPE} s --operation PlaceOrder --with key=//*[local-name()='orderId']");
    let bus = start(&refined(&words, &direct(&backend)));
    assert_eq!((twice(&bus, &an_order), twice(&bus, &|| call(GET_STATUS))), (1, 2));
}

#[test]
fn a_circuit_breaker_spares_a_back_end_that_keeps_failing_until_it_is_back() {
    let backend = Backend::answering(Http::reply(502));
    let bus = start(&direct(&backend));
    (0..10).for_each(|_| drop(bus.send(an_order())));
    assert_eq!(backend.count(), 10);

    let bus = start(&refined(&format!("{BREAKER} s"), &direct(&backend)));
    let spared = (0..10).filter(|_| bus.send(an_order()).status() == 503).count();
    assert!(spared > 0 && backend.count() == 20 - spared, "{spared}");
    backend.answer(Http::ok(envelope(STATUS)));
    eventually("the breaker closes", || bus.send(call(GET_STATUS)).status() == 200);
}

#[test]
fn validation_keeps_a_malformed_order_from_the_back_end_unless_it_only_reports() {
    let (backend, malformed) = (Backend::ok(), || call(&order(&["dear"])));
    start(&direct(&backend)).send(malformed()).expect_status(200);

    let bus = start(&refined("validation s", &direct(&backend)));
    bus.send(malformed()).expect_fault(500, "invalid-message");
    bus.send(an_order()).expect_status(200);
    assert_eq!(backend.count(), 2);

    let bus = start(&refined("validation s --with mode=report", &direct(&backend)));
    bus.send(malformed()).expect_status(200);
    bus.log_line("invalid, and passed on");
}

#[test]
fn with_a_watchdog_the_standby_takes_over_from_a_back_end_that_only_faults_and_hands_back() {
    let (sick, standby) = (Backend::answering(fault("Server", "no database")), Backend::ok());
    let queued = refined(&format!("{QUEUE} s"), &direct(&sick));
    start(&queued).send(an_order()).expect_status(500);

    let bus = start(&refined(&format!("watchdog s --with probe=ping.xml --with standby={}", standby.url()), &queued));
    bus.log_line("a member fails its health check");
    bus.send(an_order()).expect_status(200);
    assert_eq!((orders_at(&sick), orders_at(&standby)), (1, 1));

    sick.answer(Http::ok(envelope(STATUS)));
    bus.log_line("a member is healthy again");
    bus.send(an_order()).expect_status(200);
    assert_eq!((orders_at(&sick), orders_at(&standby)), (2, 1));
}
