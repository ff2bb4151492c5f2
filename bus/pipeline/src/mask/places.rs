//! The places in a document that hold text, and which of them the masks choose.

use std::collections::HashSet;

use wsmb_xml::xpath::Item;
use wsmb_xml::{Document, Edits, Kind, Name, Node, NodeId, escape_text};

use super::Masks;
use super::names::{self, Zone};
use crate::Message;

/// Attributes in these namespaces describe a value, and are not one.
const DESCRIPTIVE: [&str; 2] = ["http://www.w3.org/2001/XMLSchema-instance", "http://www.w3.org/XML/1998/namespace"];

/// Why a place is masked as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Why {
    Configured,
    Credential,
    Not,
}

/// What the configured masks select in one message.
#[derive(Default)]
pub(super) struct Chosen<'d> {
    nodes: HashSet<NodeId>,
    attributes: HashSet<(NodeId, &'d str, &'d str)>,
    has_masks: bool,
}

/// Every attribute, text, comment and processing instruction, in document order.
pub(super) fn all(document: &Document) -> impl Iterator<Item = Item<'_>> {
    document.root().descendants().flat_map(of)
}

fn of(node: Node<'_>) -> impl Iterator<Item = Item<'_>> {
    let is_place = match node.kind() {
        Kind::Text => node.previous_sibling().is_none_or(|before| before.kind() != Kind::Text),
        kind => kind != Kind::Element,
    };
    let attributes = if node.is_element() { node.attributes() } else { Vec::new() };
    let attributes = attributes.into_iter().map(move |attribute| Item::Attribute(node, attribute));
    attributes.chain(is_place.then_some(Item::Node(node)))
}

/// The node that a place is, or is an attribute of.
pub(super) fn node<'d>(place: &Item<'d>) -> Node<'d> {
    let (Item::Node(node) | Item::Attribute(node, _) | Item::Namespace(node, _)) = place;
    *node
}

/// The namespaces and local names of a place's element and attribute.
pub(super) type PlaceName<'d> = [(&'d str, &'d str); 2];

pub(super) fn name<'d>(place: &Item<'d>) -> PlaceName<'d> {
    let names = match place {
        Item::Attribute(element, attribute) => [Some(element.name()), Some(attribute.name)],
        other => [node(other).parent().map(|element| element.name()), None],
    };
    names.map(|name| name.map_or(("", ""), |name| (name.namespace, name.local)))
}

pub(super) fn put(edits: &mut Edits, place: &Item<'_>, text: &str) {
    let node = node(place);
    match (place, place.range(), node.kind()) {
        (Item::Attribute(_, attribute), ..) => edits.set_attribute(node, attribute, text),
        (_, Some(range), Kind::Text) => edits.splice(range, escape_text(text)),
        (_, Some(range), Kind::Comment) => edits.splice(range, format!("<!--{text}-->")),
        (_, Some(range), _) => edits.splice(range, format!("<?{} {text}?>", node.name().local)),
        (_, None, _) => {}
    }
}

/// The part of the text that the SOAP Header takes up.
pub(super) fn header(document: &Document) -> std::ops::Range<usize> {
    document.element().elements().find(|child| child.name().local == "Header").map_or(0..0, |header| header.range())
}

/// Whether an element is a credential, with all that is in it.
fn is_credential(element: Node<'_>, zone: Zone, operation: Option<NodeId>) -> bool {
    let name = element.name().local;
    // `ChangePassword` is an operation, and `UsernameToken` has more in it than a secret.
    let is_wrapper = || {
        (names::is_container(name) || (operation == Some(element.id()) && !name.eq_ignore_ascii_case("password")))
            && (element.elements().next().is_some() || element.text().trim().is_empty())
    };
    names::is_named(name, zone) && !is_wrapper()
}

/// Whether an attribute within a credential tells nothing of it.
fn is_harmless(element: Node<'_>, attribute: Name<'_>) -> bool {
    // The `Id` of a session is the secret itself.
    let is_label = || !attribute.namespace.is_empty() || names::find(element.name().local, "session").is_none();
    DESCRIPTIVE.contains(&attribute.namespace)
        || attribute.namespace == element.document().element().name().namespace
        || (attribute.local == "Id" && is_label())
}

impl<'d> Chosen<'d> {
    pub fn new(masks: &Masks, message: &'d Message) -> Self {
        let mut chosen = Self { has_masks: !masks.is_empty(), ..Self::default() };
        for item in masks.0.iter().flat_map(|mask| mask.select(message).unwrap_or_default()) {
            match item {
                Item::Node(node) => chosen.nodes.extend([node.id()]),
                Item::Attribute(element, own) => {
                    chosen.attributes.extend([(element.id(), own.name.namespace, own.name.local)])
                }
                Item::Namespace(..) => {}
            }
        }
        chosen
    }

    /// The places that are not blank, each with why it is masked: `every` one, or only those that are.
    pub fn places(&self, document: &'d Document, every: bool) -> impl Iterator<Item = (Item<'d>, Why)> {
        let header = header(document);
        // Where the outermost chosen element ends, and the outermost that is a credential.
        let mut chosen_until = if self.nodes.contains(&document.root().id()) { usize::MAX } else { 0 };
        let mut credential_until = 0;
        let text: &str = document.text();
        let is_wanted =
            every || self.has_masks || [&text[..header.start], &text[header.end..]].into_iter().any(names::may_be_in);
        let end = if is_wanted { usize::MAX } else { header.end };
        let body = document.element().elements().find(|child| child.name().local == "Body");
        let operation = body.and_then(|body| body.elements().next()).map(|first| first.id());
        let nodes =
            document.root().descendants().take_while(move |node| node.range().start < end).flat_map(move |node| {
                let range = node.range();
                let zone = if header.contains(&range.start) { Zone::SoapHeader } else { Zone::Body };
                if !self.nodes.is_empty() && self.nodes.contains(&node.id()) {
                    chosen_until = chosen_until.max(range.end);
                }
                if node.is_element() && is_credential(node, zone, operation) {
                    credential_until = credential_until.max(range.end);
                }
                let (is_chosen, is_credential) = (range.start < chosen_until, range.start < credential_until);
                of(node).map(move |place| {
                    let why = match place {
                        Item::Attribute(_, own) => self.attribute(node, own.name, is_chosen, is_credential, zone),
                        _ if is_chosen => Why::Configured,
                        _ if is_credential => Why::Credential,
                        // No XPath reaches markup that has been commented out.
                        _ if self.has_masks && node.kind() == Kind::Comment && node.text().contains('<') => {
                            Why::Configured
                        }
                        _ => Why::Not,
                    };
                    (place, why)
                })
            });
        nodes.filter(move |(place, why)| (every || *why != Why::Not) && !place.text().trim().is_empty())
    }

    fn attribute(&self, element: Node<'d>, name: Name<'d>, is_inside: bool, in_credential: bool, zone: Zone) -> Why {
        let is_chosen =
            !self.attributes.is_empty() && self.attributes.contains(&(element.id(), name.namespace, name.local));
        if is_chosen || (is_inside && !DESCRIPTIVE.contains(&name.namespace)) {
            Why::Configured
        } else if !names::tells_kind(name.local)
            && (names::is_named(name.local, zone) || (in_credential && !is_harmless(element, name)))
        {
            Why::Credential
        } else {
            Why::Not
        }
    }
}
