//! `/api/detours`: which detours are on, and switching them.

use http::Request;
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_config::Bus;
use wsmb_config::switches::Lever;
use wsmb_handlers::Switch;

use super::call::{Refusal, invalid, parameters, unknown};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    name: String,
    on: bool,
}

fn status(bus: &Bus, switch: &Switch) -> Value {
    let holds = bus.switches.reach(&Lever::Detour(switch.clone()));
    json!({ "name": switch.name, "on": switch.is_on(), "start_on": switch.start_on, "holds": holds })
}

pub async fn list(bus: &Bus) -> Vec<Value> {
    bus.switches.refresh().await;
    bus.detours.iter().map(|switch| status(bus, switch)).collect()
}

pub async fn change(bus: &Bus, request: Request<Incoming>) -> Result<Value, Refusal> {
    let Change { name, on } = parameters(&request)?;
    let switch = bus.detours.iter().find(|own| own.name == name);
    let switch = switch.ok_or_else(|| unknown("detour", &name, bus.detours.iter().map(|own| own.name.as_str())))?;
    bus.switches.set(&Lever::Detour(switch.clone()), Some(on.to_string())).await.map_err(invalid)?;
    Ok(status(bus, switch))
}
