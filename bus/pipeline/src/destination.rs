//! Where messages go, and what can come of it.

use std::sync::Arc;

use async_trait::async_trait;
use wsmb_soap::Class;

use crate::{Call, Code, Endpoint, Failure, Message};

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "nearly every outcome is a reply")]
pub enum Outcome {
    Reply(Message),
    /// A step chose not to pass the message on.
    Dropped,
}

#[async_trait]
pub trait Destination: Send + Sync {
    /// Delivers a request. Any answer, a fault included, is an outcome; a failure says how far the request got.
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure>;
}

/// How a reply turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Success,
    /// A SOAP fault, whatever its status.
    Fault,
    /// An error status without a fault, or a reply that `failed_when` matched.
    Error,
}

impl Verdict {
    pub fn of(reply: &Message) -> Self {
        if reply.class() == Class::Fault {
            Self::Fault
        } else if reply.context.failed || !reply.status.is_some_and(|status| status.is_success()) {
            Self::Error
        } else {
            Self::Success
        }
    }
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
    pub(crate) fn endpoint(&self, port: Option<usize>) -> Result<&Arc<Endpoint>, Failure> {
        match self {
            Self::Fixed(endpoint) => Some(endpoint),
            Self::ByPort(ports) => port.map_or(ports.iter().flatten().next(), |port| ports.get(port)?.as_ref()),
        }
        .ok_or_else(|| Failure::new(Code::NoRoute, "the contract gives no usable address for this operation"))
    }
}
