//! What a mirror has found: counts, and the latest findings of each operation. It is in memory, and outlives reloads.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde::Serialize;
use wsmb_pipeline::{Keeper, lock};

/// For each operation, so that a busy one does not crowd out a rare one.
const FINDINGS: usize = 20;
const TEXT: usize = 8 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Same,
    Different,
    Failed,
    Uncompared,
    Skipped,
    Dropped,
}

impl Verdict {
    pub const ALL: [Self; 6] =
        [Self::Same, Self::Different, Self::Failed, Self::Uncompared, Self::Skipped, Self::Dropped];

    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Different => "different",
            Self::Failed => "failed",
            Self::Uncompared => "uncompared",
            Self::Skipped => "skipped",
            Self::Dropped => "dropped",
        }
    }
}

#[derive(Default)]
pub struct Report(Mutex<Vec<Operation>>);

#[derive(Clone, Serialize)]
struct Operation {
    operation: String,
    counts: BTreeMap<&'static str, u64>,
    /// The latest first.
    findings: VecDeque<Finding>,
}

#[derive(Clone, Serialize)]
struct Finding {
    at: String,
    id: String,
    result: &'static str,
    text: String,
}

impl Operation {
    fn new(operation: String) -> Self {
        Self { operation, counts: Verdict::ALL.map(|verdict| (verdict.name(), 0)).into(), findings: VecDeque::new() }
    }
}

impl Report {
    pub fn kept(keeper: &Keeper, service: &str) -> Arc<Self> {
        keeper.keep(service, Self::default)
    }

    /// Each operation with its counts and findings.
    pub fn operations(&self) -> impl Serialize + use<> {
        lock(&self.0).clone()
    }

    pub fn clear(&self) {
        lock(&self.0).iter_mut().for_each(|own| *own = Operation::new(own.operation.clone()));
    }

    /// From now on, these are the operations.
    pub(super) fn follow(&self, names: Vec<String>) {
        let mut all = lock(&self.0);
        let known = |name: &String| all.iter().find(|own| own.operation == *name).cloned();
        *all = names.into_iter().map(|name| known(&name).unwrap_or_else(|| Operation::new(name))).collect();
    }

    fn change(&self, operation: &str, change: impl FnOnce(&mut Operation)) {
        lock(&self.0).iter_mut().find(|own| own.operation == operation).map(change);
    }

    pub(super) fn count(&self, operation: &str, verdict: Verdict) {
        self.change(operation, |own| *own.counts.entry(verdict.name()).or_default() += 1);
    }

    pub(super) fn add(&self, operation: &str, id: String, verdict: Verdict, mut text: String) {
        if text.len() > TEXT {
            text = format!("{}\n  ... (cut short)\n", &text[..text.floor_char_boundary(TEXT)]);
        }
        let at = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        self.change(operation, |own| {
            own.findings.push_front(Finding { at, id, result: verdict.name(), text });
            own.findings.truncate(FINDINGS);
        });
    }
}
