//! A YAML file as it is laid out: the bytes that each node takes, its style, and its aliases.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};

pub(super) const MERGE: &str = "<<";
pub(super) const NULLS: [&str; 5] = ["", "~", "null", "Null", "NULL"];

pub(super) struct Node {
    /// Without its anchor or tag. A value that is left empty has no bytes, just after its colon.
    pub span: Range<usize>,
    /// The line and the column, as in a `Place`.
    pub start: (u64, u64),
    pub is_flow: bool,
    pub form: Form,
}

pub(super) enum Form {
    Null,
    Scalar(String),
    List(Vec<Rc<Node>>),
    Map(Vec<(Rc<Node>, Rc<Node>)>),
    Alias(Rc<Node>),
}

struct Reader<'t> {
    text: &'t str,
    events: std::vec::IntoIter<(Event<'t>, Span)>,
    anchors: HashMap<usize, Rc<Node>>,
}

/// `None` if it is not YAML.
pub(super) fn parse(text: &str) -> Option<Rc<Node>> {
    let mut events = Parser::new_from_str(text).collect::<Result<Vec<_>, _>>().ok()?;
    events
        .retain(|(event, _)| event.is_node() || matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }));
    let mut reader = Reader { text, events: events.into_iter(), anchors: HashMap::new() };
    let nothing = || Rc::new(Node { span: 0..0, start: (0, 0), is_flow: false, form: Form::Null });
    Some(reader.node(None).unwrap_or_else(|_| nothing()))
}

impl Reader<'_> {
    /// The next node, or else where the collection around it ends.
    fn node(&mut self, key: Option<&Node>) -> Result<Rc<Node>, usize> {
        let (event, whole) = self.events.next().ok_or(0usize)?;
        let (mut span, mut is_flow) = (whole.byte_range().unwrap_or_default(), false);
        let form = match &event {
            Event::Alias { anchor_id, .. } => self.anchors.get(anchor_id).cloned().map_or(Form::Null, Form::Alias),
            Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } if NULLS.contains(&&**value) => {
                if let Some(key) = key.filter(|_| !NULLS[1..].contains(&&self.text[span.clone()])) {
                    let rest = self.text[key.span.end..].trim_start_matches([' ', '\t']);
                    let at = rest.strip_prefix(':').map_or(key.span.end, |rest| self.text.len() - rest.len());
                    span = at..at;
                }
                Form::Null
            }
            Event::Scalar { value, style, .. } => {
                span.end = span.start + self.text[span.clone()].trim_end().len();
                if matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) {
                    // The header belongs to it, unless a comment stands there.
                    let before = self.text[..span.start].trim_end().trim_end_matches(['-', '+']);
                    span.start = before.strip_suffix(['|', '>']).map_or(span.start, str::len);
                }
                Form::Scalar(value.to_string())
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                let (is_map, mut children) = (matches!(event, Event::MappingStart { .. }), Vec::<Rc<Node>>::new());
                let end = loop {
                    match self.node(children.last().filter(|_| is_map && children.len() % 2 == 1).map(|key| &**key)) {
                        Ok(child) => children.push(child),
                        Err(end) => break end,
                    }
                };
                is_flow = *style == StructureStyle::Flow;
                span.end = children.last().filter(|_| !is_flow).map_or(end, |last| last.span.end).max(span.start);
                match is_map {
                    true => {
                        Form::Map(children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
                    }
                    false => Form::List(children),
                }
            }
            _ => {
                // The span of a closing bracket can take in the white space and the comment after it.
                let is_bracket = self.text[span.start..].starts_with([']', '}']);
                return Err(span.start + usize::from(is_bracket));
            }
        };
        let start = (whole.start.line() as u64, whole.start.col() as u64 + 1);
        let node = Rc::new(Node { span, start, is_flow, form });
        self.anchors.extend(event.anchor_id().map(|id| (id, node.clone())));
        Ok(node)
    }
}

impl Node {
    pub fn resolved(&self) -> &Self {
        if let Form::Alias(target) = &self.form { target } else { self }
    }

    pub fn text(&self) -> &str {
        if let Form::Scalar(text) = &self.resolved().form { text } else { "" }
    }

    /// Those of a map, with the ones that `<<` brings in.
    pub fn entries(&self) -> Vec<(&str, &Self)> {
        let Form::Map(written) = &self.resolved().form else { return Vec::new() };
        let (merges, mut entries): (Vec<_>, Vec<_>) =
            written.iter().map(|(key, value)| (key.text(), &**value)).partition(|(key, _)| *key == MERGE);
        for (_, merge) in merges {
            let mut known: HashSet<_> = entries.iter().map(|(key, _)| *key).collect();
            let merged = merge.entries().into_iter().chain(merge.items().iter().flat_map(|map| map.entries()));
            entries.extend(merged.filter(|(key, _)| known.insert(key)));
        }
        entries
    }

    pub fn items(&self) -> &[Rc<Self>] {
        if let Form::List(items) = &self.resolved().form { items } else { &[] }
    }

    /// What it means. As for the configuration, a number is a text.
    pub fn value(&self) -> Value {
        match &self.form {
            Form::Null => Value::Null,
            Form::Scalar(text) => text.as_str().into(),
            Form::List(items) => items.iter().map(|item| item.value()).collect(),
            Form::Map(_) => self.entries().into_iter().map(|(key, value)| (key, value.value())).collect(),
            Form::Alias(target) => target.value(),
        }
    }

    /// Visits each node that is written, with the key that it stands under.
    pub fn walk<'n>(&'n self, key: &'n str, visit: &mut dyn FnMut(&'n str, &'n Self)) {
        visit(key, self);
        match &self.form {
            Form::List(items) => items.iter().for_each(|item| item.walk(key, visit)),
            Form::Map(entries) => entries.iter().for_each(|(key, value)| value.walk(key.text(), visit)),
            _ => {}
        }
    }
}
