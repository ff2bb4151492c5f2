//! Envelopes and packages that are valid and unusual, through each way in which the bus writes them again.

mod charsets;
mod converting;
mod packages;

use wsmb_soap::{Envelope, Limits, Payload, ReadError, Version};
use wsmb_xml::Edits;

fn payload(content_type: &str, bytes: impl AsRef<[u8]>) -> Payload {
    Payload { content_type: content_type.into(), bytes: bytes.as_ref().to_vec().into() }
}

#[track_caller]
fn read(payload: Payload) -> Envelope {
    let limits = Limits { xml: wsmb_xml::Limits::default(), mime_parts: 10 };
    Envelope::read(payload, None, limits, |_| Ok::<_, ReadError>(())).unwrap()
}

fn envelope(version: Version, header: &str, body: &str) -> String {
    let namespace = version.namespace();
    format!("<s:Envelope xmlns:s='{namespace}'><s:Header>{header}</s:Header><s:Body>{body}</s:Body></s:Envelope>")
}

#[track_caller]
fn with_body(envelope: &Envelope, markup: &str) -> Envelope {
    let mut edits = Edits::default();
    edits.set_content(envelope.body(), markup);
    read(envelope.edited(edits))
}
