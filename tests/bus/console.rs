//! The parts of the admin API that the console stands on. tests/console walks the console itself.

use serde_json::{Value, json};

use crate::support::*;

fn api(bus: &Bus, method: &str, resource: &str, body: &str) -> Http {
    bus.ask_api(Http::request(method, &format!("/api/{resource}")).with_body(body))
}

fn read(bus: &Bus, resource: &str) -> Value {
    api(bus, "GET", resource, "").expect_status(200).json()
}

#[test]
fn the_topology_follows_routes_operations_pools_topics_and_triggers() {
    let bus = Bus::start(
        "
destinations: {both: {pool: ['http://ann:secret@127.0.0.1:1/a', 'service:inner']}}
topics: {news: {subscribers: {one: {to: 'http://127.0.0.1:1/one'}}}}
services:
  s:
    request: [{route: [{when: //n > 1, to: 'topic:news'}]}]
    to: both
    triggers: {busy: {rate: 10/s, redirect: 'service:inner'}}
    operations: {Ask: {}, Tell: {to: 'http://127.0.0.1:1/told', reliability: {queue: {}}}}
  inner: {from: [], to: 'http://127.0.0.1:1/one'}",
    );
    let topology = read(&bus, "topology");
    let line = |edge: &Value| format!("{} {} {} {}", edge["from"], edge["to"], edge["when"], edge["operations"]);
    let mut edges: Vec<_> =
        topology["edges"].as_array().unwrap().iter().map(|edge| line(edge).replace('"', "")).collect();
    edges.sort();
    assert_eq!(
        edges,
        [
            "destination:both destination:http://127.0.0.1:1/a null []",
            "destination:both service:inner null []",
            "destination:topic:news destination:http://127.0.0.1:1/one null []",
            "entrance:/s service:s null []",
            "service:inner destination:http://127.0.0.1:1/one null []",
            "service:s destination:both null []",
            "service:s destination:http://127.0.0.1:1/told null [Tell]",
            "service:s destination:topic:news //n > 1 []",
            "service:s service:inner the trigger busy fires []",
        ]
    );
    let service = topology["nodes"].as_array().unwrap().iter().find(|node| node["id"] == "service:s").unwrap();
    assert_eq!(service["lanes"][1]["operations"], json!(["Tell"]));
    assert_eq!(service["lanes"][1]["steps"][1], json!({"stage": "reliability", "name": "queue", "detail": null}));
    assert_lacks(topology.to_string(), "secret");
}

#[test]
fn invalid_messages_are_grouped_without_their_values_and_within_a_bound() {
    let backend = Backend::ok();
    let schema = "<schema xmlns='http://www.w3.org/2001/XMLSchema'><element name='n' type='int'/></schema>";
    let config =
        format!("services: {{s: {{to: '{}', request: [validate: {{xsd: n.xsd, mode: report}}]}}}}", backend.url());
    let bus = Folder::new().file("n.xsd", schema).start(config);
    for number in 0..60 {
        bus.post("/s", envelope(&format!("{}<n>private{number}</n>", "\n".repeat(number)))).expect_status(200);
        bus.post("/s", envelope(&format!("<stray{number}/>"))).expect_status(200);
    }
    let found = read(&bus, "validation");
    let first = &found["causes"][0];
    assert_eq!(
        json!([first["element"], first["rule"], first["mode"], first["count"]]),
        json!(["n", "datatype", "report", 60])
    );
    assert_eq!(found["causes"].as_array().unwrap().len(), 25);
    assert_lacks(found.to_string(), "private");
}

#[test]
fn the_same_mistake_on_other_lines_is_one_cause() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    (1..=3).for_each(|lines| drop(bus.post("/s", envelope(&format!("{}<a></private>", "\n".repeat(lines))))));
    let operation = &read(&bus, "activity?service=s&operation=unknown")["operations"][0];
    let cause = &operation["causes"][0];
    assert_eq!(
        json!([cause["code"], cause["cause"], cause["count"]]),
        json!(["malformed-xml", "not well-formed XML", 3])
    );
    assert_eq!(operation["figures"]["rejected"], 3);
}

#[test]
fn a_request_from_the_console_meets_the_services_checks_and_reaches_no_internal_one() {
    let backend = Backend::ok();
    let bus = Bus::start(format!(
        "callers: {{ann: {{password: open-sesame}}}}
services: {{s: {{callers: ann, to: 'service:inner'}}, inner: {{from: [], to: '{}'}}}}",
        backend.url()
    ));
    let send = |service: &str, headers: Value| {
        let draft = json!({"body": envelope("<Ask/>"), "action": "urn:Ask", "headers": headers});
        api(&bus, "POST", &format!("send?service={service}"), &draft.to_string())
    };
    assert_eq!(send("s", json!([])).json()["reply"]["status"], 401);
    send("inner", json!([])).expect_status(400);
    send("s", json!([["Host", "elsewhere"]])).expect_status(400);
    assert_eq!(backend.count(), 0);
    assert_eq!(send("s", json!([["Authorization", "Basic YW5uOm9wZW4tc2VzYW1l"]])).json()["reply"]["status"], 200);
    assert_eq!(backend.requests()[0].header("SOAPAction"), Some("\"urn:Ask\""));
}

#[test]
fn a_changing_call_is_logged_without_what_may_be_private_and_a_reading_one_is_not() {
    let backend = Backend::ok();
    let bus = Bus::start(format!("services: {{s: {{to: '{}', reliability: {{queue: {{}}}}}}}}", backend.url()));
    read(&bus, "queue/summary");
    api(&bus, "POST", "queue/retry?service=s&key=private&reason=private", "<private/>").expect_status(200);
    api(&bus, "POST", "queue/pause?destination=http://ann:private@host", "").expect_status(400);
    assert_has(bus.log_line("queue/retry"), "service=s key=* reason=*");
    assert_has(bus.log_line("queue/pause"), "status=400");
    assert_eq!(bus.log().matches("operator").count(), 2);
    assert_lacks(bus.log(), "private");
}

#[test]
fn an_answer_of_the_api_has_one_content_type() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    for resource in ["services", "registry/types", "registry/nothing"] {
        let reply = api(&bus, "GET", resource, "");
        let types = reply.headers.iter().filter(|(name, _)| name == "Content-Type");
        assert_eq!(Vec::from_iter(types.map(|(_, value)| value)), ["application/json"], "{resource}");
    }
}

#[test]
fn the_consoles_files_are_for_anyone_and_its_data_is_not() {
    let backend = Backend::ok();
    let bus = Bus::proxy(&backend);
    let page = bus.ask_admin(Http::get("/")).expect_status(200);
    assert_has(page.header("Content-Security-Policy").unwrap(), "default-src 'none'");
    for resource in ["topology", "activity", "activity/nodes", "validation", "triggers", "sample"] {
        bus.ask_admin(Http::get(&format!("/api/{resource}"))).expect_status(401);
    }
    for (path, status) in [("/api/link", 401), ("/api/send", 401), ("/console/sign-in", 403)] {
        bus.ask_admin(Http::post(path, "")).expect_status(status);
    }
}
