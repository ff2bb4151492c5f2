//! `/api/detours`: which detours are on, and switching them.

use http::Request;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_config::Bus;
use wsmb_handlers::Switch;

use super::call::{Refusal, parameters, unknown};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    name: String,
    on: bool,
}

fn status(switch: &Switch) -> Value {
    json!({ "name": switch.name, "on": switch.is_on(), "start_on": switch.start_on })
}

pub fn list(bus: &Bus) -> Vec<Value> {
    bus.detours.iter().map(status).collect()
}

pub fn change(bus: &Bus, request: &Request<Incoming>) -> Result<Value, Refusal> {
    let Change { name, on } = parameters(request)?;
    let switch = bus.detours.iter().find(|own| own.name == name);
    let switch = switch.ok_or_else(|| unknown("detour", &name, bus.detours.iter().map(|own| own.name.as_str())))?;
    switch.turn(on);
    Ok(status(switch))
}
