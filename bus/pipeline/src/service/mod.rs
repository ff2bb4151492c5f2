//! A service: what happens to a request between its entrance and its reply.

mod admit;
mod callers;
mod operations;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::header::LOCATION;
use http::{HeaderValue, StatusCode};
use prometheus::IntGauge;
use wsmb_soap::{Payload, Version, version_hint};

pub use admit::Admission;
pub use operations::{Operations, Plan, Prepared, Responded};

use crate::{
    Blame, Bounds, Call, Code, Context, Destination, Failure, Hop, Message, Metrics, Outcome, Point, Reach, Start,
    Steps, TraceParent, Trouble, Watch, fault_reply,
};

pub struct Service {
    pub name: Arc<str>,
    pub admission: Admission,
    pub operations: Operations,
    pub on_receive: Steps,
    pub on_send: Steps,
    pub reach: Reach,
    metrics: Metrics,
    in_flight: IntGauge,
}

impl Service {
    pub fn new(
        name: &str,
        admission: Admission,
        operations: Operations,
        on_receive: Steps,
        on_send: Steps,
        metrics: &Metrics,
    ) -> Self {
        let in_flight = metrics.in_flight(name);
        let (name, reach, metrics) = (name.into(), Reach::default(), metrics.clone());
        Self { name, admission, operations, on_receive, on_send, reach, metrics, in_flight }
    }

    /// The way of a message. `context` is kept up to date, for the fault and the metrics.
    async fn process(&self, request: Message, context: &mut Context, call: &Call<'_>) -> Result<Outcome, Failure> {
        request.envelope()?;
        let Outcome::Reply(request) = self.on_receive.run_one(request, call).await? else {
            return Ok(Outcome::Dropped);
        };
        let mut request = self.identify(request, context, call).await?;
        request.context.proof.replayed &= !call.consignment.is_some_and(|consignment| consignment.begun);
        let plan = self.admission.admit(&mut request, &self.operations)?;
        context.clone_from(&request.context);
        call.watch.inspect(|watch| watch.look_again(&request));
        self.let_in(plan, context)?;
        self.refuse_doubtful_action(&request)?;

        let outcome = plan.dispatch.dispatch(request, plan, call).await?;
        plan.respond(outcome, context, call).await
    }

    /// Answers a request from an entrance. Whatever happens, the caller gets a reply.
    pub async fn serve(&self, mut request: Message, call: &Call<'_>) -> Message {
        let (bounds, watch) = (request.bounds().clone(), self.enter(&mut request, call));
        let call = &call.watched(watch.as_deref());
        let (result, context) = self.measure(request, call).await;
        self.answer(result, context, &bounds, call).await
    }

    /// The first half of [`Service::serve`], for an entrance that has to know how the request ended.
    pub async fn take(&self, mut request: Message, call: &Call<'_>) -> (Result<Outcome, Failure>, Context) {
        let watch = self.enter(&mut request, call);
        let (result, context) = self.measure(request, &call.watched(watch.as_deref())).await;
        if let (Some(watch), Ok(Outcome::Reply(reply))) = (&watch, &result) {
            watch.see(Point::Reply, &self.name, reply);
        }
        (result, context)
    }

    /// For a request from an entrance.
    fn enter(&self, request: &mut Message, call: &Call<'_>) -> Option<Box<Watch>> {
        read_addressing(request, call);
        request.context.trace = TraceParent::of(&request.headers);
        self.watch(&mut request.context)
    }

    fn watch(&self, context: &mut Context) -> Option<Box<Watch>> {
        self.metrics.lookout().watch(&self.name, Start::Request, self.reach, context)
    }

    /// Answers a request that its entrance could not turn into a message.
    pub async fn refuse(
        &self,
        failure: Failure,
        mut context: Context,
        bounds: &Arc<Bounds>,
        call: &Call<'_>,
    ) -> Message {
        let (result, watch) = (Err(failure), self.watch(&mut context));
        let call = &call.watched(watch.as_deref());
        call.watch.inspect(|watch| watch.conclude(&result, &context));
        self.record(&result, &context, Duration::ZERO);
        self.answer(result, context, bounds, call).await
    }

    /// Passes on the empty request with which a client opens an NTLM or Negotiate handshake. It holds no message,
    /// so a step can only refuse it.
    pub async fn open_handshake(&self, mut request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        self.on_receive.let_pass(&mut request)?;
        let request = self.identify(request, &mut Context::default(), call).await?;
        self.let_in(self.operations.default_plan(), &request.context)?;
        if self.operations.default_plan().dispatch.keys().contains(&"place") {
            return Err(Failure::new(Code::ConnectionAuth, "NTLM and Negotiate cannot pass a service that is placed"));
        }
        let action = request.headers.get(&crate::SOAP_ACTION).and_then(|value| value.to_str().ok());
        let by_action = || self.admission.contract.as_ref()?.port_of_action(&wsmb_soap::unquote_action(action?));
        match self.operations.default_plan().to.as_deref() {
            Some([only]) => only.endpoint(request.context.port.or_else(by_action))?.channel.send(request, call).await,
            _ => Err(Failure::new(Code::ConnectionAuth, "NTLM and Negotiate need a service with one destination")),
        }
    }

    async fn measure(&self, mut request: Message, call: &Call<'_>) -> (Result<Outcome, Failure>, Context) {
        let (started, _counted) = (Instant::now(), InFlight::enter(&self.in_flight));
        request.context.version = request.envelope().map_or_else(|_| version_hint(request.payload()), |e| e.version());
        request.context.service = Some(self.name.clone());
        (request.context.operation, request.context.element) = (None, None);
        call.watch.inspect(|watch| watch.begin(&self.name, &mut request));
        let mut context = request.context.clone();
        let mut result = self.process(request, &mut context, call).await;
        call.watch.inspect(|watch| watch.mark(&mut result));
        self.record(&result, &context, started.elapsed());
        call.watch.inspect(|watch| watch.conclude(&result, &context));
        (result, context)
    }

    /// What the caller is sent for a result, after the `on_send` steps.
    pub async fn answer(
        &self,
        result: Result<Outcome, Failure>,
        context: Context,
        bounds: &Arc<Bounds>,
        call: &Call<'_>,
    ) -> Message {
        let result = match result {
            Ok(Outcome::Reply(reply)) => self.leave(reply, call).await,
            other => other,
        };
        let accepted = |context| Message::made(StatusCode::ACCEPTED, Payload::default(), context, bounds);
        let (mut reply, ticket) = match result {
            Ok(Outcome::Reply(reply)) => return reply,
            Ok(Outcome::Dropped) => (accepted(context), None),
            Ok(Outcome::Accepted(ticket)) => (accepted(context), ticket),
            Err(failure) => {
                let fault = fault_reply(&failure, context, bounds);
                match Box::pin(self.on_send.run_one(fault.clone(), call)).await {
                    Ok(Outcome::Reply(changed)) => (changed, failure.ticket),
                    // It leaves unsigned and in clear, so it must not quote the message.
                    Err(cause) => {
                        self.report(&cause, &fault.context);
                        let reason = "the request failed, and the bus could not prepare the fault that says why".into();
                        let bare = Failure { reason, detail: String::new(), ..failure };
                        (fault_reply(&bare, fault.into_context(), bounds), bare.ticket)
                    }
                    Ok(_) => (fault, failure.ticket),
                }
            }
        };
        let location = ticket.zip(call.entrance).and_then(|(ticket, entrance)| entrance.location(&ticket));
        reply.headers.extend(location.and_then(|url| HeaderValue::try_from(url).ok()).map(|url| (LOCATION, url)));
        call.watch.inspect(|watch| watch.see(Point::Reply, &self.name, &reply));
        reply
    }

    /// Runs the `on_send` steps on a reply.
    pub async fn leave(&self, reply: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let reply = self.stamped(reply);
        let outcome = if self.on_send.is_empty() {
            Outcome::Reply(reply)
        } else {
            let context = reply.context.clone();
            let result = self.on_send.run_one(reply, call).await.map_err(Failure::in_reply);
            result.inspect_err(|failure| self.report(failure, &context))?
        };
        if let (Some(watch), Outcome::Reply(reply)) = (call.watch, &outcome) {
            watch.see(Point::Reply, &self.name, reply);
        }
        Ok(outcome)
    }

    pub fn record(&self, result: &Result<Outcome, Failure>, context: &Context, took: Duration) {
        let outcome = self.operations.meter(context, &self.name, &self.metrics).record(result, took);
        let (id, service, operation) = (context.logged_id(), &*self.name, context.operation_label());
        match result {
            Err(failure) => self.report(failure, context),
            Ok(Outcome::Reply(reply)) if matches!(outcome, "fault" | "error") => {
                let (status, trace) = (reply.status.map(u16::from), context.trace_id());
                self.metrics.causes.note(service, operation, id, Trouble::relayed(reply));
                tracing::info!(id, service, operation, outcome, status, trace, "the destination reported a failure");
            }
            Ok(_) => tracing::debug!(
                id,
                service,
                operation,
                caller = context.caller.as_deref(),
                outcome,
                trace = context.trace_id(),
                ms = took.as_secs_f64() * 1e3,
                "handled"
            ),
        }
    }

    fn report(&self, failure: &Failure, context: &Context) {
        self.metrics.count_fault(&self.name, failure.code);
        let (id, service, operation) = (context.logged_id(), &*self.name, context.operation_label());
        let (code, sent, cause) = (failure.code.as_str(), failure.sent.as_str(), failure.for_log());
        let (caller, trace) = (context.caller.as_deref(), context.trace_id());
        if failure.code != Code::Pending {
            let source = if failure.blame == Blame::Sender { "rejected" } else { "failed" };
            self.metrics.causes.note(service, operation, id, Trouble::new(source, code, cause));
        }
        match failure.blame {
            _ if failure.code == Code::Pending => tracing::info!(id, service, operation, "accepted, and still pending"),
            Blame::Sender => tracing::info!(id, service, operation, caller, code, cause, trace, "rejected"),
            Blame::Receiver => tracing::warn!(id, service, operation, caller, code, sent, cause, trace, "failed"),
        }
    }
}

/// `service:NAME`: failures stay typed, and become faults only where the request came in.
#[async_trait]
impl Destination for Service {
    async fn send(&self, mut request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let context = &mut request.context;
        let (operation, soap12, converted) =
            (context.operation.clone(), context.version == Version::V12, context.converted);
        context.trail.extend(context.service.clone().map(|service| Hop { service, operation, soap12, converted }));
        context.port = None;
        let watch = self.watch(context);
        let call = &call.watched(watch.as_deref());
        match self.measure(request, call).await.0? {
            Outcome::Reply(mut reply) => {
                reply.context.converted = converted;
                self.leave(reply, call).await
            }
            other => Ok(other),
        }
    }
}

/// Takes the id from the request's `wsa:MessageID`, and notes whether its `wsa:To` names the bus.
fn read_addressing(request: &mut Message, call: &Call<'_>) {
    let Ok(addressing) = request.envelope().map(|envelope| envelope.addressing()) else { return };
    let text =
        |header: wsmb_xml::Node<'_>| Some(Arc::<str>::from(header.text().trim())).filter(|text| !text.is_empty());
    let id = addressing.message_id.and_then(text).map(|id| (id, addressing.namespace()));
    let names_bus = |to: &Arc<str>| call.entrance.is_some_and(|entrance| entrance.is_named_by(to));
    request.context.addressed_to = addressing.to.and_then(text).filter(names_bus);
    if let Some(id) = id {
        (request.context.id, request.context.addressing) = id;
        request.context.id_is_generated = false;
    }
}

struct InFlight<'a>(&'a IntGauge);

impl<'a> InFlight<'a> {
    fn enter(gauge: &'a IntGauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}
