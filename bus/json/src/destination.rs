//! `format: json`: a back end that speaks JSON, behind callers who speak SOAP.

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderValue;
use http::header::{ACCEPT, LOCATION};
use url::{Position, Url};
use wsmb_pipeline::{Blame, Call, Code, Destination, Failure, Message, Outcome, SOAP_ACTION};
use wsmb_soap::wsdl::Identity;
use wsmb_soap::{Class, Payload, Version};

use crate::mapping::{Form, Mapping, Side};
use crate::problem::as_fault;
use crate::route::encoded;
use crate::wire::{JSON, json_payload, text_of, with_body};

/// `{operation}`, as a URL's path has it.
const IN_PATH: &str = "%7Boperation%7D";

pub struct JsonDestination {
    channel: Arc<dyn Destination>,
    mapping: Arc<Mapping>,
    /// The path and the query.
    target: String,
}

impl JsonDestination {
    pub fn new(channel: Arc<dyn Destination>, url: &Url, mapping: Arc<Mapping>) -> Self {
        let target = url[Position::BeforePath..Position::AfterQuery].replace("{operation}", IN_PATH);
        Self { channel, mapping, target }
    }

    fn form(&self, request: &Message) -> Result<Form<'_>, Failure> {
        let name = match request.identify(&self.mapping.contract, None)? {
            Identity::Known(operation) | Identity::ActionConflict { body: operation, .. } => Some(&operation.name),
            Identity::Ambiguous(all) => {
                all.iter().map(|own| &own.name).find(|name| *name == request.context.operation_label())
            }
            Identity::Unknown => None,
        };
        let unknown = || Failure::new(Code::UnknownOperation, "the service has no operation for this request");
        self.mapping
            .form(name.ok_or_else(unknown)?)
            .ok_or_else(|| Failure::new(Code::StepFailed, "the operation has no JSON form").blaming(Blame::Receiver))
    }

    fn soap_reply(&self, form: Form<'_>, mut reply: Message, version: Version) -> Result<Message, Failure> {
        // It names the back end, and nothing that a SOAP caller could use.
        reply.headers.remove(LOCATION);
        if !reply.status.is_some_and(|status| status.is_success()) {
            return Ok(as_fault(reply, form, version));
        }
        let lease = reply.lease();
        let is_deferred = reply.status == Some(http::StatusCode::ACCEPTED) && reply.class() == Class::Empty;
        if form.operation().output.is_none() || is_deferred {
            reply.status = Some(http::StatusCode::ACCEPTED);
            return Ok(with_body(reply, Payload::default(), lease));
        }
        let text = text_of(reply.payload(), reply.charset().map(|label| &**label))?;
        let envelope = form.to_xml(Side::Reply, &text, version, &lease)?;
        reply.status = Some(http::StatusCode::OK);
        Ok(with_body(reply, Payload::new(version, envelope), lease))
    }
}

#[async_trait]
impl Destination for JsonDestination {
    async fn send(&self, mut request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        call.expect_work(request.payload().bytes.len()).await;
        let (form, lease, version) = (self.form(&request)?, request.lease(), request.envelope()?.version());
        let json = form.to_json(Side::Request, request.envelope()?, &lease)?;
        let name = encoded(&form.operation().name);
        request.headers.remove(&SOAP_ACTION);
        request.headers.insert(ACCEPT, HeaderValue::from_static("application/json, application/problem+json"));
        request.set_header("Wsmb-Operation", &name)?;
        let mut target = self.target.replace(IN_PATH, &name);
        if let Some(query) = request.context.query.as_deref().filter(|_| !target.contains('?')) {
            target = format!("{target}?{query}");
        }
        let outer = request.context.target.replace(target.into());

        let outcome = self.channel.send(with_body(request, json_payload(JSON, json), lease), call).await?;
        let Outcome::Reply(mut reply) = outcome else { return Ok(outcome) };
        reply.context.target = outer;
        call.expect_work(reply.payload().bytes.len()).await;
        let unusable = |failure: Failure| Failure { code: Code::BadReply, ..failure.in_reply() };
        self.soap_reply(form, reply, version).map(Outcome::Reply).map_err(unusable)
    }
}
