//! What kind of reply a payload is, found by reading only up to the Body's first child.

use wsmb_xml::{Tag, decode, hides_markup, skim};

use crate::{Payload, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Envelope,
    Fault,
    Empty,
    NotSoap,
}

impl Class {
    pub fn of(payload: &Payload, max_parts: usize) -> Self {
        if payload.bytes.trim_ascii_start().is_empty() {
            return Self::Empty;
        }
        let Ok(opened) = payload.open(max_parts) else { return Self::NotSoap };
        let label = opened.charset(payload);
        let decoded = hides_markup(&opened.xml, label.as_deref()).then(|| decode(&opened.xml, label.as_deref()));
        let class = decoded.and_then(|decoded| peek(decoded.ok()?.text.as_bytes())).or_else(|| peek(&opened.xml));
        class.unwrap_or(Self::NotSoap)
    }
}

/// The version to answer in when a request could not be read: that of its first tag, else of its Content-Type.
pub fn version_hint(payload: &Payload) -> Version {
    let labelled = payload.content_type.to_ascii_lowercase().contains(Version::V12.media_type());
    let first = skim(&payload.bytes).next().and_then(|tag| version_of(&[tag], b"Envelope"));
    first.unwrap_or(if labelled { Version::V12 } else { Version::V11 })
}

/// The SOAP version of the first of `tags`, if it has that local name. The others are the tags around it.
fn version_of(tags: &[Tag<'_>], local: &[u8]) -> Option<Version> {
    let (prefix, _) = Some(tags[0].name()).filter(|(_, own)| *own == local)?;
    Version::of_namespace(&tags.iter().find_map(|tag| tag.declaration(prefix))?)
}

fn peek(text: &[u8]) -> Option<Class> {
    let mut tags = skim(text);
    let envelope = tags.next()?;
    let version = Some(version_of(&[envelope], b"Envelope")?);
    let mut depth = 0_usize;
    let body = loop {
        match tags.next()? {
            tag if tag.is_end() => depth = depth.checked_sub(1)?,
            tag if depth == 0 && version_of(&[tag, envelope], b"Body") == version => break tag,
            tag => depth += usize::from(!tag.is_empty()),
        }
    };
    let is_fault = !body.is_empty() && version_of(&[tags.next()?, body, envelope], b"Fault") == version;
    Some(if is_fault { Class::Fault } else { Class::Envelope })
}
