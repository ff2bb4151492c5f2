use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wsmb_json::{Mapping, Mistake, SchemaFile, Side};
use wsmb_pipeline::options::{List, Located, Problem};
use wsmb_pipeline::{Call, Code, Failure, Flaw, Flow, Message, Metrics, Stage, Step};
use wsmb_soap::Envelope;
use wsmb_soap::wsdl::{Contract, Identity, Operation, Validator};
use wsmb_xml::xsd::Invalid;

use crate::{Built, Contracts, Setup, Site};

/// Checks the Body, and the declared headers that are present, against the contract: as a request or as a reply,
/// by where the step stands. MTOM content is checked as the base64 text that it stands for. The fault names the
/// element, the line and the reason. A bare `validate` uses the `wsdl` of its service or destination.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "validate")]
pub struct Options {
    /// Another contract to check against, for a message that has been transformed. A file or a URL.
    wsdl: Option<Located<String>>,
    /// Schemas to check against in place of a contract. Each element in the Body must be declared in them.
    xsd: Option<List<Located<String>>>,
    /// A JSON Schema to check the message's [JSON form](json.md#your-own-json-schema) against, in place of the
    /// contract's schemas.
    json_schema: Option<Located<String>>,
    /// `report` lets an invalid message pass, and only counts and logs it.
    #[serde(default)]
    mode: Mode,
    /// Check the details of faults too.
    #[serde(default)]
    faults: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Mode {
    #[default]
    Enforce,
    Report,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::Enforce => "enforce",
            Self::Report => "report",
        }
    }
}

/// Why a message does not pass: the failure, and the element and the rule that operators group it by.
struct Finding {
    failure: Failure,
    element: String,
    rule: String,
}

impl From<Failure> for Box<Finding> {
    fn from(failure: Failure) -> Self {
        Box::new(Finding { element: String::new(), rule: failure.code.as_str().to_owned(), failure })
    }
}

enum Rules {
    Xml(Arc<Validator>),
    Json(SchemaFile, Box<Mapping>),
}

struct Validate {
    /// Absent only in a configuration that is never run.
    rules: Option<Rules>,
    contract: Option<Arc<Contract>>,
    mode: Mode,
    faults: bool,
    stage: Stage,
    metrics: Metrics,
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    if options.mode == Mode::Enforce {
        setup.demand_certainty();
    }
    if options.json_schema.is_some() && (options.xsd.is_some() || options.faults) {
        return Err(site
            .place
            .problem("`xsd` and `faults` cannot stand beside `json_schema`; add a second `validate`"));
    }
    let contract = match (&options.wsdl, &options.xsd, site.contract) {
        (Some(_), Some(_), _) => return Err(site.place.problem("`validate` takes either `wsdl` or `xsd`")),
        (Some(source), None, _) => Some(setup.contract(source)?),
        (None, Some(_), _) | (None, None, Contracts::Unsettled) => None,
        (None, None, Contracts::One(contract)) => Some(contract.clone()),
        (None, None, Contracts::None) if options.json_schema.is_some() => {
            return Err(site.place.problem("`json_schema` needs a `wsdl`, which gives messages their JSON form"));
        }
        (None, None, Contracts::None) => {
            return Err(site
                .place
                .problem("there is nothing to validate against; add a `wsdl`, or write `validate: {xsd: FILE}`"));
        }
    };
    let rules = match (&contract, &options.xsd) {
        (Some(contract), _) => {
            refuse_encoded(contract, site)?;
            Some(match &options.json_schema {
                Some(file) => Rules::Json(
                    SchemaFile::load(&file.path()).map_err(|cause| file.place.problem(cause))?,
                    Box::new(Mapping::new(contract.clone())),
                ),
                None => Rules::Xml(setup.contract_validator(contract, site.place)?),
            })
        }
        (None, Some(sources)) => Some(Rules::Xml(setup.schema_validator(sources, site.place)?)),
        (None, None) => None,
    };
    let (mode, faults, stage, metrics) = (options.mode, options.faults, site.stage, setup.metrics().clone());
    Ok(Box::new(Validate { rules, contract, mode, faults, stage, metrics }))
}

fn refuse_encoded(contract: &Contract, site: &Site<'_>) -> Result<(), Problem> {
    let encoded = contract.operations().iter().find(|operation| operation.encoded && (site.serves)(&operation.name));
    let name = match encoded {
        Some(operation) => &operation.name,
        None if contract.operations().is_empty() => {
            return Err(site
                .place
                .problem("the contract binds no operation to SOAP, so there is nothing to validate against"));
        }
        None => return Ok(()),
    };
    Err(site.place.problem(format!(
        "the operation {name} is rpc/encoded, which cannot be validated: SOAP encoding lets a message differ from its \
         schema, with references and array types. Leave `validate` out for it; it is still proxied"
    )))
}

#[async_trait]
impl Step for Validate {
    fn detail(&self) -> Option<&str> {
        Some(self.mode.name())
    }

    async fn run(&self, message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        let is_fault = message.is_fault_reply();
        if is_fault && !self.faults {
            return Ok(Flow::Next(message));
        }
        call.expect_work(message.payload().bytes.len() * 2).await;
        let Err(finding) = self.check(&message, is_fault) else { return Ok(Flow::Next(message)) };
        let (Finding { failure, element, rule }, context) = (*finding, &message.context);
        // The check could not be made, which says nothing about the message.
        if matches!(failure.code, Code::Overloaded | Code::TooLarge) {
            return if self.mode == Mode::Enforce { Err(failure) } else { Ok(Flow::Next(message)) };
        }
        let mode = self.mode.name();
        self.metrics.count_invalid(context, self.stage, mode);
        self.metrics.causes.note_flaw(context, Flaw { stage: self.stage.key(), mode, element, rule });
        if self.mode == Mode::Enforce {
            return Err(failure);
        }
        let (id, service, operation) = (context.logged_id(), context.service.as_deref(), context.operation_label());
        tracing::warn!(
            id,
            service,
            operation,
            stage = self.stage.key(),
            cause = failure.for_log(),
            trace = context.trace_id(),
            "invalid, and passed on"
        );
        Ok(Flow::Next(message))
    }
}

impl Validate {
    fn check(&self, message: &Message, is_fault: bool) -> Result<(), Box<Finding>> {
        let envelope = message.envelope()?;
        // A destination's steps do not make the services that use it strict.
        if self.stage == Stage::DestinationSend
            && let Some(doubt) = envelope.ambiguity()
        {
            return Err(Failure::new(Code::AmbiguousMessage, doubt).into());
        }
        // Attachments are turned into base64 once for each reference, so the limits apply to the sum.
        let (lease, included, refusal) = (message.lease(), Cell::new(0), OnceCell::new());
        let binary = |url: &str| {
            let text = envelope.attachment_as_base64(url)?;
            included.set(included.get() + text.len() / 4 * 3);
            let room = message.bounds().check_size(included.get()).and_then(|()| lease.grow(text.len() * 2));
            room.map(|()| text).map_err(|failure| refusal.set(failure)).ok()
        };
        let verdict = self.judge(message, envelope, is_fault, &binary);
        refusal.into_inner().map_or(verdict, |failure| Err(failure.into()))
    }

    fn judge(
        &self,
        message: &Message,
        envelope: &Envelope,
        is_fault: bool,
        binary: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), Box<Finding>> {
        let validator = match self.rules.as_ref().expect("a configuration with an unsettled contract is not run") {
            Rules::Xml(validator) => validator,
            Rules::Json(schema, mapping) => return self.judge_json(schema, mapping, message, envelope),
        };
        if let Some(fault) = envelope.fault().filter(|_| is_fault) {
            return validator.check_fault(None, fault, binary).map_err(invalid);
        }
        let shape = match &self.contract {
            Some(contract) if self.stage.sees_replies() => {
                reply_operation(contract, message, envelope)?.output.as_ref()
            }
            Some(contract) => Some(&request_operation(contract, message, envelope)?.input),
            None => None,
        };
        validator.check(shape, envelope.header(), envelope.body(), binary).map_err(invalid)
    }

    fn judge_json(
        &self,
        schema: &SchemaFile,
        mapping: &Mapping,
        message: &Message,
        envelope: &Envelope,
    ) -> Result<(), Box<Finding>> {
        let (side, operation) = match self.stage.sees_replies() {
            true => (Side::Reply, reply_operation(&mapping.contract, message, envelope)?),
            false => (Side::Request, request_operation(&mapping.contract, message, envelope)?),
        };
        let form = mapping.form(&operation.name).ok_or_else(|| unexpected(envelope, "it has no JSON form"))?;
        schema.check(form, side, message).map_err(|mistake| match &mistake {
            Mistake::Invalid { pointer, rule, .. } => {
                // Positions in arrays would give each finding a group of its own.
                let keys = pointer.split('/').filter(|key| key.parse::<usize>().is_err());
                let (element, rule) = (format!("{:.300}", Vec::from_iter(keys).join("/")), rule.clone());
                Box::new(Finding { failure: mistake.into(), element, rule })
            }
            Mistake::Other(_) => Failure::from(mistake).into(),
        })
    }
}

/// An earlier step may have changed the Body, so the operation is found afresh. The actions only settle ties.
fn request_operation<'c>(
    contract: &'c Contract,
    message: &Message,
    envelope: &Envelope,
) -> Result<&'c Operation, Box<Finding>> {
    match message.identify(contract, message.context.port)? {
        Identity::Known(operation) | Identity::ActionConflict { body: operation, .. } => Ok(operation),
        Identity::Ambiguous(candidates) => {
            let named = candidates.iter().find(|candidate| candidate.name == message.context.operation_label());
            named.copied().ok_or_else(|| unexpected(envelope, "it fits several operations, and no action says which"))
        }
        Identity::Unknown => Err(unexpected(envelope, "no operation of the contract starts with it")),
    }
}

/// The request's operation; in a contract that has none of that name, any whose reply starts alike.
fn reply_operation<'c>(
    contract: &'c Contract,
    message: &Message,
    envelope: &Envelope,
) -> Result<&'c Operation, Box<Finding>> {
    let first = envelope.body().elements().next().map(|first| first.name());
    let starts_alike = |own: &&Operation| {
        own.output.as_ref().is_some_and(|shape| shape.body.first().map(|name| name.as_name()) == first)
    };
    let named = || contract.operations().iter().filter(|operation| operation.name == message.context.operation_label());
    let operation = match named().next() {
        Some(_) => named().find(starts_alike).or(named().find(|own| own.output.is_some())),
        None => contract.operations().iter().find(starts_alike),
    };
    operation.ok_or_else(|| unexpected(envelope, "the contract has no such reply"))
}

fn unexpected(envelope: &Envelope, reason: &str) -> Box<Finding> {
    let element = envelope.body().elements().next().unwrap_or(envelope.body());
    invalid(Invalid {
        element: element.name().to_string(),
        line: element.line(),
        reason: reason.into(),
        rule: reason.into(),
    })
}

fn invalid(Invalid { element, line, reason, rule }: Invalid) -> Box<Finding> {
    let failure =
        Failure::new(Code::InvalidMessage, format!("element {element:.300} at line {line} is not valid: {reason}"))
            .because(format!("element {element:.300} at line {line} is not valid: {rule}"))
            .with_detail("element", format!("{element:.300}"))
            .with_detail("line", line)
            .with_detail("reason", reason);
    Box::new(Finding { failure, element: format!("{element:.300}"), rule })
}
