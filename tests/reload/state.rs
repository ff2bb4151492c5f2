//! What the bus has learnt and counted goes on across a reload.

use crate::harness::*;

#[test]
fn counters_go_on_and_the_series_of_what_is_removed_go_away() {
    let backend = Backend::ok();
    let bus =
        start(&backend, "services: {s: {to: BACKEND}, leaving: {to: BACKEND/leaving, request: {xslt: copy.xsl}}}");
    bus.send(item(1)).expect_status(200);
    bus.post("/leaving", envelope("<op/>")).expect_status(200);
    bus.change(&backend, &sending_to(""));
    bus.send(item(2)).expect_status(200);
    bus.post("/leaving", envelope("<op/>")).expect_status(404);
    bus.wait_until_drained();
    assert_eq!(bus.metric("wsmb_messages_total", &[("service", "s")]), 2.0);
    assert_eq!(bus.metric("wsmb_destination_requests_total", &[]), 2.0);
    assert_lacks(bus.metrics(), "leaving");
}

#[test]
fn a_cap_counts_the_requests_of_both_configurations_and_a_wider_one_lets_in_those_who_wait() {
    for shape in ["services: {s: {to: KEYS}}", "destinations: {erp: KEYS}\nservices: {s: {to: {use: erp}}}"] {
        let gate = Gate::default();
        let backend = gate.backend();
        let config =
            |most| shape.replace("KEYS", &format!("{{url: BACKEND, concurrency: {most}, line: {{wait: 5m}}}}"));
        let bus = start(&backend, &config(1));
        let mut clients = [bus.client(), bus.client()];
        clients[0].begin(item(1));
        backend.wait_for(1);
        bus.reload();
        clients[1].begin(item(2));
        eventually("the second waits", || bus.metric("wsmb_destination_waiting", &[]) == 1.0);
        assert_eq!(backend.count(), 1);
        bus.change(&backend, &config(2));
        backend.wait_for(2);
        gate.open();
        assert_eq!(clients.map(|mut client| client.read().status()), [200, 200]);
    }
}

#[test]
fn an_open_breaker_stays_open_until_its_address_is_corrected() {
    let (down, backend) = (Backend::down(), Backend::ok());
    let config =
        "destinations: {erp: {url: BACKEND, breaker: {failures: 1, pause: 10m}}}\nservices: {s: {to: {use: erp}}}";
    let bus = start(&down, config);
    bus.send(item(1)).expect_fault(503, "destination-unreachable");
    bus.reload();
    bus.send(item(1)).expect_fault(503, "circuit-open");
    assert_eq!(bus.metric("wsmb_destination_circuit_open", &[]), 1.0);
    bus.change(&backend, config);
    assert_eq!(bus.metric("wsmb_destination_circuit_open", &[]), 0.0);
    bus.send(item(1)).expect_status(200);
}

#[test]
fn a_rate_that_is_used_up_stays_so_until_the_limit_changes() {
    let backend = Backend::ok();
    for shape in [
        "callers: {acme: {api_key: k}}\nservices: {s: {to: BACKEND, callers: [acme], rate_limit: RATE}}",
        "callers: {acme: {api_key: k, rate_limit: RATE}}\nservices: {s: {to: BACKEND, callers: [acme]}}",
    ] {
        let bus = start(&backend, &shape.replace("RATE", "1/h"));
        let status = || bus.send(item(1).with("X-Api-Key", "k")).status();
        assert_eq!(status(), 200);
        bus.reload();
        assert_eq!(status(), 429);
        bus.change(&backend, &shape.replace("RATE", "100/s"));
        assert_eq!(status(), 200);
    }
}

#[test]
fn a_member_that_is_out_stays_out_and_its_checks_end_with_the_configuration() {
    let backend =
        Backend::start(|request| if request.target() == "/ill" { fault("Server", "ill") } else { done(request) });
    let pool = "pool: [BACKEND/ill, BACKEND/well], choose: first";
    let checked = format!(
        "services: {{s: {{to: {{{pool}, health: {{request: ping.xml, every: 50ms, timeout: 20s, failures: 20}}}}}}}}"
    );
    let bus = folder().file("ping.xml", item(0).body).start(expand(&backend, &checked));
    bus.log_line("fails its health check");
    bus.reload();
    assert_eq!(bus.metric("wsmb_pool_member_healthy", &[]), 1.0);
    bus.send(item(1)).expect_status(200);
    bus.change(&backend, &format!("services: {{s: {{to: {{{pool}}}}}}}"));
    bus.wait_until_drained();
    assert_eq!(bus.metric("wsmb_pool_member_healthy", &[]), 2.0);
    bus.send(item(2)).expect_status(500);
}

#[test]
fn an_episode_goes_on_without_a_second_alert() {
    let (backend, alerts) = (Backend::down(), Backend::ok());
    let trigger = format!("deep: {{depth: 1, window: 200ms, alert: '{}'}}", alerts.url());
    let bus = reliable_with(&backend, "ASYNC", &format!("triggers: {{{trigger}}}"));
    (1..=3).for_each(|number| drop(bus.accept(item(number))));
    alerts.wait_for(1);
    bus.reload();
    assert_eq!(bus.metric("wsmb_trigger_firing", &[]), 1.0);
    let mut backend = backend;
    backend.resume();
    let [first, second] = alerts.wait_for(2).try_into().unwrap();
    assert_eq!([&first, &second].map(|alert| alert.element("state").unwrap()), ["firing", "resolved"]);
    assert_eq!(first.element("episode"), second.element("episode"));
    bus.change(&backend, &sending_to(""));
    bus.wait_until_drained();
    assert_lacks(bus.metrics(), "deep");
}

#[test]
fn a_token_from_an_issuer_serves_on_while_the_issuer_is_away() {
    let (backend, mut issuer) =
        (Backend::ok(), Backend::answering(Http::reply(200).with_body(r#"{"access_token": "t1"}"#)));
    let grant = format!("oauth2: {{token_url: '{}', client_id: a, client_secret: b}}", issuer.url());
    let bus = destination(&backend, &format!("credentials: {{{grant}}}"));
    bus.send(item(1)).expect_status(200);
    issuer.stop();
    bus.reload();
    bus.send(item(2)).expect_status(200);
    assert_eq!(backend.last().header("Authorization"), Some("Bearer t1"));
}
