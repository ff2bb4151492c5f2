//! Where messages go, and what can come of it.

use std::sync::Arc;

use async_trait::async_trait;
use wsmb_soap::{Class, own_detail};

use crate::{Call, Code, Context, Endpoint, Failure, Judgement, Message, Sent};

#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "nearly every outcome is a reply")]
pub enum Outcome {
    Reply(Message),
    /// It is stored, and will be delivered. The ticket is for polling its outcome.
    Accepted(Option<Arc<str>>),
    /// A step chose not to pass the message on.
    Dropped,
}

/// Among a reply's extensions: its request had been sent before, without an answer. So even after a fault, that
/// request may have been carried out.
#[derive(Debug, Clone, Copy)]
pub struct Resent;

#[async_trait]
pub trait Destination: Send + Sync {
    /// Delivers a request. Any answer, a fault included, is an outcome; a failure says how far the request got.
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure>;

    /// Whether the request is merely handed over under its id, so that an attempt which was cut short is repeated
    /// rather than left in doubt.
    fn hands_over(&self, _request: &Context) -> bool {
        false
    }

    /// The configured destinations that it hands requests on to, as a pool does.
    fn members(&self) -> Vec<Arc<Endpoint>> {
        Vec::new()
    }
}

/// How a reply turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Success,
    /// A SOAP fault, whatever its status.
    Fault,
    /// An error status without a fault, a page, or a reply that `failed_when` or `retry_when` matched.
    Error,
}

impl Verdict {
    pub fn of(reply: &Message) -> Self {
        if reply.class() == Class::Fault {
            Self::Fault
        } else if reply.context.judgement.is_some()
            || is_page(reply)
            || !reply.status.is_some_and(|status| status.is_success())
        {
            Self::Error
        } else {
            Self::Success
        }
    }
}

/// Markup that is no envelope, such as a login page or a reply that was cut short. A plain "OK" is not.
fn is_page(reply: &Message) -> bool {
    let payload = reply.payload();
    reply.class() == Class::NotSoap
        && (payload.media().is("text/html")
            || payload.media().is_multipart()
            || payload.bytes.trim_ascii_start().starts_with(b"<"))
}

impl Sent {
    /// What a reply says about whether its request was carried out.
    pub fn of(reply: &Message) -> Self {
        match reply.status.map_or(200, u16::from) {
            _ if reply.context.judgement == Some(Judgement::RetryWhen) => Self::No,
            429 | 503 => Self::No,
            502 | 504 => Self::Maybe,
            200..300 if is_page(reply) => Self::Maybe,
            _ if reply.class() == Class::Fault && is_doubt_of_another_bus(reply) => Self::Maybe,
            _ => Self::Yes,
        }
    }
}

fn is_doubt_of_another_bus(reply: &Message) -> bool {
    let sent = reply.envelope().ok().and_then(|envelope| own_detail(envelope.fault()?, "sent"));
    sent.is_some_and(|sent| sent != "no")
}

/// One entry of a `to`.
#[derive(Clone)]
pub enum Target {
    Fixed(Arc<Endpoint>),
    /// The address of the request's port in the contract, by port index.
    ByPort(Vec<Option<Arc<Endpoint>>>),
}

/// The destinations that each get a copy of a message.
pub type Targets = Arc<[Target]>;

impl Target {
    pub fn endpoint(&self, port: Option<usize>) -> Result<&Arc<Endpoint>, Failure> {
        match self {
            Self::Fixed(endpoint) => Some(endpoint),
            Self::ByPort(ports) => port.map_or(ports.iter().flatten().next(), |port| ports.get(port)?.as_ref()),
        }
        .ok_or_else(|| Failure::new(Code::NoRoute, "the contract gives no usable address for this operation"))
    }
}
