//! A place in a document's tree, and the part of the text it came from.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::iter::successors;
use std::ops::Range;

use uppsala::NodeKindTag;

use crate::document::Tree;
use crate::{Document, Name, WHITESPACE, XML_NAMESPACE, error, tag};

/// Names a node without borrowing its document. Ids ascend in document order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(pub(crate) uppsala::NodeId);

impl NodeId {
    pub fn index(self) -> usize {
        self.0.index()
    }

    pub(crate) fn from_index(index: usize) -> Self {
        Self(uppsala::NodeId::new(index))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Root,
    Element,
    /// Character data or one CDATA section. Several can be adjacent.
    Text,
    Comment,
    ProcessingInstruction,
}

/// An attribute, with its value unescaped. Namespace declarations are not attributes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attribute<'d> {
    pub name: Name<'d>,
    pub prefix: &'d str,
    pub value: &'d str,
}

#[derive(Clone, Copy)]
pub struct Node<'d> {
    document: &'d Document,
    id: uppsala::NodeId,
}

impl<'d> Node<'d> {
    pub(crate) fn new(document: &'d Document, id: NodeId) -> Self {
        Self { document, id: id.0 }
    }

    fn tree(&self) -> &'d Tree<'d> {
        self.document.tree()
    }

    fn at(&self, id: Option<uppsala::NodeId>) -> Option<Self> {
        id.map(|id| Self { document: self.document, id })
    }

    pub fn id(&self) -> NodeId {
        NodeId(self.id)
    }

    pub fn document(&self) -> &'d Document {
        self.document
    }

    pub fn kind(&self) -> Kind {
        match self.tree().node_kind_tag_of(self.id) {
            Some(NodeKindTag::Element) => Kind::Element,
            Some(NodeKindTag::Text | NodeKindTag::CData) => Kind::Text,
            Some(NodeKindTag::Comment) => Kind::Comment,
            Some(NodeKindTag::ProcessingInstruction) => Kind::ProcessingInstruction,
            _ => Kind::Root,
        }
    }

    pub fn is_element(&self) -> bool {
        self.kind() == Kind::Element
    }

    /// An element's name, or a processing instruction's target; empty for other nodes.
    pub fn name(&self) -> Name<'d> {
        match self.tree().element_qname_parts(self.id) {
            Some((namespace, _, local)) => Name::new(namespace.unwrap_or(""), local),
            None => Name::new("", self.tree().pi_parts(self.id).map_or("", |(target, _)| target)),
        }
    }

    pub fn prefix(&self) -> &'d str {
        self.tree().element_qname_parts(self.id).and_then(|(_, prefix, _)| prefix).unwrap_or("")
    }

    /// Whether this is an element of that name.
    #[inline]
    pub fn is(&self, namespace: &str, local: &str) -> bool {
        let parts = self.tree().element_ns_id_and_local(self.id);
        parts.is_some_and(|(_, own_namespace, own)| {
            Name::new(own_namespace.unwrap_or(""), own) == Name::new(namespace, local)
        })
    }

    pub fn parent(&self) -> Option<Self> {
        self.at(self.tree().parent(self.id))
    }

    pub fn first_child(&self) -> Option<Self> {
        self.at(self.tree().first_child(self.id))
    }

    pub fn last_child(&self) -> Option<Self> {
        self.at(self.tree().last_child(self.id))
    }

    pub fn next_sibling(&self) -> Option<Self> {
        self.at(self.tree().next_sibling(self.id))
    }

    pub fn previous_sibling(&self) -> Option<Self> {
        self.at(self.tree().previous_sibling(self.id))
    }

    /// This node, then each node above it.
    pub fn ancestors_or_self(&self) -> impl Iterator<Item = Self> + use<'d> {
        successors(Some(*self), Self::parent)
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + Clone + use<'d> {
        successors(self.first_child(), Self::next_sibling)
    }

    /// The children that are elements.
    pub fn elements(&self) -> impl Iterator<Item = Self> + Clone + use<'d> {
        self.children().filter(Self::is_element)
    }

    /// The first child element of that name.
    pub fn child(&self, namespace: &str, local: &str) -> Option<Self> {
        self.children().find(|child| child.is(namespace, local))
    }

    /// Every node below this one, in document order.
    pub fn descendants(&self) -> impl Iterator<Item = Self> + use<'d> {
        let document = self.document;
        (self.id.index() + 1..self.subtree_end()).map(move |index| Self { document, id: uppsala::NodeId::new(index) })
    }

    /// The index after those of this node and all below it.
    pub(crate) fn subtree_end(&self) -> usize {
        successors(Some(*self), Self::last_child).last().map_or(0, |node| node.id.index()) + 1
    }

    /// The value of an attribute in no namespace.
    pub fn attribute(&self, local: &str) -> Option<&'d str> {
        self.tree().get_attribute_exact(self.id, None, local)
    }

    pub fn attribute_in(&self, namespace: &str, local: &str) -> Option<&'d str> {
        self.tree().get_attribute_exact(self.id, Some(namespace).filter(|uri| !uri.is_empty()), local)
    }

    /// The attributes, in the order they are written.
    pub fn attributes(&self) -> Vec<Attribute<'d>> {
        let mut all = Vec::new();
        self.for_each_attribute(|attribute| all.push(attribute));
        all
    }

    pub(crate) fn for_each_attribute(&self, mut visit: impl FnMut(Attribute<'d>)) {
        self.tree().for_each_attribute_full(self.id, |namespace, prefix, local, value| {
            visit(Attribute { name: Name::new(namespace.unwrap_or(""), local), prefix: prefix.unwrap_or(""), value });
        });
    }

    /// The (prefix, namespace) pairs declared on this element. The default namespace has the empty prefix.
    pub fn declarations(&self) -> Vec<(&'d str, &'d str)> {
        let mut all = Vec::new();
        self.tree().for_each_ns_decl(self.id, |prefix, namespace| all.push((prefix, namespace)));
        all
    }

    /// The (prefix, namespace) pairs in scope, innermost first, without the implicit `xml`.
    pub fn namespaces(&self) -> Vec<(&'d str, &'d str)> {
        let mut seen = BTreeSet::new();
        let declared = self.ancestors_or_self().flat_map(|node| node.declarations());
        declared.filter(|(prefix, namespace)| seen.insert(*prefix) && !namespace.is_empty()).collect()
    }

    /// The namespace that `prefix` stands for here. The empty prefix always resolves, if only to no namespace.
    pub fn resolve_prefix(&self, prefix: &str) -> Option<&'d str> {
        let mut declared = self.ancestors_or_self().flat_map(|node| node.declarations());
        declared.find(|(own, _)| *own == prefix).map(|(_, namespace)| namespace).or(match prefix {
            "" => Some(""),
            "xml" => Some(XML_NAMESPACE),
            _ => None,
        })
    }

    /// `stem` with the lowest number that makes it a prefix which is not bound here.
    pub fn unused_prefix(&self, stem: &str) -> String {
        let mut prefixes = (0..).map(|number| format!("{stem}{number}"));
        prefixes.find(|prefix| self.resolve_prefix(prefix).is_none()).expect("numbers do not run out")
    }

    /// Expands a qualified name that stands in this element's text or attributes.
    pub fn resolve<'n>(&self, qualified: &'n str) -> Option<Name<'n>>
    where
        'd: 'n,
    {
        let qualified = qualified.trim_matches(WHITESPACE);
        let (prefix, local) = qualified.split_once(':').unwrap_or(("", qualified));
        Some(Name::new(self.resolve_prefix(prefix)?, local))
    }

    /// The node's own unescaped content, or for an element or the root all the text below it.
    pub fn text(&self) -> Cow<'d, str> {
        let tree = self.tree();
        match self.kind() {
            Kind::Text => tree.text_content(self.id).unwrap_or("").into(),
            Kind::Comment => tree.comment_text(self.id).unwrap_or("").into(),
            Kind::ProcessingInstruction => tree.pi_parts(self.id).and_then(|(_, data)| data).unwrap_or("").into(),
            Kind::Element | Kind::Root => {
                let only_child = tree.first_child(self.id).filter(|child| tree.next_sibling(*child).is_none());
                if let Some(text) = only_child.and_then(|child| tree.text_content(child)) {
                    return text.into();
                }
                let pieces = self.descendants().filter_map(|node| tree.text_content(node.id));
                pieces.fold(Cow::Borrowed(""), |all, piece| all + piece)
            }
        }
    }

    /// Where the node is written in [`Document::text`], tags included.
    pub fn range(&self) -> Range<usize> {
        match self.kind() {
            Kind::Root => 0..self.document.text().len(),
            _ => self.tree().node_range(self.id).expect("a parsed node has a range"),
        }
    }

    /// The node as it is written.
    pub fn source(&self) -> &'d str {
        &self.document.text()[self.range()]
    }

    /// The line on which the node starts, from 1. Takes time linear in its offset.
    pub fn line(&self) -> usize {
        error::line_at(self.document.text(), self.range().start)
    }

    /// An element's name as it is written, with its prefix.
    pub fn tag_name(&self) -> &'d str {
        let source = self.source();
        &source[1..tag::name_end(source.as_bytes(), 0)]
    }

    /// What stands between an element's tags; `None` when it is written as `<a/>`.
    pub fn content_range(&self) -> Option<Range<usize>> {
        let (text, range) = (self.document.text().as_bytes(), self.range());
        let start = tag::end(text, range.start);
        memchr::memrchr(b'<', &text[start..range.end]).map(|end| start..start + end)
    }

    /// Where an attribute (or, with the prefix `xmlns`, a declaration) is written: whole, and between its quotes.
    pub(crate) fn locate(&self, prefix: &str, local: &str) -> Option<(Range<usize>, Range<usize>)> {
        let text = self.document.text();
        let found = tag::attributes(text.as_bytes(), self.range().start).find(|found| {
            let name = &text[found.name.clone()];
            name.split_once(':').unwrap_or(("", name)) == (prefix, local)
        })?;
        Some((found.name.start..found.value.end + 1, found.value))
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.document, other.document)
    }
}

impl Eq for Node<'_> {}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}#{}({})", self.kind(), self.id.index(), self.name())
    }
}
