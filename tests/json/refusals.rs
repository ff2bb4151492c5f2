//! JSON that is not taken, and what the caller learns.

use crate::*;

#[test]
fn an_error_points_into_the_json() {
    let backend = Backend::echo();
    let bus = facade(&backend, "");
    let digits = format!(r#"{{"amount":0.{}}}"#, "1".repeat(1_000_000));
    for (operation, body, pointer, reason) in [
        ("Values", r#"{"tag":["a",1]}"#, "/tag/1", "string"),
        ("Values", r#"{"tag":"a"}"#, "/tag", "array"),
        ("Values", r#"{"cuont":1}"#, "/cuont", "does not have"),
        ("Values", r#"{"count":null}"#, "/count", "integer"),
        ("Values", r#"{"count":1.0000000000000000000001}"#, "/count", "xs:int"),
        ("Values", r#"{"serial":"9223372036854775808"}"#, "/serial", "limit"),
        ("Values", r#"{"amount":"1,5"}"#, "/amount", "xs:decimal"),
        ("Values", r#"{"amount":1e-999999999}"#, "/amount", "digits"),
        ("Values", &digits, "/amount", "digits"),
        ("Values", r#"{"day":"2023-02-29"}"#, "/day", "xs:date"),
        ("Values", r#"{"colour":"blue"}"#, "/colour", "green"),
        ("Values", r#"{"file":"!"}"#, "/file", "base64"),
        ("Values", r#"{"code":"\u0000"}"#, "/code", "control character"),
        ("Values", r#"{"price":{"$value":1}}"#, "/price", "@currency"),
        ("Values", r#"{"price":{"$value":1,"@currency":"a","$value":2}}"#, "/price", "twice"),
        ("Values", r#"{"$headers":{"Security":""}}"#, "/$headers/Security", "does not have"),
        ("Values", r#"{"$any":["</x><x xmlns='urn:example'>"]}"#, "/$any/0", "well-formed"),
        ("Values", r#"{"$any":["<count>x</count>"]}"#, "/$any/0", "does not allow"),
        ("Values", r#"{"@a b='1' c":"x"}"#, "/@a b='1' c", "no place"),
        ("Values", r#"{"@xmlns":"urn:other"}"#, "/@xmlns", "no place"),
        ("Values", "[]", "", "object"),
        ("Shapes", "{}", "", "card"),
        ("Shapes", r#"{"card":"","iban":"","bic":""}"#, "/card", "does not fit"),
        ("Shapes", r#"{"card":"","party":[{"name":""}]}"#, "/party/0", "$type"),
        ("Shapes", r#"{"card":"","party":[{"$type":"Person","name":"","age":""}]}"#, "/party/0/age", "integer"),
        ("Shapes", r#"{"card":"","debit":[1],"$order":["debit","card"]}"#, "/$order", "no order"),
    ] {
        let problem = problem(bus.send(json_call(operation, body)), 400, "invalid-message");
        assert_eq!((&problem["errors"][0]["pointer"], &problem["sent"]), (&json!(pointer), &json!("no")), "{problem}");
        assert_has(problem["errors"][0]["detail"].as_str().unwrap(), reason);
    }
    assert_eq!(backend.count(), 0);
    assert!(bus.metric("wsmb_messages_total", &[("operation", "Shapes")]) > 0.0);
}

#[test]
fn what_is_not_json_is_refused() {
    let bus = facade(&Backend::echo(), "");
    assert_has(
        problem(bus.send(json_call("Values", "{\n\"code\":}")), 400, "bad-request")["detail"].to_string(),
        "line 2",
    );
    problem(bus.send(json_call("Values", "[".repeat(100_000))), 400, "limit-exceeded");
    problem(bus.send(json_call("Values", "").with_body(latin1("{\"code\":\"é\"}"))), 400, "bad-encoding");
    problem(bus.send(json_call("Values", "{}").with("Content-Type", "text/plain")), 415, "unsupported-media-type");
    problem(bus.send(json_call("Values", "{}").without("Content-Type")), 415, "unsupported-media-type");
    problem(bus.send(json_call("Values", " ")), 400, "bad-request");
    problem(bus.send(json_call("Values", "{\"\\")), 400, "bad-request");
    problem(bus.send(json_call("Nothing", "{}")), 404, "not-found");
    let reply = bus.get("/s/Values");
    assert_eq!(reply.header("Allow"), Some("POST"));
    problem(reply, 405, "method-not-allowed");
}

#[test]
fn a_mistake_deep_in_recursive_types_is_found_without_trying_every_path() {
    let party =
        (0..60).fold(json!({"$type": "Person"}), |owner, _| json!({"owner": owner, "name": "", "$type": "Firm"}));
    let reply = facade(&Backend::echo(), "").send(json_call("Shapes", json!({"card": "", "party": [party]})));
    assert_eq!(
        problem(reply, 400, "invalid-message")["errors"][0]["pointer"],
        format!("/party/0{}", "/owner".repeat(60))
    );
}

#[test]
fn a_branch_that_fails_late_is_not_tried_for_every_item() {
    let number = |name, more| format!(r#"<xs:element name="{name}" type="xs:int" {more}/>"#);
    let (a, end, b) = (number("a", r#"maxOccurs="unbounded""#), number("end", ""), number("b", ""));
    let choice = format!(r#"<xs:choice maxOccurs="unbounded"><xs:sequence>{a}{end}</xs:sequence>{b}</xs:choice>"#);
    let files = folder().file("a.wsdl", Wsdl::simple(&schema(&element("op", &choice))));
    let (backend, many) = (Backend::echo(), vec![1; 50_000]);
    let bus = files.service(&backend, "wsdl: a.wsdl, rest: true");
    problem(bus.send(json_call("Op", json!({"a": many, "b": many}))), 400, "invalid-message");
}

#[test]
fn the_deepest_reply_that_limits_can_allow_fails_only_its_own_call() {
    let nested = format!("{}{}", "<inner>".repeat(990), "</inner>".repeat(990));
    let backend = Backend::answering(Http::ok(envelope(&format!("<t:shapes xmlns:t='urn:t'>{nested}</t:shapes>"))));
    let bus =
        files().bus(&backend, "limits: {depth: 1000}\nservices: {s: {to: BACKEND, wsdl: types.wsdl, rest: true}}");
    let problem = problem(bus.send(json_call("Shapes", r#"{"card":""}"#)), 502, "bad-reply");
    assert_has(problem["detail"].to_string(), "256 levels");
}

#[test]
fn the_size_limit_and_the_memory_budget_hold_for_both_forms() {
    let (backend, service) = (Backend::echo(), "services: {s: {to: BACKEND, wsdl: types.wsdl, rest: true}}");
    let nulls = |count| json_call("Values", json!({"tag": vec![Value::Null; count]}));
    let bus = files().bus(&backend, &format!("limits: {{message: 64KiB}}\n{service}"));
    assert_has(problem(bus.send(nulls(5000)), 413, "too-large")["detail"].to_string(), "once converted");
    let bus = files().bus(&backend, &format!("limits: {{message: 1MiB, in_flight: 8MiB}}\n{service}"));
    problem(bus.send(nulls(150_000)), 413, "too-large");
    assert_eq!(backend.count(), 0);
}

#[test]
fn a_contract_without_a_json_form_is_a_configuration_error_that_says_why() {
    let check = |keys| {
        let files = files().file("encoded.wsdl", TYPES.replace("\"literal\"", "\"encoded\""));
        files
            .file("wsmb.yaml", format!("services: {{s: {{to: 'http://127.0.0.1:1', {keys}}}}}"))
            .run(&["check"])
            .failure()
    };
    assert_has(check("wsdl: encoded.wsdl, rest: true"), "rpc/encoded");
    assert_has(check("rest: true"), "needs a `wsdl`");
    assert_has(check("wsdl: types.wsdl, operations: {Add: {rest: /add}}"), "needs `rest: true`");
}

#[test]
fn an_attribute_under_two_keys_and_a_wrong_type_are_explained() {
    let backend = Backend::echo();
    let bus = facade(&backend, "");
    let twice = problem(bus.send(json_call("Values", r#"{"@a":"1","@{}a":"2"}"#)), 400, "invalid-message");
    assert_eq!(twice["errors"][0]["pointer"], "/@{}a");
    let party = json!({"$type": "Firm", "name": "a", "parent": {"$type": "trust", "name": "b"}});
    let reply = bus.send(json_call("Shapes", json!({"card": "a", "party": [party]})));
    assert_has(problem(reply, 400, "invalid-message")["detail"].as_str().unwrap(), "Trust");
}
