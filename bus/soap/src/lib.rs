//! SOAP as it travels: envelopes, faults, MIME packages, addressing headers and WSDL contracts.

mod action;
mod addressing;
mod class;
mod convert;
mod envelope;
mod fault;
mod gather;
mod media;
mod mime;
mod payload;
pub mod signature;
mod version;
pub mod web;
pub mod wsdl;

pub use action::{quote_action, unquote_action};
pub use addressing::Addressing;
pub use class::{Class, version_hint};
pub use convert::convert;
pub use envelope::{Envelope, Limits, ReadError};
pub use fault::{FAULT_NAMESPACE, Fault, FaultCode, own_detail};
pub use gather::{Gathering, gather};
pub use media::MediaType;
pub use payload::Payload;
pub use version::Version;
