//! The passages that one reader has yet to read. When it is full, the oldest are lost.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use tokio::sync::Notify;
use wsmb_pipeline::lock;

use crate::record::Record;

const ROOM: usize = 32 << 20;
/// The bytes that are handed out at a time.
const BATCH: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Inbox {
    /// With their bytes.
    records: Mutex<(VecDeque<Arc<Record>>, usize)>,
    arrival: Notify,
}

impl Inbox {
    /// Gives those that had to make room.
    pub fn put(&self, record: Arc<Record>) -> Vec<Arc<Record>> {
        let (records, bytes) = &mut *lock(&self.records);
        *bytes += record.bytes;
        records.push_back(record);
        self.arrival.notify_one();
        let lose = || records.pop_front_if(|_| *bytes > ROOM).inspect(|lost| *bytes -= lost.bytes);
        std::iter::from_fn(lose).collect()
    }

    /// The oldest few, if there are any.
    pub fn take(&self) -> Vec<Arc<Record>> {
        let (records, bytes) = &mut *lock(&self.records);
        let enough = bytes.saturating_sub(BATCH);
        let next = || records.pop_front_if(|_| *bytes > enough).inspect(|taken| *bytes -= taken.bytes);
        std::iter::from_fn(next).collect()
    }

    /// Returns when there is something to take.
    pub async fn wait(&self) {
        while lock(&self.records).0.is_empty() {
            self.arrival.notified().await;
        }
    }
}
