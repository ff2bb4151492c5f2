//! Handing out what became of a stored request: to a caller who waits, to a duplicate, or to a poll.

use std::sync::Arc;

use async_trait::async_trait;
use http::header::{RETRY_AFTER, SET_COOKIE};
use http::{HeaderValue, StatusCode};
use subtle::ConstantTimeEq;
use tokio::time::Instant;
use wsmb_pipeline::{
    Call, Code, Context, Failure, Message, Outcome, PartResult, Responded, Sent, Service, Tickets, Verdict, gather,
};
use wsmb_soap::{Class, Version};
use wsmb_store::{Entry, Error, Request, State};
use wsmb_xml::{Edits, escape_text};

use crate::calling::Way;
use crate::coding::in_accepted_coding;
use crate::layer::not_stored;
use crate::placement::relay::Relay;
use crate::record::{Origin, decode_outcome};
use crate::{Layer, judge};

/// The request's number, and the secret that makes it unguessable.
pub(crate) fn ticket(request: i64, secret: &[u8]) -> Arc<str> {
    format!("{request}-{:032x}", secret.iter().fold(0_u128, |all, byte| all << 8 | u128::from(*byte))).into()
}

/// A passing lack of memory while an outcome is made ready must not be polled, or called back, as that outcome.
pub(crate) fn unless_overloaded<T>(result: Result<T, Failure>) -> Result<Result<T, Failure>, Error> {
    match result {
        Err(failure) if failure.code == Code::Overloaded => Err(Error { cause: failure.reason, uncertain: false }),
        other => Ok(other),
    }
}

/// Someone who has sent a request, and is on the line.
pub(crate) struct Caller<'c> {
    pub layer: &'c Arc<Layer>,
    pub context: &'c Context,
    pub way: &'c Way,
    /// Its Accept-Encoding.
    pub codings: Option<HeaderValue>,
    pub call: &'c Call<'c>,
}

impl Caller<'_> {
    /// Waits for a stored request, for as long as the caller wants to. `is_own` says that this call set it going.
    pub async fn stay(&self, id: i64, ticket: Arc<str>, is_own: bool) -> Result<Outcome, Failure> {
        if self.way.wait.is_zero() {
            return Ok(Outcome::Accepted(Some(ticket)));
        }
        Box::pin(self.wait(id, ticket, is_own)).await
    }

    async fn wait(&self, id: i64, ticket: Arc<str>, is_own: bool) -> Result<Outcome, Failure> {
        let (deadline, mut waiter) = (Instant::now() + self.way.wait, self.layer.waiting.join(id));
        let (request, mut result) = loop {
            // The message is safe in the store, so trouble in reading it is only a reason to look again.
            if let Ok(Some(request)) = self.layer.store().request(id, false).await
                && !request.open
                && let Ok(result) = self.layer.outcome(&request, self.call).await
            {
                break (request, result);
            }
            if Instant::now() >= deadline || self.has_hung_up() || self.waits_in_vain(id).await {
                // An earlier stage keeps its message, and asks again.
                if Relay::of(self.call, self.context).is_some() {
                    return Err(Failure::busy().because("an earlier request with the same key is still pending"));
                }
                let reason =
                    "the message is accepted and pending; do not send it anew, but poll the Location for its outcome";
                return Err(Failure { ticket: Some(ticket), ..Failure::new(Code::Pending, reason).sent(Sent::Queued) });
            }
            waiter.news(deadline).await;
        };
        let failed = match &result {
            Ok(Outcome::Reply(reply)) => Verdict::of(reply) != Verdict::Success,
            other => other.is_err(),
        };
        if failed && self.way.diverts_faults() {
            return Ok(Outcome::Accepted(Some(ticket)));
        }
        if failed && !self.has_hung_up() {
            self.layer.told(&request, self.context.service.as_deref().unwrap_or("")).await;
        }
        match &mut result {
            Ok(Outcome::Reply(reply)) if is_own => {
                reply.headers.extend(waiter.cookies().into_iter().map(|cookie| (SET_COOKIE, cookie)))
            }
            Err(failure)
                if matches!(failure.code, Code::InDoubt | Code::Expired)
                    || request.messages.iter().any(|entry| {
                        matches!(entry.state, State::InDoubt | State::Expired)
                            || (entry.is_stuck_later() && failure.sent != Sent::No)
                    }) =>
            {
                failure.ticket = Some(ticket)
            }
            _ => {}
        }
        match result {
            Ok(Outcome::Reply(reply)) => {
                let accepted = self.codings.as_ref().and_then(|codings| codings.to_str().ok()).unwrap_or("");
                let reply = if is_own { reply } else { in_accepted_coding(reply, accepted) };
                Ok(Outcome::Reply(self.fit(reply, &Origin::decode(&request.context)?.context())))
            }
            other => other,
        }
    }

    /// The bus is stopping, and will make no further attempt for the request.
    async fn waits_in_vain(&self, id: i64) -> bool {
        let is_under_way = |entry: &Entry| matches!(entry.state, State::Reserved | State::Sending);
        let stopping = *self.layer.stopping.borrow();
        stopping
            && matches!(self.layer.store().request(id, true).await,
                Ok(Some(request)) if request.open && !request.messages.iter().any(is_under_way))
    }

    fn has_hung_up(&self) -> bool {
        self.call.entrance.is_some_and(|entrance| entrance.has_hung_up())
    }

    /// A duplicate can differ from the first request in its SOAP version and its MessageID.
    fn fit(&self, mut reply: Message, first: &Context) -> Message {
        reply.context.converted |= first.version != self.context.version;
        let mut edits = Edits::default();
        if first.id != self.context.id
            && self.context.addressing.is_some()
            && let Ok(envelope) = reply.envelope()
        {
            let stale =
                envelope.addressing().relates_to.into_iter().filter(|header| header.text().trim() == &*first.id);
            stale.for_each(|header| edits.set_content(header, escape_text(&self.context.id)));
        }
        reply.clone().edited(edits).unwrap_or(reply)
    }
}

impl Layer {
    /// The caller now has the fault that the request met, as it would without a queue, so no operator needs to.
    pub(crate) async fn told(self: &Arc<Self>, request: &Request, service: &str) {
        self.resolve_dead(request, service).await;
        let _ = self.told_later(request, false).await;
    }

    pub(crate) async fn resolve_dead(&self, request: &Request, service: &str) {
        let dead = request.messages.iter().filter(|entry| entry.state == State::Dead).cloned();
        let (seen, unseen): (Vec<_>, Vec<_>) = dead.partition(|entry| entry.reached);
        if seen.len() + unseen.len() > 0 {
            let _ = self.store().resolve(seen, State::Delivered, None).await;
            let _ = self.store().resolve(unseen, State::Dropped, None).await;
            self.wake_service(service);
        }
    }

    /// The outermost service that lists callers found out whose request it is, and so checks who asks about it.
    async fn check_poll(&self, poll: Message, request: &Context, call: &Call<'_>) -> Result<(), Failure> {
        let directory = self.directory();
        let hops = request.trail.iter().map(|hop| (&hop.service, &hop.operation));
        let mut guarded =
            hops.chain(request.service.iter().zip([&request.operation])).filter_map(|(name, operation)| {
                Some((directory.service(name).filter(|service| service.admission.gate.is_some())?, operation))
            });
        let Some((owner, (service, operation))) = request.caller.as_ref().zip(guarded.next()) else { return Ok(()) };
        service.check_poll(poll, owner, operation.as_deref(), call).await
    }

    /// The raw outcome of a request that has ended.
    pub(crate) async fn outcome(&self, request: &Request, call: &Call<'_>) -> Result<Result<Outcome, Failure>, Error> {
        let mut results = self.results(request, call).await?;
        Ok(match results.as_slice() {
            [PartResult { part: None, .. }] => results.remove(0).result,
            _ => unless_overloaded(gather(results, call).await)?,
        })
    }

    pub(crate) async fn results(&self, request: &Request, call: &Call<'_>) -> Result<Vec<PartResult>, Error> {
        let origin = Origin::decode(&request.context).unwrap_or_default();
        let (split, responded) = (origin.split, origin.responded.then(|| origin.context().service).flatten());
        let mut results = Vec::with_capacity(request.messages.len());
        for entry in &request.messages {
            let part = entry.name.rsplit('#').next().and_then(|position| position.parse().ok()).filter(|_| split);
            let mut result = self.result(entry, call).await?;
            if let (Ok(Outcome::Reply(reply)), Some(service)) = (&mut result, &responded) {
                reply.extensions.insert(Responded(service.clone()));
            }
            results.push(PartResult { id: entry.name.as_str().into(), part, result });
        }
        Ok(results)
    }

    async fn result(&self, entry: &Entry, call: &Call<'_>) -> Result<Result<Outcome, Failure>, Error> {
        if entry.state == State::Expired {
            return Ok(Err(judge::expired(entry)));
        }
        let Some(ending) = self.store().ending(entry.id).await? else { return Ok(Ok(Outcome::Dropped)) };
        call.expect_work(ending.len()).await;
        let result = unless_overloaded(decode_outcome(ending, &self.bounds()))?.map_err(Failure::in_reply).flatten();
        call.note_secrets(&result);
        // A 503 would invite the caller to send again what the bus is keeping.
        Ok(result.map_err(
            |failure| if failure.sent == Sent::No && entry.reached { failure.sent(Sent::Maybe) } else { failure },
        ))
    }

    /// Takes a raw outcome back out through every service that its request came through, up to the last step
    /// before the outermost one's `on_send`. Gives that service and the request's context in it.
    pub(crate) async fn hand_out(
        &self,
        mut result: Result<Outcome, Failure>,
        mut context: Context,
        call: &Call<'_>,
    ) -> Result<Option<(Arc<Service>, Result<Outcome, Failure>, Context)>, Error> {
        let directory = self.directory();
        loop {
            let Some(service) = context.service.as_deref().and_then(|name| directory.service(name)) else {
                return Ok(None);
            };
            if let Ok(outcome) = result {
                let plan = service.operations.plan(context.operation.as_deref());
                result = unless_overloaded(plan.respond(outcome, &context, call).await)?;
            }
            let Some(hop) = context.trail.pop() else { return Ok(Some((service.clone(), result, context))) };
            if let Ok(Outcome::Reply(mut reply)) = result {
                reply.context.converted = hop.converted;
                result = unless_overloaded(service.leave(reply, call).await)?;
            }
            (context.service, context.operation) = (Some(hop.service), hop.operation);
            context.version = if hop.soap12 { Version::V12 } else { Version::V11 };
        }
    }
}

#[async_trait]
impl Tickets for Layer {
    fn is_ticket(&self, text: &str) -> bool {
        text.split_once('-').is_some_and(|(id, secret)| {
            id.parse::<u64>().is_ok() && secret.len() == 32 && secret.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }

    async fn poll(&self, given: &str, poll: Message, call: &Call<'_>) -> Result<Message, Failure> {
        let unknown = Failure::unknown_ticket;
        let unreadable =
            |error| Failure { reason: "the outcome cannot be read now; poll again".into(), ..not_stored(error) };
        let id =
            given.split('-').next().and_then(|id| id.parse().ok()).filter(|_| self.has_store()).ok_or_else(unknown)?;
        let request = self.store().request(id, false).await.map_err(unreadable)?;
        let request = request
            .filter(|request| ticket(id, &request.secret).as_bytes().ct_eq(given.as_bytes()).into())
            .ok_or_else(unknown)?;
        let context = Origin::decode(&request.context)?.context();
        self.check_poll(poll, &context, call).await?;
        let result = match request.open {
            true => Ok(Outcome::Accepted(Some(given.into()))),
            false => self.outcome(&request, call).await.map_err(unreadable)?,
        };
        let is_empty = |outcome: &Outcome| matches!(outcome, Outcome::Reply(reply) if reply.class() == Class::Empty && Verdict::of(reply) == Verdict::Success);
        // A back end's own 202 must not read as "still pending".
        let ends_empty = result.as_ref().is_ok_and(is_empty);
        let handed = self.hand_out(result, context, call).await;
        let (service, result, context) = handed.map_err(unreadable)?.ok_or_else(unknown)?;
        let (pending, dropped) = (
            matches!(result, Ok(Outcome::Accepted(Some(_)))),
            matches!(result, Ok(Outcome::Dropped | Outcome::Accepted(None))),
        );
        let mut reply = in_accepted_coding(service.answer(result, context, &self.bounds(), call).await, "");
        if pending {
            reply.headers.insert(RETRY_AFTER, 1.into());
        } else if ends_empty || dropped {
            reply.status = Some(StatusCode::NO_CONTENT);
        } else if reply.status == Some(StatusCode::ACCEPTED) {
            reply.status = Some(StatusCode::OK);
        }
        Ok(reply)
    }
}
