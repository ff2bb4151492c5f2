use crate::harness::*;
use crate::postgres::{fresh_database, psql};

const SCAN: &str = "<doc xmlns:x='urn:x'><scan>a &amp; <x:b c='d'/><![CDATA[<]]></scan></doc>";

/// `/s` parks, and `/back` restores.
fn two_services(backend: &Backend, top: &str, keys: &str, park: &str) -> Bus {
    let s = format!("{{request: {{claim_check: {{park: //scan, {park}}}}}, to: BACKEND, {keys}}}");
    let back = format!("{{request: {{claim_check: {{restore: //scan, from: s}}}}, to: BACKEND, {keys}}}");
    start(backend, &format!("{{services: {{s: {s}, back: {back}}}, {top}}}"))
}

#[test]
fn a_parked_part_comes_back_as_it_was_after_a_kill() {
    let backend = Backend::ok();
    let mut bus = two_services(&backend, "", "", "");
    bus.send(call(SCAN)).expect_status(200);
    let light = backend.last();
    assert_lacks(light.text(), "CDATA");
    bus.restart();
    bus.post("/back", &light.body).expect_status(200);
    assert_bytes(backend.last().body, envelope(SCAN));
}

#[test]
fn an_mtom_attachment_is_parked_and_is_back_in_the_reply() {
    let backend = Backend::echo();
    let steps = "request: {claim_check: {park: //scan}}, response: {claim_check: {restore: //scan}}";
    let bus = start(&backend, &format!("services: {{s: {{to: BACKEND, {steps}}}}}"));
    let body = package(&envelope(&format!("<doc><scan>{}</scan></doc>", include("f"))), &[("f", b"heavy")]);
    assert_has(bus.send(post(body).with("Content-Type", MTOM)).expect_status(200).text(), "<scan>aGVhdnk=</scan>");
    assert_lacks(backend.last().text(), "heavy");
}

#[test]
fn a_ticket_is_honoured_for_its_own_caller_only() {
    let (backend, keys) = (Backend::ok(), ["key-of-caller-x-000", "key-of-caller-y-000"]);
    let callers = format!("callers: {{x: {{api_key: {}}}, y: {{api_key: {}}}}}", keys[0], keys[1]);
    let bus = two_services(&backend, &callers, "callers: known", "");
    bus.send(call(SCAN).with("X-API-Key", keys[0])).expect_status(200);
    let redeem = Http::post("/back", backend.last().body);
    bus.send(redeem.clone().with("X-API-Key", keys[1])).expect_fault(500, "rejected").expect_sent("no");
    bus.send(redeem.with("X-API-Key", keys[0])).expect_status(200);
}

#[test]
fn what_has_expired_is_erased_and_cannot_be_claimed() {
    let (backend, database) = (Backend::ok(), fresh_database());
    let bus = two_services(&backend, &format!("store: '{database}'"), "", "keep: 50ms");
    bus.send(call(SCAN)).expect_status(200);
    eventually("it is erased", || psql(&database, "SELECT count(*) FROM wsmb.parked") == "0");
    bus.post("/back", backend.last().body).expect_fault(500, "rejected");
    assert_eq!(psql(&database, "SELECT sum(bytes) FROM wsmb.holdings"), "0");
}

#[test]
fn a_small_part_stays_and_one_beyond_the_limit_is_refused() {
    let backend = Backend::ok();
    let bus = two_services(&backend, "", "", "larger_than: 100, max_bytes: 1KB");
    bus.send(call(SCAN)).expect_status(200);
    assert_bytes(backend.last().body, envelope(SCAN));
    bus.send(call(&format!("<scan>{}</scan>", "x".repeat(2000)))).expect_fault(503, "queue-full").expect_sent("no");
}

#[test]
fn a_ticket_outlasts_its_time_while_its_request_is_queued() {
    let (mut backend, database) = (Backend::down(), fresh_database());
    let s = "{request: {claim_check: {park: //scan, keep: 1s}}, to: {url: BACKEND, STEADY}, reliability: {ASYNC}}";
    let bus = start(&backend, &format!("{{store: '{database}', services: {{s: {s}}}}}"));
    bus.accept(call(SCAN));
    let until = || psql(&database, "SELECT max(until) FROM wsmb.parked").parse::<i64>().expect("it is still parked");
    let first = until();
    eventually("it is renewed", || until() > first);
    backend.resume();
    eventually("it is erased after delivery", || psql(&database, "SELECT count(*) FROM wsmb.parked") == "0");
}
