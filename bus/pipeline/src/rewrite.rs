//! The ways to change a message. Each checks its result, and refuses to break a signature.

use wsmb_soap::signature::Fate;
use wsmb_soap::{Payload, Version, convert, quote_action};
use wsmb_xml::{Edits, escape_text};

use crate::{Code, Failure, Message, SOAP_ACTION};

impl Message {
    /// This message with a payload made from its envelope. If the SOAP version differs, the labels follow.
    pub fn rewritten(&self, payload: Payload) -> Result<Self, Failure> {
        self.rewrite(payload, Fate::Intact)
    }

    /// Like [`Message::rewritten`], but a signature may be left out as a whole.
    pub fn part(&self, payload: Payload) -> Result<Self, Failure> {
        self.rewrite(payload, Fate::Removed)
    }

    pub fn edited(self, edits: Edits) -> Result<Self, Failure> {
        if edits.is_empty() { Ok(self) } else { self.rewritten(self.envelope()?.edited(edits)) }
    }

    /// For edits that only remove: a signature may be taken away as a whole.
    pub fn pruned(self, edits: Edits) -> Result<Self, Failure> {
        if edits.is_empty() { Ok(self) } else { self.rewrite(self.envelope()?.pruned(edits), Fate::Removed) }
    }

    /// For a security step, which answers for what becomes of signatures.
    pub fn recast(&self, payload: Payload) -> Result<Self, Failure> {
        self.with_payload(payload).map_err(|failure| match failure.code {
            Code::Overloaded | Code::TooLarge | Code::StepFailed => failure,
            _ => Failure::new(Code::StepFailed, format!("a step's result is no SOAP message: {}", failure.reason))
                .because(format!("the result is no SOAP message: {}", failure.for_log())),
        })
    }

    fn rewrite(&self, payload: Payload, tolerated: Fate) -> Result<Self, Failure> {
        let changed = self.recast(payload)?;
        let (before, after) = (self.envelope()?, changed.envelope()?);
        if before.signatures_in(after) > tolerated {
            let reason = "the message is signed, and a change that the bus has to make would break the signature";
            return Err(Failure::new(Code::SignatureWouldBreak, reason));
        }
        if before.version() == after.version() { Ok(changed) } else { changed.labelled(&self.action()) }
    }

    /// This message in the given SOAP version, fault or not.
    pub fn converted(self, to: Version) -> Result<Self, Failure> {
        let envelope = self.envelope()?;
        if envelope.version() == to {
            return Ok(self);
        }
        let refusal = |why| Failure::new(Code::StepFailed, format!("the message cannot become SOAP {to}: {why}"));
        let edits = convert(envelope, to).map_err(refusal)?;
        self.edited(edits)
    }

    /// This message with another action: for the transport, and in its `wsa:Action` if it has one.
    pub fn with_action(self, action: &str, addressing_action: &str) -> Result<Self, Failure> {
        let mut edits = Edits::default();
        for header in self.envelope()?.addressing().actions {
            if !addressing_action.is_empty() && header.text().trim() != addressing_action {
                edits.set_content(header, escape_text(addressing_action));
            }
        }
        self.edited(edits)?.labelled(action)
    }

    /// Makes the media types, the action and a fault's status those that the envelope's version calls for.
    fn labelled(self, action: &str) -> Result<Self, Failure> {
        let is_request = self.status.is_none();
        let envelope = self.envelope()?;
        let version = envelope.version();
        let fault_status = self.fault_status();
        let payload = envelope.relabelled(if is_request { action } else { "" });
        let same = payload.content_type == self.payload().content_type && payload.bytes == self.payload().bytes;
        let mut message = if same { self } else { self.with_payload(payload)? };
        if is_request && version == Version::V11 {
            message.set_header("SOAPAction", &quote_action(action))?;
        } else {
            message.headers.remove(&SOAP_ACTION);
        }
        if matches!(message.status.map(u16::from), Some(400 | 500)) {
            message.status = fault_status.or(message.status);
        }
        Ok(message)
    }

    /// This request with a `wsa:To` that names the bus pointed at `address`, unless a signature covers it.
    pub fn readdressed(self, address: &str) -> Result<Self, Failure> {
        let Some(bus) = self.context.addressed_to.as_deref() else { return Ok(self) };
        let envelope = self.envelope()?;
        let Some(to) = envelope.addressing().to.filter(|to| to.text().trim() == bus) else { return Ok(self) };
        let mut edits = Edits::default();
        edits.set_content(to, escape_text(address));
        match self.rewritten(envelope.edited(edits)) {
            Err(failure) if failure.code == Code::SignatureWouldBreak => Ok(self),
            other => other,
        }
    }
}
