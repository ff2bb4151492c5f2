//! Overriding a trigger's threshold, and what a reload and a restart do to a trigger.

use serde_json::{Value, json};

use crate::instances::*;
use crate::triggers::{is_firing, provoke, states};

fn api(bus: &Bus, method: &str, resource: &str) -> Http {
    bus.ask_api(Http::request(method, &format!("/api/{resource}")))
}

fn set(bus: &Bus, threshold: &str) -> Http {
    api(bus, "PUT", &format!("triggers?service=s&trigger=busy&threshold={threshold}"))
}

/// The threshold in force, and the one that it overrides.
fn thresholds(bus: &Bus) -> Value {
    let status = &api(bus, "GET", "triggers").json()[0];
    json!([status["threshold"], status["overrides"]])
}

fn reload(bus: &Bus, old: &str, new: &str) {
    let changed = bus.folder.read("wsmb.yaml").replace(old, new);
    bus.folder.clone().file("wsmb.yaml", changed);
    api(bus, "POST", "reload").expect_status(200);
}

#[test]
fn an_override_decides_when_a_trigger_fires_and_how_much_it_sheds() {
    let all = instances::<1>();
    let bus = before(&all, "to: @0, triggers: {busy: {rate: 100000/s, window: 2s, shed: true}}");
    set(&bus, "1/m").expect_status(200);
    assert_eq!(thresholds(&bus), json!(["1/m", "100000/s"]));
    provoke(&bus);
    bus.send(item(1));
    bus.send(item(1)).expect_fault(503, "shed");
    api(&bus, "DELETE", "triggers?service=s&trigger=busy").expect_status(200);
    send_all(&bus, 5);
    assert_eq!(thresholds(&bus), json!(["100000/s", null]));
}

#[test]
fn an_override_lasts_until_the_files_threshold_changes_or_a_lone_bus_restarts() {
    let all = instances::<1>();
    let mut bus = before(&all, "to: @0, triggers: {busy: {errors: 20%, window: 2s}}");
    set(&bus, "50%25").expect_status(200);
    reload(&bus, "window: 2s", "window: 3s");
    assert_eq!(thresholds(&bus), json!(["50%", "20%"]));
    reload(&bus, "20%", "30%");
    assert_eq!(thresholds(&bus), json!(["30%", null]));
    set(&bus, "50%25").expect_status(200);
    bus.restart();
    assert_eq!(thresholds(&bus), if is_on_postgres() { json!(["50%", "30%"]) } else { json!(["30%", null]) });
    reload(&bus, "30%", "20%");
    assert_eq!(thresholds(&bus), json!(["20%", null]));
}

#[test]
fn a_threshold_of_another_measure_or_for_an_unknown_trigger_is_refused() {
    let all = instances::<1>();
    let bus = before(&all, "to: @0, triggers: {busy: {latency: 2s}}");
    for bad in ["10/s", "0s", "", "-1s"] {
        set(&bus, bad).expect_status(400);
    }
    assert_has(api(&bus, "PUT", "triggers?service=s&trigger=bussy&threshold=1s").expect_status(404).text(), "`busy`");
    assert_eq!(thresholds(&bus), json!(["2s", null]));
}

#[test]
fn an_episode_and_its_waiting_alert_outlast_reloads_and_end_with_the_trigger() {
    let mut all = [Backend::done(), Backend::down()];
    let bus = before(&all, "to: @0, triggers: {busy: {rate: 1/h, window: 1m, shed: true, alert: @1}}");
    provoke(&bus);
    (0..3).for_each(|_| reload(&bus, "shed: true", "shed:  true"));
    assert!(is_firing(&bus));
    bus.send(item(1));
    bus.send(item(1)).expect_fault(503, "shed");
    reload(&bus, "busy: {rate: 1/h", "other: {rate: 1000/s");
    all[1].resume();
    let alerts = all[1].wait_for(2);
    assert_eq!(states(&all[1]), ["firing", "resolved"]);
    assert_eq!(alerts[0].element("episode"), alerts[1].element("episode"));
}
