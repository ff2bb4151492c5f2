//! The configuration that is in force.

use std::sync::Arc;

use http::{HeaderMap, Request};
use hyper::body::Incoming;
use tokio::sync::{mpsc, oneshot, watch};
use wsmb_config::Bus;
use wsmb_http::{Handler, Peer, Reply};

use super::{Order, Report, Wishes};
use crate::admin::token::Token;

#[derive(Clone)]
pub struct Current {
    bus: watch::Sender<Arc<Bus>>,
    token: watch::Sender<Token>,
    orders: mpsc::Sender<Order>,
    report: watch::Receiver<Arc<Report>>,
}

impl Current {
    pub(super) fn new(bus: Arc<Bus>, orders: mpsc::Sender<Order>, report: watch::Receiver<Arc<Report>>) -> Self {
        let token = watch::Sender::new(Token::new(bus.token.as_deref(), &bus.folder));
        Self { bus: watch::Sender::new(bus), token, orders, report }
    }

    pub(super) fn set(&self, bus: Arc<Bus>) {
        let before = self.bus.send_replace(bus.clone());
        if (&before.token, &before.folder) != (&bus.token, &bus.folder) {
            self.token.send_replace(Token::new(bus.token.as_deref(), &bus.folder));
        }
    }

    /// `None` if the bus is stopping.
    pub async fn reload(&self, wishes: Wishes) -> Option<Arc<Report>> {
        let (answer, report) = oneshot::channel();
        self.orders.send(Order { by: "api", wishes, answer: Some(answer) }).await.ok()?;
        report.await.ok()
    }

    pub fn last_reload(&self) -> Arc<Report> {
        self.report.borrow().clone()
    }

    /// Hold it for one request at most: a former configuration is not let go while anyone does.
    pub fn bus(&self) -> Arc<Bus> {
        self.bus.borrow().clone()
    }

    /// Whether a request has the admin token.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        self.token.borrow().admits(headers)
    }
}

/// A request is served to its end by the configuration that it began with.
impl Handler for Current {
    async fn handle(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        self.bus().site.handle(request, peer).await
    }
}
