//! What can be known of an expression without a message: its type, and what it depends on.

use std::iter::once;
use std::sync::Arc;

use super::functions;
use crate::xpath::expr::{Axis, Expr, Form, Function, Predicates, Rank, Reads, Start, Type};

impl Expr {
    pub(in crate::xpath) fn new(mut form: Form) -> Self {
        let (mut reads, mut height) = (form.own_reads(), form.predicates_height());
        for operand in form.operands() {
            reads = reads.min(operand.reads);
            height = height.max(operand.height);
        }
        let steps = if let Form::Path(_, steps) = &form { steps.len() } else { 0 };
        Self { yields: form.yields(), reads, height: height + steps + 1, form }
    }

    /// Spells out the conversion of a node-set, so that a memo keeps the small result and not the nodes.
    pub(super) fn converted(self, wanted: Type) -> Self {
        let function = match (self.yields, wanted) {
            (Type::Nodes, Type::Text) => Function::String,
            (Type::Nodes, Type::Number) => Function::Number,
            (Type::Nodes, Type::Boolean) => Function::Boolean,
            _ => return self,
        };
        Self::new(Form::Call(function, vec![self]))
    }
}

impl Form {
    /// The parts that are evaluated in the same context as the whole, which predicates are not.
    pub(in crate::xpath) fn operands(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Or(all) | Self::And(all) | Self::Union(all) | Self::Call(_, all) => all.iter_mut().collect(),
            Self::Arithmetic(first, rest) => once(&mut **first).chain(rest.iter_mut().map(|(_, next)| next)).collect(),
            Self::Compare(left, _, right) => vec![left, right],
            Self::Negate(one) | Self::Filter(one, _) | Self::Path(Start::Nodes(one), _) => vec![one],
            Self::Memo(one, _) => Arc::get_mut(one).into_iter().collect(),
            Self::Text(_) | Self::Number(_) | Self::Variable(_) | Self::Path(..) => Vec::new(),
        }
    }

    fn yields(&self) -> Type {
        match self {
            Self::Text(_) => Type::Text,
            Self::Number(_) | Self::Arithmetic(..) | Self::Negate(_) => Type::Number,
            Self::Or(_) | Self::And(_) | Self::Compare(..) => Type::Boolean,
            Self::Union(_) | Self::Filter(..) | Self::Path(..) => Type::Nodes,
            Self::Variable(_) => Type::Scalar,
            Self::Call(function, _) => functions::yields(*function),
            Self::Memo(inner, _) => inner.yields,
        }
    }

    fn own_reads(&self) -> Reads {
        match self {
            Self::Call(Function::Position | Function::Last, _) => Reads::Position,
            Self::Call(Function::Lang, _) => Reads::Node,
            Self::Path(Start::Context, steps) => {
                match steps.iter().take_while(|step| step.axis == Axis::Parent).count() {
                    0 => Reads::Node,
                    // A parent step that tests its node reads that parent, whatever follows.
                    levels => {
                        let plain = steps[..levels - 1].iter().take_while(|step| step.passes_all()).count();
                        Reads::Ancestor(plain + 1)
                    }
                }
            }
            _ => Reads::Nothing,
        }
    }

    fn predicates_height(&self) -> usize {
        let height = |predicates: &Predicates| {
            let ranks =
                predicates.ranks.iter().filter_map(|rank| if let Rank::Where(expr) = rank { Some(expr) } else { None });
            predicates.filters.iter().chain(ranks).map(|expr| expr.height).max().unwrap_or(0)
        };
        match self {
            Self::Filter(_, predicates) => height(predicates),
            Self::Path(_, steps) => steps.iter().map(|step| height(&step.predicates)).max().unwrap_or(0),
            _ => 0,
        }
    }
}
