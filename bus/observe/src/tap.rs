//! Watching passages as they end.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Duration;

use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use wsmb_pipeline::{lock, now};

use crate::filter::When;
use crate::inbox::Inbox;
use crate::record::Record;
use crate::{Error, Observatory, Passage};

const MOST: usize = 16;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// In milliseconds. A tap that is not polled for this long has been abandoned.
const LAPSE: i64 = 30_000;

/// All that is given must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TapFilter {
    service: Option<String>,
    operation: Option<String>,
    when: Option<String>,
}

pub(crate) struct Tap {
    id: String,
    filter: TapFilter,
    when: Option<When>,
    inbox: Inbox,
    skipped: AtomicU64,
    lapses_at: AtomicI64,
}

impl Tap {
    pub fn watches(&self, service: &str) -> bool {
        self.filter.service.as_ref().is_none_or(|wanted| wanted == service)
    }

    pub fn offer(&self, record: &Arc<Record>) {
        if self.filter.operation.as_deref().is_none_or(|wanted| Some(wanted) == record.context.operation_name()) {
            self.skipped.fetch_add(self.inbox.put(record.clone()).len() as u64, Relaxed);
        }
    }

    pub fn has_lapsed(&self) -> bool {
        self.lapses_at.load(Relaxed) < now()
    }
}

impl Observatory {
    /// Gives the tap's id, and a note if its filter may be mistaken.
    pub fn open_tap(&self, filter: TapFilter) -> Result<(String, Option<String>), Error> {
        let settings = self.settings();
        settings.check_service(filter.service.as_deref())?;
        let note = settings.check_operation(filter.service.as_deref(), filter.operation.as_deref())?;
        let when = filter.when.as_deref().map(|source| When::new(source, &settings.prefixes)).transpose()?;
        let (id, (inbox, skipped)) = (uuid::Uuid::new_v4().simple().to_string(), Default::default());
        let tap = Tap { id: id.clone(), filter, when, inbox, skipped, lapses_at: AtomicI64::new(now() + LAPSE) };
        self.change_taps(|taps| (taps.len() < MOST).then(|| taps.push(Arc::new(tap)))).ok_or(Error::TooManyTaps)?;
        Ok((id, note))
    }

    pub fn close_tap(&self, id: &str) {
        self.change_taps(|taps| taps.retain(|tap| tap.id != id));
    }

    /// The next passages, as soon as there are any, and how many were lost since the last call.
    pub async fn poll_tap(&self, id: &str, wait: Duration) -> Result<(Vec<Passage>, u64), Error> {
        let tap = lock(&self.taps).iter().find(|tap| tap.id == id).cloned();
        let tap =
            tap.ok_or(Error::NotFound("there is no such tap; it was closed or left unread, or the bus restarted"))?;
        let wait = wait.min(LONGEST_WAIT);
        tap.lapses_at.store(now() + wait.as_millis() as i64 + LAPSE, Relaxed);
        let (deadline, mut passages) = (Instant::now() + wait, Vec::new());
        while timeout_at(deadline, tap.inbox.wait()).await.is_ok() {
            let masks = self.lookout.masks();
            for record in tap.inbox.take() {
                tokio::task::block_in_place(|| {
                    let passage = Passage::of(&record, &masks);
                    let holds = tap.when.as_ref().map_or(Ok(true), |when| when.holds(&passage));
                    holds.map(|holds| passages.extend(holds.then_some(passage)))
                })?;
            }
            if !passages.is_empty() || Instant::now() >= deadline {
                break;
            }
        }
        tap.lapses_at.store(now() + LAPSE, Relaxed);
        Ok((passages, tap.skipped.swap(0, Relaxed)))
    }
}
