//! Nothing is sent once it is too old.

use std::time::{Duration, SystemTime};

use crate::harness::*;

fn stamped(expires: SystemTime) -> Http {
    let utility = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";
    let expires = humantime::format_rfc3339_millis(expires);
    let stamp = format!("<Timestamp xmlns='{utility}'><Expires>{expires}</Expires></Timestamp>");
    post(envelope_with(&format!("<Security xmlns='urn:wsse'>{stamp}</Security>"), "<op><n>1</n></op>"))
}

#[test]
fn a_short_ttl_expires_on_time_behind_a_longer_one() {
    let backend = Backend::done();
    let operation = |ttl| format!("{{reliability: {{expiry: {{ttl: {ttl}}}, order: {{}}, ASYNC}}}}");
    let operations = format!("{{op: {}, brief: {}}}", operation("10m"), operation("100ms"));
    let bus = start(&backend, &format!("services: {{s: {{to: BACKEND, operations: {operations}}}}}"));
    bus.queue("pause");
    bus.accept(item(1));
    let brief = bus.accept(call("<brief><n>2</n></brief>"));
    bus.accept(item(3));
    bus.outcome(&brief).expect_fault(500, "expired").expect_sent("no");
    bus.queue("resume");
    bus.wait_until(0, "pending");
    backend.wait_for(2);
    assert_eq!((backend.numbers(), bus.depth("expired")), (vec![1, 3], 1));
    assert_eq!(bus.metric("wsmb_queue_expired_total", &[]), 1.0);
}

#[test]
fn retries_end_at_the_ttl_and_an_operator_can_still_send_the_message() {
    let mut backend = Backend::down();
    let bus = reliable(&backend, "expiry: {ttl: 200ms}, queue: {SOON}");
    let told = bus.send(item(1)).expect_fault(500, "expired").expect_sent("no");
    backend.resume();
    assert_eq!(bus.column("list", "state"), ["expired"]);
    bus.queue("retry");
    bus.outcome(&told).expect_status(200);
}

#[test]
fn a_stale_timestamp_is_refused_on_arrival() {
    let backend = Backend::done();
    let bus = reliable(&backend, "expiry: {}");
    bus.send(stamped(SystemTime::now() - Duration::from_secs(1))).expect_fault(500, "expired");
    bus.send(stamped(SystemTime::now() + Duration::from_secs(600))).expect_status(200);
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_timestamp_is_a_deadline_only_when_it_is_asked_to_be() {
    let (backend, expires) = (Backend::down(), SystemTime::now() + Duration::from_secs(600));
    let deadline = humantime::format_rfc3339_millis(expires).to_string();
    for (expiry, expected) in [("", None), ("from_timestamp: true, ttl: 1h", Some(&*deadline))] {
        let bus = reliable(&backend, &format!("expiry: {{{expiry}}}, ASYNC"));
        bus.accept(stamped(expires));
        assert_eq!(bus.queue_json("list")[0]["expires_at"].as_str(), expected);
    }
}

#[test]
fn without_a_queue_a_request_expires_while_it_waits_in_line() {
    let gate = Gate::default();
    let backend = gate.backend();
    let operations = "{op: {}, brief: {reliability: {expiry: {ttl: 100ms}}}}";
    let bus = start(
        &backend,
        &format!("services: {{s: {{to: {{url: BACKEND, concurrency: 1}}, operations: {operations}}}}}"),
    );
    let mut first = bus.client();
    first.begin(item(1));
    backend.wait_for(1);
    bus.send(call("<brief/>")).expect_fault(500, "expired").expect_sent("no");
    gate.open();
    first.read().expect_status(200);
    assert_eq!(backend.count(), 1);
}
