//! `/api/triggers`: how each trigger stands, and overrides of their thresholds.

use std::sync::Arc;

use http::{Method, Request};
use hyper::body::Incoming;
use serde::{Deserialize, Serialize};
use wsmb_config::Bus;
use wsmb_config::switches::{Lever, Reach};
use wsmb_registry::trigger::{Status, Trigger};

use super::call::{Refusal, invalid, parameters, served, unknown};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    service: String,
    trigger: String,
    threshold: Option<String>,
}

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    status: Status,
    holds: Reach,
}

fn shown(bus: &Bus, trigger: &Arc<Trigger>) -> Shown {
    Shown { status: trigger.status(), holds: bus.switches.reach(&Lever::Threshold(trigger.clone())) }
}

pub async fn list(bus: &Bus) -> Vec<Shown> {
    bus.switches.refresh().await;
    bus.triggers().map(|trigger| shown(bus, trigger)).collect()
}

/// PUT overrides the file's threshold, and DELETE goes back to it.
pub async fn change(bus: &Bus, request: Request<Incoming>) -> Result<Shown, Refusal> {
    let Change { service, trigger: name, threshold } = parameters(&request)?;
    let all = &served(bus, &service)?.triggers;
    let trigger = all.iter().find(|trigger| trigger.name() == name);
    let trigger = trigger.ok_or_else(|| unknown("trigger", &name, all.iter().map(|trigger| trigger.name())))?;
    if threshold.is_some() != (request.method() == Method::PUT) {
        return Err(invalid("PUT needs a `threshold`, and DELETE takes none"));
    }
    bus.switches.set(&Lever::Threshold(trigger.clone()), threshold).await.map_err(invalid)?;
    Ok(shown(bus, trigger))
}
