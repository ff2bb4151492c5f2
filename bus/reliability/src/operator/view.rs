//! Messages as JSON.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use wsmb_pipeline::{Message, Outcome};
use wsmb_store::{Entry, State};

use super::select::Found;
use super::{Error, Operator, Selection, mask, timestamp};
use crate::record::{decode_message, decode_outcome};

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
            let mut row = found.row(entry);
            if contents {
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
        let (details, bounds) = (self.0.store().details(entry.id).await?, &self.0.bounds());
        let attempts = details.attempts.iter().map(|attempt| json!({ "number": attempt.number, "at": timestamp(attempt.at), "error": attempt.error, "cause": attempt.cause }));
        row["failed_attempts"] = attempts.collect();
        tokio::task::block_in_place(|| {
            row["request"] =
                details.body.map(|body| decode_message(body, bounds)).transpose()?.as_ref().map(content).into();
            row["reply"] = match details.ending.map(|ending| decode_outcome(ending, bounds).flatten()) {
                Some(Ok(Outcome::Reply(reply))) => content(&reply),
                Some(Err(failure)) => json!({ "code": failure.code.as_str(), "reason": failure.reason }),
                _ => Value::Null,
            };
            Ok(())
        })
    }
}

impl Found {
    pub(super) fn answer(&self, rows: Vec<Value>) -> Value {
        json!({ "messages": rows, "after": self.page.next, "until": self.page.until })
    }

    pub(super) fn row(&self, entry: &Entry) -> Value {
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
        json!({
            "id": entry.name,
            "ref": reference(entry.id),
            "state": entry.state.name(),
            "service": queue.service,
            "operation": entry.operation,
            "destination": destination,
            "caller": Some(&entry.caller).filter(|caller| !caller.is_empty()),
            "key": entry.order_key,
            "sequence": entry.sequence,
            "priority": entry.priority as f64 / 1000.0,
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
        })
    }
}

pub(super) fn reference(id: i64) -> String {
    format!("@{id}")
}

fn content(message: &Message) -> Value {
    let headers = message.headers.iter().map(|(name, value)| json!([name.as_str(), mask::header(name, value)]));
    let (body, attachments) = match message.envelope() {
        Ok(envelope) => {
            let attachments = envelope
                .attachment_contents()
                .map(|(id, content)| json!({ "id": id, "base64": BASE64_STANDARD.encode(content) }));
            (mask::envelope(envelope), attachments.collect())
        }
        // A page is shown as it is.
        Err(_) if message.status.is_some() && !message.is_soap() => {
            (String::from_utf8_lossy(&message.payload().bytes).into_owned(), json!([]))
        }
        Err(_) => (mask::unreadable(&message.payload().bytes), json!([])),
    };
    json!({ "status": message.status.map(u16::from), "headers": headers.collect::<Value>(), "body": body, "attachments": attachments })
}
