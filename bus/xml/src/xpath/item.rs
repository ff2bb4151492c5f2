//! The nodes that an expression selects.

use std::borrow::Cow;
use std::iter::successors;
use std::ops::Range;

use crate::{Attribute, Kind, Node};

/// A node as XPath sees it (section 5). An attribute or a namespace comes with its element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Item<'d> {
    /// Adjacent text and CDATA sections are one text node, for which the first of them stands.
    Node(Node<'d>),
    Attribute(Node<'d>, Attribute<'d>),
    Namespace(Node<'d>, Namespace<'d>),
}

/// A namespace in scope. The default namespace has the empty prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Namespace<'d> {
    pub prefix: &'d str,
    pub uri: &'d str,
}

impl<'d> Item<'d> {
    /// The string value.
    pub fn text(&self) -> Cow<'d, str> {
        match self {
            Self::Node(node) => string_value(*node),
            Self::Attribute(_, attribute) => attribute.value.into(),
            Self::Namespace(_, namespace) => namespace.uri.into(),
        }
    }

    /// Where an [`Item::Node`] is written in its document's text.
    pub fn range(&self) -> Option<Range<usize>> {
        let Self::Node(node) = self else { return None };
        Some(node.range().start..text_run(*node).last().unwrap_or(*node).range().end)
    }
}

pub(super) fn string_value(node: Node<'_>) -> Cow<'_, str> {
    match node.kind() {
        Kind::Root => node.document().element().text(),
        Kind::Text => text_run(node).fold(Cow::Borrowed(""), |all, piece| all + piece.text()),
        _ => node.text(),
    }
}

/// The pieces of text that follow one another from `first` on.
pub(super) fn text_run(first: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    successors(Some(first), Node::next_sibling).take_while(|node| node.kind() == Kind::Text)
}
