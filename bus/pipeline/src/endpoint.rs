//! A configured destination: a channel's, with the steps and checks that go with every attempt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use wsmb_soap::wsdl::{Contract, Identity, Operation, Request};

use crate::guard::{Breaker, Health, Line, Permit};
use crate::{
    Blame, Call, Code, Destination, Expression, Failure, Judgement, Message, Meter, Metrics, Outcome, Point, Steps,
    Verdict, time_until,
};

/// Who makes an attempt, which decides what it counts toward.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    Caller,
    Queue,
    Pool,
    HealthCheck,
}

pub struct Endpoint {
    /// Names it in the store. It does not depend on where it stands in the configuration.
    pub id: Arc<str>,
    /// For logs and metrics. It holds no credentials.
    pub name: String,
    /// For operators: the name and the URL, without credentials.
    pub description: String,
    /// What a `wsa:To` that names the bus becomes.
    pub address: Option<String>,
    pub channel: Arc<dyn Destination>,
    /// The destination's own contract, and the port that its address belongs to.
    pub contract: Option<(Arc<Contract>, Option<usize>)>,
    pub on_send: Steps,
    pub on_receive: Steps,
    pub failed_when: Option<Expression>,
    pub retry_when: Option<Expression>,
    /// Every request can safely be carried out twice.
    pub idempotent: bool,
    /// The cap on requests in flight, and what ranks those who wait for it.
    pub line: Option<(Arc<Line>, Option<Expression>)>,
    pub breaker: Breaker,
    pub meter: Meter,
}

#[async_trait]
impl Destination for Endpoint {
    async fn send(&self, request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let _permit = self.admit(&request).await?;
        match self.attempt(request, call, Sender::Caller).await? {
            Outcome::Reply(reply) if reply.context.judgement == Some(Judgement::RetryWhen) => {
                Err(self.busy("`retry_when` matched"))
            }
            outcome => Ok(outcome),
        }
    }
}

impl Endpoint {
    /// An endpoint that the bus makes for itself, with no steps and no tests.
    pub fn plain(id: Arc<str>, name: &str, channel: Arc<dyn Destination>, metrics: &Metrics) -> Self {
        Self {
            id,
            name: name.to_owned(),
            description: name.to_owned(),
            address: None,
            channel,
            contract: None,
            on_send: Steps::default(),
            on_receive: Steps::default(),
            failed_when: None,
            retry_when: None,
            idempotent: false,
            line: None,
            breaker: Breaker::new(name, None, metrics.circuit(name)),
            meter: metrics.destination(name),
        }
    }

    /// Lets a waiting caller's request past the breaker and the line, while it has not expired.
    pub async fn admit(&self, request: &Message) -> Result<Permit, Failure> {
        if self.breaker.guards_direct_calls && !self.breaker.probe() {
            return Err(Failure::circuit_open(format!("{}: its breaker is open", self.name)));
        }
        self.wait_in_line(request).await
    }

    pub async fn wait_in_line(&self, request: &Message) -> Result<Permit, Failure> {
        let time_left = || request.context.expires_at.map(time_until);
        let admitted = match &self.line {
            Some((line, rank)) => {
                let priority = rank.as_ref().map_or(Ok(0), |rank| rank.priority(request))?;
                let patience = time_left().map_or(line.wait, |left| left.min(line.wait));
                Box::pin(line.enter(priority, patience)).await.ok_or_else(|| self.busy("its line is full or too slow"))
            }
            None => Ok(Permit::default()),
        };
        if time_left() == Some(Duration::ZERO) {
            return Err(
                Failure::new(Code::Expired, "the message expired before it could be sent").blaming(Blame::Receiver)
            );
        }
        admitted
    }

    fn busy(&self, cause: &str) -> Failure {
        Failure::busy().because(format!("{}: {cause}", self.name))
    }

    /// One attempt, for a request that has been admitted or comes from a queue.
    pub async fn attempt(&self, mut request: Message, call: &Call<'_>, sender: Sender) -> Result<Outcome, Failure> {
        let span = call.watch.and_then(|watch| watch.attempt(&self.name, &mut request));
        let mut result = self.exchange(request, call, sender).await;
        call.watch.inspect(|watch| watch.mark(&mut result));
        span.into_iter().for_each(|mut span| span.conclude(&result));
        result
    }

    async fn exchange(&self, request: Message, call: &Call<'_>, sender: Sender) -> Result<Outcome, Failure> {
        // A reply on its way to a broker's queue is finished, and need not be an envelope.
        let (request, callers_version) = if request.status.is_some() {
            (request, None)
        } else {
            let version = request.version()?;
            let Some(request) = self.prepare(request, call).await? else { return Ok(Outcome::Dropped) };
            let converted = request.version()? != version;
            (request, converted.then_some(version))
        };

        call.watch.inspect(|watch| watch.see(Point::Send, &self.name, &request));
        let started = Instant::now();
        let mut result = self.channel.send(request, call).await;
        let took = started.elapsed();
        call.watch.inspect(|watch| watch.received(&self.name, &result));
        let is_guarded = match sender {
            Sender::Caller => self.breaker.guards_direct_calls,
            Sender::Queue | Sender::Pool => true,
            Sender::HealthCheck => false,
        };
        if is_guarded && let Some(health) = Health::of(&result, sender == Sender::Queue) {
            self.breaker.record(health);
        }
        if let Ok(Outcome::Reply(reply)) = result {
            result = self.inspect(reply, call).await.map_err(Failure::in_reply);
        }
        if sender != Sender::HealthCheck {
            self.meter.record(&result, took);
        }

        match result {
            Ok(Outcome::Reply(reply)) if let Some(version) = callers_version.filter(|_| reply.is_soap()) => {
                reply.converted(version).map(Outcome::Reply).map_err(Failure::in_reply)
            }
            Err(failure) => {
                let cause = format!("{}: {}", self.name, failure.for_log());
                Err(failure.because(cause))
            }
            other => other,
        }
    }

    async fn prepare(&self, mut request: Message, call: &Call<'_>) -> Result<Option<Message>, Failure> {
        if let Some(address) = &self.address {
            request = request.readdressed(address)?;
        }
        if !self.on_send.is_empty() {
            // Fitted first where it can be, since a step here may sign; and again below, since one may transform.
            if let Ok(Some(operation)) = self.operation(&request) {
                request = fit(request, operation)?;
            }
            let Outcome::Reply(changed) = self.on_send.run_one(request, call).await? else { return Ok(None) };
            request = changed;
            // Neither its operation nor its version can be seen or changed any more.
            if request.envelope()?.is_encrypted() {
                return Ok(Some(request));
            }
        }
        match self.operation(&request)? {
            Some(operation) => fit(request, operation).map(Some),
            None => Ok(Some(request)),
        }
    }

    /// The operation of the destination's contract that the Body now holds.
    fn operation(&self, request: &Message) -> Result<Option<&Operation>, Failure> {
        let Some((contract, port)) = &self.contract else { return Ok(None) };
        let envelope = request.envelope()?;
        let element = envelope.body().elements().next().map(|first| first.name());
        // The action is still that of the caller's contract, so it only settles ties.
        let found =
            match contract.identify(&Request { version: envelope.version(), element, actions: &[], port: *port }) {
                Identity::Known(operation) => Some(operation),
                Identity::Ambiguous(candidates) => {
                    let action = request.action();
                    let by_action =
                        candidates.iter().find(|candidate| !action.is_empty() && candidate.action == action);
                    let by_name =
                        || candidates.iter().find(|candidate| candidate.name == request.context.operation_label());
                    by_action.or_else(by_name).copied()
                }
                Identity::Unknown | Identity::ActionConflict { .. } => None,
            };
        found.map(Some).ok_or_else(|| {
            let element = element.map_or("an empty Body".to_owned(), |name| name.to_string());
            Failure::new(Code::UnknownOperation, "the service behind the bus has no operation for this request")
                .because(format!("{}: its contract has no single operation for {element:.200}", self.name))
                .blaming(Blame::Receiver)
        })
    }

    async fn inspect(&self, reply: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let mut outcome = self.on_receive.run_one(reply, call).await?;
        if let Outcome::Reply(reply) = &mut outcome
            && reply.is_soap()
        {
            if self.retry_when.as_ref().is_some_and(|test| test.holds(reply).unwrap_or(false)) {
                reply.context.judgement = Some(Judgement::RetryWhen);
            // A reply that cannot be read is no proven success, but it is still relayed as it is.
            } else if self
                .failed_when
                .as_ref()
                .is_some_and(|test| Verdict::of(reply) == Verdict::Success && test.holds(reply).unwrap_or(true))
            {
                reply.context.judgement = Some(Judgement::FailedWhen);
            }
        }
        Ok(outcome)
    }
}

fn fit(request: Message, operation: &Operation) -> Result<Message, Failure> {
    let addressing_action = operation.input.addressing_action.as_deref().unwrap_or(&operation.action);
    request.converted(operation.version)?.with_action(&operation.action, addressing_action)
}
