//! Credentials inside a text: in URLs, and after their names in markup, JSON or settings.

use std::ops::Range;

use super::names::{self, Zone};
use super::{credentials, readings};

/// After so many tags that are never closed, the next is masked to the end, so that the time stays linear.
const UNCLOSED: usize = 8;

/// Outside the Body, every value of a URL's query counts.
pub(super) fn find(text: &str, zone: Zone) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    readings::each(text, false, &mut |reading, written| {
        let mut own = in_urls(reading, zone != Zone::Body);
        if zone != Zone::Body || names::may_be_in(reading) {
            after_names(reading, zone, &mut own);
        }
        found.extend(own.into_iter().filter(|place| !reading[place.clone()].trim().is_empty()).map(written));
    });
    found
}

fn end_of(text: &str, start: usize, ends: impl FnMut(char) -> bool) -> usize {
    text[start..].find(ends).map_or(text.len(), |at| start + at)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn in_urls(text: &str, all_parameters: bool) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find("://").map(|at| from + at + 3) {
        from = end_of(text, start, |c| c.is_whitespace() || "<>\"".contains(c));
        let url = &text[start..from];
        found.extend(
            url.split(['/', '?']).next().and_then(|authority| authority.rfind('@')).map(|at| start..start + at),
        );
        if let Some((before, query)) = url.split_once('?') {
            let (offset, values) = (start + before.len() + 1, credentials::parameters(query, all_parameters));
            found.extend(values.map(|value| offset + value.start..offset + value.end));
        }
    }
    found
}

fn after_names(text: &str, zone: Zone, found: &mut Vec<Range<usize>>) {
    let (mut from, mut unclosed) = (0, 0);
    while from < text.len() {
        let start = end_of(text, from, is_in_name);
        from = end_of(text, start, |c| !is_in_name(c));
        let (before, name) = (&text[..start], &text[start..from]);
        if !names::is_named(name, zone) || names::is_container(name) || names::tells_kind(name) {
            continue;
        }
        let before = before.strip_suffix(':').map_or(before, |prefix| prefix.trim_end_matches(is_in_name));
        if before.ends_with('<') && !text[from..].starts_with(':') {
            from = element(text, before.len()..from, &mut unclosed, found);
        } else if let Some(value) = assigned(text, from) {
            from = value.end;
            found.push(value);
        }
    }
}

/// Notes the attributes and the content of the element whose tag has its name at `tag`, and tells where they end.
fn element(text: &str, tag: Range<usize>, unclosed: &mut usize, found: &mut Vec<Range<usize>>) -> usize {
    let mut at = end_of(text, tag.end, |c| c == '=' || c == '>');
    while text[at..].starts_with('=') {
        let name = text[..at].trim_end().rsplit(|c| !is_in_name(c)).next().unwrap_or("");
        let value = value(text, at + 1, " >");
        at = end_of(text, value.end, |c| c == '=' || c == '>');
        found.extend((!names::tells_kind(name)).then_some(value));
    }
    if at == text.len() || text[..at].ends_with('/') {
        return at;
    }
    let end = match text[at..].find(&format!("</{}>", &text[tag])) {
        Some(length) => at + length,
        None if *unclosed == UNCLOSED || text[at..].starts_with("><![CDATA[") => text.len(),
        None => {
            *unclosed += 1;
            end_of(text, at, |c| c == '<')
        }
    };
    found.push(at + 1..end);
    end
}

/// The value in `name=value` or `"name": value`, where the name ends at `at`.
fn assigned(text: &str, at: usize) -> Option<Range<usize>> {
    let unquoted = text[at..].strip_prefix(['"', '\'']);
    let rest = unquoted.unwrap_or(&text[at..]).trim_start();
    let ends = match rest.chars().next()? {
        '=' => "&; <\r\n",
        ':' if unquoted.is_some() => ",} \r\n",
        _ => return None,
    };
    let value = value(text, text.len() - rest.len() + 1, ends);
    Some(value).filter(|value| !matches!(&text[value.clone()], "true" | "false" | "null"))
}

/// What is in the quotes or brackets at `at`, or else what comes before one of `ends`.
fn value(text: &str, at: usize, ends: &str) -> Range<usize> {
    let start = end_of(text, at, |c| !c.is_whitespace());
    let closing = match text[start..].chars().next() {
        Some(quote @ ('"' | '\'')) => quote,
        Some('{') => '}',
        Some('[') => ']',
        _ => return start..end_of(text, start, |c| ends.contains(c)),
    };
    let mut is_escaped = false;
    let closes = |c| {
        let closes = c == closing && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        closes
    };
    start + 1..end_of(text, start + 1, closes)
}
