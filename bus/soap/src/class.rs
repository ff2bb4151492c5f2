//! What kind of reply a payload is, found by reading only up to the Body's first child.

use quick_xml::NsReader;
use quick_xml::events::Event;
use quick_xml::name::ResolveResult;
use wsmb_xml::decode;

use crate::{Payload, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Envelope,
    Fault,
    Empty,
    NotSoap,
}

/// Enough for the start of the Body in most messages.
const PREFIX: usize = 1024;

impl Class {
    pub fn of(payload: &Payload, max_parts: usize) -> Self {
        if payload.bytes.trim_ascii_start().is_empty() {
            return Self::Empty;
        }
        let Ok(opened) = payload.open(max_parts) else { return Self::NotSoap };
        // Markup is ASCII in every supported charset except UTF-16, which has a NUL in each such character.
        let class = if opened.xml.iter().take(4).any(|&byte| byte == 0) {
            let label = opened.media(payload).get("charset");
            decode(&opened.xml, label.as_deref()).ok().and_then(|decoded| peek(&decoded.text).1)
        } else {
            let read = |length: usize| peek(&String::from_utf8_lossy(&opened.xml[..length.min(opened.xml.len())])).1;
            read(PREFIX).or_else(|| read(usize::MAX))
        };
        class.unwrap_or(Self::NotSoap)
    }
}

/// The version to answer in when a request could not be read: that of its first tag, else of its Content-Type.
pub fn version_hint(payload: &Payload) -> Version {
    let start = String::from_utf8_lossy(&payload.bytes[..payload.bytes.len().min(4 * PREFIX)]);
    let labelled = payload.content_type.to_ascii_lowercase().contains(Version::V12.media_type());
    peek(&start).0.unwrap_or(if labelled { Version::V12 } else { Version::V11 })
}

/// The version and the class, each if the text reaches far enough to tell.
fn peek(text: &str) -> (Option<Version>, Option<Class>) {
    let mut reader = NsReader::from_str(text);
    let (mut version, mut in_body) = (None, false);
    loop {
        let (namespace, tag, empty) = match reader.read_resolved_event() {
            Ok((namespace, Event::Start(tag))) => (namespace, tag, false),
            Ok((namespace, Event::Empty(tag))) => (namespace, tag, true),
            Ok((_, Event::End(_))) => return (version, Some(if in_body { Class::Envelope } else { Class::NotSoap })),
            Ok((_, Event::Eof)) | Err(_) => return (version, None),
            Ok(_) => continue,
        };
        let soap = match namespace {
            ResolveResult::Bound(namespace) => Version::of_namespace(namespace.into_inner()),
            _ => None,
        };
        let is = |local: &str| soap.is_some() && tag.local_name().into_inner() == local;
        match version {
            None if is("Envelope") => version = soap,
            None => return (None, Some(Class::NotSoap)),
            Some(_) if in_body => {
                return (version, Some(if is("Fault") && soap == version { Class::Fault } else { Class::Envelope }));
            }
            Some(_) if is("Body") && empty => return (version, Some(Class::Envelope)),
            Some(_) if is("Body") => in_body = true,
            Some(_) if !empty && reader.read_to_end(tag.name()).is_err() => return (version, None),
            Some(_) => {}
        }
    }
}
