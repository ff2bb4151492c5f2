//! SOAP as it travels: envelopes, faults, MIME packages, addressing headers and WSDL contracts.

mod version;
pub mod wsdl;

pub use version::Version;
