//! A stored message as a consumer gets it.

use std::fmt::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wsmb_pipeline::{Failure, Message};
use wsmb_soap::Envelope;
use wsmb_soap::wsdl::XOP;
use wsmb_store::Taken;
use wsmb_xml::{Edits, Node, WHITESPACE, escape_attribute};

use super::form::{check_lifting, field};
use crate::operator::timestamp;

/// Refuses a message that could not be handed out.
pub(super) fn check(envelope: &Envelope) -> Result<(), Failure> {
    envelope.header().into_iter().chain([envelope.body()]).try_for_each(check_lifting)
}

fn receipt(id: i64, number: i64) -> String {
    format!("{id}-{number:016x}")
}

pub(super) fn read_receipt(text: &str) -> Option<(i64, i64)> {
    let (id, number) = text.trim_matches(WHITESPACE).split_once('-')?;
    id.parse().ok().zip(i64::from_str_radix(number, 16).ok())
}

/// A `message` element.
pub(super) fn handed_out(Taken { entry, receipt: number, .. }: &Taken, message: &Message) -> Result<String, Failure> {
    let envelope = message.envelope()?;
    let fields = [
        ("id", Some(entry.name.clone())),
        ("receipt", number.map(|number| receipt(entry.id, number))),
        ("sentAt", Some(timestamp(entry.accepted_at))),
        ("expiresAt", entry.expires_at.map(timestamp)),
        ("attempts", Some(entry.attempts.to_string())),
        ("action", Some(message.action()).filter(|action| !action.is_empty())),
    ];
    let mut markup = "<m:message>".to_owned();
    markup.extend(fields.iter().filter_map(|(name, text)| Some(field(name, text.as_ref()?))));
    let mut inlined = Vec::new();
    for (name, part) in [("header", envelope.header()), ("content", Some(envelope.body()))] {
        if let Some(part) = part {
            let elements: String = part.elements().map(|element| inline(element, envelope, &mut inlined)).collect();
            let _ = write!(markup, "<m:{name}>{elements}</m:{name}>");
        }
    }
    for (id, content) in
        envelope.attachment_contents().filter(|(id, _)| id.is_none_or(|id| !inlined.iter().any(|own| own == id)))
    {
        let id = id.map_or(String::new(), |id| format!(" id=\"{}\"", escape_attribute(id)));
        let _ = write!(markup, "<m:attachment{id}>{}</m:attachment>", BASE64_STANDARD.encode(content));
    }
    Ok(markup + "</m:message>")
}

/// An element that can stand anywhere, with the base64 that each `xop:Include` in it stands for. `inlined` has the
/// attachments that are written already: each is written once, however often it is named.
fn inline(element: Node<'_>, envelope: &Envelope, inlined: &mut Vec<String>) -> String {
    let (lifted, mut edits) = (element.lift(&[]), Edits::default());
    // Lifting adds only to the start tag, so what is inside keeps its distance from the end.
    let moved = |at: usize| lifted.len() - (element.range().end - at);
    for include in element.descendants().filter(|node| node.is(XOP, "Include")) {
        let url = include.attribute("href").unwrap_or("");
        let id = percent_encoding::percent_decode_str(url.trim().trim_start_matches("cid:")).decode_utf8_lossy();
        if !inlined.iter().any(|own| *own == id)
            && let Some(text) = envelope.attachment_as_base64(url)
        {
            edits.splice(moved(include.range().start)..moved(include.range().end), text);
            inlined.push(id.into_owned());
        }
    }
    edits.apply(&lifted)
}
