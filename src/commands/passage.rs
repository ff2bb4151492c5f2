//! A passage, for a terminal.

use std::fmt::Write;

use serde_json::Value;

use super::terminal::{cell, content, items};

/// How it ended, with the code if the bus failed it.
pub fn outcome(passage: &Value) -> String {
    let code = passage["code"].as_str().map_or(String::new(), |code| format!(" ({code})"));
    cell(&passage["outcome"]) + &code
}

pub fn line(passage: &Value) -> String {
    let [at, service, operation, id] = ["at", "service", "operation", "id"].map(|key| cell(&passage[key]));
    let queued = if passage["kind"] == "queued" { " from its queue" } else { "" };
    let mut line = format!("{at}  {service} {operation}{queued}  {}  {} ms  id {id}", outcome(passage), passage["ms"]);
    for key in ["caller", "trace"].into_iter().filter(|key| !passage[key].is_null()) {
        let _ = write!(line, "  {key} {}", cell(&passage[key]));
    }
    line + "\n"
}

pub fn whole(passage: &Value) -> String {
    let (mut text, mut headers) = (format!("=== {}", line(passage)), &Value::Null);
    for stop in items(passage, "stops") {
        let what = match stop["point"].as_str().unwrap_or("") {
            "arrival" if passage["kind"] == "queued" => "taken from the queue of",
            "arrival" => "arrived at",
            "step" => "after",
            "send" => "sent to",
            "receive" => "received from",
            "reply" => "reply of",
            _ => "failed at",
        };
        let _ = write!(text, "--- {:.1} ms  {what} {}", stop["ms"].as_f64().unwrap_or(0.0), cell(&stop["label"]));
        let (part, message, failure) = (&stop["part"], &stop["message"], &stop["failure"]);
        text.extend(part.is_array().then(|| format!(", part {} of {}", part[0], part[1])));
        text.extend(message["status"].as_u64().map(|status| format!(", status {status}")));
        text += &match (message, failure) {
            (Value::Null, Value::Null) => ", unchanged\n".to_owned(),
            (Value::Null, _) => {
                let cause =
                    failure["cause"].as_str().map_or(String::new(), |_| format!("({})\n", cell(&failure["cause"])));
                format!("\n{}: {}\n{cause}", cell(&failure["code"]), cell(&failure["reason"]))
            }
            // Headers are printed only where they have changed.
            _ if std::mem::replace(&mut headers, &message["headers"]) == &message["headers"] => {
                let mut body = message.clone();
                (body["headers"], body["query"]) = (Value::Null, Value::Null);
                format!("\n{}", content(&body).trim_start_matches('\n'))
            }
            _ => format!("\n{}", content(message)),
        };
    }
    text.extend(
        passage["omitted"].as_u64().filter(|more| *more > 0).map(|more| format!("({more} stops are left out)\n")),
    );
    text + "\n"
}
