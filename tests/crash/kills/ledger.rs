//! What happened, as those outside the bus saw it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::SystemTime;

use super::CONCURRENCY;

#[derive(Debug, Default)]
pub struct Order {
    pub key: String,
    /// It must follow every order of its key whose `latest` is lower than this.
    pub earliest: u64,
    pub latest: u64,
    pub attempts: usize,
    pub processed: usize,
    /// Attempts that the back end ended so that the bus could not know the outcome.
    pub ambiguous: usize,
    pub faults: usize,
    /// Doubts that the bus did not put down to a kill.
    pub doubts: usize,
    pub deaths: usize,
}

pub struct Kill {
    pub at: SystemTime,
    /// No more attempts than this can have been in flight.
    pub in_flight: usize,
    /// The doubts that the bus put down to it.
    pub doubts: usize,
}

#[derive(Default)]
pub struct Ledger {
    /// Every order that a sender has begun to send, by id. Senders go on until it is accepted.
    pub orders: BTreeMap<String, Order>,
    /// The back end's record: for each key, the ids as it processed them.
    pub record: HashMap<String, Vec<String>>,
    pub kills: Vec<Kill>,
    pub resends: usize,
    /// Of the doubts that kills left, those that the back end had processed.
    pub interrupted_but_processed: usize,
    /// So many of the next attempts hang, whatever chance says.
    pub hangs_owed: usize,
    /// Requests at the back end that no sender sent like that.
    pub garbled: Vec<String>,
    keys_heard_since_kill: HashSet<String>,
    clock: u64,
}

impl Ledger {
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn order(&mut self, id: &str) -> &mut Order {
        self.orders.get_mut(id).unwrap_or_else(|| panic!("nobody sent `{id}`"))
    }

    /// Gives the number of the attempt.
    pub fn note_attempt(&mut self, id: &str) -> usize {
        let order = self.order(id);
        order.attempts += 1;
        let (key, attempts) = (order.key.clone(), order.attempts);
        self.keys_heard_since_kill.insert(key);
        attempts
    }

    pub fn note_processed(&mut self, id: &str) {
        let order = self.order(id);
        order.processed += 1;
        let key = order.key.clone();
        self.record.entry(key).or_default().push(id.to_owned());
    }

    /// An attempt is in flight from its claim until its outcome is on disk, and neither end shows outside. What does
    /// show is that a key has at most one, and none if all its orders were processed before this bus started.
    pub fn note_kill(&mut self, at: SystemTime) {
        let mut keys = std::mem::take(&mut self.keys_heard_since_kill);
        let open = self.orders.values().filter(|order| order.processed == 0);
        keys.extend(open.map(|order| order.key.clone()));
        self.kills.push(Kill { at, in_flight: keys.len().min(CONCURRENCY), doubts: 0 });
    }

    pub fn sum(&self, figure: impl Fn(&Order) -> usize) -> usize {
        self.orders.values().map(figure).sum()
    }
}

/// An order as it is sent, and as it must arrive.
pub fn order_xml(id: &str, key: &str) -> String {
    let number = id.rsplit('.').next().unwrap();
    format!("<order><id>{id}</id><key>{key}</key><n>{number}</n><note>{}</note></order>", id.repeat(40))
}
