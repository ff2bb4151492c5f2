//! Messages that wait for a consumer. One that is taken is `Delayed` until its time is over or it is acknowledged.

use bytes::Bytes;

use crate::foresight::Need;
use crate::sql::{SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, QueueName, State, Store, Time};

/// The backlog of a subscriber that used to be pushed is in a lane. One that waits there is looked at again after this.
const BLOCKED_FOR: Time = 200;

/// Which messages a consumer wants.
#[derive(Debug, Clone)]
pub struct Pick {
    /// The first of these that are to be had; without them, the first by priority and age.
    pub among: Option<Vec<i64>>,
    pub most: usize,
    /// No further message is added once they hold this much.
    pub bytes: i64,
    /// For how many milliseconds they are hidden from others. Without it, they are only read.
    pub hide_for: Option<i64>,
    /// A message that was taken this often and never acknowledged is dead.
    pub most_takings: Option<i64>,
}

#[derive(Debug, Clone)]
pub struct Taken {
    pub entry: Entry,
    pub body: Bytes,
    pub receipt: Option<i64>,
}

#[derive(Debug, Clone, Default)]
pub struct Taking {
    pub taken: Vec<Taken>,
    /// Those of `among` that were passed over: each with the time until which it is hidden, or else gone for good.
    pub passed: Vec<(i64, Option<Time>)>,
    /// When it is worth asking again, even if nothing arrives.
    pub next_due: Option<Time>,
}

impl Store {
    pub async fn pick(&self, queue: QueueName, pick: Pick) -> Result<Taking, Error> {
        self.write(move |transaction| {
            let (queue, now) = (transaction.queue(&queue)?, transaction.now);
            let mut taking = Taking { next_due: transaction.make_ready(queue)?, ..Taking::default() };
            let ids = match &pick.among {
                Some(ids) => ids.clone(),
                None => {
                    let ready = transaction.ready(queue, pick.most)?;
                    let ids = ready.iter().map(|entry| entry.id).collect();
                    transaction.foreseen.entries.extend(ready.into_iter().map(|entry| (entry.id, entry)));
                    ids
                }
            };
            let (mut chosen, mut bytes) = (Vec::new(), 0);
            for id in ids {
                match transaction.entry(id)?.filter(|entry| entry.queue == queue && entry.state.is_pending()) {
                    None => taking.passed.push((id, None)),
                    Some(entry) if entry.expires_at.is_some_and(|at| at <= now) => taking.passed.push((id, None)),
                    Some(entry) if entry.state == State::Delayed => taking.passed.push((id, Some(entry.due))),
                    Some(entry) if entry.state != State::Ready => taking.passed.push((id, Some(now + BLOCKED_FOR))),
                    // An operator's retry clears `due`, and is good for one more taking.
                    Some(mut entry)
                        if entry.due > 0 && pick.most_takings.is_some_and(|most| entry.attempts >= most) =>
                    {
                        transaction.leave(&mut entry, State::Dead)?;
                        taking.passed.push((id, None));
                        taking.next_due = Some(now);
                    }
                    Some(entry) if bytes > 0 && bytes + entry.size > pick.bytes => break,
                    Some(entry) => {
                        bytes += entry.size;
                        chosen.push(entry);
                    }
                }
                if chosen.len() == pick.most {
                    break;
                }
            }
            for (body, entry) in transaction.bodies(&chosen)?.into_iter().zip(chosen) {
                taking.taken.push(transaction.hand_out(entry, body, pick.hide_for)?);
            }
            Ok(taking)
        })
        .await
    }

    /// Marks messages as delivered, each by its id and receipt. Gives for each whether the receipt is the one that was
    /// last handed out for it by `service`. It can safely be repeated.
    pub async fn acknowledge(&self, service: String, receipts: Vec<(i64, i64)>) -> Result<Vec<bool>, Error> {
        self.write_needing(receipts.iter().map(|(id, _)| Need::Entry(*id)).collect(), move |transaction| {
            let held = "SELECT id FROM messages WHERE id = ?1 AND receipt = ?2
                        AND (SELECT service FROM queues WHERE id = queue) = ?3";
            let runs = receipts.iter().map(|&(id, receipt)| [id.into(), receipt.into(), (&service).into()]);
            let held = transaction.sql.each(held, runs, |row| row.get::<i64>())?;
            for id in held.iter().flatten() {
                if let Some(mut entry) = transaction.entry(*id)?.filter(|entry| !entry.state.is_resolved()) {
                    (entry.error, entry.cause) = (None, None);
                    transaction.leave(&mut entry, State::Delivered)?;
                }
            }
            Ok(held.iter().map(Option::is_some).collect())
        })
        .await
    }
}

impl Transaction<'_> {
    fn hand_out(&mut self, mut entry: Entry, body: Bytes, hide_for: Option<i64>) -> Result<Taken, Error> {
        let receipt = hide_for.map(|_| getrandom::u64().map(|random| (random >> 1) as i64));
        let receipt = receipt.transpose().map_err(Error::new)?;
        if let Some(time) = hide_for {
            (entry.attempts, entry.due, entry.reached) = (entry.attempts + 1, self.now + time, true);
            (entry.error, entry.cause) =
                (Some("unacknowledged".into()), Some("a consumer took it, and has not acknowledged it".into()));
            self.shift(&mut entry, State::Delayed)?;
            self.put("UPDATE messages SET receipt = ?2 WHERE id = ?1", params![entry.id, receipt])?;
        }
        Ok(Taken { body, entry, receipt })
    }
}
