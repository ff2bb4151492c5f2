use crate::harness::*;

const DETOUR: &str =
    "request: {detour: {name: audit, steps: {set: {header: X-Audit, text: taken}}, to: BACKEND/other}}";

#[test]
fn a_switch_outlasts_a_reload_but_a_restart_only_in_a_cluster() {
    let backend = Backend::ok();
    let mut bus = service(&backend, DETOUR);
    let is_taken = |bus: &Bus| {
        bus.send(call("<a/>")).expect_status(200);
        assert_eq!(backend.last().header("X-Audit").is_some(), backend.last().target() == "/other");
        backend.last().target() == "/other"
    };
    assert!(!is_taken(&bus));
    let reach = if is_on_postgres() { "on every node, also after a restart" } else { "a restart turns it off" };
    let switched = command(&bus, &["detour", "audit", "on"]).success();
    assert_eq!(switched, format!("audit is on ({reach})\n"));
    assert!(is_taken(&bus));
    command(&bus, &["reload"]).success();
    assert!(is_taken(&bus));
    assert_has(command(&bus, &["detour", "audt", "off"]).failure(), "did you mean `audit`?");
    bus.ask_admin(Http::request("PUT", "/api/detours?name=audit&on=false")).expect_status(401);
    bus.restart();
    let expected = if is_on_postgres() {
        (true, &*switched)
    } else {
        (
            false,
            "audit is off
",
        )
    };
    assert_eq!((is_taken(&bus), command(&bus, &["detour"]).success().as_str()), expected);
}

#[test]
fn a_reply_takes_the_detour_that_its_request_took() {
    let gate = Gate::default();
    let backend = gate.backend();
    let detour = "{detour: {name: d, start_on: true, steps: {set: {header: X-D, text: taken}}}}";
    let bus = service(&backend, &format!("request: {detour}, response: {detour}"));
    let mut client = bus.client();
    client.begin(call("<a/>"));
    backend.wait_for(1);
    command(&bus, &["detour", "d", "off"]).success();
    gate.open();
    assert_eq!((client.read().header("X-D"), bus.send(call("<a/>")).header("X-D")), (Some("taken"), None));
}
