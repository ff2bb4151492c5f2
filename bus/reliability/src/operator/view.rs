//! Messages as JSON.

use serde_json::{Value, json};
use wsmb_pipeline::{Failure, Operations};
use wsmb_store::{Entry, State};

use super::numbers::Visible;
use super::select::Found;
use super::{Error, Operator, Selection, timestamp};

/// A page with contents ends once it holds this many bytes of them.
const PAGE_BYTES: i64 = 8 << 20;

impl Operator<'_> {
    /// A page of messages. Without a state or an id, those that are not resolved. With `contents`, each has its
    /// request, its reply and its attempts.
    pub async fn list(&self, selection: &Selection, contents: bool) -> Result<Value, Error> {
        let usual = State::ALL.into_iter().filter(|state| selection.id.is_some() || !state.is_resolved());
        let mut found = self.find(selection, selection.states()?.unwrap_or_else(|| usual.collect())).await?;
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for entry in &found.page.entries {
            let queue = &found.queues[&entry.queue].0;
            let mut row = found.row(entry, self.visible(entry, queue).await?);
            if contents {
                let directory = self.0.directory();
                let operations = directory.service(&queue.service).map(|service| &service.operations);
                let label = Operations::label(operations, &entry.operation);
                row["counted_as"] = json!(Some(label).filter(|label| *label != entry.operation));
                self.add_contents(&mut row, entry).await?;
                bytes += entry.size;
            }
            rows.push(row);
            if bytes > PAGE_BYTES {
                found.page.next = Some(entry.id);
                break;
            }
        }
        Ok(found.answer(rows))
    }

    async fn add_contents(&self, row: &mut Value, entry: &Entry) -> Result<(), Error> {
        let details = self.0.store().details(entry.id).await?;
        let attempts = details.attempts.iter().map(|attempt| json!({ "number": attempt.number, "at": timestamp(attempt.at), "error": attempt.error, "cause": attempt.cause }));
        row["failed_attempts"] = attempts.collect();
        tokio::task::block_in_place(|| {
            let contents = self.contents(details.body, details.ending)?;
            let mut veil = contents.veil();
            row["request"] = json!(contents.request.as_ref().map(|request| veil.show_in_full(request)));
            row["reply"] = match &contents.ending {
                Some(Ok(reply)) => json!(veil.show_in_full(reply)),
                Some(Err(failure)) => {
                    let failure = Failure { cause: entry.cause.clone().or(failure.cause.clone()), ..failure.clone() };
                    // A request that is gone may have been one that no mask could read.
                    let is_unsure = contents.request.is_none() && !contents.masks.is_empty();
                    let reason = if is_unsure { veil.text(failure.for_log()) } else { veil.reason(&failure) };
                    json!({ "code": failure.code.as_str(), "reason": reason })
                }
                None => Value::Null,
            };
            Ok(())
        })
    }
}

impl Found {
    pub(super) fn answer(&self, rows: Vec<Value>) -> Value {
        json!({ "messages": rows, "after": self.page.next, "until": self.page.until })
    }

    pub(super) fn row(&self, entry: &Entry, visible: Visible) -> Value {
        let (queue, destination) = &self.queues[&entry.queue];
        let waits_for = match entry.state {
            State::Delayed if entry.error.as_deref() == Some("unacknowledged") => {
                Some("its consumer to acknowledge it")
            }
            State::Delayed => Some("its next attempt"),
            State::Blocked => Some("an earlier message of its key"),
            State::Early => Some("a lower sequence number"),
            _ => None,
        };
        let mut row = json!({
            "id": entry.name,
            "ref": reference(entry.id),
            "state": entry.state.name(),
            "service": queue.service,
            "operation": entry.operation,
            "destination": destination,
            "caller": Some(&entry.caller).filter(|caller| !caller.is_empty()),
            "key": entry.order_key,
            "sequence": null,
            "priority": null,
            "bytes": entry.size,
            "attempts": entry.attempts,
            "error": entry.error,
            "cause": entry.cause,
            "waits_for": waits_for,
            "holds_key": entry.is_head() && !entry.state.is_open(),
            "replaces": entry.replaces.map(reference),
            "accepted_at": timestamp(entry.accepted_at),
            "changed_at": timestamp(entry.changed_at),
            "next_attempt_at": (entry.state == State::Delayed).then(|| timestamp(entry.due)),
            "expires_at": entry.expires_at.map(timestamp),
        });
        visible.write(entry, &mut row);
        row
    }
}

pub(super) fn reference(id: i64) -> String {
    format!("@{id}")
}
