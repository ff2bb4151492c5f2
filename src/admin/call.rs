//! What the API's resources have in common: typed parameters, and errors with a status.

use bytes::Bytes;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wsmb_config::{Bus, Served};
use wsmb_http::Reply;
use wsmb_pipeline::options::nearest;

use super::{error, json_reply};

pub struct Refusal(pub StatusCode, pub String);

pub fn invalid(cause: impl ToString) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, cause.to_string())
}

pub fn unknown<'k>(kind: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, format!("unknown {kind} `{name}`; {}", nearest(name, known)))
}

pub fn answer(result: Result<impl Serialize, Refusal>) -> Reply {
    match result {
        Ok(value) => json_reply(StatusCode::OK, &serde_json::json!(value)),
        Err(Refusal(status, cause)) => error(status, &cause),
    }
}

pub fn parameters<T: DeserializeOwned>(request: &Request<Incoming>) -> Result<T, Refusal> {
    serde_urlencoded::from_str(request.uri().query().unwrap_or("")).map_err(invalid)
}

/// The body of a call, within the limits of a message.
pub async fn body(bus: &Bus, body: Incoming) -> Option<Bytes> {
    let limits = &bus.site.bounds.limits;
    let read = tokio::time::timeout(limits.read_timeout.0, Limited::new(body, limits.message.0).collect()).await;
    Some(read.ok()?.ok()?.to_bytes())
}

pub fn served<'b>(bus: &'b Bus, name: &str) -> Result<&'b Served, Refusal> {
    let found = bus.served.iter().find(|served| *served.service.name == *name);
    found.ok_or_else(|| unknown("service", name, bus.served.iter().map(|served| &*served.service.name)))
}
