//! The compiled form of an expression.

use std::sync::Arc;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Type {
    Nodes,
    Text,
    Number,
    Boolean,
    /// A variable: text, a number or a boolean.
    Scalar,
}

pub(super) struct Expr {
    pub form: Form,
    pub yields: Type,
    pub reads: Reads,
    /// How deep evaluation can recurse.
    pub height: usize,
}

/// The part of the context that a value depends on, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reads {
    /// The position or the size, and perhaps the node.
    Position,
    Node,
    /// Only the node this many levels above the context node.
    Ancestor(usize),
    Nothing,
}

pub(super) enum Form {
    Text(String),
    Number(f64),
    Variable(String),
    // Chains are lists, so that a thousand alternatives take no more stack than two.
    Or(Vec<Expr>),
    And(Vec<Expr>),
    Union(Vec<Expr>),
    Arithmetic(Box<Expr>, Vec<(Arithmetic, Expr)>),
    Compare(Box<Expr>, Comparison, Box<Expr>),
    Negate(Box<Expr>),
    Call(Function, Vec<Expr>),
    Filter(Box<Expr>, Predicates),
    Path(Start, Vec<Step>),
    /// A part of a predicate that is the same for many nodes, and the slot in which its value is kept.
    Memo(Arc<Expr>, usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// The comparison that says the same of swapped operands.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    Last,
    Position,
    Count,
    Id,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
    Header,
}

pub(super) enum Start {
    Root,
    Context,
    Nodes(Box<Expr>),
}

pub(super) struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Predicates,
    /// For `//a[1]`: the axis is `Descendant`, but positions count among the children of each parent.
    pub ranks_siblings: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

impl Axis {
    pub fn is_reverse(self) -> bool {
        matches!(self, Self::Ancestor | Self::AncestorOrSelf | Self::Preceding | Self::PrecedingSibling)
    }

    /// Whether two nodes can reach the same node along it.
    pub fn converges(self) -> bool {
        !matches!(self, Self::Child | Self::Attribute | Self::Namespace | Self::Itself)
    }
}

pub(super) enum Test {
    Node,
    Text,
    Comment,
    Instruction(Option<String>),
    /// `*`
    AnyName,
    /// `prefix:*`
    AnyIn(Uri),
    Name(Uri, String),
}

pub(super) enum Uri {
    Fixed(String),
    /// That of the message's own envelope.
    Soap,
}

#[derive(Default)]
pub(super) struct Predicates {
    /// The leading predicates that read no position, and so can judge a node alone.
    pub filters: Vec<Expr>,
    /// All from the first that reads a position.
    pub ranks: Vec<Rank>,
}

pub(super) enum Rank {
    /// `[3]`; never 0.
    At(usize),
    /// `[position() <= 3]`
    UpTo(usize),
    /// `[last()]`
    Last,
    Where(Expr),
}

impl Predicates {
    pub fn is_empty(&self) -> bool {
        self.filters.is_empty() && self.ranks.is_empty()
    }
}
