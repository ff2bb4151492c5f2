use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Call, Code, Expression, Failure, Flow, Message, Step};
use wsmb_xml::xpath::{Item, Scalar};
use wsmb_xml::{Document, Edits, Kind, Limits, QName, escape_text};

use crate::{Built, Setup, Site, setup};

/// Sets one thing: a `variable`, a `header` or the text of a `node`, each to a `value` or a `text`; or the
/// `action`; or a `soap_header`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "set")]
pub struct Options {
    /// A name, for later expressions to use as `$name`. Response steps see the request's variables.
    variable: Option<Located<String>>,
    /// The name of a transport header. It replaces any that the message has.
    header: Option<Located<String>>,
    /// An XPath. Each element, attribute or text that it selects gets the value as its text.
    node: Option<Located<String>>,
    /// An XPath that gives the value. It is evaluated once, from the root of the message.
    value: Option<Located<String>>,
    /// The value itself, in place of `value`.
    text: Option<String>,
    /// The new action: for SOAPAction or the Content-Type, as the version needs, and for `wsa:Action` if present.
    action: Option<String>,
    /// One XML element with its namespace declared. It is added to the SOAP Header, in place of any of its name.
    soap_header: Option<Located<String>>,
}

enum Set {
    Variable(Arc<str>, Value),
    Header(String, Value),
    Nodes(Expression, Value),
    Action(String),
    SoapHeader(QName, Document),
}

enum Value {
    Text(String),
    Computed(Expression),
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    let Options { variable, header, node, value, text, action, soap_header } = options;
    variable.iter().for_each(|name| setup.define_variable(name));
    let value = match (value, text) {
        (Some(_), Some(_)) => return Err(site.place.problem("`set` takes either `value` or `text`")),
        (Some(value), None) => Some(Value::Computed(setup.expression(value)?)),
        (None, text) => text.clone().map(Value::Text),
    };
    Ok(Box::new(match (variable, header, node, action, soap_header, value) {
        (Some(name), None, None, None, None, Some(value)) => Set::Variable(variable_name(name)?, value),
        (None, Some(name), None, None, None, Some(value)) => {
            setup::header(name).map(|_| Set::Header(name.value.clone(), value))?
        }
        (None, None, Some(node), None, None, Some(value)) => Set::Nodes(setup::nodes(node, setup)?, value),
        (None, None, None, Some(action), None, None) => Set::Action(action.clone()),
        (None, None, None, None, Some(block), None) => header_block(block)?,
        _ => {
            let forms = "one of `variable`, `header` and `node`, with `value` or `text`; or else `action` or `soap_header` alone";
            return Err(site.place.problem(format!("`set` needs {forms}")));
        }
    }))
}

pub(crate) fn variable_name(name: &Located<String>) -> Result<Arc<str>, Problem> {
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    match name.as_str() {
        own if Expression::BUILT_IN.contains(&own) => Err(name.place.problem(format!("${own} is set by the bus"))),
        own if is_name => Ok(own.into()),
        own => Err(name.place.problem(format!("`{own}` is not a variable name; write a plain word, without `$`"))),
    }
}

fn header_block(xml: &Located<String>) -> Result<Set, Problem> {
    let block = Document::parse(xml.trim().into(), Limits::default()).map_err(|error| xml.place.problem(error))?;
    match block.element().name() {
        name if name.namespace.is_empty() => Err(xml.place.problem("a SOAP header block must be in a namespace")),
        name => Ok(Set::SoapHeader(name.into(), block)),
    }
}

impl Value {
    fn of(&self, message: &Message) -> Result<Scalar, Failure> {
        match self {
            Self::Text(text) => Ok(Scalar::Text(text.clone())),
            Self::Computed(expression) => expression.value(message),
        }
    }
}

#[async_trait]
impl Step for Set {
    async fn run(&self, mut message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        match self {
            Self::Variable(name, value) => {
                let value = value.of(&message)?;
                message.context.set_variable(name, value);
            }
            Self::Header(name, value) => message.set_header(name, value.of(&message)?.to_string().trim())?,
            Self::Action(action) => message = message.with_action(action, action)?,
            Self::Nodes(nodes, value) => {
                let (items, text) = (nodes.select(&message)?, value.of(&message)?.to_string());
                let added = items.len().saturating_mul(text.len());
                message.bounds().check_size(added)?;
                call.expect_work(added).await;
                let mut edits = Edits::default();
                items.iter().try_for_each(|item| set_text(&mut edits, item, &text))?;
                message = message.edited(edits)?;
            }
            Self::SoapHeader(name, block) => {
                let edits = set_block(&message, name, block)?;
                message = message.edited(edits)?;
            }
        }
        Ok(Flow::Next(message))
    }
}

pub(crate) fn set_text(edits: &mut Edits, item: &Item<'_>, text: &str) -> Result<(), Failure> {
    match (item, item.range()) {
        (Item::Attribute(element, attribute), _) => edits.set_attribute(*element, attribute, text),
        (Item::Node(node), _) if node.is_element() => edits.set_content(*node, escape_text(text)),
        (Item::Node(node), Some(range)) if node.kind() == Kind::Text => edits.splice(range, escape_text(text)),
        _ => {
            return Err(Failure::new(Code::StepFailed, "a step selected a node that is no element, attribute or text"));
        }
    }
    Ok(())
}

fn set_block(message: &Message, name: &QName, block: &Document) -> Result<Edits, Failure> {
    let (envelope, mut edits) = (message.envelope()?, Edits::default());
    let root = envelope.document().element();
    let markup = block.element().lift(&envelope.header().unwrap_or(root).namespaces());
    let blocks = envelope.header().into_iter().flat_map(|header| header.elements());
    blocks.filter(|old| old.name() == name.as_name()).for_each(|old| edits.remove(old));
    envelope.add_header_blocks(&mut edits, &markup);
    Ok(edits)
}
