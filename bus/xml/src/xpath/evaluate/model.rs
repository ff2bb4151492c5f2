//! XPath's data model (section 5) over the parser's tree, which has no nodes for attributes and namespaces.

use std::borrow::Cow;
use std::cell::{Ref, RefCell};
use std::iter::successors;

use crate::xpath::item::{Item, Namespace, string_value, text_run};
use crate::{Attribute, Document, Kind, Name, Node, NodeId, XML_NAMESPACE};

/// An XPath node. Places sort in document order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::xpath) struct Place {
    /// A node of the tree: this very node, or the element that it belongs to.
    pub(super) index: usize,
    pub(super) part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Itself,
    Namespace(u32),
    Attribute(u32),
}

impl Place {
    pub(super) fn at(index: usize) -> Self {
        Self { index, part: Part::Itself }
    }

    pub(super) fn of(node: Node<'_>) -> Self {
        Self::at(node.id().index())
    }

    /// Like `of`, but a later piece of a run of text gives the first.
    pub(super) fn containing(node: Node<'_>) -> Self {
        let pieces = successors(Some(node), Node::previous_sibling).take_while(|piece| piece.kind() == Kind::Text);
        Self::of(pieces.last().unwrap_or(node))
    }

    pub(super) fn is_in_tree(self) -> bool {
        self.part == Part::Itself
    }
}

/// The attributes or the namespaces of the element that was last asked about, since the tree can only list them all.
#[derive(Default)]
struct Listing<'d> {
    element: Option<usize>,
    entries: Vec<Attribute<'d>>,
}

pub(in crate::xpath) struct Model<'d> {
    document: &'d Document,
    attributes: RefCell<Listing<'d>>,
    namespaces: RefCell<Listing<'d>>,
}

impl<'d> Model<'d> {
    pub fn new(document: &'d Document) -> Self {
        Self { document, attributes: RefCell::default(), namespaces: RefCell::default() }
    }

    pub fn item(&self, place: Place) -> Item<'d> {
        let node = self.node(place.index);
        match (place.part, self.entry(place)) {
            (_, None) => Item::Node(node),
            (Part::Attribute(_), Some(attribute)) => Item::Attribute(node, attribute),
            (_, Some(entry)) => Item::Namespace(node, Namespace { prefix: entry.name.local, uri: entry.value }),
        }
    }

    pub(super) fn root(&self) -> Node<'d> {
        self.document.root()
    }

    pub(super) fn node(&self, index: usize) -> Node<'d> {
        self.document.node(NodeId::from_index(index))
    }

    pub(super) fn parent(&self, place: Place) -> Option<Place> {
        if place.is_in_tree() { self.node(place.index).parent().map(Place::of) } else { Some(Place::at(place.index)) }
    }

    /// The index of the first node of the tree that follows `place` and is not below it.
    pub(super) fn end(&self, place: Place) -> usize {
        if place.is_in_tree() { self.node(place.index).subtree_end() } else { place.index + 1 }
    }

    pub(in crate::xpath) fn text(&self, place: Place) -> Cow<'d, str> {
        self.entry(place).map_or_else(|| string_value(self.node(place.index)), |entry| entry.value.into())
    }

    pub(super) fn name(&self, place: Place) -> Name<'d> {
        self.entry(place).map_or_else(|| self.node(place.index).name(), |entry| entry.name)
    }

    pub(super) fn prefix(&self, place: Place) -> &'d str {
        self.entry(place).map_or_else(|| self.node(place.index).prefix(), |entry| entry.prefix)
    }

    #[inline]
    fn entry(&self, place: Place) -> Option<Attribute<'d>> {
        match place.part {
            Part::Itself => None,
            Part::Namespace(nth) => Some(self.namespaces(place.index)[nth as usize]),
            Part::Attribute(nth) => Some(self.attributes(place.index)[nth as usize]),
        }
    }

    pub(super) fn attributes(&self, index: usize) -> Ref<'_, [Attribute<'d>]> {
        list(&self.attributes, index, |entries| self.node(index).for_each_attribute(|entry| entries.push(entry)))
    }

    /// In the shape of attributes: a namespace node is named by its prefix, and its value is the URI.
    pub(super) fn namespaces(&self, index: usize) -> Ref<'_, [Attribute<'d>]> {
        list(&self.namespaces, index, |entries| {
            let node = self.node(index);
            if node.is_element() {
                let declared = node.namespaces().into_iter().filter(|(prefix, _)| *prefix != "xml");
                let all = [("xml", XML_NAMESPACE)].into_iter().chain(declared);
                entries.extend(all.map(|(prefix, value)| Attribute { name: Name::new("", prefix), prefix: "", value }));
            }
        })
    }
}

fn list<'l, 'd>(
    listing: &'l RefCell<Listing<'d>>,
    index: usize,
    fill: impl FnOnce(&mut Vec<Attribute<'d>>),
) -> Ref<'l, [Attribute<'d>]> {
    if listing.borrow().element != Some(index) {
        let mut listing = listing.borrow_mut();
        listing.element = Some(index);
        listing.entries.clear();
        fill(&mut listing.entries);
    }
    Ref::map(listing.borrow(), |listing| listing.entries.as_slice())
}

/// Whether a piece of text stands for a text node: the first of a run that is inside an element and not empty.
pub(super) fn is_text_node(piece: Node<'_>) -> bool {
    piece.previous_sibling().is_none_or(|before| before.kind() != Kind::Text)
        && piece.parent().is_some_and(|parent| parent.is_element())
        && text_run(piece).any(|piece| !piece.text().is_empty())
}
