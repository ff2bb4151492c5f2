//! WS-Addressing headers, in version 1.0 and the 2004/08 submission.

use wsmb_xml::Node;

use crate::Envelope;

pub(crate) const NAMESPACES: [&str; 2] =
    ["http://www.w3.org/2005/08/addressing", "http://schemas.xmlsoap.org/ws/2004/08/addressing"];

/// The addressing header blocks of one envelope.
#[derive(Debug, Default)]
pub struct Addressing<'d> {
    pub to: Option<Node<'d>>,
    pub message_id: Option<Node<'d>>,
    /// There should be at most one, but each is a claim that the back end might obey.
    pub actions: Vec<Node<'d>>,
}

impl Addressing<'_> {
    /// The namespace of the MessageID.
    pub fn namespace(&self) -> Option<&'static str> {
        NAMESPACES.into_iter().find(|namespace| self.message_id.is_some_and(|id| id.name().namespace == *namespace))
    }
}

impl Envelope {
    pub fn addressing(&self) -> Addressing<'_> {
        let mut found = Addressing::default();
        let blocks = self.header().into_iter().flat_map(|header| header.elements());
        for block in blocks.filter(|block| NAMESPACES.contains(&block.name().namespace)) {
            match block.name().local {
                "To" => found.to = found.to.or(Some(block)),
                "MessageID" => found.message_id = found.message_id.or(Some(block)),
                "Action" => found.actions.push(block),
                _ => {}
            }
        }
        found
    }
}
