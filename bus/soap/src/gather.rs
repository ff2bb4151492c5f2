//! Several replies made into one.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use memchr::memmem;
use wsmb_xml::{Document, Edits, Limits, Node};

use crate::payload::Changes;
use crate::{Envelope, Payload, mime};

/// One payload whose Body holds the children of every reply's Body, in order, with all their attachments.
/// Also gives the index of the reply whose Envelope and Header it has: the first package, else the first reply.
pub fn gather(replies: &[&Envelope]) -> (usize, Payload) {
    let frame = replies.iter().position(|reply| reply.opened.package.is_some()).unwrap_or(0);
    let outer = replies[frame];
    let around = outer.body().namespaces();
    let parts = outer.opened.package.iter().flat_map(|(package, _)| &package.parts);
    let mut content_ids: HashSet<String> = parts.filter_map(|part| part.id.clone()).collect();
    let (mut content, mut attachments, mut value_ids) = (String::new(), Vec::new(), HashSet::new());
    for (index, reply) in replies.iter().enumerate() {
        // Back ends tend to number attachments and values from the start in each reply, so a taken id gets a prefix.
        let prefix = format!("part{}.", index + 1);
        let renumbered = with_own_value_ids(reply, &prefix, &mut value_ids);
        let body = renumbered.as_ref().map_or(reply.body(), |document| document.node(reply.body().id()));
        let mut children: String = body.elements().map(|child| child.lift(&around)).collect();
        if index != frame {
            let renamed = take_attachments(reply, &prefix, &mut content_ids, &mut attachments);
            let mut edits = Edits::default();
            for (range, _) in mime::references(&children).filter(|(_, id)| renamed.contains(id.as_str())) {
                edits.splice(range.start..range.start, &prefix);
            }
            children = edits.apply(&children);
        }
        content.push_str(&children);
    }

    let media = outer.payload().media();
    let own = media.get("boundary").unwrap_or_default();
    let holds_boundary = |bytes: &[u8]| memmem::find(bytes, format!("--{own}").as_bytes()).is_some();
    let clashes = media.is_multipart()
        && (holds_boundary(content.as_bytes()) || attachments.iter().any(|part| holds_boundary(part)));
    let fresh = clashes.then(|| format!("wsmb-{:016x}", RandomState::new().hash_one(&own)));
    let boundary = fresh.as_deref();
    let delimiter = format!("--{}\r\n", boundary.unwrap_or(&own));
    let more_parts: Vec<&[u8]> = attachments.iter().flat_map(|part| [delimiter.as_bytes(), part, b"\r\n"]).collect();

    let (ascii, mut edits) = (content.is_ascii(), Edits::default());
    edits.set_content(outer.body(), content);
    let changes = outer.encode(edits.apply(outer.document().text()).into(), ascii);
    let package_type = boundary.map(|boundary| media.with("boundary", Some(boundary)));
    (frame, outer.repack(Changes { more_parts: &more_parts.concat(), boundary, package_type, ..changes }))
}

/// Adds each attachment, as its headers and content, to `all`. Gives the Content-IDs that needed the prefix.
fn take_attachments<'r>(
    reply: &'r Envelope,
    prefix: &str,
    taken: &mut HashSet<String>,
    all: &mut Vec<Vec<u8>>,
) -> HashSet<&'r str> {
    let (bytes, mut renamed) = (&reply.payload().bytes, HashSet::new());
    for part in reply.opened.package.iter().flat_map(|(package, _)| package.attachments()) {
        let clash = part.id.as_deref().filter(|id| !taken.insert((*id).to_owned()));
        let new_id = clash.map(|id| format!("<{prefix}{id}>"));
        let changes = new_id.as_deref().map(|id| ("Content-ID", Some(id)));
        renamed.extend(clash);
        all.push([&part.head_with(bytes, changes.as_slice())[..], b"\r\n", &bytes[part.content.clone()]].concat());
    }
    renamed
}

/// The reply's document with a prefix on each taken id that SOAP encoding refers to (SOAP 1.1 §5.4.1), if any is taken.
fn with_own_value_ids<'r>(reply: &'r Envelope, prefix: &str, taken: &mut HashSet<&'r str>) -> Option<Document> {
    let text = reply.document().text();
    memmem::find(text.as_bytes(), b"href")?;
    let elements = || reply.body().descendants().filter(Node::is_element);
    let referred: HashSet<_> = elements().filter_map(|element| element.attribute("href")?.strip_prefix('#')).collect();
    let ids = elements().filter_map(|element| element.attribute("id")).filter(|id| referred.contains(id));
    let clashes: HashSet<_> = ids.collect::<HashSet<_>>().into_iter().filter(|id| !taken.insert(id)).collect();
    if clashes.is_empty() {
        return None;
    }
    let mut edits = Edits::default();
    for element in elements() {
        for attribute in element.attributes().iter().filter(|attribute| attribute.name.namespace.is_empty()) {
            let mark = match attribute.name.local {
                "id" => "",
                "href" => "#",
                _ => continue,
            };
            if let Some(id) = attribute.value.strip_prefix(mark).filter(|id| clashes.contains(id)) {
                edits.set_attribute(element, attribute, &format!("{mark}{prefix}{id}"));
            }
        }
    }
    // The shape is the one that passed the limits when the reply was read.
    Document::parse(edits.apply(text).into(), Limits { depth: u32::MAX, attributes: usize::MAX }).ok()
}
