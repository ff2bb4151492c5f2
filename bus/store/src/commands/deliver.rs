//! Claiming messages for an attempt, and recording what it met.

use bytes::Bytes;

use crate::foresight::Need;
use crate::sql::{Locking, Room, SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, State, Store, Time};

/// One claim takes no further message once it holds this much.
const CLAIM_BYTES: i64 = 64 << 20;
/// One claim looks past so many messages that the sweep has yet to expire, since a whole backlog can be overdue.
const OVERDUE_PASSED: usize = 1000;
/// Of a message that fails for days, so many of the first and of the last attempts are kept.
const KEPT_ATTEMPTS: i64 = 10;

/// A message that is `Sending`, on disk, for this node alone.
#[derive(Debug, Clone)]
pub struct Claim {
    pub entry: Entry,
    pub body: Bytes,
}

#[derive(Debug, Clone)]
pub struct Settlement {
    pub then: Then,
    /// A short name for what went wrong, and its cause.
    pub error: Option<(String, String)>,
    /// The reply or the failure, for whoever asks later.
    pub ending: Option<Bytes>,
    /// A back end may have seen this attempt.
    pub reached: bool,
    /// A caller's resend may run the message again.
    pub repeatable: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Then {
    RetryAt(Time),
    /// It ends in this state, and its key goes on.
    End(State),
    /// It ends in this state, and its key waits until an operator acts.
    Hold(State),
}

impl Store {
    /// Takes up to `most` messages that are due, by priority and then by age. An expired one is left to the sweep.
    /// Also tells when the next delayed one is due. `fence` must be a number that no other claim uses.
    pub async fn claim(&self, queue: i64, most: usize, fence: i64) -> Result<(Vec<Claim>, Option<Time>), Error> {
        let tenure = self.tenure().await?;
        let claimed = self.write_claim(move |transaction| {
            let now = transaction.now;
            if transaction.room() < Room::Attempts {
                return Ok((Vec::new(), Some(now + 500)));
            }
            let (mut next_due, mut entries, mut bytes) = (transaction.make_ready(queue)?, Vec::new(), 0);
            for entry in transaction.ready(queue, most)? {
                if bytes > CLAIM_BYTES {
                    next_due = Some(now);
                    break;
                }
                bytes += entry.size;
                entries.push(entry);
            }
            let bodies = transaction.bodies(&entries)?;
            let take = |(mut entry, body)| transaction.take(&mut entry, fence).map(|()| Claim { entry, body });
            Ok((entries.into_iter().zip(bodies).map(take).collect::<Result<_, _>>()?, next_due))
        });
        let claimed = claimed.await?;
        self.confirm(tenure).await.map(|()| claimed)
    }

    /// Starts the attempt on a message that is reserved for this node. `None` if it no longer is.
    pub async fn begin(&self, id: i64, fence: i64) -> Result<Option<Entry>, Error> {
        let tenure = self.tenure().await?;
        let begun = self.write_needing(vec![Need::Entry(id)], move |transaction| {
            let node = Some(transaction.node);
            // After a commit that was in doubt, the same fence finds its own work.
            let is_own = |entry: &Entry| entry.owner == node && entry.fence.is_none_or(|own| own == fence);
            let Some(mut entry) = transaction.entry(id)?.filter(is_own) else { return Ok(None) };
            if entry.state == State::Reserved {
                transaction.take(&mut entry, fence)?;
            }
            Ok(Some(entry))
        });
        let begun = begun.await?;
        self.confirm(tenure).await.map(|()| begun)
    }

    /// Puts back what a claim may have taken, when its commit was in doubt and nothing was sent.
    pub async fn unclaim(&self, queue: i64, fence: i64) -> Result<(), Error> {
        self.write_claim(move |transaction| {
            for mut entry in transaction
                .entries("queue = ?1 AND state = 5 AND state + 0 < 9 AND fence = ?2", params![queue, fence])?
            {
                entry.attempts -= 1;
                transaction.requeue(&mut entry)?;
            }
            Ok(())
        })
        .await
    }

    /// Records the outcome for an entry that this node has claimed, or has reserved. It does nothing, and gives
    /// false, if the entry has passed into other hands. So it can safely be repeated.
    pub async fn settle(&self, claimed: &Entry, settlement: Settlement) -> Result<bool, Error> {
        let (id, fence) = (claimed.id, claimed.fence);
        self.write_needing(vec![Need::Entry(id)], move |transaction| {
            let node = Some(transaction.node);
            let entry = transaction.entry(id)?.filter(|entry| entry.owner == node && entry.fence == fence);
            entry.map_or(Ok(false), |mut entry| transaction.settle(&mut entry, settlement).map(|()| true))
        })
        .await
    }

    /// Takes over the messages that nodes which have stopped were sending or had reserved, for this one to settle.
    /// Those that it has taken over before and not settled are given again.
    pub async fn adopt_orphans(&self) -> Result<Vec<Entry>, Error> {
        const ADOPTED: i64 = -1;
        self.write(move |transaction| {
            let node = transaction.node;
            let busy = "SELECT queue, state FROM depths WHERE state IN (4, 5) AND messages > 0";
            let mut orphans = Vec::new();
            for (queue, state) in
                transaction.sql.all(busy, params![], |row| Ok((row.get::<i64>()?, row.get::<State>()?)))?
            {
                let orphaned = "queue = ?1 AND state = ?2 AND state + 0 < 9
                    AND CASE WHEN owner = ?3 THEN fence = ?4 ELSE owner NOT IN (SELECT id FROM nodes) END";
                for mut entry in transaction.entries(orphaned, params![queue, state, node, ADOPTED])? {
                    (entry.owner, entry.fence) = (Some(node), Some(ADOPTED));
                    transaction.shift(&mut entry, state)?;
                    orphans.push(entry);
                }
            }
            Ok(orphans)
        })
        .await
    }
}

impl Transaction<'_> {
    /// Makes delayed messages ready once their time has come, and tells when the next is due.
    pub(crate) fn make_ready(&mut self, queue: i64) -> Result<Option<Time>, Error> {
        let next_due = self.next_due(queue)?;
        if next_due.is_none_or(|due| due > self.now) {
            return Ok(next_due);
        }
        let due = "queue = ?1 AND state = 1 AND due <= ?2 ORDER BY due LIMIT 1000";
        for mut entry in self.locked_entries(due, params![queue, self.now], Locking::Skip)? {
            self.shift(&mut entry, State::Ready)?;
        }
        self.next_due(queue)
    }

    pub(crate) fn next_due(&mut self, queue: i64) -> Result<Option<Time>, Error> {
        self.sql.number("SELECT min(due) FROM messages WHERE queue = ?1 AND state = 1", params![queue])
    }

    pub(crate) fn ready(&mut self, queue: i64, most: usize) -> Result<Vec<Entry>, Error> {
        let (first, now) = ("queue = ?1 AND state = 0 ORDER BY priority DESC, id LIMIT ?2", self.now);
        let in_time = |entry: &Entry| entry.expires_at.is_none_or(|at| at > now);
        let mut entries = self.locked_entries(first, params![queue, most as i64], Locking::Skip)?;
        if entries.len() == most && !entries.iter().all(in_time) {
            entries = self.locked_entries(first, params![queue, (most + OVERDUE_PASSED) as i64], Locking::Skip)?;
        }
        Ok(entries.into_iter().filter(in_time).take(most).collect())
    }

    fn take(&mut self, entry: &mut Entry, fence: i64) -> Result<(), Error> {
        (entry.owner, entry.fence, entry.attempts) = (Some(self.node), Some(fence), entry.attempts + 1);
        self.shift(entry, State::Sending)
    }

    pub(crate) fn settle(&mut self, entry: &mut Entry, settlement: Settlement) -> Result<(), Error> {
        let Settlement { then, error, ending, reached, repeatable } = settlement;
        if let Some((error, cause)) = error.as_ref().filter(|_| entry.state == State::Sending) {
            self.put(
                "INSERT INTO attempts VALUES (?1, ?2, ?3, ?4, ?5)",
                params![entry.id, entry.attempts, self.now, error, cause],
            )?;
            if entry.attempts > 2 * KEPT_ATTEMPTS {
                self.put(
                    "DELETE FROM attempts WHERE message = ?1 AND number = ?2",
                    params![entry.id, entry.attempts - KEPT_ATTEMPTS],
                )?;
            }
        }
        match &ending {
            Some(ending) => self.put(
                "INSERT INTO endings VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET bytes = excluded.bytes",
                params![entry.id, &ending[..]],
            )?,
            None => self.put("DELETE FROM endings WHERE id = ?1", params![entry.id])?,
        }
        (entry.error, entry.cause) = error.unzip();
        (entry.reached, entry.repeatable) = (entry.reached || reached, repeatable);
        match then {
            Then::RetryAt(due) => {
                entry.due = due;
                self.requeue(entry)
            }
            Then::End(state) => self.leave(entry, state),
            Then::Hold(state) => self.shift(entry, state),
        }
    }
}
