//! Changes to a document, made by splicing its text so that everything else keeps its bytes.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use crate::{Attribute, Node};

/// A set of replacements in one text. An edit that starts inside another's range is overruled by it.
#[derive(Debug, Default, Clone)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether all that the edits add is ASCII.
    pub fn adds_only_ascii(&self) -> bool {
        self.0.iter().all(|(_, markup)| markup.is_ascii())
    }

    /// Puts `markup`, unescaped, in place of a range of the text.
    pub fn splice(&mut self, range: Range<usize>, markup: impl Into<String>) {
        self.0.push((range, markup.into()));
    }

    pub fn remove(&mut self, node: Node<'_>) {
        self.splice(node.range(), "");
    }

    /// Replaces all that an element contains.
    pub fn set_content(&mut self, element: Node<'_>, markup: impl Into<String>) {
        match element.content_range() {
            Some(content) => self.splice(content, markup),
            None => {
                let end = element.range().end;
                self.splice(end - 2..end, format!(">{}</{}>", markup.into(), element.tag_name()));
            }
        }
    }

    /// Adds to the end of an element's content. Call it once per element.
    pub fn append(&mut self, element: Node<'_>, markup: impl Into<String>) {
        match element.content_range() {
            Some(content) => self.splice(content.end..content.end, markup),
            None => self.set_content(element, markup),
        }
    }

    pub fn set_attribute(&mut self, element: Node<'_>, attribute: &Attribute<'_>, value: &str) {
        if let Some((_, range)) = element.locate(attribute.prefix, attribute.name.local) {
            self.splice(range, escape_attribute(value));
        }
    }

    /// Adds an attribute, or a namespace declaration, that the element does not have.
    pub fn add_attribute(&mut self, element: Node<'_>, name: &str, value: &str) {
        let at = element.range().start + 1 + element.tag_name().len();
        self.splice(at..at, format!(" {name}=\"{}\"", escape_attribute(value)));
    }

    pub fn remove_attribute(&mut self, element: Node<'_>, attribute: &Attribute<'_>) {
        if let Some((whole, _)) = element.locate(attribute.prefix, attribute.name.local) {
            self.splice(whole.start - 1..whole.end, "");
        }
    }

    /// Changes the namespace in a declaration that stands on this element.
    pub fn set_declaration(&mut self, element: Node<'_>, prefix: &str, namespace: &str) {
        let found = if prefix.is_empty() { element.locate("", "xmlns") } else { element.locate("xmlns", prefix) };
        if let Some((_, range)) = found {
            self.splice(range, escape_attribute(namespace));
        }
    }

    /// The text with the edits made.
    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| (range.start, !range.is_empty(), std::cmp::Reverse(range.end)));
        let added: usize = self.0.iter().map(|(_, markup)| markup.len()).sum();
        let mut edited = String::with_capacity(text.len() + added);
        let mut copied = 0;
        for (range, markup) in &self.0 {
            if range.start >= copied {
                edited.push_str(&text[copied..range.start]);
                edited.push_str(markup);
                copied = range.end;
            }
        }
        edited + &text[copied..]
    }
}

impl Node<'_> {
    /// The node as it is written, with every namespace in scope declared on it, to stand where the bindings
    /// `around` are in scope. Bindings that look unused are kept: text such as an `xsi:type` may need them.
    pub fn lift(&self, around: &[(&str, &str)]) -> String {
        let source = self.source();
        if !self.is_element() {
            return source.to_owned();
        }
        let own: BTreeSet<&str> = self.declarations().into_iter().map(|(prefix, _)| prefix).collect();
        let mut needed = self.namespaces();
        let has_default = |bindings: &[(&str, &str)]| bindings.iter().any(|(prefix, _)| prefix.is_empty());
        if has_default(around) && !has_default(&needed) {
            needed.push(("", ""));
        }
        let around: BTreeSet<_> = around.iter().collect();
        let (head, tail) = source.split_at(1 + self.tag_name().len());
        let mut lifted = String::with_capacity(source.len() + 64);
        lifted.push_str(head);
        for (prefix, namespace) in needed.iter().filter(|binding| !own.contains(binding.0) && !around.contains(binding))
        {
            let colon = if prefix.is_empty() { "" } else { ":" };
            let _ = write!(lifted, " xmlns{colon}{prefix}=\"{}\"", escape_attribute(namespace));
        }
        lifted + tail
    }
}

/// Whether XML 1.0 can hold this character at all.
pub fn is_xml_char(c: char) -> bool {
    matches!(c, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// Escapes text for an element's content. A character that XML cannot hold becomes U+FFFD.
pub fn escape_text(text: &str) -> Cow<'_, str> {
    keep(quick_xml::escape::partial_escape(text), &['\r'])
}

/// Escapes text for an attribute in either kind of quotes. A character that XML cannot hold becomes U+FFFD.
pub fn escape_attribute(text: &str) -> Cow<'_, str> {
    keep(quick_xml::escape::escape(text), &['\r', '\n', '\t'])
}

/// Writes as references the characters that a parser would normalise away.
fn keep<'t>(text: Cow<'t, str>, fragile: &[char]) -> Cow<'t, str> {
    if !text.contains(|c| fragile.contains(&c) || !is_xml_char(c)) {
        return text;
    }
    let mut kept = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if fragile.contains(&c) => kept.push_str(&format!("&#{};", u32::from(c))),
            _ if is_xml_char(c) => kept.push(c),
            _ => kept.push(char::REPLACEMENT_CHARACTER),
        }
    }
    kept.into()
}
