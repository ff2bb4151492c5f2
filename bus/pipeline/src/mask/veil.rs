//! Messages as operators are shown them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use wsmb_soap::{Envelope, Fault};
use wsmb_xml::xpath::Item;
use wsmb_xml::{Edits, relabel_as_utf8};

use super::names::{self, Zone};
use super::places::{self, Chosen, Why};
use super::{MASK, Masks, Secrets, credentials, embedded, readings, restore};
use crate::headers::{header_text, is_credential};
use crate::{Failure, Message};

const UNREADABLE: &str = "the body is not shown, since it cannot be read as SOAP, and so cannot be masked";
const AFTER_UNREADABLE: &str = "the body is not shown, since it may quote one that could not be masked";
const OVERFULL: &str = "the body is not shown, since the request has too many masked values to follow";

/// The bus writes these itself. A masked value is in them only by chance, and its mask there would give it away.
const OWN_HEADERS: [&str; 9] = [
    "content-encoding",
    "content-length",
    "content-type",
    "host",
    "traceparent",
    "via",
    "x-forwarded-for",
    "x-forwarded-host",
    "x-forwarded-proto",
];

/// A message, masked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    pub status: Option<u16>,
    pub query: Option<String>,
    pub headers: Vec<(String, String)>,
    /// In UTF-8, whatever the message came in.
    pub body: String,
    pub bytes: usize,
    /// Why the body is cut short or left out.
    pub note: Option<String>,
    pub attachments: Vec<Attachment>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attachment {
    pub id: Option<String>,
    pub bytes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
}

/// Masks messages that belong together. It has to learn from all of them before it shows any.
pub struct Veil<'m> {
    masks: &'m Masks,
    pub(super) secrets: Secrets,
    absorbed: Vec<Arc<Secrets>>,
    /// A message that was shown could not be masked, and those after it may quote it.
    is_blind: bool,
}

impl<'m> Veil<'m> {
    pub fn new(masks: &'m Masks) -> Self {
        Self { masks, secrets: Secrets::default(), absorbed: Vec::new(), is_blind: false }
    }

    pub fn learn(&mut self, message: &Message) {
        self.absorb(message.context.secrets.as_ref());
        self.masks.learn(message, &self.secrets);
    }

    pub fn learn_from_failure(&mut self, failure: &Failure) {
        self.absorb(failure.secrets.as_ref());
    }

    fn absorb(&mut self, known: Option<&Arc<Secrets>>) {
        if let Some(known) = known
            && !self.absorbed.iter().any(|own| Arc::ptr_eq(own, known))
        {
            self.secrets.absorb(known);
            self.absorbed.push(known.clone());
        }
    }

    /// Any text that may quote the messages.
    pub fn text(&self, text: &str) -> String {
        if self.secrets.is_overfull() { MASK.to_owned() } else { self.scrub(text, Zone::Body).into_owned() }
    }

    /// The value of a header that is no credential.
    pub fn header(&self, name: &str, value: &str) -> String {
        match name {
            _ if OWN_HEADERS.contains(&name) => value.to_owned(),
            _ if self.secrets.is_overfull() => MASK.to_owned(),
            _ => self.scrub(value, Zone::SoapHeader).into_owned(),
        }
    }

    /// A URL, without its user and the values of its query.
    pub fn address(&self, url: &str) -> String {
        self.scrub(url, Zone::SoapHeader).into_owned()
    }

    /// Why the bus failed, in words that quote nothing masked.
    pub fn reason(&self, failure: &Failure) -> String {
        let is_unsure = self.is_blind || self.secrets.is_overfull();
        self.scrub(if is_unsure { failure.for_log() } else { &failure.reason }, Zone::Body).into_owned()
    }

    /// The reason of a reply that is a fault.
    pub fn fault_reason(&self, reply: &Message) -> Option<String> {
        Some(self.text(&Fault::read(reply.envelope().ok()?.fault()?).reason))
    }

    /// Messages are to be shown in the order in which they came about. Of attachments, it gives ids and sizes.
    pub fn show(&mut self, message: &Message) -> Shown {
        let mut shown = self.head(message);
        self.add_body(&mut shown, message, false);
        shown
    }

    /// Like [`Veil::show`], for a message that may come back corrected: see [`Veil::restore`]. It has the content of
    /// attachments, unless masks are configured, which cannot look into them.
    pub fn show_in_full(&mut self, message: &Message) -> Shown {
        let mut shown = self.head(message);
        self.add_body(&mut shown, message, true);
        shown
    }

    /// All but the body.
    fn head(&self, message: &Message) -> Shown {
        let headers = message.headers.iter().map(|(name, value)| {
            let value =
                if is_credential(name) { MASK.to_owned() } else { self.header(name.as_str(), &header_text(value)) };
            (name.as_str().to_owned(), value)
        });
        let query = message.context.query.as_deref().filter(|_| message.status.is_none());
        Shown {
            status: message.status.map(u16::from),
            query: query.map(|query| cover(query, credentials::parameters(query, true).collect()).into_owned()),
            headers: headers.collect(),
            bytes: message.payload().bytes.len(),
            ..Shown::default()
        }
    }

    fn add_body(&mut self, shown: &mut Shown, message: &Message, in_full: bool) {
        let body = match message.envelope() {
            _ if shown.bytes == 0 => return,
            _ if self.is_blind => Err(AFTER_UNREADABLE),
            _ if self.secrets.is_overfull() => Err(OVERFULL),
            Ok(envelope) => {
                let has_content = in_full && self.masks.is_empty();
                let attachments = envelope.attachment_contents().map(|(id, content)| Attachment {
                    id: id.map(|id| self.text(id)),
                    bytes: content.len(),
                    base64: has_content.then(|| BASE64_STANDARD.encode(content)),
                });
                shown.attachments = attachments.collect();
                Ok(self.envelope(message, envelope, in_full))
            }
            Err(_) => self.other(message, &mut shown.note),
        };
        match body {
            Ok(body) => shown.body = body,
            Err(why) => shown.note = Some(why.to_owned()),
        }
    }

    /// What is no envelope.
    fn other(&mut self, message: &Message, note: &mut Option<String>) -> Result<String, &'static str> {
        let payload = message.payload();
        let text = readings::body(message);
        let is_page = message.status.is_some()
            && !text.contains("Envelope")
            && (payload.media().is("text/html") || (!payload.media().is_multipart() && !text.contains('<')));
        if !is_page && !self.masks.is_empty() {
            self.is_blind = true;
            return Err(UNREADABLE);
        }
        let text = self.scrub(&text, Zone::Body);
        Ok(match names::first_mark(&text).filter(|_| !is_page) {
            Some(end) => {
                *note = Some("the rest may hold a credential, and is not shown".into());
                format!("{}{MASK}", &text[..end])
            }
            None => text.into_owned(),
        })
    }

    fn envelope(&self, message: &Message, envelope: &Envelope, is_numbered: bool) -> String {
        let (mut edits, mut places) = (Edits::default(), self.masked_places(message, envelope));
        if is_numbered {
            restore::number(&mut places);
        }
        for (place, shown) in places.iter().filter(|(place, shown)| shown.contains(MASK) && *shown != place.text()) {
            places::put(&mut edits, place, shown);
        }
        relabel_as_utf8(edits.apply(envelope.document().text()).into()).to_string()
    }

    /// Each place that is not blank, with the text that is shown for it.
    pub(super) fn masked_places<'d>(
        &self,
        message: &'d Message,
        envelope: &'d Envelope,
    ) -> Vec<(Item<'d>, Cow<'d, str>)> {
        let (chosen, header) = (Chosen::new(self.masks, message), places::header(envelope.document()));
        let shown = chosen.places(envelope.document(), true).map(|(place, why)| {
            let text = place.text();
            let zone = if header.contains(&places::node(&place).range().start) { Zone::SoapHeader } else { Zone::Body };
            let shown = match why {
                Why::Configured | Why::Credential => Cow::Borrowed(MASK),
                Why::Not => match self.scrub(&text, zone) {
                    Cow::Owned(changed) => Cow::Owned(changed),
                    Cow::Borrowed(_) => text,
                },
            };
            (place, shown)
        });
        shown.collect()
    }

    fn scrub<'t>(&self, text: &'t str, zone: Zone) -> Cow<'t, str> {
        cover(text, [self.secrets.find(text), embedded::find(text, zone)].concat())
    }
}

/// The text with one mask for each run of `parts`.
fn cover(text: &str, mut parts: Vec<Range<usize>>) -> Cow<'_, str> {
    if parts.is_empty() {
        return Cow::Borrowed(text);
    }
    parts.sort_unstable_by_key(|part| part.start);
    let (mut covered, mut copied) = (String::new(), 0);
    for (index, part) in parts.into_iter().enumerate() {
        if index == 0 || part.start > copied {
            covered.extend([&text[copied..part.start], MASK]);
        }
        copied = copied.max(part.end);
    }
    Cow::Owned(covered + &text[copied..])
}
