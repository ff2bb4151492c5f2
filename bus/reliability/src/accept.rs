//! Taking a request into the store, or recognising it as one that is there already.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::header::ACCEPT_ENCODING;
use wsmb_pipeline::{Call, Code, Direct, Dispatch, Failure, Message, Outcome, Plan, Prepared};
use wsmb_store::{Acceptance, Entry, NewMessage, NewRequest, Refusal};

use crate::calling::Way;
use crate::consigned::{oversize, perhaps_a_repeat};
use crate::dedupe::key_of_delivery;
use crate::layer::not_stored;
use crate::outcome::{Caller, ticket};
use crate::placement::relay::Relay;
use crate::policy::Queue;
use crate::turns::{Lookup, Turn};
use crate::{Layer, Policy, direct};

/// The dispatch of a service or an operation that has `reliability`, or that takes deliveries from a broker.
pub struct Reliable {
    pub layer: Arc<Layer>,
    pub policy: Arc<Policy>,
    /// The operation whose own policy this is; empty for the service's.
    pub scope: Arc<str>,
    pub direct: Direct,
}

#[async_trait]
impl Dispatch for Reliable {
    fn keys(&self) -> Vec<&'static str> {
        let Policy { expiry, dedupe, order, queued, .. } = &*self.policy;
        let keys = [
            ("expiry", expiry.is_some()),
            ("dedupe", dedupe.is_some()),
            ("order", order.is_some()),
            ("queue", *queued),
        ];
        keys.into_iter().filter_map(|(key, is_on)| is_on.then_some(key)).collect()
    }

    async fn dispatch(&self, mut request: Message, plan: &Plan, call: &Call<'_>) -> Result<Outcome, Failure> {
        let relay = Relay::of(call, &request.context);
        // A placed service has seen to keys and freshness at its door.
        let arrival = Some(&self.policy).filter(|_| !relay.is_some_and(|relay| relay.link.is_admitted));
        let dedupe = arrival.and_then(|policy| policy.dedupe.as_ref());
        let own_key = dedupe.map_or(Ok(None), |dedupe| dedupe.key_of(&request))?;
        let expiry = arrival.and_then(|policy| policy.expiry.as_ref());
        let fresh = expiry.map_or(Ok(()), |expiry| expiry.apply(&mut request));
        let queued = self.policy.queued || call.consignment.is_some() || relay.is_some();
        if own_key.is_none() && !queued {
            fresh?;
            return self.direct.dispatch(request, plan, call).await;
        }
        request.refuse_connection_auth("requests are queued or deduplicated")?;
        let keyless_delivery = call.consignment.filter(|_| own_key.is_none());
        let key = keyless_delivery.map(|consignment| key_of_delivery(&request, consignment)).transpose()?.or(own_key);
        // Without an id, a message that has the same key need not be the same message.
        let is_named = keyless_delivery.is_none() || !request.context.id_is_generated;
        let replayed = std::mem::take(&mut request.context.proof.replayed);
        let context = request.context.clone();
        let (way, request) = match queued {
            // Its caller's wishes are with the first stage. Only a duplicate waits, for the outcome of its original.
            true if relay.is_some() => (Way { queued, wait: Queue::default().wait, ..Way::default() }, request),
            true => Way::take(request, &self.policy.queue, call)?,
            // A duplicate stays for as long as the first request can take.
            false => (Way { wait: self.direct.deadline + Duration::from_secs(60), ..Way::default() }, request),
        };
        let codings = request.headers.get(ACCEPT_ENCODING).cloned();
        let caller = Caller { layer: &self.layer, context: &context, way: &way, codings, call };
        let name = key.as_ref().filter(|_| is_named);
        if replayed {
            return Box::pin(self.answer_replay(name, &caller)).await;
        }

        let turn = match name.filter(|_| plan.request.any(|step| step.has_effects)) {
            Some(key) => match Box::pin(self.look_up(key, &caller)).await? {
                Lookup::Runs(turn) => Some(turn),
                Lookup::Duplicate(answer) => return answer,
            },
            None => None,
        };

        // Nearly every request is new, so other steps run first and the key is looked up in the write that follows.
        // A duplicate is answered all the same if they no longer let it through.
        let prepared = match fresh {
            Ok(()) => plan.prepare(request, call).await,
            Err(stale) => Err(stale),
        };
        if let (Ok(prepared), Some(_)) = (&prepared, keyless_delivery)
            && let Some(outcome) = Box::pin(self.try_at_once(prepared, &caller)).await
        {
            return Ok(outcome);
        }
        let deliveries = prepared.iter().flat_map(|prepared| &prepared.deliveries);
        let bytes = deliveries.map(|delivery| delivery.message.payload().bytes.len()).sum();
        call.expect_work(bytes).await;
        let built = prepared.and_then(|prepared| Ok((self.new_request(&prepared, key.clone(), &caller)?, prepared)));
        match (built, name) {
            (Ok((new, prepared)), _) if !new.messages.is_empty() => {
                if prepared.answers.iter().any(|(_, answer)| matches!(answer.result, Ok(Outcome::Reply(_)))) {
                    let reason = "a step answered some parts, and its answers cannot be stored; no part was sent";
                    return Err(Failure::new(Code::StepFailed, reason));
                }
                self.accept(new, prepared, is_named, turn, &caller).await
            }
            (other, Some(key))
                if let Some(first) = self.layer.store().holder(key.hash).await.map_err(not_stored)? =>
            {
                drop(turn);
                let removed = "the first outcome has just been removed; send the request again";
                let first = self.read(first).await?.ok_or_else(|| Failure::new(Code::StoreUnavailable, removed))?;
                if let Some(refusal) = self.refusal(&first, key, &caller) {
                    return other.err().map_or(refusal, Err);
                }
                Box::pin(self.repeat(first, None, &caller)).await
            }
            (other, _) => {
                let (new, prepared) = other?;
                let result = Box::pin(self.direct.send(prepared, call)).await;
                // A fixed answer, such as one during maintenance, must not stand in for the request once it can be sent.
                let is_final = !matches!(result, Ok(Outcome::Reply(_)))
                    || plan.request.any(|step| step.has_effects && step.answers);
                if turn.is_some() && self.policy.dedupe.is_some() && is_final {
                    Box::pin(self.remember(new, &result, &caller)).await;
                }
                result
            }
        }
    }
}

impl Reliable {
    async fn accept(
        &self,
        mut new: NewRequest,
        prepared: Prepared,
        is_named: bool,
        mut turn: Option<Turn>,
        caller: &Caller<'_>,
    ) -> Result<Outcome, Failure> {
        let (queued, is_delivery) = (caller.way.queued, caller.call.consignment.is_some());
        let relay = Relay::of(caller.call, caller.context);
        loop {
            let accepted = match relay {
                Some(relay) => Box::pin(relay.hand_on(&self.layer, new.clone())).await,
                None => self.layer.store().accept(new.clone()).await,
            };
            let accepted = accepted.map_err(|error| {
                if error.uncertain && !queued {
                    direct::abandon(&self.layer, &new);
                }
                not_stored(error)
            })?;
            drop(turn.take());
            let first = match accepted {
                Acceptance::New(id, entries) if queued => {
                    self.wake(&entries, &new.messages);
                    drop((prepared, new.messages));
                    let ticket = ticket(id, &new.secret);
                    return if is_delivery || relay.is_some() {
                        Ok(Outcome::Accepted(Some(ticket)))
                    } else {
                        caller.stay(id, ticket, true).await
                    };
                }
                Acceptance::New(_, entries) => {
                    return Box::pin(direct::run(self, entries, prepared, caller.call)).await;
                }
                Acceptance::Refused(Refusal::QueueFull) if Box::pin(self.fills_gap(&prepared)).await? => {
                    new.capacity = Default::default();
                    continue;
                }
                Acceptance::Refused(refusal) => {
                    let is_full = matches!(refusal, Refusal::QueueFull | Refusal::DiskFull);
                    if is_full
                        && (is_delivery || relay.is_some())
                        && let Some(failure) = oversize(&new)
                    {
                        return Err(failure);
                    }
                    if is_full && is_delivery {
                        self.layer.note_refused(caller.context.service.as_deref().unwrap_or(""), new);
                    }
                    return Err(refused(refusal));
                }
                Acceptance::Duplicate(_) if !is_named => {
                    let (id, service) = (caller.context.logged_id(), caller.context.service.as_deref());
                    tracing::warn!(id, service, "a redelivery without an id may be a repeat, and is kept in doubt");
                    (new.key, new.wants, new.parked) = (None, 0, Some(perhaps_a_repeat()));
                    continue;
                }
                Acceptance::Duplicate(first) => self.read(first).await?,
            };
            let key = new.key.as_mut().expect("only a request with a key is a duplicate");
            let Some(first) = first else { continue };
            let came_to_nothing = first.messages.iter().all(|entry| entry.repeatable && entry.state.is_resolved());
            match self.refusal(&first, key, caller) {
                // The first came to nothing, and its caller knows. So this is the mended request, and takes its key.
                // So does one from an earlier stage, since a request answers to a single message there.
                refusal if came_to_nothing && (refusal.is_some() || relay.is_some()) => {
                    key.take_from = Some((first.id, first.revision));
                }
                Some(refusal) => return refusal,
                None => {
                    let again = relay.is_none().then_some((new.messages, prepared));
                    return Box::pin(self.repeat(first, again, caller)).await;
                }
            }
        }
    }

    pub(crate) fn wake(&self, entries: &[Entry], messages: &[NewMessage]) {
        entries.iter().zip(messages).for_each(|(entry, message)| self.layer.wake(entry.queue, &message.queue));
        // A number that fills a gap releases messages that may be in other queues.
        if let Some(numbered) = messages.first().filter(|_| entries.iter().any(|entry| entry.sequence.is_some())) {
            self.layer.wake_service(&numbered.queue.service);
        }
    }
}

pub(crate) fn refused(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::QueueFull => Failure::new(Code::QueueFull, "the queue is full; nothing was accepted"),
        Refusal::DiskFull => {
            not_stored(wsmb_store::Error { cause: "the disk is nearly full".into(), uncertain: false })
        }
        Refusal::NumberTaken { number, awaited } => Failure::new(
            Code::BadSequence,
            format!("number {number} has come or passed already for this key; the next is {awaited}"),
        ),
    }
}
