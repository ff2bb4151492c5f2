//! One answer of a mock.

use std::fmt;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_pipeline::{Failure, Message};
use wsmb_soap::{Fault, FaultCode, Payload, Version};

use super::content::{Content, headers, message};
use super::mocks::Known;
use crate::options::test::MockOptions;

#[derive(Clone, Default)]
pub(super) struct Answer {
    pub kind: Kind,
    pub delay: Duration,
    status: Option<StatusCode>,
    headers: HeaderMap,
}

#[derive(Clone, Default)]
pub(super) enum Kind {
    #[default]
    Empty,
    Reply(Content),
    Fault(Fault),
    Timeout,
    Unreachable,
}

/// SOAP's own codes, by their names in either version.
pub(super) fn soap_code(name: &str) -> Option<FaultCode> {
    let all = [FaultCode::Sender, FaultCode::Receiver, FaultCode::VersionMismatch, FaultCode::MustUnderstand];
    all.into_iter()
        .find(|code| [Version::V11, Version::V12].iter().any(|own| code.name(*own).eq_ignore_ascii_case(name)))
}

pub(super) fn status(written: &Located<u16>) -> Result<StatusCode, Problem> {
    let status = StatusCode::from_u16(written.value).ok().filter(|_| (200..600).contains(&written.value));
    status.ok_or_else(|| written.place.problem("expected an HTTP status, from 200 to 599"))
}

impl Answer {
    pub fn new(options: &MockOptions, place: &Place) -> Result<Self, Problem> {
        let kind = match (&options.reply, &options.fault) {
            (Some(reply), Some(_)) => return Err(reply.place.problem("a mock has a `reply` or a `fault`, not both")),
            (Some(reply), None) => match reply.as_str() {
                "timeout" => Kind::Timeout,
                "unreachable" => Kind::Unreachable,
                _ => Kind::Reply(Content::read(reply, options.raw).map_err(|mut problem| {
                    if reply.chars().all(|c| c.is_alphanumeric() || c == ' ') {
                        problem.message +=
                            "; other answers are `timeout`, `unreachable`, `{status: ...}` and `{fault: ...}`";
                    }
                    problem
                })?),
            },
            (None, Some(fault)) => {
                let code = fault.code.as_ref().map_or(Ok(FaultCode::Receiver), |name| {
                    soap_code(name).ok_or_else(|| name.place.unknown("code", name, ["Sender", "Receiver"]))
                })?;
                let reason = fault.reason.clone();
                Kind::Fault(Fault { code, subcodes: Vec::new(), reason, language: None, actor: None, detail: None })
            }
            (None, None) if options.status.is_some() => Kind::Empty,
            (None, None) => return Err(place.problem("a mock needs a `reply`, a `fault` or a `status`")),
        };
        if let (Kind::Timeout | Kind::Unreachable, Some(status)) = (&kind, &options.status) {
            return Err(status.place.problem("a destination that gives no answer has no `status`"));
        }
        Ok(Self {
            kind,
            delay: options.delay.map_or(Duration::ZERO, |span| span.0),
            status: options.status.as_ref().map(status).transpose()?,
            headers: headers(&options.headers)?,
        })
    }

    /// What the channel would make of it, once its `delay` is over.
    pub fn give(&self, request: &Message, to: &Known) -> Result<Message, Failure> {
        let version = request.envelope().map_or(request.context.version, |envelope| envelope.version());
        let payload = match &self.kind {
            Kind::Unreachable => return Err(Failure::unreachable("its mock is `unreachable`")),
            Kind::Timeout => return Err(Failure::timed_out(to.timeout)),
            _ if self.delay >= to.timeout => return Err(Failure::timed_out(to.timeout)),
            Kind::Empty => Payload::default(),
            Kind::Reply(content) => content.payload(version),
            Kind::Fault(fault) => Payload::new(version, fault.envelope(version, "")),
        };
        let usual = if payload.bytes.is_empty() { StatusCode::ACCEPTED } else { StatusCode::OK };
        let (headers, charset) = (self.headers.clone(), to.charset.clone());
        let mut reply = message(Some(usual), headers, payload, charset, request.context.clone(), request.bounds());
        reply.bounds().check_size(reply.payload().bytes.len()).map_err(Failure::in_reply)?;
        reply.status = self.status.or_else(|| reply.fault_status()).or(reply.status);
        Ok(reply)
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.kind, self.status) {
            (Kind::Timeout, _) => f.write_str("its mock timed out"),
            (Kind::Unreachable, _) => f.write_str("its mock was unreachable"),
            (Kind::Fault(_), _) => f.write_str("its mock answered with a fault"),
            (_, Some(status)) => write!(f, "its mock answered with status {}", status.as_u16()),
            (_, None) => f.write_str("its mock replied"),
        }
    }
}
