//! Handing a message on to a request of its own, and giving that request's outcome back to it.
//!
//! A message that has been handed on is `Delivered`, but its request counts it as open, and as unresolved, for as long
//! as the later request is. So whoever waits for the first request waits for all that follow from it.

use bytes::Bytes;

use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Acceptance, Entry, Error, NewRequest, State, Store};

/// The bit of `wants` and `owes` by which a request tells of each change once it has ended, a new start included.
pub const PROGRESS: i64 = 8;
/// Owed only at an end.
const ENDED: i64 = 16;
/// In `wants`: how the earlier request counts this one.
const AS_OPEN: i64 = 32;
const AS_UNRESOLVED: i64 = 64;
/// All the bits that a request wants for its earlier one.
pub const RELAY_BITS: i64 = PROGRESS | ENDED | AS_OPEN | AS_UNRESOLVED;

/// The error of a message whose later request waits for an operator.
const STUCK_LATER: &str = "later-stage";

/// What has become of a request that a message was handed on to.
#[derive(Debug, Clone)]
pub enum Progress {
    /// It has started anew.
    Open,
    /// It has ended, and this follow-up will tell how.
    Deferred(Box<NewRequest>),
    Ended(Conclusion),
}

#[derive(Debug, Clone)]
pub struct Conclusion {
    /// Without one, the message keeps the ending that it was given before.
    pub ending: Option<Bytes>,
    /// Some of it is dead or in doubt.
    pub is_stuck: bool,
    /// While it is stuck, the message's key waits.
    pub holds: bool,
    pub reached: bool,
    pub repeatable: bool,
}

/// A request as it was read.
#[derive(Debug, Clone, Copy)]
pub struct Reading {
    pub request: i64,
    pub revision: i64,
    /// It owed [`PROGRESS`]. Nothing is done if another node has paid that since.
    pub owed: bool,
}

impl Entry {
    /// It was handed on, and what followed is dead or in doubt.
    pub fn is_stuck_later(&self) -> bool {
        self.state == State::Delivered && self.error.as_deref() == Some(STUCK_LATER)
    }
}

impl Store {
    /// Accepts a request in the place of a claimed message, which is delivered if the request is new. With
    /// `keeps_key`, the next of its key waits until that request has ended. `None` if the message is in other hands.
    pub async fn hand_on(
        &self,
        claimed: &Entry,
        keeps_key: bool,
        mut request: NewRequest,
    ) -> Result<Option<Acceptance>, Error> {
        let (id, fence) = (claimed.id, claimed.fence);
        request.wants |= RELAY_BITS;
        self.write(move |transaction| {
            let node = Some(transaction.node);
            let own = transaction.entry(id)?.filter(|entry| entry.owner == node && entry.fence == fence);
            let Some(mut entry) = own else { return Ok(None) };
            let acceptance = transaction.accept(&request)?;
            if let Acceptance::New(..) = acceptance {
                transaction.recount(entry.request, 1, 1)?;
                transaction.execute("DELETE FROM endings WHERE id = ?1", params![id])?;
                (entry.error, entry.cause, entry.repeatable) = (None, None, false);
                transaction.save_delivered(&mut entry, keeps_key)?;
            }
            Ok(Some(acceptance))
        })
        .await
    }

    /// Brings `message` up to date with the request that it was handed on to, unless that has changed since it was
    /// read. Gives the message if so, and those of a follow-up.
    pub async fn give_back(
        &self,
        reading: Reading,
        message: i64,
        progress: Progress,
    ) -> Result<Option<(Entry, Vec<Entry>)>, Error> {
        self.write(move |transaction| transaction.give_back(reading, message, progress)).await
    }

    /// Clears the debt of a request whose progress concerns no message.
    pub async fn forgive_progress(&self, request: i64) -> Result<(), Error> {
        let clear = "UPDATE requests SET owes = owes & ?2 WHERE id = ?1";
        self.write(move |transaction| transaction.execute(clear, params![request, !RELAY_BITS])).await
    }
}

impl Transaction<'_> {
    fn give_back(
        &mut self,
        Reading { request, revision, owed }: Reading,
        message: i64,
        progress: Progress,
    ) -> Result<Option<(Entry, Vec<Entry>)>, Error> {
        let current = "SELECT wants, owes, unresolved > 0 FROM requests WHERE id = ?1 AND revision = ?2";
        let found: Option<(i64, i64, bool)> =
            self.sql.one(current, params![request, revision], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
        let Some((wants, owes, unresolved)) = found.filter(|(_, owes, _)| !owed || owes & PROGRESS != 0) else {
            return Ok(None);
        };
        let (was_open, has_ended) = (wants & AS_OPEN != 0, owes & ENDED != 0);
        let (is_open, is_unresolved) = match &progress {
            Progress::Open => (true, true),
            Progress::Deferred(_) => (was_open || has_ended, true),
            Progress::Ended(Conclusion { ending: None, .. }) if was_open || has_ended => return Ok(None),
            Progress::Ended(_) => (false, unresolved),
        };
        let counted = if is_open { AS_OPEN } else { 0 } | if is_unresolved { AS_UNRESOLVED } else { 0 };
        // It is not purged before its earlier request has let go of it.
        self.execute(
            "UPDATE requests SET owes = owes & ?2, wants = (wants & ?3) | ?4,
                purge_at = CASE WHEN ?5 > 0 THEN NULL
                                WHEN key_until > retention + ?6 THEN key_until ELSE retention + ?6 END
             WHERE id = ?1",
            params![request, !RELAY_BITS, !(AS_OPEN | AS_UNRESOLVED), counted, counted, self.now],
        )?;
        // A resend may have replaced it, once all had come to nothing.
        let Some(mut entry) = self.entry(message)?.filter(|entry| entry.state == State::Delivered) else {
            return Ok(None);
        };
        let mut open = i64::from(is_open) - i64::from(was_open);
        let (mut added, mut keeps_key) = (Vec::new(), true);
        match progress {
            Progress::Open => (entry.error, entry.cause, entry.repeatable) = (None, None, false),
            Progress::Deferred(follow_up) => added = self.add(&follow_up)?.1,
            Progress::Ended(Conclusion { ending, is_stuck, holds, reached, repeatable }) => {
                if let Some(ending) = ending {
                    let put = "INSERT INTO endings VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET bytes = ?2";
                    self.execute(put, params![entry.id, &ending[..]])?;
                }
                // It started anew and ended before anyone looked. The earlier request ends anew too, and so calls back.
                if has_ended && !was_open {
                    self.recount(entry.request, 1, 0)?;
                    open = -1;
                }
                let cause = "it was handed on, and waits for an operator at a later stage";
                (entry.error, entry.cause) = is_stuck.then(|| (STUCK_LATER.to_owned(), cause.to_owned())).unzip();
                (entry.reached, entry.repeatable) = (entry.reached || reached, repeatable && !unresolved);
                keeps_key = is_stuck && holds;
            }
        }
        self.save_delivered(&mut entry, keeps_key)?;
        let unresolved = i64::from(is_unresolved) - i64::from(wants & AS_UNRESOLVED != 0);
        // While a reply waits for its steps, the earlier request has nothing new to tell.
        if added.is_empty() || (open, unresolved) != (0, 0) {
            self.recount(entry.request, open, unresolved)?;
        }
        Ok(Some((entry, added)))
    }

    fn save_delivered(&mut self, entry: &mut Entry, keeps_key: bool) -> Result<(), Error> {
        if keeps_key { self.shift(entry, State::Delivered) } else { self.leave(entry, State::Delivered) }
    }
}
