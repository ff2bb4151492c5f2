//! Keeping passages in the store.

use std::collections::HashMap;
use std::sync::Arc;

use prometheus::IntCounterVec;
use wsmb_pipeline::Metrics;
use wsmb_pipeline::mask::Masks;
use wsmb_store::{HistoryLimits, NewPassage, Store};

use crate::inbox::Inbox;
use crate::record::Record;
use crate::{HistoryOptions, Passage};

/// Passages that are removed in one transaction.
const TRIMMED: usize = 500;

impl From<HistoryOptions> for HistoryLimits {
    fn from(options: HistoryOptions) -> Self {
        Self {
            keep: options.keep.map_or(7 * 24 * 3_600_000, |keep| keep.0.as_millis() as i64),
            bytes: options.size.map_or(1 << 30, |size| size.0.try_into().unwrap_or(i64::MAX)),
        }
    }
}

/// The passages on their way to the store.
pub(crate) struct Chronicle {
    pub inbox: Inbox,
    skipped: IntCounterVec,
}

/// What the store finds an id by. The parts of a batch have their request's.
pub(crate) fn family(id: &str) -> String {
    id.split('#').next().unwrap_or(id).replace('\0', "")
}

impl Chronicle {
    pub fn new(metrics: &Metrics) -> Self {
        let help = "Passages that a history did not keep, since they came too fast or the store did not take them.";
        Self { inbox: Inbox::default(), skipped: metrics.counter("wsmb_history_skipped_total", help, &["service"]) }
    }

    pub fn announce(&self, service: &str) {
        self.skipped.with_label_values(&[service]);
    }

    pub fn offer(&self, record: &Arc<Record>) {
        self.skip(&self.inbox.put(record.clone()));
    }

    fn skip(&self, records: &[Arc<Record>]) {
        records.iter().for_each(|record| self.skipped.with_label_values(&[&*record.service]).inc());
    }

    /// Writes one batch, so that the store's other commands never wait for more. Tells whether there was one.
    pub async fn write(&self, store: &Store, masks: &Masks, limits: &HashMap<Arc<str>, HistoryLimits>) -> bool {
        let records = self.inbox.take();
        if records.is_empty() {
            return false;
        }
        let row = |record: &Arc<Record>| {
            let limits = *limits.get(&record.service)?;
            let mut passage = Passage::of(record, masks);
            let stops = serde_json::to_vec(&passage.stops.take()).expect("it has no maps").into();
            let head = serde_json::to_vec(&passage).expect("it has no maps").into();
            Some(NewPassage { service: record.service.clone(), family: family(&passage.id), head, stops, limits })
        };
        let rows = tokio::task::block_in_place(|| records.iter().filter_map(row).collect());
        if !store.add_history(rows).await.unwrap_or(false) {
            self.skip(&records);
        }
        true
    }
}

/// Removes what is too old or too much, also of services that no longer keep a history.
pub(crate) async fn trim(store: &Store, limits: &HashMap<Arc<str>, HistoryLimits>) {
    while store.trim_history(limits.clone(), TRIMMED).await == Ok(TRIMMED) {}
}
