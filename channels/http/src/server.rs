//! Accepting connections, and letting them finish when the bus stops.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use rustls::ServerConfig;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use wsmb_security::tls::{ServerTls, explain};

use crate::conversation::{converse, linger};
use crate::pool::Pinned;
use crate::socket::Socket;

pub type Reply = Response<Full<Bytes>>;

pub trait Handler: Send + Sync + 'static {
    fn handle(&self, request: Request<Incoming>, peer: &Peer) -> impl Future<Output = Reply> + Send;
}

/// One caller's connection.
pub struct Peer {
    pub remote: SocketAddr,
    pub local: SocketAddr,
    /// The remote address as a header value.
    pub(crate) ip: HeaderValue,
    /// `http` or `https`.
    pub(crate) scheme: &'static str,
    /// The client certificate that the handshake accepted, in DER.
    pub(crate) certificate: OnceLock<Vec<u8>>,
    pub(crate) pinned: Pinned,
    pub(crate) socket: Socket,
}

pub fn text_reply(status: StatusCode, content_type: &'static str, text: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(text.into()));
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(4096)
}

/// What a listener gives the connections that it accepts.
#[derive(Clone, Default)]
pub struct Terms {
    pub tls: Option<ServerTls>,
    /// Bounds the wait for a request's headers, and for a caller to take more of its reply.
    pub patience: Duration,
}

impl Terms {
    fn admits_like(&self, other: &Self) -> bool {
        self.tls.as_ref().map(|tls| &tls.admits) == other.tls.as_ref().map(|tls| &tls.admits)
    }
}

/// Serves until `stop` changes, and returns when the requests in flight have been answered.
pub async fn serve<H: Handler>(
    listener: TcpListener,
    tls: Option<ServerTls>,
    handler: Arc<H>,
    patience: Duration,
    mut stop: watch::Receiver<bool>,
) {
    let (open, terms) = watch::channel(Terms { tls, patience });
    tokio::join!(serve_on(listener, handler, terms), async move {
        let _ = stop.changed().await;
        drop(open);
    });
}

/// Likewise on terms that can change, until their sender is dropped.
pub async fn serve_on<H: Handler>(listener: TcpListener, handler: Arc<H>, mut news: watch::Receiver<Terms>) {
    let (mut connections, mut terms) = (JoinSet::new(), news.borrow_and_update().clone());
    // Dropping it ends each connection after its present request.
    let mut open = watch::Sender::new(false);
    loop {
        tokio::select! {
            biased;
            changed = news.changed() => {
                if changed.is_err() {
                    break;
                }
                let before = std::mem::replace(&mut terms, news.borrow_and_update().clone());
                // A caller who would no longer get in must not stay by keeping its connection.
                if !terms.admits_like(&before) {
                    open = watch::Sender::new(false);
                }
            }
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => {
                    let tls = terms.tls.as_ref().map(|tls| tls.config.clone());
                    connections.spawn(welcome(stream, tls, handler.clone(), terms.patience, open.subscribe()));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop((listener, open));
    while connections.join_next().await.is_some() {}
}

async fn welcome<H: Handler>(
    stream: TcpStream,
    tls: Option<Arc<ServerConfig>>,
    handler: Arc<H>,
    patience: Duration,
    mut stop: watch::Receiver<bool>,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (remote, local) = (stream.peer_addr()?, stream.local_addr()?);
    let ip = HeaderValue::try_from(remote.ip().to_canonical().to_string()).map_err(io::Error::other)?;
    let (scheme, certificate) = (if tls.is_some() { "https" } else { "http" }, OnceLock::new());
    let peer = Peer { remote, local, ip, scheme, certificate, pinned: Pinned::default(), socket: Socket::new(stream) };
    let Some(tls) = tls else { return converse(&peer.socket, &peer, &*handler, patience, stop).await };
    // Boxed, so that a plain connection does not carry room for it.
    Box::pin(async {
        let handshake = tokio::select! {
            handshake = tokio::time::timeout(patience, TlsAcceptor::from(tls).accept(&peer.socket)) => handshake?,
            _ = stop.changed() => return Ok(()),
        };
        let stream = match handshake {
            Ok(stream) => stream,
            // A load balancer's probe connects and hangs up.
            Err(error) if error.kind() != io::ErrorKind::InvalidData => return Err(error),
            Err(error) => {
                tracing::info!(%remote, cause = explain(&error, false), "a TLS handshake failed");
                // The alert that says why must not be overtaken by a reset.
                return linger(&peer.socket).await;
            }
        };
        if let Some([own, ..]) = stream.get_ref().1.peer_certificates() {
            peer.certificate.get_or_init(|| own.to_vec());
        }
        converse(stream, &peer, &*handler, patience, stop).await
    })
    .await
}
