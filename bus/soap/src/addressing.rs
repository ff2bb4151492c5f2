//! WS-Addressing headers, in version 1.0 and the 2004/08 submission.

use wsmb_xml::{Edits, Node};

use crate::Envelope;

const V10: &str = "http://www.w3.org/2005/08/addressing";
const SUBMISSION: &str = "http://schemas.xmlsoap.org/ws/2004/08/addressing";

/// The addressing header blocks of one envelope. Where there should be at most one but a list is kept, each is a
/// claim that the back end might obey.
#[derive(Debug, Default)]
pub struct Addressing<'d> {
    pub to: Option<Node<'d>>,
    pub message_id: Option<Node<'d>>,
    pub actions: Vec<Node<'d>>,
    pub reply_to: Vec<Node<'d>>,
    pub fault_to: Vec<Node<'d>>,
    pub relates_to: Vec<Node<'d>>,
}

impl Addressing<'_> {
    pub const NAMESPACES: [&'static str; 2] = [V10, SUBMISSION];
    /// The address that discards what is sent to it.
    pub const NONE: &'static str = "http://www.w3.org/2005/08/addressing/none";

    /// The namespace of the MessageID.
    pub fn namespace(&self) -> Option<&'static str> {
        Self::NAMESPACES
            .into_iter()
            .find(|namespace| self.message_id.is_some_and(|id| id.name().namespace == *namespace))
    }

    /// The address that stands for the caller's own connection.
    pub fn anonymous(namespace: &str) -> String {
        format!("{namespace}{}/anonymous", if namespace == SUBMISSION { "/role" } else { "" })
    }

    pub fn is_anonymous(address: &str) -> bool {
        Self::NAMESPACES.iter().any(|namespace| address == Self::anonymous(namespace))
    }

    pub fn fault_action(namespace: &str) -> String {
        format!("{namespace}{}/fault", if namespace == SUBMISSION { "" } else { "/soap" })
    }

    /// The header blocks that a message to an endpoint reference must carry, as markup that can stand anywhere.
    pub fn parameters(reference: Node<'_>) -> String {
        let namespace = reference.name().namespace;
        let lists = reference
            .elements()
            .filter(|list| list.is(namespace, "ReferenceParameters") || list.is(namespace, "ReferenceProperties"));
        // A caller must not be able to make the bus address its message elsewhere (SOAP Binding 1.0 §7).
        let blocks =
            lists.flat_map(|list| list.elements()).filter(|block| !Self::NAMESPACES.contains(&block.name().namespace));
        blocks
            .map(|block| {
                let mut markup = block.lift(&[("", "\0")]);
                if namespace == V10 && block.attribute_in(V10, "IsReferenceParameter").is_none() {
                    let prefix = block.unused_prefix("wsa");
                    markup.insert_str(
                        1 + block.tag_name().len(),
                        &format!(" xmlns:{prefix}=\"{V10}\" {prefix}:IsReferenceParameter=\"true\""),
                    );
                }
                markup
            })
            .collect()
    }
}

impl Envelope {
    pub fn addressing(&self) -> Addressing<'_> {
        let mut found = Addressing::default();
        let blocks = self.header().into_iter().flat_map(|header| header.elements());
        for block in blocks.filter(|block| Addressing::NAMESPACES.contains(&block.name().namespace)) {
            match block.name().local {
                "To" => found.to = found.to.or(Some(block)),
                "MessageID" => found.message_id = found.message_id.or(Some(block)),
                "Action" => found.actions.push(block),
                "ReplyTo" => found.reply_to.push(block),
                "FaultTo" => found.fault_to.push(block),
                "RelatesTo" => found.relates_to.push(block),
                _ => {}
            }
        }
        found
    }

    /// Adds markup to the end of the Header, which is made if there is none.
    pub fn add_header_blocks(&self, edits: &mut Edits, markup: &str) {
        let Some(header) = self.header() else {
            let tag = format!("{}Header", self.document().element().tag_name().trim_end_matches("Envelope"));
            let at = self.body().range().start;
            return edits.splice(at..at, format!("<{tag}>{markup}</{tag}>"));
        };
        edits.append(header, markup);
    }
}
