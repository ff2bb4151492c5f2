//! What goes on across a reload.

use crate::collector::Collector;
use crate::harness::*;

const PLAIN: &str = "services: {s: {to: BACKEND}}";

impl Bus {
    /// Changes the configuration, and returns once the new one is in force.
    #[track_caller]
    fn reload(&self, backend: &Backend, config: &str) {
        self.folder.write("wsmb.yaml", expand(backend, config));
        self.ask_api(Http::request("POST", "/api/reload")).expect_status(200);
    }
}

#[test]
fn a_tap_outlives_a_reload_and_follows_its_masks() {
    let backend = Backend::done();
    let bus = observed(&backend, PLAIN);
    let tap = bus.tap(&[("service", "s")]);
    bus.send(payment(1));
    assert_has(tap.next().to_string(), CARD);
    bus.send(payment(2));
    bus.reload(&backend, &format!("mask: //card\n{PLAIN}"));
    bus.send(payment(3));
    tap.take(2).iter().for_each(|passage| assert_has(body_at(passage, "send"), &format!("<card>{MASK}</card>")));
}

#[test]
fn a_reload_turns_tracing_on_and_off() {
    let (backend, collector, services) = (Backend::ok(), Collector::new(), "services: {s: {to: BACKEND}}");
    let bus = observed(&backend, services);
    for tracing in [format!("tracing: '{}'", collector.0.url()), String::new()] {
        bus.reload(&backend, &format!("{tracing}\n{services}"));
        bus.send(item(1));
        assert_eq!(backend.last().header("traceparent").is_none(), tracing.is_empty());
    }
    assert_eq!(collector.wait_for(2).len(), 2);
}

#[test]
fn a_reload_can_start_a_history_on_a_bus_that_had_no_store_and_a_bad_file_takes_no_mask_away() {
    let (backend, config) = (Backend::ok(), "mask: //card\nservices: {s: {to: BACKEND, history: 1h}}");
    let bus = observed(&backend, PLAIN);
    bus.try_history(&[]).expect_status(409);
    bus.reload(&backend, config);
    bus.folder.write("wsmb.yaml", "services: {s: {to: 'service:none'}}");
    bus.ask_api(Http::request("POST", "/api/reload")).expect_status(422);
    bus.send(payment(1));
    assert_has(body_at(&bus.kept(1)[0], "arrival"), "<card>********</card>");
}
