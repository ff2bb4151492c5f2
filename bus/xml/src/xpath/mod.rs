//! XPath 1.0: an expression is compiled once, at load, and then evaluated over the tree of each message.
//!
//! Variables hold no node-sets, so every misuse of a type is found by [`XPath::compile`] and evaluation cannot fail.
//! Section numbers in this module are those of the XPath 1.0 recommendation.

mod compile;
mod evaluate;
mod expr;
mod item;
mod sweep;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

pub use item::{Item, Namespace};
pub use sweep::{Sweep, Sweeping};
pub use value::Scalar;

use crate::Node;
use evaluate::{Clock, Evaluator, Focus, Model};
use expr::{Expr, Type};

/// What an expression can ask about the message, beside its tree.
pub trait Environment {
    /// What the prefix `soap` stands for, unless the configuration binds it.
    fn soap_namespace(&self) -> &str;
    /// The value of `$name`. A variable that is not set is the empty string.
    fn variable(&self, name: &str) -> Option<Scalar>;
    /// The value of `header(name)`. A header that is not there is the empty string.
    fn header(&self, name: &str) -> Option<String>;
}

/// Why a text is not an expression that can be evaluated.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message} (at character {})", offset + 1)]
pub struct SyntaxError {
    /// Characters before the mistake.
    pub offset: usize,
    pub message: String,
    /// Set when the mistake is a prefix that nothing binds.
    pub unknown_prefix: Option<String>,
}

impl SyntaxError {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), unknown_prefix: None }
    }
}

/// A compiled expression.
pub struct XPath {
    source: String,
    expr: Expr,
    variables: BTreeSet<String>,
    /// How many [`expr::Form::Memo`] parts `expr` has.
    memos: usize,
}

impl XPath {
    /// The prefix `xml` is always bound. So is `soap`: unless `prefixes` has it, to [`Environment::soap_namespace`].
    pub fn compile(source: &str, prefixes: &BTreeMap<String, String>) -> Result<Self, SyntaxError> {
        compile::compile(source, prefixes)
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The names of the variables that the expression reads, each once, without the `$`.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(String::as_str)
    }

    /// Whether the result is a node-set.
    pub fn selects_nodes(&self) -> bool {
        self.expr.yields == Type::Nodes
    }

    /// The selected nodes in document order; none if the result is not a node-set.
    pub fn select<'d>(&self, context: Node<'d>, env: &dyn Environment) -> Vec<Item<'d>> {
        if !self.selects_nodes() {
            return Vec::new();
        }
        let places = self.evaluator(context, env).nodes(&self.expr, Focus::on(context));
        let model = Model::new(context.document());
        places.into_iter().map(|place| model.item(place)).collect()
    }

    /// The result, converted as by `boolean()`.
    pub fn boolean(&self, context: Node<'_>, env: &dyn Environment) -> bool {
        self.evaluator(context, env).boolean(&self.expr, Focus::on(context))
    }

    /// Like [`XPath::boolean`], but gives up after about `time`, or once it has made far more text than the
    /// document has.
    pub fn boolean_within(&self, time: Duration, context: Node<'_>, env: &dyn Environment) -> Option<bool> {
        let mut evaluator = self.evaluator(context, env);
        evaluator.clock = Some(Clock::new(time, context.document().text().len()));
        let truth = evaluator.boolean(&self.expr, Focus::on(context));
        evaluator.clock.is_some_and(|clock| !clock.has_run_out()).then_some(truth)
    }

    /// The result, converted as by `string()`.
    pub fn string(&self, context: Node<'_>, env: &dyn Environment) -> String {
        self.evaluator(context, env).string(&self.expr, Focus::on(context)).into_owned()
    }

    /// The result, converted as by `number()`.
    pub fn number(&self, context: Node<'_>, env: &dyn Environment) -> f64 {
        self.evaluator(context, env).number(&self.expr, Focus::on(context))
    }

    /// The result in its own type. A node-set gives its string value.
    pub fn scalar(&self, context: Node<'_>, env: &dyn Environment) -> Scalar {
        self.evaluator(context, env).value(&self.expr, Focus::on(context)).into()
    }

    fn evaluator<'a>(&self, context: Node<'a>, env: &'a dyn Environment) -> Evaluator<'a> {
        Evaluator::new(context.document(), env, self.memos)
    }
}

impl fmt::Debug for XPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("XPath").field(&self.source).finish()
    }
}
