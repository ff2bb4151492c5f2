//! Sending a message to an `http://` or `https://` URL.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONNECTION, CONTENT_ENCODING, CONTENT_LENGTH, HOST, WWW_AUTHENTICATE};
use http::response::Parts;
use http::uri::Authority;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use tokio::time::{Instant, timeout_at};
use url::{Position, Url};
use wsmb_pipeline::headers::tokens;
use wsmb_pipeline::{
    Call, Code, Destination, Direction, Failure, Message, Outcome, Received, Resent, Sent, decompress,
    has_connection_auth,
};

use wsmb_security::credentials::basic;
use wsmb_security::tls::{ClientTls, explain, is_refused_certificate};

use crate::body::{self, BodyError};
use crate::connect::{Link, Origin};
use crate::pool::{Pinned, Pool};
use crate::socket::join_burst;
use crate::{headers, spelling};

/// A request on a connection that the back end is just closing ends in doubt. Servers wait longer than this.
const SAFE_IDLE: Duration = Duration::from_millis(900);
/// Where a doubt is settled by sending again.
const IDEMPOTENT_IDLE: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Settings {
    /// In place of the URL's host, for the Host header and the certificate.
    pub host: Option<String>,
    pub timeout: Duration,
    pub idempotent: bool,
    pub keep_alive: bool,
    pub charset: Option<Arc<str>>,
    pub tls: Option<Arc<ClientTls>>,
}

pub struct HttpDestination {
    origin: Origin,
    target: Uri,
    host: HeaderValue,
    address: String,
    credentials: Option<HeaderValue>,
    settings: Settings,
    pub(crate) pool: Arc<Pool>,
}

impl HttpDestination {
    pub fn new(url: &Url, settings: Settings) -> Result<Self, &'static str> {
        let bare = |host: &str| host.trim_matches(['[', ']']).to_owned();
        let host = settings.host.as_deref().unwrap_or(&url[Position::BeforeHost..Position::AfterPort]);
        let authority: Authority =
            host.parse().map_err(|_| "the host must be a name or an address, with or without a port")?;
        let tls_name = (url.scheme() == "https").then(|| bare(authority.host()).try_into()).transpose();
        let tls_name = tls_name.map_err(|_| "no certificate can hold that host name")?;
        let port = url.port_or_known_default().ok_or("the URL needs a port")?;
        let credentials = (!url.username().is_empty()).then(|| {
            let pair = format!("{}:{}", url.username(), url.password().unwrap_or(""));
            basic(&percent_decode_str(&pair).collect::<Vec<_>>())
        });
        let target = &url[Position::BeforePath..Position::AfterQuery];
        Ok(Self {
            origin: Origin {
                host: bare(url.host_str().ok_or("the URL needs a host")?),
                port,
                tls_name,
                tls: settings.tls.clone(),
            },
            target: target.parse().map_err(|_| "the URL's path holds a character that must be percent-encoded")?,
            host: HeaderValue::try_from(host).expect("an authority fits in a header"),
            address: format!("{}://{host}{target}", url.scheme()),
            credentials,
            settings,
            pool: Arc::default(),
        })
    }

    /// The address by which the back end knows itself.
    pub fn address(&self) -> &str {
        &self.address
    }

    fn request(&self, message: &mut Message) -> Request<Full<Bytes>> {
        let wire = message.wire();
        let mut head = HeaderMap::with_capacity(message.headers.len() + 4);
        // Host comes first, as RFC 9112 §3.2 advises and some devices demand.
        head.insert(HOST, self.host.clone());
        head.extend(message.headers.take());
        head.insert(CONTENT_LENGTH, wire.len().into());
        let with_query = |query: &str| format!("{}?{query}", self.target.path()).parse().ok();
        let query = message.context.query.as_deref().filter(|_| self.target.query().is_none());

        let target = message.context.target.as_deref().and_then(|target| target.parse().ok());

        let mut request = Request::new(Full::new(wire));
        *request.method_mut() = Method::POST;
        *request.uri_mut() = target.or_else(|| query.and_then(with_query)).unwrap_or_else(|| self.target.clone());
        *request.headers_mut() = head;
        *request.extensions_mut() = message.extensions.take();
        request
    }

    async fn connect(&self, deadline: Instant) -> Result<Link, Failure> {
        let connected =
            timeout_at(deadline.min(Instant::now() + CONNECT_TIMEOUT), Box::pin(self.origin.connect())).await;
        connected
            .unwrap_or_else(|_| Err(std::io::Error::other("no answer in time")))
            .map_err(|error| Failure::unreachable(format!("cannot connect: {error}")))
    }

    /// Sends on `link`, or on a new connection if there is none or it turns out to be closed before anything is written.
    async fn exchange(
        &self,
        mut request: Request<Full<Bytes>>,
        mut link: Option<Link>,
        (deadline, timeout): (Instant, Duration),
    ) -> Result<(Response<Incoming>, Link), Failure> {
        loop {
            let fresh = link.is_none();
            let mut link = match link.take() {
                Some(link) => link,
                None => self.connect(deadline).await?,
            };
            let sent = timeout_at(deadline, async {
                // A pinned connection may still be finishing its last request. A closed one hands this one back.
                let _ = link.sender.ready().await;
                link.sender.try_send_request(request).await
            });
            request = match sent.await.map_err(|_| Failure::timed_out(timeout))? {
                Ok(response) => return Ok((response, link)),
                Err(mut error) => match error.take_message() {
                    Some(unsent) if !fresh => unsent,
                    Some(_) => {
                        // Under TLS 1.3, the refusal of a certificate comes after the handshake, and may beat the request.
                        let ended = timeout_at(deadline, link.last_error()).await.ok().flatten();
                        return Err(refused_certificate(ended.as_ref().unwrap_or(error.error())).unwrap_or_else(
                            || {
                                Failure::new(
                                    Code::Unreachable,
                                    "the service behind the bus closed the connection; nothing was sent",
                                )
                            },
                        ));
                    }
                    None => return Err(self.broken(error.error(), fresh)),
                },
            };
        }
    }

    /// For a request that got no answer at all.
    fn broken(&self, error: &hyper::Error, is_first: bool) -> Failure {
        let may_need_legacy =
            self.origin.tls_name.is_some() && !matches!(self.origin.tls.as_deref(), Some(ClientTls::Legacy(_)));
        match (refused_certificate(error), lost(error)) {
            (Some(refusal), _) if is_first => refusal,
            (_, failure) if is_first && may_need_legacy => {
                let advice = "a server that asks for a client certificate by renegotiating, as IIS does, needs `tls: {legacy: true}`";
                let cause = format!("{}; {advice}", failure.for_log());
                failure.because(cause)
            }
            (_, failure) => failure,
        }
    }

    /// How long a connection may stay idle, below any time that the back end's Keep-Alive header gives.
    fn idle_limit(&self, reply: &HeaderMap) -> Duration {
        static KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");
        let hint = tokens(reply, &KEEP_ALIVE).find_map(|token| token.strip_prefix("timeout=")?.trim().parse().ok());
        let own = if self.settings.idempotent { IDEMPOTENT_IDLE } else { SAFE_IDLE };
        hint.map_or(own, |seconds| own.min(Duration::from_secs(seconds) / 2))
    }
}

fn refused_certificate(error: &hyper::Error) -> Option<Failure> {
    let cause =
        std::iter::successors(error.source(), |cause| (*cause).source()).find_map(|cause| cause.downcast_ref())?;
    is_refused_certificate(cause)
        .then(|| Failure::unreachable(format!("the TLS handshake failed: {}", explain(cause, true))))
}

#[async_trait]
impl Destination for HttpDestination {
    async fn send(&self, mut message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        if let Some(credentials) = &self.credentials {
            message.headers.insert(AUTHORIZATION, credentials.clone());
        }
        call.note_credentials(&message.headers);
        let timeout = call.timeout.unwrap_or(self.settings.timeout);
        let deadline = Instant::now() + timeout;
        let pins = call.connection.and_then(|connection| connection.downcast_ref::<Pinned>());
        let pinned = pins.and_then(|pins| pins.take(&self.origin));
        let mut tied =
            pinned.is_some() || (self.credentials.is_none() && has_connection_auth(&message.headers, &AUTHORIZATION));
        if tied && pins.is_none() {
            message.refuse_connection_auth("a request is parted from its connection")?;
        }
        if !tied && !self.settings.keep_alive {
            message.headers.insert(CONNECTION, HeaderValue::from_static("close"));
        }
        spelling::settle(&mut message);

        let (request, lease) = (self.request(&mut message), message.bounds().lease(Direction::Reply));
        // The tree is let go before the wait, so that the next request builds its own in memory that is still cached.
        // The bytes stay counted until the reply, which is likely to need as much.
        let (_counted, context) = (message.wire(), message.into_context());
        let spare = (!tied && (self.settings.idempotent || context.idempotent)).then(|| Box::new(request.clone()));
        join_burst().await;
        let link = if tied { pinned } else { self.pool.take() };
        let (response, link) = match (self.exchange(request, link, (deadline, timeout)).await, spare) {
            (Err(first), Some(spare)) if first.code == Code::ConnectionLost => {
                let again = Box::pin(self.exchange(*spare, None, (deadline, timeout))).await;
                let mut again = again.map_err(|second| if second.sent == Sent::No { first } else { second })?;
                again.0.extensions_mut().insert(Resent);
                again
            }
            (result, _) => result?,
        };

        let (mut head, body) = response.into_parts();
        let mut wire =
            match timeout_at(deadline, body::read(body, &lease)).await.map_err(|_| Failure::timed_out(timeout))? {
                Ok(wire) => wire,
                Err(BodyError::Refused(failure)) => return Err(failure.in_reply()),
                Err(BodyError::Broken(error)) => return Err(lost(&error)),
            };
        tied |= has_connection_auth(&head.headers, &WWW_AUTHENTICATE);
        match pins {
            Some(pins) if tied => pins.put(&self.origin, link),
            _ if !tied && self.settings.keep_alive => self.pool.put(link, self.idle_limit(&head.headers)),
            _ => drop(link),
        }

        headers::strip_hop_by_hop(&mut head.headers);
        if context.part.is_some_and(|(position, _)| position > 1) {
            release_buffer(&mut head, &mut wire);
        }
        let plain = match decompress(&head.headers, &wire, &lease, call).await {
            Ok(plain) => plain,
            // Plain XML under a gzip label: the label is put right, and the reply is kept.
            Err(failure) if failure.code == Code::BadEncoding && wire.trim_ascii_start().starts_with(b"<") => {
                head.headers.remove(CONTENT_ENCODING);
                wire.clone()
            }
            Err(failure) if failure.code == Code::UnsupportedMediaType => wire.clone(),
            Err(failure) => return Err(failure.in_reply()),
        };
        let body = Received { wire, plain, charset: self.settings.charset.clone(), lease };
        let mut reply = Message::received(Some(head.status), head.headers, body, context);
        reply.extensions = head.extensions.into();
        Ok(Outcome::Reply(reply))
    }
}

/// A reply is made of slices of the connection's buffer. Thousands that wait to be gathered would each keep a whole one.
fn release_buffer(head: &mut Parts, wire: &mut Bytes) {
    for value in head.headers.values_mut() {
        HeaderValue::from_bytes(value.as_bytes()).into_iter().for_each(|copy| *value = copy);
    }
    // The spelling of the names cannot be copied. The gathered reply has that of the first part.
    if let Some(resent) = std::mem::take(&mut head.extensions).remove::<Resent>() {
        head.extensions.insert(resent);
    }
    if wire.len() < body::BUFFER {
        *wire = Bytes::copy_from_slice(wire);
    }
}

/// No error of hyper's after the first byte proves that the request went unprocessed, `IncompleteMessage` included.
fn lost(error: &hyper::Error) -> Failure {
    let reason = "the service behind the bus gave no complete answer; it may have processed the request";
    let cause = error.source().map_or_else(|| error.to_string(), |source| format!("{error}: {source}"));
    Failure::new(Code::ConnectionLost, reason).because(cause).sent(Sent::Maybe)
}
