//! `queue:NAME` and `topic:NAME`. Both are a [`Holder`]: a queue is a topic with one subscriber, who pulls.
//!
//! Each subscriber has a stored queue of its own. Workers push from it as from any other, or consumers pull from it.

mod contract;
mod copies;
mod desk;
mod form;
mod handout;
mod leases;
mod options;
mod pull;
mod put;
mod roll;
mod search;
mod selector;

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex};

use tokio::sync::{Semaphore, watch};
use wsmb_pipeline::options::Problem;
use wsmb_pipeline::{Endpoint, Expression, lock, now};
use wsmb_store::{Capacity, QueueName};

pub(crate) use copies::Copies;
pub use desk::Desk;
pub(crate) use leases::Terms;
pub use options::{HeldQueueOptions, TopicOptions};
use roll::Roll;

use crate::options::OnDead;
use crate::policy::{DAY, Order, Queue, count, millis};
use crate::{Layer, Policy, Setup, Slot};

/// So many selectors go through a holder's messages at once.
const PAGES: usize = 8;

pub struct Holder {
    /// With its scheme. It stands in the store where a service's name does.
    pub(crate) name: Arc<str>,
    layer: Arc<Layer>,
    pub(crate) policy: Arc<Policy>,
    ttl: Option<i64>,
    pub(crate) drops_expired: bool,
    visibility: i64,
    fixed: Roll,
    /// One message can wake a thousand selectors, and each would hold a page of bodies.
    pages: Semaphore,
    /// Only a topic gives leases.
    leases: Option<Leases>,
}

struct Leases {
    /// As last read from the store. Messages are not taken before the first reading.
    running: Mutex<Option<Arc<Roll>>>,
    /// The store's count of changes at that reading, or -1.
    changes: AtomicI64,
    callbacks: Vec<Arc<Endpoint>>,
    /// Who may subscribe, through any service of this configuration. `None` is a request without a caller.
    admitted: Mutex<HashSet<Option<String>>>,
    longest: i64,
    most: usize,
}

pub(crate) struct Subscriber {
    pub queue: QueueName,
    filter: Filter,
    pub way: Way,
    /// If there are any, no other caller may use it.
    callers: Option<Vec<String>>,
    lease: Option<Arc<Lease>>,
    consumers: Arc<Consumers>,
}

/// It outlives a configuration.
#[derive(Default)]
struct Consumers {
    searches: search::Searches,
    arrivals: watch::Sender<()>,
}

enum Filter {
    All,
    Configured(Expression),
    /// With whether it has proved too slow, and is no longer tested.
    Requested(selector::Selector, AtomicBool),
}

pub(crate) enum Way {
    Pull,
    /// With the path and query that the subscriber chose, if it did.
    Push(Arc<Endpoint>, Option<Arc<str>>),
    /// Its address is no longer among the `callbacks`, or its caller may no longer subscribe.
    Barred,
}

struct Lease {
    id: i64,
    token: String,
    until: AtomicI64,
}

impl Holder {
    pub fn queue(name: &str, options: &HeldQueueOptions, layer: &Arc<Layer>) -> Self {
        let mut queue = Self::new(format!("queue:{name}"), options, true, layer);
        queue.fixed.add(Arc::new(queue.subscriber("", Filter::All, Way::Pull)));
        queue
    }

    pub fn topic<To>(
        name: &str,
        options: &TopicOptions<To>,
        layer: &Arc<Layer>,
        setup: &mut dyn Setup<To>,
    ) -> Result<Self, Problem> {
        let (holds, plain) = (options.on_dead != Some(OnDead::Continue), HeldQueueOptions::default());
        let mut topic = Self::new(format!("topic:{name}"), options.queue.as_ref().unwrap_or(&plain), holds, layer);
        for (name, own) in options.subscribers.iter().flat_map(|all| &all.0) {
            if name.is_empty() || name.starts_with('#') {
                return Err(name.place.problem("a subscriber needs a name that does not start with `#`"));
            }
            let filter =
                own.when.as_ref().map_or(Ok(Filter::All), |when| setup.expression(when).map(Filter::Configured))?;
            let way = match &own.to {
                None => Way::Pull,
                Some(to) => match setup.endpoints(to, Slot::To(name))?.as_slice() {
                    [only] => Way::Push(only.clone(), None),
                    _ => return Err(to.place.problem("a subscriber has one destination; add a subscriber for each")),
                },
            };
            let callers = own.callers.as_ref().map(|names| setup.callers(names)).transpose()?;
            topic.fixed.add(Arc::new(Subscriber { callers, ..topic.subscriber(name, filter, way) }));
        }
        topic.leases = Some(Leases {
            running: Mutex::default(),
            changes: AtomicI64::new(-1),
            admitted: Mutex::default(),
            callbacks: options.callbacks.as_ref().map_or(Ok(Vec::new()), |to| setup.callbacks(to))?,
            longest: millis(options.max_lease).unwrap_or(DAY),
            most: options.max_subscriptions.unwrap_or(1000),
        });
        Ok(topic)
    }

    fn new(name: String, options: &HeldQueueOptions, holds: bool, layer: &Arc<Layer>) -> Self {
        layer.want_store();
        let usual = Queue::default();
        let queue = Queue {
            max_attempts: options.max_attempts.map(|most| most.get().into()),
            capacity: Capacity {
                messages: options.max_messages.map(|most| count(most.get())),
                bytes: options.max_bytes.map(|most| count(most.0)).or(usual.capacity.bytes),
            },
            // A subscriber that was away should not have to wait long once it is back.
            max_backoff: 5000,
            ..usual
        };
        let order = Order { key: None, sequence: None, first: 1, skip_gap_after: None, forget_after: None, holds };
        Self {
            name: name.into(),
            layer: layer.clone(),
            policy: Arc::new(Policy { queue, order: Some(order), queued: true, retention: DAY, ..Policy::default() }),
            ttl: millis(options.ttl),
            drops_expired: options.on_expiry == Some(options::OnExpiry::Drop),
            visibility: millis(options.visibility).unwrap_or(30_000),
            fixed: Roll::default(),
            pages: Semaphore::new(PAGES),
            leases: None,
        }
    }

    fn subscriber(&self, name: &str, filter: Filter, way: Way) -> Subscriber {
        let queue = QueueName { service: self.name.clone(), operation: "".into(), destination: name.into() };
        let consumers = self.layer.kept.keep(&format!("{} {name}", self.name), Consumers::default);
        Subscriber { queue, filter, way, callers: None, lease: None, consumers }
    }

    /// Whether the name of a stored queue's owner is that of a holder rather than of a service.
    pub(crate) fn owns(owner: &str) -> bool {
        owner.contains(':') && !crate::directory::is_procedure(owner)
    }

    /// What operators call the destination of a subscriber's queue. It labels metrics, so leases share one.
    pub(crate) fn label(queue: &QueueName) -> &str {
        match &*queue.destination {
            "" => "(consumers)",
            slot if slot.starts_with('#') => "(subscriptions)",
            name => name,
        }
    }

    /// Whether a message can be had only through a service that `serves` it.
    pub fn is_pulled(&self) -> bool {
        self.fixed.iter().next().is_none() || self.fixed.iter().any(|subscriber| matches!(subscriber.way, Way::Pull))
    }

    fn leased(&self) -> Option<Arc<Roll>> {
        self.leases.as_ref().map_or(Some(Arc::default()), |leases| lock(&leases.running).clone())
    }

    fn find(&self, look_up: impl Fn(&Roll) -> Option<&Arc<Subscriber>>) -> Option<Arc<Subscriber>> {
        look_up(&self.fixed).cloned().or_else(|| look_up(&*self.leased()?).filter(|own| own.runs()).cloned())
    }

    pub(crate) fn subscriber_of(&self, queue: &QueueName) -> Option<Arc<Subscriber>> {
        self.find(|roll| roll.at(&queue.destination))
    }
}

impl Subscriber {
    /// Tells the consumers who wait that there may be something for them.
    pub(crate) fn announce(&self) {
        self.consumers.arrivals.send_replace(());
    }

    fn runs(&self) -> bool {
        self.lease.as_ref().is_none_or(|lease| lease.until.load(Relaxed) > now())
    }
}
