//! What is known about which of a queue's messages pass a selector.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use tokio::sync::Mutex as Turn;
use wsmb_pipeline::{Failure, lock, now};
use wsmb_store::{Taking, Time};

use super::selector::{Selector, Wording};

/// What is known for so many selectors that nobody is using is kept, for each queue.
const KEPT: usize = 256;
/// A hidden message is looked at again after so many milliseconds at the latest. Most are acknowledged by then, and
/// can be forgotten.
const LONGEST_HIDDEN: Time = 30_000;

/// What the consumers of one queue share.
#[derive(Default)]
pub(super) struct Searches(Mutex<HashMap<Option<Wording>, Arc<Search>>>);

pub(super) struct Search {
    pub selector: Option<Selector>,
    pub progress: Turn<Progress>,
    /// Of those who wait with one selector, only the first watches the queue.
    pub front: Turn<()>,
}

/// A message's priority and id, which sort as messages are handed out.
pub(super) type Rank = (Reverse<i64>, i64);

/// A stored message never changes, so each is tested once for a selector, however often that is asked for.
#[derive(Default)]
pub(super) struct Progress {
    pub tested_to: i64,
    /// The queue's count of retries, for which all this is true.
    pub retries: i64,
    matches: BTreeSet<Rank>,
    /// Matches that a consumer has, with when to look at them again.
    hidden: BTreeSet<(Time, Rank)>,
}

impl Searches {
    pub fn of(&self, wording: Option<Wording>) -> Result<Arc<Search>, Failure> {
        if let Some(known) = lock(&self.0).get(&wording) {
            return Ok(known.clone());
        }
        let selector = wording.as_ref().map(Selector::new).transpose()?;
        let mut known = lock(&self.0);
        if known.len() >= KEPT {
            known.retain(|_, search| Arc::strong_count(search) > 1);
        }
        let new = || Arc::new(Search { selector, progress: Turn::default(), front: Turn::default() });
        Ok(known.entry(wording).or_insert_with(new).clone())
    }
}

impl Progress {
    pub fn start_anew(&mut self, retries: i64) {
        *self = Self { retries, ..Self::default() };
    }

    pub fn note(&mut self, id: i64, priority: i64, passes: bool) {
        self.matches.extend(passes.then_some((Reverse(priority), id)));
        self.tested_to = id;
    }

    /// Counts as matches again those whose time has come, and tells when the next one's does.
    pub fn reveal(&mut self) -> Option<Time> {
        let later = self.hidden.split_off(&(now() + 1, (Reverse(i64::MAX), 0)));
        self.matches.extend(std::mem::replace(&mut self.hidden, later).into_iter().map(|(_, rank)| rank));
        self.hidden.first().map(|(due, _)| *due)
    }

    /// Whether there are `count` matches that no untested message, of at most this priority, would go before.
    pub fn has(&self, count: usize, priority: i64) -> bool {
        self.matches.iter().nth(count - 1).is_some_and(|(Reverse(own), _)| *own >= priority)
    }

    pub fn first(&self, count: usize) -> Vec<Rank> {
        self.matches.iter().take(count).copied().collect()
    }

    /// Takes in what became of the matches that were `offered`.
    pub fn learn(&mut self, offered: &[Rank], taking: &Taking) {
        let received = taking.taken.iter().filter(|taken| taken.receipt.is_some());
        let received = received.map(|taken| (taken.entry.id, Some(taken.entry.due)));
        let fates: HashMap<_, _> = taking.passed.iter().copied().chain(received).collect();
        for (rank, due) in offered.iter().filter_map(|rank| Some((rank, fates.get(&rank.1)?))) {
            if self.matches.remove(rank) {
                self.hidden.extend(due.map(|due| (due.min(now() + LONGEST_HIDDEN), *rank)));
            }
        }
    }
}
