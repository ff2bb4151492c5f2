use std::sync::Arc;

use async_trait::async_trait;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Problem, Shorthand};
use wsmb_pipeline::{Call, Expression, Failure, Flow, Habits, Message, Outcome, Step};
use wsmb_soap::wsdl::Contract;
use wsmb_soap::{Fault, Payload, Version};
use wsmb_xml::{Document, Kind, Limits, escape_attribute, escape_text};

use crate::{Built, Contracts, Setup, Site};

/// Answers the request, which is then sent nowhere. The `response` and `on_send` steps run as on any reply. Short
/// form: `respond: BODY`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "respond")]
pub struct Options {
    /// The XML that stands in the reply's Body. Each `{{ XPATH }}` becomes the text that it gives for the request.
    body: Located<String>,
    /// An XPath test. A request that fails it goes on to the next step.
    when: Option<Located<String>>,
}

impl Shorthand for Options {
    const KEY: &[&str; 1] = &["body"];
}

struct Respond {
    when: Option<Expression>,
    template: Template,
}

/// A reply with gaps for values.
pub(crate) struct Template {
    /// Markup, and the value that follows it.
    pieces: Vec<(String, Expression)>,
    end: String,
    /// The SOAP version that the body is written for, if it is a fault.
    fault: Option<Version>,
    contract: Option<Arc<Contract>>,
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "respond")?;
    let when = options.when.as_ref().map(|when| setup.expression(when)).transpose()?;
    Ok(Box::new(Respond { when, template: Template::new(&options.body, site, setup)? }))
}

#[async_trait]
impl Step for Respond {
    fn detail(&self) -> Option<&str> {
        self.when.as_ref().map(Expression::shown)
    }

    fn habits(&self) -> Habits {
        Habits { answers: true, ..Habits::default() }
    }

    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        if self.when.as_ref().map_or(Ok(true), |when| when.holds(&message))? {
            return Ok(Flow::Done(Outcome::Reply(self.template.reply(&message)?)));
        }
        Ok(Flow::Next(message))
    }
}

impl Template {
    pub fn new<To>(body: &Located<String>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Result<Self, Problem> {
        let (mut pieces, mut rest) = (Vec::new(), body.trim());
        while let Some((markup, after)) = rest.split_once("{{") {
            let (xpath, after) = after.split_once("}}").ok_or_else(|| body.place.problem("a `{{` has no `}}`"))?;
            let xpath = Located { value: xpath.trim().to_owned(), place: body.place.clone() };
            pieces.push((markup.to_owned(), setup.expression(&xpath)?));
            rest = after;
        }
        let contract = if let Contracts::One(contract) = site.contract { Some(contract.clone()) } else { None };
        let template = Self { pieces, end: rest.to_owned(), fault: None, contract };
        template.check().map(|fault| Self { fault, ..template }).map_err(|why| body.place.problem(why))
    }

    /// A character reference is read only where escaping keeps a value as text, so one is tried in each gap. Gives
    /// the version of a fault.
    fn check(&self) -> Result<Option<Version>, String> {
        let body =
            self.pieces.iter().map(|(markup, _)| format!("{markup}&#xFDD0;")).collect::<String>() + self.end.as_str();
        let document = Document::parse(envelope(Version::V11, "", &body).into(), Limits::default())
            .map_err(|error| format!("the reply's body is not well-formed: {error}"))?;
        let root = document.element();
        let attributes = root.descendants().flat_map(|node| node.attributes()).map(|own| own.value).collect::<String>();
        if (attributes + &*root.text()).matches('\u{FDD0}').count() != self.pieces.len() {
            return Err("a `{{ }}` can stand in text or in an attribute's value, and not in CDATA or a comment".into());
        }
        let mut content = root.elements().flat_map(|body| body.children());
        match content.find(|node| {
            node.name().local == "Envelope" || (node.kind() == Kind::Text && !node.text().trim().is_empty())
        }) {
            Some(_) => Err("write the XML elements that stand inside the Body; the bus adds the envelope".into()),
            None => {
                let content = root.elements().flat_map(|body| body.elements());
                let mut parts = content.filter(|node| node.name().local == "Fault").flat_map(|fault| fault.elements());
                Ok(parts.find_map(|part| match part.name().local {
                    "faultcode" => Some(Version::V11),
                    "Code" => Some(Version::V12),
                    _ => None,
                }))
            }
        }
    }

    pub fn reply(&self, request: &Message) -> Result<Message, Failure> {
        let mut body = String::new();
        for (markup, value) in &self.pieces {
            body.extend([markup.as_str(), &escape_attribute(&value.text(request)?)]);
            request.bounds().check_size(body.len())?;
        }
        let callers = request.context.version;
        reply(request, self.contract.as_deref(), self.fault.unwrap_or(callers), &(body + self.end.as_str()))?
            .converted(callers)
    }
}

/// A reply to `request`, addressed if the request was. `body` is markup.
fn reply(request: &Message, contract: Option<&Contract>, version: Version, body: &str) -> Result<Message, Failure> {
    let context = &request.context;
    let header = context.addressing.map_or(String::new(), |wsa| {
        let operations = contract.into_iter().flat_map(Contract::operations);
        let mut own = operations.filter(|own| Some(own.name.as_str()) == context.operation_name());
        let declared = own.find_map(|own| own.output.as_ref()?.addressing_action.clone());
        let action = declared.unwrap_or_else(|| request.action() + "Response");
        let (action, id) = (escape_text(&action), escape_text(&message_id(request)).into_owned());
        format!("<Action xmlns=\"{wsa}\">{action}</Action><RelatesTo xmlns=\"{wsa}\">{id}</RelatesTo>")
    });
    let payload = Payload::new(version, envelope(version, &header, body));
    let mut reply =
        Message::made(StatusCode::OK, Payload::default(), context.clone(), request.bounds()).recast(payload)?;
    if let Some(fault) = reply.envelope()?.fault() {
        reply.status = StatusCode::from_u16(Fault::read(fault).code.status(version)).ok();
    }
    Ok(reply)
}

/// The id that a reply relates to. That of a part has a position too, which its caller knows nothing of.
pub(crate) fn message_id(request: &Message) -> String {
    let header = request.envelope().ok().and_then(|envelope| envelope.addressing().message_id);
    header.map_or_else(|| request.context.id.to_string(), |id| id.text().trim().to_owned())
}

fn envelope(version: Version, header: &str, body: &str) -> String {
    let header = if header.is_empty() { String::new() } else { format!("<soap:Header>{header}</soap:Header>") };
    format!(
        "<soap:Envelope xmlns:soap=\"{}\">{header}<soap:Body>{body}</soap:Body></soap:Envelope>",
        version.namespace()
    )
}
