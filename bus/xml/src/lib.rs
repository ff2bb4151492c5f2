//! XML for the bus: decoding, the well-formedness check, a read-only tree over the text, and edits that splice it.

pub mod compare;
mod document;
mod edit;
mod error;
pub mod files;
mod libxml;
mod name;
mod node;
mod skim;
mod tag;
mod text;
pub mod xpath;
pub mod xsd;
pub mod xslt;

pub use document::{Document, Limits};
pub use edit::{Edits, escape_attribute, escape_text, is_xml_char};
pub use error::Error;
pub use name::{Name, QName};
pub use node::{Attribute, Kind, Node, NodeId};
pub use skim::{Tag, skim};
pub use text::{Charset, Decoded, Text, decode, hides_markup, labels_agree, relabel_as_utf8};

/// The namespace that the prefix `xml` is always bound to.
pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";

/// The four characters that XML counts as white space.
pub const WHITESPACE: [char; 4] = [' ', '\t', '\r', '\n'];
