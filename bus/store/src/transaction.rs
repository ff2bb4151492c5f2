//! What all commands of a group share, and the one way in which a message changes its state.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use bytes::Bytes;

use crate::foresight::Foreseen;
use crate::queries::{BODY, blob};
use crate::sql::{Locking, Room, Sql, SqlExt, Value, params};
use crate::{Entry, Error, News, QueueName, State, Time};

pub(crate) struct Transaction<'c> {
    pub sql: &'c mut dyn Sql,
    pub node: i64,
    pub now: Time,
    /// Read at first use, and written at the commit: no other writer overlaps a transaction.
    next_id: Option<i64>,
    queues: HashMap<QueueName, i64>,
    /// Messages and bytes that are unresolved, by queue.
    loads: HashMap<i64, (i64, i64)>,
    /// In order, so that a claim and another writer cannot each wait for a row of the other.
    depth_changes: BTreeMap<(i64, State), (i64, i64)>,
    /// By request. The copies for a topic's subscribers are taken together, and then share their memory too.
    shared_bodies: HashMap<i64, Bytes>,
    pub foreseen: Foreseen,
    /// Those in which a message may have to become a head before the commit.
    pub stirred_lanes: BTreeSet<i64>,
    news: BTreeSet<News>,
    room: Option<Room>,
    changed: bool,
}

pub(crate) static SELECT_ENTRY: LazyLock<String> = LazyLock::new(|| format!("SELECT {} FROM messages", Entry::COLUMNS));

impl<'c> Transaction<'c> {
    pub fn new(sql: &'c mut dyn Sql, node: i64, now: Time) -> Self {
        Self {
            sql,
            node,
            now,
            next_id: None,
            queues: HashMap::new(),
            loads: HashMap::new(),
            depth_changes: BTreeMap::new(),
            shared_bodies: HashMap::new(),
            foreseen: Foreseen::default(),
            stirred_lanes: BTreeSet::new(),
            news: BTreeSet::new(),
            room: None,
            changed: false,
        }
    }

    /// Tells whether anything changed.
    pub fn commit(mut self, has_company: bool) -> Result<bool, Error> {
        self.advance_lanes()?;
        if has_company {
            News::write(self.node, self.news).iter().try_for_each(|payload| self.sql.notify(payload))?;
        }
        if let Some(next_id) = self.next_id {
            self.sql.execute("UPDATE wsmb SET next_id = ?1", params![next_id])?;
        }
        for ((queue, state), (messages, bytes)) in
            self.depth_changes.into_iter().filter(|(_, change)| *change != (0, 0))
        {
            self.sql.execute(
                "INSERT INTO depths VALUES (?1, ?2, ?3, ?4) ON CONFLICT (queue, state)
                 DO UPDATE SET messages = depths.messages + ?3, bytes = depths.bytes + ?4",
                params![queue, state, messages, bytes],
            )?;
        }
        self.sql.commit().map(|()| self.changed)
    }

    /// Runs a statement that changes something.
    pub fn execute(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.changed = true;
        self.sql.execute(statement, params)
    }

    /// Likewise; see [`Sql::put`].
    pub fn put(&mut self, statement: &str, params: &[Value<'_>]) -> Result<(), Error> {
        self.changed = true;
        self.sql.put(statement, params)
    }

    /// Tells the other nodes, at the commit.
    pub fn tell(&mut self, news: News) {
        self.news.insert(news);
    }

    /// A number above all that the store has given out.
    pub fn new_id(&mut self) -> Result<i64, Error> {
        let id = match self.next_id {
            Some(id) => id,
            None => self
                .sql
                .number("SELECT next_id FROM wsmb", params![])?
                .ok_or_else(|| Error::new("the store has no counter"))?,
        };
        self.next_id = Some(id + 1);
        Ok(id)
    }

    pub fn room(&mut self) -> Room {
        *self.room.get_or_insert_with(|| self.sql.room())
    }

    pub fn queue(&mut self, name: &QueueName) -> Result<i64, Error> {
        if let Some(id) = self.queues.get(name) {
            return Ok(*id);
        }
        let (service, operation, destination) = (&*name.service, &*name.operation, &*name.destination);
        let find = "SELECT id FROM queues WHERE service = ?1 AND operation = ?2 AND destination = ?3";
        let id = match self.sql.number(find, params![service, operation, destination])? {
            Some(id) => id,
            None => {
                // Numbered by themselves, so that they stay small in every index.
                let id = self.sql.number("SELECT max(id) FROM queues", params![])?.unwrap_or(0) + 1;
                self.execute(
                    "INSERT INTO queues VALUES (?1, ?2, ?3, ?4, 0)",
                    params![id, service, operation, destination],
                )?;
                id
            }
        };
        self.queues.insert(name.clone(), id);
        Ok(id)
    }

    /// The unresolved messages of a queue, and their bytes.
    pub fn load(&mut self, queue: i64) -> Result<(i64, i64), Error> {
        if !self.loads.contains_key(&queue) {
            let stored =
                self.sql.all("SELECT messages, bytes FROM depths WHERE queue = ?1", params![queue], |row| {
                    Ok((row.get()?, row.get()?))
                })?;
            let changes = self.depth_changes.iter().filter(|((own, _), _)| *own == queue).map(|(_, change)| *change);
            let load = stored
                .into_iter()
                .chain(changes)
                .fold((0, 0), |sum, more: (i64, i64)| (sum.0 + more.0, sum.1 + more.1));
            self.loads.insert(queue, load);
        }
        Ok(self.loads[&queue])
    }

    fn count(&mut self, entry: &Entry, sign: i64) {
        if !entry.state.is_resolved() {
            let depth = self.depth_changes.entry((entry.queue, entry.state)).or_default();
            for (messages, bytes) in [Some(depth), self.loads.get_mut(&entry.queue)].into_iter().flatten() {
                (*messages, *bytes) = (*messages + sign, *bytes + sign * entry.size);
            }
        }
    }

    pub fn entry(&mut self, id: i64) -> Result<Option<Entry>, Error> {
        if !self.foreseen.entries.contains_key(&id) {
            self.foresee_entries(&[id])?;
        }
        Ok(self.foreseen.entries.remove(&id))
    }

    /// `condition` is all that follows WHERE.
    pub fn entries(&mut self, condition: &str, params: &[Value<'_>]) -> Result<Vec<Entry>, Error> {
        self.locked_entries(condition, params, Locking::Wait)
    }

    pub fn locked_entries(&mut self, condition: &str, params: &[Value<'_>], how: Locking) -> Result<Vec<Entry>, Error> {
        let locking = self.sql.locking(how);
        self.sql.all(&format!("{} WHERE {condition}{locking}", *SELECT_ENTRY), params, Entry::read)
    }

    /// The bodies of unresolved messages.
    pub fn bodies(&mut self, entries: &[Entry]) -> Result<Vec<Bytes>, Error> {
        self.sql.expect_bytes(entries.iter().map(|entry| entry.size as usize).sum())?;
        let own = self.sql.each(BODY, entries.iter().map(|entry| [entry.id.into()]), |row| row.get())?;
        entries.iter().zip(own).map(|(entry, own)| own.map_or_else(|| self.shared_body(entry.request), Ok)).collect()
    }

    fn shared_body(&mut self, request: i64) -> Result<Bytes, Error> {
        if !self.shared_bodies.contains_key(&request) {
            self.shared_bodies.insert(request, blob(self.sql, BODY, request)?.unwrap_or_default());
        }
        Ok(self.shared_bodies[&request].clone())
    }

    /// Takes note of an entry that is about to be saved.
    fn note(&mut self, entry: &Entry) {
        self.count(entry, 1);
        self.foreseen.entries.remove(&entry.id);
        match (entry.lane, entry.place) {
            (Some(lane), Some(_)) => drop(self.foreseen.lanes.insert(lane, false)),
            (Some(lane), None) => drop(self.foreseen.lanes.remove(&lane)),
            (None, _) => {}
        }
        match entry.state {
            State::Ready | State::Delayed => self.tell(News::Queue(entry.queue)),
            state if !state.is_open() => self.tell(News::Ended(entry.request)),
            _ => {}
        }
    }

    /// Adds an open message. Its request must count it already, and has the body if it has none of its own.
    pub fn insert(&mut self, entry: &Entry, body: Option<&Bytes>) -> Result<(), Error> {
        static INSERT: LazyLock<String> = LazyLock::new(|| {
            let values: Vec<_> = (1..=Entry::COLUMNS.split(',').count()).map(|number| format!("?{number}")).collect();
            format!("INSERT INTO messages ({}) VALUES ({})", Entry::COLUMNS, values.join(", "))
        });
        self.note(entry);
        self.put(&INSERT, &entry.values())?;
        body.map_or(Ok(()), |body| self.put("INSERT INTO bodies VALUES (?1, ?2)", params![entry.id, &body[..]]))
    }

    /// Saves `entry` in the state `to`, and keeps its queue's depth, its request and its body in step.
    pub fn shift(&mut self, entry: &mut Entry, to: State) -> Result<(), Error> {
        static UPDATE: LazyLock<String> = LazyLock::new(|| {
            let columns: Vec<_> =
                Entry::CHANGING.iter().zip(2..).map(|(column, number)| format!("{column} = ?{number}")).collect();
            format!("UPDATE messages SET {} WHERE id = ?1", columns.join(", "))
        });
        let from = entry.state;
        self.count(entry, -1);
        (entry.state, entry.changed_at) = (to, self.now);
        self.note(entry);
        if !matches!(to, State::Sending | State::Reserved) {
            (entry.owner, entry.fence) = (None, None);
        }
        if to == State::Sending {
            // Nothing else changes then, and SQLite rewrites the index of each column that is named, changed or not.
            self.put(
                "UPDATE messages SET state = 5, changed_at = ?2, attempts = ?3, owner = ?4, fence = ?5 WHERE id = ?1",
                params![entry.id, entry.changed_at, entry.attempts, entry.owner, entry.fence],
            )?;
        } else {
            self.put(&UPDATE, &entry.changing_values())?;
        }
        let change = |holds: fn(State) -> bool| i64::from(holds(to)) - i64::from(holds(from));
        match (change(State::is_open), -change(State::is_resolved)) {
            (0, 0) => {}
            (open, unresolved) => self.recount(entry.request, open, unresolved)?,
        }
        if to.is_resolved() {
            self.put("DELETE FROM bodies WHERE id = ?1", params![entry.id])?;
        }
        Ok(())
    }

    /// When a request's last open message ends, it owes what it wants. When its last one is resolved, its
    /// retention starts. Once it has ended, any change owes [`PROGRESS`](crate::PROGRESS), which is 8, or
    /// [`TASK`](crate::TASK), which is 4.
    pub fn recount(&mut self, request: i64, open: i64, unresolved: i64) -> Result<(), Error> {
        self.put(
            "UPDATE requests SET open = open + ?2, unresolved = unresolved + ?3, revision = revision + 1,
                owes = CASE WHEN open + ?2 > 0 THEN 0 WHEN open > 0 THEN wants ELSE owes | (wants & 4) END
                     | (CASE WHEN open > 0 THEN owes ELSE wants END & 8),
                purge_at = CASE WHEN unresolved + ?3 > 0 THEN NULL
                                WHEN key_until > retention + ?4 THEN key_until ELSE retention + ?4 END
             WHERE id = ?1",
            params![request, open, unresolved, self.now],
        )?;
        if unresolved < 0 {
            let shared = "DELETE FROM bodies WHERE id = ?1 AND (SELECT unresolved FROM requests WHERE id = ?1) = 0";
            self.put(shared, params![request])?;
        }
        Ok(())
    }
}
