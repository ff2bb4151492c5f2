//! The layer's Prometheus metrics. The gauges are read from the store at each scrape.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::Mutex;

use prometheus::{GaugeVec, IntCounterVec};
use wsmb_pipeline::{Causes, Context, Metrics, lock, now};
use wsmb_store::{Error, State};

use crate::aggregate::owner;
use crate::{Directory, Layer};

pub(crate) struct Meters {
    pub causes: Arc<Causes>,
    pub attempts: IntCounterVec,
    pub expired: IntCounterVec,
    pub skipped: IntCounterVec,
    duplicates: IntCounterVec,
    messages: GaugeVec,
    bytes: GaugeVec,
    oldest: GaugeVec,
    /// The labels of those three at the last scrape.
    shown: Mutex<Vec<[String; 3]>>,
    held: GaugeVec,
    halted: GaugeVec,
    aggregates: GaugeVec,
    up: GaugeVec,
    nodes: GaugeVec,
    takeovers: IntCounterVec,
}

impl Meters {
    pub fn new(metrics: &Metrics) -> Self {
        let by_state = ["service", "destination", "state"];
        Self {
            causes: metrics.causes.clone(),
            attempts: metrics.counter(
                "wsmb_queue_attempts_total",
                "Attempts from a queue, by what they led to.",
                &["service", "destination", "result"],
            ),
            expired: metrics.counter("wsmb_queue_expired_total", "Stored messages that expired.", &["service"]),
            skipped: metrics.counter(
                "wsmb_queue_gaps_skipped_total",
                "Sequence gaps that were given up on.",
                &["service"],
            ),
            duplicates: metrics.counter(
                "wsmb_duplicates_total",
                "Requests that were recognised as resends.",
                &["service"],
            ),
            messages: metrics.gauge("wsmb_queue_messages", "Stored messages that are not resolved.", &by_state),
            bytes: metrics.gauge("wsmb_queue_bytes", "The size of stored messages that are not resolved.", &by_state),
            oldest: metrics.gauge(
                "wsmb_queue_oldest_age_seconds",
                "Time since the oldest such message was accepted.",
                &by_state,
            ),
            shown: Mutex::default(),
            held: metrics.gauge(
                "wsmb_queue_held_keys",
                "Order keys held by a message that needs an operator, or by a gap.",
                &["service", "by"],
            ),
            halted: metrics.gauge(
                "wsmb_queue_halted",
                "1 while a queue starts no attempt, with the reason.",
                &["service", "destination", "reason"],
            ),
            aggregates: metrics.gauge(
                "wsmb_aggregates_waiting",
                "Aggregates that are being collected, or wait for room in their queue.",
                &["service"],
            ),
            up: metrics.gauge("wsmb_store_up", "Whether the store answered this scrape.", &[]),
            nodes: metrics.gauge(
                "wsmb_nodes",
                "The nodes that share the store, as this one last saw them.",
                &["state"],
            ),
            takeovers: metrics.counter("wsmb_takeovers_total", "Silent nodes that this one has put out.", &[]),
        }
    }

    /// Starts the counters at 0, so that their first step is seen.
    pub fn announce(&self, directory: &Directory) {
        for listing in
            directory.listings().filter(|listing| listing.policies.values().any(|policy| policy.needs_store()))
        {
            for counter in [&self.expired, &self.skipped, &self.duplicates] {
                counter.with_label_values(&[&listing.service.name]);
            }
        }
        directory.holders().for_each(|holder| drop(self.expired.with_label_values(&[&holder.name])));
    }

    pub fn count_duplicate(&self, context: &Context) {
        self.duplicates.with_label_values(&[context.service.as_deref().unwrap_or("")]).inc();
    }
}

impl Layer {
    /// Brings the gauges up to date.
    pub async fn measure(&self) {
        if self.has_store() {
            let answered = tokio::time::timeout(std::time::Duration::from_secs(3), self.read_gauges())
                .await
                .is_ok_and(|read| read.is_ok());
            self.meters.up.with_label_values::<&str>(&[]).set(answered.into());
            let (all, living) = (self.store().peers().len(), self.living_nodes());
            for (state, count) in [("alive", living), ("silent", all.saturating_sub(living))] {
                self.meters.nodes.with_label_values(&[state]).set(count as f64);
            }
            let takeovers = self.meters.takeovers.with_label_values::<&str>(&[]);
            takeovers.inc_by(self.store().takeovers().saturating_sub(takeovers.get()));
        }
    }

    async fn read_gauges(&self) -> Result<(), Error> {
        let (store, meters) = (self.store(), &self.meters);
        let (depths, queues, held) = (store.depths().await?, store.queues().await?, store.held_keys().await?);
        let labels: HashMap<_, _> =
            queues.iter().map(|(id, name)| (*id, (&*name.service, self.directory().label(name)))).collect();
        let mut totals = BTreeMap::new();
        for (service, destination) in labels.values() {
            let states = State::ALL.into_iter().filter(|state| !state.is_resolved());
            totals.extend(states.map(|state| ([*service, destination, state.name()], (0, 0, 0))));
        }
        for (depth, (service, destination)) in
            depths.iter().filter_map(|depth| Some((depth, labels.get(&depth.queue)?)))
        {
            let (messages, bytes, age) = totals.entry([service, destination, depth.state.name()]).or_default();
            (*messages, *bytes, *age) =
                (*messages + depth.messages, *bytes + depth.bytes, (now() - depth.oldest).max(*age));
        }
        // After a reload, a queue can go by another name.
        let shown = totals.keys().map(|labels| labels.map(str::to_owned)).collect();
        for labels in std::mem::replace(&mut *lock(&meters.shown), shown) {
            let labels = labels.each_ref().map(String::as_str);
            if !totals.contains_key(&labels) {
                for gauge in [&meters.messages, &meters.bytes, &meters.oldest] {
                    let _ = gauge.remove_label_values(&labels);
                }
            }
        }
        for (labels, (messages, bytes, age)) in totals {
            meters.messages.with_label_values(&labels).set(messages as f64);
            meters.bytes.with_label_values(&labels).set(bytes as f64);
            meters.oldest.with_label_values(&labels).set(age as f64 / 1000.0);
        }
        for (by, counts) in ["message", "gap"].into_iter().zip(held) {
            let counts: HashMap<_, _> = counts.into_iter().collect();
            for (service, _) in labels.values() {
                let keys = counts.get(*service).copied().unwrap_or(0);
                meters.held.with_label_values(&[service, by]).set(keys as f64);
            }
        }
        let mut waiting = HashMap::new();
        let configured = self.directory().collectors.iter().map(|own| (own.name.clone(), 0)).collect::<Vec<_>>();
        for (collector, count) in store.collectors().await?.into_iter().chain(configured) {
            *waiting.entry(owner(&collector).0.to_owned()).or_insert(0) += count;
        }
        waiting.iter().for_each(|(service, count)| meters.aggregates.with_label_values(&[service]).set(*count as f64));
        meters.halted.reset();
        let pending: HashSet<_> =
            depths.iter().filter(|depth| depth.state.is_pending()).map(|depth| depth.queue).collect();
        for (id, name) in queues.iter().filter(|(id, _)| pending.contains(id)) {
            self.halt(name)
                .inspect(|reason| meters.halted.with_label_values(&[labels[id].0, &labels[id].1, reason]).set(1.0));
        }
        Ok(())
    }
}
