//! What a contract offers.

use wsmb_xml::QName;

use crate::Version;

/// A SOAP port, or a SOAP binding that no port uses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Port {
    pub service: String,
    pub name: String,
    pub version: Version,
    pub address: Option<String>,
}

impl Port {
    /// Whether the address names a transport other than HTTP, as WCF's `net.tcp:` ports and JMS ports do.
    pub fn has_other_transport(&self) -> bool {
        let scheme = self.address.as_deref().and_then(|address| address.split_once(':')).map(|(scheme, _)| scheme);
        scheme.is_some_and(|scheme| !scheme.eq_ignore_ascii_case("http") && !scheme.eq_ignore_ascii_case("https"))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Document,
    Rpc,
}

/// An operation as one port binds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Operation {
    pub name: String,
    /// An index into [`Contract::ports`](super::Contract::ports).
    pub port: usize,
    pub version: Version,
    /// The `soapAction`, which may be empty.
    pub action: String,
    pub style: Style,
    pub encoded: bool,
    pub input: Shape,
    /// `None` for a one-way operation.
    pub output: Option<Shape>,
    pub documentation: String,
}

/// What the envelope of a request or a reply holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shape {
    /// The Body's children in order; for rpc, the wrapper.
    pub body: Vec<QName>,
    pub headers: Vec<QName>,
    /// The explicit WS-Addressing action.
    pub addressing_action: Option<String>,
    /// The Body's children, or the wrapper's if `wrapped`.
    pub parts: Vec<Part>,
    pub header_parts: Vec<Part>,
    pub wrapped: bool,
    pub encoded: bool,
    /// The contract refers to a message or an element that cannot be found, so `parts` may lack some.
    pub incomplete: bool,
}

/// A message part, as the element that carries it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Part {
    pub element: QName,
    /// The type of a part given by `type=`. Without it, `element` names a global declaration.
    pub of_type: Option<QName>,
}
