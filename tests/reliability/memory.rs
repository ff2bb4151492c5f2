//! A passing lack of memory is never given out as what a message met.

use crate::harness::*;

fn padded(size: usize) -> String {
    envelope(&format!("<op><n>1</n><pad>{}</pad></op>", "x".repeat(size)))
}

/// A bus with 4 MiB for messages, and these keys for the service at `/s`.
fn small_bus(backend: &Backend, slow: &Backend, keys: &str) -> Bus {
    let services = format!("{{s: {{to: BACKEND, {keys}}}, t: {{to: '{}'}}}}", slow.url());
    start(backend, &format!("{{limits: {{in_flight: 4MiB}}, services: {services}}}"))
}

/// Callers who hold half of that until the slow back end answers.
fn crowd(bus: &Bus, slow: &Backend) -> [Client; 4] {
    [1, 2, 3, 4].map(|count| {
        let mut caller = bus.client();
        caller.begin(Http::post("/t", padded(500_000)));
        slow.wait_for(count);
        caller
    })
}

#[test]
fn a_poll_is_told_to_come_again() {
    let (reply, gate) = (padded(2_300_000), Gate::default());
    let (backend, slow) = (Backend::answering(Http::ok(&reply)), gate.backend());
    let bus = small_bus(&backend, &slow, "reliability: {ASYNC}");
    let accepted = bus.accept(item(1));
    bus.drain();
    let _crowd = crowd(&bus, &slow);
    assert_has(bus.ask(&accepted).expect_status(503).text(), "poll again");
    gate.open();
    eventually("the reply can be read", || bus.ask(&accepted).body == reply.as_bytes());
}

#[test]
fn a_callback_waits_until_its_response_steps_have_room() {
    let (gate, partner) = (Gate::default(), Backend::ok());
    let (backend, slow) = (Backend::answering(Http::ok(padded(800_000))), gate.backend());
    let queue = format!("queue: {{callbacks: '{}'}}", partner.url());
    let bus =
        small_bus(&backend, &slow, &format!("reliability: {{{queue}}}, response: {{set: {{node: //n, text: '2'}}}}"));
    let _crowd = crowd(&bus, &slow);
    let headers = wsa("MessageID", "urn:1") + &wsa("ReplyTo", &format!("<a:Address>{}</a:Address>", partner.url()));
    let accepted = bus.accept(post(envelope_with(&headers, "<op/>")));
    bus.drain();
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(partner.count(), 0, "{:?}", bus.ask(&accepted).status());
    gate.open();
    assert_eq!(number(&partner.wait_for(1)[0]), 2);
}
