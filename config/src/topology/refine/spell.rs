//! Values as YAML, the way that a person would write them.

use serde_json::Value;

use super::source::NULLS;

#[derive(Clone, Copy)]
pub(super) struct Speller<'k> {
    /// Spaces for each level.
    pub step: usize,
    /// A value that the file has already, and its text there.
    pub kept: Option<(&'k Value, &'k str)>,
}

impl Speller<'_> {
    pub fn scalar(text: &str, in_flow: bool) -> String {
        let marks = if in_flow { "/._-" } else { "/._-:?=%@+${}" };
        let is_plain = text.starts_with(|c: char| c.is_alphanumeric() || "/.$".contains(c))
            && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
            && !text.ends_with(':')
            && !NULLS.contains(&text);
        // A JSON string is one in YAML too.
        if is_plain { text.to_owned() } else { Value::from(text).to_string() }
    }

    pub fn flow(self, value: &Value) -> String {
        let joined = |parts: Vec<String>| parts.join(", ");
        match value {
            _ if let Some(text) = self.kept_text(value) => text.to_owned(),
            Value::String(text) => Self::scalar(text, true),
            Value::Array(items) => format!("[{}]", joined(items.iter().map(|item| self.flow(item)).collect())),
            Value::Object(all) => format!("{{{}}}", joined(all.iter().map(|own| self.flow_entry(own)).collect())),
            other => other.to_string(),
        }
    }

    pub fn flow_entry(self, (key, value): (&String, &Value)) -> String {
        format!("{}: {}", Self::scalar(key, true), self.flow(value))
    }

    /// The lines of a list or a map.
    pub fn block(self, value: &Value) -> Vec<String> {
        match value {
            _ if let Some(text) = self.kept_text(value) => text.split('\n').map(str::to_owned).collect(),
            Value::Array(items) => items.iter().flat_map(|item| self.block_item(item)).collect(),
            Value::Object(entries) => entries.iter().flat_map(|entry| self.block_entry(entry)).collect(),
            other => vec![self.flow(other)],
        }
    }

    pub fn block_entry(self, (key, value): (&String, &Value)) -> Vec<String> {
        let key = Self::scalar(key, false);
        match self.on_one_line(value) {
            Some(line) => vec![format!("{key}: {line}")],
            None => {
                let below = self.block(value).into_iter().map(|line| " ".repeat(self.step) + &line);
                [format!("{key}:")].into_iter().chain(below).collect()
            }
        }
    }

    fn block_item(self, item: &Value) -> Vec<String> {
        let lines = self.on_one_line(item).map_or_else(|| self.block(item), |line| vec![line]);
        lines.iter().enumerate().map(|(index, line)| format!("{} {line}", if index == 0 { '-' } else { ' ' })).collect()
    }

    /// A scalar has one line, and so has a map of new scalars.
    fn on_one_line(self, value: &Value) -> Option<String> {
        let is_new_scalar = |own: &Value| own.is_string() && self.kept_text(own).is_none();
        match value {
            _ if let Some(text) = self.kept_text(value) => {
                (value.is_string() && !text.contains('\n')).then(|| text.to_owned())
            }
            Value::String(text) => Some(Self::scalar(text, false)),
            Value::Array(items) if !items.is_empty() => None,
            Value::Object(entries) if !entries.values().all(is_new_scalar) => None,
            other => Some(self.flow(other)),
        }
    }

    fn kept_text(&self, value: &Value) -> Option<&str> {
        self.kept.filter(|(kept, _)| *kept == value).map(|(_, text)| text)
    }
}
