//! A message's bytes and the Content-Type that describes them, always made together.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use bytes::Bytes;
use wsmb_xml::{Decoded, Edits, Text, relabel_as_utf8};

use crate::mime::{self, Package, Part};
use crate::{Envelope, MediaType, ReadError, Version};

#[derive(Debug, Clone, Default)]
pub struct Payload {
    /// Empty if the sender gave none.
    pub content_type: String,
    pub bytes: Bytes,
}

/// The XML of a payload, and the package around it if there is one.
#[derive(Debug)]
pub(crate) struct Opened {
    pub xml: Bytes,
    /// The package, and the Content-Type of its root part.
    pub package: Option<(Package, String)>,
}

impl Payload {
    /// A new envelope, in UTF-8.
    pub fn new(version: Version, envelope: String) -> Self {
        Self { content_type: format!("{}; charset=utf-8", version.media_type()), bytes: envelope.into() }
    }

    pub fn media(&self) -> MediaType<'_> {
        MediaType(&self.content_type)
    }

    pub(crate) fn open(&self, max_parts: usize) -> Result<Opened, ReadError> {
        if !self.media().is_multipart() {
            return Ok(Opened { xml: self.bytes.clone(), package: None });
        }
        let package = Package::read(self.media(), &self.bytes, max_parts)?;
        let root_type = package.root().header(&self.bytes, "Content-Type").unwrap_or_default();
        Ok(Opened { xml: package.root().decoded(&self.bytes)?, package: Some((package, root_type)) })
    }
}

impl Opened {
    /// The Content-Type of the XML itself.
    pub fn media<'a>(&'a self, payload: &'a Payload) -> MediaType<'a> {
        self.package.as_ref().map_or(payload.media(), |(_, root_type)| MediaType(root_type))
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Part> {
        self.package.iter().flat_map(|(package, _)| package.attachments())
    }

    pub fn charset<'a>(&'a self, payload: &'a Payload) -> Option<Cow<'a, str>> {
        self.media(payload).get("charset").filter(|label| !label.is_empty())
    }
}

/// What is to differ in a payload that is written again. All else keeps its bytes.
#[derive(Default)]
pub(crate) struct Changes<'a> {
    pub xml: Option<Bytes>,
    pub xml_type: Option<String>,
    pub package_type: Option<String>,
    pub leave_out: Option<&'a dyn Fn(&str) -> bool>,
    /// The headers and content of each.
    pub more_parts: &'a [Vec<u8>],
}

impl Envelope {
    /// The payload with its envelope edited, in the charset it came in wherever that is safe.
    pub fn edited(&self, edits: Edits) -> Payload {
        let ascii = edits.adds_only_ascii();
        self.repack(self.encode(edits.apply(self.document().text()).into(), ascii))
    }

    /// Like [`Envelope::edited`], and without the attachments whose last reference the edits remove.
    pub fn pruned(&self, edits: Edits) -> Payload {
        let text = edits.apply(self.document().text());
        let mut orphans: HashSet<String> = self.attachment_references().map(|(_, id)| id).collect();
        if !orphans.is_empty() {
            mime::references(&text).for_each(|(_, id)| drop(orphans.take(&id)));
        }
        self.reduced(text, &|id| orphans.contains(id))
    }

    /// The payload with `text`, which was cut from this envelope's, and without the attachments whose Content-ID
    /// `leave_out` accepts.
    pub fn reduced(&self, text: String, leave_out: &dyn Fn(&str) -> bool) -> Payload {
        self.repack(Changes { leave_out: Some(leave_out), ..self.encode(text.into(), true) })
    }

    /// The payload with another document in place of the envelope.
    pub fn replaced(&self, xml: Bytes, charset: &str) -> Payload {
        self.repack(Changes { xml: Some(xml), xml_type: Some(self.labelled(charset)), ..Changes::default() })
    }

    pub(crate) fn encode(&self, text: Text, added_ascii: bool) -> Changes<'static> {
        let charset = self.decoded.charset;
        // Labels that differ can agree on a text only as long as it is ASCII.
        let is_plain = |xml: &Bytes| added_ascii || self.labels_agree(xml, &Decoded { text: text.clone(), charset });
        match charset.encode(&text, added_ascii).filter(|xml| !self.charset_overridden && is_plain(xml)) {
            Some(xml) => Changes { xml: Some(xml), ..Changes::default() },
            None => Changes {
                xml: Some(relabel_as_utf8(text).into()),
                xml_type: Some(self.labelled("utf-8")),
                ..Changes::default()
            },
        }
    }

    fn labelled(&self, charset: &str) -> String {
        let media = self.xml_media();
        match &media.all("charset").collect::<Vec<_>>()[..] {
            [label] if label.eq_ignore_ascii_case(charset) => media.0.to_owned(),
            _ if media.0.is_empty() => MediaType(self.version().media_type()).with("charset", Some(charset)),
            _ => media.with("charset", Some(charset)),
        }
    }

    pub(crate) fn repack(&self, changes: Changes<'_>) -> Payload {
        let Payload { content_type, bytes } = self.payload();
        let Some((package, root_type)) = &self.opened.package else {
            let content_type = changes.xml_type.unwrap_or_else(|| content_type.clone());
            return Payload { content_type, bytes: changes.xml.unwrap_or_else(|| bytes.clone()) };
        };
        let root = package.root();
        let mut headers = Vec::new();
        if let Some(xml_type) = changes.xml_type.as_deref().filter(|new| new != root_type) {
            headers.push(("Content-Type", Some(xml_type)));
        }
        if changes.xml.is_some() {
            headers.extend([("Content-Length", None), ("Content-MD5", None)]);
            if root.transfer_encoding(bytes).is_some() {
                headers.push(("Content-Transfer-Encoding", Some("binary")));
            }
        }
        let head = root.head_with(bytes, &headers);
        let left_out = |part: &Part| changes.leave_out.zip(part.id.as_deref()).is_some_and(|(out, id)| out(id));
        let old_boundary = self.payload().media().get("boundary").unwrap_or_default();
        let mut added = changes.xml.as_deref().into_iter().chain(changes.more_parts.iter().map(Vec::as_slice));
        let boundary = added
            .any(|content| mime::holds_delimiter(content, &old_boundary))
            .then(|| format!("wsmb-{:016x}", RandomState::new().hash_one(&old_boundary)));
        let delimiter = format!("--{}", boundary.as_deref().unwrap_or(&old_boundary));
        let after_delimiter = |start: usize, end: usize| &bytes[start + 2 + old_boundary.len()..end];
        let mut pieces = vec![&bytes[..package.parts[0].span.start]];
        for (index, part) in package.parts.iter().enumerate() {
            if index == package.root {
                pieces.extend([
                    delimiter.as_bytes(),
                    after_delimiter(part.span.start, part.head.start),
                    &head,
                    &bytes[part.head.end..part.content.start],
                    changes.xml.as_deref().unwrap_or(&bytes[part.content.clone()]),
                    &bytes[part.content.end..part.span.end],
                ]);
            } else if !left_out(part) {
                pieces.extend([delimiter.as_bytes(), after_delimiter(part.span.start, part.span.end)]);
            }
        }
        let close = package.parts[package.parts.len() - 1].span.end;
        pieces.extend(changes.more_parts.iter().flat_map(|part| [delimiter.as_bytes(), b"\r\n", part, b"\r\n"]));
        pieces.extend([delimiter.as_bytes(), after_delimiter(close, bytes.len())]);
        let mut content_type = changes.package_type.unwrap_or_else(|| content_type.clone());
        if boundary.is_some() {
            content_type = MediaType(&content_type).with("boundary", boundary.as_deref());
        }
        Payload { content_type, bytes: pieces.concat().into() }
    }
}
