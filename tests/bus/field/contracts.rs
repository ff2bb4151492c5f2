//! Contracts as real services write them.

use crate::fixtures::*;
use crate::support::*;

const NUMBER: &str = r#"<xs:element name="n" type="xs:int"/>"#;

/// Starts a validating service on `s.wsdl`, which must take `good` and refuse `bad`.
#[track_caller]
fn assert_validates(files: Folder, good: &str, bad: &str) -> Bus {
    let backend = Backend::ok();
    let bus = files.service(&backend, "wsdl: s.wsdl, request: validate");
    bus.send(call(good)).expect_status(200);
    assert!(bus.send(call(bad)).fault_code().is_some());
    assert_eq!(backend.count(), 1);
    bus
}

fn rpc(usage: &str) -> String {
    Wsdl::simple("")
        .replace("style=\"document\"", "style=\"rpc\"")
        .replace("name=\"p\" element=\"t:op\"", "name=\"n\" type=\"xs:int\"")
        .replace("use=\"literal\"", &format!("use=\"{usage}\" namespace=\"urn:rpc\""))
}

#[test]
fn inline_schemas_import_each_other_without_a_location() {
    let user = schema(&format!(
        r#"<xs:import namespace="urn:u"/>{}"#,
        element("op", r#"<xs:element xmlns:u="urn:u" ref="u:n"/>"#)
    ));
    let files = folder().file("s.wsdl", Wsdl::simple(&(user + &schema(NUMBER).replace("urn:t", "urn:u"))));
    assert_validates(files, &op("<n xmlns='urn:u'>1</n>"), &op("<n xmlns='urn:u'>x</n>"));
}

#[test]
fn schemas_that_share_a_namespace_are_merged() {
    let import = |file| format!(r#"<xs:import namespace="urn:t" schemaLocation="{file}"/>"#);
    let types = format!("<xs:schema>{}{}{}</xs:schema>", import("a.xsd"), import("b.xsd"), import("./a.xsd"));
    let files = folder()
        .file("s.wsdl", Wsdl::simple(&types))
        .file("a.xsd", schema(NUMBER))
        .file("b.xsd", schema(&element("op", r#"<xs:element ref="t:n"/>"#)));
    assert_validates(files, &op("<t:n>1</t:n>"), &op("<t:n>x</t:n>"));
}

#[test]
fn an_ambiguous_content_model_loads_with_a_warning() {
    let ambiguous = element("either", r#"<xs:element name="a" minOccurs="0"/><xs:any processContents="lax"/>"#);
    let files = folder().file("s.wsdl", Wsdl::simple(&schema(&element("op", &format!("{NUMBER}{ambiguous}")))));
    let bus = assert_validates(files, &op("<n>1</n><either><a/></either>"), &op("<n>x</n><either><a/></either>"));
    assert_has(bus.log(), "WARN");
}

#[test]
fn standard_schemas_resolve_without_being_fetched() {
    let mirror = Backend::answering(Http::reply(404));
    let types = schema(&format!(
        r#"<xs:import namespace="http://www.w3.org/XML/1998/namespace" schemaLocation="{}/2001/xml.xsd"/>
<xs:element name="op"><xs:complexType><xs:attribute ref="xml:space"/></xs:complexType></xs:element>"#,
        mirror.url()
    ));
    let spaced = |value| format!("<t:op xmlns:t='urn:t' xml:space='{value}'/>");
    assert_validates(folder().file("s.wsdl", Wsdl::simple(&types)), &spaced("preserve"), &spaced("wide"));
}

#[test]
fn a_snapshot_lets_the_bus_start_while_the_back_end_is_down() {
    let mut backend = Backend::start(|request| match request.target() {
        "/moved?wsdl" => Http::reply(301).with("Location", "/svc?wsdl"),
        "/svc?wsdl" => Http::ok(Wsdl::simple(&schema(r#"<xs:include schemaLocation="op.xsd"/>"#))),
        "/op.xsd" => Http::ok(schema(&element("op", NUMBER))),
        _ => Http::ok(envelope("<done/>")),
    });
    let mut bus = service(&backend, "wsdl: 'BACKEND/moved?wsdl', request: validate");
    backend.stop();
    bus.restart();
    assert_has(bus.log(), "WARN");
    assert_has(bus.get("/s?wsdl").expect_status(200).text(), "urn:op");
    bus.send(call(&op("<n>x</n>"))).expect_fault(500, "invalid-message");
    backend.resume();
    bus.send(call(&op("<n>1</n>"))).expect_status(200);
}

#[test]
fn an_rpc_wrapper_comes_from_the_binding_for_samples_and_validation() {
    let files = folder().file("s.wsdl", rpc("literal"));
    let sample = files.run(&["sample", "s.wsdl", "Op"]).success();
    assert_has(&sample, "urn:rpc");
    let backend = Backend::ok();
    files.clone().service(&backend, "wsdl: s.wsdl, request: validate").post("/s", sample).expect_status(200);
    let wrapped = |value| format!("<r:Op xmlns:r='urn:rpc'><n>{value}</n></r:Op>");
    assert_validates(files, &wrapped("1"), &wrapped("x"));
}

#[test]
fn rpc_encoded_passes_with_all_its_multirefs() {
    let message = envelope("<r:Op xmlns:r='urn:rpc'><n href='#id0'/></r:Op><multiRef id='id0'>1</multiRef>");
    let backend = Backend::echo();
    let bus = folder().file("s.wsdl", rpc("encoded")).service(&backend, "wsdl: s.wsdl, operations: {Op: {}}");
    assert_bytes(bus.post("/s", &message).expect_status(200).body, message);
}

#[test]
fn validating_rpc_encoded_is_a_configuration_error_that_says_why() {
    let files =
        folder().file("s.wsdl", rpc("encoded")).file("wsmb.yaml", "services: {s: {wsdl: s.wsdl, request: validate}}");
    assert_has(files.run(&["check"]).failure(), "rpc/encoded, which cannot be validated");
}

#[test]
fn a_broken_schema_does_not_stop_plain_proxying() {
    let types = schema(r#"<xs:include schemaLocation="gone.xsd"/><xs:element name="op" type="t:Missing"/>"#);
    let backend = Backend::ok();
    let bus = folder().file("s.wsdl", Wsdl::simple(&types)).service(&backend, "wsdl: s.wsdl");
    bus.send(call(&op(""))).expect_status(200);
}
