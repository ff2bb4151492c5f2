//! The core functions (section 4) and `header`. The compiler has checked the arguments and filled in the defaults.

use std::borrow::Cow;
use std::collections::HashMap;

use super::model::Place;
use super::node_set::Seeker;
use super::{Evaluator, Focus};
use crate::xpath::expr::{Expr, Function, Type};
use crate::xpath::value::{Value, parse_number, round};
use crate::{Node, WHITESPACE, XML_NAMESPACE};

impl<'a> Evaluator<'a> {
    pub(super) fn call(&self, function: Function, arguments: &'a [Expr], focus: Focus) -> Value<'a> {
        let text = |nth: usize| self.string(&arguments[nth], focus);
        let number = |nth: usize| self.number(&arguments[nth], focus);
        let first = || self.first(&arguments[0], focus);
        let name = || first().map(|place| self.model.name(place)).unwrap_or_default();
        match function {
            Function::Last => Value::Number(focus.size as f64),
            Function::Position => Value::Number(focus.position as f64),
            Function::Count => Value::Number(self.nodes(&arguments[0], focus).len() as f64),
            Function::Id => unreachable!("id() is evaluated as a node-set"),
            Function::LocalName => Value::Text(name().local.into()),
            Function::NamespaceUri => Value::Text(name().namespace.into()),
            Function::Name => Value::Text(first().map(|place| self.qualified_name(place)).unwrap_or_default()),
            Function::String => Value::Text(text(0)),
            Function::Concat => Value::Text((0..arguments.len()).map(text).collect::<String>().into()),
            Function::StartsWith => Value::Boolean(text(0).starts_with(&*text(1))),
            Function::Contains => Value::Boolean(text(0).contains(&*text(1))),
            Function::SubstringBefore => part(text(0), |all| all.split_once(&*text(1)).unwrap_or_default().0),
            Function::SubstringAfter => part(text(0), |all| all.split_once(&*text(1)).unwrap_or_default().1),
            Function::Substring => {
                part(text(0), |all| substring(all, number(1), (arguments.len() > 2).then(|| number(2))))
            }
            Function::StringLength => Value::Number(text(0).chars().count() as f64),
            Function::NormalizeSpace => normalize_space(text(0)),
            Function::Translate => Value::Text(translate(&text(0), &text(1), &text(2)).into()),
            Function::Boolean => Value::Boolean(self.boolean(&arguments[0], focus)),
            Function::Not => Value::Boolean(!self.boolean(&arguments[0], focus)),
            Function::True => Value::Boolean(true),
            Function::False => Value::Boolean(false),
            Function::Lang => Value::Boolean(is_in_language(self.model.node(focus.place.index), &text(0))),
            Function::Number => Value::Number(number(0)),
            Function::Sum => Value::Number(self.sum(&arguments[0], focus)),
            Function::Floor => Value::Number(number(0).floor()),
            Function::Ceiling => Value::Number(number(0).ceil()),
            Function::Round => Value::Number(round(number(0))),
            Function::Header => Value::Text(self.env.header(&text(0)).unwrap_or_default().into()),
        }
    }

    /// Only a DTD can declare an attribute to be an ID, and a message has none. That leaves `xml:id`.
    pub(super) fn id(&self, argument: &'a Expr, focus: Focus, seeker: Seeker) -> bool {
        let ids = self.ids.get_or_init(|| {
            let mut ids = HashMap::new();
            for node in self.model.root().descendants() {
                if let Some(id) = node.attribute_in(XML_NAMESPACE, "id") {
                    ids.entry(id.trim_matches(' ')).or_insert(Place::of(node));
                }
            }
            ids
        });
        let mut look_up = |list: &str| words(list).filter_map(|id| ids.get(id)).any(|place| seeker(*place));
        match argument.yields {
            Type::Nodes => self.any(argument, focus, &mut |place| look_up(&self.model.text(place))),
            _ => look_up(&self.string(argument, focus)),
        }
    }

    /// In document order, since the order of additions changes how they round.
    fn sum(&self, nodes: &'a Expr, focus: Focus) -> f64 {
        self.nodes(nodes, focus).into_iter().fold(0.0, |sum, place| sum + parse_number(&self.model.text(place)))
    }

    fn qualified_name(&self, place: Place) -> Cow<'a, str> {
        match (self.model.prefix(place), self.model.name(place).local) {
            ("", local) => local.into(),
            (prefix, local) => [prefix, ":", local].concat().into(),
        }
    }
}

/// A part of a text, which stays borrowed if the whole was.
fn part<'a>(whole: Cow<'a, str>, cut: impl FnOnce(&str) -> &str) -> Value<'a> {
    Value::Text(match whole {
        Cow::Borrowed(whole) => cut(whole).into(),
        Cow::Owned(whole) => cut(&whole).to_owned().into(),
    })
}

fn substring(text: &str, start: f64, length: Option<f64>) -> &str {
    let start = round(start);
    let end = length.map_or(f64::INFINITY, |length| start + round(length));
    // Positions count characters from 1. The cast takes all before the first to 0, and infinity past the last.
    let offset = |position: f64| text.char_indices().nth((position - 1.0) as usize).map_or(text.len(), |(at, _)| at);
    if start < end { &text[offset(start)..offset(end)] } else { "" }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(WHITESPACE).filter(|word| !word.is_empty())
}

fn normalize_space(text: Cow<'_, str>) -> Value<'_> {
    if words(&text).nth(1).is_none() {
        return part(text, |all| all.trim_matches(WHITESPACE));
    }
    let mut joined: String = words(&text).flat_map(|word| [word, " "]).collect();
    joined.pop();
    Value::Text(joined.into())
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let mut replacements = to.chars();
    let mut table: Vec<(char, Option<char>)> = from.chars().map(|old| (old, replacements.next())).collect();
    // The sort is stable, so the first mention of a character decides.
    table.sort_by_key(|(old, _)| *old);
    table.dedup_by_key(|(old, _)| *old);
    text.chars()
        .filter_map(|c| table.binary_search_by_key(&c, |(old, _)| *old).map_or(Some(c), |at| table[at].1))
        .collect()
}

fn is_in_language(node: Node<'_>, wanted: &str) -> bool {
    let declared = node.ancestors_or_self().find_map(|node| node.attribute_in(XML_NAMESPACE, "lang"));
    let parts = declared.and_then(|language| language.split_at_checked(wanted.len()));
    parts.is_some_and(|(start, rest)| start.eq_ignore_ascii_case(wanted) && (rest.is_empty() || rest.starts_with('-')))
}
