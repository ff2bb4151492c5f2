//! From one SOAP version to the other.

use wsmb_xml::{Edits, Node};

use crate::{Envelope, Fault, Version};

const NEXT_11: &str = "http://schemas.xmlsoap.org/soap/actor/next";
const NEXT_12: &str = "http://www.w3.org/2003/05/soap-envelope/role/next";
const ULTIMATE_RECEIVER: &str = "http://www.w3.org/2003/05/soap-envelope/role/ultimateReceiver";

/// The edits that make an envelope of the other version one of version `to`, or why there are none.
pub fn convert(envelope: &Envelope, to: Version) -> Result<Edits, &'static str> {
    let from = envelope.version().namespace();
    let (root, header, body) = (envelope.document().element(), envelope.header(), envelope.body());
    if root.elements().any(|child| child != body && Some(child) != header) {
        return Err("the Envelope holds elements besides Header and Body");
    }
    let mut edits = Edits::default();
    let blocks = || header.into_iter().flat_map(|header| header.elements());
    let payload = || body.elements().filter(|child| Some(*child) != envelope.fault());
    let entries = blocks().chain(payload()).filter(|entry| !entry.is(from, "Envelope"));
    for element in [root, body].into_iter().chain(header).chain(entries) {
        for (prefix, _) in element.declarations().into_iter().filter(|(_, namespace)| *namespace == from) {
            edits.set_declaration(element, prefix, to.namespace());
        }
    }
    for block in blocks() {
        if ["actor", "role"].iter().all(|name| block.attribute_in(from, name).is_some()) {
            return Err("a header block has both an actor and a role");
        }
        convert_block(&mut edits, block, from, to);
    }
    for child in payload() {
        keep_nested_envelopes(&mut edits, child, from);
    }
    if to == Version::V12 {
        lower_encoding_style(&mut edits, envelope);
    }
    if let Some(fault) = envelope.fault() {
        let soap = Some(fault.prefix()).filter(|prefix| !prefix.is_empty()).unwrap_or("soap");
        let no_default = if body.resolve_prefix("") == Some("") { "" } else { " xmlns=\"\"" };
        let content = Fault::read(fault).content(to, soap);
        let markup = format!("<{soap}:Fault xmlns:{soap}=\"{}\"{no_default}>{content}</{soap}:Fault>", to.namespace());
        edits.splice(fault.range(), markup);
    }
    Ok(edits)
}

fn convert_block(edits: &mut Edits, block: Node<'_>, from: &str, to: Version) {
    for attribute in block.attributes().iter().filter(|attribute| attribute.name.namespace == from) {
        let value = attribute.value.trim();
        match (attribute.name.local, to) {
            ("mustUnderstand", _) => {
                let words = if to == Version::V11 { ["0", "1"] } else { ["false", "true"] };
                edits.set_attribute(block, attribute, words[usize::from(matches!(value, "1" | "true"))]);
            }
            ("actor", Version::V12) | ("role", Version::V11) => {
                let (name, next) = if to == Version::V11 { ("actor", NEXT_11) } else { ("role", NEXT_12) };
                edits.remove_attribute(block, attribute);
                if value != ULTIMATE_RECEIVER {
                    let value = if [NEXT_11, NEXT_12].contains(&value) { next } else { value };
                    edits.add_attribute(block, &format!("{}:{name}", attribute.prefix), value);
                }
            }
            ("relay", Version::V11) => edits.remove_attribute(block, attribute),
            _ => {}
        }
    }
}

/// An envelope that travels as data keeps its own version, even if it borrows the outer one's prefix.
fn keep_nested_envelopes(edits: &mut Edits, payload: Node<'_>, from: &str) {
    for nested in payload.descendants().chain([payload]).filter(|node| node.is(from, "Envelope")) {
        let prefix = nested.prefix();
        if !nested.declarations().iter().any(|(own, _)| *own == prefix) {
            edits.add_attribute(nested, format!("xmlns:{prefix}").trim_end_matches(':'), from);
        }
    }
}

/// SOAP 1.2 allows `encodingStyle` only below Header and Body (Part 1 §5.1.1).
fn lower_encoding_style(edits: &mut Edits, envelope: &Envelope) {
    fn style(element: Node<'_>) -> Option<wsmb_xml::Attribute<'_>> {
        let name = wsmb_xml::Name::new(Version::V11.namespace(), "encodingStyle");
        element.attributes().into_iter().find(|attribute| attribute.name == name)
    }
    let (root, body) = (envelope.document().element(), envelope.body());
    for element in [root, body].into_iter().chain(envelope.header()) {
        if let Some(attribute) = style(element) {
            edits.remove_attribute(element, &attribute);
        }
    }
    if let Some(inherited) = style(body).or(style(root)) {
        for child in body.elements().filter(|child| style(*child).is_none() && Some(*child) != envelope.fault()) {
            let mut prefix = inherited.prefix.to_owned();
            if child.resolve_prefix(&prefix) != Some(inherited.name.namespace) {
                prefix = child.unused_prefix("soap");
                edits.add_attribute(child, &format!("xmlns:{prefix}"), Version::V12.namespace());
            }
            edits.add_attribute(child, &format!("{prefix}:encodingStyle"), inherited.value);
        }
    }
}
