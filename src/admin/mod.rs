//! The admin port: health, metrics and the console's files for anyone, and `/api/` for the holder of the token.

mod activity;
pub mod audit;
mod call;
mod detours;
mod flows;
mod nodes;
mod observe;
mod procedures;
mod queue;
mod registry;
mod reload;
mod send;
pub mod token;
mod triggers;

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, Method, Request, StatusCode};
use hyper::body::Incoming;
use serde_json::{Value, json};
use tokio::sync::watch;
use wsmb_config::topology::Topology;
use wsmb_http::{Handler, Peer, Reply, text_reply};

use crate::console::{self, Links};
use crate::reload::Current;
use activity::Activity;
use call::answer;
use token::bearer;

const NO_SUCH_RESOURCE: &str = "the API has no such resource, or not for this method";

pub struct Admin {
    current: Current,
    stopping: watch::Receiver<bool>,
    activity: Activity,
    links: Links,
}

impl Admin {
    pub fn new(current: Current, stopping: watch::Receiver<bool>) -> Self {
        Self { activity: Activity::record(current.clone()), links: Links::default(), current, stopping }
    }

    async fn api(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        if !self.current.admits(request.headers()) {
            let mut reply = error(StatusCode::UNAUTHORIZED, "send the admin token as `Authorization: Bearer TOKEN`");
            reply.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return reply;
        }
        let entry = audit::Entry::begin(&request, peer.remote);
        let reply = self.resource(request).await;
        if let Some(entry) = entry {
            entry.end(&reply);
        }
        reply
    }

    async fn resource(&self, request: Request<Incoming>) -> Reply {
        // A call that waits, as a tap's does, must not hold on to a configuration.
        let bus = || self.current.bus();
        match (request.method(), request.uri().path()) {
            (_, path) if path.starts_with("/api/queue/") => queue::handle(&bus(), request).await,
            (_, path) if observe::owns(path) => {
                let observatory = bus().lasting.observatory.clone();
                observe::handle(&observatory, request.method(), request.uri()).await
            }
            (_, path) if path.starts_with(registry::ROOT) => registry::handle(&bus(), request).await,
            (_, path) if path.starts_with(procedures::ROOT) => answer(procedures::handle(&bus(), request).await),
            (_, "/api/reload") => reload::handle(&self.current, request).await,
            (&Method::GET, "/api/services") => json_reply(StatusCode::OK, &self.services()),
            (&Method::GET, "/api/nodes") => answer(Ok(nodes::list(&bus()).await)),
            (&Method::GET, "/api/topology") => answer(Ok(Topology::of(&bus()))),
            (&Method::GET, "/api/activity") => answer(self.activity.operations(&bus(), &request)),
            (&Method::GET, "/api/activity/nodes") => answer(self.activity.nodes(&bus(), &request)),
            (&Method::GET, "/api/validation") => answer(activity::validation(&bus(), &request)),
            (&Method::GET, "/api/triggers") => answer(Ok(triggers::list(&bus()).await)),
            (&Method::PUT | &Method::DELETE, "/api/triggers") => answer(triggers::change(&bus(), request).await),
            (&Method::GET, "/api/aggregates") => answer(flows::aggregates(&bus(), request).await),
            (&Method::GET | &Method::DELETE, "/api/mirror") => answer(flows::mirror(&bus(), &request)),
            (&Method::GET, "/api/detours") => answer(Ok(detours::list(&bus()).await)),
            (&Method::PUT, "/api/detours") => answer(detours::change(&bus(), request).await),
            (&Method::GET, "/api/sample") => answer(send::sample(&bus(), &request)),
            (&Method::POST, "/api/send") => answer(send::send(&bus(), request).await),
            (&Method::POST, "/api/link") => answer(Ok(json!({ "link": self.links.make(bearer(request.headers())) }))),
            _ => error(StatusCode::NOT_FOUND, NO_SUCH_RESOURCE),
        }
    }

    fn sign_in(&self, request: &Request<Incoming>) -> Reply {
        match self.links.redeem(bearer(request.headers())) {
            Some(token) => json_reply(StatusCode::OK, &json!({ "token": token })),
            None => error(StatusCode::FORBIDDEN, "This link has been used, or is more than an hour old."),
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

    async fn page(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        let plain = |status, text: &'static str| text_reply(status, "text/plain; charset=utf-8", text);
        if request.uri().path().starts_with("/api/") {
            return self.api(request, peer).await;
        }
        match request.uri().path() {
            "/healthz" => plain(StatusCode::OK, "alive\n"),
            "/readyz" if *self.stopping.borrow() => plain(StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
            "/readyz" => plain(StatusCode::OK, "ready\n"),
            "/metrics" => {
                let bus = self.current.bus();
                bus.layer.measure().await;
                bus.procedures.measure(&bus.layer).await;
                text_reply(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", bus.site.metrics.render())
            }
            "/console/sign-in" if request.method() == Method::POST => self.sign_in(&request),
            path => console::file(path).unwrap_or_else(|| {
                plain(StatusCode::NOT_FOUND, "this is wsmb's admin port: try /, /healthz, /readyz or /metrics\n")
            }),
        }
    }
}

impl Handler for Admin {
    async fn handle(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        console::guard(self.page(request, peer).await)
    }
}

fn json_reply(status: StatusCode, value: &Value) -> Reply {
    text_reply(status, "application/json", format!("{value}\n"))
}

fn error(status: StatusCode, message: &str) -> Reply {
    json_reply(status, &json!({ "error": message }))
}
