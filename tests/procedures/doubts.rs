//! A task that may or may not have been done holds its instance until an operator knows.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::harness::*;

/// It breaks the connection of the first `lost`, and answers `bad` with a fault once that has happened.
fn losing() -> Backend {
    let (is_first, lost) = (AtomicBool::new(true), Gate::default());
    Backend::start(move |request| match &*asked(request) {
        "lost" if is_first.swap(false, SeqCst) => {
            lost.open();
            Act::Reset
        }
        "bad" => {
            lost.wait();
            fault("Server", "no").into()
        }
        _ => reply("<x>real</x>").into(),
    })
}

#[track_caller]
fn in_doubt(backend: &Backend, keys: &str) -> (Bus, Http) {
    let bus = procedure(backend, keys);
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("in-doubt");
    (bus, accepted)
}

fn saving() -> String {
    format!(
        "steps: [{}, {}, {{task: use, to: b, request: '<do>{{{{ $x }}}}</do>'}}]",
        task("lost", "save: {x: //x}"),
        task("c", "")
    )
}

#[test]
fn a_task_that_was_not_delivered_is_sent_again_under_the_same_key() {
    let backend = losing();
    let (bus, accepted) = in_doubt(&backend, &saving());
    assert_has(bus.try_procedures("resume it").failure(), "wsmb queue resolve");
    bus.queue("resolve it --as not-delivered");
    bus.outcome(&accepted).expect_status(200);
    let requests = backend.requests();
    assert_eq!(
        (&*backend.tasks(), requests[0].header("Idempotency-Key")),
        ("lost lost c real", requests[1].header("Idempotency-Key"))
    );
}

#[test]
fn a_task_that_was_delivered_has_no_reply_so_the_instance_stops_where_its_data_is_needed() {
    let backend = losing();
    let (bus, accepted) = in_doubt(&backend, &saving());
    bus.queue("resolve it --as delivered");
    assert_eq!(bus.instance_is("stopped")["needs"][0], "x");
    assert_eq!(backend.tasks(), "lost c");
    assert_has(bus.try_procedures("resume it").failure(), "--set x=VALUE");
    assert_has(bus.try_procedures("resume it --set y=1").failure(), "`y` is not missing");
    bus.procedures("resume it --set x=<given>");
    bus.outcome(&accepted).expect_status(200);
    assert_eq!(backend.tasks(), "lost c &lt;given&gt;");
    assert_lacks(bus.log(), "given");
}

#[test]
fn compensation_waits_for_a_sibling_in_doubt_and_undoes_it_only_if_it_was_done() {
    for (verdict, undos) in [("resolve it --as delivered", " -lost -a"), ("drop it --state in-doubt", " -a")] {
        let backend = losing();
        let steps = format!("steps: [{}, parallel: [{}, {}]]", undoable("a"), undoable("lost"), task("bad", ""));
        let (bus, accepted) = in_doubt(&backend, &steps);
        eventually("the other has failed", || bus.instance_is("in-doubt")["reason"] == "its task `bad` failed");
        let before = backend.tasks();
        assert_lacks(&before, "-");
        bus.queue(verdict);
        bus.outcome(&accepted).expect_fault(500, "compensated");
        assert_eq!(backend.tasks(), before + undos);
    }
}

#[test]
fn a_deadline_that_passes_meanwhile_settles_no_doubt_and_an_undo_can_need_data() {
    let backend = losing();
    let lost = task("lost", "save: {x: //x}, undo: '<do>-{{ $x }}</do>'");
    let (bus, accepted) = in_doubt(&backend, &format!("deadline: 3s, steps: [{lost}, {}]", task("c", "")));
    eventually("it is late", || bus.instance_is("in-doubt")["reason"] == "its deadline passed");
    bus.queue("resolve it --as delivered");
    bus.instance_is("stopped");
    bus.procedures("resume it --set x=17");
    bus.outcome(&accepted).expect_fault(500, "compensated");
    assert_eq!(backend.tasks(), "lost -17");
}

#[test]
fn an_idempotent_task_is_sent_again_and_is_in_doubt_only_if_its_time_runs_out() {
    let backend = Backend::start(|request| if asked(request) == "a" { Act::Reset } else { reply("<done/>").into() });
    let keys = format!("steps: {}", task("a", "within: 3s, undo: <do>-a</do>"));
    let bus = start(&backend, &config(&keys).replace("STEADY", "idempotent: true, STEADY"));
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("in-doubt");
    assert!(backend.count() > 1);
    bus.queue("resolve it --as delivered");
    bus.outcome(&accepted).expect_status(200);
}

#[test]
fn a_kill_leaves_only_the_task_in_flight_in_doubt_and_the_join_remembers_its_sibling() {
    let backend = Backend::start(|request| if asked(request) == "slow" { Act::Hang } else { reply("<done/>").into() });
    let [quick, slow, last] = ["quick", "slow", "last"].map(|name| task(name, ""));
    let mut bus = procedure(&backend, &format!("steps: [parallel: [{quick}, {slow}], {last}]"));
    let accepted = bus.accept(go_and_leave());
    eventually("one is left", || {
        backend.count() == 2 && bus.instance_is("running")["at"].as_array().unwrap().len() == 1
    });
    bus.restart();
    assert_eq!(bus.instance_is("in-doubt")["at"], serde_json::json!(["slow is in doubt"]));
    bus.queue("resolve it --as delivered");
    bus.outcome(&accepted).expect_status(200);
    assert_eq!((backend.count(), &*asked(&backend.last())), (3, "last"));
}

#[test]
fn a_task_that_was_not_delivered_is_not_sent_once_its_instance_is_cancelled() {
    for (words, code, tasks) in
        [("cancel it", "compensated", "a lost -a"), ("cancel it --no-undo", "cancelled", "a lost")]
    {
        let backend = losing();
        let (bus, accepted) = in_doubt(&backend, &format!("steps: [{}, {}]", undoable("a"), task("lost", "")));
        bus.procedures(words);
        bus.queue("resolve it --as not-delivered");
        bus.outcome(&accepted).expect_fault(500, code);
        bus.drain();
        assert_eq!(backend.tasks(), tasks);
    }
}

#[test]
fn a_cancellation_without_undos_can_become_a_compensation_while_nothing_is_given_up() {
    let backend = losing();
    let (bus, accepted) = in_doubt(&backend, &format!("steps: [{}, {}]", undoable("a"), undoable("lost")));
    bus.procedures("cancel it --no-undo");
    bus.procedures("cancel it");
    bus.queue("resolve it --as delivered");
    bus.outcome(&accepted).expect_fault(500, "compensated");
    assert_eq!(backend.tasks(), "a lost -lost -a");
}

#[test]
fn an_instance_that_has_given_up_a_task_which_may_be_done_cannot_be_called_compensated() {
    let backend = Backend::start(|_| page(504));
    let retried = undoable("a").replace("to: b", "to: {url: BACKEND, idempotent: true, STEADY}");
    let (bus, accepted) = in_doubt(&backend, &format!("steps: [parallel: [{retried}, {}]]", task("lost", "")));
    eventually("it has been sent again", || backend.count() > 2);
    eventually("it is withdrawn between two attempts", || {
        bus.procedures("cancel it --no-undo");
        bus.instance_is("in-doubt")["at"] == serde_json::json!(["lost is in doubt"])
    });
    assert_has(bus.try_procedures("cancel it").failure(), "can no longer be compensated");
    bus.queue("resolve it --as delivered");
    bus.outcome(&accepted).expect_fault(500, "cancelled");
}

#[test]
fn a_sibling_that_was_not_delivered_lets_a_restart_go_ahead() {
    let backend = losing();
    let keys = format!("on_failure: restart, steps: [parallel: [{}, {}]]", undoable("lost"), undoable("bad"));
    let (bus, accepted) = in_doubt(&backend, &keys);
    eventually("the other has failed", || bus.instance_is("in-doubt")["reason"] == "its task `bad` failed");
    backend.answer(reply("<done/>"));
    bus.queue("resolve it --as not-delivered");
    bus.outcome(&accepted).expect_status(200);
    assert_eq!((backend.count(), backend.tasks().contains('-')), (4, false));
}

#[test]
fn an_undo_that_was_not_delivered_is_sent_again() {
    let backend = losing();
    let (bus, accepted) = in_doubt(&backend, &format!("steps: [{}, fail: no]", task("a", "undo: <do>lost</do>")));
    bus.queue("resolve it --as not-delivered");
    bus.outcome(&accepted).expect_fault(500, "compensated");
    assert_eq!(backend.tasks(), "a lost lost");
}

#[test]
fn after_the_verdict_an_instance_is_running_while_its_back_end_is_busy_and_can_be_cancelled() {
    let backend = losing();
    let (bus, accepted) = in_doubt(&backend, &format!("steps: {}", undoable("lost")));
    backend.answer(page(503));
    bus.queue("resolve it --as not-delivered");
    bus.instance_is("running");
    bus.procedures("cancel it");
    bus.outcome(&accepted).expect_fault(500, "compensated").expect_sent("no");
}

#[test]
fn a_fault_does_not_say_that_an_earlier_attempt_without_an_answer_was_not_carried_out() {
    // A broken connection is tried again at once, a pool goes on to its next member, and the queue does the rest.
    let pool = "pool: ['BACKEND/1', 'BACKEND/2']";
    for (to, first, verdict, status, tasks) in [
        ("url: BACKEND", (|| Act::Reset) as fn() -> Act, "delivered", 200, "a a"),
        ("url: BACKEND", || page(504).into(), "not-delivered", 500, "a a a"),
        (pool, || page(504).into(), "delivered", 200, "a a"),
    ] {
        let is_first = AtomicBool::new(true);
        let backend =
            Backend::start(move |_| if is_first.swap(false, SeqCst) { first() } else { fault("Server", "no").into() });
        let keys = format!("steps: {}", undoable("a"));
        let bus = start(&backend, &config(&keys).replace("url: BACKEND, STEADY", &format!("{to}, idempotent: true")));
        let accepted = bus.accept(go_and_leave());
        bus.instance_is("in-doubt");
        bus.queue(&format!("resolve it --as {verdict}"));
        bus.outcome(&accepted).expect_status(status);
        assert_eq!(backend.tasks(), tasks);
    }
}

#[test]
fn skipping_what_has_failed_leaves_a_task_beside_it_that_only_lacks_data() {
    let backend = losing();
    let uses = "{task: use, to: b, request: '<do>{{ $x }}</do>'}";
    let keys =
        format!("steps: [{}, parallel: [{}, {uses}]]", task("lost", "save: {x: //x}"), task("bad", "on_failure: stop"));
    let (bus, accepted) = in_doubt(&backend, &keys);
    bus.queue("resolve it --as delivered");
    eventually("one has failed", || bus.instance_is("stopped")["at"].to_string().contains("bad has failed"));
    bus.procedures("resume it --skip");
    bus.procedures("resume it --set x=given");
    bus.outcome(&accepted).expect_status(200);
    assert_eq!(backend.tasks(), "lost bad given");
}
