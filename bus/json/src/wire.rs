//! Whole messages, from one form to the other.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::{CONTENT_LOCATION, CONTENT_TYPE, HeaderValue};
use http::{HeaderMap, StatusCode, Uri};
use jsonschema::json::{Node, Object};
use wsmb_pipeline::headers::forget_body;
use wsmb_pipeline::{Call, Code, Failure, Lease, Message, Received, SOAP_ACTION, Verdict};
use wsmb_soap::{Class, Envelope, MediaType, Payload, ReadError, Version, quote_action};
use wsmb_xml::Text;

use crate::input::{Json, Mistake, parse, source};
use crate::layout::DECLARED;
use crate::mapping::{Form, Side};
use crate::problem::{as_problem, failure_as_problem};
use crate::route::Route;
use crate::scalar::Numbers;
use crate::{to_json, to_xml};

pub const JSON: &str = "application/json";

pub fn is_json(content_type: &str) -> bool {
    let media = MediaType(content_type);
    media.is(JSON) || media.essence().to_ascii_lowercase().ends_with("+json")
}

/// JSON is UTF-8, but a byte order mark or a label that says otherwise is believed. An empty body is `{}`.
pub(crate) fn text_of(payload: &Payload, charset: Option<&str>) -> Result<Text, Failure> {
    let label = payload.media().get("charset").filter(|label| !label.is_empty());
    let decoded = wsmb_xml::decode(&payload.bytes, charset.or(label.as_deref())).map_err(ReadError::Xml)?;
    Ok(if decoded.text.trim_ascii_start().is_empty() { "{}".into() } else { decoded.text })
}

/// A message with the headers and the context of another, and a new body that `lease` covers.
pub(crate) fn with_body(mut message: Message, payload: Payload, lease: Lease) -> Message {
    forget_body(&mut message.headers);
    let mut headers: HeaderMap = message.headers.take();
    headers.remove(CONTENT_LOCATION);
    headers.remove(CONTENT_TYPE);
    let content_type = HeaderValue::try_from(payload.content_type).ok().filter(|value| !value.is_empty());
    headers.extend(content_type.map(|value| (CONTENT_TYPE, value)));
    let (status, extensions) = (message.status, message.extensions.take().into());
    let body = Received { wire: payload.bytes.clone(), plain: payload.bytes, charset: None, lease };
    let mut changed = Message::received(status, headers, body, message.into_context());
    changed.extensions = extensions;
    changed
}

pub(crate) fn json_payload(content_type: &str, text: Vec<u8>) -> Payload {
    Payload { content_type: content_type.to_owned(), bytes: Bytes::from(text) }
}

/// A body with the members that its URL gives. It may repeat one, as clients do that PUT what they got.
fn merged(members: &str, body: &str, lease: &Lease) -> Result<String, Mistake> {
    fn text(value: Json<'_>) -> Cow<'_, str> {
        value.as_string().unwrap_or_else(|| source(value).into())
    }
    let given = ["{", members, "}"].concat();
    let (in_url, in_body) = (parse(given.as_bytes(), lease)?, parse(body.as_bytes(), lease)?);
    let in_body = in_body.root().as_object().ok_or_else(|| Mistake::new("type", "must be an object"))?;
    let mut all = Vec::new();
    for (key, value) in in_url.root().as_object().into_iter().flat_map(|own| own.members()) {
        match in_body.get(&key.to_string()) {
            None => all.push(format!("{}:{}", serde_json::Value::from(&*key), source(value))),
            Some(own) if text(own) == text(value) => {}
            Some(_) => return Err(Mistake::new("url", "differs from that in the URL").under(key)),
        }
    }
    let separator = if all.is_empty() || in_body.len() == 0 { "" } else { "," };
    Ok(["{", &all.join(","), separator, &body.trim_ascii_start()[1..]].concat())
}

impl Form<'_> {
    /// The JSON form of an envelope.
    pub fn to_json(self, side: Side, envelope: &Envelope, lease: &Lease) -> Result<Vec<u8>, Failure> {
        Ok(self.write_json(side, envelope, Numbers::Quoted, lease)?)
    }

    pub(crate) fn write_json(
        self,
        side: Side,
        envelope: &Envelope,
        numbers: Numbers,
        lease: &Lease,
    ) -> Result<Vec<u8>, Mistake> {
        to_json::Writer::new(self.mapping, envelope, numbers, lease).message(self.root(side))
    }

    /// The envelope for a JSON text, which `lease` then covers. A request must meet its JSON Schema.
    pub fn to_xml(self, side: Side, json: &str, version: Version, lease: &Lease) -> Result<String, Failure> {
        let for_reading = lease.bounds().lease(match side {
            Side::Request => wsmb_pipeline::Direction::Request,
            Side::Reply => wsmb_pipeline::Direction::Reply,
        });
        let document = parse(json.as_bytes(), &for_reading)?;
        if side == Side::Request {
            let unusable =
                |cause| Failure::new(Code::StepFailed, "the operation has no usable JSON Schema").because(cause);
            self.checker().map_err(unusable)?.check(document.root())?;
        }
        let writer = to_xml::Writer::new(self.mapping, side, lease, json.len() * 2 + 256);
        Ok(writer.envelope(self.root(side), version, document.root())?)
    }

    /// The SOAP request for a caller's JSON one, which has come by `route` to `uri`.
    pub fn soap_request(self, mut request: Message, route: &Route, uri: &Uri) -> Result<Message, Failure> {
        let (operation, lease) = (self.operation(), request.lease());
        let members = &*route.members(self, uri.path(), uri.query())?;
        let takes_values = || self.top().fields.len() > DECLARED || !self.top().attributes.is_empty();
        // An upload that failed must not become a request with every value left out.
        if route.has_body() && members.is_empty() && request.class() == Class::Empty && takes_values() {
            return Err(Failure::new(Code::BadRequest, "the body is empty; send a JSON object, if only {}"));
        }
        let mut json = text_of(request.payload(), None)?;
        if !members.is_empty() {
            json = merged(members, &json, &lease.bounds().lease(wsmb_pipeline::Direction::Request))?.into();
        }
        let mut payload =
            Payload::new(operation.version, self.to_xml(Side::Request, &json, operation.version, &lease)?);
        for unmeant in ["accept", "accept-encoding", SOAP_ACTION.as_str()] {
            request.headers.remove(unmeant);
        }
        if operation.version == Version::V11 {
            let action = HeaderValue::from_bytes(quote_action(&operation.action).as_bytes());
            request.headers.extend(action.ok().map(|action| (SOAP_ACTION.clone(), action)));
        } else if !operation.action.is_empty() {
            payload.content_type = payload.media().with("action", Some(&operation.action));
        }
        request.context.port = Some(operation.port);
        Ok(with_body(request, payload, lease))
    }

    /// What a JSON caller is sent in place of a reply or a fault.
    pub async fn json_reply(self, mut reply: Message, call: &Call<'_>) -> Message {
        call.expect_work(reply.payload().bytes.len()).await;
        let (lease, is_success) = (reply.lease(), reply.status.is_some_and(|status| status.is_success()));
        let is_one_way = self.operation().output.is_none() && Verdict::of(&reply) == Verdict::Success;
        let payload = match reply.class() {
            Class::Envelope if is_success && !is_one_way => {
                match reply.envelope().and_then(|envelope| self.to_json(Side::Reply, envelope, &lease)) {
                    Ok(text) => json_payload(JSON, text),
                    Err(failure) => return failure_as_problem(&failure.in_reply(), reply),
                }
            }
            class if is_one_way || (is_success && class == Class::Empty) => {
                reply.status = reply.status.filter(|own| *own == StatusCode::ACCEPTED).or(Some(StatusCode::NO_CONTENT));
                Payload::default()
            }
            _ => return as_problem(reply, Some(self.mapping)),
        };
        with_body(reply, payload, lease)
    }
}
