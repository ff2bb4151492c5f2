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
    bus.queue("resolve it --state expired --as delivered");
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
