//! A checked envelope: well-formed, with one Body and at most one Header, and its attachments.

use std::collections::HashSet;
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wsmb_xml::{Decoded, Document, Node, NodeId, decode, labels_agree};

use crate::payload::Opened;
use crate::{MediaType, Payload, Version, mime, signature};

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub xml: wsmb_xml::Limits,
    pub mime_parts: usize,
}

/// Why a payload is not a SOAP message.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Xml(#[from] wsmb_xml::Error),
    #[error("the MIME package is broken: {0}")]
    Mime(&'static str),
    #[error("the MIME package has more parts than the limit of {0}")]
    TooManyParts(usize),
    #[error("the Envelope is in neither the SOAP 1.1 nor the SOAP 1.2 namespace")]
    UnknownVersion,
    #[error("not a SOAP envelope: {0}")]
    Shape(&'static str),
}

#[derive(Debug)]
pub struct Envelope {
    payload: Payload,
    pub(crate) opened: Opened,
    pub(crate) decoded: Decoded,
    pub(crate) charset_overridden: bool,
    pub(crate) signatures: OnceLock<signature::Index>,
    document: Document,
    version: Version,
    header: Option<NodeId>,
    body: NodeId,
}

impl Envelope {
    /// Reads and checks a payload. `charset` overrules the payload's own labels, except a byte order mark.
    /// Before the tree is built, `reserve` is told about how much memory it will take, and may refuse.
    pub fn read<E: From<ReadError>>(
        payload: Payload,
        charset: Option<&str>,
        limits: Limits,
        reserve: impl FnOnce(usize) -> Result<(), E>,
    ) -> Result<Self, E> {
        let opened = payload.open(limits.mime_parts)?;
        if opened.xml.is_empty() {
            return Err(ReadError::Shape("the message is empty").into());
        }
        let label = opened.charset(&payload);
        let decoded = decode(&opened.xml, charset.or(label.as_deref())).map_err(ReadError::Xml)?;
        let copied = !opened.xml.as_ptr_range().contains(&decoded.text.as_ptr());
        reserve(Document::estimate_size(decoded.text.as_bytes()) + if copied { decoded.text.len() } else { 0 })?;
        let document = Document::parse(decoded.text.clone(), limits.xml).map_err(ReadError::Xml)?;
        let (version, header, body) = outline(document.element())?;
        let (charset_overridden, signatures) = (charset.is_some(), OnceLock::new());
        Ok(Self { payload, opened, decoded, charset_overridden, signatures, document, version, header, body })
    }

    pub fn payload(&self) -> &Payload {
        &self.payload
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn header(&self) -> Option<Node<'_>> {
        self.header.map(|id| self.document.node(id))
    }

    pub fn body(&self) -> Node<'_> {
        self.document.node(self.body)
    }

    /// The Fault element, if the Body starts with one.
    pub fn fault(&self) -> Option<Node<'_>> {
        self.body().elements().next().filter(|first| first.is(self.version.namespace(), "Fault"))
    }

    /// Whether the Body starts with encrypted data.
    pub fn is_encrypted(&self) -> bool {
        self.body()
            .elements()
            .next()
            .is_some_and(|first| first.is("http://www.w3.org/2001/04/xmlenc#", "EncryptedData"))
    }

    /// The Content-Type of the XML itself: in a package, that of the root part.
    pub(crate) fn xml_media(&self) -> MediaType<'_> {
        self.opened.media(&self.payload)
    }

    /// The Content-ID and size of each attachment that has one.
    pub fn attachments(&self) -> impl Iterator<Item = (&str, usize)> {
        self.opened.attachments().filter_map(|part| Some((part.id.as_deref()?, part.span.len())))
    }

    /// The Content-ID and the content of each attachment.
    pub fn attachment_contents(&self) -> impl Iterator<Item = (Option<&str>, bytes::Bytes)> {
        let (parts, bytes) = (self.opened.attachments(), &self.payload.bytes);
        parts
            .map(|part| (part.id.as_deref(), part.decoded(bytes).unwrap_or_else(|_| bytes.slice(part.content.clone()))))
    }

    /// The Content-IDs that the envelope's `cid:` URLs name, each with its offset in the text.
    pub fn attachment_references(&self) -> impl Iterator<Item = (usize, String)> {
        let text: &str = if self.opened.package.is_some() { self.document.text() } else { "" };
        mime::references(text).map(|(range, id)| (range.start, id))
    }

    /// The attachment that a `cid:` URL names, as the text that `xop:Include` stands for.
    pub fn attachment_as_base64(&self, url: &str) -> Option<String> {
        let written = url.trim().strip_prefix("cid:")?;
        let id = percent_encoding::percent_decode_str(written).decode_utf8_lossy();
        let part =
            self.opened.attachments().find(|part| part.id.as_deref().is_some_and(|own| own == id || own == written))?;
        Some(BASE64_STANDARD.encode(part.decoded(&self.payload.bytes).ok()?))
    }

    /// Whether each charset that the payload names would read `xml` as `decoded`.
    pub(crate) fn labels_agree(&self, xml: &[u8], decoded: &Decoded) -> bool {
        let agrees = |label: Option<&str>| labels_agree(xml, label, decoded);
        let mut labels = self.xml_media().all("charset").filter(|label| !label.is_empty()).peekable();
        self.xml_media().all("charset").nth(4).is_none()
            && if labels.peek().is_some() { labels.all(|label| agrees(Some(&label))) } else { agrees(None) }
    }

    /// Something that lets another reader see a different message in these bytes than the bus does.
    pub fn ambiguity(&self) -> Option<&'static str> {
        if !self.charset_overridden && !self.labels_agree(&self.opened.xml, &self.decoded) {
            return Some("the charset, the byte order mark and the XML declaration disagree about the text");
        }
        if !self.document.element().elements().eq(self.header().into_iter().chain([self.body()])) {
            return Some("the Envelope holds more than a Header followed by a Body");
        }
        let (package, _) = self.opened.package.as_ref()?;
        let bytes = &self.payload.bytes;
        let mut ids = HashSet::new();
        if !package.parts.iter().filter_map(|part| part.id.as_deref()).all(|id| ids.insert(id)) {
            return Some("two MIME parts have the same Content-ID");
        }
        let twice = |name| package.root().headers(bytes, name).nth(1).is_some();
        let media = self.payload.media();
        if ["boundary", "start"].iter().any(|name| media.all(name).nth(1).is_some())
            || ["Content-Type", "Content-Transfer-Encoding"].into_iter().any(twice)
        {
            return Some("the MIME package gives one of its labels twice");
        }
        // Some stacks take the first part for the envelope, whatever `start` says.
        let first = package.parts[0].decoded(bytes).unwrap_or_default();
        (package.root != 0 && memchr::memmem::find(&first, b"Envelope").is_some())
            .then_some("the first MIME part holds an envelope, but `start` names another part")
    }
}

fn outline(envelope: Node<'_>) -> Result<(Version, Option<NodeId>, NodeId), ReadError> {
    if envelope.name().local != "Envelope" {
        return Err(ReadError::Shape("the document element is not Envelope"));
    }
    let version = Version::of_namespace(envelope.name().namespace).ok_or(ReadError::UnknownVersion)?;
    let only = |local, twice| {
        let mut found = envelope.children().filter(|child| child.is(version.namespace(), local));
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(ReadError::Shape(twice)),
            (first, None) => Ok(first.map(|node| node.id())),
        }
    };
    let header = only("Header", "it has more than one Header")?;
    let body = only("Body", "it has more than one Body")?.ok_or(ReadError::Shape("it has no Body"))?;
    Ok((version, header, body))
}
