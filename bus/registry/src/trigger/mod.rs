//! Service-level triggers: watching one measure of a service, and acting while it is too high.

mod alert;
mod control;
mod dispatch;
mod episode;
mod herald;
mod ledger;
mod measure;
mod options;
mod threshold;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use prometheus::{Gauge, IntCounterVec};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{Instant, sleep_until};
use wsmb_pipeline::guard::{Line, LineOptions};
use wsmb_pipeline::options::{Located, Problem, Span};
use wsmb_pipeline::{Background, Backlog, Bounds, Endpoint, Expression, Keeper, Metrics, Targets, lock};
use wsmb_store::Lender;

pub use control::Status;
pub use dispatch::Triggered;
pub use options::TriggerOptions;

use crate::Meters;
use alert::{Alarm, Alert, Episode, Outboxes, Reading};
use episode::{Level, Phase};
use herald::{Event, Herald};
use measure::{Measure, Window};
use threshold::{Setting, Threshold};

/// What the configuration has built for a trigger's options.
pub struct Parts<'a> {
    pub service: &'a str,
    pub only: Option<Expression>,
    pub priority: Option<Expression>,
    pub redirect: Option<Targets>,
    pub alert: Vec<Arc<Endpoint>>,
    pub backlog: Arc<dyn Backlog>,
    pub lender: Arc<dyn Lender>,
    pub bounds: &'a Arc<Bounds>,
    pub metrics: &'a Metrics,
    pub meters: &'a Meters,
    pub keeper: &'a Keeper,
}

enum Diversion {
    Redirect(Targets),
    Shed,
}

pub struct Trigger {
    service: Arc<str>,
    name: String,
    operations: Option<Vec<String>>,
    measure: Measure,
    /// As a share of the threshold.
    recover_at: f64,
    window: Arc<Window>,
    memory: Arc<Memory>,
    diversion: Option<Diversion>,
    only: Option<Expression>,
    line: Option<(Arc<Line>, Option<Expression>)>,
    alarm: Arc<Alarm>,
    backlog: Arc<dyn Backlog>,
    lender: Arc<dyn Lender>,
    firing: Gauge,
    value: Gauge,
    actions: IntCounterVec,
}

/// What goes on across a reload, for as long as a service has a trigger of this name and measure.
struct Memory {
    is_acting: AtomicBool,
    course: Mutex<Course>,
    setting: Mutex<Setting>,
    outboxes: Arc<Outboxes>,
    /// In a cluster, once the trigger has had an `alert`.
    herald: OnceLock<UnboundedSender<Event>>,
}

#[derive(Default)]
struct Course {
    phase: Phase,
    episode: Option<Episode>,
    value: f64,
}

impl Memory {
    fn kept(keeper: &Keeper, key: &str, in_file: Threshold) -> Arc<Self> {
        let memory = keeper.keep(key, || Self {
            is_acting: AtomicBool::new(false),
            course: Mutex::default(),
            setting: Mutex::new(Setting::new(in_file, in_file)),
            outboxes: Arc::default(),
            herald: OnceLock::new(),
        });
        let kept = memory.clone();
        // Whoever changes the threshold in the file has the later word than whoever overrode it.
        keeper.at_swap(move || {
            let mut setting = lock(&kept.setting);
            if setting.in_file.value() != in_file.value() {
                *setting = Setting::new(in_file, in_file);
            }
        });
        memory
    }

    fn reading(&self, measure: Measure, course: &Course) -> Reading {
        Reading { value: measure.show(course.value), threshold: measure.show(lock(&self.setting).current.value()) }
    }
}

impl Trigger {
    pub fn new<To>(name: &Located<String>, options: &TriggerOptions<To>, parts: Parts<'_>) -> Result<Self, Problem> {
        let threshold = match (options.rate, options.latency, options.errors, options.depth) {
            (Some(rate), None, None, None) => Threshold::Rate(rate),
            (None, Some(latency), None, None) => Threshold::Latency(latency),
            (None, None, Some(share), None) => Threshold::Errors(share),
            (None, None, None, Some(depth)) => Threshold::Depth(depth),
            _ => return Err(name.place.problem("a trigger needs one of `rate`, `latency`, `errors` and `depth`")),
        };
        let diversion = match (parts.redirect, options.shed, &options.only) {
            (Some(_), true, _) => {
                return Err(name.place.problem("a trigger can `redirect` or `shed`, but not both; add a second one"));
            }
            (None, false, Some(only)) => return Err(only.place.problem("`only` needs `redirect` or `shed`")),
            (redirect, sheds, _) => redirect.map(Diversion::Redirect).or(sheds.then_some(Diversion::Shed)),
        };
        let (labels, meters) = ([parts.service, name], parts.meters);
        let (measure, length) = (threshold.measure(), options.window.map_or(Duration::from_secs(10), |span| span.0));
        let key = format!("trigger {} {} {}", parts.service, measure.name(), name.value);
        let operations = options.operations.as_ref().map(|names| names.iter().map(|name| name.value.clone()).collect());
        let line = options.queue.as_ref().map(|queue| {
            let (length, wait) = (queue.length.or(Some(10_000)), queue.wait.or(Some(Span(Duration::from_secs(60)))));
            let waiting = parts.metrics.waiting(&format!("service:{} {}", parts.service, name.value));
            let limits = LineOptions { length, wait, priority: None };
            (Line::kept(parts.keeper, &key, queue.concurrency, &limits, waiting), parts.priority)
        });
        let memory = Memory::kept(parts.keeper, &key, threshold);
        let alarm = Arc::new(Alarm {
            service: parts.service.into(),
            name: name.value.clone(),
            measure,
            to: parts.alert,
            outboxes: memory.outboxes.clone(),
            bounds: parts.bounds.clone(),
            counts: meters.alerts.clone(),
        });
        Ok(Self {
            service: parts.service.into(),
            name: name.value.clone(),
            measure,
            recover_at: options.recover_at.map_or(0.8, |share| share.0),
            window: parts.keeper.keep(&format!("{key} {length:?} {operations:?}"), || Window::new(length)),
            memory,
            operations,
            diversion,
            only: parts.only,
            line,
            alarm,
            backlog: parts.backlog,
            lender: parts.lender,
            firing: meters.firing.with_label_values(&labels),
            value: meters.values.with_label_values(&labels),
            actions: meters.actions.clone(),
        })
    }

    /// For when a reload has put `successors` in its place. If none goes on with its episode, that ends now.
    pub fn retire(&self, successors: &[Arc<Self>]) {
        if !successors.iter().any(|next| Arc::ptr_eq(&next.memory, &self.memory)) {
            let mut course = lock(&self.memory.course);
            self.enter(Phase::Calm, &mut course);
        }
    }

    fn tick(&self, depth: i64) {
        let mut course = lock(&self.memory.course);
        let threshold = lock(&self.memory.setting).current.value();
        course.value = self.window.advance(self.measure, depth as f64, matches!(course.phase, Phase::Acting(_)));
        let level = match course.value {
            value if value > threshold => Level::High,
            value if value >= threshold * self.recover_at => Level::Between,
            // To let go while callers wait would send them all at once.
            _ if self.line.as_ref().is_some_and(|(line, _)| !line.has_room()) => Level::Between,
            _ => Level::Low,
        };
        self.value.set(course.value);
        self.enter(course.phase.next(level, Instant::now(), self.window.length), &mut course);
    }

    fn enter(&self, phase: Phase, course: &mut Course) {
        course.phase = phase;
        self.memory.is_acting.store(matches!(phase, Phase::Acting(_)), Relaxed);
        self.firing.set((phase != Phase::Calm).into());
        match (phase, course.episode.take()) {
            (Phase::Calm, None) => {}
            (Phase::Calm, Some(ended)) => self.announce(ended, true, course),
            (_, None) => {
                let begun = course.episode.insert(Episode::begin());
                self.announce(begun.clone(), false, course);
            }
            (_, running) => course.episode = running,
        }
    }

    fn announce(&self, episode: Episode, has_ended: bool, course: &Course) {
        let (service, trigger, measure) = (&*self.service, &*self.name, self.measure.name());
        let reading = self.memory.reading(self.measure, course);
        match has_ended {
            true => tracing::info!(service, trigger, measure, value = reading.value, "a trigger's episode has ended"),
            false => tracing::warn!(service, trigger, measure, value = reading.value, "a trigger is firing"),
        }
        let alert = Alert { episode, has_ended, at: SystemTime::now(), reading };
        match self.memory.herald.get() {
            Some(herald) => drop(herald.send(Event::Changed(alert))),
            None => self.alarm.send_alone(&alert),
        }
    }

    fn join_cluster(&self) {
        if self.lender.shared().is_some() && !self.alarm.to.is_empty() {
            let start = || Herald::start(self.lender.clone(), self.alarm.clone(), Arc::downgrade(&self.memory));
            self.memory.herald.get_or_init(start);
        }
        self.memory.herald.get().inspect(|herald| drop(herald.send(Event::Reloaded(self.alarm.clone()))));
    }
}

#[async_trait]
impl Background for Trigger {
    async fn run(&self) {
        self.join_cluster();
        let mut depth = 0;
        loop {
            sleep_until(self.window.end_of_tick()).await;
            if self.measure == Measure::Depth {
                depth = self.backlog.pending(&self.service).await.unwrap_or(depth);
            }
            self.tick(depth);
        }
    }
}
