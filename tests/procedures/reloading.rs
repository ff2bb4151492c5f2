//! An instance keeps the plan that it began with, and finds its destinations in the configuration of the day.

use crate::harness::*;

/// An instance of `a` and `c` that has stopped at `a`.
fn stopped(backend: &Backend, to: &str) -> (Bus, Http) {
    let last = format!("{{task: c, to: {to}, request: '<t:do xmlns:x=\"urn:x\"><do>c</do></t:do>'}}");
    let own = config(&format!("reply: <old/>, steps: [{}, {last}]", task("a", "on_failure: stop")));
    let bus = start(backend, &format!("namespaces: {{t: 'urn:t'}}\n{own}"));
    let accepted = bus.accept(go_and_leave());
    bus.instance_is("stopped");
    (bus, accepted)
}

fn reload(bus: &Bus, backend: &Backend, config: &str) -> String {
    bus.folder.write("wsmb.yaml", expand(backend, config));
    let output = bus.folder.clone().env("WSMB_ADMIN", bus.admin).run(&["reload"]);
    output.stderr.clone() + &output.success()
}

#[test]
fn a_changed_procedure_holds_only_for_new_instances_and_a_corrected_url_for_all() {
    let (old, new) = (Backend::refusing(&["a"]), Backend::ok());
    let (bus, accepted) = stopped(&old, "b");
    reload(&bus, &new, &config(&format!("reply: <new/>, steps: {}", task("z", ""))));
    assert_has(bus.send(go()).text(), "<new/>");
    bus.procedures("resume it");
    assert_has(bus.outcome(&accepted).text(), "<old/>");
    assert_eq!(new.tasks(), "z a c");
}

#[test]
fn an_instance_outlasts_its_procedure_and_a_restart() {
    let backend = Backend::refusing(&["a"]);
    let (mut bus, accepted) = stopped(&backend, "b");
    bus.reconfigure(&backend, "destinations: {b: BACKEND}\nservices: {s: {to: b}}");
    assert_has(bus.procedures("list p"), "a has failed");
    bus.procedures("resume it --skip");
    assert_has(bus.outcome(&accepted).text(), "<old/>");
    assert_eq!(backend.tasks(), "a c");
}

#[test]
fn a_task_whose_destination_is_gone_waits_visibly_and_can_be_moved() {
    let backend = Backend::refusing(&["a"]);
    let (bus, accepted) = stopped(&backend, "'http://127.0.0.1:1/gone'");
    let report = reload(&bus, &backend, "destinations: {b: BACKEND}\nservices: {s: {to: b}}");
    assert_has(report, "(1 under way) will wait at any task for http://127.0.0.1:1/gone");
    assert_has(bus.procedures("resume it --skip"), "unknown-destination");
    bus.queue("retry it --state pending --to b");
    assert_has(bus.outcome(&accepted).text(), "<old/>");
}
