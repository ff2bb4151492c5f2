//! The last quarter of an hour of the metrics, so that the console opens with its charts drawn.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;

use prometheus::proto::{Metric, MetricFamily};
use tokio::time::Instant;
use wsmb_pipeline::Metrics;

use super::counts::Counts;

pub const SLOT: Duration = Duration::from_secs(5);
pub const SLOTS: u64 = 180;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Operation { service: String, operation: String },
    Destination(String),
}

#[derive(Default)]
pub struct Track {
    /// The counters as last read.
    total: Counts,
    /// By the number of the slot. One in which nothing happened is left out.
    slots: VecDeque<(u64, Counts)>,
}

pub struct Recorder {
    pub origin: Instant,
    /// The slot of the last reading, which is still open.
    pub slot: u64,
    pub tracks: BTreeMap<Subject, Track>,
}

impl Track {
    pub fn within(&self, wanted: RangeInclusive<u64>) -> impl Iterator<Item = &(u64, Counts)> {
        self.slots.iter().filter(move |(slot, _)| wanted.contains(slot))
    }
}

impl Recorder {
    pub fn new() -> Self {
        Self { origin: Instant::now(), slot: 0, tracks: BTreeMap::new() }
    }

    /// Adds what has happened since the last reading to that one's slot. Gives the metrics that it read.
    pub fn read(&mut self, metrics: &Metrics) -> Vec<MetricFamily> {
        let (families, mut before) = (metrics.gather(), std::mem::take(&mut self.tracks));
        for (subject, total) in totals(&families, metrics) {
            let mut track = before.remove(&subject).unwrap_or_default();
            let change = total.since(&std::mem::replace(&mut track.total, total));
            match track.slots.back_mut() {
                _ if change == Counts::default() => {}
                Some((slot, counts)) if *slot == self.slot => *counts = counts.plus(&change),
                _ => track.slots.push_back((self.slot, change)),
            }
            while track.slots.pop_front_if(|(slot, _)| *slot + SLOTS < self.slot).is_some() {}
            self.tracks.insert(subject, track);
        }
        self.slot = self.origin.elapsed().as_secs() / SLOT.as_secs();
        families
    }
}

pub fn label<'m>(series: &'m Metric, name: &str) -> &'m str {
    series.get_label().iter().find(|label| label.name() == name).map_or("", |label| label.value())
}

fn totals(families: &[MetricFamily], metrics: &Metrics) -> BTreeMap<Subject, Counts> {
    let mut totals = BTreeMap::<_, Counts>::new();
    for (family, series) in families.iter().flat_map(|family| family.get_metric().iter().map(move |own| (family, own)))
    {
        let named = |name| label(series, name).to_owned();
        let subject = match family.name() {
            "wsmb_messages_total" | "wsmb_message_duration_seconds" => {
                Subject::Operation { service: named("service"), operation: named("operation") }
            }
            "wsmb_destination_requests_total" | "wsmb_destination_duration_seconds" => {
                Subject::Destination(named("destination"))
            }
            _ => continue,
        };
        let counts = totals.entry(subject).or_default();
        if family.name().ends_with("_total") {
            counts.count(label(series, "outcome"), series.get_counter().get_value() as u64);
        } else {
            counts.seconds = series.get_histogram().get_sample_sum();
            let buckets = series.get_histogram().get_bucket().iter().zip(&mut counts.within);
            buckets.for_each(|(bucket, within)| *within = bucket.cumulative_count() as u32);
        }
    }
    for ((service, operation), attempts) in metrics.causes.failed_attempts() {
        totals.entry(Subject::Operation { service, operation }).or_default().undelivered = attempts;
    }
    totals
}
