//! A pause follows its destination.

use crate::harness::*;

fn inline(path: &str) -> String {
    format!("services: {{s: {{to: BACKEND{path}, reliability: {{ASYNC}}}}}}")
}

fn named(name: &str) -> String {
    format!("destinations: {{{name}: BACKEND}}\nservices: {{s: {{to: {name}, reliability: {{ASYNC}}}}}}")
}

#[track_caller]
fn assert_held(bus: &Bus, backend: &Backend) {
    let summary = bus.queue_json("summary");
    let queues = summary["queues"].as_array().unwrap();
    assert!(!queues.is_empty() && queues.iter().all(|queue| queue["halted"] == "paused"), "{summary}");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_pause_holds_the_backlog_and_what_follows_when_the_url_or_the_name_changes() {
    for by_restart in [false, true] {
        for (config, [old, new]) in [(inline as fn(&str) -> String, ["/old", "/new"]), (named, ["erp", "sap"])] {
            let backend = Backend::done();
            let label = |own: &str| if own.starts_with('/') { backend.url() + own } else { own.to_owned() };
            let mut bus = start(&backend, &config(old));
            bus.queue(&format!("pause --destination {}", label(old)));
            bus.accept(item(1));
            match by_restart {
                true => bus.reconfigure(&backend, &config(new)),
                false => assert_has(bus.change(&backend, &config(new))["warnings"].to_string(), "stays paused"),
            }
            bus.accept(item(2));
            assert_held(&bus, &backend);
            bus.restart();
            assert_held(&bus, &backend);
            bus.queue(&format!("resume --destination {}", label(new)));
            bus.drain();
            assert_eq!(sorted(backend.numbers()), [1, 2]);
            assert_eq!(bus.queue_json("summary")["pauses"].to_string(), "[]");
        }
    }
}

#[test]
fn a_destination_that_has_had_no_message_stays_paused_too() {
    let backend = Backend::done();
    let bus = start(&backend, &named("erp"));
    bus.queue("pause --destination erp");
    bus.change(&backend, &named("sap"));
    bus.accept(item(1));
    assert_held(&bus, &backend);
    bus.queue("resume --destination erp");
    assert_held(&bus, &backend);
}
