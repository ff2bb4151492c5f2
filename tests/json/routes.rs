//! Operations with their own method and path, and the OpenAPI document.

use crate::*;

const OWN: &str = "operations: {Values: {rest: {method: GET, path: '/things/{code}'}}, Add: {rest: {method: PUT, path: '/sums/{a}'}}}";

#[test]
fn the_path_and_the_query_give_the_values() {
    let backend = Backend::echo();
    let bus = facade(&backend, OWN);
    let reply = bus.get("/Things/007%2F%22?tag=a+b&count=3&flag=true").expect_status(200);
    assert_eq!(reply.json(), json!({"code": "007/\"", "tag": ["a b"], "count": 3, "flag": true}));
    assert_eq!(reply.header("Cache-Control"), Some("no-store"));
    for (query, pointer) in [("count=x", "/count"), ("count=1&count=2", "/count"), ("code=b", "/code"), ("x=1", "/x")] {
        assert_eq!(
            problem(bus.get(&format!("/things/a?{query}")), 400, "invalid-message")["errors"][0]["pointer"],
            pointer
        );
    }
    let money = json!({"@currency": "EUR", "$value": 2});
    assert_eq!(bus.send(json_request("PUT", "/sums/1", json!({"b": money}))).json(), json!({"a": 1, "b": money}));
}

#[test]
fn no_web_page_can_make_a_browser_call_an_operation() {
    let backend = Backend::echo();
    let bus = facade(&backend, OWN);
    let from = |name, value| Http::get("/things/a").with(name, value).with("Accept", "application/json");
    for request in [from("User-Agent", "Mozilla/5.0"), from("Sec-Fetch-Site", "cross-site"), from("Origin", "null")] {
        problem(bus.send(request), 403, "forbidden");
    }
    assert_eq!(bus.send(Http::request("OPTIONS", "/things/a")).header("Access-Control-Allow-Origin"), None);
    assert_eq!(backend.count(), 0);
    bus.send(from("User-Agent", "Mozilla/5.0").with("X-Requested-With", "app")).expect_status(200);
}

#[test]
fn an_operation_can_share_the_path_of_its_own_service() {
    let backend = Backend::echo();
    let bus = facade(&backend, "operations: {Values: {rest: {method: GET, path: /s}}, Shapes: {rest: /s}}");
    assert_eq!(bus.get("/s?count=1").json(), json!({"count": 1}));
    assert_eq!(bus.send(json_request("POST", "/s", r#"{"card":"a"}"#)).json(), json!({"card": "a"}));
    assert_has(bus.get("/s?wsdl").text(), "<definitions");
    assert_bytes(bus.post("/s", values("")).body, values(""));
}

#[test]
fn a_path_that_collides_or_does_not_fit_is_a_configuration_error() {
    let other = |path| format!("o: {{from: {path}, to: 'http://127.0.0.1:1'}},");
    for (before, operations, after, cause) in [
        ("", "Values: {rest: /s/shapes/}, Add: {rest: /s/Shapes}", "", "collides with POST /s/Shapes"),
        ("", "Values: {rest: /a}, Add: {rest: /A}", "", "collides with POST /a"),
        ("", "Values: {rest: '/a/{code}'}, Add: {rest: '/{a}/b'}", "", "collides with POST /a/{code}"),
        (&*other("/a/b"), "Values: {rest: '/a/{code}'}", "", "the service `o`"),
        ("", "", &*other("/s/values"), "belongs to the service `s`"),
        ("", "Values: {rest: '/a/{cod}'}", "", "code"),
        ("", "Add: {rest: {method: GET, path: /a}}", "", "a URL cannot hold"),
    ] {
        let own = format!("wsdl: types.wsdl, to: 'http://127.0.0.1:1', rest: true, operations: {{{operations}}}");
        let files = files().file("wsmb.yaml", format!("services: {{{before} s: {{{own}}}, {after}}}"));
        assert_has(files.run(&["check"]).failure(), cause);
    }
}

#[test]
fn the_openapi_document_has_every_route_and_the_callers_own_address() {
    let backend = Backend::echo();
    let bus = facade(&backend, OWN);
    let document = bus.send(Http::get("/s/openapi.json").with("Host", "bus.test")).expect_status(200).json();
    assert_eq!((&document["openapi"], &document["servers"][0]["url"]), (&json!("3.1.0"), &json!("http://bus.test")));
    let paths = Vec::from_iter(document["paths"].as_object().unwrap().keys());
    assert_eq!(paths, ["/things/{code}", "/sums/{a}", "/s/Values", "/s/Shapes", "/s/Add", "/s/Notify"]);
    let put = &document["paths"]["/sums/{a}"]["put"];
    assert_eq!((&put["operationId"], &put["parameters"][0]["in"]), (&json!("Add"), &json!("path")));
    assert_eq!(put["requestBody"]["content"]["application/json"]["schema"]["required"], json!(["b"]));
}

#[test]
fn the_body_may_repeat_a_value_of_the_path_but_not_contradict_it() {
    let backend = Backend::echo();
    let bus = facade(&backend, OWN);
    let put = |a| bus.send(json_request("PUT", "/sums/1", json!({"a": a, "b": {"@currency": "EUR", "$value": 2}})));
    assert_eq!(put(1).expect_status(200).json()["a"], 1);
    let error = json!({"pointer": "/a", "detail": "the value differs from that in the URL"});
    assert_eq!(problem(put(2), 400, "invalid-message")["errors"][0], error);
}
