//! Finding the messages that a consumer wants, and waiting for them.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use wsmb_pipeline::{Call, Code, Failure, time_until};
use wsmb_store::{Error, Pick, Taken, Taking, Waiting};

use super::search::{Progress, Search};
use super::selector::{Selector, Wording, give_way};
use super::{Holder, Subscriber};
use crate::layer::not_stored;
use crate::record::decode_message;

/// How often a long poll checks that there is still a point in it.
const CHECK: Duration = Duration::from_millis(500);
/// So many more matches are offered to the store than are wanted, since other consumers may be first.
const SPARE: usize = 256;

/// One call of `receive` or `read`.
pub(super) struct Pull<'a> {
    pub holder: &'a Holder,
    pub subscriber: &'a Subscriber,
    pub pick: Pick,
    pub call: &'a Call<'a>,
}

fn unavailable(error: Error) -> Failure {
    // What may have been taken comes back by itself.
    Failure {
        reason: "the bus cannot read its store now; try again".into(),
        ..not_stored(Error { uncertain: false, ..error })
    }
}

impl Pull<'_> {
    /// Gives messages as soon as there are any, and none after `wait`.
    pub async fn run(&self, selector: Option<Wording>, wait: Duration) -> Result<Vec<Taken>, Failure> {
        let (search, deadline) = (self.subscriber.consumers.searches.of(selector)?, Instant::now() + wait);
        let (mut arrivals, mut front) = (self.subscriber.consumers.arrivals.subscribe(), None);
        loop {
            arrivals.mark_unchanged();
            let Taking { taken, next_due, .. } = self.look(&search).await?;
            let due_in = next_due.map(time_until);
            if !taken.is_empty() || (Instant::now() >= deadline && due_in != Some(Duration::ZERO)) {
                return Ok(taken);
            }
            if due_in != Some(Duration::ZERO) && front.is_none() {
                front = timeout_at(deadline, search.front.lock()).await.ok();
            } else {
                let next_look = due_in.map_or(deadline, |due_in| deadline.min(Instant::now() + due_in));
                while Instant::now() < next_look
                    && !self.stops_waiting()
                    && timeout_at(next_look.min(Instant::now() + CHECK), arrivals.changed()).await.is_err()
                {
                }
            }
            if self.stops_waiting() {
                return Ok(Vec::new());
            }
        }
    }

    /// After a reload the consumer must ask again, since it may have lost its right to.
    fn stops_waiting(&self) -> bool {
        let directory = self.holder.layer.directory();
        self.is_in_vain() || !directory.holder(&self.holder.name).is_some_and(|own| std::ptr::eq(&**own, self.holder))
    }

    /// A message that is handed to nobody would stay hidden for its whole visibility timeout.
    fn is_in_vain(&self) -> bool {
        let has_left = self.call.entrance.is_some_and(|entrance| entrance.has_hung_up());
        has_left || *self.holder.layer.closing.borrow() || !self.subscriber.runs()
    }

    async fn look(&self, search: &Search) -> Result<Taking, Failure> {
        let (layer, queue) = (&self.holder.layer, &self.subscriber.queue);
        let pick = |among| layer.store().pick(queue.clone(), Pick { among, ..self.pick.clone() });
        if layer.is_paused(&queue.service, Holder::label(queue)) {
            return Ok(Taking::default());
        }
        let Some(selector) = &search.selector else { return pick(None).await.map_err(unavailable) };
        loop {
            let mut progress = search.progress.lock().await;
            let next_due = progress.reveal();
            if !self.scan(selector, &mut progress).await? {
                return Ok(Taking::default());
            }
            let (offered, retries) = (progress.first(self.pick.most + SPARE), progress.retries);
            drop(progress);
            if offered.is_empty() {
                return Ok(Taking { next_due, ..Taking::default() });
            }
            let taking = pick(Some(offered.iter().map(|(_, id)| *id).collect())).await.map_err(unavailable)?;
            let mut progress = search.progress.lock().await;
            if progress.retries == retries {
                progress.learn(&offered, &taking);
            }
            // Reading changes nothing, so a short answer can be asked for again without what was passed over.
            let is_short = self.pick.hide_for.is_none() && taking.taken.len() < self.pick.most;
            if !taking.taken.is_empty() && (!is_short || taking.passed.is_empty()) {
                return Ok(taking);
            }
        }
    }

    /// Tests further messages until the first matches are known. Gives false if it has stopped, since nobody waits.
    async fn scan(&self, selector: &Selector, progress: &mut Progress) -> Result<bool, Failure> {
        let layer = &self.holder.layer;
        loop {
            let _turn = self.holder.pages.acquire().await;
            let (queue, after) = (self.subscriber.queue.clone(), progress.tested_to);
            let page = layer.store().pending(queue, after).await.map_err(unavailable)?;
            if page.retries != progress.retries {
                progress.start_anew(page.retries);
                if after > 0 {
                    continue;
                }
            }
            self.call.expect_work(page.messages.iter().map(|waiting| waiting.body.len()).max().unwrap_or(0)).await;
            let mut since = std::time::Instant::now();
            for Waiting { id, priority, body } in page.messages {
                let too_slow = || Failure::new(Code::BadSelector, "the selector takes too long for these messages");
                let passes = match decode_message(body, &layer.bounds()).and_then(|message| selector.holds(&message)) {
                    Ok(passes) => passes.ok_or_else(too_slow)?,
                    Err(failure) if failure.code == Code::Overloaded => return Err(failure),
                    // It is beyond today's limits, and must not stand in the way of the rest.
                    Err(_) => false,
                };
                progress.note(id, priority, passes);
                give_way(&mut since).await;
            }
            if page.is_last || progress.has(self.pick.most, page.top_priority) {
                return Ok(true);
            } else if self.is_in_vain() {
                return Ok(false);
            }
        }
    }
}
