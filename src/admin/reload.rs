//! `/api/reload`.

use http::{Method, Request, StatusCode};
use hyper::body::Incoming;
use serde_json::json;
use wsmb_http::Reply;

use super::{NO_SUCH_RESOURCE, error, json_reply};
use crate::reload::{Current, Wishes};

pub async fn handle(current: &Current, request: Request<Incoming>) -> Reply {
    match (request.method(), serde_urlencoded::from_str(request.uri().query().unwrap_or(""))) {
        (&Method::GET, _) => json_reply(StatusCode::OK, &json!(current.last_reload())),
        (&Method::POST, Ok(wishes)) => reload(current, wishes).await,
        (&Method::POST, Err(cause)) => error(StatusCode::BAD_REQUEST, &cause.to_string()),
        _ => error(StatusCode::NOT_FOUND, NO_SUCH_RESOURCE),
    }
}

async fn reload(current: &Current, wishes: Wishes) -> Reply {
    let Some(report) = current.reload(wishes).await else {
        return error(StatusCode::SERVICE_UNAVAILABLE, "the bus is stopping");
    };
    let mut answer = json!(report);
    if report.ok {
        return json_reply(StatusCode::OK, &answer);
    }
    answer["error"] = format!("not reloaded; the bus goes on as it was\n{}", report.errors.join("\n")).into();
    json_reply(StatusCode::UNPROCESSABLE_ENTITY, &answer)
}
