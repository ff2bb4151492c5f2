use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Problem, Shorthand};
use wsmb_pipeline::{Call, Expression, Failure, Flow, Habits, Message, Outcome, Step, template};
use wsmb_soap::Version;
use wsmb_soap::wsdl::Contract;

use crate::setup::optional;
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
    markup: template::Template<Expression>,
    /// The SOAP version that the body is written for, if it is a fault.
    fault: Option<Version>,
    contract: Option<Arc<Contract>>,
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "respond")?;
    let when = optional(options.when.as_ref(), setup)?;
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
        let problem = |why| body.place.problem(why);
        let markup = template::Template::parse(body).map_err(problem)?.compile(|gap| match gap.takes_markup {
            true => Err(body.place.problem("only a procedure can copy elements with `{{{ }}}`")),
            false => setup.expression(&Located { value: gap.value.to_owned(), place: body.place.clone() }),
        })?;
        let tried = markup.check("").map_err(problem)?;
        let content = tried.element().elements().flat_map(|body| body.elements());
        let mut parts = content.filter(|node| node.name().local == "Fault").flat_map(|fault| fault.elements());
        let fault = parts.find_map(|part| match part.name().local {
            "faultcode" => Some(Version::V11),
            "Code" => Some(Version::V12),
            _ => None,
        });
        let contract = if let Contracts::One(contract) = site.contract { Some(contract.clone()) } else { None };
        Ok(Self { markup, fault, contract })
    }

    pub fn reply(&self, request: &Message) -> Result<Message, Failure> {
        let body = self.markup.fill(request.bounds(), |gap| gap.value.text(request))?;
        let callers = request.context.version;
        template::reply(request, self.contract.as_deref(), self.fault.unwrap_or(callers), "", &body)?.converted(callers)
    }
}
