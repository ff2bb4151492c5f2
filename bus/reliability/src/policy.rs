//! The options of a service or an operation, checked and with their defaults.

use std::sync::Arc;
use std::time::Duration;

use wsmb_pipeline::options::{Located, Problem, Span};
use wsmb_pipeline::{Endpoint, Expression};
use wsmb_store::Capacity;

use crate::Slot;
use crate::options::{DedupeOptions, OnDead, OrderOptions, QueueOptions, ReliabilityOptions};
use crate::schedule::Window;

pub(crate) const DAY: i64 = 24 * 3600 * 1000;

/// What a policy needs from the configuration.
pub trait Setup<To> {
    fn expression(&mut self, source: &Located<String>) -> Result<Expression, Problem>;
    fn endpoints(&mut self, to: &Located<To>, slot: Slot<'_>) -> Result<Vec<Arc<Endpoint>>, Problem>;
    /// Checks the names of callers.
    fn callers(&mut self, names: &[Located<String>]) -> Result<Vec<String>, Problem>;

    /// The addresses that callers may choose among.
    fn callbacks(&mut self, to: &Located<To>) -> Result<Vec<Arc<Endpoint>>, Problem> {
        let endpoints = self.endpoints(to, Slot::Callback)?;
        let is_http =
            |allowed: &Arc<Endpoint>| allowed.address.as_ref().is_some_and(|address| address.starts_with("http"));
        let unfit = || to.place.problem("a callback address is an http:// or https:// URL");
        endpoints.iter().all(is_http).then_some(endpoints).ok_or_else(unfit)
    }
}

/// Times that are numbers are in milliseconds.
#[derive(Default)]
pub struct Policy {
    pub(crate) expiry: Option<Expiry>,
    pub(crate) dedupe: Option<Dedupe>,
    pub(crate) order: Option<Order>,
    /// Also what governs stored messages when `queued` is false, such as one that an operator retries.
    pub(crate) queue: Queue,
    pub(crate) queued: bool,
    pub(crate) retention: i64,
}

pub(crate) struct Expiry {
    pub ttl: Option<i64>,
    pub from_timestamp: bool,
}

pub(crate) struct Dedupe {
    pub key: Option<Expression>,
    pub window: i64,
    pub required: bool,
    pub compare: bool,
}

pub(crate) struct Order {
    pub key: Option<Expression>,
    pub sequence: Option<Expression>,
    pub first: i64,
    pub skip_gap_after: Option<i64>,
    pub forget_after: Option<i64>,
    pub holds: bool,
}

pub(crate) struct Queue {
    pub wait: Duration,
    pub priority: Option<Expression>,
    pub backoff: i64,
    pub max_backoff: i64,
    pub max_attempts: Option<i64>,
    pub capacity: Capacity,
    pub per_node: Option<usize>,
    pub interval: Option<Duration>,
    pub windows: Vec<Window>,
    pub report: Vec<Arc<Endpoint>>,
    pub callbacks: Vec<Arc<Endpoint>>,
}

impl Default for Queue {
    fn default() -> Self {
        Self {
            wait: Duration::from_secs(30),
            priority: None,
            backoff: 500,
            max_backoff: 30_000,
            max_attempts: None,
            capacity: Capacity { messages: None, bytes: Some(10 << 30) },
            per_node: None,
            interval: None,
            windows: Vec::new(),
            report: Vec::new(),
            callbacks: Vec::new(),
        }
    }
}

pub(crate) fn count(count: usize) -> i64 {
    i64::try_from(count).unwrap_or(i64::MAX)
}

pub(crate) fn millis(span: Option<Span>) -> Option<i64> {
    span.map(|span| (span.0.as_millis() as i64).max(1))
}

/// Builds on after a mistake, so that all of them are found.
struct Builder<'s, To> {
    setup: &'s mut dyn Setup<To>,
    problems: Vec<Problem>,
}

impl Policy {
    pub fn new<To>(options: &ReliabilityOptions<To>, setup: &mut dyn Setup<To>) -> Result<Self, Vec<Problem>> {
        let mut builder = Builder { setup, problems: Vec::new() };
        let policy = Self {
            expiry: options
                .expiry
                .as_ref()
                .map(|expiry| Expiry { ttl: millis(expiry.ttl), from_timestamp: expiry.from_timestamp }),
            dedupe: options.dedupe.as_ref().map(|dedupe| builder.dedupe(dedupe)),
            order: options.order.as_ref().map(|order| builder.order(order)),
            queue: options.queue.as_ref().map(|queue| builder.queue(queue)).unwrap_or_default(),
            queued: options.queue.is_some() || options.order.is_some(),
            retention: millis(options.retention).unwrap_or(DAY),
        };
        if builder.problems.is_empty() { Ok(policy) } else { Err(builder.problems) }
    }

    /// For a service that has an entrance on a broker, and no `reliability`.
    pub fn of_deliveries() -> Self {
        Self { retention: DAY, ..Self::default() }
    }

    /// The same with a queue.
    pub fn with_queue(self) -> Self {
        Self { queued: true, ..self }
    }

    pub fn is_queued(&self) -> bool {
        self.queued
    }

    /// Whether messages leave in the order in which they were stored.
    pub fn keeps_arrival_order(&self) -> bool {
        self.order.as_ref().is_some_and(|order| order.sequence.is_none())
    }

    pub fn needs_store(&self) -> bool {
        self.queued || self.dedupe.is_some()
    }
}

impl<To> Builder<'_, To> {
    fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    fn expression(&mut self, source: &Option<Located<String>>) -> Option<Expression> {
        let compiled = self.setup.expression(source.as_ref()?);
        self.note(compiled)
    }

    fn endpoints(&mut self, to: &Option<Located<To>>, slot: Slot<'_>) -> Vec<Arc<Endpoint>> {
        let built = to.as_ref().map(|to| self.setup.endpoints(to, slot));
        built.and_then(|built| self.note(built)).unwrap_or_default()
    }

    fn dedupe(&mut self, options: &DedupeOptions) -> Dedupe {
        Dedupe {
            key: self.expression(&options.key),
            window: millis(options.window).unwrap_or(DAY),
            required: options.required.unwrap_or(true),
            compare: options.compare.unwrap_or(true),
        }
    }

    fn order(&mut self, options: &Located<OrderOptions>) -> Order {
        if options.sequence.is_none()
            && (options.first.is_some() || options.skip_gap_after.or(options.forget_after).is_some())
        {
            self.problems.push(options.place.problem("`first`, `skip_gap_after` and `forget_after` need a `sequence`"));
        }
        Order {
            key: self.expression(&options.key),
            sequence: self.expression(&options.sequence),
            first: options.first.map_or(1, i64::from),
            skip_gap_after: millis(options.skip_gap_after),
            forget_after: millis(options.forget_after),
            holds: options.on_dead != Some(OnDead::Continue),
        }
    }

    fn queue(&mut self, options: &QueueOptions<To>) -> Queue {
        let default = Queue::default();
        let backoff = millis(options.backoff).unwrap_or(default.backoff);
        let callbacks = options.callbacks.as_ref().map(|to| self.setup.callbacks(to));
        let callbacks = callbacks.and_then(|built| self.note(built)).unwrap_or_default();
        Queue {
            wait: options.wait.map_or(default.wait, |wait| wait.0),
            priority: self.expression(&options.priority),
            backoff,
            max_backoff: millis(options.max_backoff).unwrap_or(default.max_backoff.max(backoff)),
            max_attempts: options.max_attempts.map(|most| most.get().into()),
            capacity: Capacity {
                messages: options.max_messages.map(|most| count(most.get())),
                bytes: options.max_bytes.map(|most| count(most.0)).or(default.capacity.bytes),
            },
            per_node: options.concurrency_per_node.map(|most| most.get().min(1 << 20)),
            interval: options.rate.map(|rate| rate.interval),
            windows: options
                .schedule
                .iter()
                .flat_map(|all| all.iter())
                .filter_map(|window| self.note(Window::new(window)))
                .collect(),
            report: self.endpoints(&options.report, Slot::Report),
            callbacks,
        }
    }
}
