//! A JSON caller has the service's pipeline, callers and reliability.

use crate::*;

#[test]
fn the_back_end_gets_an_ordinary_soap_request_and_soap_callers_are_still_served() {
    let backend = Backend::echo();
    let bus = facade(&backend, "request: {remove: //count}");
    let request = json_call("Values", r#"{"count":1,"flag":true}"#).with("Accept", "application/json");
    let reply = bus.send(request.with("SOAPAction", "urn:shapes"));
    assert_eq!((reply.header("Content-Type"), reply.json()), (Some("application/json"), json!({"flag": true})));
    assert_has(backend.last().head(), "SOAPAction: \"urn:values\"");
    assert_eq!(backend.last().header("Accept"), None);
    assert_bytes(bus.post("/s", values("")).body, values(""));
    assert_eq!(bus.metric("wsmb_messages_total", &[("operation", "Values")]), 2.0);
}

#[test]
fn a_port_of_soap_12_gets_its_version_and_action() {
    let wsdl = Wsdl::new(&schema(&element("op", "")))
        .port("P", "soap12", "http://127.0.0.1:1")
        .operation("Op", "op", "urn:op");
    let backend = Backend::echo();
    let bus = folder().file("a.wsdl", wsdl.text()).service(&backend, "wsdl: a.wsdl, rest: true");
    assert_eq!(bus.send(json_call("Op", "")).json(), json!({}));
    assert_has(backend.last().header("Content-Type").unwrap(), "action=\"urn:op\"");
    assert_has(backend.last().text(), SOAP12);
}

#[test]
fn faults_and_pages_become_problems() {
    let detail = "<detail><t:Refusal xmlns:t='urn:t'><limit>10.50</limit></t:Refusal></detail></s:Fault>";
    let refusal = fault("Client", "too much");
    let backend = Backend::answering(refusal.clone().with_body(refusal.text().replace("</s:Fault>", detail)));
    let bus = facade(&backend, "");
    let reply = bus.send(json_call("Values", "{}"));
    assert_has(reply.text(), r#""fault":{"code":"Sender","subcodes":[],"detail":{"Refusal":{"limit":10.50}}}"#);
    assert_eq!(problem(reply, 400, "service-fault")["detail"], "too much");
    backend.answer(fault("Server", "broken"));
    problem(bus.send(json_call("Values", "{}")), 502, "service-fault");
    backend.answer(Http::reply(200).with("Content-Type", "text/html").with_body("<html>Log in</html>"));
    assert_eq!(problem(bus.send(json_call("Values", "{}")), 502, "bad-reply")["sent"], "maybe");
    let reply = facade(&Backend::down(), "").send(json_call("Values", "{}"));
    assert_eq!(reply.header("Retry-After"), Some("1"));
    problem(reply, 503, "destination-unreachable");
}

#[test]
fn a_one_way_operation_has_no_reply() {
    let reply = facade(&Backend::answering(Http::reply(202)), "").send(json_call("Notify", r#"{"Tenant":"a"}"#));
    assert_eq!((reply.status(), &*reply.text()), (202, ""));
}

#[test]
fn callers_and_rate_limits_hold_and_a_stranger_learns_nothing_from_a_mistake() {
    let backend = Backend::echo();
    let callers = "callers: {acme: {api_key: key-of-acme-0123456789}, other: {api_key: key-of-other-0123456789}}";
    let service = "wsdl: types.wsdl, rest: true, to: BACKEND, callers: [acme], rate_limit: 1/h";
    let bus = files().bus(&backend, &format!("{callers}\nservices: {{s: {{{service}}}}}"));
    let by = |name: &str, body| json_call("Values", body).with("X-Api-Key", format!("key-of-{name}-0123456789"));
    for body in ["{}", r#"{"colour":"blue"}"#] {
        let reply = bus.send(json_call("Values", body));
        assert!(reply.header("WWW-Authenticate").is_some());
        problem(reply, 401, "unauthenticated");
        problem(bus.send(by("other", body)), 403, "forbidden");
    }
    problem(bus.send(by("acme", "[]")), 400, "invalid-message");
    bus.send(by("acme", "{}")).expect_status(200);
    problem(bus.send(by("acme", "{}")), 429, "rate-limited");
    assert_eq!((backend.count(), backend.last().header("X-Api-Key")), (1, None));
}

#[test]
fn a_duplicate_gets_the_first_reply_whatever_the_order_of_its_keys() {
    let backend = Backend::echo();
    let bus = facade(&backend, "reliability: {dedupe: {}}");
    let send = |body| bus.send(json_call("Values", body).with("Idempotency-Key", "1"));
    assert_eq!(send(r#"{"count":1,"flag":true}"#).expect_status(200).json(), send(r#"{"flag":true,"count":1}"#).json());
    problem(send(r#"{"count":2}"#), 409, "key-reused");
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_queued_call_is_accepted_and_its_outcome_is_polled_in_json() {
    for (keys, prefer) in [("{}", "respond-async"), ("{wait: 50ms}", "")] {
        let gate = Gate::default();
        let backend = Backend::start({
            let gate = gate.clone();
            move |request| {
                gate.wait();
                Http::ok(&request.body)
            }
        });
        let bus = facade(&backend, &format!("reliability: {{queue: {keys}}}"));
        let accepted = bus.send(json_call("Values", r#"{"count":1}"#).with("Prefer", prefer)).expect_status(202);
        let location = accepted.header("Location").unwrap().strip_prefix(&bus.url()).unwrap();
        bus.get(location).expect_status(202);
        gate.open();
        let outcome = poll(|| Some(bus.get(location)).filter(|reply| reply.status() != 202)).unwrap();
        assert_eq!(outcome.expect_status(200).json(), json!({"count": 1}));
        problem(bus.get(&location.replace("ticket=", "ticket=9")), 404, "not-found");
    }
}

#[test]
fn the_tap_and_the_log_show_no_masked_value_of_a_json_call() {
    let (backend, card) = (Backend::echo(), "4111222233334444");
    let bus = files().bus(&backend, "mask: [//card]\nservices: {s: {to: BACKEND, wsdl: types.wsdl, rest: true}}");
    let tap = bus.ask_api(Http::request("POST", "/api/tap")).json()["tap"].as_str().unwrap().to_owned();
    assert_eq!(bus.send(json_call("Shapes", json!({"card": card}))).json()["card"], card);
    assert_lacks(bus.send(json_call("Shapes", json!({"card": [card]}))).expect_status(400).text(), card);
    let mut seen = String::new();
    eventually("both calls are tapped", || {
        seen += &bus.ask_api(Http::get(&format!("/api/tap/{tap}?wait=1s"))).text();
        seen.contains("********") && seen.contains("invalid-message")
    });
    assert_lacks(seen + &bus.log(), card);
}

#[test]
fn a_detail_that_is_text_is_kept() {
    let refusal = fault("Client", "no");
    let body = refusal.text().replace("</s:Fault>", "<detail>account 7 is closed</detail></s:Fault>");
    let backend = Backend::answering(refusal.with_body(body));
    let problem = problem(facade(&backend, "").send(json_call("Values", "{}")), 400, "service-fault");
    assert_eq!(problem["fault"]["detail"], json!({"$text": ["account 7 is closed"]}));
}

#[test]
fn a_redirect_does_not_show_where_the_back_end_is() {
    let backend = Backend::answering(Http::reply(302).with("Location", "http://inner.test/login"));
    let reply = facade(&backend, "").send(json_call("Values", "{}"));
    assert_eq!((reply.status(), reply.header("Location")), (502, None));
}
