//! A stored message that a service takes over, and the way back of its outcome.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use wsmb_pipeline::{Call, Code, Context, Failure, Outcome, Sent, Service, now};
use wsmb_soap::Version;
use wsmb_store::{
    Acceptance, Conclusion, Entry, Error, NewRequest, PROGRESS, Progress, QueueName, Reading, Request, Settlement,
    State, Then,
};

use super::door::ALL;
use super::is_intake;
use super::stations::RESPONSE;
use crate::directory::Route;
use crate::follow_up::follow_up;
use crate::judge::backoff;
use crate::outcome::unless_overloaded;
use crate::policy::DAY;
use crate::record::{Origin, encode_outcome, source_of, with_source};
use crate::{Layer, Policy};

/// An attempt whose message is to be taken over.
pub(crate) struct Relay {
    entry: Entry,
    /// The service that takes it over.
    heir: Arc<str>,
    pub link: Link,
    keeps_key: bool,
    /// It takes turns with all that wait for the same steps.
    is_keyless: bool,
    is_settled: AtomicBool,
}

/// The message that a request stands in for. It is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    message: i64,
    /// The service whose queue it was in.
    owner: Arc<str>,
    /// It waited for the same service's steps, and so has been admitted.
    pub is_admitted: bool,
    /// A dead letter holds its key.
    holds: bool,
}

impl Route {
    pub(crate) fn relay(&self, entry: &Entry) -> Option<Box<Relay>> {
        let (heir, is_admitted) = (self.heir.clone()?, is_intake(&self.endpoint.id));
        let is_keyless = is_admitted && entry.order_key.as_deref() == Some(ALL);
        let holds = !is_keyless && self.policy.order.as_ref().is_none_or(|order| order.holds);
        let link = Link { message: entry.id, owner: self.owner.clone(), is_admitted, holds };
        // After its steps, a service's own `order` takes over from that of its door.
        let keeps_key = !is_admitted || self.policy.order.is_none();
        Some(Box::new(Relay {
            entry: entry.clone(),
            heir,
            link,
            keeps_key,
            is_keyless,
            is_settled: AtomicBool::new(false),
        }))
    }
}

impl Relay {
    /// That of a request which has reached its heir, and is not a step's call on the side.
    pub fn of<'c>(call: &Call<'c>, request: &Context) -> Option<&'c Self> {
        let relay = call.relay.filter(|_| call.stored.is_some())?.downcast_ref::<Self>()?;
        (request.service.as_ref() == Some(&relay.heir)).then_some(relay)
    }

    pub async fn hand_on(&self, layer: &Layer, request: NewRequest) -> Result<Acceptance, Error> {
        let lost = || Error { cause: "another node has taken the message over".into(), uncertain: false };
        let acceptance = layer.store().hand_on(&self.entry, self.keeps_key, request).await?.ok_or_else(lost)?;
        self.is_settled.store(matches!(acceptance, Acceptance::New(..)), Relaxed);
        if !self.keeps_key && self.entry.order_key.is_some() {
            layer.wake_service(&self.link.owner);
        }
        Ok(acceptance)
    }

    /// What becomes of a message that was not taken over, where that differs from a delivery that failed.
    pub fn after(&self, failure: &Failure, judged: Then, policy: &Policy) -> Then {
        match judged {
            // Waiting for room at the next stage does not use up `max_attempts`.
            _ if failure.code == Code::QueueFull => Then::RetryAt(now() + backoff(policy, self.entry.attempts)),
            // It has no key yet, and one caller's bad request must not stop everyone.
            Then::Hold(state) if self.is_keyless && !failure.is_passing() => Then::End(state),
            judged => judged,
        }
    }

    /// Ends the message in place of its worker.
    pub(super) async fn settle(&self, layer: &Layer, settlement: Settlement) {
        layer.settle(&self.entry, settlement, &self.link.owner).await;
        self.is_settled.store(true, Relaxed);
    }

    /// Its worker has nothing left to record.
    pub fn is_settled(&self) -> bool {
        self.is_settled.load(Relaxed)
    }
}

fn is_stuck(entry: &Entry) -> bool {
    matches!(entry.state, State::Dead | State::InDoubt) || entry.is_stuck_later()
}

fn conclusion(request: &Request, link: &Link, result: Option<&Result<Outcome, Failure>>) -> Progress {
    let messages = || request.messages.iter();
    Progress::Ended(Conclusion {
        ending: result.map(|result| with_source(encode_outcome(result), request.id)),
        is_stuck: messages().any(is_stuck),
        holds: link.holds,
        reached: messages().any(|entry| entry.reached),
        repeatable: messages().all(|entry| entry.repeatable),
    })
}

impl Layer {
    /// For a request that owes [`PROGRESS`].
    pub(crate) async fn tell_progress(self: &Arc<Self>, request: &Request, origin: &Origin) -> Result<(), Error> {
        match &origin.link {
            Some(link) if request.open => self.give_back(request, true, link, Progress::Open).await,
            Some(link) => match self.progress(request, origin, link, false).await? {
                Some(progress) => self.give_back(request, true, link, progress).await,
                // If the service has been removed, the debt waits for its return.
                None => Ok(()),
            },
            None => self.close_errand(request, origin).await,
        }
    }

    /// Runs the response steps that the request `errand` was stored for. Tells whether the service is still there.
    pub(super) async fn respond_for(self: &Arc<Self>, errand: i64) -> Result<bool, Error> {
        let errand = self.store().request(errand, false).await?;
        let about = errand.and_then(|errand| Origin::decode(&errand.context).ok()?.tells_of);
        let Some((request, origin, link)) = self.ended(about).await? else { return Ok(true) };
        let Some(progress) = self.progress(&request, &origin, &link, true).await? else { return Ok(false) };
        self.give_back(&request, false, &link, progress).await.map(|()| true)
    }

    /// If an operator has done away with a reply that waited for its steps, its caller must not wait for ever.
    async fn close_errand(self: &Arc<Self>, errand: &Request, origin: &Origin) -> Result<(), Error> {
        let is_done = errand.open || matches!(self.outcome(errand, &Call::default()).await?, Ok(Outcome::Accepted(_)));
        if let Some((request, _, link)) = self.ended(origin.tells_of.filter(|_| !is_done)).await? {
            let reason = "the service answered, but its reply was dropped before its response steps had run";
            let lost = Err(Failure::new(Code::Dropped, reason).sent(Sent::Yes));
            self.give_back(&request, false, &link, conclusion(&request, &link, Some(&lost))).await?;
        }
        self.store().forgive_progress(errand.id).await
    }

    /// A request that stands in for a message, unless it has started anew.
    async fn ended(&self, id: Option<i64>) -> Result<Option<(Request, Origin, Link)>, Error> {
        let Some(id) = id else { return Ok(None) };
        Ok(self.store().request(id, false).await?.filter(|request| !request.open).and_then(|request| {
            let origin = Origin::decode(&request.context).ok()?;
            origin.link.clone().map(|link| (request, origin, link))
        }))
    }

    /// What a request that has ended has to tell. A placed service's response steps run only if `is_errand`.
    async fn progress(
        &self,
        request: &Request,
        origin: &Origin,
        link: &Link,
        is_errand: bool,
    ) -> Result<Option<Progress>, Error> {
        let (directory, context) = (self.directory(), origin.context());
        let Some(service) = context.service.as_deref().and_then(|name| directory.service(name)) else {
            return Ok(None);
        };
        let (heavy, learner) = (AtomicBool::new(false), self.lookout.learner());
        let call = &Call::new(None, None, &heavy).watched(Some(&learner));
        let mut result = call.drive(self.outcome(request, call)).await?;
        let has_steps = !origin.responded && !service.operations.plan(context.operation.as_deref()).response.is_empty();
        match &mut result {
            Ok(Outcome::Reply(reply)) if has_steps && !is_errand && directory.place_of(&service.name).is_some() => {
                let queue = QueueName {
                    service: service.name.clone(),
                    operation: RESPONSE.into(),
                    destination: RESPONSE.into(),
                };
                reply.context.secrets = learner.secrets().cloned();
                let retention = directory.policy(&service.name, "").retention.min(DAY);
                let errand = follow_up(self, Some(request.id), queue, reply, retention);
                return Ok(Some(Progress::Deferred(Box::new(NewRequest { wants: PROGRESS, ..errand }))));
            }
            Ok(_) => result = unless_overloaded(call.drive(respond(service, result, &context, link, call)).await)?,
            Err(_) => {}
        }
        match &mut result {
            Ok(Outcome::Reply(reply)) => reply.context.secrets = learner.secrets().cloned(),
            Ok(_) => {}
            Err(failure) => failure.secrets = learner.secrets().cloned(),
        }
        Ok(Some(conclusion(request, link, Some(&result))))
    }

    async fn give_back(
        self: &Arc<Self>,
        request: &Request,
        owed: bool,
        link: &Link,
        progress: Progress,
    ) -> Result<(), Error> {
        let errand = if let Progress::Deferred(errand) = &progress { errand.messages.first() } else { None };
        let queue = errand.map(|message| message.queue.clone());
        let reading = Reading { request: request.id, revision: request.revision, owed };
        let Some((entry, added)) = self.store().give_back(reading, link.message, progress).await? else {
            return Ok(());
        };
        added.iter().zip(&queue).for_each(|(errand, queue)| self.wake(errand.queue, queue));
        self.waiting.tell(entry.request);
        self.may_owe(entry.request);
        if entry.order_key.is_some() {
            self.wake_service(&link.owner);
        }
        Ok(())
    }

    /// The caller has the fault that a later stage met, so no operator needs that stage's dead letters.
    pub(crate) async fn told_later(self: &Arc<Self>, request: &Request, is_deduped: bool) -> Result<(), Error> {
        let is_deduped = is_deduped || request.fingerprint.is_some();
        for entry in request.messages.iter().filter(|entry| entry.is_stuck_later()) {
            let source = self.store().ending(entry.id).await?.and_then(source_of);
            let Some((later, origin, link)) = self.ended(source).await? else { continue };
            // A resend would be recognised, and could not run just the parts that failed. An operator can.
            if is_deduped && later.messages.len() > 1 && !later.messages.iter().all(|entry| entry.repeatable) {
                continue;
            }
            Box::pin(self.told_later(&later, is_deduped)).await?;
            self.resolve_dead(&later, origin.context().service.as_deref().unwrap_or("")).await;
            // At once, since the caller may be about to send the mended request under the same key.
            if let Some((later, ..)) = self.ended(source).await? {
                self.give_back(&later, false, &link, conclusion(&later, &link, None)).await?;
            }
        }
        Ok(())
    }
}

/// Takes an outcome through a service's response steps, and out of the service if the message came from another.
async fn respond(
    service: &Service,
    result: Result<Outcome, Failure>,
    context: &Context,
    link: &Link,
    call: &Call<'_>,
) -> Result<Outcome, Failure> {
    let outcome = service.operations.plan(context.operation.as_deref()).respond(result?, context, call).await?;
    match (outcome, context.trail.last().filter(|_| !link.is_admitted)) {
        (Outcome::Reply(mut reply), Some(hop)) => {
            reply.context.converted = hop.converted || hop.soap12 != (context.version == Version::V12);
            service.leave(reply, call).await
        }
        (outcome, _) => Ok(outcome),
    }
}
