//! Where messages go: URLs, names, lists, other services and the ports of a contract.

use crate::fixtures::*;
use crate::support::*;

#[test]
fn a_list_sends_a_copy_to_each_and_gathers_the_replies_in_its_order() {
    let backend = Backend::start(|request| Http::ok(envelope(&format!("<r>{}</r>", request.target()))));
    let reply = folder().bus(&backend, "services: {s: {to: [BACKEND/a, BACKEND/b]}}").send(call("<a/>"));
    assert_bytes(reply.body, envelope("<r>/a</r><r>/b</r>"));
    assert_eq!(backend.requests().iter().map(Http::text).collect::<Vec<_>>(), [envelope("<a/>"), envelope("<a/>")]);
}

#[test]
fn one_destination_of_a_list_that_is_down_does_not_stop_the_others() {
    let (backend, down) = (Backend::ok(), Backend::down());
    let bus = folder().bus(&backend, &format!("services: {{s: {{to: [{}, BACKEND]}}}}", down.url()));
    bus.send(call("<a/>")).expect_fault(500, "parts-failed").expect_sent("partly");
    assert_eq!(backend.count(), 1);
}

#[test]
fn an_internal_service_runs_its_own_steps_and_has_no_path() {
    let backend = Backend::ok();
    let config = "services: {s: {to: 'service:inner', request: {set: {variable: v, text: outer}}},
        inner: {from: [], to: BACKEND, request: {set: {node: //a, value: $v}}, response: {set: {node: //done, value: $service}}}}";
    let bus = folder().bus(&backend, config);
    assert_eq!(bus.send(call("<a/>")).element("done").unwrap(), "inner");
    assert_eq!(backend.last().element("a").unwrap(), "outer");
    bus.post("/inner", envelope("<a/>")).expect_status(404);
}

#[test]
fn the_failure_of_an_inner_service_reaches_the_caller_in_the_callers_version() {
    let config = "services: {s: {request: {soap_version: 1.1}, to: 'service:inner'},
                  inner: {wsdl: orders.wsdl, request: validate, to: BACKEND}}";
    let reply = folder().bus(&Backend::ok(), config).post("/s", envelope12(&order(&["free"])));
    assert_has(reply.expect_fault(400, "invalid-message").text(), SOAP12);
}

#[test]
fn named_destinations_and_steps_are_shared() {
    let backend = Backend::ok();
    let config = "destinations: {erp: BACKEND/erp}\nsteps: {inner: {remove: //x}, outer: [{use: inner}, {remove: //y}]}
services: {s: {to: {use: erp}, request: {use: outer}}, t: {to: {use: erp}}}";
    let bus = folder().bus(&backend, config);
    bus.send(call("<x/><y/>")).expect_status(200);
    assert_eq!((backend.last().target(), backend.last().text()), ("/erp", envelope("")));
    bus.post("/t", envelope("")).expect_status(200);
    assert_eq!(bus.metric("wsmb_destination_requests_total", &[("destination", "erp")]), 2.0);
}

#[test]
fn steps_run_in_the_order_of_the_way_of_a_message() {
    let mark = |name: &str| format!("{{set: {{node: //trail, value: \"concat(//trail, '{name}')\"}}}}");
    let [a, b, c, d, e, f] = ["a", "b", "c", "d", "e", "f"].map(mark);
    let config = format!(
        "services: {{s: {{on_receive: {a}, request: {b}, to: {{url: BACKEND, on_send: {c}, on_receive: {d}}}, response: {e}, on_send: {f}}}}}"
    );
    assert_eq!(folder().bus(&Backend::echo(), &config).send(call("<trail/>")).element("trail").unwrap(), "abcdef");
}

#[test]
fn on_send_runs_on_the_buss_own_faults_too() {
    let backend = Backend::down();
    let bus = service(&backend, "on_send: {set: {header: X-Id, value: $id}}");
    for request in [call("<a/>"), call("<a>"), call("").with("Content-Type", "image/png")] {
        assert_eq!(bus.send(request.with("Idempotency-Key", "k")).header("X-Id"), Some("k"));
    }
}

#[test]
fn host_names_the_back_end_in_the_header_and_in_addressing() {
    let backend = Backend::ok();
    let bus = destination(&backend, "host: erp.example");
    bus.post("/s", envelope_with(&wsa("To", &format!("{}/s", bus.url())), "")).expect_status(200);
    assert_eq!(backend.last().header("Host"), Some("erp.example"));
    assert_has(backend.last().text(), ">http://erp.example/<");
}

#[test]
fn credentials_in_a_url_are_sent_as_basic_in_place_of_the_callers() {
    let backend = Backend::ok();
    let bus = Bus::start(format!("services: {{s: {{to: 'http://bus:p%40ss@{}/'}}}}", backend.address));
    bus.send(call("").with("Authorization", "Bearer t")).expect_status(200);
    assert_eq!(backend.last().header("Authorization"), Some("Basic YnVzOnBAc3M="));
}

#[test]
fn the_callers_query_is_passed_on_unless_the_url_has_its_own() {
    let backend = Backend::ok();
    let bus = folder().bus(&backend, "services: {open: {to: BACKEND/svc}, fixed: {to: 'BACKEND/svc?client=100'}}");
    for (path, expected) in [("/open?client=7", "/svc?client=7"), ("/fixed?client=7", "/svc?client=100")] {
        bus.post(path, envelope("")).expect_status(200);
        assert_eq!(backend.last().target(), expected);
    }
}

#[test]
fn a_destinations_contract_sets_the_version_and_refuses_what_it_lacks() {
    let backend = Backend::echo();
    let wsdl =
        Wsdl::new(&schema(&element("op", ""))).port("P", "soap12", &backend.url()).operation("Op", "op", "urn:v2");
    let bus = folder().file("b.wsdl", wsdl.text()).bus(&backend, "services: {s: {to: {url: BACKEND, wsdl: b.wsdl}}}");
    let reply = bus.post("/s", envelope_with(&wsa("Action", "urn:v1"), &op("")));
    assert_bytes(backend.last().body, envelope12_with(&wsa("Action", "urn:v2"), &op("")));
    assert_has(reply.text(), SOAP11);
    bus.send(call("<other/>")).expect_fault(500, "unknown-operation").expect_sent("no");
}

#[test]
fn an_operation_replaces_the_keys_that_it_names_and_inherits_the_rest() {
    let backend = Backend::ok();
    let keys = "wsdl: orders.wsdl, request: {set: {header: X-A, text: service}}, response: {remove: //done},
                operations: {GetStatus: {to: BACKEND/status, request: []}}";
    let bus = service(&backend, keys);
    assert_bytes(bus.send(call(GET_STATUS)).body, envelope(""));
    assert_eq!((backend.last().target(), backend.last().header("X-A")), ("/status", None));
    bus.send(call(&order(&["1"]))).expect_status(200);
    assert_eq!((backend.last().target(), backend.last().header("X-A")), ("/", Some("service")));
}

#[test]
fn a_message_goes_to_the_address_of_its_port() {
    let backend = Backend::ok();
    let at = |path| format!("{}/{path}", backend.url());
    let wsdl = Wsdl::new(&schema(&(element("op", "") + &element("admin", ""))))
        .port("Old", "soap", &at("old"))
        .operation("Op", "op", "")
        .port("New", "soap12", &at("new"))
        .operation("Op", "op", "")
        .port("Admin", "soap", &at("admin"))
        .operation("Admin", "admin", "")
        .port("Twin", "soap", &at("twin"))
        .operation("Op", "op", "");
    let bus = folder().file("s.wsdl", wsdl.text()).bus(&backend, "services: {s: {wsdl: s.wsdl}}");
    let published = bus.get("/s?wsdl").text();
    let url = bus.url();
    let paths = published.split(&url).skip(1).map(|rest| rest.split('"').next().unwrap());
    let requests = [envelope(&op("")), envelope12(&op("")), envelope("<admin xmlns='urn:t'/>"), envelope(&op(""))];
    paths.zip(requests).for_each(|(path, request)| drop(bus.post(path, request).expect_status(200)));
    let targets: Vec<_> = backend.requests().iter().map(|request| request.target().to_owned()).collect();
    assert_eq!(targets, ["/old", "/new", "/admin", "/twin"]);
}

#[test]
fn paths_ignore_case_and_the_most_exact_one_wins() {
    let backend = Backend::ok();
    let config =
        "services: {a: {from: [/Orders.asmx, /legacy/one], to: BACKEND/a}, b: {from: /legacy/*, to: BACKEND/b}}";
    let bus = folder().bus(&backend, config);
    for (path, expected) in [("/ORDERS.ASMX/", "/a"), ("/legacy/one", "/a"), ("/legacy/x/y", "/b"), ("/legacy", "/b")] {
        bus.post(path, envelope("")).expect_status(200);
        assert_eq!(backend.last().target(), expected, "{path}");
    }
    ["/a", "/legacyx"].iter().for_each(|path| drop(bus.post(path, envelope("")).expect_status(404)));
}

#[test]
fn a_bus_that_sends_to_itself_ends_the_loop() {
    let vacant = Backend::down();
    let config = format!(
        "listen: {0}\nadmin: {{listen: '127.0.0.1:0'}}\nservices: {{s: {{to: 'http://{0}/s'}}}}",
        vacant.address
    );
    let mut process = Folder::new().file("wsmb.yaml", config).spawn(&["run"]);
    process.word_after("metrics at ");
    Client::connect(vacant.address).send(call("<a/>")).expect_fault(500, "loop");
}
