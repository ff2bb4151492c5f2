//! Signing a message.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wsmb_pipeline::{Code, Failure, Message};
use wsmb_soap::Addressing;
use wsmb_soap::wsdl::XSI;
use wsmb_xml::{Edits, Node, escape_attribute};

use super::algorithms::{Hash, SignatureMethod};
use super::attachments::Attachments;
use super::canonical::{Canonical, Inclusive};
use super::ids::{self, Fresh};
use super::party::{OwnKey, preferred};
use super::token::Reference;
use super::{DS, EXCLUSIVE, MOST_REFERENCES, Scope, WSSE, WSSE11, WSU, XENC, broken, header, timestamp};

pub struct Signer {
    /// Never empty.
    pub keys: Vec<OwnKey>,
    pub digest: Hash,
    pub signature_hash: Hash,
    pub reference: Reference,
    /// That of the Timestamp, if there is to be one.
    pub lifetime: Option<Duration>,
    pub scope: Scope,
}

impl Signer {
    pub fn sign(&self, message: Message) -> Result<Message, Failure> {
        let key = preferred(&self.keys, |key| &key.party);
        let mut fresh = Fresh::new()?;
        let named = self.reference.write(&key.party, &key.chain, &mut fresh);
        let message = self.prepared(message, &named.token, &mut fresh)?;

        let method = SignatureMethod::of(&key.private, self.signature_hash);
        let signed_info = self.signed_info(&message, method)?;
        let value = BASE64_STANDARD.encode(method.sign(&key.private, signed_info.as_bytes()).map_err(broken)?);
        let signature = format!(
            "<ds:Signature xmlns:ds=\"{DS}\">{signed_info}<ds:SignatureValue>{value}</ds:SignatureValue>{}\
             </ds:Signature>",
            named.key_info
        );

        // A receiver works from the top, so it must meet the signature before what was encrypted earlier.
        let (envelope, mut edits) = (message.envelope()?, Edits::default());
        let security = self.scope.security(envelope)?.expect("the message has been given a Security header");
        header::insert(security, &mut edits, &signature, |child| child.name().namespace == XENC);
        message.recast(envelope.edited(edits))
    }

    /// The message with the token, a new Timestamp, and an id on all that is to be signed.
    fn prepared(&self, message: Message, token: &str, fresh: &mut Fresh) -> Result<Message, Failure> {
        let (envelope, mut edits) = (message.envelope()?, Edits::default());
        let stamp = self.lifetime.map(|lifetime| timestamp::markup(&fresh.next(), lifetime)).unwrap_or_default();
        for part in self.parts(&message)? {
            match part.is(WSU, "Timestamp") && self.lifetime.is_some() {
                true => edits.remove(part),
                false => fresh.label(part, &mut edits),
            }
        }
        self.scope.prepend(envelope, &mut edits, &(stamp + token))?;
        message.edited(edits)
    }

    fn parts<'m>(&self, message: &'m Message) -> Result<Vec<Node<'m>>, Failure> {
        let envelope = message.envelope()?;
        let is_sealed = |node: &Node<'_>| node.is(WSSE11, "EncryptedHeader") || node.is(XENC, "EncryptedData");
        let tokens = (self.scope.security(envelope)?.into_iter().flat_map(|security| security.elements()))
            .filter(|child| child.is(WSU, "Timestamp") || child.is(WSSE, "UsernameToken") || is_sealed(child));
        let blocks = header::blocks(envelope)
            .filter(|block| Addressing::NAMESPACES.contains(&block.name().namespace) || is_sealed(block));
        let mut parts = self.scope.selected_headers(message)?;
        parts.extend(tokens.chain(blocks).chain([envelope.body()]));
        parts.sort_by_key(|part| part.id().index());
        parts.dedup();
        if parts.len() > MOST_REFERENCES {
            return Err(Failure::new(Code::LimitExceeded, format!("at most {MOST_REFERENCES} parts can be signed")));
        }
        Ok(parts)
    }

    /// It is written in its canonical form.
    fn signed_info(&self, message: &Message, method: SignatureMethod) -> Result<String, Failure> {
        let (envelope, parts) = (message.envelope()?, self.parts(message)?);
        let attachments = Attachments::of(envelope);
        if !self.scope.unprotected_attachments {
            attachments.demand_within(parts.iter().copied(), "signed", Code::StepFailed)?;
        }
        let mut canonical = Canonical::new(envelope, &attachments);
        let mut info = format!(
            "<ds:SignedInfo xmlns:ds=\"{DS}\"><ds:CanonicalizationMethod Algorithm=\"{EXCLUSIVE}\">\
             </ds:CanonicalizationMethod><ds:SignatureMethod Algorithm=\"{}\"></ds:SignatureMethod>",
            method.uri()
        );
        for part in parts {
            let id = ids::of(part).filter(|id| escape_attribute(id) == *id).ok_or_else(|| {
                Failure::new(Code::InvalidMessage, "an element that is to be signed has no fit wsu:Id")
            })?;
            let list = type_prefixes(part);
            let digest = BASE64_STANDARD.encode(canonical.digest(part, &Inclusive::listed(&list), self.digest)?);
            let parameter = match list.as_str() {
                "" => String::new(),
                list => format!(
                    "<ec:InclusiveNamespaces xmlns:ec=\"{EXCLUSIVE}\" PrefixList=\"{list}\"></ec:InclusiveNamespaces>"
                ),
            };
            let _ = write!(
                info,
                "<ds:Reference URI=\"#{id}\"><ds:Transforms><ds:Transform Algorithm=\"{EXCLUSIVE}\">{parameter}\
                 </ds:Transform></ds:Transforms><ds:DigestMethod Algorithm=\"{}\"></ds:DigestMethod>\
                 <ds:DigestValue>{digest}</ds:DigestValue></ds:Reference>",
                self.digest.uri()
            );
        }
        Ok(info + "</ds:SignedInfo>")
    }
}

/// The prefixes of `xsi:type` values. Exclusive canonicalisation would leave what they stand for unsigned.
fn type_prefixes(part: Node<'_>) -> String {
    let types = part.descendants().filter_map(|node| node.attribute_in(XSI, "type"));
    let prefixes = types.map(|name| name.trim().split_once(':').map_or("#default", |(prefix, _)| prefix));
    let is_name = |prefix: &&str| prefix.chars().all(|c| c.is_alphanumeric() || "#_-.".contains(c));
    prefixes.filter(is_name).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
}
