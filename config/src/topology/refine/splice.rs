//! Making a YAML text mean something else, by the smallest edits and in the style that it has.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::source::{self, Form, MERGE, Node};
use super::spell::Speller;

struct Splicer<'t> {
    text: &'t str,
    newline: &'t str,
    /// How far the file indents.
    step: usize,
    edits: Vec<(Range<usize>, String)>,
}

/// What a node is written in.
#[derive(Clone, Copy)]
struct Seat<'n> {
    is_flow: bool,
    key: Option<&'n Node>,
}

/// Fails with the line that is in the way, and why. The result is read again, so it never means anything but `wanted`.
pub(super) fn splice(text: &str, root: &Node, wanted: &Value) -> Result<String, (u64, &'static str)> {
    let newline = ["\r\n", "\n", "\r"].into_iter().find(|own| text.contains(own)).unwrap_or("\n");
    let is_block_map = |node: &&Node| !node.is_flow && matches!(node.form, Form::Map(_));
    let nested = root.entries().into_iter().map(|(_, value)| value).find(is_block_map);
    let step = nested.map_or(2, |map| map.start.1.saturating_sub(root.start.1).max(1) as usize);
    let mut splicer = Splicer { text, newline, step, edits: Vec::new() };
    splicer.node(root, wanted, Seat { is_flow: false, key: None });
    splicer.edits.sort_by_key(|(range, _)| range.start);

    let (mut result, mut done) = (String::new(), 0);
    for (range, new) in &splicer.edits {
        result.extend([text.get(done..range.start).unwrap_or(""), &new.replace('\n', newline)]);
        done = range.end;
    }
    result += &text[done..];
    if source::parse(&result).is_some_and(|read| read.value() == *wanted) {
        return Ok(result);
    }
    Err(splicer.obstacle(root))
}

impl Splicer<'_> {
    fn obstacle(&self, root: &Node) -> (u64, &'static str) {
        let mut alias = None;
        root.walk("", &mut |_, node| {
            let Form::Alias(target) = &node.form else { return };
            let reach = target.span.start.saturating_sub(1)..=self.end_of_line(target.span.end);
            if self.edits.iter().any(|(range, _)| reach.contains(&range.start)) {
                alias.get_or_insert(node.start.0);
            }
        });
        let first = self.edits.first().map_or(0, |(range, _)| range.start);
        let shared =
            "this alias would change along with its anchor; write its value out, or refine its own service first";
        let odd = "the layout here cannot be edited safely; write it as plain `key: value` lines";
        alias.map_or((self.text[..first].matches(self.newline).count() as u64 + 1, odd), |line| (line, shared))
    }

    fn node(&mut self, old: &Node, new: &Value, seat: Seat<'_>) {
        let value = old.value();
        match (&old.form, &value, new) {
            _ if value == *new => {}
            (Form::Map(entries), Value::Object(value), Value::Object(new)) => self.map(old, entries, value, new),
            (Form::List(items), Value::Array(value), Value::Array(new)) if self.list(old, items, value, new) => {}
            (Form::Alias(_), Value::Object(value), Value::Object(new))
                if value.keys().all(|key| new.contains_key(key)) =>
            {
                let changed = new.iter().filter(|(key, own)| value.get(*key) != Some(own));
                let changed: String = changed.map(|own| format!(", {}", self.speller().flow_entry(own))).collect();
                self.edits.push((old.span.clone(), format!("{{{MERGE}: {}{changed}}}", &self.text[old.span.clone()])));
            }
            _ => self.replace(old, &value, new, seat),
        }
    }

    fn map(
        &mut self,
        old: &Node,
        entries: &[(Rc<Node>, Rc<Node>)],
        value: &Map<String, Value>,
        new: &Map<String, Value>,
    ) {
        let own: HashSet<&str> = entries.iter().map(|(key, _)| key.text()).collect();
        // Each key to add, with the written one that it follows.
        let (mut added, mut previous) = (Vec::new(), None);
        for (key, wanted) in new {
            if own.contains(key.as_str()) {
                previous = Some(key.as_str());
            } else if value.get(key) != Some(wanted) {
                added.push((previous, (key, wanted)));
            }
        }
        for (key, child) in entries {
            let seat = Seat { is_flow: old.is_flow, key: Some(key) };
            match new.get(key.text()) {
                Some(wanted) => self.node(child, wanted, seat),
                // A key that is gone has been renamed.
                None if key.text() != MERGE && !added.is_empty() => {
                    let (_, (name, wanted)) = added.remove(0);
                    self.edits.push((key.span.clone(), Speller::scalar(name, true)));
                    self.node(child, wanted, seat);
                }
                None => {}
            }
        }
        for (index, (previous, entry)) in added.into_iter().enumerate() {
            let after = entries.iter().find(|(key, _)| Some(key.text()) == previous).or(entries.last());
            match after {
                Some((key, child)) if !old.is_flow => {
                    let indent = key.start.1 as usize - 1;
                    self.add_lines(child.span.end, indent, self.speller().block_entry(entry));
                }
                Some((_, child)) => self.insert(child.span.end, format!(", {}", self.speller().flow_entry(entry))),
                None => {
                    let comma = if index == 0 { "" } else { ", " };
                    self.insert(old.span.start + 1, format!("{comma}{}", self.speller().flow_entry(entry)));
                }
            }
        }
    }

    /// Says whether it could be done by changing items, or by adding some around them.
    fn list(&mut self, old: &Node, items: &[Rc<Node>], value: &[Value], new: &[Value]) -> bool {
        if items.len() == new.len() {
            let seat = Seat { is_flow: old.is_flow, key: None };
            items.iter().zip(new).for_each(|(item, wanted)| self.node(item, wanted, seat));
            return true;
        }
        let (Some(first), Some(last)) = (items.first(), items.last()) else { return false };
        let Some(start) = new.windows(value.len()).position(|run| run == value) else { return false };
        let (before, after, speller) = (&new[..start], &new[start + value.len()..], self.speller());
        if old.is_flow {
            self.insert(old.span.start + 1, before.iter().map(|item| speller.flow(item) + ", ").collect());
            self.insert(last.span.end, after.iter().map(|item| format!(", {}", speller.flow(item))).collect());
            return true;
        }
        let mut lines =
            self.lines_up_from(first.span.start).skip_while(|(_, line)| !line.trim_start().starts_with('-'));
        let Some((dash, line)) = lines.next() else { return false };
        // Comments above the first item stay with it.
        let top = lines.take_while(|(_, line)| line.trim_start().starts_with('#')).last().map_or(dash, |(at, _)| at);
        let (indent, spell) = (indent_of(line), |all: &[Value]| speller.block(&all.to_vec().into()));
        self.insert(top, spell(before).iter().map(|line| format!("{:indent$}{line}\n", "")).collect());
        self.add_lines(last.span.end, indent, spell(after));
        true
    }

    /// Where the new value holds the old one, that keeps its spelling.
    fn replace(&mut self, old: &Node, value: &Value, new: &Value, seat: Seat<'_>) {
        let column = old.start.1 as usize - 1;
        let written = self.text[old.span.clone()].replace(self.newline, "\n");
        let kept = written.replace(&format!("\n{:column$}", ""), "\n");
        let is_spelled_anew = value.is_null() || (value.is_string() && written.contains('\n'));
        let speller = Speller { step: self.step, kept: Some((value, kept.as_str())).filter(|_| !is_spelled_anew) };
        let is_collection = |value: &Value| value.is_array() || value.is_object();
        let is_alias = matches!(old.form, Form::Alias(_));
        if seat.is_flow || old.is_flow || !is_collection(new) || (is_alias && is_collection(value)) {
            let speller = Speller { kept: speller.kept.map(|(value, _)| (value, written.as_str())), ..speller };
            let gap = if old.span.is_empty() { " " } else { "" };
            return self.edits.push((old.span.clone(), format!("{gap}{}", speller.flow(new))));
        }
        let mut lines = speller.block(new);
        match seat.key.filter(|key| self.end_of_line(key.span.end) >= old.span.start) {
            Some(key) => {
                self.edits.push((self.text[..old.span.start].trim_end().len()..old.span.end, String::new()));
                self.add_lines(old.span.end, key.start.1 as usize - 1 + self.step, lines);
            }
            None => {
                // A comment at the end of the line stays beside what it is about.
                let last = kept.lines().last().unwrap_or("");
                let rest = lines.split_off(lines.iter().rposition(|line| line.ends_with(last)).map_or(0, |at| at + 1));
                self.edits.push((old.span.clone(), lines.join(&format!("\n{:column$}", ""))));
                self.add_lines(old.span.end, column, rest);
            }
        }
    }

    /// Adds them below the line of `after`, and below the comments that are indented under that.
    fn add_lines(&mut self, after: usize, indent: usize, lines: Vec<String>) {
        let mut at = self.end_of_line(after);
        while self.text[at..].starts_with(self.newline) {
            let start = at + self.newline.len();
            let line = &self.text[start..self.end_of_line(start)];
            if !line.trim_start().starts_with('#') || indent_of(line) <= indent {
                break;
            }
            at = start + line.len();
        }
        self.insert(at, lines.iter().map(|line| format!("\n{:indent$}{line}", "")).collect());
    }

    fn insert(&mut self, at: usize, text: String) {
        self.edits.extend((!text.is_empty()).then_some((at..at, text)));
    }

    fn speller(&self) -> Speller<'static> {
        Speller { step: self.step, kept: None }
    }

    fn end_of_line(&self, at: usize) -> usize {
        self.text[at..].find(['\r', '\n']).map_or(self.text.len(), |length| at + length)
    }
}

impl<'t> Splicer<'t> {
    /// The line of `at` and those above it, each with where it starts.
    fn lines_up_from(&self, at: usize) -> impl Iterator<Item = (usize, &'t str)> + use<'t> {
        let (mut end, newline) = (self.end_of_line(at), self.newline);
        self.text[..end].rsplit(newline.chars().last().unwrap_or('\n')).map(move |line| {
            let start = end - line.len();
            end = start.saturating_sub(1);
            (start, line)
        })
    }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
