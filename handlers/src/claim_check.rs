use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Size, Span};
use wsmb_pipeline::{Call, Code, Context, Expression, Failure, Flow, Habits, Message, Step};
use wsmb_soap::Envelope;
use wsmb_soap::wsdl::XOP;
use wsmb_xml::{Document, Edits, Limits, Node, WHITESPACE};

use crate::flows::elements;
use crate::{Built, Setup, Site, setup};

const TICKET: &str = "urn:wsmb:claim:";

/// [Parks the content of elements](flows.md#claim-check) in the store and leaves a ticket in each, or puts the content
/// back. Faults pass as they are.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "claim_check")]
pub struct Options {
    /// An XPath: the elements whose content is parked.
    park: Option<Located<String>>,
    /// With `park`: leave content alone that is no larger than this.
    larger_than: Option<Size>,
    /// With `park`: how long a ticket holds. Default: `24h`.
    keep: Option<Span>,
    /// With `park`: refuse messages with 503 while the service has this much parked. Default: `10GiB`.
    max_bytes: Option<Size>,
    /// In place of `park`, an XPath: the elements whose tickets are redeemed. One that holds no ticket is left alone.
    restore: Option<Located<String>>,
    /// With `restore`: the service that parked it. Default: this one.
    from: Option<Located<String>>,
    /// With `restore`: honour a ticket whoever shows it, not only the caller whose message it was parked from.
    #[serde(default)]
    any_caller: bool,
}

/// What one service has parked.
#[async_trait]
pub trait Shelf: Send + Sync {
    /// Keeps each part under its ticket for `keep` milliseconds, unless the shelf would then hold more than `most` bytes.
    async fn park(&self, of: &Context, parts: Vec<(String, String)>, keep: i64, most: usize) -> Result<(), Failure>;
    /// The caller that parked a part, and the part.
    async fn fetch(&self, ticket: &str) -> Result<Option<(String, Vec<u8>)>, Failure>;
}

struct ClaimCheck {
    places: Expression,
    shelf: Box<dyn Shelf>,
    way: Way,
}

enum Way {
    Park { larger_than: usize, keep: i64, most: usize },
    Restore { any_caller: bool },
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.in_request_or_response("claim_check")?;
    let (places, way) = match options {
        Options { park: Some(places), restore: None, from: None, any_caller: false, .. } => {
            let larger_than = options.larger_than.map_or(0, |size| size.0);
            let keep = options.keep.map_or(24 * 3600 * 1000, |keep| keep.0.as_millis() as i64);
            (places, Way::Park { larger_than, keep, most: options.max_bytes.map_or(10 << 30, |size| size.0) })
        }
        Options { restore: Some(places), park: None, larger_than: None, keep: None, max_bytes: None, .. } => {
            (places, Way::Restore { any_caller: options.any_caller })
        }
        _ => return Err(site.place.problem("`claim_check` needs either `park` or `restore`, with only its own keys")),
    };
    let places = setup::nodes(places, setup)?;
    Ok(Box::new(ClaimCheck { places, shelf: setup.flows().shelf(options.from.as_ref())?, way }))
}

#[async_trait]
impl Step for ClaimCheck {
    fn detail(&self) -> Option<&str> {
        Some(self.places.shown())
    }

    fn habits(&self) -> Habits {
        Habits { has_effects: true, ..Habits::default() }
    }

    async fn run(&self, message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        if message.is_fault_reply() {
            return Ok(Flow::Next(message));
        }
        let (places, limit) = (elements(&self.places, &message)?, message.bounds().limits.split_parts);
        if places.len() > limit {
            let reason = format!("the message has more than {limit} elements at {}", self.places.shown());
            return Err(Failure::new(Code::LimitExceeded, reason));
        }
        let caller = message.context.caller.as_deref().unwrap_or("");
        let changed = match self.way {
            Way::Park { larger_than, keep, most } => {
                let (changed, parts) = take_out(&message, &places, larger_than)?;
                if !parts.is_empty() {
                    self.shelf.park(&message.context, parts, keep, most).await?;
                }
                changed
            }
            Way::Restore { any_caller } => {
                self.put_back(&message, &places, Some(caller).filter(|_| !any_caller), call).await?
            }
        };
        Ok(Flow::Next(changed))
    }
}

/// The message with tickets, and each ticket with its whole element, which carries the namespaces in scope.
fn take_out(
    message: &Message,
    places: &[Node<'_>],
    larger_than: usize,
) -> Result<(Message, Vec<(String, String)>), Failure> {
    let (envelope, mut edits, mut parts) = (message.envelope()?, Edits::default(), Vec::new());
    let references: Vec<_> = envelope.attachment_references().map(|(at, _)| at).collect();
    let (lease, mut bytes) = (message.lease(), 0);
    for place in places {
        let content = place.content_range().unwrap_or_default();
        let next = references.get(references.partition_point(|at| *at < content.start));
        let (part, size) = match next.filter(|at| content.contains(at)) {
            Some(_) => attachment(envelope, *place).map(|text| (format!("<part>{text}</part>"), text.len()))?,
            None => (place.lift(&[]), content.len()),
        };
        if size > larger_than {
            bytes += part.len();
            lease.probe(bytes)?;
            let ticket = format!("{TICKET}{}", uuid::Uuid::new_v4().simple());
            edits.set_content(*place, &*ticket);
            parts.push((ticket, part));
        }
    }
    Ok((message.clone().pruned(edits)?, parts))
}

/// The content of an element that stands for an MTOM attachment. Any other reference would come back without its target.
fn attachment(envelope: &Envelope, place: Node<'_>) -> Result<String, Failure> {
    let include = place.child(XOP, "Include").filter(|_| place.elements().count() == 1);
    include.and_then(|include| envelope.attachment_as_base64(include.attribute("href")?)).ok_or_else(|| {
        Failure::new(Code::StepFailed, "what is to be parked refers to an attachment, other than by one xop:Include")
    })
}

impl ClaimCheck {
    async fn put_back(
        &self,
        message: &Message,
        places: &[Node<'_>],
        caller: Option<&str>,
        call: &Call<'_>,
    ) -> Result<Message, Failure> {
        let (mut edits, lease, mut bytes) = (Edits::default(), message.lease(), 0);
        for place in places {
            let text = place.text();
            let ticket = text.trim_matches(WHITESPACE);
            if !ticket.starts_with(TICKET) || place.elements().next().is_some() {
                continue;
            }
            let found = self.shelf.fetch(ticket).await?.filter(|(owner, _)| caller.is_none_or(|own| own == owner));
            let (_, part) =
                found.ok_or_else(|| Failure::new(Code::Rejected, "a claim ticket is unknown, or has expired"))?;
            lease.grow(part.len() + Document::estimate_size(&part))?;
            call.expect_work(part.len()).await;
            // It passed the limits as a part of its message.
            let limits = Limits { depth: u32::MAX, attributes: usize::MAX };
            let part = String::from_utf8(part).ok().and_then(|text| Document::parse(text.into(), limits).ok());
            let part = part.ok_or_else(|| Failure::new(Code::StepFailed, "what was parked cannot be read"))?;
            let (around, mut content) = (place.namespaces(), String::new());
            for child in part.element().children() {
                content += &child.lift(&around);
                message.bounds().check_size(bytes + content.len())?;
            }
            bytes += content.len();
            edits.set_content(*place, content);
        }
        message.clone().edited(edits)
    }
}
