//! A message's priority and sequence number, which are taken from its fields and so may be masked ones.

use serde_json::{Value, json};
use wsmb_pipeline::mask::MASK;
use wsmb_soap::Payload;
use wsmb_store::{Entry, Filter, Gap, QueueName, State};

use super::contents::SMALL;
use super::{Error, Operator};
use crate::directory::is_procedure;

/// Which of a message's numbers may be shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Visible {
    priority: bool,
    sequence: bool,
}

impl Visible {
    pub fn write(self, entry: &Entry, row: &mut Value) {
        let priority = json!(entry.priority as f64 / 1000.0);
        row["priority"] = if self.priority || entry.priority == 0 { priority } else { MASK.into() };
        row["sequence"] = if self.sequence || entry.sequence.is_none() { json!(entry.sequence) } else { MASK.into() };
    }
}

impl Operator<'_> {
    /// What is sure without a look at the message.
    pub(super) fn visible_unread(&self) -> Visible {
        let has_no_masks = self.0.lookout.masks().is_empty();
        Visible { priority: has_no_masks, sequence: has_no_masks }
    }

    /// With masks, a number is shown only if the request, as that is shown, gives it too.
    pub(super) async fn visible(&self, entry: &Entry, queue: &QueueName) -> Result<Visible, Error> {
        let unread = self.visible_unread();
        // The priority of a task was taken from another message.
        let is_task = is_procedure(&queue.service);
        if unread.priority || is_task || entry.size > SMALL || (entry.priority == 0 && entry.sequence.is_none()) {
            return Ok(unread);
        }
        let body = self.0.store().details(entry.id).await?.body;
        let read = || {
            let contents = self.contents(body, None).ok()?;
            let (request, mut veil) = (contents.request.as_ref()?, contents.veil());
            let shown =
                request.recast(Payload::new(request.envelope().ok()?.version(), veil.show(request).body)).ok()?;
            // An expression can also read a header or a variable.
            let is_plain = |number: String| veil.text(&number) == number;
            let directory = self.0.directory();
            let policy = directory.policy(&queue.service, &queue.operation);
            let priority = policy.queue.priority.as_ref();
            let sequence = policy.order.as_ref().and_then(|order| order.sequence.as_ref()?.text(&shown).ok());
            Some(Visible {
                priority: priority.is_none_or(|own| own.priority(&shown).ok() == Some(entry.priority))
                    && is_plain((entry.priority as f64 / 1000.0).to_string()),
                sequence: sequence.is_some_and(|text| text.trim().parse().ok() == entry.sequence && is_plain(text)),
            })
        };
        Ok(tokio::task::block_in_place(read).unwrap_or(unread))
    }

    /// The number that a gap waits for tells the one before it, so it is masked as those behind the gap are.
    pub(super) async fn awaited(&self, gap: &Gap) -> Result<Value, Error> {
        let mut visible = self.visible_unread();
        if !visible.sequence {
            let queues = self.queues().await?;
            let own = queues.iter().filter(|(_, (name, _))| *name.service == *gap.service).map(|(id, _)| *id);
            let (states, key) = (vec![State::Early], Some(gap.key.clone()));
            let filter = Filter { states, queues: Some(own.collect()), key, ..Filter::default() };
            if let Some(entry) = self.0.store().list(filter, 0, None, 1).await?.entries.first() {
                visible = self.visible(entry, &queues[&entry.queue].0).await?;
            }
        }
        Ok(if visible.sequence { gap.awaited.into() } else { MASK.into() })
    }
}
