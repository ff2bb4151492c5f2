//! The listeners. One whose address stays in the configuration is never closed.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use wsmb_config::Listener;
use wsmb_http::{Handler, Terms};

pub(super) struct Ports<H> {
    handler: Arc<H>,
    /// How an operator chooses their addresses.
    keys: &'static str,
    open: Vec<Port>,
    tasks: JoinSet<()>,
}

/// It closes when its last clone is dropped.
#[derive(Clone)]
struct Port {
    written: SocketAddr,
    bound: SocketAddr,
    terms: watch::Sender<Terms>,
}

/// The listeners of a configuration, each with its socket if that is new.
pub(super) struct Bound(Vec<(Listener, Port, Option<TcpListener>)>);

impl<H: Handler> Ports<H> {
    pub fn new(handler: H, keys: &'static str) -> Self {
        Self { handler: Arc::new(handler), keys, open: Vec::new(), tasks: JoinSet::new() }
    }

    pub fn bind(&self, wanted: &[Listener]) -> Result<Bound> {
        let mut unused = self.open.clone();
        let bind =
            |own: &Listener| match unused.iter().position(|port| [port.written, port.bound].contains(&own.address)) {
                Some(index) => Ok((own.clone(), Port { written: own.address, ..unused.remove(index) }, None)),
                None => self.bind_new(own.address).map(|(port, socket)| (own.clone(), port, Some(socket))),
            };
        wanted.iter().map(bind).collect::<Result<_>>().map(Bound)
    }

    fn bind_new(&self, written: SocketAddr) -> Result<(Port, TcpListener)> {
        let socket = wsmb_http::bind(written).with_context(|| {
            match self.open.iter().find(|port| port.bound.port() == written.port()) {
                Some(own) => {
                    format!("cannot listen on {written} while the bus does on {}; that takes a restart", own.bound)
                }
                None => format!("cannot listen on {written} (choose another with {})", self.keys),
            }
        })?;
        Ok((Port { written, bound: socket.local_addr()?, terms: watch::Sender::default() }, socket))
    }

    /// Those that are not among `bound` close, and answer the requests that they have.
    pub fn adopt(&mut self, bound: Bound, patience: Duration) {
        while self.tasks.try_join_next().is_some() {}
        self.open.clear();
        for (listener, port, socket) in bound.0 {
            port.terms.send_replace(Terms { tls: listener.tls, patience });
            if let Some(socket) = socket {
                self.tasks.spawn(wsmb_http::serve_on(socket, self.handler.clone(), port.terms.subscribe()));
            }
            self.open.push(port);
        }
    }

    pub async fn close(&mut self) {
        self.open.clear();
        while self.tasks.join_next().await.is_some() {}
    }

    pub fn roots(&self) -> Vec<String> {
        let scheme = |port: &Port| if port.terms.borrow().tls.is_some() { "https" } else { "http" };
        self.open.iter().map(|port| format!("{}://{}", scheme(port), port.bound)).collect()
    }

    pub fn first(&self) -> SocketAddr {
        self.open[0].bound
    }
}
