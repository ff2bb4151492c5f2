//! What a broker's deliveries need beyond other requests: to be recognised if they come again, and a place for those
//! that their service refuses.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use wsmb_pipeline::guard::Circuit;
use wsmb_pipeline::{
    Call, Code, Destination, Failure, Inbox, Message, Outcome, Prepared, ReplyQueue, Sent, Service, Verdict, lock, now,
};
use wsmb_store::{Acceptance, Key, NewMessage, NewRequest, QueueName, Settlement, State, Then};

use crate::accept::refused;
use crate::dedupe::Digest;
use crate::follow_up::{REPLY_OPERATION, follow_up};
use crate::layer::not_stored;
use crate::outcome::Caller;
use crate::policy::DAY;
use crate::record::{Origin, encode_outcome};
use crate::{Layer, Reliable, Slot, judge};

/// What a refused delivery has in place of an operation.
pub(crate) const REFUSED_OPERATION: &str = "(refused)";

/// The destination of a refused delivery: the start of its service.
pub struct Reentry(pub Arc<Service>);

#[async_trait]
impl Destination for Reentry {
    async fn send(&self, delivery: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        self.0.take(delivery, call).await.0
    }
}

impl Reliable {
    /// Sends a delivery without storing it, if it can safely be sent twice. Gives the outcome, unless the queue has
    /// to see to it after all.
    pub(crate) async fn try_at_once(&self, prepared: &Prepared, caller: &Caller<'_>) -> Option<Outcome> {
        let is_safe = prepared.deliveries.iter().all(|delivery| {
            (delivery.endpoint.idempotent || delivery.message.context.idempotent)
                && delivery.endpoint.breaker.circuit() == Circuit::Closed
        });
        let is_handed_on = || {
            let (directory, service) = (self.layer.directory(), caller.context.service.clone().unwrap_or_default());
            prepared.deliveries.iter().any(|delivery| directory.heir(&service, &delivery.endpoint).is_some())
        };
        if !is_safe || self.policy.needs_store() || caller.way.calls_back() || is_handed_on() {
            return None;
        }
        match self.direct.send(prepared.clone(), &caller.call.detached()).await.ok()? {
            Outcome::Reply(reply) if Verdict::of(&reply) != Verdict::Success => {
                (caller.way.answer_to.is_some() && Sent::of(&reply) == Sent::Yes).then_some(Outcome::Reply(reply))
            }
            outcome => Some(outcome),
        }
    }
}

/// The refusal for a delivery or a hand-off that would wait for ever, since even an empty queue has no room for it.
pub(crate) fn oversize(request: &NewRequest) -> Option<Failure> {
    let (mut loads, capacity) = (HashMap::new(), request.capacity);
    let overflows = |message: &NewMessage| {
        let (count, bytes) = loads.entry(message.queue.clone()).or_insert((0, 0));
        (*count, *bytes) = (*count + 1, *bytes + message.body.len() as i64);
        capacity.messages.is_some_and(|most| *count > most) || capacity.bytes.is_some_and(|most| *bytes > most)
    };
    let reason = "the request by itself is more than the queue's `max_messages` or `max_bytes`";
    request.messages.iter().any(overflows).then(|| Failure::new(Code::TooLarge, reason))
}

/// For a redelivery without an id that is just like a stored message.
pub(crate) fn perhaps_a_repeat() -> Settlement {
    let why =
        "the broker delivered it again, and it has no id to tell it from an equal message that the bus has stored";
    parked(State::InDoubt, "redelivered", why, judge::in_doubt(why))
}

pub(crate) fn parked(state: State, error: &str, cause: &str, failure: Failure) -> Settlement {
    let (reached, error) = (failure.sent != Sent::No, Some((error.to_owned(), cause.to_owned())));
    Settlement {
        then: Then::End(state),
        error,
        ending: Some(encode_outcome(&Err(failure))),
        reached,
        repeatable: false,
    }
}

#[async_trait]
impl Inbox for Layer {
    async fn park(&self, service: &str, delivery: Message, failure: &Failure) -> Result<(), Failure> {
        let context = &delivery.context;
        let key = (!context.id_is_generated).then(|| {
            let mut digest = Digest::of(&[service, REFUSED_OPERATION, &context.id]);
            digest.add(b'b', &delivery.payload().bytes);
            Key { hash: digest.finish(), fingerprint: [0; 16], until: 0, take_from: None, takes_over: false }
        });
        let message = NewMessage {
            queue: QueueName {
                service: service.into(),
                operation: REFUSED_OPERATION.into(),
                destination: Slot::Reentry.id(&[], ""),
            },
            name: context.id.to_string(),
            operation: REFUSED_OPERATION.into(),
            body: self.encode(&delivery),
            expires_at: context.expires_at.filter(|at| *at > now()),
            ..NewMessage::default()
        };
        let request = NewRequest {
            key,
            parked: Some(parked(State::Dead, failure.code.as_str(), failure.for_log(), failure.clone())),
            ..Origin::new(context).request(DAY, vec![message])
        };
        self.keep(service, request).await
    }

    async fn owe(&self, service: &str, to: &ReplyQueue, reply: Message) -> Result<(), Failure> {
        let queue = QueueName {
            service: service.into(),
            operation: REPLY_OPERATION.into(),
            destination: to.destination.clone(),
        };
        self.keep(service, follow_up(self, None, queue, &reply, DAY)).await
    }

    async fn has_room(&self, service: &str) -> bool {
        let request = lock(&self.refused).get(service).cloned();
        let has_room = self.store().would_accept(request.unwrap_or_default()).await.unwrap_or(false);
        if has_room {
            lock(&self.refused).remove(service);
        }
        has_room
    }
}

impl Layer {
    /// For a broker's consumer. The bus then opens a store.
    pub fn inbox(self: &Arc<Self>) -> Arc<dyn Inbox> {
        self.want_store();
        self.clone()
    }

    /// Stores a request with one message, within the service's limits. Its worker finds it at the next round of upkeep.
    async fn keep(&self, service: &str, mut request: NewRequest) -> Result<(), Failure> {
        request.capacity = self.directory().policy(service, "").queue.capacity;
        // An empty queue takes it whatever its size, or it would stop its consumer for good.
        request.capacity.bytes = request.capacity.bytes.map(|most| most.max(request.messages[0].body.len() as i64));
        match self.store().accept(request.clone()).await.map_err(not_stored)? {
            Acceptance::Refused(refusal) => {
                self.note_refused(service, request);
                Err(refused(refusal))
            }
            Acceptance::New(..) | Acceptance::Duplicate(_) => Ok(()),
        }
    }

    pub(crate) fn note_refused(&self, service: &str, request: NewRequest) {
        lock(&self.refused).insert(service.to_owned(), request);
    }
}
