//! Compensation, restarts, deadlines, and what an operator can do.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use crate::harness::*;

#[test]
fn what_was_done_is_undone_in_reverse_order_and_the_failed_task_can_never_be_sent_again() {
    let backend = Backend::refusing(&["d"]);
    let steps = [undoable("a"), task("b", ""), undoable("c"), undoable("d"), task("e", "")].join(", ");
    let bus = procedure(&backend, &format!("steps: [{steps}]"));
    assert_has(bus.send(go()).expect_fault(500, "compensated").expect_sent("partly").text(), "its task `d` failed");
    bus.drain();
    assert_eq!((&*backend.tasks(), bus.queue_json("list")), ("a b c d -c -a", serde_json::json!([])));
}

/// `slow` answers once the gate is open, and `bad` fails once `slow` has arrived.
fn racing(gate: &Gate, slow: fn() -> Http) -> Backend {
    let (gate, arrived) = (gate.clone(), Gate::default());
    Backend::start(move |request| match &*asked(request) {
        "slow" => {
            arrived.open();
            gate.wait();
            slow()
        }
        "bad" => {
            arrived.wait();
            fault("Server", "no")
        }
        _ => reply("<done/>"),
    })
}

fn race() -> String {
    format!(
        "steps: [{}, parallel: [{}, steps: [{}, {}]]]",
        undoable("a"),
        undoable("bad"),
        undoable("slow"),
        task("next", "")
    )
}

#[test]
fn nothing_is_undone_while_a_sibling_is_in_flight_and_then_that_is_undone_first() {
    let gate = Gate::default();
    let backend = racing(&gate, || reply("<done/>"));
    let bus = procedure(&backend, &race());
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("compensating");
    assert_eq!(backend.count(), 3);
    gate.open();
    bus.outcome(&accepted).expect_fault(500, "compensated");
    assert!(backend.count() == 5 && backend.tasks().ends_with(" -slow -a"), "{}", backend.tasks());
}

#[test]
fn a_sibling_that_its_back_end_did_not_take_is_withdrawn() {
    let gate = Gate::default();
    let backend = racing(&gate, || page(503));
    let bus = procedure(&backend, &race());
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("compensating");
    gate.open();
    bus.outcome(&accepted).expect_fault(500, "compensated");
    assert_lacks(backend.tasks(), "-slow");
    assert_has(bus.procedures("show it"), "slow was withdrawn");
    bus.drain();
}

#[test]
fn a_deadline_ends_the_wait_for_a_back_end_but_not_the_undos() {
    let (backend, down) = (Backend::ok(), Backend::down());
    let bus =
        procedure(&backend, &format!("deadline: 3s, steps: [{}, {{task: c, to: '{}'}}]", undoable("a"), down.url()));
    assert_has(bus.send(go()).expect_fault(500, "compensated").text(), "its deadline passed");
    assert_eq!(backend.tasks(), "a -a");
    bus.drain();
}

#[test]
fn a_deadline_ends_a_wait_and_within_ends_one_task() {
    let down = Backend::down();
    let ways = format!("[{{when: //n = 1, steps: [wait: 1h]}}, {{steps: {}}}]", task("a", "within: 100ms"));
    let bus = procedure(&down, &format!("deadline: 3s, steps: [choose: {ways}]"));
    assert_has(bus.send(item(1)).expect_fault(500, "compensated").expect_sent("no").text(), "its deadline passed");
    bus.send(item(2)).expect_fault(500, "compensated");
    assert_has(
        bus.procedures(&format!("show @{}", bus.instance_is("compensated")["instance"])),
        "did not take it in time",
    );
}

#[test]
fn a_restart_undoes_what_followed_the_sync_point_and_goes_on_with_the_data_of_then() {
    let calls = AtomicUsize::new(0);
    let backend = Backend::start(move |request| match &*asked(request) {
        "c2" if calls.fetch_add(1, SeqCst) == 0 => fault("Server", "no"),
        _ => reply("<done/>"),
    });
    let last = "{task: c, to: b, request: '<do>c{{ $x }}</do>', on_failure: restart}";
    let bus = procedure(
        &backend,
        &format!(
            "steps: [{}, set: {{x: 1}}, sync: paid, set: {{x: $x + 1}}, {}, {last}]",
            task("a", ""),
            undoable("b")
        ),
    );
    bus.send(go()).expect_status(200);
    assert_eq!(backend.tasks(), "a b c2 -b b c2");
    let keys: std::collections::HashSet<_> =
        backend.requests().iter().map(|own| own.header("Idempotency-Key").unwrap().to_owned()).collect();
    assert_eq!(keys.len(), 6);
}

#[test]
fn after_its_last_restart_an_instance_is_compensated_to_its_start() {
    let backend = Backend::refusing(&["c"]);
    let bus = procedure(
        &backend,
        &format!("on_failure: restart, restarts: 1, steps: [{}, sync: s, {}]", undoable("a"), task("c", "")),
    );
    bus.send(go()).expect_fault(500, "compensated");
    assert_eq!(backend.tasks(), "a c c -a");
}

#[test]
fn cancel_as_the_answer_to_a_failure_undoes_nothing() {
    let backend = Backend::refusing(&["c"]);
    let bus = procedure(&backend, &format!("on_failure: cancel, steps: [{}, {}]", undoable("a"), task("c", "")));
    bus.send(go()).expect_fault(500, "cancelled");
    assert_eq!(backend.tasks(), "a c");
}

#[test]
fn a_stopped_instance_sends_its_task_again_when_it_is_resumed() {
    let backend = Backend::refusing(&["a"]);
    let bus = procedure(&backend, &format!("steps: [{}, {}]", task("a", "on_failure: stop"), task("c", "")));
    let accepted = bus.accept(go_and_leave());
    let number = bus.instance_is("stopped")["instance"].to_string();
    assert_has(bus.procedures("show it"), &format!("wsmb procedures resume @{number}"));
    assert_has(bus.procedures("").split_whitespace().collect::<Vec<_>>().join(" "), "p 0 0 0 1 0 0 0");
    backend.answer(reply("<done/>"));
    bus.procedures(&format!("resume @{number}"));
    bus.outcome(&accepted).expect_status(200);
    assert_eq!(backend.tasks(), "a a c");
    assert_has(bus.try_procedures("resume it").failure(), "it has ended, and is completed");
    assert_has(bus.try_procedures("show @999999").failure(), "no such instance");
    assert_has(bus.try_procedures("list --state stoped").failure(), "did you mean `stopped`");
    assert_has(bus.try_procedures("list q").failure(), "unknown procedure `q`");
}

#[test]
fn at_a_task_that_says_stop_the_deadline_undoes_nothing_and_resuming_lifts_it() {
    let backend = Backend::start(|request| if asked(request) == "c" { page(503) } else { reply("<done/>") });
    let bus =
        procedure(&backend, &format!("deadline: 3s, steps: [{}, {}]", undoable("a"), task("c", "on_failure: stop")));
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("stopped");
    backend.answer(reply("<done/>"));
    bus.procedures("resume it");
    bus.outcome(&accepted).expect_status(200);
    assert_lacks(backend.tasks(), "-a");
}

#[test]
fn an_undo_that_fails_stops_the_instance_until_an_operator_vouches_for_it() {
    let backend = Backend::refusing(&["-b"]);
    let bus = procedure(&backend, &format!("steps: [{}, {}, fail: too dear]", undoable("a"), undoable("b")));
    let accepted = bus.accept(go_and_leave());
    assert_eq!(bus.instance_is("stopped")["at"][0], "the undo of b has failed");
    bus.procedures("resume it --skip");
    assert_has(bus.outcome(&accepted).expect_fault(500, "compensated").text(), "too dear");
    assert_eq!(backend.tasks(), "a b -b -a");
}

#[test]
fn an_operator_cancels_with_or_without_undoing() {
    for (words, code, tasks) in [("cancel it", "compensated", "a -a"), ("cancel it --no-undo", "cancelled", "a")] {
        let backend = Backend::ok();
        let bus = procedure(&backend, &format!("steps: [{}, wait: 1h, {}]", undoable("a"), task("c", "")));
        let accepted = bus.accept(go_and_leave());
        eventually("it waits", || bus.instance_is("running")["at"][0] == "waits");
        assert_has(bus.try_procedures("resume it").failure(), "it is not stopped");
        bus.procedures(words);
        assert_has(bus.outcome(&accepted).expect_fault(500, code).text(), "an operator cancelled it");
        assert_eq!(backend.tasks(), tasks);
    }
}

#[test]
fn a_task_that_was_done_by_hand_is_given_its_data_in_the_same_command() {
    let backend = Backend::refusing(&["a"]);
    let uses = "{task: c, to: b, request: '<do>{{ $x }}</do>'}";
    let bus = procedure(&backend, &format!("steps: [{}, {uses}]", task("a", "on_failure: stop, save: {x: //x}")));
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("stopped");
    bus.procedures("resume it --skip --set x=17");
    bus.outcome(&accepted).expect_status(200);
    assert_eq!(backend.tasks(), "a 17");
}

/// The steps of `b` copy `$x` into a header.
fn with_header(keys: &str) -> String {
    config(keys).replace("STEADY", "on_send: [set: {header: X, value: $x}], STEADY")
}

#[test]
fn the_steps_of_a_destination_read_the_data_for_an_undo_too() {
    let backend = Backend::ok();
    let keys = format!("input: {{x: //n}}, steps: [{}, set: {{x: 8}}, fail: no]", undoable("a"));
    start(&backend, &with_header(&keys)).send(go()).expect_fault(500, "compensated");
    assert_eq!(backend.requests().iter().map(|own| own.header("X")).collect::<Vec<_>>(), [Some("7"); 2]);
}

#[test]
fn an_instance_stops_where_the_steps_of_a_destination_would_read_what_is_missing() {
    let backend = Backend::refusing(&["a"]);
    let steps = [task("a", "on_failure: stop, save: {x: //x}"), task("c", "")].join(", ");
    let bus = start(&backend, &with_header(&format!("input: {{x: //n}}, steps: [{steps}]")));
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("stopped");
    assert_has(bus.procedures("resume it --skip"), "--set x=VALUE");
    bus.procedures("resume it --set x=17");
    bus.outcome(&accepted).expect_status(200);
    assert_eq!(backend.last().header("X"), Some("17"));
}

#[test]
fn the_initiator_is_not_told_that_nothing_was_sent_when_an_instance_of_a_task_has_left_something_done() {
    let backend = Backend::ok();
    let inner = format!("  q: {{on_failure: cancel, steps: [{}, fail: no]}}\n", task("a", ""));
    let bus = start(&backend, &(config("steps: {task: sub, to: 'procedure:q'}") + &inner));
    bus.send(go()).expect_fault(500, "compensated").expect_sent("partly");
}
