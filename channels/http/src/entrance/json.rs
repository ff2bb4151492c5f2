//! JSON callers. A request becomes SOAP before its service sees it, and its reply becomes JSON after the last step.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use http::header::{ALLOW, CACHE_CONTROL, CONNECTION, CONTENT_TYPE, ORIGIN, USER_AGENT};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use hyper::body::{Body, Incoming};
use wsmb_json::{Form, JSON, as_problem, is_json};
use wsmb_pipeline::{Allowed, Call, Code, Context, Failure, Message, Received, fault_reply};
use wsmb_soap::MediaType;

use super::{Arrival, Site, no_service, write};
use crate::facade::Door;
use crate::socket::join_burst;
use crate::{Reply, spelling, text_reply};

fn content_type(headers: &HeaderMap) -> &str {
    headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or("")
}

impl Site {
    /// The doors of a request, unless it is one for the SOAP side, which `is_mounted` at the same path or not at all.
    pub(super) fn doors(&self, head: &Parts, is_mounted: bool) -> Option<Vec<&Door>> {
        let (path, media) = (head.uri.path(), MediaType(content_type(&head.headers)));
        let is_soap = media.is_xml() || media.is_multipart() || (media.0.is_empty() && head.method == Method::POST);
        if (is_mounted && is_soap) || self.is_health(path) || self.office.as_ref().is_some_and(|own| own.takes(path)) {
            return None;
        }
        let doors = self.paths.doors.at(path);
        let key = head.uri.query().and_then(|query| query.split('=').next()).unwrap_or("");
        let is_published = |own: &&str| own.eq_ignore_ascii_case(key);
        let is_own_path = || doors.iter().all(|door| door.route.keys().next().is_some()) || self.paths.is_exact(path);
        let reads_soap =
            is_mounted && ["wsdl", "singleWsdl", "xsd", "ticket"].iter().any(is_published) && is_own_path();
        (!reads_soap && (is_json(media.0) || !doors.is_empty())).then_some(doors)
    }
}

/// Any page can make a browser send a GET, or a POST that is not JSON, with the user's login and from inside the
/// network. No page can add these headers unless CORS lets it, and the bus never does.
fn refuse_unasked(head: &Parts) -> Result<(), Failure> {
    let header = |name: &str| head.headers.get(name).map(|value| value.as_bytes());
    let is_browser = header(USER_AGENT.as_str()).is_some_and(|agent| agent.starts_with(b"Mozilla/"))
        || header(ORIGIN.as_str()).or(header("sec-fetch-site")).is_some();
    match head.method {
        _ if is_json(content_type(&head.headers)) => Ok(()),
        Method::GET if is_browser && header("x-requested-with").is_none() => Err(Failure::new(
            Code::Forbidden,
            "a GET from a browser needs `Content-Type: application/json` or an X-Requested-With header, so that no \
             link or image can call the operation",
        )),
        Method::GET | Method::DELETE => Ok(()),
        _ => Err(Failure::new(Code::UnsupportedMediaType, "the Content-Type must be application/json")),
    }
}

impl<'a> Arrival<'a> {
    pub(super) async fn json(mut self, doors: Vec<&'a Door>, head: Parts, body: Incoming, context: Context) -> Reply {
        let polled = self.site.ticket(head.uri.query()).filter(|(tickets, text)| tickets.is_ticket(text));
        let chosen = doors.iter().find(|door| door.route.method == head.method).copied();
        self.door = chosen.or(doors.first().copied());
        self.mount = self.door.map(|door| &*door.facade.mount).or(self.mount);
        let form = self.door.and_then(|door| door.facade.mapping.form(&door.route.operation));

        let heavy = AtomicBool::new(false);
        let call = &Call::new(Some(&self), Some(&self.peer.pinned), &heavy);
        match (polled, chosen, form) {
            (Some((tickets, ticket)), _, Some(form)) => {
                let poll = Message::received(None, head.headers, Received::nothing(&self.site.bounds), context.clone());
                let outcome = call.drive(tickets.poll(ticket, poll, call)).await.unwrap_or_else(|failure| {
                    self.site.metrics.count_fault(self.service_name(), failure.code);
                    fault_reply(&failure, context, &self.site.bounds)
                });
                let mut reply = write(call.drive(form.json_reply(outcome, call)).await);
                reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
                reply
            }
            (_, Some(door), Some(form)) => call.drive(self.operate(door, form, head, body, context, call)).await,
            _ => {
                let failure = match (self.check_reader(&head, call).await, chosen) {
                    (Err(failure), _) => failure,
                    (Ok(()), Some(door)) => return self.describe(door),
                    (Ok(()), None) => self.misdirected(&doors),
                };
                self.site.metrics.count_fault(self.service_name(), failure.code);
                let mut reply = write(as_problem(fault_reply(&failure, context, &self.site.bounds), None));
                reply
                    .headers_mut()
                    .extend((!body.is_end_stream()).then_some((CONNECTION, HeaderValue::from_static("close"))));
                reply
            }
        }
    }

    fn describe(&self, door: &Door) -> Reply {
        let root = self.site.publicity.root(&self.seen, self.peer);
        let mut reply = text_reply(StatusCode::OK, JSON, tokio::task::block_in_place(|| door.facade.document(&root)));
        reply.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
        reply
    }

    fn misdirected(&self, doors: &[&Door]) -> Failure {
        let methods = Vec::from_iter(doors.iter().map(|door| door.route.method.as_str())).join(", ");
        match HeaderValue::try_from(&methods).ok().filter(|_| !doors.is_empty()) {
            Some(allow) => {
                Failure::new(Code::MethodNotAllowed, format!("this path takes {methods}")).with_header(ALLOW, allow)
            }
            None if self.mount.is_some() => Failure::new(
                Code::UnsupportedMediaType,
                "this path takes SOAP; a service with `rest` lists its paths for JSON at openapi.json below it",
            ),
            None => Failure { reason: "no operation is offered at this path".into(), ..no_service() },
        }
    }

    async fn operate(
        &self,
        door: &Door,
        form: Form<'_>,
        mut head: Parts,
        body: Incoming,
        mut context: Context,
        call: &Call<'_>,
    ) -> Reply {
        let (service, is_read) = (&door.facade.mount.service, head.method == Method::GET);
        let received = self.receive(&mut head, body, &mut context, call, refuse_unasked).await;
        let is_whole = received.is_ok();
        if !form.is_ready() {
            call.expect_work(usize::MAX).await;
        }
        context.query = head.uri.query().filter(|_| door.route.has_body()).map(Arc::from);
        let credentials = service.admission.gate.as_ref().map(|_| head.headers.clone());
        let request = received.and_then(|(_, body)| {
            let request = Message::received(None, take(&mut head.headers), body, context.clone());
            form.soap_request(request, &door.route, &head.uri)
        });
        let reply = match request {
            Ok(mut request) => {
                request.extensions = spelling::for_soap_action().into();
                service.serve(request, call).await
            }
            Err(failure) => {
                (context.service, context.operation) =
                    (Some(service.name.clone()), Some((*door.route.operation).into()));
                let refusal = Box::pin(self.check_caller(door, credentials, &mut context, call)).await.err();
                Box::pin(service.refuse(refusal.unwrap_or(failure), context, &self.site.bounds, call)).await
            }
        };
        let mut reply = write(form.json_reply(reply, call).await);
        if is_read {
            reply.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        }
        if !is_whole {
            reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        join_burst().await;
        reply
    }

    /// What is wrong with a request tells of the contract, so only those who may call the operation learn it.
    async fn check_caller(
        &self,
        door: &Door,
        headers: Option<HeaderMap>,
        context: &mut Context,
        call: &Call<'_>,
    ) -> Result<(), Failure> {
        let service = &door.facade.mount.service;
        let Some((gate, headers)) = service.admission.gate.as_deref().zip(headers) else { return Ok(()) };
        let allowed: &Allowed = &service.operations.plan(Some(&door.route.operation)).allowed;
        let request = Message::received(None, headers, Received::nothing(&self.site.bounds), Context::default());
        context.caller = gate.identify(request, call).await?.into_context().caller;
        allowed.check(context.caller.as_deref(), gate)
    }
}
