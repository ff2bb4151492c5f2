//! How two replies differ, in words that show nothing masked.

use wsmb_pipeline::mask::{Masks, Veil};
use wsmb_pipeline::{Expression, Failure, Message};
use wsmb_soap::Payload;
use wsmb_soap::wsdl::XOP;
use wsmb_xml::compare;
use wsmb_xml::xpath::Item;

pub(super) fn veil<'m>(masks: &'m Masks, messages: &[Message]) -> Veil<'m> {
    let mut veil = Veil::new(masks);
    messages.iter().for_each(|message| veil.learn(message));
    veil
}

/// `None` if they say the same. Lines that only `real` has are marked with `-`.
pub(super) fn difference(
    request: &[Message],
    real: &Message,
    other: Message,
    ignore: &[Expression],
    masks: &Masks,
) -> Option<String> {
    let version = real.envelope().map(|envelope| envelope.version());
    let other = version.and_then(|version| other.clone().converted(version)).unwrap_or(other);
    let mut text = String::new();
    let statuses = [real, &other].map(|reply| reply.status.map_or(0, u16::from));
    if statuses[0] != statuses[1] {
        text += &format!("- status {}\n+ status {}\n", statuses[0], statuses[1]);
    }
    match bodies(real, &other, ignore) {
        Ok(None) => {}
        // The real values decide, and the masked ones are shown.
        Ok(Some(_)) => {
            let mut veil = veil(masks, request);
            [real, &other].into_iter().for_each(|reply| veil.learn(reply));
            let shown = masked(real, &mut veil).and_then(|real| bodies(&real, &masked(&other, &mut veil)?, ignore));
            text += match &shown {
                Ok(Some(lines)) => lines,
                Ok(None) => "the Bodies differ in masked values only\n",
                Err(_) => "the Bodies differ, and cannot be shown masked\n",
            };
        }
        Err(_) if real.payload().bytes == other.payload().bytes => {}
        Err(_) => text += "the replies differ, and one at least is no SOAP message\n",
    }
    if attachments(real) != attachments(&other) {
        text += "the attachments differ\n";
    }
    Some(text).filter(|text| !text.is_empty())
}

fn bodies(real: &Message, other: &Message, ignore: &[Expression]) -> Result<Option<String>, Failure> {
    let mut ignored = Vec::new();
    for reply in [real, other] {
        for path in ignore {
            ignored.extend(path.select(reply)?);
        }
        // Each back end makes up its own Content-IDs.
        for include in reply.envelope()?.body().descendants().filter(|node| node.is(XOP, "Include")) {
            ignored.extend(include.attributes().into_iter().map(|href| Item::Attribute(include, href)));
        }
    }
    Ok(compare::difference(real.envelope()?.body(), other.envelope()?.body(), &ignored))
}

fn masked(reply: &Message, veil: &mut Veil<'_>) -> Result<Message, Failure> {
    reply.recast(Payload::new(reply.envelope()?.version(), veil.show(reply).body))
}

fn attachments(reply: &Message) -> Vec<impl PartialEq + use<>> {
    reply.envelope().into_iter().flat_map(|envelope| envelope.attachment_contents()).map(|(_, bytes)| bytes).collect()
}
