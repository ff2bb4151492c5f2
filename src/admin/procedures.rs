//! `/api/procedures`: the instances of procedures, for `wsmb procedures` and the console.

use std::collections::BTreeMap;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::Value;
use wsmb_config::Bus;
use wsmb_procedures::operator::{Error, Operator, Order};

use super::NO_SUCH_RESOURCE;
use super::call::{self, Refusal, invalid, parameters};

pub const ROOT: &str = "/api/procedures";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancellation {
    undo: Option<bool>,
}

/// It is the call's body, since its values are no more for a log than a message is.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Resumption {
    set: BTreeMap<String, String>,
    skip: bool,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Invalid(_) => StatusCode::BAD_REQUEST,
            Error::Unknown => StatusCode::NOT_FOUND,
            Error::Refused(_) => StatusCode::CONFLICT,
            Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self(status, error.to_string())
    }
}

pub async fn handle(bus: &Bus, request: Request<Incoming>) -> Result<Value, Refusal> {
    let operator = Operator { procedures: &bus.procedures, layer: &bus.layer };
    let (method, path) = (request.method().clone(), request.uri().path()[ROOT.len()..].to_owned());
    let number = |text: &str| text.parse().map_err(|_| Error::Unknown);
    Ok(match (method.as_str(), &path.split('/').collect::<Vec<_>>()[..]) {
        ("GET", [""]) => operator.summary().await?,
        ("GET", ["", "instances"]) => operator.list(&parameters(&request)?).await?,
        ("GET", ["", "instances", id]) => operator.show(number(id)?).await?,
        ("POST", ["", "instances", id, "cancel"]) => {
            let Cancellation { undo } = parameters(&request)?;
            operator.order(number(id)?, &Order::Cancel { undo: undo.unwrap_or(true) }).await?
        }
        ("POST", ["", "instances", id, "resume"]) if request.uri().query().is_none_or(str::is_empty) => {
            let body = call::body(bus, request.into_body()).await;
            let Resumption { set, skip } = match body
                .ok_or_else(|| invalid("the body is too large, or did not arrive"))?
            {
                body if body.is_empty() => Resumption::default(),
                body => serde_json::from_slice(&body).map_err(|_| invalid("the body is JSON, with `set` or `skip`"))?,
            };
            operator.order(number(id)?, &Order::Resume { set, skip }).await?
        }
        _ => return Err(Refusal(StatusCode::NOT_FOUND, NO_SUCH_RESOURCE.into())),
    })
}
