//! Our tree as the events that a parser would give. It runs for each node of a message, so it asks the tree directly.

use crate::{Attribute, Name, Node, NodeId};

pub(crate) enum Event<'d> {
    Start(Tag<'d>),
    End,
    /// Several can be adjacent.
    Text(&'d str),
    /// A comment or a processing instruction.
    Aside(Node<'d>),
}

pub(crate) struct Tag<'d> {
    pub element: Node<'d>,
    pub name: Name<'d>,
    pub prefix: &'d str,
}

impl<'d> Tag<'d> {
    #[inline]
    pub fn declarations(&self) -> Vec<(&'d str, &'d str)> {
        let any = self.element.document().tree().has_own_ns_decls(self.element.id().0);
        if any { self.element.declarations() } else { Vec::new() }
    }

    #[inline]
    pub fn attributes(&self) -> Vec<Attribute<'d>> {
        let any = self.element.document().tree().has_attributes(self.element.id().0);
        if any { self.element.attributes() } else { Vec::new() }
    }
}

/// The content of a node, in document order and without recursion.
pub(crate) struct Walk<'d> {
    top: Node<'d>,
    open: uppsala::NodeId,
    next: Option<uppsala::NodeId>,
}

impl<'d> Walk<'d> {
    pub fn inside(top: Node<'d>) -> Self {
        Self { top, open: top.id().0, next: top.first_child().map(|child| child.id().0) }
    }

    /// The innermost node that has started and not ended.
    pub fn open(&self) -> Node<'d> {
        self.top.document().node(NodeId(self.open))
    }

    /// Passes over the rest of the innermost open element, its end included.
    #[inline]
    pub fn leave(&mut self) {
        let tree = self.top.document().tree();
        self.next = tree.next_sibling(self.open);
        self.open = tree.parent(self.open).unwrap_or(self.top.id().0);
    }
}

impl<'d> Iterator for Walk<'d> {
    type Item = Event<'d>;

    #[inline(always)]
    fn next(&mut self) -> Option<Event<'d>> {
        let Some(id) = self.next else {
            return (self.open != self.top.id().0).then(|| {
                self.leave();
                Event::End
            });
        };
        let document = self.top.document();
        let (tree, node) = (document.tree(), document.node(NodeId(id)));
        if let Some((namespace, prefix, local)) = tree.element_qname_parts(id) {
            (self.open, self.next) = (id, tree.first_child(id));
            let name = Name::new(namespace.unwrap_or(""), local);
            return Some(Event::Start(Tag { element: node, name, prefix: prefix.unwrap_or("") }));
        }
        self.next = tree.next_sibling(id);
        Some(tree.text_content(id).map_or(Event::Aside(node), Event::Text))
    }
}
