//! Comparisons (section 3.4). One with a node-set is true if it is true of any of its nodes.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashSet;

use super::model::{Model, Place};
use super::{Evaluator, Focus};
use crate::xpath::expr::Comparison::{self, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use crate::xpath::expr::{Expr, Form, Type};
use crate::xpath::value::{Value, parse_number};

impl<'a> Evaluator<'a> {
    pub(super) fn compare(&self, left: &'a Expr, comparison: Comparison, right: &'a Expr, focus: Focus) -> bool {
        let is_memo = |expr: &Expr| matches!(expr.form, Form::Memo(..));
        match (left.yields == Type::Nodes, right.yields == Type::Nodes) {
            (false, false) => compare_values(&self.value(left, focus), comparison, &self.value(right, focus)),
            (true, false) => self.compare_nodes(left, comparison, &self.value(right, focus), focus),
            (false, true) => self.compare_nodes(right, comparison.mirrored(), &self.value(left, focus), focus),
            (true, true) if is_memo(left) && left.reads >= right.reads => self.join(left, comparison, right, focus),
            (true, true) => self.join(right, comparison.mirrored(), left, focus),
        }
    }

    fn compare_nodes(&self, nodes: &'a Expr, comparison: Comparison, value: &Value, focus: Focus) -> bool {
        match (&nodes.form, value) {
            (_, Value::Boolean(_)) => compare_values(&Value::Boolean(self.boolean(nodes, focus)), comparison, value),
            (Form::Memo(inner, slot), _) => self.recall_nodes(inner, *slot, focus).any(&self.model, comparison, value),
            _ => self.any(nodes, focus, &mut |place| {
                compare_values(&Value::Text(self.model.text(place)), comparison, value)
            }),
        }
    }

    /// Indexes the left node-set, and looks up the nodes of the right one.
    fn join(&self, left: &'a Expr, comparison: Comparison, right: &'a Expr, focus: Focus) -> bool {
        let search = |left: &Comparand<'a>| {
            let mut matches = |place| left.any(&self.model, comparison, &Value::Text(self.model.text(place)));
            !left.places.is_empty() && self.any(right, focus, &mut matches)
        };
        match &left.form {
            Form::Memo(inner, slot) => search(&self.recall_nodes(inner, *slot, focus)),
            _ => search(&Comparand::new(self.nodes(left, focus))),
        }
    }
}

/// A node-set that is compared with many values, each in about constant time.
pub(super) struct Comparand<'a> {
    pub places: Vec<Place>,
    only: OnceCell<Value<'a>>,
    texts: OnceCell<HashSet<Cow<'a, str>>>,
    /// Ascending, without NaN.
    numbers: OnceCell<Vec<f64>>,
}

impl<'a> Comparand<'a> {
    pub fn new(places: Vec<Place>) -> Self {
        Self { places, only: OnceCell::new(), texts: OnceCell::new(), numbers: OnceCell::new() }
    }

    /// Whether any node compares so with a string or a number.
    fn any(&self, model: &Model<'a>, comparison: Comparison, value: &Value) -> bool {
        if let [only] = self.places[..] {
            return compare_values(self.only.get_or_init(|| Value::Text(model.text(only))), comparison, value);
        }
        if let (Value::Text(text), Equal | NotEqual) = (value, comparison) {
            let texts = self.texts.get_or_init(|| self.places.iter().map(|place| model.text(*place)).collect());
            let found = texts.contains(text.as_ref());
            return if comparison == Equal { found } else { texts.len() > usize::from(found) };
        }
        let (numbers, number) = (self.numbers(model), value.number());
        let holds = |own: Option<&f64>| own.is_some_and(|own| compare_numbers(*own, comparison, number));
        match comparison {
            Equal => holds(numbers.get(numbers.partition_point(|own| *own < number))),
            // A node that is not a number differs from every number.
            NotEqual => numbers.len() < self.places.len() || holds(numbers.first()) || holds(numbers.last()),
            Less | LessOrEqual => holds(numbers.first()),
            Greater | GreaterOrEqual => holds(numbers.last()),
        }
    }

    fn numbers(&self, model: &Model<'a>) -> &[f64] {
        self.numbers.get_or_init(|| {
            let all = self.places.iter().map(|place| parse_number(&model.text(*place)));
            let mut numbers: Vec<f64> = all.filter(|number| !number.is_nan()).collect();
            numbers.sort_unstable_by(f64::total_cmp);
            numbers
        })
    }
}

fn compare_values(left: &Value, comparison: Comparison, right: &Value) -> bool {
    match (left, comparison, right) {
        (Value::Boolean(_), Equal | NotEqual, _) | (_, Equal | NotEqual, Value::Boolean(_)) => {
            (left.boolean() == right.boolean()) == (comparison == Equal)
        }
        (Value::Text(left), Equal | NotEqual, Value::Text(right)) => (left == right) == (comparison == Equal),
        _ => compare_numbers(left.number(), comparison, right.number()),
    }
}

fn compare_numbers(left: f64, comparison: Comparison, right: f64) -> bool {
    match comparison {
        Equal => left == right,
        NotEqual => left != right,
        Less => left < right,
        LessOrEqual => left <= right,
        Greater => left > right,
        GreaterOrEqual => left >= right,
    }
}
