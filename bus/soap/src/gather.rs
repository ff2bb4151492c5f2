//! Several replies made into one.

use std::collections::HashSet;
use std::iter::successors;

use memchr::memmem;
use wsmb_xml::{Document, Edits, Limits, Node};

use crate::payload::Changes;
use crate::{Envelope, Payload, mime};

/// Makes one payload whose Body holds the children of every reply's Body, in order, with all their attachments.
pub struct Gathering<'e> {
    outer: &'e Envelope,
    frame: usize,
    around: Vec<(&'e str, &'e str)>,
    added: usize,
    content: String,
    attachments: Vec<Vec<u8>>,
    content_ids: HashSet<String>,
    value_ids: HashSet<String>,
}

impl<'e> Gathering<'e> {
    /// The index of the reply whose Envelope and Header are kept: the first package, else the first reply.
    pub fn frame<'p>(mut replies: impl Iterator<Item = &'p Payload>) -> usize {
        replies.position(|reply| reply.media().is_multipart()).unwrap_or(0)
    }

    /// `outer` is the reply at the index `frame`. It is to be added in its turn, like the others.
    pub fn new(outer: &'e Envelope, frame: usize) -> Self {
        let parts = outer.opened.package.iter().flat_map(|(package, _)| &package.parts);
        let mut content_ids: HashSet<String> = parts.filter_map(|part| part.id.clone()).collect();
        // An attachment with that id would become the envelope.
        content_ids.extend(outer.payload().media().get("start").map(|start| mime::bare_id(&start).to_owned()));
        let (content, attachments, value_ids) = Default::default();
        Self { outer, frame, around: outer.body().namespaces(), added: 0, content, attachments, content_ids, value_ids }
    }

    pub fn add(&mut self, reply: &Envelope) {
        let (is_frame, start) = (self.added == self.frame, self.content.len());
        self.added += 1;
        let renumbered = with_own_value_ids(reply, self.added, &mut self.value_ids);
        let body = renumbered.as_ref().map_or(reply.body(), |document| document.node(reply.body().id()));
        self.content.extend(body.elements().map(|child| child.lift(&self.around)));
        if !is_frame && reply.opened.package.is_some() {
            let (prefix, renamed) = take_attachments(reply, self.added, &mut self.content_ids, &mut self.attachments);
            let (children, mut edits) = (self.content.split_off(start), Edits::default());
            for (range, _) in mime::references(&children).filter(|(_, id)| renamed.contains(id.as_str())) {
                edits.splice(range.start..range.start, &prefix);
            }
            self.content += &edits.apply(&children);
        }
    }

    /// About how many bytes have been added.
    pub fn size(&self) -> usize {
        self.content.len() + self.attachments.iter().map(Vec::len).sum::<usize>()
    }

    pub fn finish(self) -> Payload {
        let Self { outer, content, attachments, .. } = self;
        let (ascii, mut edits) = (content.is_ascii(), Edits::default());
        edits.set_content(outer.body(), content);
        let changes = outer.encode(edits.apply(outer.document().text()).into(), ascii);
        outer.repack(Changes { more_parts: &attachments, ..changes })
    }
}

/// A [`Gathering`] of replies that are all at hand, and the index of its frame.
pub fn gather(replies: &[&Envelope]) -> (usize, Payload) {
    let frame = Gathering::frame(replies.iter().map(|reply| reply.payload()));
    let mut gathering = Gathering::new(replies[frame], frame);
    replies.iter().for_each(|reply| gathering.add(reply));
    (frame, gathering.finish())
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
