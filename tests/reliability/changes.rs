//! A backlog across a change of the configuration.

use crate::harness::*;

fn config(keys: &str) -> String {
    format!("services: {{s: {{reliability: {{ASYNC}}, {keys}}}}}")
}

/// A bus that took `requests` under `before`, and delivers them under `after`.
fn changed(backend: &Backend, before: &str, requests: &[Http], after: &str) -> Bus {
    let mut bus = start(backend, before);
    bus.queue("pause");
    requests.iter().for_each(|request| drop(bus.accept(request.clone())));
    bus.reconfigure(backend, after);
    bus.queue("resume");
    bus
}

#[test]
fn messages_keep_their_destinations_when_routes_are_reordered_and_a_url_is_corrected() {
    let backend = Backend::done();
    let rules = |rules: &str| config(&format!("to: BACKEND/rest, request: {{route: [{rules}]}}"));
    let before = rules("{when: //n = 1, to: BACKEND/one}, {when: //n = 2, to: BACKEND/typo}");
    let after = rules("{when: //n = 2, to: BACKEND/two}, {when: //n = 1, to: BACKEND/one}");
    changed(&backend, &before, &[1, 2, 3].map(item), &after).drain();
    assert_eq!(["/one", "/two", "/rest"].map(|target| backend.numbers_at(target)), [[1], [2], [3]]);
}

#[test]
fn a_key_keeps_its_order_across_a_corrected_url() {
    let backend = Backend::done();
    let config = |path| format!("services: {{s: {{to: BACKEND/{path}, reliability: {{order: {{}}, ASYNC}}}}}}");
    let mut bus = start(&backend, &config("typo"));
    bus.queue("pause");
    (1..=3).for_each(|number| drop(bus.accept(item(number))));
    bus.reconfigure(&backend, &config("right"));
    (4..=5).for_each(|number| drop(bus.accept(item(number))));
    bus.queue("resume");
    bus.drain();
    assert_eq!(backend.numbers_at("/right"), [1, 2, 3, 4, 5]);
}

#[test]
fn the_copies_for_a_removed_list_entry_wait_and_go_to_no_other() {
    let backend = Backend::done();
    let bus = changed(&backend, &config("to: [BACKEND/a, BACKEND/b]"), &[item(1)], &config("to: BACKEND/b"));
    backend.wait_for(1);
    bus.wait_until(1, "pending");
    assert_has(bus.queue("summary"), "no longer has this destination");
    assert_eq!((backend.numbers_at("/b"), backend.count()), (vec![1], 1));
    assert_eq!(bus.queue(&format!("drop --state pending --destination {}/a", backend.url())), "1 message dropped.\n");
}

#[test]
fn the_backlog_of_a_removed_route_does_not_follow_another_operations_rule_of_the_same_wording() {
    let backend = Backend::done();
    let route = |path| format!("{{request: {{route: {{when: //n > 0, to: BACKEND/{path}}}}}}}");
    let operations = |op: &str| config(&format!("to: BACKEND, operations: {{op: {op}, refund: {}}}", route("refunds")));
    let bus = changed(&backend, &operations(&route("orders")), &[item(1)], &operations("{}"));
    assert_has(bus.queue("summary"), "no longer has this destination");
    assert_eq!(backend.count(), 0);
}

#[test]
fn the_backlog_of_a_removed_service_waits_visibly_for_its_return() {
    let (backend, original) = (Backend::done(), config("to: BACKEND"));
    let mut bus = changed(&backend, &original, &[item(1)], "services: {other: {to: BACKEND}}");
    assert_has(bus.queue("summary"), "no longer has this service");
    assert_eq!((backend.count(), bus.metric("wsmb_queue_halted", &[("reason", "unknown-service")])), (0, 1.0));
    bus.reconfigure(&backend, &original);
    bus.drain();
    assert_eq!(backend.numbers(), [1]);
}

#[test]
fn a_backlog_is_delivered_after_its_service_has_given_up_its_queue() {
    let backend = Backend::done();
    changed(&backend, &config("to: BACKEND"), &[item(1)], "services: {s: {to: BACKEND}}").drain();
    assert_eq!(backend.numbers(), [1]);
}
