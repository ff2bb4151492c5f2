//! What a script can do with its message.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use rhai::{Array, Dynamic, Engine, INT};
use rust_decimal::Decimal;
use wsmb_pipeline::{Bindings, Code, Expression, Failure, Flow, Message, Outcome, Targets};
use wsmb_xml::xpath::{Environment, Item, Scalar, XPath};
use wsmb_xml::{Edits, Node, NodeId};

use super::literals::Literals;
use super::sandbox::{Fallible, stop};
use crate::set::set_text;

/// The whole numbers up to this are exact in XPath.
const EXACT: u64 = 1 << 53;

thread_local! {
    /// Rhai's functions see no variables of their caller, so the message cannot be one.
    pub static RUN: RefCell<Option<Run>> = const { RefCell::new(None) };
}

/// One script's work on one message.
pub struct Run {
    literals: Arc<Literals>,
    message: Message,
    /// They are made together at the end, since each would mean parsing the message again.
    texts: HashMap<Spot, String>,
    route: Option<Targets>,
    /// Present once the script has decided the message's fate.
    pub end: Option<Result<End, Failure>>,
}

pub enum End {
    Discard,
    /// With the reply that is written so.
    Respond(String),
}

/// A node, or an element's attribute by its index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spot(NodeId, Option<usize>);

impl Spot {
    fn of(item: &Item<'_>) -> Option<Self> {
        match item {
            Item::Node(node) => Some(Self(node.id(), None)),
            Item::Attribute(node, own) => {
                Some(Self(node.id(), node.attributes().iter().position(|other| other.name == own.name)))
            }
            Item::Namespace(..) => None,
        }
    }
}

fn misuse(cause: &str) -> Failure {
    super::failed(cause.to_owned())
}

fn known<'l, T>(all: &'l HashMap<String, T>, key: &str) -> Result<&'l T, Failure> {
    all.get(key).ok_or_else(|| misuse("a path or a name was not written out in quotes"))
}

impl Run {
    pub fn new(literals: Arc<Literals>, message: Message) -> Self {
        Self { literals, message, texts: HashMap::new(), route: None, end: None }
    }

    pub fn finish(self) -> Result<Flow, Failure> {
        let reply = match self.end.transpose()? {
            Some(End::Discard) => return Ok(Flow::Done(Outcome::Dropped)),
            Some(End::Respond(body)) => Some(known(&self.literals.replies, &body)?),
            None => None,
        };
        let (document, mut edits) = (self.message.envelope()?.document(), Edits::default());
        for (Spot(id, attribute), text) in &self.texts {
            let node = document.node(*id);
            let item =
                attribute.map_or(Item::Node(node), |index| Item::Attribute(node, node.attributes().swap_remove(index)));
            set_text(&mut edits, &item, text)?;
        }
        let message = self.message.edited(edits)?;
        Ok(match (reply, self.route) {
            (Some(reply), _) => Flow::Done(Outcome::Reply(reply.reply(&message)?)),
            (None, Some(to)) => Flow::Route(message, to),
            (None, None) => Flow::Next(message),
        })
    }

    fn evaluate<'m, T>(
        &'m self,
        from: Option<NodeId>,
        path: &str,
        how: impl FnOnce(&XPath, Node<'m>, &dyn Environment) -> T,
    ) -> Result<T, Failure> {
        let (xpath, bound) = (known(&self.literals.paths, path).map(Expression::xpath)?, Bindings::of(&self.message)?);
        Ok(how(xpath, from.map_or(bound.root(), |id| bound.root().document().node(id)), &bound))
    }

    fn select(&self, from: Option<NodeId>, path: &str) -> Result<Vec<Item<'_>>, Failure> {
        self.evaluate(from, path, XPath::select)
    }

    fn text_of(&self, item: &Item<'_>) -> String {
        Spot::of(item).and_then(|spot| self.texts.get(&spot).cloned()).unwrap_or_else(|| item.text().into_owned())
    }

    fn text(&self, from: Option<NodeId>, path: &str) -> Result<String, Failure> {
        match known(&self.literals.paths, path)?.selects_nodes() {
            true => Ok(self.select(from, path)?.first().map(|item| self.text_of(item)).unwrap_or_default()),
            false => self.evaluate(from, path, XPath::string),
        }
    }

    fn number(&self, from: Option<NodeId>, path: &str) -> Result<Decimal, Failure> {
        match self.select(from, path)?.as_slice() {
            [item] => self.decimal(item, path),
            all => Err(Failure::new(
                Code::Rejected,
                format!("the message needs one number at {path}, and has {}", all.len()),
            )),
        }
    }

    fn sum(&self, from: Option<NodeId>, path: &str) -> Result<Decimal, Failure> {
        self.select(from, path)?.iter().try_fold(Decimal::ZERO, |sum, item| {
            let too_large = || Failure::new(Code::Rejected, format!("the sum of {path} is too large"));
            sum.checked_add(self.decimal(item, path)?).ok_or_else(too_large)
        })
    }

    fn decimal(&self, item: &Item<'_>, path: &str) -> Result<Decimal, Failure> {
        let unfit =
            || Failure::new(Code::Rejected, format!("the value at {path} is no decimal number of up to 28 digits"));
        Decimal::from_str_exact(self.text_of(item).trim())
            .ok()
            .filter(|_| !self.text_of(item).contains('_'))
            .ok_or_else(unfit)
    }

    fn count(&self, from: Option<NodeId>, path: &str) -> Result<INT, Failure> {
        Ok(self.select(from, path)?.len() as INT)
    }

    fn holds(&self, from: Option<NodeId>, path: &str) -> Result<bool, Failure> {
        self.evaluate(from, path, XPath::boolean)
    }

    fn nodes(&self, from: Option<NodeId>, path: &str) -> Result<Array, Failure> {
        let handle = |item: &Item<'_>| match item {
            Item::Node(node) => Ok(Dynamic::from(node.id())),
            _ => Err(misuse("`nodes` cannot select attributes; select their elements")),
        };
        self.select(from, path)?.iter().map(handle).collect()
    }

    fn set_text(&mut self, from: Option<NodeId>, path: &str, value: &Dynamic) -> Result<(), Failure> {
        let (spots, text): (Vec<_>, _) =
            (self.select(from, path)?.iter().filter_map(Spot::of).collect(), as_text(value)?);
        self.message.bounds().check_size(spots.len().saturating_mul(text.len()))?;
        self.texts.extend(spots.into_iter().map(|spot| (spot, text.clone())));
        Ok(())
    }

    fn variable(&self, name: &str) -> Result<Dynamic, Failure> {
        Ok(match self.evaluate(None, &format!("${name}"), XPath::scalar)? {
            Scalar::Boolean(value) => value.into(),
            Scalar::Number(value) if value.fract() == 0.0 && value.abs() <= EXACT as f64 => (value as INT).into(),
            other => other.to_string().into(),
        })
    }

    fn set_variable(&mut self, name: &str, value: &Dynamic) -> Result<(), Failure> {
        let value = match (value.as_bool(), value.as_int()) {
            (Ok(value), _) => Scalar::Boolean(value),
            (_, Ok(value)) if value.unsigned_abs() <= EXACT => Scalar::Number(value as f64),
            _ => Scalar::Text(as_text(value)?),
        };
        self.message.context.set_variable(known(&self.literals.variables, name)?, value);
        Ok(())
    }
}

/// A missing entry of a map is `()`, which must not empty a field unnoticed.
fn as_text(value: &Dynamic) -> Result<String, Failure> {
    match value.is_string() || value.is_int() || value.is_decimal() || value.is_bool() || value.is_char() {
        true => Ok(value.to_string()),
        false => Err(misuse(&format!("a text, a number or a boolean is needed, and not {}", value.type_name()))),
    }
}

/// Works on the message of this thread's script. A failure ends the script.
fn with<T>(work: impl FnOnce(&mut Run) -> Result<T, Failure>) -> Fallible<T> {
    RUN.with_borrow_mut(|run| {
        let run = run.as_mut().expect("functions are called only while a script runs");
        work(run).map_err(|failure| {
            run.end.get_or_insert(Err(failure));
            stop(String::new())
        })
    })
}

fn end(how: Result<End, Failure>) -> Fallible<()> {
    with(|run| how.map(|end| _ = run.end.get_or_insert(Ok(end))))?;
    Err(stop(String::new()))
}

pub fn register(engine: &mut Engine) {
    macro_rules! readers {
        ($($name:ident)*) => {$(
            engine.register_fn(stringify!($name), |path: &str| with(|run| run.$name(None, path)));
            engine.register_fn(stringify!($name), |from: NodeId, path: &str| with(|run| run.$name(Some(from), path)));
        )*};
    }
    readers!(text number sum count holds nodes);
    engine
        .register_type_with_name::<NodeId>("node")
        .register_fn("set_text", |path: &str, value: Dynamic| with(|run| run.set_text(None, path, &value)))
        .register_fn("set_text", |from: NodeId, path: &str, value: Dynamic| {
            with(|run| run.set_text(Some(from), path, &value))
        })
        .register_fn("header", |name: &str| {
            with(|run| Ok(Bindings::of(&run.message)?.header(name).unwrap_or_default()))
        })
        .register_fn("set_header", |name: &str, value: Dynamic| {
            with(|run| run.message.set_header(name, as_text(&value)?.trim()))
        })
        .register_fn("variable", |name: &str| with(|run| run.variable(name)))
        .register_fn("set_variable", |name: &str, value: Dynamic| with(|run| run.set_variable(name, &value)))
        .register_fn("route", |name: &str| {
            with(|run| known(&run.literals.routes, name).map(|to| _ = run.route.get_or_insert_with(|| to.clone())))
        })
        .register_fn("reject", |reason: &str| {
            end(Err(Failure::new(Code::Rejected, format!("{reason:.2000}")).because("it rejected the message")))
        })
        .register_fn("discard", || end(Ok(End::Discard)))
        .register_fn("respond", |body: &str| end(Ok(End::Respond(body.to_owned()))));
}
