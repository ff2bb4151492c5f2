//! Mistakes under `reliability` are found before the bus starts.

use crate::harness::*;

fn errors(config: &str) -> String {
    Folder::new().file("wsmb.yaml", config).run(&["check"]).failure()
}

#[test]
fn two_queues_on_one_service_path_are_refused_however_they_meet() {
    let inner = "  t: {to: 'http://127.0.0.1:1', reliability: {order: {}}}\n  via: {to: 'service:t'}";
    for way in ["to: 'service:t'", "to: 'service:via'", "request: {route: {when: //n, to: 'service:t'}}"] {
        let found = errors(&format!("services:\n  s: {{{way}, reliability: {{queue: {{}}}}}}\n{inner}"));
        assert_has(&found, "keep one of the two");
        assert_has(&found, "wsmb.yaml:2:");
    }
}

#[test]
fn each_mistake_is_named_with_its_place() {
    for (reliability, expected) in [
        ("queue: {wiat: 1s}", "wait"),
        ("queue: {rate: fast}", "expected a rate"),
        ("queue: {schedule: {from: '25:00'}}", "time of day"),
        ("queue: {schedule: {zone: Mars/Olympus}}", "time zone"),
        ("queue: {callbacks: 'service:t'}", "a callback address"),
        ("order: {first: 0}", "need a `sequence`"),
        ("dedupe: {key: '//x:id'}", "prefix"),
    ] {
        let to = "to: 'http://127.0.0.1:1'";
        let found = errors(&format!("services:\n  s: {{{to}, reliability: {{{reliability}}}}}\n  t: {{{to}}}"));
        assert_has(&found, expected);
        assert_has(&found, "wsmb.yaml:2:");
    }
}
