//! `/api/triggers`: how each trigger stands, and overrides of their thresholds.

use http::{Method, Request};
use hyper::body::Incoming;
use serde::Deserialize;
use wsmb_config::Bus;
use wsmb_registry::trigger::Status;

use super::call::{Refusal, invalid, parameters, served, unknown};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    service: String,
    trigger: String,
    threshold: Option<String>,
}

pub fn list(bus: &Bus) -> Vec<Status> {
    bus.triggers().map(|trigger| trigger.status()).collect()
}

/// PUT overrides the file's threshold, and DELETE goes back to it.
pub fn change(bus: &Bus, request: &Request<Incoming>) -> Result<Status, Refusal> {
    let Change { service, trigger: name, threshold } = parameters(request)?;
    let all = &served(bus, &service)?.triggers;
    let trigger = all.iter().find(|trigger| trigger.name() == name);
    let trigger = trigger.ok_or_else(|| unknown("trigger", &name, all.iter().map(|trigger| trigger.name())))?;
    if threshold.is_some() != (request.method() == Method::PUT) {
        return Err(invalid("PUT needs a `threshold`, and DELETE takes none"));
    }
    trigger.override_threshold(threshold.as_deref()).map_err(invalid)?;
    Ok(trigger.status())
}
