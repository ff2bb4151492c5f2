//! The store as a whole, for workers, metrics and the summary.

use crate::sql::{SqlExt, params};
use crate::transaction::SELECT_ENTRY;
use crate::{Entry, Error, QueueName, State, Store, Time};

/// The messages of one queue in one unresolved state.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Depth {
    pub queue: i64,
    pub state: State,
    pub messages: i64,
    pub bytes: i64,
    pub oldest: Time,
}

/// Messages that met the same error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    pub messages: i64,
    /// The oldest of them.
    pub example: Entry,
}

/// A key that waits for an operator to deal with its first message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hold {
    pub head: Entry,
    pub waiting: i64,
}

/// A key that waits for a sequence number.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gap {
    pub service: String,
    pub key: String,
    pub awaited: i64,
    pub since: Time,
    pub waiting: i64,
}

#[derive(Debug, Clone, Default)]
pub struct Trouble {
    pub causes: Vec<Cause>,
    pub holds: Vec<Hold>,
    pub gaps: Vec<Gap>,
}

impl Store {
    pub async fn queues(&self) -> Result<Vec<(i64, QueueName)>, Error> {
        let all = "SELECT id, service, operation, destination FROM queues ORDER BY id";
        self.read(|sql| sql.all(all, params![], |row| Ok((row.get()?, QueueName::read(row)?)))).await
    }

    /// Each pause's service and destination; see [`Store::set_paused`].
    pub async fn pauses(&self) -> Result<Vec<(String, String)>, Error> {
        self.read(|sql| {
            sql.all("SELECT service, destination FROM pauses", params![], |row| Ok((row.get()?, row.get()?)))
        })
        .await
    }

    /// Whether a service has a request whose resend would still be recognised. It may read every request.
    pub async fn has_live_keys(&self, service: String) -> Result<bool, Error> {
        let any = "SELECT requests.id FROM requests CROSS JOIN messages CROSS JOIN queues
                   WHERE dedupe_key IS NOT NULL AND (key_until > ?2 OR unresolved > 0)
                     AND messages.request = requests.id AND queues.id = messages.queue AND service = ?1 LIMIT 1";
        let now = self.now();
        self.read(move |sql| Ok(sql.one(any, params![&service, now], |row| row.get::<i64>())?.is_some())).await
    }

    pub async fn depths(&self) -> Result<Vec<Depth>, Error> {
        let depths = "SELECT queue, state, messages, bytes,
                (SELECT accepted_at FROM messages WHERE queue = depths.queue AND state = depths.state AND state + 0 < 9
                 ORDER BY id + 0 LIMIT 1)
             FROM depths WHERE messages > 0 ORDER BY queue, state";
        self.read(|sql| {
            sql.all(depths, params![], |row| {
                Ok(Depth {
                    queue: row.get()?,
                    state: row.get()?,
                    messages: row.get()?,
                    bytes: row.get()?,
                    oldest: row.get()?,
                })
            })
        })
        .await
    }

    /// For each service: how many keys a dead or in-doubt message holds, and how many a gap does.
    pub async fn held_keys(&self) -> Result<[Vec<(String, i64)>; 2], Error> {
        let by_message = "SELECT service, count(DISTINCT lane) FROM messages CROSS JOIN queues
                          WHERE coalesce(place, 1) = 0 AND state > 5 AND (state + 0 < 9 OR error IS NOT NULL)
                            AND queues.id = queue GROUP BY service";
        let by_gap = "SELECT service, count(*) FROM sequences WHERE gap_since IS NOT NULL GROUP BY service";
        self.read(move |sql| {
            let mut count = |statement| sql.all(statement, params![], |row| Ok((row.get()?, row.get()?)));
            Ok([count(by_message)?, count(by_gap)?])
        })
        .await
    }

    /// Why messages are stuck, and what holds each key: up to `most` keys of each kind, the longest held first.
    pub async fn trouble(&self, most: usize) -> Result<Trouble, Error> {
        self.read(move |sql| {
            let mut trouble = Trouble::default();
            let stuck = "SELECT queue, state FROM depths WHERE messages > 0 AND state IN (1, 6, 7, 8)
                         ORDER BY queue, state";
            for (queue, state) in sql.all(stuck, params![], |row| Ok((row.get::<i64>()?, row.get::<State>()?)))? {
                let groups = "SELECT count(*), min(id) FROM messages WHERE queue = ?1 AND state = ?2 AND state + 0 < 9
                              GROUP BY error ORDER BY 1 DESC";
                for (messages, id) in
                    sql.all(groups, params![queue, state], |row| Ok((row.get()?, row.get::<i64>()?)))?
                {
                    let example = sql.one(&format!("{} WHERE id = ?1", *SELECT_ENTRY), params![id], Entry::read)?;
                    trouble.causes.extend(example.map(|example| Cause { messages, example }));
                }
            }
            // A message that was handed on keeps its key, and has an error once that needs an operator.
            let holding = "coalesce(place, 1) = 0 AND state > 5 AND (state + 0 < 9 OR error IS NOT NULL)";
            let heads = format!("{} WHERE {holding} ORDER BY id + 0 LIMIT ?1", *SELECT_ENTRY);
            for head in sql.all(&heads, params![most as i64], Entry::read)? {
                let behind = "SELECT count(*) FROM messages WHERE lane = ?1 AND place IS NOT NULL AND place > 0";
                trouble.holds.push(Hold { waiting: sql.number(behind, params![head.lane])?.unwrap_or(0), head });
            }
            let gaps = "SELECT service, order_key, next, gap_since,
                            (SELECT count(*) FROM early WHERE lane = sequences.id)
                        FROM sequences WHERE gap_since IS NOT NULL ORDER BY gap_since LIMIT ?1";
            trouble.gaps = sql.all(gaps, params![most as i64], |row| {
                Ok(Gap {
                    service: row.get()?,
                    key: row.get()?,
                    awaited: row.get()?,
                    since: row.get()?,
                    waiting: row.get()?,
                })
            })?;
            Ok(trouble)
        })
        .await
    }
}
