//! An instance's named data, and evaluating expressions with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wsmb_pipeline::{Bindings, Code, Failure, Message};
use wsmb_xml::escape_text;
use wsmb_xml::xpath::{Environment, Item, Scalar, XPath};

use crate::formula::{Body, Formula, Prefixes, lone_variable};

pub(crate) const ROUND: &str = "round";

/// By their keys; see [`Step::key`](crate::plan::Step::key).
pub(crate) type Data = BTreeMap<String, Value>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Value {
    Text(String),
    /// As text, since JSON has no NaN or infinity.
    Number(String),
    Boolean(bool),
    /// Well-formed elements, each with its namespaces.
    Xml(String),
    /// The task with this number was done, but left no reply to take it from.
    Missing {
        of: i64,
        is_xml: bool,
    },
}

impl From<Scalar> for Value {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Text(text) => Self::Text(text),
            Scalar::Number(number) => Self::Number(number.to_string()),
            Scalar::Boolean(truth) => Self::Boolean(truth),
        }
    }
}

impl Value {
    pub fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Text(text) => Some(Scalar::Text(text.clone())),
            Self::Number(number) => Some(Scalar::Number(number.parse().unwrap_or(f64::NAN))),
            Self::Boolean(truth) => Some(Scalar::Boolean(*truth)),
            Self::Xml(_) | Self::Missing { .. } => None,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number(text) | Self::Xml(text) => text,
            Self::Boolean(_) | Self::Missing { .. } => "",
        }
    }
}

pub(crate) fn size(data: &Data) -> usize {
    data.iter().map(|(key, value)| key.len() + value.text().len()).sum()
}

/// What keeps an expression from having a value.
#[derive(Debug)]
pub(crate) enum Snag {
    /// The keys of data that an operator has to give.
    Missing(Vec<String>),
    Failed(Failure),
}

impl From<Failure> for Snag {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// What an expression sees.
#[derive(Clone, Copy)]
pub(crate) struct View<'v> {
    pub message: &'v Message,
    pub prefixes: &'v Prefixes,
    pub data: &'v Data,
    pub scope: &'v str,
    pub round: Option<usize>,
}

struct Bound<'v>(View<'v>, Bindings<'v>);

impl Environment for Bound<'_> {
    fn soap_namespace(&self) -> &str {
        self.1.soap_namespace()
    }

    fn variable(&self, name: &str) -> Option<Scalar> {
        match self.0.round.filter(|_| name == ROUND) {
            Some(round) => Some(Scalar::Number(round as f64)),
            None => self.0.get(name).map_or_else(|| self.1.variable(name), Value::scalar),
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        self.1.header(name)
    }
}

impl<'v> View<'v> {
    pub fn get(self, name: &str) -> Option<&'v Value> {
        self.data.get(&format!("{}{name}", self.scope))
    }

    pub fn need<'n>(self, names: impl IntoIterator<Item = &'n str>) -> Result<(), Snag> {
        let missing = names.into_iter().filter(|name| matches!(self.get(name), Some(Value::Missing { .. })));
        let keys: Vec<_> = missing.map(|name| format!("{}{name}", self.scope)).collect();
        if keys.is_empty() { Ok(()) } else { Err(Snag::Missing(keys)) }
    }

    fn bind(self, xpath: &XPath) -> Result<Bound<'v>, Snag> {
        self.need(xpath.variables())?;
        Ok(Bound(self, Bindings::of(self.message)?))
    }

    pub fn holds(self, formula: &Formula) -> Result<bool, Snag> {
        let xpath = formula.xpath(self.prefixes)?;
        self.bind(xpath).map(|bound| xpath.boolean(bound.1.root(), &bound))
    }

    pub fn value(self, formula: &Formula) -> Result<Value, Snag> {
        let xpath = formula.xpath(self.prefixes)?;
        self.bind(xpath).map(|bound| xpath.scalar(bound.1.root(), &bound).into())
    }

    /// Markup that means the same wherever it stands. What is no element becomes text.
    pub fn markup(self, xpath: &XPath) -> Result<String, Snag> {
        let bound = self.bind(xpath)?;
        if let Some(Value::Xml(markup)) = lone_variable(xpath).and_then(|name| self.get(name)) {
            return Ok(markup.clone());
        }
        let references: Vec<_> = self.message.envelope()?.attachment_references().map(|(at, _)| at).collect();
        let mut markup = String::new();
        for item in xpath.select(bound.1.root(), &bound) {
            match item {
                Item::Node(node) if references.iter().any(|at| node.range().contains(at)) => {
                    return Err(Failure::new(Code::StepFailed, "what is to be copied refers to an attachment").into());
                }
                Item::Node(node) if node.is_element() => markup += &node.lift(&[("", "\0")]),
                other => markup += &escape_text(&other.text()),
            }
            self.message.bounds().check_size(markup.len())?;
        }
        Ok(markup)
    }

    pub fn fill(self, body: &Body) -> Result<String, Snag> {
        let template = body.template(self.prefixes)?;
        self.need(template.gaps().flat_map(|gap| gap.value.variables()))?;
        template.fill(self.message.bounds(), |gap| match gap.takes_markup {
            true => self.markup(&gap.value),
            false => self.bind(&gap.value).map(|bound| gap.value.string(bound.1.root(), &bound)),
        })
    }

    /// The data of its scope, for the expressions of a destination.
    pub fn variables(self) -> Vec<(Arc<str>, Scalar)> {
        let own = self.data.iter().filter_map(|(key, value)| {
            let name = key.strip_prefix(self.scope).filter(|name| !name.contains('/'))?;
            Some((name.into(), value.scalar()?))
        });
        own.chain(self.round.map(|round| (ROUND.into(), Scalar::Number(round as f64)))).collect()
    }
}
