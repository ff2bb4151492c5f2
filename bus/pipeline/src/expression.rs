//! XPath over a message, with the bus's variables and headers bound.

use std::time::Duration;

use wsmb_soap::Envelope;
use wsmb_xml::Node;
use wsmb_xml::xpath::{Environment, Item, Scalar, XPath};

use crate::{Failure, Message, header_text};

#[derive(Debug)]
pub struct Expression {
    xpath: XPath,
    written: Option<String>,
}

impl Expression {
    /// The variables that every message has.
    pub const BUILT_IN: [&str; 7] = ["id", "service", "operation", "action", "caller", "part", "parts"];

    pub fn new(xpath: XPath) -> Self {
        Self { xpath, written: None }
    }

    /// Notes its text from before each `${...}` was replaced.
    pub fn written_as(self, written: Option<String>) -> Self {
        Self { written, ..self }
    }

    /// Its text for operators, without the secrets that were put into it.
    pub fn shown(&self) -> &str {
        self.written.as_deref().unwrap_or(self.source())
    }

    pub fn xpath(&self) -> &XPath {
        &self.xpath
    }

    pub fn source(&self) -> &str {
        self.xpath.source()
    }

    pub fn selects_nodes(&self) -> bool {
        self.xpath.selects_nodes()
    }

    pub fn holds(&self, message: &Message) -> Result<bool, Failure> {
        Bindings::of(message).map(|bound| self.xpath.boolean(bound.root(), &bound))
    }

    /// For an expression that a caller wrote. `None` if it takes far longer than the size of the message explains.
    pub fn holds_in_time(&self, message: &Message) -> Result<Option<bool>, Failure> {
        let time = Duration::from_millis(250 + message.payload().bytes.len() as u64 / 4096);
        Bindings::of(message).map(|bound| self.xpath.boolean_within(time, bound.root(), &bound))
    }

    pub fn value(&self, message: &Message) -> Result<Scalar, Failure> {
        Bindings::of(message).map(|bound| self.xpath.scalar(bound.root(), &bound))
    }

    pub fn text(&self, message: &Message) -> Result<String, Failure> {
        Bindings::of(message).map(|bound| self.xpath.string(bound.root(), &bound))
    }

    pub fn number(&self, message: &Message) -> Result<f64, Failure> {
        Bindings::of(message).map(|bound| self.xpath.number(bound.root(), &bound))
    }

    /// The value as a priority, in thousandths. What is no number ranks as 0.
    pub fn priority(&self, message: &Message) -> Result<i64, Failure> {
        self.number(message).map(|number| (number * 1000.0) as i64)
    }

    pub fn select<'m>(&self, message: &'m Message) -> Result<Vec<Item<'m>>, Failure> {
        Bindings::of(message).map(|bound| self.xpath.select(bound.root(), &bound))
    }
}

/// What an expression sees of a message.
pub struct Bindings<'m> {
    message: &'m Message,
    envelope: &'m Envelope,
}

impl<'m> Bindings<'m> {
    pub fn of(message: &'m Message) -> Result<Self, Failure> {
        Ok(Self { message, envelope: message.envelope()? })
    }

    pub fn root(&self) -> Node<'m> {
        self.envelope.document().root()
    }
}

impl Environment for Bindings<'_> {
    fn soap_namespace(&self) -> &str {
        self.envelope.version().namespace()
    }

    fn variable(&self, name: &str) -> Option<Scalar> {
        let context = &self.message.context;
        let text = |text: Option<&str>| text.map(|text| Scalar::Text(text.to_owned()));
        let (position, count) = context.part.unwrap_or((1, 1));
        match name {
            "id" => text(Some(&context.id)),
            "caller" => text(context.caller.as_deref()),
            "service" => text(context.service.as_deref()),
            "operation" => text(context.operation_name()),
            "action" => Some(Scalar::Text(self.message.action())),
            "part" => Some(Scalar::Number(position as f64)),
            "parts" => Some(Scalar::Number(count as f64)),
            _ => context.variables.iter().find(|(own, _)| **own == *name).map(|(_, value)| value.clone()),
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        let values = self.message.headers.get_all(name).into_iter();
        values.map(|value| header_text(value).into_owned()).reduce(|all, more| all + ", " + &more)
    }
}
