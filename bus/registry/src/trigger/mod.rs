//! Service-level triggers: watching one measure of a service, and acting while it is too high.

mod alert;
mod control;
mod dispatch;
mod episode;
mod measure;
mod options;
mod threshold;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use prometheus::{Gauge, IntCounterVec};
use tokio::time::{Instant, sleep_until};
use wsmb_pipeline::guard::{Line, LineOptions};
use wsmb_pipeline::options::{Located, Problem, Span};
use wsmb_pipeline::{Background, Backlog, Bounds, Context, Endpoint, Expression, Keeper, Metrics, Targets, lock};

pub use control::Status;
pub use dispatch::Triggered;
pub use options::TriggerOptions;

use crate::Meters;
use alert::{Episode, Outboxes};
use episode::{Level, Phase};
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
    alert_to: Vec<Arc<Endpoint>>,
    backlog: Arc<dyn Backlog>,
    bounds: Arc<Bounds>,
    firing: Gauge,
    value: Gauge,
    actions: IntCounterVec,
    alerts: IntCounterVec,
}

/// What goes on across a reload, for as long as a service has a trigger of this name and measure.
struct Memory {
    is_acting: AtomicBool,
    course: Mutex<Course>,
    setting: Mutex<Setting>,
    outboxes: Outboxes,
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
            outboxes: Outboxes::default(),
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
        Ok(Self {
            service: parts.service.into(),
            name: name.value.clone(),
            measure,
            recover_at: options.recover_at.map_or(0.8, |share| share.0),
            window: parts.keeper.keep(&format!("{key} {length:?} {operations:?}"), || Window::new(length)),
            memory: Memory::kept(parts.keeper, &key, threshold),
            operations,
            diversion,
            only: parts.only,
            line,
            alert_to: parts.alert,
            backlog: parts.backlog,
            bounds: parts.bounds.clone(),
            firing: meters.firing.with_label_values(&labels),
            value: meters.values.with_label_values(&labels),
            actions: meters.actions.clone(),
            alerts: meters.alerts.clone(),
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
            (Phase::Calm, Some(ended)) => self.announce(&ended, true, course.value),
            (_, None) => {
                let begun = course.episode.insert(Episode { id: Context::new(None).id, since: SystemTime::now() });
                self.announce(begun, false, course.value);
            }
            (_, running) => course.episode = running,
        }
    }
}

#[async_trait]
impl Background for Trigger {
    async fn run(&self) {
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
