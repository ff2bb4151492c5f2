//! WS-Security 1.1 with X.509 certificates. It works on the tree that the rest of the bus reads, so the node that
//! is checked is the node that goes on. OpenSSL does all the cryptography.

mod algorithms;
mod attachments;
mod canonical;
mod cipher;
mod decrypt;
mod encrypt;
mod header;
mod ids;
mod opened;
mod party;
mod sign;
mod timestamp;
mod token;
mod trust;
pub(crate) mod username_token;
mod verify;

use openssl::error::ErrorStack;
use wsmb_pipeline::{Code, Expression, Failure, Message};
use wsmb_xml::Node;
use wsmb_xml::xpath::Item;

pub use algorithms::{Hash, Legacy};
pub use cipher::{Cipher, KeyTransport};
pub use decrypt::Decrypter;
pub use encrypt::{Encrypter, Recipients};
pub use party::{OwnKey, Party};
pub use sign::Signer;
pub use timestamp::{Freshness, TimestampRule};
pub use token::Reference;
pub use trust::Trust;
pub use verify::Verifier;

const WSSE: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";
const WSSE11: &str = "http://docs.oasis-open.org/wss/oasis-wss-wssecurity-secext-1.1.xsd";
const WSU: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";
const DS: &str = "http://www.w3.org/2000/09/xmldsig#";
const XENC: &str = "http://www.w3.org/2001/04/xmlenc#";
const XENC11: &str = "http://www.w3.org/2009/xmlenc11#";
const BASE64: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-soap-message-security-1.0#Base64Binary";
/// Both the algorithm and the namespace of its parameter.
const EXCLUSIVE: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";

/// Parts that one signature covers, or that are encrypted in one message.
const MOST_REFERENCES: usize = 64;

/// Which parts of a message a step is concerned with.
pub struct Scope {
    /// Whose Security header it is. The default is the ultimate receiver's.
    pub actor: Option<String>,
    /// Header blocks to protect, beyond those that the step protects anyway.
    pub headers: Option<Expression>,
    /// Lets attachments pass that the protection does not extend to.
    pub unprotected_attachments: bool,
}

impl Scope {
    fn selected_headers<'m>(&self, message: &'m Message) -> Result<Vec<Node<'m>>, Failure> {
        let Some(headers) = &self.headers else { return Ok(Vec::new()) };
        let header = message.envelope()?.header();
        let block = |item| match item {
            Item::Node(node) if node.is_element() && node.parent() == header && !node.is(WSSE, "Security") => Ok(node),
            _ => Err(Failure::new(Code::StepFailed, "`headers` must select SOAP header blocks other than Security")),
        };
        headers.select(message)?.into_iter().map(block).collect()
    }
}

/// Among a message's extensions: it was decrypted with a cipher that does not notice changes.
#[derive(Clone)]
struct Malleable;

/// A failure of OpenSSL that no message should be able to cause.
fn broken(errors: ErrorStack) -> Failure {
    Failure::new(Code::StepFailed, "the bus could not secure the message").because(errors)
}
