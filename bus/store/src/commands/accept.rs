//! Taking a request: all its messages, its dedupe key and its place in the order, or nothing.

use std::collections::HashMap;

use bytes::Bytes;

use crate::foresight::Need;
use crate::sql::{Room, SqlExt, params};
use crate::transaction::Transaction;
use crate::{Entry, Error, QueueName, Settlement, State, Store, Time};

#[derive(Debug, Clone, Default)]
pub struct NewRequest {
    /// The request's `$id`.
    pub name: String,
    pub caller: String,
    /// Lets its holder read the outcome.
    pub secret: [u8; 16],
    pub context: Bytes,
    pub key: Option<Key>,
    /// How long its outcome is kept once all its messages are resolved, in milliseconds.
    pub retention: i64,
    /// Bits that [`Store::owing`] reports once all its messages have ended.
    pub wants: i64,
    pub capacity: Capacity,
    pub messages: Vec<NewMessage>,
    /// Its messages are not to be sent: they end like this at once.
    pub parked: Option<Settlement>,
}

#[derive(Debug, Clone)]
pub struct Key {
    pub hash: [u8; 16],
    pub fingerprint: [u8; 16],
    /// It holds until then, and for as long as a message of its request is unresolved.
    pub until: Time,
    /// Take the key from the request with this id, if that is still at this revision.
    pub take_from: Option<(i64, i64)>,
    /// Take the key from whatever request holds it.
    pub takes_over: bool,
}

/// For each queue, counting every unresolved message.
#[derive(Debug, Clone, Copy, Default)]
pub struct Capacity {
    pub messages: Option<i64>,
    pub bytes: Option<i64>,
}

#[derive(Debug, Clone, Default)]
pub struct NewMessage {
    pub queue: QueueName,
    pub name: String,
    pub operation: String,
    pub body: Bytes,
    /// Higher goes first.
    pub priority: i64,
    pub expires_at: Option<Time>,
    pub order: Option<Order>,
    /// Reserve it for this node's [`Store::begin`], rather than queue it.
    pub direct: bool,
}

#[derive(Debug, Clone)]
pub struct Order {
    pub key: String,
    /// A hash of the service and the key.
    pub lane: i64,
    /// A hash of all the destinations that get a copy of the part.
    pub route: i64,
    /// A hash of `route` and this copy's destination.
    pub track: i64,
    pub sequence: Option<Sequence>,
}

#[derive(Debug, Clone, Copy)]
pub struct Sequence {
    pub number: i64,
    pub first: i64,
    /// In milliseconds, like the next.
    pub skip_gap_after: Option<i64>,
    pub forget_after: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Acceptance {
    /// The request's id, and its messages in the order given.
    New(i64, Vec<Entry>),
    /// The id of the request that holds the key.
    Duplicate(i64),
    Refused(Refusal),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refusal {
    QueueFull,
    DiskFull,
    /// The number has arrived before, or was given up on.
    NumberTaken {
        number: i64,
        awaited: i64,
    },
}

impl NewRequest {
    pub(crate) fn needs(&self) -> Vec<Need> {
        let lanes = self.messages.iter().filter_map(|message| Some(Need::Lane(message.order.as_ref()?.lane)));
        self.key.iter().map(|key| Need::Key(key.hash)).chain(lanes).collect()
    }
}

impl Store {
    pub async fn accept(&self, request: NewRequest) -> Result<Acceptance, Error> {
        self.write_needing(request.needs(), move |transaction| transaction.accept(&request)).await
    }

    /// Whether there is room for a request. Nothing is stored.
    pub async fn would_accept(&self, request: NewRequest) -> Result<bool, Error> {
        self.write(move |transaction| {
            Ok(!matches!(transaction.refusal(&request)?, Some(Refusal::QueueFull | Refusal::DiskFull)))
        })
        .await
    }

    /// Accepts what a request owes (see [`Store::owing`]), unless it has changed since `revision`. Afterwards it
    /// wants only the bits in `keep`. Gives the new messages.
    pub async fn pay(
        &self,
        request: i64,
        revision: i64,
        keep: i64,
        follow_ups: Vec<NewRequest>,
    ) -> Result<Vec<Entry>, Error> {
        self.write(move |transaction| {
            let owing = "SELECT id FROM requests WHERE id = ?1 AND revision = ?2 AND owes <> 0";
            let mut added = Vec::new();
            if transaction.sql.number(owing, params![request, revision])?.is_some() {
                transaction.execute(
                    "UPDATE requests SET owes = 0, wants = wants & ?2 WHERE id = ?1",
                    params![request, keep],
                )?;
                for follow_up in &follow_ups {
                    added.extend(transaction.add(follow_up)?.1);
                }
            }
            Ok(added)
        })
        .await
    }
}

/// The request that holds a key, its revision, and whether the key is still in force.
pub(crate) const KEY_HOLDER: &str =
    "SELECT id, revision, key_until > ?2 OR unresolved > 0 FROM requests WHERE dedupe_key = ?1";

impl Transaction<'_> {
    pub(super) fn accept(&mut self, request: &NewRequest) -> Result<Acceptance, Error> {
        let mut former = None;
        if let Some(key) = request.key.as_ref().filter(|key| !self.foreseen.free_keys.contains(&key.hash)) {
            former = self
                .sql
                .one(KEY_HOLDER, params![&key.hash[..], self.now], |row| Ok((row.get()?, row.get()?, row.get()?)))?;
            if let Some((id, revision, true)) = former
                && key.take_from != Some((id, revision))
                && !key.takes_over
            {
                return Ok(Acceptance::Duplicate(id));
            }
        }
        if let Some(refusal) = self.refusal(request)? {
            return Ok(Acceptance::Refused(refusal));
        }
        if let Some((id, ..)) = former {
            self.execute("UPDATE requests SET dedupe_key = NULL, revision = revision + 1 WHERE id = ?1", params![id])?;
        }
        self.add(request).map(|(id, entries)| Acceptance::New(id, entries))
    }

    fn refusal(&mut self, request: &NewRequest) -> Result<Option<Refusal>, Error> {
        // The number that a gap waits for is let into a full queue, since nothing else can empty it.
        match self.check_numbers(&request.messages)? {
            Ok(true) => return Ok(None),
            Ok(false) => {}
            Err(refusal) => return Ok(Some(refusal)),
        }
        if self.room() < Room::Messages {
            return Ok(Some(Refusal::DiskFull));
        }
        let mut loads = HashMap::new();
        for message in &request.messages {
            let queue = self.queue(&message.queue)?;
            let (messages, bytes) = loads.entry(queue).or_insert(self.load(queue)?);
            (*messages, *bytes) = (*messages + 1, *bytes + message.body.len() as i64);
            if request.capacity.messages.is_some_and(|most| *messages > most)
                || request.capacity.bytes.is_some_and(|most| *bytes > most)
            {
                return Ok(Some(Refusal::QueueFull));
            }
        }
        Ok(None)
    }

    pub(super) fn add(&mut self, request: &NewRequest) -> Result<(i64, Vec<Entry>), Error> {
        let (id, count, key) = (self.new_id()?, request.messages.len() as i64, request.key.as_ref());
        if let Some(key) = key {
            self.foreseen.free_keys.remove(&key.hash);
        }
        self.put(
            "INSERT INTO requests VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 0, ?10, ?10, ?11, 0, NULL)",
            params![
                id,
                &request.secret[..],
                &request.caller,
                &request.name,
                &request.context[..],
                key.map(|key| &key.hash[..]),
                key.map(|key| &key.fingerprint[..]),
                key.map_or(0, |key| key.until),
                request.retention,
                count,
                request.wants,
            ],
        )?;
        if count == 0 {
            // No message will end, to start its retention.
            self.recount(id, 0, 0)?;
        }
        // The copies for a topic's subscribers share one body, which is kept under the request's id.
        let is_copy = |pair: &[NewMessage]| pair[0].body.as_ptr_range() == pair[1].body.as_ptr_range();
        let shared = count > 1 && request.messages.windows(2).all(is_copy);
        if shared {
            self.put("INSERT INTO bodies VALUES (?1, ?2)", params![id, &request.messages[0].body[..]])?;
        }
        let mut entries = Vec::with_capacity(request.messages.len());
        for (message, position) in request.messages.iter().zip(0..) {
            let mut entry = self.new_entry(message, id, position, &request.caller)?;
            match &message.order {
                Some(Order { sequence: Some(_), .. }) => entry.state = State::Early,
                Some(_) => self.join_lane(&mut entry)?,
                None => {}
            }
            self.insert(&entry, (!shared).then_some(&message.body))?;
            entries.push(entry);
        }
        self.admit_numbers(&request.messages, &entries)?;
        if let Some(settlement) = &request.parked {
            for entry in &mut entries {
                // Each that leaves its lane changes the next.
                self.advance_lanes()?;
                *entry = self.entry(entry.id)?.ok_or_else(|| Error::new("a new message is missing"))?;
                self.settle(entry, settlement.clone())?;
            }
        }
        Ok((id, entries))
    }

    pub(crate) fn new_entry(
        &mut self,
        message: &NewMessage,
        request: i64,
        position: i64,
        caller: &str,
    ) -> Result<Entry, Error> {
        let order = message.order.as_ref();
        Ok(Entry {
            id: self.new_id()?,
            request,
            position,
            queue: self.queue(&message.queue)?,
            name: message.name.clone(),
            operation: message.operation.clone(),
            caller: caller.to_owned(),
            accepted_at: self.now,
            size: message.body.len() as i64,
            priority: message.priority,
            replaces: None,
            order_key: order.map(|order| order.key.clone()),
            sequence: order.and_then(|order| order.sequence).map(|sequence| sequence.number),
            lane: order.map(|order| order.lane),
            route: order.map(|order| order.route),
            track: order.map(|order| order.track),
            state: if message.direct { State::Reserved } else { State::Ready },
            changed_at: self.now,
            due: 0,
            expires_at: message.expires_at,
            attempts: 0,
            owner: message.direct.then_some(self.node),
            fence: None,
            turn: None,
            place: None,
            direct: message.direct,
            reached: false,
            repeatable: true,
            error: None,
            cause: None,
        })
    }
}
