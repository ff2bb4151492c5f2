//! `/api/aggregates` and `/api/mirror`.

use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_config::{Bus, MirrorReport};
use wsmb_reliability::operator::Operator;

use super::call::{Refusal, parameters, served};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    after: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Choice {
    service: Option<String>,
}

pub async fn aggregates(bus: &Bus, request: Request<Incoming>) -> Result<Value, Refusal> {
    let Page { after } = parameters(&request)?;
    let Ok(operator) = Operator::of(&bus.layer) else { return Ok(json!({ "aggregates": [], "after": null })) };
    let page = operator.aggregates(after.unwrap_or(0)).await;
    page.map_err(|error| Refusal(StatusCode::SERVICE_UNAVAILABLE, error.to_string()))
}

/// The report of each service that has a mirror. DELETE starts them afresh.
pub fn mirror(bus: &Bus, request: &Request<Incoming>) -> Result<Value, Refusal> {
    let Choice { service } = parameters(request)?;
    let chosen = service.map(|name| served(bus, &name)).transpose()?.map_or(&bus.served[..], std::slice::from_ref);
    let reports = chosen.iter().filter_map(|served| {
        let report = MirrorReport::kept(&bus.lasting.keeper, &served.service.name);
        if request.method() == Method::DELETE {
            report.clear();
        }
        let operations = json!(report.operations());
        (operations != json!([])).then(|| json!({ "service": served.service.name, "operations": operations }))
    });
    Ok(reports.collect())
}
