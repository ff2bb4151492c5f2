//! What operators and resending callers do to stored messages. Each command acts only on an entry that is still
//! as its caller saw it, and gives the entries that it changed.

use crate::foresight::Need;
use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, NewMessage, News, Settlement, State, Store, Then};

impl Store {
    /// Queues unresolved messages for an attempt now. One that has expired, or would, gets no new deadline.
    pub async fn retry(&self, seen: Vec<Entry>) -> Result<Vec<Entry>, Error> {
        self.queue_again(seen, false).await
    }

    /// Likewise for messages that an operator has found no back end to have.
    pub async fn retry_undelivered(&self, seen: Vec<Entry>) -> Result<Vec<Entry>, Error> {
        self.queue_again(seen, true).await
    }

    async fn queue_again(&self, mut seen: Vec<Entry>, is_undelivered: bool) -> Result<Vec<Entry>, Error> {
        // The first to return to an empty lane becomes its head, and numbered messages have ids in any order.
        seen.sort_by_key(|entry| entry.turn);
        self.each_unchanged(seen, move |transaction, entry| {
            transaction.stir_instance(entry)?;
            entry.reached &= !is_undelivered;
            let expired = entry.expires_at.is_some_and(|at| at <= transaction.now);
            entry.expires_at.take_if(|_| expired);
            (entry.due, entry.direct) = (0, false);
            transaction.execute("UPDATE queues SET retries = retries + 1 WHERE id = ?1", params![entry.queue])?;
            match entry.sequence.is_some() && entry.turn.is_none() {
                true => transaction.shift(entry, State::Early),
                false => transaction.requeue(entry),
            }
        })
        .await
    }

    /// Resolves messages, as `Delivered` or `Dropped`. With a `settlement`, that replaces what they last met.
    pub async fn resolve(
        &self,
        seen: Vec<Entry>,
        state: State,
        settlement: Option<Settlement>,
    ) -> Result<Vec<Entry>, Error> {
        self.each_unchanged(seen, move |transaction, entry| match settlement.clone() {
            Some(settlement) => transaction.settle(entry, Settlement { then: Then::End(state), ..settlement }),
            None => transaction.leave(entry, state),
        })
        .await
    }

    /// Puts new messages in the places of old ones of one request, all or none. With a `revision`, only if the
    /// request is still at it. The old ones' order stands, whatever the new ones say. Gives the new entries.
    pub async fn replace(&self, revision: Option<i64>, pairs: Vec<(Entry, NewMessage)>) -> Result<Vec<Entry>, Error> {
        self.write(move |transaction| {
            let mut olds = Vec::new();
            for (seen, _) in &pairs {
                let current =
                    transaction.sql.number("SELECT revision FROM requests WHERE id = ?1", params![seen.request])?;
                match transaction.unchanged(seen)? {
                    Some(old) if revision.is_none() || revision == current => olds.push(old),
                    _ => return Ok(Vec::new()),
                }
            }
            olds.into_iter().zip(&pairs).map(|(old, (_, message))| transaction.replace(old, message)).collect()
        })
        .await
    }

    /// Stops or resumes delivery for a service and a destination's name. An empty one stands for all; resuming
    /// ends every pause that it covers.
    pub async fn set_paused(&self, service: String, destination: String, paused: bool) -> Result<(), Error> {
        let statement = match paused {
            true => "INSERT INTO pauses VALUES (?1, ?2) ON CONFLICT DO NOTHING",
            false => "DELETE FROM pauses WHERE (service = ?1 OR ?1 = '') AND (destination = ?2 OR ?2 = '')",
        };
        self.write(move |transaction| {
            transaction.tell(News::Pauses);
            transaction.execute(statement, params![&service, &destination])
        })
        .await
    }

    async fn each_unchanged(
        &self,
        seen: Vec<Entry>,
        act: impl Fn(&mut Transaction<'_>, &mut Entry) -> Result<(), Error> + Send + 'static,
    ) -> Result<Vec<Entry>, Error> {
        self.write_needing(seen.iter().map(|entry| Need::Entry(entry.id)).collect(), move |transaction| {
            let mut changed = Vec::new();
            for seen in &seen {
                if let Some(mut entry) = transaction.unchanged(seen)?.filter(|entry| !entry.state.is_resolved()) {
                    act(transaction, &mut entry)?;
                    changed.push(entry);
                }
            }
            Ok(changed)
        })
        .await
    }
}

impl Transaction<'_> {
    /// The entry, unless an attempt has been made since it was seen, or is being made, or someone else has acted.
    pub(super) fn unchanged(&mut self, seen: &Entry) -> Result<Option<Entry>, Error> {
        let same =
            |now: &Entry| now.attempts == seen.attempts && now.state.name() == seen.state.name() && now.owner.is_none();
        Ok(self.entry(seen.id)?.filter(same))
    }

    fn replace(&mut self, mut old: Entry, message: &NewMessage) -> Result<Entry, Error> {
        let Entry { order_key, sequence, lane, route, track, turn, place, reached, .. } = old.clone();
        let fresh = self.new_entry(message, old.request, old.position, &old.caller)?;
        let mut new =
            Entry { replaces: Some(old.id), order_key, sequence, lane, route, track, turn, place, reached, ..fresh };
        self.stir_instance(&old)?;
        // Counted first, so that the request is never seen to have ended.
        self.recount(old.request, 1, 1)?;
        (old.place, old.error, old.cause) = (None, Some("replaced".into()), Some(format!("replaced by @{}", new.id)));
        self.shift(&mut old, State::Dropped)?;
        if new.lane.is_some() {
            (new.state, new.direct, new.owner) = (State::Early, false, None);
        }
        self.insert(&new, Some(&message.body))?;
        let awaiting = "SELECT number FROM early WHERE lane = ?1 AND number = ?2 AND message = ?3";
        if new.sequence.is_some() && self.sql.number(awaiting, params![new.lane, new.sequence, old.id])?.is_some() {
            self.execute(
                "UPDATE early SET message = ?4 WHERE lane = ?1 AND number = ?2 AND message = ?3",
                params![new.lane, new.sequence, old.id, new.id],
            )?;
        } else if new.lane.is_some() {
            self.requeue(&mut new)?;
        }
        Ok(new)
    }
}
