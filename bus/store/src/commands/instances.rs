//! Starting an instance of a procedure, and moving it on. The store does not read its plan or its state.
//!
//! One move closes the tasks that have ended, queues the next ones and saves the state, or does none of it.

use bytes::Bytes;

use crate::foresight::Need;
use crate::sql::{Room, SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, Instance, NewMessage, NewRequest, QueueName, Refusal, Settlement, State, Store, Then, Time};

/// The bit in the `wants` of a task's request. `recount` has it owed when an operator resolves the task, too.
pub const TASK: i64 = 4;
/// An instance that cannot be forgotten yet is looked at again after so many milliseconds.
const REPRIEVE: i64 = 3_600_000;

pub(crate) const REVISION: &str = "SELECT revision FROM instances WHERE id = ?1";

#[derive(Debug, Clone, Default)]
pub struct NewInstance {
    pub procedure: String,
    pub name: String,
    pub caller: String,
    /// The request and the position of the stored message that starts it. That request stays open until the end.
    pub initiator: Option<(i64, i64)>,
    /// The same for a repeat of that message.
    pub hash: Option<[u8; 16]>,
    pub plan: Bytes,
    pub message: Bytes,
    /// The most instances of the procedure that have not ended, and their bytes.
    pub capacity: (i64, i64),
}

#[derive(Debug, Clone, Default)]
pub struct Move {
    pub stage: String,
    pub state: Bytes,
    /// When it is to be moved again, if no task ends before.
    pub due: Option<Time>,
    /// The tasks' messages that the move relies on, as they were seen.
    pub heard: Vec<(Entry, Fate)>,
    /// New tasks, by their numbers.
    pub tasks: Vec<(i64, NewRequest)>,
    pub end: Option<End>,
}

/// What a move makes of a task's message.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It is resolved so, unless it is already, and can never be sent again.
    Closed(State),
    /// It waits for an operator's verdict. If that is "not delivered", only one that is still wanted is sent again.
    InDoubt { is_wanted: bool },
}

#[derive(Debug, Clone)]
pub struct End {
    /// It takes the place of the initiator's message, with this ending.
    pub outcome: (NewMessage, Bytes),
    /// It takes the place of the plan, which can hold secrets of the configuration.
    pub drawing: Bytes,
    pub notices: Vec<NewRequest>,
    /// In milliseconds.
    pub retention: i64,
}

/// The queues that a move has added to.
pub type Filled = Vec<(i64, QueueName)>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Started {
    New(i64, Filled),
    Duplicate,
    Refused(Refusal),
}

impl Store {
    /// Stores an instance with its first move.
    pub async fn start_instance(&self, new: NewInstance, first: Move) -> Result<Started, Error> {
        self.write(move |transaction| transaction.start_instance(&new, &first)).await
    }

    /// `None` if the instance, or a message that the move relies on, has changed since it was seen.
    pub async fn move_instance(&self, seen: Instance, next: Move) -> Result<Option<Filled>, Error> {
        let needs = next.heard.iter().map(|(entry, _)| Need::Entry(entry.id)).chain([Need::Revision(seen.id)]);
        self.write_needing(needs.collect(), move |transaction| {
            let foreseen = transaction.foreseen.revisions.remove(&seen.id);
            let revision = foreseen.map_or_else(|| transaction.sql.number(REVISION, params![seen.id]), Ok)?;
            if revision != Some(seen.revision) {
                return Ok(None);
            }
            let mut heard = Vec::new();
            for (entry, fate) in &next.heard {
                match transaction.unchanged(entry)? {
                    Some(entry) => heard.push((entry, *fate)),
                    None => return Ok(None),
                }
            }
            heard.into_iter().try_for_each(|(entry, fate)| transaction.hear(entry, fate))?;
            transaction.put(
                "UPDATE instances SET stage = ?2, state = ?3, due = ?4, changed_at = ?5, revision = revision + 1
                 WHERE id = ?1",
                params![seen.id, &next.stage, &next.state[..], next.due, transaction.now],
            )?;
            if seen.stage != next.stage {
                transaction.count_instance(&seen.procedure, &seen.stage, -1, -seen.size)?;
                let size = if next.end.is_some() { 0 } else { seen.size };
                transaction.count_instance(&seen.procedure, &next.stage, 1, size)?;
            }
            transaction.go_on(seen.id, seen.initiator, &seen.caller, &next).map(Some)
        })
        .await
    }

    /// Removes ended instances whose retention is over, and gives how many it has looked at.
    pub async fn forget_instances(&self, most: usize) -> Result<usize, Error> {
        let (over, now) = (
            "SELECT id FROM instances WHERE purge_at IS NOT NULL AND purge_at <= ?1 ORDER BY purge_at LIMIT ?2",
            self.now(),
        );
        let ids: Vec<i64> = self.read(move |sql| sql.all(over, params![now, most as i64], |row| row.get())).await?;
        if ids.is_empty() {
            return Ok(0);
        }
        self.write(move |transaction| {
            ids.iter().try_for_each(|id| transaction.forget_instance(*id)).map(|()| ids.len())
        })
        .await
    }
}

impl Transaction<'_> {
    fn start_instance(&mut self, new: &NewInstance, first: &Move) -> Result<Started, Error> {
        let hash = new.hash.as_ref().map(|hash| &hash[..]);
        if hash.is_some() && self.sql.number("SELECT id FROM instances WHERE hash = ?1", params![hash])?.is_some() {
            return Ok(Started::Duplicate);
        }
        if self.room() < Room::Messages {
            return Ok(Started::Refused(Refusal::DiskFull));
        }
        let size = (new.plan.len() + new.message.len()) as i64;
        let counts = "SELECT items, bytes FROM instance_counts WHERE kind = ?1 AND bytes > 0";
        let counts: Vec<(i64, i64)> =
            self.sql.all(counts, params![&new.procedure], |row| Ok((row.get()?, row.get()?)))?;
        let (items, bytes) = counts.into_iter().fold((1, size), |sum, more| (sum.0 + more.0, sum.1 + more.1));
        if items > new.capacity.0 || bytes > new.capacity.1 {
            return Ok(Started::Refused(Refusal::QueueFull));
        }

        let (id, (request, position)) = (self.new_id()?, new.initiator.unzip());
        self.execute(
            "INSERT INTO instances VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?6, ?7, ?8, ?9, ?10, ?11, ?12, NULL)",
            params![
                id,
                &new.procedure,
                &new.name,
                &new.caller,
                &first.stage,
                self.now,
                size,
                request,
                position,
                &first.state[..],
                hash,
                first.due,
            ],
        )?;
        self.put("INSERT INTO instance_starts VALUES (?1, ?2, ?3)", params![id, &new.plan[..], &new.message[..]])?;
        self.count_instance(&new.procedure, &first.stage, 1, if first.end.is_some() { 0 } else { size })?;
        // The instance counts as the message that will hold its outcome.
        request.map_or(Ok(()), |request| self.recount(request, 1, 1))?;
        Ok(Started::New(id, self.go_on(id, new.initiator, &new.caller, first)?))
    }

    fn hear(&mut self, mut entry: Entry, fate: Fate) -> Result<(), Error> {
        match fate {
            Fate::InDoubt { is_wanted } => {
                // As for any direct message, it is then for its sender to send another.
                if (entry.state, entry.direct) != (State::InDoubt, !is_wanted) {
                    entry.direct = !is_wanted;
                    self.shift(&mut entry, State::InDoubt)?;
                }
                return self.put("UPDATE requests SET owes = 0 WHERE id = ?1", params![entry.request]);
            }
            Fate::Closed(state) if !entry.state.is_resolved() => self.leave(&mut entry, state)?,
            Fate::Closed(_) => {}
        }
        self.put("UPDATE requests SET owes = 0, wants = 0 WHERE id = ?1", params![entry.request])?;
        self.put("DELETE FROM tasks WHERE id = ?1", params![entry.request])
    }

    /// For a message that is about to be queued again. If it is a task in doubt, its instance no longer is.
    pub(super) fn stir_instance(&mut self, entry: &Entry) -> Result<(), Error> {
        let due = "UPDATE instances SET due = ?2 WHERE id = (SELECT instance FROM tasks WHERE tasks.id = ?1)";
        if entry.state == State::InDoubt { self.execute(due, params![entry.request, self.now]) } else { Ok(()) }
    }

    fn go_on(&mut self, id: i64, initiator: Option<(i64, i64)>, caller: &str, next: &Move) -> Result<Filled, Error> {
        let tasks = next.tasks.iter().map(|(number, request)| (Some(*number), request));
        let notices = next.end.iter().flat_map(|end| &end.notices).map(|request| (None, request));
        let mut filled = Vec::new();
        for (number, request) in tasks.chain(notices) {
            let (request_id, entries) = self.add(request)?;
            filled.extend(entries.iter().zip(&request.messages).map(|(entry, own)| (entry.queue, own.queue.clone())));
            if number.is_some() {
                self.put("INSERT INTO tasks VALUES (?1, ?2, ?3)", params![request_id, id, number])?;
            }
        }
        let Some(End { outcome: (message, ending), drawing, retention, .. }) = &next.end else { return Ok(filled) };
        self.put("UPDATE instances SET purge_at = ?2 WHERE id = ?1", params![id, self.now + retention])?;
        self.put("UPDATE instance_starts SET plan = ?2, message = NULL WHERE id = ?1", params![id, &drawing[..]])?;
        if let Some((request, position)) = initiator {
            let mut entry = self.new_entry(message, request, position, caller)?;
            self.insert(&entry, None)?;
            let (then, ending) = (Then::End(State::Delivered), Some(ending.clone()));
            self.settle(&mut entry, Settlement { then, error: None, ending, reached: false, repeatable: false })?;
        }
        Ok(filled)
    }

    fn count_instance(&mut self, procedure: &str, stage: &str, items: i64, bytes: i64) -> Result<(), Error> {
        self.execute(
            "INSERT INTO instance_counts VALUES (?1, ?2, ?3, ?4) ON CONFLICT (kind, stage)
             DO UPDATE SET items = instance_counts.items + ?3, bytes = instance_counts.bytes + ?4",
            params![procedure, stage, items, bytes],
        )
    }

    fn forget_instance(&mut self, id: i64) -> Result<(), Error> {
        let found = "SELECT kind, stage, (SELECT unresolved FROM requests WHERE requests.id = instances.request)
                     FROM instances WHERE id = ?1";
        let found: Option<(String, String, Option<i64>)> =
            self.sql.one(found, params![id], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
        match found {
            None => Ok(()),
            // The message that started it may yet be sent again, and must then be known for a repeat.
            Some((.., Some(1..))) => {
                self.put("UPDATE instances SET purge_at = ?2 WHERE id = ?1", params![id, self.now + REPRIEVE])
            }
            Some((procedure, stage, _)) => {
                self.count_instance(&procedure, &stage, -1, 0)?;
                self.execute("DELETE FROM instance_starts WHERE id = ?1", params![id])?;
                self.execute("DELETE FROM instances WHERE id = ?1", params![id])
            }
        }
    }
}
