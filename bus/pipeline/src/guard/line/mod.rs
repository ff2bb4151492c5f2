mod shares;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use prometheus::IntGauge;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::oneshot;

use self::shares::Share;
pub use self::shares::{Shares, Wish};
use crate::options::{Located, Span};
use crate::{Keeper, lock};

/// How callers wait when a destination has `concurrency` requests in flight. Whoever cannot wait gets 503.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Line")]
pub struct LineOptions {
    /// How many may wait. In a full line, a newcomer of higher priority takes the place of the lowest. Default: 1000.
    pub length: Option<usize>,
    /// How long each may wait. Default: `10s`.
    pub wait: Option<Span>,
    /// An XPath that gives a number. Higher goes first; without it, or among equals, the first to come does.
    pub priority: Option<Located<String>>,
}

/// The cap on a destination's requests in flight, and those who wait for it.
pub struct Line {
    room: Arc<Room>,
    pub concurrency: usize,
    length: usize,
    pub wait: Duration,
}

/// What the lines of one destination share, from one configuration to the next.
struct Room {
    places: Mutex<Places>,
    waiting: IntGauge,
}

type Ticket = (Reverse<i64>, u64);

#[derive(Default)]
struct Places {
    all: usize,
    /// More than `all` for a while, once a reload has lowered that.
    taken: usize,
    /// In a cluster, this node's part of `all`.
    share: Option<Share>,
    arrivals: u64,
    /// Callers, best first.
    callers: BTreeMap<Ticket, oneshot::Sender<Permit>>,
    /// Queue workers, which are few and can wait for ever. They rank as priority 0.
    workers: BTreeMap<Ticket, oneshot::Sender<Permit>>,
}

/// Leave to have one request in flight.
#[derive(Default)]
pub struct Permit(Option<Arc<Room>>);

impl Line {
    pub fn new(concurrency: NonZeroUsize, options: &LineOptions, waiting: IntGauge) -> Arc<Self> {
        Self::kept(&Keeper::default(), "", concurrency, options, waiting)
    }

    /// One that shares its places with the line that had this key before.
    pub fn kept(
        keeper: &Keeper,
        key: &str,
        concurrency: NonZeroUsize,
        options: &LineOptions,
        waiting: IntGauge,
    ) -> Arc<Self> {
        let concurrency = concurrency.get();
        let room =
            keeper.keep(key, || Room { places: Places { all: concurrency, ..Places::default() }.into(), waiting });
        let resized = room.clone();
        keeper.at_swap(move || resized.change(|places| places.all = concurrency));
        let (length, wait) =
            (options.length.unwrap_or(1000), options.wait.map_or(Duration::from_secs(10), |span| span.0));
        Arc::new(Self { room, concurrency, length, wait })
    }

    /// Those in flight keep their places, even if there are now fewer.
    pub fn resize(&self, concurrency: usize) {
        self.room.change(|places| places.all = concurrency);
    }

    pub fn has_room(&self) -> bool {
        let mut places = self.lock();
        if !places.has_room() {
            places.note_shortage();
        }
        places.has_room()
    }

    pub fn try_enter(self: &Arc<Self>) -> Option<Permit> {
        self.take(&mut self.lock())
    }

    /// For a worker that may have no message for it. Finding none is no reason to ask other nodes for theirs.
    pub fn spare_place(self: &Arc<Self>) -> Option<Permit> {
        let mut places = self.lock();
        places.has_room().then(|| self.take(&mut places)).flatten()
    }

    /// For a caller. `None` if it is shed: at once, for someone more important, or after `patience`.
    pub async fn enter(self: &Arc<Self>, priority: i64, patience: Duration) -> Option<Permit> {
        let (sender, turn) = oneshot::channel();
        let ticket = {
            let mut places = self.lock();
            if let Some(permit) = self.take(&mut places) {
                return Some(permit);
            }
            let ticket = places.ticket(priority);
            places.callers.insert(ticket, sender);
            if places.callers.len() > self.length {
                places.callers.pop_last();
            }
            self.room.count(&places);
            ticket
        };
        let permit = tokio::time::timeout(patience, turn).await.ok().and_then(Result::ok);
        if permit.is_none() {
            let mut places = self.lock();
            places.callers.remove(&ticket);
            self.room.count(&places);
        }
        permit
    }

    /// For a queue's worker.
    pub async fn enter_patiently(self: &Arc<Self>) -> Permit {
        let (sender, turn) = oneshot::channel();
        {
            let mut places = self.lock();
            if let Some(permit) = self.take(&mut places) {
                return permit;
            }
            let ticket = places.ticket(0);
            places.workers.insert(ticket, sender);
        }
        turn.await.expect("a worker leaves the line only with a permit")
    }

    fn take(&self, places: &mut Places) -> Option<Permit> {
        if !places.has_room() {
            places.note_shortage();
            return None;
        }
        places.taken += 1;
        Some(Permit(Some(self.room.clone())))
    }

    fn lock(&self) -> MutexGuard<'_, Places> {
        lock(&self.room.places)
    }
}

impl Room {
    /// Afterwards lets in as many as there is room for.
    fn change(self: &Arc<Self>, change: impl FnOnce(&mut Places)) {
        let mut places = lock(&self.places);
        change(&mut places);
        while places.has_room()
            && let Some(next) = places.next()
        {
            match next.send(Permit(Some(self.clone()))) {
                Ok(()) => places.taken += 1,
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
        self.count(&places);
    }

    fn count(&self, places: &Places) {
        self.waiting.set(places.callers.len() as i64);
    }
}

impl Places {
    fn has_room(&self) -> bool {
        self.taken < self.all && self.share.as_ref().is_none_or(|share| self.taken < share.allowed)
    }

    fn ticket(&mut self, priority: i64) -> Ticket {
        self.arrivals += 1;
        (Reverse(priority), self.arrivals)
    }

    fn next(&mut self) -> Option<oneshot::Sender<Permit>> {
        let worker_first = self
            .workers
            .keys()
            .next()
            .is_some_and(|worker| self.callers.keys().next().is_none_or(|caller| worker < caller));
        if worker_first { self.workers.pop_first() } else { self.callers.pop_first() }.map(|(_, sender)| sender)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(room) = self.0.take() {
            room.change(Places::leave);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;
    use tokio::time::{Instant, sleep, timeout};

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// A line with one place, and the permit for it.
    fn taken(length: usize) -> (Arc<Line>, Permit) {
        let options = LineOptions { length: Some(length), ..LineOptions::default() };
        let line = Line::new(NonZeroUsize::MIN, &options, IntGauge::new("waiting", "waiting").unwrap());
        let permit = line.try_enter().unwrap();
        (line, permit)
    }

    /// The second in which each is let in, if all come at once and hold the place for a second. `None` is a worker.
    async fn turns(length: usize, priorities: &[Option<i64>]) -> Vec<Option<u64>> {
        let ((line, first), started) = (taken(length), Instant::now());
        let turn = async |priority: &Option<i64>| {
            let _permit = match priority {
                Some(priority) => line.enter(*priority, 10 * SECOND).await?,
                None => line.enter_patiently().await,
            };
            let second = started.elapsed().as_secs();
            sleep(SECOND).await;
            Some(second)
        };
        tokio::join!(join_all(priorities.iter().map(turn)), async { drop(first) }).0
    }

    #[tokio::test(start_paused = true)]
    async fn the_higher_goes_first_and_among_equals_the_earlier() {
        assert_eq!(turns(9, &[Some(-1), None, Some(0), Some(5), Some(5)]).await, [4, 2, 3, 0, 1].map(Some));
    }

    #[tokio::test(start_paused = true)]
    async fn a_full_line_sheds_its_lowest_caller_and_never_a_worker() {
        assert_eq!(turns(1, &[Some(1), None, Some(2), Some(2)]).await, [None, Some(1), Some(0), None]);
    }

    #[tokio::test(start_paused = true)]
    async fn those_who_gave_up_take_no_place() {
        let (line, first) = taken(9);
        assert!(line.enter(0, SECOND).await.is_none());
        assert!(timeout(SECOND, line.enter_patiently()).await.is_err());
        assert_eq!(line.room.waiting.get(), 0);
        drop(first);
        assert_eq!([line.try_enter(), line.try_enter()].map(|permit| permit.is_some()), [true, false]);
    }
}
