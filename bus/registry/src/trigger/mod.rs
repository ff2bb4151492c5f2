//! Service-level triggers: watching one measure of a service, and acting while it is too high.

mod alert;
mod dispatch;
mod episode;
mod measure;
mod options;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use futures_util::future::{join, join_all};
use prometheus::{Gauge, IntCounterVec};
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use wsmb_pipeline::guard::{Line, LineOptions};
use wsmb_pipeline::options::{Located, Problem, Rate, Span};
use wsmb_pipeline::{
    Background, Backlog, Bounds, Context, Endpoint, Expression, Message, Metrics, RateLimit, Target, Targets,
};

pub use dispatch::Triggered;
pub use options::TriggerOptions;

use crate::Meters;
use alert::Episode;
use episode::{Level, Phase};
use measure::{Measure, Window};

/// Alerts that can wait for one destination.
const WAITING_ALERTS: usize = 100;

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
    threshold: f64,
    recovery: f64,
    window: Window,
    is_acting: AtomicBool,
    diversion: Option<Diversion>,
    only: Option<Expression>,
    /// The requests that are not diverted, even so.
    passing: Option<RateLimit>,
    line: Option<(Arc<Line>, Option<Expression>)>,
    alert_to: Vec<Arc<Endpoint>>,
    backlog: Arc<dyn Backlog>,
    bounds: Arc<Bounds>,
    firing: Gauge,
    value: Gauge,
    actions: IntCounterVec,
    alerts: IntCounterVec,
}

impl Trigger {
    pub fn new<To>(name: &Located<String>, options: &TriggerOptions<To>, parts: Parts<'_>) -> Result<Self, Problem> {
        // Only the excess over a rate is diverted. Latency and errors need a trickle to be measured by.
        let trickle = Some(Rate { interval: Duration::from_secs(1), count: 1.0 });
        let (measure, threshold, passing) = match (options.rate, options.latency, options.errors, options.depth) {
            (Some(rate), None, None, None) => {
                let each_second = rate.interval.as_secs_f64().recip();
                (Measure::Rate, each_second, Some(Rate { count: each_second, ..rate }))
            }
            (None, Some(latency), None, None) => (Measure::Latency, latency.0.as_secs_f64(), trickle),
            (None, None, Some(share), None) => (Measure::Errors, share.0, trickle),
            (None, None, None, Some(depth)) => (Measure::Depth, depth.get().into(), None),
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
        let line = options.queue.as_ref().map(|queue| {
            let (length, wait) = (queue.length.or(Some(10_000)), queue.wait.or(Some(Span(Duration::from_secs(60)))));
            let waiting = parts.metrics.waiting(&format!("service:{} {}", parts.service, name.value));
            (Line::new(queue.concurrency, &LineOptions { length, wait, priority: None }, waiting), parts.priority)
        });
        Ok(Self {
            service: parts.service.into(),
            name: name.value.clone(),
            operations: options.operations.as_ref().map(|names| names.iter().map(|name| name.value.clone()).collect()),
            measure,
            threshold,
            recovery: threshold * options.recover_at.map_or(0.8, |share| share.0),
            window: Window::new(options.window.map_or(Duration::from_secs(10), |span| span.0)),
            is_acting: AtomicBool::new(false),
            diversion,
            only: parts.only,
            passing: passing.map(|rate| RateLimit::new(&rate.into())),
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

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn redirects_to(&self) -> &[Target] {
        if let Some(Diversion::Redirect(to)) = &self.diversion { to } else { &[] }
    }

    async fn watch(&self, outboxes: Vec<mpsc::Sender<Message>>) {
        let mut ticks = interval_at(Instant::now() + self.window.tick, self.window.tick);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Burst);
        let (mut phase, mut episode, mut depth) = (Phase::Calm, None, 0);
        loop {
            ticks.tick().await;
            if self.measure == Measure::Depth {
                depth = self.backlog.pending(&self.service).await.unwrap_or(depth);
            }
            let value = self.window.advance(self.measure, depth as f64, matches!(phase, Phase::Acting(_)));
            let level = match () {
                () if value > self.threshold => Level::High,
                // To let go while callers wait would send them all at once.
                () if value >= self.recovery || self.line.as_ref().is_some_and(|(line, _)| !line.has_room()) => {
                    Level::Between
                }
                () => Level::Low,
            };
            phase = phase.next(level, Instant::now(), self.window.length);
            self.is_acting.store(matches!(phase, Phase::Acting(_)), Relaxed);
            self.value.set(value);
            self.firing.set((phase != Phase::Calm).into());
            match (phase, episode.take()) {
                (Phase::Calm, None) => {}
                (Phase::Calm, Some(ended)) => self.announce(&ended, true, value, &outboxes),
                (_, None) => {
                    let begun = episode.insert(Episode { id: Context::new(None).id, since: SystemTime::now() });
                    self.announce(begun, false, value, &outboxes);
                }
                (_, running) => episode = running,
            }
        }
    }

    fn announce(&self, episode: &Episode, has_ended: bool, value: f64, outboxes: &[mpsc::Sender<Message>]) {
        let (service, trigger, measure, shown) =
            (&*self.service, &*self.name, self.measure.name(), self.measure.show(value));
        match has_ended {
            true => tracing::info!(service, trigger, measure, value = shown, "a trigger's episode has ended"),
            false => tracing::warn!(service, trigger, measure, value = shown, "a trigger is firing"),
        }
        let alert = self.alert(episode, has_ended, value);
        for (outbox, to) in outboxes.iter().zip(&self.alert_to) {
            match &alert {
                Ok(alert) if outbox.try_send(alert.clone()).is_ok() => {}
                Ok(_) => self.count_alert(to, Some("too many alerts are waiting for it")),
                Err(failure) => self.count_alert(to, Some(failure.for_log())),
            }
        }
    }
}

#[async_trait]
impl Background for Trigger {
    async fn run(&self) {
        let (outboxes, inboxes): (Vec<_>, Vec<_>) = self.alert_to.iter().map(|_| mpsc::channel(WAITING_ALERTS)).unzip();
        let couriers: Vec<_> = self.alert_to.iter().zip(inboxes).map(|(to, alerts)| self.deliver(to, alerts)).collect();
        join(self.watch(outboxes), join_all(couriers)).await;
    }
}
