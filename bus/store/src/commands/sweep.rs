//! What time alone does to the store. Each command does a bounded amount, and is repeated while there is more.

use crate::sql::{Row, SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, State, Store};

impl Store {
    /// Expires pending messages whose time has passed, and gives them.
    pub async fn expire(&self, most: usize) -> Result<Vec<Entry>, Error> {
        self.write(move |transaction| {
            let overdue = "state < 4 AND expires_at IS NOT NULL AND expires_at <= ?1 ORDER BY expires_at LIMIT ?2";
            let mut expired = transaction.entries(overdue, params![transaction.now, most as i64])?;
            expired.iter_mut().try_for_each(|entry| transaction.leave(entry, State::Expired))?;
            Ok(expired)
        })
        .await
    }

    /// Gives up on sequence numbers that have been awaited for too long. Gives each one's service and number.
    pub async fn skip_gaps(&self, most: usize) -> Result<Vec<(String, i64)>, Error> {
        self.write(move |transaction| {
            let overdue = "SELECT id, service, next FROM sequences WHERE skip_at IS NOT NULL AND skip_at <= ?1
                           ORDER BY skip_at LIMIT ?2";
            let gaps = transaction
                .sql
                .all(overdue, params![transaction.now, most as i64], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
            gaps.into_iter()
                .map(|(lane, service, next)| transaction.release(lane, next, true).map(|()| (service, next)))
                .collect()
        })
        .await
    }

    /// Gives up on the number that a key is waiting for now. Gives how many keys had one.
    pub async fn skip_gap(&self, service: Option<String>, key: String) -> Result<usize, Error> {
        self.write(move |transaction| {
            let waiting = "SELECT id, next FROM sequences WHERE gap_since IS NOT NULL AND order_key = ?1
                           AND service = coalesce(?2, service)";
            let gaps =
                transaction.sql.all(waiting, params![&key, service.as_ref()], |row| Ok((row.get()?, row.get()?)))?;
            gaps.iter().try_for_each(|&(lane, next)| transaction.release(lane, next, true)).map(|()| gaps.len())
        })
        .await
    }

    /// Removes requests whose retention and dedupe window are over, and counters that are to be forgotten.
    /// Gives how many of the two. A request counts once for each of its messages, since a topic's has thousands.
    pub async fn purge(&self, most: usize) -> Result<usize, Error> {
        self.write(move |transaction| {
            let bounds = params![transaction.now, most as i64];
            let over = "SELECT id FROM requests WHERE purge_at IS NOT NULL AND purge_at <= ?1 AND owes = 0
                        ORDER BY purge_at LIMIT ?2";
            let requests: Vec<i64> = transaction.sql.all(over, bounds, |row| row.get())?;
            let (runs, mut messages): (Vec<_>, Vec<_>) = requests.iter().map(|id| ([(*id).into()], Vec::new())).unzip();
            let (own, runs) = ("SELECT id FROM messages WHERE request = ?1", runs.iter().map(|run| &run[..]));
            let mut add = |run: usize, row: &mut Row<'_>| row.get::<i64>().map(|id| messages[run].push(id));
            transaction.sql.query_each(own, &runs.collect::<Vec<_>>(), &mut add)?;
            let mut purged = 0;
            for (request, messages) in requests.into_iter().zip(messages) {
                purged += messages.len().max(1);
                for message in messages {
                    transaction.foreseen.entries.remove(&message);
                    transaction.put("DELETE FROM messages WHERE id = ?1", params![message])?;
                    transaction.put("DELETE FROM endings WHERE id = ?1", params![message])?;
                    transaction.put("DELETE FROM attempts WHERE message = ?1", params![message])?;
                }
                transaction.put("DELETE FROM requests WHERE id = ?1", params![request])?;
                if purged >= most {
                    break;
                }
            }
            Ok(purged + transaction.forget_counters(most)?)
        })
        .await
    }
}

impl Transaction<'_> {
    /// A counter whose key is busy gets its time anew, so that sweeps do not go over the whole backlog each time.
    fn forget_counters(&mut self, most: usize) -> Result<usize, Error> {
        let due = "SELECT id, gap_since IS NULL FROM sequences WHERE forget_at IS NOT NULL AND forget_at <= ?1
                   ORDER BY forget_at LIMIT ?2";
        let mut forgotten = 0;
        for (lane, gapless) in self.sql.all(due, params![self.now, most as i64], |row| Ok((row.get()?, row.get()?)))? {
            if gapless && self.is_lane_empty(Some(lane))? {
                self.execute("DELETE FROM sequences WHERE id = ?1", params![lane])?;
                forgotten += 1;
            } else {
                self.execute("UPDATE sequences SET forget_at = memory + ?2 WHERE id = ?1", params![lane, self.now])?;
            }
        }
        Ok(forgotten)
    }
}
