//! A request whose dedupe key is taken.

use std::collections::HashMap;

use wsmb_pipeline::{Code, Context, Failure, Outcome, Prepared, Sent};
use wsmb_store::{Entry, Key, NewMessage, Request, State};

use crate::dedupe::Likeness;
use crate::layer::not_stored;
use crate::outcome::{Caller, ticket};
use crate::record::Origin;
use crate::{Reliable, direct};

impl Reliable {
    pub(crate) async fn read(&self, first: i64) -> Result<Option<Request>, Failure> {
        self.layer.store().request(first, true).await.map_err(|error| not_stored(error).sent(Sent::Maybe))
    }

    /// The answer to a request that has the first one's key, but may not have its outcome.
    pub(crate) fn refusal(&self, first: &Request, key: &Key, caller: &Caller<'_>) -> Option<Result<Outcome, Failure>> {
        match self.policy.dedupe.as_ref()?.likeness(first.fingerprint.as_deref()?, key) {
            Likeness::Same => None,
            Likeness::OtherContent => Some(Err(Failure::new(
                Code::KeyReused,
                "an earlier request had this key and another content; a new request needs a new key",
            ))),
            Likeness::OtherProof => {
                self.layer.meters.count_duplicate(caller.context);
                let reason = "this request was taken before, and is not carried out again; its reply is given only for the same password or digest";
                let withheld = Failure::new(Code::AlreadyAccepted, reason).sent(Sent::Maybe);
                Some(if caller.way.wait.is_zero() { Ok(Outcome::Accepted(None)) } else { Err(withheld) })
            }
        }
    }

    /// A request whose signature or nonce has been seen can get the first outcome again, but sets nothing going.
    pub(crate) async fn answer_replay(&self, key: Option<&Key>, caller: &Caller<'_>) -> Result<Outcome, Failure> {
        let key = key.ok_or_else(Failure::replayed)?;
        let first = self.layer.store().holder(key.hash).await.map_err(not_stored)?.ok_or_else(Failure::replayed)?;
        let first = self.read(first).await?.ok_or_else(Failure::replayed)?;
        match self.refusal(&first, key, caller) {
            Some(refusal) => refusal,
            // That outcome would only invite the same bytes once more.
            None if first.messages.iter().all(|entry| may_run(entry) && !entry.reached) => Err(Failure::replayed()),
            None => self.repeat(first, None, caller).await,
        }
    }

    /// Answers a duplicate, after running again the parts that had no effect the first time.
    pub(crate) async fn repeat(
        &self,
        first: Request,
        again: Option<(Vec<NewMessage>, Prepared)>,
        caller: &Caller<'_>,
    ) -> Result<Outcome, Failure> {
        self.layer.meters.count_duplicate(caller.context);
        let (mut runs_again, way) = (false, caller.way);
        // The reply to a broker's delivery is owed to the first request, and goes to its queue.
        let is_answered = way.answer_to.is_some() && Origin::decode(&first.context)?.answer_to == way.answer_to;
        let redelivered = caller.call.consignment.is_some_and(|consignment| consignment.redelivered);
        if redelivered && (is_answered || way.answer_to.is_none()) {
            return Ok(Outcome::Accepted(Some(ticket(first.id, &first.secret))));
        }
        // While a direct call is under way, a duplicate only waits for it.
        if let Some((messages, prepared)) = again.filter(|_| way.queued || !first.open) {
            let indexes = self.to_run_again(&first, &messages, caller.context).await?;
            let pairs: Vec<_> =
                indexes.iter().map(|&(old, new)| (first.messages[old].clone(), messages[new].clone())).collect();
            let news: Vec<_> = pairs.iter().map(|(_, new)| new.clone()).collect();
            let entries = if pairs.is_empty() {
                Vec::new()
            } else {
                self.layer.store().replace(Some(first.revision), pairs).await.map_err(|error| {
                    if error.uncertain && !way.queued {
                        direct::abandon_resend(&self.layer, first.id);
                    }
                    not_stored(error)
                })?
            };
            runs_again = !entries.is_empty();
            if way.queued {
                self.wake(&entries, &news);
            } else if runs_again {
                let mut deliveries: Vec<_> = prepared.deliveries.into_iter().map(Some).collect();
                let deliveries = indexes.iter().filter_map(|&(_, new)| deliveries[new].take()).collect();
                let result = direct::run(
                    self,
                    entries,
                    Prepared { deliveries, split: prepared.split, ..Prepared::default() },
                    caller.call,
                )
                .await;
                if indexes.len() == first.messages.len() {
                    return result;
                }
            }
        }
        if is_answered && (first.open || runs_again) {
            return Ok(Outcome::Accepted(Some(ticket(first.id, &first.secret))));
        }
        caller.stay(first.id, ticket(first.id, &first.secret), runs_again).await
    }

    /// Pairs the first request's messages that may run again with the resend's: by part and destination, or, if that
    /// destination has gone and nothing else differs, by position.
    async fn to_run_again(
        &self,
        first: &Request,
        messages: &[NewMessage],
        context: &Context,
    ) -> Result<Vec<(usize, usize)>, Failure> {
        let olds: Vec<_> = first.messages.iter().enumerate().filter(|(_, entry)| may_run(entry)).collect();
        if olds.is_empty() {
            return Ok(Vec::new());
        }
        let (directory, first_id) = (self.layer.directory(), Origin::decode(&first.context)?.context().id);
        let queues = self.layer.store().queues().await.map_err(not_stored)?;
        let resolved: HashMap<_, _> =
            queues.iter().filter_map(|(id, name)| Some((*id, directory.route(name)?.endpoint.id.clone()))).collect();
        let part = |name: &str, request: &str| name.strip_prefix(request).unwrap_or("").to_owned();
        let mut news: HashMap<_, _> = messages
            .iter()
            .enumerate()
            .map(|(index, new)| ((part(&new.name, &context.id), &new.queue.destination), index))
            .collect();
        let only = (first.messages.len() == 1 && messages.len() == 1).then_some(0);
        Ok(olds
            .into_iter()
            .filter_map(|(index, old)| {
                let found = resolved
                    .get(&old.queue)
                    .and_then(|destination| news.remove(&(part(&old.name, &first_id), destination)));
                Some((index, found.or(only)?))
            })
            .collect())
    }
}

pub(crate) fn may_run(entry: &Entry) -> bool {
    entry.repeatable && !entry.state.is_open() && entry.state != State::InDoubt
}
