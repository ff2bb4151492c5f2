//! The answers of `/api/queue/`, for a terminal.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::Value;

use crate::commands::terminal::{Columns, age, cell, content, harmless, harmless_json, items, table};

/// Keys beyond these are left to `--json`.
const SHOWN_KEYS: usize = 10;
/// A dry run names so many messages, and counts the rest.
const PREVIEWED: usize = 10;

/// Messages that are printed page by page, as a table or as one JSON array.
pub struct Listing {
    json: bool,
    count: usize,
    columns: Columns,
}

impl Listing {
    pub fn new(json: bool) -> Self {
        Self { json, count: 0, columns: Columns::default() }
    }

    pub fn page(&mut self, messages: &[Value]) -> String {
        let before = self.count;
        self.count += messages.len();
        if self.json || messages.is_empty() {
            return messages
                .iter()
                .zip(before..)
                .map(|(message, index)| harmless_json(&format!("{}\n{message}", if index == 0 { '[' } else { ',' })))
                .collect();
        }
        let rows = messages.iter().map(|message| {
            let fields = ["ref", "id", "state", "service", "operation", "destination", "key", "attempts", "error"];
            fields.iter().map(|field| cell(&message[field])).chain([age(&message["accepted_at"])]).collect()
        });
        self.columns.add("REF,ID,STATE,SERVICE,OPERATION,DESTINATION,KEY,TRIES,ERROR,AGE", rows)
    }

    pub fn end(&self) -> String {
        match (self.json, self.count) {
            (true, 0) => "[]\n",
            (true, _) => "\n]\n",
            (false, 0) => "No message matches.\n",
            (false, _) => "",
        }
        .to_owned()
    }
}

/// The messages that a bulk command takes.
#[derive(Default)]
pub struct Tally {
    pub count: usize,
    first: Vec<Value>,
    /// By service, destination, state and error.
    groups: BTreeMap<[String; 4], usize>,
}

impl Tally {
    pub fn add(&mut self, messages: &[Value]) {
        self.count += messages.len();
        self.first.extend(messages.iter().take(PREVIEWED - self.first.len()).cloned());
        for message in messages {
            let group = ["service", "destination", "state", "error"].map(|field| cell(&message[field]));
            *self.groups.entry(group).or_default() += 1;
        }
    }

    pub fn counted(&self) -> String {
        format!("{} {}", self.count, if self.count == 1 { "message" } else { "messages" })
    }

    pub fn preview(&self) -> String {
        let first = Listing::new(false).page(&self.first);
        if self.count <= PREVIEWED {
            return first;
        }
        let groups = self.groups.iter().map(|(group, count)| [&[count.to_string()], &group[..]].concat());
        let groups = table("MESSAGES,SERVICE,DESTINATION,STATE,ERROR", groups);
        format!("{first}and {} more, which --json lists\n\n{groups}\n", self.count - PREVIEWED)
    }

    /// A line for each queue of these messages that will not deliver them until someone acts or its time comes.
    pub fn halts(&self, summary: &Value) -> String {
        let line = |queue: &Value| {
            let place = [cell(&queue["service"]), cell(&queue["destination"])];
            let why = halt(queue).filter(|_| queue["halted"] != "breaker")?;
            let is_ours = self.groups.keys().any(|group| group.starts_with(&place));
            is_ours.then(|| format!("Nothing goes from {} to {} now: {why}.\n", place[0], place[1]))
        };
        items(summary, "queues").filter_map(line).collect()
    }
}

pub fn pauses(answer: &Value) -> String {
    let name = |value: &Value, kind: &str| value.as_str().map_or(format!("every {kind}"), |name| harmless(name, &[]));
    items(answer, "pauses")
        .map(|pause| {
            format!(
                "Paused: {} to {}.\n",
                name(&pause["service"], "service"),
                name(&pause["destination"], "destination")
            )
        })
        .collect()
}

pub fn summary(summary: &Value) -> String {
    if items(summary, "queues").len() == 0 {
        return format!("No message is waiting or stuck.\n{}", pauses(summary));
    }
    let mut text =
        table("SERVICE,DESTINATION,PENDING,SENDING,DEAD,EXPIRED,IN-DOUBT,OLDEST,", items(summary, "queues").map(queue));
    if items(summary, "causes").len() > 0 {
        let rows = items(summary, "causes").map(cause);
        let _ =
            write!(text, "\nBy cause:\n{}", table("MESSAGES,STATE,SERVICE,DESTINATION,ERROR,EXAMPLE,WHICH MET", rows));
    }
    if let held @ 1.. = summary["held_keys"].as_u64().unwrap_or(0) {
        let more = if held > SHOWN_KEYS as u64 {
            format!(" (the first {SHOWN_KEYS}; --json has more)")
        } else {
            String::new()
        };
        let rows = items(summary, "keys").take(SHOWN_KEYS).map(held_key);
        let _ = write!(text, "\nHeld keys: {held}{more}\n{}", table("SERVICE,KEY,WAITING,FOR,HELD BY", rows));
    }
    let has = |state: &str| items(summary, "queues").any(|queue| queue["messages"][state].is_number());
    let advice = [
        (
            has("dead") || has("expired"),
            "Once a cause is mended:   wsmb queue retry --error ERROR [--reason TEXT] [--dry-run] [--rate 10/s]",
        ),
        (has("in-doubt"), "Once you know of a doubt: wsmb queue resolve ID --as delivered|not-delivered"),
        (items(summary, "keys").any(|key| !key["awaited"].is_null()), "If a number is lost:      wsmb queue skip KEY"),
    ];
    let rest = pauses(summary)
        + &advice.iter().filter(|(applies, _)| *applies).map(|(_, line)| format!("{line}\n")).collect::<String>();
    if rest.is_empty() { text } else { format!("{text}\n{rest}") }
}

fn queue(queue: &Value) -> Vec<String> {
    let counts = ["pending", "sending", "dead", "expired", "in-doubt"].map(|state| cell(&queue["messages"][state]));
    [cell(&queue["service"]), cell(&queue["destination"])]
        .into_iter()
        .chain(counts)
        .chain([age(&queue["oldest"]), halt(queue).unwrap_or_default()])
        .collect()
}

fn halt(queue: &Value) -> Option<String> {
    let why = match queue["halted"].as_str()? {
        "no-node" => return Some(format!("no node has the label {}", cell(&queue["place"]))),
        "paused" => "paused by an operator",
        "schedule" => "outside its schedule",
        "breaker" => "the destination is failing, and is being probed",
        "unknown-service" => "the configuration no longer has this service",
        "unknown-destination" => "the configuration no longer has this destination; see `retry --to`",
        _ => return None,
    };
    Some(why.to_owned())
}

fn cause(cause: &Value) -> Vec<String> {
    let words = match cause["reason"].as_str() {
        Some(reason) => format!("\"{}\"", harmless(reason, &[])),
        None => cell(&cause["cause"]),
    };
    let fields = ["messages", "state", "service", "destination", "error", "example"];
    fields.iter().map(|field| cell(&cause[field])).chain([words]).collect()
}

fn held_key(key: &Value) -> Vec<String> {
    let by = match &key["message"] {
        Value::Null => format!("the missing number {}", cell(&key["awaited"])),
        message => {
            let [reference, id, state, error] = ["ref", "id", "state", "error"].map(|field| cell(&message[field]));
            format!("{reference} {id} ({state}: {error})")
        }
    };
    vec![cell(&key["service"]), cell(&key["key"]), cell(&key["waiting"]), age(&key["since"]), by]
}

pub fn message(message: &Value) -> String {
    let fields = message
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.is_string() || value.is_number() || **value == true);
    let mut text: String =
        fields.map(|(name, value)| format!("{:16} {}\n", name.replace('_', " "), cell(value))).collect();
    if items(message, "failed_attempts").len() > 0 {
        let rows = items(message, "failed_attempts")
            .map(|attempt| ["number", "at", "error", "cause"].map(|field| cell(&attempt[field])).to_vec());
        let _ = write!(text, "\n{}", table("ATTEMPT,AT,ERROR,CAUSE", rows));
    }
    for (name, own) in [("Request", &message["request"]), ("Last reply", &message["reply"])] {
        let status = own["status"].as_u64().map_or(String::new(), |status| format!(", status {status}"));
        text.extend(own["body"].is_string().then(|| format!("\n{name}{status}:\n{}", content(own))));
    }
    text
}

pub fn subscriptions(answer: &Value) -> String {
    let fields = ["topic", "name", "messages", "bytes", "expires_at", "caller", "address"];
    match items(answer, "subscriptions").map(|own| fields.map(|field| cell(&own[field])).to_vec()) {
        rows if rows.len() == 0 => "No subscription is running.\n".to_owned(),
        rows => table("TOPIC,NAME,MESSAGES,BYTES,EXPIRES,CALLER,PUSHED TO", rows),
    }
}
