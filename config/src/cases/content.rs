//! The messages that a case writes out or names a file for.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use wsmb_pipeline::options::{Located, Map, Problem};
use wsmb_pipeline::{Bounds, Context, Direction, Message, Received, template};
use wsmb_soap::{Payload, Version, version_hint};
use wsmb_xml::{Document, relabel_as_utf8};

#[derive(Clone)]
pub(super) enum Content {
    Envelope(Version, String),
    /// The element in the Body.
    Element(String),
    Raw(Bytes),
}

impl Content {
    pub fn read(written: &Located<String>, raw: bool) -> Result<Self, Problem> {
        let is_inline = written.trim_start().starts_with('<');
        let name = if is_inline { "this XML" } else { written.as_str() };
        let unfit = |cause: &dyn std::fmt::Display| written.place.problem(format!("{name} cannot be used: {cause}"));
        let bytes = match is_inline {
            true => Bytes::from(written.value.clone()),
            false => std::fs::read(written.path()).map_err(|error| unfit(&error))?.into(),
        };
        if raw {
            return Ok(Self::Raw(bytes));
        }
        // What the YAML holds is text already, whatever its declaration says.
        let document = Document::read_file(&bytes, is_inline.then_some("utf-8")).map_err(|error| unfit(&error))?;
        let root = document.element();
        Ok(match root.name() {
            name if name.local == "Envelope" => Self::Envelope(
                Version::of_namespace(name.namespace).unwrap_or_default(),
                relabel_as_utf8(document.text().clone()).to_string(),
            ),
            _ => Self::Element(root.source().to_owned()),
        })
    }

    /// `version` is for an element, which has none of its own.
    pub fn payload(&self, version: Version) -> Payload {
        match self {
            Self::Envelope(own, text) => Payload::new(*own, text.clone()),
            Self::Element(text) => Payload::new(version, template::envelope(version, "", "", text)),
            Self::Raw(bytes) => {
                let unlabelled = Payload { content_type: String::new(), bytes: bytes.clone() };
                Payload { content_type: version_hint(&unlabelled).media_type().to_owned(), ..unlabelled }
            }
        }
    }
}

pub(super) fn headers(written: &Map<String>) -> Result<HeaderMap, Problem> {
    let header = |(name, value): &(Located<String>, String)| {
        let parsed = HeaderName::try_from(name.as_str()).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok());
        parsed.ok_or_else(|| name.place.problem("a header cannot have this name or this value"))
    };
    written.0.iter().map(header).collect()
}

/// A message as a channel would have read it. A Content-Type among `headers` overrules the payload's.
pub(super) fn message(
    status: Option<StatusCode>,
    mut headers: HeaderMap,
    Payload { content_type, bytes }: Payload,
    charset: Option<Arc<str>>,
    context: Context,
    bounds: &Arc<Bounds>,
) -> Message {
    if let Some(usual) = HeaderValue::try_from(content_type).ok().filter(|value| !value.is_empty()) {
        headers.entry(CONTENT_TYPE).or_insert(usual);
    }
    let lease = bounds.lease(if status.is_some() { Direction::Reply } else { Direction::Request });
    Message::received(status, headers, Received { wire: bytes.clone(), plain: bytes, charset, lease }, context)
}
