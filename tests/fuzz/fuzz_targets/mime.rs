//! A package, after a line with its Content-Type. However it is written again, no attachment may change or appear.
#![no_main]

use std::collections::HashSet;

use wsmb_fuzz::{LIMITS, catch_stack_overflows, first_line, payload, read, read_back};
use wsmb_soap::{Class, Envelope, Payload, Version, gather};
use wsmb_xml::{Edits, escape_text};

libfuzzer_sys::fuzz_target!(init: catch_stack_overflows(), |input: &[u8]| {
    let Some((line, rest)) = first_line(input) else { return };
    let payload = match line.strip_prefix("--") {
        Some(boundary) => payload(&format!("multipart/related; boundary=\"{boundary}\""), input),
        None => payload(line, rest),
    };
    let Some(payload) = payload.filter(|payload| payload.media().is_multipart()) else { return };
    let class = Class::of(&payload, LIMITS.mime_parts);
    let Ok(envelope) = read(payload, None) else { return };
    assert_eq!(class, if envelope.fault().is_some() { Class::Fault } else { Class::Envelope });
    for (_, id) in envelope.attachment_references() {
        envelope.attachment_as_base64(&format!("cid:{id}"));
    }
    rewriting_keeps_attachments(&envelope);
    leaving_out_keeps_the_rest(&envelope);
    gathering_keeps_attachments_apart(&envelope);
});

#[track_caller]
fn with_same_attachments(before: &Envelope, payload: Payload) -> Envelope {
    let after = read_back(payload);
    assert!(after.attachment_contents().eq(before.attachment_contents()), "{:?}", after.payload());
    after
}

fn rewriting_keeps_attachments(envelope: &Envelope) {
    // A caller knows the boundary, and can have a step copy it into the envelope.
    let text = format!("é\n--{}\n\n", envelope.payload().media().get("boundary").unwrap());
    let text = text.replace(|c| !wsmb_xml::is_xml_char(c), "");
    for text in ["plain", &text] {
        let mut edits = Edits::default();
        edits.set_content(envelope.body(), escape_text(text));
        let edited = with_same_attachments(envelope, envelope.edited(edits));
        assert_eq!(edited.body().text(), text);
        assert!(envelope.ambiguity().is_some() || edited.ambiguity().is_none(), "{:?}", edited.payload());
    }
    let source = envelope.document().element().source();
    let replaced = with_same_attachments(envelope, envelope.replaced(source.to_owned().into(), "utf-8"));
    assert_eq!(replaced.document().element().source(), source);

    let relabelled = with_same_attachments(envelope, envelope.relabelled("urn:new"));
    assert_eq!(relabelled.document().element().source(), source);
    let labelled = relabelled.action_parameters().iter().any(|action| action == "urn:new");
    assert!(labelled || envelope.version() == Version::V11, "{:?}", relabelled.payload());
}

fn leaving_out_keeps_the_rest(envelope: &Envelope) {
    let named: HashSet<_> = envelope.attachment_references().map(|(_, id)| id).collect();
    let mut edits = Edits::default();
    edits.set_content(envelope.body(), "");
    let pruned = read_back(envelope.pruned(edits));
    let still_named: HashSet<_> = pruned.attachment_references().map(|(_, id)| id).collect();
    let stays = |id: &str| !named.contains(id) || still_named.contains(id);
    assert!(pruned.attachment_contents().eq(envelope.attachment_contents().filter(|(id, _)| id.is_none_or(stays))));
}

/// Twice, as when a gathered reply is one of those that another service gathers.
fn gathering_keeps_attachments_apart(envelope: &Envelope) {
    let twice = read_back(gather(&[envelope, envelope]).1);
    let thrice = read_back(gather(&[&twice, envelope]).1);
    let contents = |own: &Envelope| own.attachment_contents().map(|(_, content)| content).collect::<Vec<_>>();
    assert_eq!(contents(&thrice), [(); 3].map(|()| contents(envelope)).concat(), "{:?}", thrice.payload());
    let ids = |own: &Envelope| own.attachments().map(|(id, _)| id).collect::<HashSet<_>>().len();
    assert_eq!(ids(&thrice), 3 * ids(envelope), "{:?}", thrice.payload());
}
