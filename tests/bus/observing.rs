//! Metrics, logs and the admin port.

use std::os::unix::fs::PermissionsExt;

use crate::fixtures::*;
use crate::support::*;

#[test]
fn metrics_count_by_service_operation_step_and_destination() {
    let backend = Backend::ok();
    let config = "destinations: {erp: BACKEND}
services: {s: {wsdl: orders.wsdl, to: {use: erp}, request: [validate, {xslt: copy.xsl}, {xslt: copy.xsl}]}}";
    let bus = folder().bus(&backend, config);
    bus.send(call(GET_STATUS));
    bus.send(call(&order(&["free"])));
    backend.answer(fault("Server", "no"));
    bus.send(call(&order(&["1"])));
    backend.script(|_| Act::Reset);
    bus.send(call(&order(&["1"])));

    let messages = |operation, outcome| {
        bus.metric("wsmb_messages_total", &[("service", "s"), ("operation", operation), ("outcome", outcome)])
    };
    assert_eq!(messages("GetStatus", "success"), 1.0);
    assert_eq!(
        ["rejected", "fault", "failed", "success"].map(|outcome| messages("PlaceOrder", outcome)),
        [1.0, 1.0, 1.0, 0.0]
    );
    for (name, label, expected) in [
        ("wsmb_message_duration_seconds_count", ("operation", "PlaceOrder"), 3.0),
        ("wsmb_step_duration_seconds_count", ("step", "validate"), 4.0),
        ("wsmb_step_duration_seconds_count", ("step", "xslt#2"), 3.0),
        ("wsmb_step_failures_total", ("step", "validate"), 1.0),
        ("wsmb_destination_requests_total", ("destination", "erp"), 3.0),
        ("wsmb_destination_duration_seconds_count", ("destination", "erp"), 3.0),
        ("wsmb_faults_total", ("code", "connection-lost"), 1.0),
    ] {
        assert_eq!(bus.metric(name, &[label]), expected, "{name} {label:?}");
    }
}

#[test]
fn requests_in_flight_are_gauged() {
    let gate = Gate::default();
    let backend = gate.backend();
    let bus = Bus::proxy(&backend);
    let mut client = bus.client();
    client.begin(call("<a/>"));
    backend.wait_for(1);
    assert_eq!(bus.metric("wsmb_messages_in_flight", &[("service", "s")]), 1.0);
    gate.open();
    client.read();
    assert_eq!(bus.metric("wsmb_messages_in_flight", &[]), 0.0);
}

#[test]
fn no_label_comes_from_a_message() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    bus.send(call("<invented/>").with("SOAPAction", "invented"));
    bus.post("/invented", envelope(""));
    assert_eq!(bus.metric("wsmb_messages_total", &[("operation", "unknown")]), 1.0);
    assert_lacks(bus.metrics(), "invented");
}

#[test]
fn logs_metrics_and_listings_hold_no_body_and_no_password() {
    for format in ["text", "json"] {
        let backend = Backend::start(|request| match request.target() {
            "/?wsdl" => Http::ok(ORDERS_WSDL).into(),
            _ if request.text().contains("GetStatus") => Act::Reset,
            _ => fault("Server", "hunter2").into(),
        });
        let url = format!("http://bus:hunter2@{}", backend.address);
        let bus = Bus::start(format!(
            "log: {{level: debug, format: {format}}}\nadmin: {{token: hunter2}}\nnamespaces: {{o: 'urn:shop:orders'}}
services: {{s: {{wsdl: '{url}/?wsdl', request: [validate, {{split: //o:line}}], to: '{url}/?key=hunter2'}}}}"
        ));
        let contents =
            [order(&["hunter2"]), order(&["1", "2"]), GET_STATUS.replace("A-1", "hunter2"), "<a>&hunter2;".into()];
        for content in contents {
            bus.send(call(&content).with("Authorization", "Basic hunter2").with("Idempotency-Key", "id-7"))
                .expect_status(500);
        }
        assert_eq!(bus.log().matches("id-7").count(), 4);
        let listing =
            bus.ask_admin(Http::get("/api/services").with("Authorization", "Bearer hunter2")).expect_status(200);
        for shown in [bus.log(), bus.metrics(), bus.process.stdout(), listing.text(), bus.get("/s?wsdl").text()] {
            assert_lacks(shown, "hunter2");
        }
    }
}

#[test]
fn a_json_log_is_one_object_to_a_line() {
    let backend = Backend::down();
    let bus = Folder::new().env("WSMB_LOG_FORMAT", "json").service(&backend, "");
    bus.post("/s", envelope_with(&wsa("MessageID", "a\"\nb"), ""));
    let lines: Vec<serde_json::Value> = bus.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let last = lines.last().unwrap();
    assert_eq!(
        [&last["level"], &last["id"], &last["service"], &last["code"]],
        ["WARN", "a\"\nb", "s", "destination-unreachable"]
    );
}

#[test]
fn a_message_cannot_forge_a_line_of_a_text_log() {
    let backend = Backend::down();
    let bus = Bus::proxy(&backend);
    bus.post("/s", envelope_with(&wsa("MessageID", "a\nforged"), ""));
    assert_has(bus.log_line("forged"), "WARN");
}

#[test]
fn a_success_is_logged_at_debug_level_only() {
    let backend = Backend::ok();
    for (level, lines) in [("info", 0), ("debug", 1)] {
        let bus = Folder::new().env("WSMB_LOG", level).service(&backend, "");
        bus.send(call("").with("Idempotency-Key", "id-7")).expect_status(200);
        assert_eq!(bus.log().matches("id-7").count(), lines);
    }
}

#[test]
fn the_api_needs_the_token_and_health_and_metrics_do_not() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    for path in ["/healthz", "/readyz", "/metrics"] {
        bus.ask_admin(Http::get(path)).expect_status(200);
        bus.get(path).expect_status(404);
    }
    let asked = |path, value: &str| bus.ask_admin(Http::get(path).with("Authorization", value));
    for wrong in ["", "Bearer", "Bearer wrong", &format!("Basic {}", bus.token())] {
        asked("/api/services", wrong).expect_status(401);
    }
    asked("/api/nothing", "").expect_status(401);
    assert_eq!(asked("/api/services", &format!("Bearer {}", bus.token())).json()[0]["name"], "s");
    assert_eq!(bus.folder.path("wsmb-data/admin-token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn wsmb_data_moves_the_default_folder_but_not_one_that_the_file_names() {
    for (setting, used, unused) in [("", "state", "wsmb-data"), ("store: named", "named", "state")] {
        let config = format!("{setting}\nservices: {{s: {{to: BACKEND}}}}");
        let bus = folder().env("WSMB_DATA", "state").bus(&Backend::ok(), &config);
        assert!(bus.folder.path(used).join("admin-token").exists());
        assert!(!bus.folder.path(unused).exists());
    }
}

#[test]
fn health_path_offers_readiness_on_the_traffic_port() {
    let backend = Backend::ok();
    folder().bus(&backend, "health_path: /up\nservices: {s: {from: /*, to: BACKEND}}").get("/up").expect_status(200);
    assert_eq!(backend.count(), 0);
}
