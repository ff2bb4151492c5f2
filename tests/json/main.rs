//! JSON callers, JSON back ends, and JSON Schemas.

mod back_ends;
mod calling;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod mapping;
mod refusals;
mod round_trip;
mod routes;
mod schemas;
#[path = "../bus/support/mod.rs"]
mod support;

use fixtures::*;
use serde_json::{Value, json};
use support::*;

const TYPES: &str = include_str!("types.wsdl");

fn files() -> Folder {
    folder().file("types.wsdl", TYPES)
}

/// The operations of types.wsdl below `/s`.
#[track_caller]
fn facade(backend: &Backend, keys: &str) -> Bus {
    files().service(backend, &format!("wsdl: types.wsdl, rest: true, {keys}"))
}

fn json_request(method: &str, target: &str, body: impl ToString) -> Http {
    Http::request(method, target).with("Content-Type", "application/json").with_body(body.to_string())
}

fn json_call(operation: &str, body: impl ToString) -> Http {
    json_request("POST", &format!("/s/{operation}"), body)
}

fn values(content: &str) -> String {
    let instance = "xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'";
    envelope(&format!("<t:values xmlns:t='urn:t' {instance}>{content}</t:values>"))
}

#[track_caller]
fn problem(reply: Http, status: u16, code: &str) -> Value {
    assert_eq!((reply.status(), reply.header("Content-Type")), (status, Some("application/problem+json")), "{reply:?}");
    let problem = reply.json();
    assert_eq!((&problem["status"], &problem["code"]), (&json!(status), &json!(code)), "{problem}");
    assert_eq!(problem["type"], format!("urn:wsmb:fault:{code}"));
    problem
}

#[test]
fn generated_messages_survive_the_round_trip() {
    let (checked, generated) = round_trip::check(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/json/types.wsdl"), 150);
    assert!(checked * 10 > generated * 8, "only {checked} of {generated} were valid to begin with");
}
