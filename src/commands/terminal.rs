//! Values from a bus as text for a terminal, which nothing in them may steer.

use std::fmt::Write;

use serde_json::Value;

/// Whether a character drives a terminal, or changes the order in which it shows the text.
fn is_steering(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Callers choose ids, keys and bodies, so nothing in them may drive the terminal.
pub fn harmless(text: &str, keep: &[char]) -> String {
    text.chars()
        .map(|c| if is_steering(c) && !keep.contains(&c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Likewise for JSON, whose meaning it leaves as it is.
pub fn harmless_json(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut text, c| {
        let _ = if is_steering(c) && c != '\n' { write!(text, "\\u{:04x}", u32::from(c)) } else { text.write_char(c) };
        text
    })
}

pub fn harmless_body(body: &str) -> String {
    harmless(&body.replace("\r\n", "\n"), &['\n', '\t'])
}

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) if text.is_empty() => "-".to_owned(),
        Value::String(text) => harmless(text, &[]),
        other => other.to_string(),
    }
}

/// How long ago, in the largest unit that fits.
pub fn age(time: &Value) -> String {
    let then = time.as_str().and_then(|text| humantime::parse_rfc3339(text).ok());
    match then.and_then(|then| then.elapsed().ok()).map_or(0, |age| age.as_secs()) {
        seconds @ 0..120 => format!("{seconds}s"),
        seconds @ 120..7200 => format!("{}m", seconds / 60),
        seconds @ 7200..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn table(heading: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    Columns::default().add(heading, rows)
}

/// The widths of a table that is printed in pieces. They only grow, and only the first piece has the heading.
#[derive(Default)]
pub struct Columns(Vec<usize>);

impl Columns {
    pub fn add(&mut self, heading: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
        let heading: Vec<_> = heading.split(',').map(str::to_owned).collect();
        let is_first = self.0.is_empty();
        self.0.resize(heading.len(), 0);
        let rows: Vec<_> = is_first.then_some(heading).into_iter().chain(rows).collect();
        for row in &rows {
            self.0.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.chars().count().min(60).max(*width));
        }
        let line = |row: &Vec<String>| {
            let line: String = row.iter().zip(&self.0).map(|(cell, width)| format!("{cell:width$}  ")).collect();
            format!("{}\n", line.trim_end())
        };
        rows.iter().map(line).collect()
    }
}

pub fn items<'v>(of: &'v Value, key: &str) -> std::slice::Iter<'v, Value> {
    of[key].as_array().map_or(&[][..], Vec::as_slice).iter()
}

/// The headers and the body of a request or a reply.
pub fn content(content: &Value) -> String {
    let mut text: String =
        content["query"].as_str().map(|_| format!("?{}\n", cell(&content["query"]))).unwrap_or_default();
    text.extend(items(content, "headers").map(|header| format!("{}: {}\n", cell(&header[0]), cell(&header[1]))));
    let body = content["body"].as_str().unwrap_or("").trim_end();
    text.extend((!body.is_empty()).then(|| format!("\n{}\n", harmless_body(body))));
    text.extend(content["note"].as_str().map(|note| format!("({note})\n")));
    let attachment = |own: &Value| format!("(attachment {}, {} bytes)\n", cell(&own["id"]), own["bytes"]);
    text + &items(content, "attachments").map(attachment).collect::<String>()
}
