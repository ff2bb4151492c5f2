//! The configuration that is in force.

use std::sync::Arc;

use http::{HeaderMap, Request};
use hyper::body::Incoming;
use tokio::sync::watch;
use wsmb_config::Bus;
use wsmb_http::{Handler, Peer, Reply};

use crate::admin::token::Token;

#[derive(Clone)]
pub struct Current(watch::Sender<(Arc<Bus>, Token)>);

impl Current {
    pub fn new(bus: Arc<Bus>) -> Self {
        let token = Token::new(bus.token.as_deref(), &bus.folder);
        Self(watch::Sender::new((bus, token)))
    }

    /// Hold it for one request at most: a former configuration is not let go while anyone does.
    pub fn bus(&self) -> Arc<Bus> {
        self.0.borrow().0.clone()
    }

    /// Whether a request has the admin token.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        self.0.borrow().1.admits(headers)
    }
}

/// A request is served to its end by the configuration that it began with.
impl Handler for Current {
    async fn handle(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        self.bus().site.handle(request, peer).await
    }
}
