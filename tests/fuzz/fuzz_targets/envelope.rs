//! An envelope, perhaps after a line with its Content-Type. All that the bus makes of it must be readable again.
#![no_main]

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use wsmb_fuzz::{LIMITS, catch_stack_overflows, first_line, payload, read, read_back};
use wsmb_soap::signature::Fate;
use wsmb_soap::{Addressing, Class, Envelope, Fault, Payload, Version, convert, gather, version_hint};
use wsmb_xml::{Document, Edits, Name, Node, escape_text};

/// It has all that needs escaping.
const VALUE: &str = "<&\"' ]]>\r\n\t";

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    wsmb_fuzz::mutate(include_str!("../dictionaries/envelope.dict"), data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(init: catch_stack_overflows(), |input: &[u8]| {
    let (content_type, bytes) = first_line(input).filter(|(line, _)| !line.contains('<')).unwrap_or(("", input));
    let Some(payload) = payload(content_type, bytes).filter(|payload| !payload.media().is_multipart()) else { return };
    if let Some(bytes) = transcoded(&payload) {
        examine(Payload { bytes: bytes.into(), ..payload.clone() }, input.len());
    }
    examine(payload, input.len());
});

/// The bytes in the charset that they are labelled with, which mutation alone would seldom reach.
fn transcoded(payload: &Payload) -> Option<Vec<u8>> {
    let encoding = Encoding::for_label(payload.media().get("charset")?.as_bytes()).filter(|own| *own != UTF_8)?;
    let text = str::from_utf8(&payload.bytes).ok()?;
    Some(match encoding {
        _ if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0.into_owned(),
    })
}

/// `choice` picks the element to edit.
fn examine(payload: Payload, choice: usize) {
    let class = Class::of(&payload, LIMITS.mime_parts);
    version_hint(&payload);
    if let Ok(overruled) = read(payload.clone(), Some("iso-8859-1")) {
        assert_eq!(overruled.body().source(), read_back(overruled.relabelled("")).body().source());
    }
    let Ok(envelope) = read(payload, None) else { return };
    assert_eq!(class, if envelope.fault().is_some() { Class::Fault } else { Class::Envelope });
    let elements: Vec<_> = envelope.body().descendants().filter(Node::is_element).collect();
    let chosen = elements.get(choice % elements.len().max(1)).copied().unwrap_or(envelope.body());
    a_copy_is_the_same(&envelope);
    edits_take_effect(&envelope, chosen, if choice.is_multiple_of(2) { VALUE } else { "é€" });
    lifting_keeps_names(chosen);
    parameters_become_headers(&envelope);
    conversion_keeps_the_content(&envelope);
    let gathered = read_back(gather(&[&envelope, &envelope]).1);
    assert_eq!(names(gathered.body()), names(envelope.body()).repeat(2));
}

fn names(parent: Node<'_>) -> Vec<Name<'_>> {
    parent.descendants().filter(Node::is_element).map(|element| element.name()).collect()
}

fn a_copy_is_the_same(envelope: &Envelope) {
    let copy = read_back(envelope.edited(Edits::default()));
    assert_eq!(copy.document().element().source(), envelope.document().element().source());
    assert_ne!(envelope.signatures_in(&copy), Fate::Removed);
    let relabelled = read_back(envelope.relabelled("urn:\"new\""));
    let is_plain = !envelope.payload().media().is("application/xop+xml");
    let action = (is_plain && envelope.version() == Version::V12).then_some("urn:\"new\"");
    assert_eq!(relabelled.action_parameters(), action.as_slice(), "{}", relabelled.payload().content_type);
}

fn edits_take_effect(envelope: &Envelope, element: Node<'_>, value: &str) {
    let (mut edits, attributes) = (Edits::default(), element.attributes());
    edits.set_content(element, escape_text(value));
    for (nth, attribute) in attributes.iter().enumerate() {
        match nth % 2 {
            0 => edits.set_attribute(element, attribute, value),
            _ => edits.remove_attribute(element, attribute),
        }
    }
    let edited = read_back(envelope.edited(edits));
    let after = edited.document().node(element.id());
    assert_eq!((after.name(), &*after.text()), (element.name(), value));
    let kept = attributes.iter().step_by(2).map(|attribute| (attribute.name, value));
    assert!(after.attributes().iter().map(|attribute| (attribute.name, attribute.value)).eq(kept));
    assert!(envelope.ambiguity().is_some() || edited.ambiguity().is_none(), "{:?}", edited.payload());
    envelope.signatures_in(&edited);
}

fn lifting_keeps_names(element: Node<'_>) {
    let lifted = Document::parse(element.lift(&[]).into(), LIMITS.xml);
    let lifted = match lifted {
        Err(error @ wsmb_xml::Error::Malformed { .. }) => panic!("{error}"),
        Err(_) => return,
        Ok(lifted) => lifted,
    };
    assert_eq!(names(lifted.element()), names(element));
    assert_eq!((lifted.element().text(), lifted.element().attributes()), (element.text(), element.attributes()));
}

fn parameters_become_headers(envelope: &Envelope) {
    let (before, mut edits) = (envelope.addressing(), Edits::default());
    let blocks: String = before.reply_to.iter().chain(&before.fault_to).copied().map(Addressing::parameters).collect();
    envelope.add_header_blocks(&mut edits, &(blocks + "<last xmlns=''/>"));
    let edited = read_back(envelope.edited(edits));
    assert!(edited.header().and_then(|header| header.last_child()).is_some_and(|last| last.is("", "last")));
    let summary = |own: Addressing<'_>| (own.namespace(), own.to.is_some(), own.actions.len(), own.reply_to.len());
    assert_eq!(summary(edited.addressing()), summary(before), "a parameter has addressed the message");
    envelope.signatures_in(&edited);
}

fn conversion_keeps_the_content(envelope: &Envelope) {
    let to = if envelope.version() == Version::V11 { Version::V12 } else { Version::V11 };
    let Ok(edits) = convert(envelope, to) else { return };
    let converted = envelope.edited(edits);
    // An element can have one attribute in both versions, and then has it twice. The step fails on reading that.
    let mut declared = envelope.document().root().descendants().flat_map(|node| node.declarations());
    if declared.any(|(_, namespace)| namespace == to.namespace()) && read(converted.clone(), None).is_err() {
        return;
    }
    let converted = read_back(converted);
    assert_eq!(converted.version(), to);
    envelope.signatures_in(&converted);
    let Some(fault) = envelope.fault().map(Fault::read) else {
        return assert_eq!(converted.body().text(), envelope.body().text());
    };
    let after = Fault::read(converted.fault().expect("a fault stays one"));
    assert_eq!((&after.reason, &after.actor), (&fault.reason, &fault.actor));
    if to == Version::V12 {
        assert_eq!((after.code, after.subcodes.len()), (fault.code, fault.subcodes.len()));
    }
}
