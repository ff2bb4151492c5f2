//! What an element of a stylesheet gets from where it stands: names, variables and conditions.

use std::iter::successors;

use super::references::Guard;
use super::vocabulary::XSLT;
use crate::{Kind, Node, QName, WHITESPACE};

/// Expands a name without the default namespace (XSLT 1.0 §2.4).
pub(super) fn expand(element: Node<'_>, written: &str) -> Option<QName> {
    if written.contains(':') { element.resolve(written).map(QName::from) } else { Some(QName::new("", written)) }
}

pub(super) fn is_stylesheet(element: Node<'_>) -> bool {
    element.is(XSLT, "stylesheet") || element.is(XSLT, "transform")
}

pub(super) fn is_top_level(element: Node<'_>) -> bool {
    element.parent().is_some_and(is_stylesheet)
}

pub(super) fn is_extension(element: Node<'_>) -> bool {
    const PREFIXES: &str = "extension-element-prefixes";
    element.ancestors_or_self().any(|node| {
        let listed = if is_stylesheet(node) { node.attribute(PREFIXES) } else { node.attribute_in(XSLT, PREFIXES) };
        let mut prefixes = listed.unwrap_or("").split_ascii_whitespace();
        prefixes
            .any(|prefix| node.resolve_prefix(prefix.trim_start_matches("#default")) == Some(element.name().namespace))
    })
}

pub(super) fn has_content(element: Node<'_>) -> bool {
    let is_text = |node: Node<'_>| node.kind() == Kind::Text && !node.text().trim_matches(WHITESPACE).is_empty();
    element.children().any(|child| child.is_element() || is_text(child))
}

pub(super) fn preceding_siblings(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    successors(node.previous_sibling(), Node::previous_sibling)
}

pub(super) fn is_local_variable(element: Node<'_>, name: &QName) -> bool {
    let mut visible = element.ancestors_or_self().take_while(|node| !is_top_level(*node)).flat_map(preceding_siblings);
    visible.any(|node| {
        (node.is(XSLT, "variable") || node.is(XSLT, "param"))
            && node.attribute("name").and_then(|written| expand(node, written)).as_ref() == Some(name)
    })
}

pub(super) fn guard(element: Node<'_>, expression: &str) -> Guard {
    let branches = element.ancestors_or_self().flat_map(|node| {
        let earlier = preceding_siblings(node).take_while(move |_| node.is(XSLT, "when") || node.is(XSLT, "otherwise"));
        [node].into_iter().chain(earlier)
    });
    let tests = branches.filter(|node| node.name().namespace == XSLT).filter_map(|node| node.attribute("test"));
    let of =
        |text: &str, otherwise| if text.contains("function-available") { Guard::FunctionAvailable } else { otherwise };
    tests.map(|test| of(test, Guard::Condition)).fold(of(expression, Guard::None), Ord::max)
}
