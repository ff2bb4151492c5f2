//! The values of those parts of predicates that are the same for many nodes.

use std::cell::RefCell;
use std::rc::Rc;

use super::compare::Comparand;
use super::model::Place;
use super::{Evaluator, Focus};
use crate::xpath::expr::{Expr, Reads};
use crate::xpath::value::Value;

/// A result, and the ancestor that it holds for. One is enough, since siblings are judged one after another.
type Kept<T> = RefCell<Option<(Option<Place>, T)>>;

#[derive(Default)]
pub(super) struct Memo<'a> {
    value: Kept<Value<'a>>,
    nodes: Kept<Rc<Comparand<'a>>>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn recall_value(&self, expr: &'a Expr, slot: usize, focus: Focus) -> Value<'a> {
        self.recall(&self.memos[slot].value, expr.reads, focus, || self.value(expr, focus))
    }

    pub(super) fn recall_nodes(&self, expr: &'a Expr, slot: usize, focus: Focus) -> Rc<Comparand<'a>> {
        self.recall(&self.memos[slot].nodes, expr.reads, focus, || Comparand::new(self.nodes(expr, focus)).into())
    }

    fn recall<T: Clone>(&self, kept: &Kept<T>, reads: Reads, focus: Focus, evaluate: impl FnOnce() -> T) -> T {
        let ancestor = match reads {
            Reads::Ancestor(levels) => (0..levels).try_fold(focus.place, |place, _| self.model.parent(place)),
            _ => None,
        };
        if let Some((own, result)) = &*kept.borrow()
            && *own == ancestor
        {
            return result.clone();
        }
        let result = evaluate();
        kept.replace(Some((ancestor, result.clone())));
        result
    }
}
