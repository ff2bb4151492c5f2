//! A configured destination: a channel's, with the steps and checks that go with every attempt.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use wsmb_soap::wsdl::{Contract, Identity, Operation, Request};

use crate::{Blame, Call, Code, Destination, Expression, Failure, Message, Meter, Outcome, Steps, Verdict};

pub struct Endpoint {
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
    pub meter: Meter,
}

#[async_trait]
impl Destination for Endpoint {
    async fn send(&self, request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let version = request.envelope()?.version();
        let Some(request) = self.prepare(request, call).await? else { return Ok(Outcome::Dropped) };
        let converted = request.envelope()?.version() != version;

        let started = Instant::now();
        let mut result = self.channel.send(request, call).await;
        let took = started.elapsed();
        if let Ok(Outcome::Reply(reply)) = result {
            result = self.inspect(reply, call).await.map_err(Failure::in_reply);
        }
        self.meter.record(&result, took);

        match result {
            Ok(Outcome::Reply(reply)) if converted && reply.is_soap() => {
                reply.converted(version).map(Outcome::Reply).map_err(Failure::in_reply)
            }
            Err(failure) => {
                let cause = format!("{}: {}", self.name, failure.for_log());
                Err(failure.because(cause))
            }
            other => other,
        }
    }
}

impl Endpoint {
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
        if let (Some(failed), Outcome::Reply(reply)) = (&self.failed_when, &mut outcome)
            && Verdict::of(reply) == Verdict::Success
            && reply.is_soap()
        {
            // A reply that cannot be read is no proven success, but it is still relayed as it is.
            reply.context.failed = failed.holds(reply).unwrap_or(true);
        }
        Ok(outcome)
    }
}

fn fit(request: Message, operation: &Operation) -> Result<Message, Failure> {
    let addressing_action = operation.input.addressing_action.as_deref().unwrap_or(&operation.action);
    request.converted(operation.version)?.with_action(&operation.action, addressing_action)
}
