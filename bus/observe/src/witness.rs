//! Following one passage.

use std::sync::{Arc, Mutex};

use wsmb_pipeline::{Context, Failure, Message, Outcome, Point, Span, TraceParent, Witness, lock, outcome_name};

use crate::history::Chronicle;
use crate::record::Record;
use crate::spans::Root;
use crate::tap::Tap;

pub(crate) struct Follower {
    pub reading: Option<Reading>,
    pub root: Option<Root>,
}

/// A record, and who is to read it.
pub(crate) struct Reading {
    /// Taken when the passage ends.
    pub record: Mutex<Option<Record>>,
    pub taps: Vec<Arc<Tap>>,
    pub chronicle: Option<Arc<Chronicle>>,
}

impl Follower {
    fn note<T>(&self, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        lock(&self.reading.as_ref()?.record).as_mut().map(change)
    }
}

impl Witness for Follower {
    fn trace(&self) -> Option<TraceParent> {
        self.root.as_ref().map(|root| root.trace)
    }

    fn keeps_messages(&self) -> bool {
        self.reading.is_some()
    }

    fn saw(&self, point: Point, label: &str, message: &Message) -> bool {
        self.note(|record| record.add(point, label, message)).unwrap_or(false)
    }

    fn failed(&self, label: &str, failure: &Failure) {
        self.note(|record| record.add_failure(label, failure, false));
    }

    fn step(&self, label: &str) -> Option<Box<dyn Span>> {
        self.root.as_ref()?.step(label)
    }

    fn attempt(&self, destination: &str, parent: Option<TraceParent>) -> Option<Box<dyn Span>> {
        self.root.as_ref().map(|root| root.attempt(destination, parent))
    }

    fn conclude(&self, result: &Result<Outcome, Failure>, context: &Context) {
        self.root.iter().for_each(|root| root.conclude(result, context));
        self.note(|record| {
            (record.outcome, record.context) = (outcome_name(result), context.clone());
            if let Err(failure) = result {
                record.code = Some(failure.code);
                record.add_failure(&record.service.clone(), failure, true);
            }
        });
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        let Some(mut record) = lock(&self.record).take() else { return };
        record.end();
        let record = Arc::new(record);
        self.taps.iter().for_each(|tap| tap.offer(&record));
        self.chronicle.iter().for_each(|chronicle| chronicle.offer(&record));
    }
}
