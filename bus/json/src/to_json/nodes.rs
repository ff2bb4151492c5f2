//! What the nodes of an element are to its layout.

use std::collections::HashSet;

use wsmb_soap::Version;
use wsmb_soap::wsdl::XSI;
use wsmb_xml::{Kind, Node, WHITESPACE};

use crate::layout::{ANY, DECLARED, Layout, TEXT};
use crate::to_xml::usual_order;

/// The content of an element that has no attribute, and only text that stands for itself.
pub fn plain_text(element: Node<'_>) -> Option<&str> {
    let source = element.source();
    let start = source.bytes().position(|byte| matches!(byte, b'>' | b'=' | b'/'))?;
    let content = source[start..].strip_prefix('>')?;
    let end = content.bytes().position(|byte| matches!(byte, b'<' | b'&' | b'\r'))?;
    (end > 0 && content[end..].starts_with("</")).then(|| &content[..end])
}

pub fn is_nil(element: Node<'_>) -> bool {
    element.attribute_in(XSI, "nil").is_some_and(|value| matches!(value.trim(), "true" | "1"))
}

/// Without those that only steer XML Schema or SOAP.
pub fn data_attributes<'d>(layout: &Layout, element: Node<'d>) -> impl Iterator<Item = wsmb_xml::Attribute<'d>> {
    element.attributes().into_iter().filter(|attribute| {
        let namespace = attribute.name.namespace;
        (namespace != XSI && Version::of_namespace(namespace).is_none())
            || layout.attributes.iter().any(|own| own.name.as_name() == attribute.name)
    })
}

/// The text from a node to the next element.
pub fn text_from(first: Node<'_>) -> String {
    let run = std::iter::successors(Some(first), Node::next_sibling).take_while(|node| !node.is_element());
    run.filter(|node| node.kind() == Kind::Text).map(|node| node.text()).collect()
}

/// Each child element, and the first node of each text, with its field.
pub fn classify<'d>(layout: &Layout, parent: Node<'d>) -> Vec<(usize, Node<'d>)> {
    let (mut children, mut hint, mut has_words) = (Vec::<(usize, Node<'d>)>::new(), DECLARED, false);
    let (mut highest, mut seen) = (0, HashSet::new());
    for child in parent.children() {
        match child.kind() {
            Kind::Element => {
                let field = layout.field_of(child.name(), hint);
                // While the fields ascend, none can have come before.
                if field <= highest && !layout.is_array(field) && seen.is_empty() {
                    seen.extend(children.iter().map(|(field, _)| *field));
                }
                let is_again = !layout.is_array(field) && !seen.is_empty() && !seen.insert(field);
                (hint, highest) = (field, highest.max(field));
                children.push((if is_again { ANY } else { field }, child));
            }
            Kind::Text => {
                has_words |= !child.text().trim_start_matches(WHITESPACE).is_empty();
                if children.last().is_none_or(|(field, _)| *field != TEXT) {
                    children.push((TEXT, child));
                }
            }
            _ => {}
        }
    }
    if !has_words && (!layout.is_mixed || layout.is_open) {
        children.retain(|(field, _)| *field != TEXT);
    }
    children
}

/// The fields of the children in turn, if the keys alone would give another order.
pub fn unusual_order(layout: &Layout, children: &[(usize, Node<'_>)]) -> Option<Vec<usize>> {
    if layout.has_one_order && !layout.is_mixed {
        return None;
    }
    let (order, mut counts) = (Vec::from_iter(children.iter().map(|(field, _)| *field)), vec![0; layout.fields.len()]);
    order.iter().for_each(|field| counts[*field] += 1);
    usual_order(layout, counts).ok().is_none_or(|usual| usual != order).then_some(order)
}
