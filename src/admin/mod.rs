//! The admin port: health and metrics for anyone, and `/api/` for the holder of the token.

mod observe;
mod queue;
mod reload;
pub mod token;

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, Request, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};
use tokio::sync::watch;
use wsmb_http::{Handler, Peer, Reply, text_reply};

use crate::reload::Current;

pub struct Admin {
    current: Current,
    stopping: watch::Receiver<bool>,
}

impl Admin {
    pub fn new(current: Current, stopping: watch::Receiver<bool>) -> Self {
        Self { current, stopping }
    }

    async fn api(&self, request: Request<Incoming>) -> Reply {
        if !self.current.admits(request.headers()) {
            let mut reply = error(StatusCode::UNAUTHORIZED, "send the admin token as `Authorization: Bearer TOKEN`");
            reply.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return reply;
        }
        match (request.method(), request.uri().path()) {
            (_, path) if path.starts_with("/api/queue/") => queue::handle(&self.current.bus(), request).await,
            (_, path) if observe::owns(path) => {
                let observatory = self.current.bus().lasting.observatory.clone();
                observe::handle(&observatory, request.method(), request.uri()).await
            }
            (_, "/api/reload") => reload::handle(&self.current, request).await,
            (&Method::GET, "/api/services") => json_reply(StatusCode::OK, &self.services()),
            _ => error(StatusCode::NOT_FOUND, "the API has no such resource"),
        }
    }

    fn services(&self) -> Value {
        let bus = self.current.bus();
        let services = bus.served.iter().map(|served| {
            let operations = served.service.admission.contract.as_ref().map(|contract| contract.operation_names());
            json!({ "name": served.service.name, "paths": served.paths, "queues": served.queues, "destinations": served.destinations, "operations": operations })
        });
        services.collect()
    }
}

impl Handler for Admin {
    async fn handle(&self, request: Request<Incoming>, _: &Peer) -> Reply {
        let plain = |status, text: &'static str| text_reply(status, "text/plain; charset=utf-8", text);
        if request.uri().path().starts_with("/api/") {
            return self.api(request).await;
        }
        match request.uri().path() {
            "/healthz" => plain(StatusCode::OK, "alive\n"),
            "/readyz" if *self.stopping.borrow() => plain(StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
            "/readyz" => plain(StatusCode::OK, "ready\n"),
            "/metrics" => {
                let bus = self.current.bus();
                bus.layer.measure().await;
                text_reply(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", bus.site.metrics.render())
            }
            _ => plain(StatusCode::NOT_FOUND, "this is wsmb's admin port: try /healthz, /readyz or /metrics\n"),
        }
    }
}

fn json_reply(status: StatusCode, value: &Value) -> Reply {
    text_reply(status, "application/json", format!("{value}\n"))
}

fn error(status: StatusCode, message: &str) -> Reply {
    json_reply(status, &json!({ "error": message }))
}
