//! Several replies made into one.

use std::collections::HashSet;
use std::iter::successors;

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
    // An attachment with that id would become the envelope.
    content_ids.extend(outer.payload().media().get("start").map(|start| mime::bare_id(&start).to_owned()));
    let (mut content, mut attachments, mut value_ids) = (String::new(), Vec::new(), HashSet::new());
    for (index, reply) in replies.iter().enumerate() {
        let renumbered = with_own_value_ids(reply, index + 1, &mut value_ids);
        let body = renumbered.as_ref().map_or(reply.body(), |document| document.node(reply.body().id()));
        let mut children: String = body.elements().map(|child| child.lift(&around)).collect();
        if index != frame {
            let (prefix, renamed) = take_attachments(reply, index + 1, &mut content_ids, &mut attachments);
            let mut edits = Edits::default();
            for (range, _) in mime::references(&children).filter(|(_, id)| renamed.contains(id.as_str())) {
                edits.splice(range.start..range.start, &prefix);
            }
            children = edits.apply(&children);
        }
        content.push_str(&children);
    }

    let (ascii, mut edits) = (content.is_ascii(), Edits::default());
    edits.set_content(outer.body(), content);
    let changes = outer.encode(edits.apply(outer.document().text()).into(), ascii);
    (frame, outer.repack(Changes { more_parts: &attachments, ..changes }))
}

/// Back ends tend to number attachments and values from the start in each reply, so an id that is taken gets a prefix.
/// Gives the prefix for the reply of this number, and the ids that need it.
fn claim<'r>(ids: HashSet<&'r str>, number: usize, taken: &mut HashSet<String>) -> (String, HashSet<&'r str>) {
    let clashes: HashSet<_> = ids.into_iter().filter(|id| !taken.insert((*id).to_owned())).collect();
    // A reply that was itself gathered has such prefixes already.
    let prefix = successors(Some(format!("part{number}.")), |shorter| Some(format!("{shorter}{number}.")))
        .find(|prefix| clashes.iter().all(|id| !taken.contains(&format!("{prefix}{id}"))))
        .expect("prefixes do not run out");
    taken.extend(clashes.iter().map(|id| format!("{prefix}{id}")));
    (prefix, clashes)
}

/// Adds each attachment, as its headers and content, to `all`. Gives what [`claim`] gives for their Content-IDs.
fn take_attachments<'r>(
    reply: &'r Envelope,
    number: usize,
    taken: &mut HashSet<String>,
    all: &mut Vec<Vec<u8>>,
) -> (String, HashSet<&'r str>) {
    let (prefix, clashes) = claim(reply.attachments().map(|(id, _)| id).collect(), number, taken);
    let bytes = &reply.payload().bytes;
    for part in reply.opened.attachments() {
        let new_id = part.id.as_deref().filter(|id| clashes.contains(id)).map(|id| format!("<{prefix}{id}>"));
        let changes = new_id.as_deref().map(|id| ("Content-ID", Some(id)));
        all.push([&part.head_with(bytes, changes.as_slice())[..], b"\r\n", &bytes[part.content.clone()]].concat());
    }
    (prefix, clashes)
}

/// The reply's document with a prefix on each taken id that SOAP encoding refers to (SOAP 1.1 §5.4.1), if any is taken.
fn with_own_value_ids(reply: &Envelope, number: usize, taken: &mut HashSet<String>) -> Option<Document> {
    let text = reply.document().text();
    memmem::find(text.as_bytes(), b"href")?;
    let elements = || reply.body().descendants().filter(Node::is_element);
    let referred: HashSet<_> = elements().filter_map(|element| element.attribute("href")?.strip_prefix('#')).collect();
    let ids = elements().filter_map(|element| element.attribute("id")).filter(|id| referred.contains(id));
    let (prefix, clashes) = claim(ids.collect(), number, taken);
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
