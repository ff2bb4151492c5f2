//! Binary content, inline or attached. An `xop:Include` stands for the base64 of its attachment (XOP 1.0 §3.2), so
//! what protects the element protects the attachment. No other attachment is protected.

use std::collections::{HashMap, HashSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use wsmb_pipeline::{Code, Failure, Message};
use wsmb_soap::Envelope;
use wsmb_soap::wsdl::XOP;
use wsmb_xml::{Edits, Kind, Node};

pub(super) struct Attachments<'e> {
    /// Empty unless the package is MTOM.
    includable: HashMap<&'e str, Bytes>,
    count: usize,
}

impl<'e> Attachments<'e> {
    pub fn of(envelope: &'e Envelope) -> Self {
        let kind = envelope.payload().media().get("type");
        let is_mtom = kind.is_some_and(|kind| kind.eq_ignore_ascii_case("application/xop+xml"));
        let all: Vec<_> = envelope.attachment_contents().collect();
        let count = all.len();
        let named = all.into_iter().filter_map(|(id, content)| Some((id.filter(|_| is_mtom)?, content)));
        Self { includable: named.collect(), count }
    }

    /// The Content-ID and the content that `node` stands for, if it is an `xop:Include`.
    pub fn included(&self, node: Node<'_>) -> Option<(&'e str, &Bytes)> {
        if self.includable.is_empty() || !node.is(XOP, "Include") || !stands_alone(node) {
            return None;
        }
        let written = node.attribute("href")?.trim().strip_prefix("cid:")?;
        let decoded = percent_encoding::percent_decode_str(written).decode_utf8_lossy();
        let (id, content) = self.includable.get_key_value(&*decoded).or(self.includable.get_key_value(written))?;
        Some((id, content))
    }

    /// The Content-IDs of the attachments that are included in `elements`.
    pub fn within<'d>(&self, elements: impl IntoIterator<Item = Node<'d>>) -> HashSet<&'e str> {
        if self.includable.is_empty() {
            return HashSet::new();
        }
        let nodes = elements.into_iter().flat_map(|element| element.descendants());
        nodes.filter_map(|node| Some(self.included(node)?.0)).collect()
    }

    /// Fails if there is an attachment that is not included in `elements`, which are `protected`.
    pub fn demand_within<'d>(
        &self,
        elements: impl IntoIterator<Item = Node<'d>>,
        protected: &str,
        code: Code,
    ) -> Result<(), Failure> {
        if self.within(elements).len() == self.count {
            return Ok(());
        }
        let reason = format!("an attachment is not {protected}: only MTOM attachments of {protected} elements are");
        Err(Failure::new(code, &reason).because(format!("{reason}; see `unprotected_attachments`")))
    }

    /// The bytes that an element holds as base64, or includes. Those are not copied, since many can include the same.
    pub fn binary(&self, element: Node<'_>) -> Option<Bytes> {
        if let Some(child) = element.elements().next() {
            return Some(self.included(child)?.1.clone());
        }
        let text = element.text();
        let unwrapped = || BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>());
        BASE64_STANDARD.decode(&*text).or_else(|_| unwrapped()).ok().map(Bytes::from)
    }
}

/// Next to other content, or with content of its own, an Include would be read differently by different stacks.
fn stands_alone<'d>(include: Node<'d>) -> bool {
    let is_clear = |step: fn(&Node<'d>) -> Option<Node<'d>>| {
        step(&include).is_none_or(|next| {
            next.kind() == Kind::Text && next.text().trim_ascii().is_empty() && step(&next).is_none()
        })
    };
    include.first_child().is_none() && is_clear(Node::previous_sibling) && is_clear(Node::next_sibling)
}

/// The message with the content of its MTOM attachments in place of the references to them.
pub(super) fn inlined(message: Message) -> Result<Message, Failure> {
    let envelope = message.envelope()?;
    let attachments = Attachments::of(envelope);
    if attachments.includable.is_empty() {
        return Ok(message);
    }
    let (mut edits, mut size, mut taken) = (Edits::default(), 0, HashSet::new());
    for node in envelope.document().root().descendants() {
        if let Some((id, content)) = attachments.included(node) {
            size += content.len();
            message.bounds().check_size(size)?;
            edits.splice(node.range(), BASE64_STANDARD.encode(content));
            taken.insert(id);
        }
    }
    message.recast(envelope.reduced(edits.apply(envelope.document().text()), &|id| taken.contains(id)))
}
