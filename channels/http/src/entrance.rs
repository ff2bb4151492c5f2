//! The traffic port: requests become messages, and contracts are published.

mod json;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use bytes::Bytes;
use http::header::{ALLOW, AUTHORIZATION, CACHE_CONTROL, CONNECTION, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::{Body, Incoming};
use url::Url;
use wsmb_pipeline::headers::{IDEMPOTENCY_KEY, note_hop};
use wsmb_pipeline::{
    Bounds, Call, Code, Context, Direction, Entrance, Failure, Lease, Message, Metrics, Office, Outcome, Received,
    Tickets, decompress, fault_reply, has_connection_auth, header_text,
};
use wsmb_soap::{MediaType, Payload, version_hint};

use crate::body::{self, BodyError};
use crate::facade::Door;
use crate::forwarding::Seen;
use crate::socket::join_burst;
use crate::{Handler, Mount, Paths, Peer, Publicity, Reply, headers, paths, spelling, text_reply};

pub struct Site {
    pub paths: Paths,
    pub publicity: Publicity,
    pub health_path: Option<String>,
    pub bounds: Arc<Bounds>,
    pub metrics: Metrics,
    pub tickets: Option<Arc<dyn Tickets>>,
    pub office: Option<Arc<dyn Office>>,
}

impl Handler for Site {
    async fn handle(&self, request: Request<Incoming>, peer: &Peer) -> Reply {
        let (mut head, body) = request.into_parts();
        let seen = self.publicity.forward(&mut head.headers, peer);
        let found = self.paths.find(head.uri.path());
        let arrival = Arrival { site: self, mount: found.map(|(mount, _)| mount), door: None, seen, peer };
        let mut context = Context::new(head.headers.get(&IDEMPOTENCY_KEY).map(header_text).as_deref());
        if !self.paths.doors.is_empty()
            && let Some(doors) = self.doors(&head, found.is_some())
        {
            return Box::pin(arrival.json(doors, head, body, context)).await;
        }
        context.port = found.and_then(|(_, port)| port);

        let heavy = AtomicBool::new(false);
        let call = Call::new(Some(&arrival), Some(&peer.pinned), &heavy);
        match head.method {
            _ if let Some(office) = self.office.as_deref().filter(|office| office.takes(head.uri.path())) => {
                Box::pin(arrival.visit(office, head, body, context, &call)).await
            }
            Method::GET if let Some((tickets, ticket)) = self.ticket(head.uri.query()) => {
                let poll = Message::received(None, head.headers, Received::nothing(&self.bounds), context);
                Box::pin(call.drive(arrival.poll(tickets, ticket, poll, &call))).await
            }
            Method::POST => call.drive(arrival.post(head, body, context, &call)).await,
            _ => match Box::pin(arrival.check_reader(&head, &call)).await {
                Ok(()) => arrival.other(&head, &body, context),
                Err(failure) => Box::pin(arrival.refuse(failure, context, &call)).await,
            },
        }
    }
}

impl Site {
    fn is_health(&self, path: &str) -> bool {
        self.health_path.as_deref().is_some_and(|health| paths::key(health) == paths::key(path))
    }

    fn ticket<'q>(&self, query: Option<&'q str>) -> Option<(&dyn Tickets, &'q str)> {
        self.tickets.as_deref().zip(query?.strip_prefix("ticket="))
    }
}

/// One request at the site.
struct Arrival<'a> {
    site: &'a Site,
    mount: Option<&'a Mount>,
    /// Present if the caller speaks JSON.
    door: Option<&'a Door>,
    seen: Seen,
    peer: &'a Peer,
}

impl Arrival<'_> {
    fn service_name(&self) -> &str {
        self.mount.map_or("", |mount| &mount.service.name)
    }

    async fn post(&self, mut head: Parts, body: Incoming, mut context: Context, call: &Call<'_>) -> Reply {
        let (mount, body) = match self.receive(&mut head, body, &mut context, call, check_media_type).await {
            Ok(received) => received,
            Err(failure) => return Box::pin(self.refuse(failure, context, call)).await,
        };
        let opens_handshake = body.plain.is_empty() && has_connection_auth(&head.headers, &AUTHORIZATION);
        context.query = head.uri.query().map(Arc::from);
        let mut request = Message::received(None, head.headers, body, context);
        request.extensions = head.extensions.into();
        if opens_handshake {
            return Box::pin(self.open_handshake(mount, request, call)).await;
        }
        // A back end may have a `ticket` parameter of its own.
        if let Some((tickets, ticket)) =
            self.site.ticket(head.uri.query()).filter(|(tickets, text)| tickets.is_ticket(text))
        {
            return Box::pin(self.poll(tickets, ticket, request, call)).await;
        }
        let reply = write(mount.service.serve(request, call).await);
        join_burst().await;
        reply
    }

    async fn poll(&self, tickets: &dyn Tickets, ticket: &str, poll: Message, call: &Call<'_>) -> Reply {
        let context = Context { version: version_hint(poll.payload()), ..poll.context.clone() };
        let mut reply = write(tickets.poll(ticket, poll, call).await.unwrap_or_else(|failure| {
            self.site.metrics.count_fault(self.service_name(), failure.code);
            fault_reply(&failure, context, &self.site.bounds)
        }));
        reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        reply
    }

    async fn visit(
        &self,
        office: &dyn Office,
        head: Parts,
        body: Incoming,
        mut context: Context,
        call: &Call<'_>,
    ) -> Reply {
        let lease = self.site.bounds.lease(Direction::Request);
        let wire = match self.read(body, &lease).await {
            Ok(wire) => wire,
            Err(failure) => return self.refuse(failure, context, call).await,
        };
        context.query = head.uri.query().map(Arc::from);
        let body = Received { plain: wire.clone(), wire, charset: None, lease };
        write(
            office
                .answer(&head.method, head.uri.path(), Message::received(None, head.headers, body, context), call)
                .await,
        )
    }

    /// For a contract that is not for everyone.
    async fn check_reader(&self, head: &Parts, call: &Call<'_>) -> Result<(), Failure> {
        let gate = self.mount.and_then(|mount| mount.service.admission.gate.as_ref());
        let Some(gate) = gate.filter(|gate| gate.hides_contract()) else { return Ok(()) };
        let request =
            Message::received(None, head.headers.clone(), Received::nothing(&self.site.bounds), Context::default());
        gate.identify(request, call).await?.context.caller.as_ref().map(drop).ok_or_else(|| gate.challenge())
    }

    async fn read(&self, body: Incoming, lease: &Lease) -> Result<Bytes, Failure> {
        let patience = self.site.bounds.limits.read_timeout;
        match tokio::time::timeout(patience.0, body::read(body, lease)).await {
            Ok(Ok(wire)) => Ok(wire),
            Ok(Err(BodyError::Refused(failure))) => Err(failure),
            Ok(Err(BodyError::Broken(error))) => {
                Err(Failure::new(Code::BadRequest, format!("the request's body broke off: {error}")))
            }
            Err(_) => Err(Failure::new(Code::RequestTimeout, format!("the request did not arrive within {patience}"))),
        }
    }

    async fn receive(
        &self,
        head: &mut Parts,
        body: Incoming,
        context: &mut Context,
        call: &Call<'_>,
        check: fn(&Parts) -> Result<(), Failure>,
    ) -> Result<(&Mount, Received), Failure> {
        let lease = self.site.bounds.lease(Direction::Request);
        let wire = self.read(body, &lease).await;
        let start = wire.clone().unwrap_or_default();
        let checked = async {
            let mount = self.mount.ok_or_else(no_service)?;
            let wire = wire?;
            check(head)?;
            headers::strip_hop_by_hop(&mut head.headers);
            headers::limit_accepted_codings(&mut head.headers);
            note_hop(&mut head.headers)?;
            let plain = decompress(&head.headers, &wire, &lease, call).await?;
            Ok((mount, Received { wire, plain, charset: mount.charset.clone(), lease }))
        };
        checked.await.inspect_err(|_| {
            let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
            context.version =
                version_hint(&Payload { content_type: content_type.unwrap_or("").to_owned(), bytes: start });
        })
    }

    async fn open_handshake(&self, mount: &Mount, request: Message, call: &Call<'_>) -> Reply {
        let context = request.context.clone();
        match mount.service.open_handshake(request, call).await {
            Ok(Outcome::Reply(reply)) => write(reply),
            Ok(_) => self.refuse(Failure::new(Code::NotSoap, "the message is empty"), context, call).await,
            Err(failure) => self.refuse(failure, context, call).await,
        }
    }

    fn other(&self, head: &Parts, body: &Incoming, context: Context) -> Reply {
        let (path, reads) = (head.uri.path(), matches!(head.method, Method::GET | Method::HEAD));
        if reads && self.site.is_health(path) {
            return text_reply(StatusCode::OK, "text/plain", "ready\n");
        }
        let failure = match (self.mount, head.uri.query().filter(|_| reads)) {
            (None, _) => no_service(),
            (Some(_), None) => {
                Failure::new(Code::MethodNotAllowed, "send SOAP requests with POST; a contract is at ?wsdl")
            }
            (Some(mount), Some(query)) => match self.publish(mount, path, query) {
                Some(document) => {
                    let mut reply = text_reply(StatusCode::OK, "text/xml; charset=utf-8", document);
                    // The addresses in it depend on who asks.
                    reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
                    return reply;
                }
                None => Failure::new(Code::NotFound, "the service publishes no such document"),
            },
        };
        self.site.metrics.count_fault(self.service_name(), failure.code);
        let mut reply = write(fault_reply(&failure, context, &self.site.bounds));
        if failure.code == Code::MethodNotAllowed {
            reply.headers_mut().insert(ALLOW, HeaderValue::from_static("POST"));
        }
        if !body.is_end_stream() {
            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        reply
    }

    fn publish(&self, mount: &Mount, path: &str, query: &str) -> Option<String> {
        let root = self.site.publicity.root(&self.seen, self.peer);
        let address = |port| format!("{root}{}", mount.published(port, path));
        let contract = mount.service.admission.contract.as_ref()?;
        // A contract can be megabytes long.
        tokio::task::block_in_place(|| contract.publish_with(query, &address(None), &address, &mount.advertised))
    }

    /// The connection ends, since the request's body may be unread.
    async fn refuse(&self, failure: Failure, context: Context, call: &Call<'_>) -> Reply {
        let (bounds, code) = (&self.site.bounds, failure.code);
        let mut reply = write(match self.mount {
            Some(mount) => mount.service.refuse(failure, context, bounds, call).await,
            None => {
                self.site.metrics.count_fault("", code);
                fault_reply(&failure, context, bounds)
            }
        });
        reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        reply
    }
}

impl Entrance for Arrival<'_> {
    fn location(&self, ticket: &str) -> Option<String> {
        let path = match (self.door, self.mount) {
            (Some(door), _) => door.facade.usual_route(&door.route.operation).path().into(),
            (None, Some(mount)) => mount.published(None, mount.path.trim_end_matches('*')),
            (None, None) => "/".into(),
        };
        Some(format!("{}{path}?ticket={ticket}", self.site.publicity.root(&self.seen, self.peer)))
    }

    fn certificate(&self) -> Option<&[u8]> {
        self.peer.certificate.get().map(Vec::as_slice)
    }

    fn has_hung_up(&self) -> bool {
        self.peer.socket.is_closed()
    }

    /// The scheme is not compared: a TLS terminator that is not a trusted proxy hides it.
    fn is_named_by(&self, address: &str) -> bool {
        let Some((to, mount)) = Url::parse(address).ok().zip(self.mount) else { return false };
        let roots = [
            self.site.publicity.root(&self.seen, self.peer),
            self.seen.root(self.peer),
            format!("{}://{}", self.peer.scheme, self.peer.local),
        ];
        roots.iter().filter_map(|root| Url::parse(root).ok()).any(|root| {
            let path = to.path().strip_prefix(root.path().trim_end_matches('/'));
            let found = path.and_then(|path| self.site.paths.find(path));
            (to.host(), to.port()) == (root.host(), root.port())
                && found.is_some_and(|(named, _)| Arc::ptr_eq(&named.service, &mount.service))
        })
    }
}

fn no_service() -> Failure {
    Failure::new(Code::NotFound, "no service is offered at this path")
}

/// A back end might read a form or JSON in ways that the bus has not checked.
fn check_media_type(head: &Parts) -> Result<(), Failure> {
    let mut values = head.headers.get_all(CONTENT_TYPE).into_iter();
    let Some(first) = values.next().filter(|first| !first.is_empty()) else { return Ok(()) };
    if values.any(|other| other != first) {
        return Err(Failure::new(Code::BadRequest, "the request has more than one Content-Type"));
    }
    let text = header_text(first);
    if MediaType(&text).is_xml() || MediaType(&text).is_multipart() {
        return Ok(());
    }
    Err(Failure::new(
        Code::UnsupportedMediaType,
        "the Content-Type must be text/xml, application/soap+xml or multipart/related",
    ))
}

fn write(mut message: Message) -> Reply {
    spelling::settle(&mut message);
    let mut reply = Response::new(Full::new(message.wire()));
    *reply.status_mut() = message.status.unwrap_or_default();
    (*reply.headers_mut(), *reply.extensions_mut()) = (message.headers.take(), message.extensions.take());
    reply
}
