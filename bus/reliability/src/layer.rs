//! What every reliable service shares: the store, the workers, and the way back into the configuration.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::{Notify, watch};
use tokio_util::task::TaskTracker;
use wsmb_pipeline::guard::Shares;
use wsmb_pipeline::headers::Speller;
use wsmb_pipeline::{Bounds, Code, Failure, Keeper, Kept, Lookout, Message, Metrics, Sent, lock, logged_id, now};
use wsmb_store::{Entry, Location, NewRequest, OpenError, QueueName, Settlement, State, Store, Then};

use crate::held::{Copies, Holder};
use crate::metrics::Meters;
use crate::pauses::Pause;
use crate::placement::Host;
use crate::record::encode_message;
use crate::waiting::Waiting;
use crate::{Directory, aggregate, follow_up, upkeep, worker};

/// What wakes each queue's worker, by the queue's id.
type Workers = HashMap<i64, (QueueName, Arc<Notify>)>;

pub struct Layer {
    store: OnceLock<Store>,
    /// The configuration that was built last needs it.
    store_is_wanted: AtomicBool,
    is_started: AtomicBool,
    pub(crate) directory: watch::Sender<Arc<Directory>>,
    /// That of the last build, for as long as it may yet take over.
    pub(crate) next: Mutex<Weak<Directory>>,
    bounds: Mutex<Arc<Bounds>>,
    pub(crate) speller: Speller,
    pub(crate) meters: Meters,
    pub(crate) lookout: Arc<Lookout>,
    pub(crate) waiting: Waiting,
    pub(crate) host: Host,
    /// By service.
    workers: Mutex<HashMap<Arc<str>, Workers>>,
    /// The store's pauses, as last read.
    pub(crate) pauses: Mutex<Vec<Pause>>,
    /// Held while they are read, or an older reading could undo a newer one.
    pub(crate) reading_pauses: tokio::sync::Mutex<()>,
    /// The lines whose places are shared with other nodes.
    pub shares: Arc<Shares>,
    /// Wakes upkeep before its time.
    pub(crate) stirred: Notify,
    /// Wakes the task that makes callbacks and reports.
    pub(crate) owed: Notify,
    /// Wakes the task that puts aggregates in their queues.
    pub(crate) completed: Notify,
    /// By service, the broker's delivery that the store last had no room for.
    pub(crate) refused: Mutex<HashMap<String, NewRequest>>,
    pub(crate) copies: Copies,
    /// Held while the store's subscriptions are read, or an older reading could undo a newer one.
    pub(crate) reading_subscriptions: tokio::sync::Mutex<()>,
    /// What subscribers share with those of the configuration before, and duplicates with one another.
    pub(crate) kept: Kept,
    /// The bus takes no more requests, so long polls end.
    pub(crate) closing: watch::Sender<bool>,
    pub(crate) stopping: watch::Sender<bool>,
    /// Every request has been answered.
    pub(crate) ended: watch::Sender<bool>,
    pub(crate) tasks: TaskTracker,
}

impl Layer {
    /// Services are built with it before it is given their directory, or a store.
    pub fn new(bounds: &Arc<Bounds>, metrics: &Metrics, speller: Speller) -> Arc<Self> {
        Arc::new(Self {
            store: OnceLock::new(),
            store_is_wanted: AtomicBool::new(false),
            is_started: AtomicBool::new(false),
            directory: watch::Sender::default(),
            next: Mutex::default(),
            bounds: bounds.clone().into(),
            speller,
            meters: Meters::new(metrics),
            lookout: metrics.lookout().clone(),
            waiting: Waiting::default(),
            host: Host::default(),
            workers: Mutex::default(),
            pauses: Mutex::default(),
            reading_pauses: tokio::sync::Mutex::default(),
            shares: Arc::default(),
            stirred: Notify::new(),
            owed: Notify::new(),
            completed: Notify::new(),
            refused: Mutex::default(),
            copies: Copies::default(),
            reading_subscriptions: tokio::sync::Mutex::default(),
            kept: Kept::default(),
            closing: watch::Sender::new(false),
            stopping: watch::Sender::new(false),
            ended: watch::Sender::new(false),
            tasks: TaskTracker::new(),
        })
    }

    /// Forgets what earlier builds have wanted.
    pub fn begin_build(&self) {
        self.store_is_wanted.store(false, Ordering::Relaxed);
    }

    /// It takes effect at the swap.
    pub fn set_directory(self: &Arc<Self>, directory: Directory, keeper: &Keeper) {
        self.store_is_wanted.fetch_or(directory.needs_store(), Ordering::Relaxed);
        let (layer, directory) = (self.clone(), Arc::new(directory));
        *lock(&self.next) = Arc::downgrade(&directory);
        keeper.at_swap(move || {
            layer.meters.announce(&directory);
            layer.directory.send_replace(directory);
        });
    }

    pub fn set_bounds(&self, bounds: &Arc<Bounds>) {
        *lock(&self.bounds) = bounds.clone();
    }

    /// Opens the store unless it is open, if the last build needs one or an earlier run has left messages in it. It
    /// blocks.
    pub fn open(&self, location: &Location) -> Result<(), OpenError> {
        if !self.has_store() && (self.store_is_wanted.load(Ordering::Relaxed) || location.exists()) {
            let _ = self.store.set(Store::open(location, Arc::new(now))?);
            self.set_clock();
        }
        Ok(())
    }

    /// Once there is a store, and only once: settles what a crash has left behind, and starts delivering.
    pub async fn start(self: &Arc<Self>) {
        if self.has_store() && !self.is_started.swap(true, Ordering::Relaxed) {
            persist(|| self.carry_pauses_over_restart()).await;
            self.join_cluster().await;
            upkeep::catch_up(self).await;
            self.tasks.spawn(upkeep::run(self.clone()));
            self.tasks.spawn(follow_up::run(self.clone()));
            self.tasks.spawn(crate::tasks::keep_time(self.clone()));
            self.tasks.spawn(aggregate::release::run(self.clone()));
        }
    }

    /// Ends the long polls.
    pub fn begin_to_stop(&self) {
        self.closing.send_replace(true);
    }

    /// Starts no further attempt from a queue. Callers who wait for one are told that their message is pending.
    pub fn stop_delivering(&self) {
        self.stopping.send_replace(true);
    }

    /// Returns when the attempts in flight are recorded and the store is closed.
    pub async fn stop(&self) {
        self.stop_delivering();
        self.ended.send_replace(true);
        self.tasks.close();
        self.tasks.wait().await;
        if let Some(store) = self.store.get() {
            tokio::task::block_in_place(|| store.close());
        }
    }

    pub(crate) fn want_store(&self) {
        self.store_is_wanted.store(true, Ordering::Relaxed);
    }

    pub fn has_store(&self) -> bool {
        self.store.get().is_some()
    }

    pub(crate) fn store(&self) -> &Store {
        self.store.get().expect("the store is opened before a service that needs it takes a request")
    }

    /// That of the configuration in force.
    pub(crate) fn directory(&self) -> Arc<Directory> {
        self.directory.borrow().clone()
    }

    pub(crate) fn bounds(&self) -> Arc<Bounds> {
        lock(&self.bounds).clone()
    }

    /// A message as it is stored.
    pub(crate) fn encode(&self, message: &Message) -> Bytes {
        encode_message(message, (self.speller)(message))
    }

    /// Tells a queue's worker that there may be work, and starts one if there is none.
    pub(crate) fn wake(self: &Arc<Self>, queue: i64, name: &QueueName) {
        let mut workers = lock(&self.workers);
        let (_, wake) = workers.entry(name.service.clone()).or_default().entry(queue).or_insert_with(|| {
            let wake = Arc::new(Notify::new());
            self.tasks.spawn(worker::run(self.clone(), queue, name.clone(), wake.clone()));
            (name.clone(), wake)
        });
        wake.notify_one();
    }

    /// Ends a queue's worker. The next wake starts one that finds its destination anew.
    pub(crate) fn retire(&self, queue: &QueueName) {
        if let Some(own) = lock(&self.workers).get_mut(&queue.service) {
            own.extract_if(|_, (name, _)| name == queue).for_each(|(_, (_, wake))| wake.notify_one());
        }
    }

    fn waker(&self, service: &str, queue: i64) -> Option<Arc<Notify>> {
        Some(lock(&self.workers).get(service)?.get(&queue)?.1.clone())
    }

    pub(crate) fn is_retired(&self, service: &str, queue: i64, wake: &Arc<Notify>) -> bool {
        self.waker(service, queue).is_none_or(|own| !Arc::ptr_eq(&own, wake))
    }

    /// The next message of a key can be in any queue of its service.
    pub(crate) fn wake_service(&self, service: &str) {
        lock(&self.workers).get(service).into_iter().flat_map(Workers::values).for_each(|(_, wake)| wake.notify_one());
    }

    /// Records an attempt's outcome. It is known only here, so this goes on until the store takes it.
    pub(crate) async fn settle(&self, entry: &Entry, mut settlement: Settlement, service: &str) {
        // Nobody can ask for what a subscriber answered to a message that it took.
        settlement.ending.take_if(|_| Holder::owns(service) && settlement.error.is_none());
        let ends = !matches!(settlement.then, Then::RetryAt(_));
        // After a commit that was in doubt, the entry may be out of this node's hands because it is settled.
        let is_repeat = AtomicBool::new(false);
        let record = async || {
            let settled = self.store().settle(entry, settlement.clone()).await;
            is_repeat.fetch_or(settled.as_ref().is_err_and(|error| error.uncertain), Ordering::Relaxed);
            settled
        };
        if !persist(record).await && !is_repeat.into_inner() && entry.state == State::Sending {
            let (id, met) = (logged_id(&entry.name), settlement.error.as_ref().map_or("success", |(error, _)| error));
            tracing::warn!(id, service, met, "another node took the attempt over, so its outcome is not recorded");
        }
        if ends {
            self.waiting.tell(entry.request);
        }
        if Holder::owns(service) || follow_up::is_own(&entry.operation) {
            // Such a message owes nothing, and has no bearing on another queue.
            self.waker(service, entry.queue).inspect(|wake| wake.notify_one());
            return;
        }
        if ends {
            self.may_owe(entry.request);
        }
        if entry.order_key.is_some() || !ends {
            self.wake_service(service);
        }
    }
}

/// Repeats a command that is safe to repeat until it succeeds.
pub(crate) async fn persist<T, F: Future<Output = Result<T, wsmb_store::Error>>>(command: impl Fn() -> F) -> T {
    loop {
        match command().await {
            Ok(value) => return value,
            Err(_) => tokio::time::sleep(Duration::from_millis(200)).await,
        }
    }
}

/// For a request that the store failed to take.
pub(crate) fn not_stored(error: wsmb_store::Error) -> Failure {
    let failure = match error.uncertain {
        false => Failure::new(Code::StoreUnavailable, "the bus cannot store messages now; nothing was accepted"),
        true => Failure::new(
            Code::StoreUnavailable,
            "the bus lost its store while taking the message, which may have been accepted",
        )
        .sent(Sent::Maybe),
    };
    failure.because(format!("the store: {error}"))
}
