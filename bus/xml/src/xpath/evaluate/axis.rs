//! The nodes along an axis (section 2.2) that pass a node test (section 2.3), nearest first.

use std::ops::Range;

use super::Evaluator;
use super::model::{Model, Part, Place, is_text_node};
use crate::document::Found;
use crate::xpath::expr::{Axis, Test, Uri};
use crate::{Kind, Name, Node};

pub(super) struct Walk<'w, 'a> {
    model: &'w Model<'a>,
    matcher: Matcher<'a>,
    /// The context node, on an axis that starts with it.
    own: Option<Place>,
    way: Way<'a>,
}

enum Way<'a> {
    Nowhere,
    /// Indices ascend in document order, so a subtree or all that follows one is a range.
    Scan(Range<usize>),
    ScanForName(Found<'a>),
    /// Back from `index`, leaving out `ancestor` and those above it.
    ScanBack {
        index: usize,
        ancestor: Option<Node<'a>>,
    },
    Right(Option<Node<'a>>),
    Left(Option<Node<'a>>),
    Up(Option<Node<'a>>),
    Parts {
        element: usize,
        part: fn(u32) -> Part,
        remaining: Range<u32>,
    },
}

/// A node test whose prefix is resolved for this message.
#[derive(Clone, Copy)]
struct Matcher<'a> {
    test: &'a Test,
    namespace: &'a str,
}

impl<'a> Evaluator<'a> {
    pub(super) fn walk(&self, axis: Axis, test: &'a Test, from: Place) -> Walk<'_, 'a> {
        let (model, matcher) = (&self.model, self.matcher(test));
        let (node, element) = (model.node(from.index), from.index);
        let parts = |part, count: usize| Way::Parts { element, part, remaining: 0..count as u32 };
        let scan = |indices| match test {
            Test::Name(_, local) => {
                Way::ScanForName(node.document().find_all(Name::new(matcher.namespace, local), indices))
            }
            _ => Way::Scan(indices),
        };
        let way = match axis {
            _ if self.is_late() => Way::Nowhere,
            Axis::Itself | Axis::Parent => Way::Nowhere,
            Axis::Ancestor | Axis::AncestorOrSelf => Way::Up(model.parent(from).map(|parent| model.node(parent.index))),
            Axis::Following => scan(model.end(from)..model.root().subtree_end()),
            Axis::Preceding => Way::ScanBack { index: from.index, ancestor: node.parent() },
            _ if !from.is_in_tree() => Way::Nowhere,
            Axis::Child => Way::Right(node.first_child()),
            Axis::Descendant | Axis::DescendantOrSelf => scan(from.index + 1..node.subtree_end()),
            Axis::FollowingSibling => Way::Right(node.next_sibling()),
            Axis::PrecedingSibling => Way::Left(node.previous_sibling()),
            Axis::Attribute => parts(Part::Attribute, model.attributes(element).len()),
            Axis::Namespace => parts(Part::Namespace, model.namespaces(element).len()),
        };
        let own = match axis {
            Axis::Itself | Axis::AncestorOrSelf | Axis::DescendantOrSelf => Some(from),
            Axis::Parent => model.parent(from),
            _ => None,
        };
        Walk { model, matcher, own, way }
    }

    /// Whether a node of the tree with one of these indices passes `test`.
    pub(super) fn occurs(&self, test: &'a Test, mut indices: Range<usize>) -> bool {
        let matcher = self.matcher(test);
        indices.any(|index| matcher.node(self.model.node(index)))
    }

    fn matcher(&self, test: &'a Test) -> Matcher<'a> {
        let namespace = match test {
            Test::Name(Uri::Soap, _) | Test::AnyIn(Uri::Soap) => self.env.soap_namespace(),
            Test::Name(Uri::Fixed(uri), _) | Test::AnyIn(Uri::Fixed(uri)) => uri,
            _ => "",
        };
        Matcher { test, namespace }
    }
}

impl<'a> Iterator for Walk<'_, 'a> {
    type Item = Place;

    fn next(&mut self) -> Option<Place> {
        let (model, matcher) = (self.model, self.matcher);
        if let Some(own) = self.own.take() {
            // Names select elements on these axes, so only `node()` passes an attribute or a namespace.
            let passes =
                if own.is_in_tree() { matcher.node(model.node(own.index)) } else { matches!(matcher.test, Test::Node) };
            if passes {
                return Some(own);
            }
        }
        match &mut self.way {
            Way::Nowhere => None,
            Way::Scan(indices) => indices.find(|index| matcher.node(model.node(*index))).map(Place::at),
            Way::ScanForName(found) => found.next().map(Place::at),
            Way::ScanBack { index, ancestor } => loop {
                *index = index.checked_sub(1)?;
                let node = model.node(*index);
                if *ancestor == Some(node) {
                    *ancestor = node.parent();
                } else if matcher.node(node) {
                    return Some(Place::of(node));
                }
            },
            Way::Right(next) => matcher.follow(next, Node::next_sibling),
            Way::Left(next) => matcher.follow(next, Node::previous_sibling),
            Way::Up(next) => matcher.follow(next, Node::parent),
            Way::Parts { element, part, remaining } => remaining
                .map(|nth| Place { index: *element, part: part(nth) })
                .find(|place| matcher.part(model.name(*place))),
        }
    }
}

impl<'a> Matcher<'a> {
    fn follow(self, next: &mut Option<Node<'a>>, link: impl Fn(&Node<'a>) -> Option<Node<'a>>) -> Option<Place> {
        loop {
            let node = (*next)?;
            *next = link(&node);
            if self.node(node) {
                return Some(Place::of(node));
            }
        }
    }

    #[inline]
    fn node(self, node: Node<'_>) -> bool {
        match self.test {
            Test::Name(_, local) => node.is(self.namespace, local),
            Test::AnyName => node.is_element(),
            Test::AnyIn(_) => node.is_element() && node.name().namespace == self.namespace,
            Test::Node => node.kind() != Kind::Text || is_text_node(node),
            Test::Text => node.kind() == Kind::Text && is_text_node(node),
            Test::Comment => node.kind() == Kind::Comment,
            Test::Instruction(target) => {
                node.kind() == Kind::ProcessingInstruction
                    && target.as_ref().is_none_or(|target| node.name().local == target)
            }
        }
    }

    /// For an attribute or a namespace, on its own axis.
    fn part(self, name: Name<'_>) -> bool {
        match self.test {
            Test::Name(_, local) => name == Name::new(self.namespace, local),
            Test::AnyIn(_) => name.namespace == self.namespace,
            Test::AnyName | Test::Node => true,
            Test::Text | Test::Comment | Test::Instruction(_) => false,
        }
    }
}
