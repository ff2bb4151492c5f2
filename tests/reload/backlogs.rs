//! A reload is compared with what is stored.

use crate::harness::*;

fn service(name: &str, reliability: &str, keys: &str) -> String {
    format!(
        "callers: {{a: {{api_key: aaaaaaaaaaaaaaaaaaaaaaaa}}}}\n\
         services: {{{name}: {{from: /s, to: {{url: BACKEND, STEADY}}, reliability: {{{reliability}}}, {keys}}}}}"
    )
}

#[test]
fn a_backlog_stays_with_its_url_while_the_service_has_that_and_a_redirection_is_reported() {
    let backend = Backend::done();
    let config = |to, keys| format!("services: {{s: {{to: BACKEND{to}, reliability: {{ASYNC}}, {keys}}}}}");
    let bus = start(&backend, &config("/eu", ""));
    bus.queue("pause");
    bus.accept(item(1));
    let warnings = bus.change(&backend, &config("/us", ""))["warnings"].to_string();
    assert_has(warnings, &format!("{0}/eu (1 stored) now goes to {0}/us", backend.url()));
    bus.change(&backend, &config("/us", "request: {route: {when: //n = 1, to: BACKEND/eu}}"));
    bus.queue("resume");
    bus.drain();
    assert_eq!(backend.numbers_at("/eu"), [1]);
}

#[test]
fn a_change_that_would_let_messages_overtake_is_refused_until_the_backlog_is_gone() {
    let (mut backend, ordered) = (Backend::down(), "order: {key: //k}, ASYNC");
    let bus = start(&backend, &service("s", ordered, ""));
    bus.accept(item(1));
    for (config, why) in [
        (service("t", ordered, ""), "gives way to `t`"),
        (sending_to(""), "loses its `order`"),
        (service("s", "order: {key: //n}, ASYNC", ""), "another `order` key"),
        (service("s", ordered, "operations: {op: {reliability: {ASYNC}}}"), "loses its `order`"),
    ] {
        let errors = bus.refuse(&backend, &config)["errors"].to_string();
        [why, "overtake", "wsmb reload --force"].into_iter().for_each(|part| assert_has(&errors, part));
    }
    backend.resume();
    bus.drain();
    assert_eq!(bus.change(&backend, &service("t", ordered, ""))["warnings"].to_string(), "[]");
}

#[test]
fn a_change_that_would_forget_live_keys_is_refused_unless_it_is_forced() {
    let (backend, by_number) = (Backend::done(), "dedupe: {key: //n}");
    let bus = start(&backend, &service("unused", by_number, ""));
    bus.change(&backend, &service("s", by_number, ""));
    bus.send(item(1)).expect_status(200);
    for (config, why) in [
        (sending_to(""), "loses its `dedupe`"),
        (service("s", "dedupe: {key: //k}", ""), "another `dedupe` key"),
        (service("s", by_number, "callers: [a]"), "its `callers`"),
        (service("t", by_number, ""), "gives way to `t`"),
    ] {
        assert_has(bus.refuse(&backend, &config)["errors"].to_string(), why);
    }
    bus.send(item(1)).expect_status(200);
    assert_eq!(backend.count(), 1);
    let forced = bus.reload_command(&["--force"]);
    assert_has(&forced.stderr, "would be carried out again");
    assert_has(forced.success(), "Reloaded");
}
