//! What `wsmb queue` and the metrics show.

use crate::harness::*;

/// `A` is dead and holds `B`, `C` is in doubt, and `D`, of another service and operation, is dead.
pub fn troubled() -> (Backend, Bus) {
    let backend = Backend::start(|request| match number(request) {
        1 => fault("Server", "the ledger is closed").into(),
        3 => Act::Reset,
        _ => page(404).into(),
    });
    let bus = start(
        &backend,
        "{destinations: {erp: {url: BACKEND/erp, STEADY}, spare: {url: BACKEND/spare}},
          services: {s: {to: {use: erp}, reliability: {order: {key: //k}, ASYNC}},
                     t: {to: {url: BACKEND/t, STEADY}, reliability: {ASYNC}}}}",
    );
    let other = Http::post("/t", envelope("<refund><n>4</n></refund>"));
    for (id, request) in [("A", item(1)), ("B", item(2)), ("C", keyed("c", 3)), ("D", other)] {
        bus.accept(request.with("Idempotency-Key", id));
    }
    bus.wait_until(2, "dead");
    bus.wait_until(1, "in-doubt");
    (backend, bus)
}

#[test]
fn each_filter_narrows_the_list() {
    let (_backend, bus) = troubled();
    for (filter, ids) in [
        ("", "ABCD"),
        ("B", "B"),
        ("--service t", "D"),
        ("--operation op", "ABC"),
        ("--destination erp", "ABC"),
        ("--state dead,in-doubt", "ACD"),
        ("--error http-404", "D"),
        ("--key a", "AB"),
        ("--key a --state pending", "B"),
        ("--older-than 1h", ""),
        ("--older-than 1ms --newer-than 1h", "ABCD"),
        ("--newer-than 1ms", ""),
    ] {
        assert_eq!(bus.column(&format!("list {filter}"), "id").concat(), ids, "{filter}");
    }
}

#[test]
fn a_slip_in_a_filter_is_an_error_and_not_an_empty_list() {
    let (_backend, bus) = troubled();
    for (words, expected) in [
        ("list --state daed", "dead"),
        ("list --service z", "unknown service"),
        ("pause --destination epr", "unknown destination"),
        ("show Z", "no message Z"),
        ("list --older-than soon", "soon"),
    ] {
        assert_has(bus.try_queue(words).failure(), expected);
    }
    let misspelt = Http::request("POST", "/api/queue/drop?servce=t");
    bus.ask_api(misspelt).expect_status(400);
}

#[test]
fn the_summary_groups_by_cause_and_names_what_holds_each_key() {
    let (_backend, bus) = troubled();
    let text = bus.queue("summary");
    for part in ["http-404", "the ledger is closed", "Held keys: 2", "A (dead: receiver-fault)", "queue resolve"] {
        assert_has(&text, part);
    }
    let summary = bus.queue_json("summary --service s");
    assert_eq!(summary["queues"][0]["messages"], serde_json::json!({ "pending": 1, "dead": 1, "in-doubt": 1 }));
    assert_eq!((summary["causes"].as_array().unwrap().len(), &summary["keys"][0]["waiting"]), (2, &1.into()));
}

#[test]
fn show_and_export_give_the_request_the_attempts_and_the_last_reply() {
    let (_backend, bus) = troubled();
    let shown = bus.queue("show A");
    ["<n>1</n>", "ATTEMPT", "the ledger is closed"].into_iter().for_each(|part| assert_has(&shown, part));
    let exported = bus.queue("export --key a");
    let lines: Vec<serde_json::Value> = exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((lines.len(), lines[1]["request"]["body"].as_str()), (2, Some(&*item(2).text())));
}

#[test]
fn the_metrics_give_depth_age_attempts_and_held_keys() {
    let (_backend, bus) = troubled();
    let dead = [("service", "s"), ("destination", "erp"), ("state", "dead")];
    assert_eq!(bus.metric("wsmb_queue_messages", &dead), 1.0);
    assert!(bus.metric("wsmb_queue_bytes", &dead) > 100.0);
    eventually("the dead letter has an age", || bus.metric("wsmb_queue_oldest_age_seconds", &dead) > 0.0);
    assert_eq!(["dead", "in-doubt"].map(|to| bus.metric("wsmb_queue_attempts_total", &[("result", to)])), [2.0, 1.0]);
    assert_eq!(["wsmb_queue_held_keys", "wsmb_store_up"].map(|name| bus.metric(name, &[])), [2.0, 1.0]);
}
