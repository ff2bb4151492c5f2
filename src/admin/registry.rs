//! `/api/registry/`: types, offers and federations.

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, StatusCode};
use hyper::body::Incoming;
use wsmb_config::Bus;
use wsmb_http::{Reply, text_reply};
use wsmb_registry::trade::api;

use super::{call, error};

pub const ROOT: &str = "/api/registry/";

pub async fn handle(bus: &Bus, request: Request<Incoming>) -> Reply {
    let (head, body) = request.into_parts();
    let Some(body) = call::body(bus, body).await else {
        return error(StatusCode::PAYLOAD_TOO_LARGE, "the body is too large, or did not arrive");
    };
    let (path, query) = (&head.uri.path()[ROOT.len()..], head.uri.query().unwrap_or(""));
    let request = api::Request { method: &head.method, path, query, headers: &head.headers, body: &body };
    let answer = bus.registry.answer(request).await;
    let mut reply = text_reply(answer.status, "application/octet-stream", answer.body);
    if let Ok(media_type) = HeaderValue::try_from(answer.media_type) {
        reply.headers_mut().insert(CONTENT_TYPE, media_type);
    }
    reply
}
