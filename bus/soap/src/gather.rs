//! Several replies made into one.

use std::collections::HashSet;

use wsmb_xml::Edits;

use crate::payload::Changes;
use crate::{Envelope, Payload, mime};

/// One payload whose Body holds the children of every reply's Body, in order, with all their attachments.
/// Also gives the index of the reply whose Envelope and Header it has: the first package, else the first reply.
pub fn gather(replies: &[&Envelope]) -> (usize, Payload) {
    let frame = replies.iter().position(|reply| reply.opened.package.is_some()).unwrap_or(0);
    let outer = replies[frame];
    let around = outer.body().namespaces();
    let boundary = outer.payload().media().get("boundary").unwrap_or_default();
    let mut taken: HashSet<String> = outer
        .opened
        .package
        .iter()
        .flat_map(|(package, _)| &package.parts)
        .filter_map(|part| part.id.clone())
        .collect();
    let (mut content, mut more_parts) = (String::new(), Vec::new());
    for (index, reply) in replies.iter().enumerate() {
        let mut children: String = reply.body().elements().map(|child| child.lift(&around)).collect();
        if let Some((package, _)) = reply.opened.package.as_ref().filter(|_| index != frame) {
            // Back ends tend to number attachments from the start in each reply, so a taken id gets a prefix.
            let prefix = format!("part{}.", index + 1);
            let bytes = &reply.payload().bytes;
            let mut renamed = HashSet::new();
            for part in package.attachments() {
                let clash = part.id.as_deref().filter(|id| !taken.insert((*id).to_owned()));
                let new_id = clash.map(|id| format!("<{prefix}{id}>"));
                let changes = new_id.as_deref().map(|id| ("Content-ID", Some(id)));
                renamed.extend(clash);
                more_parts.extend(format!("--{boundary}\r\n").bytes());
                more_parts.extend(part.head_with(bytes, changes.as_slice()));
                more_parts.extend([b"\r\n", &bytes[part.content.clone()], b"\r\n"].concat());
            }
            let mut edits = Edits::default();
            for (range, _) in mime::references(&children).filter(|(_, id)| renamed.contains(id.as_str())) {
                edits.splice(range.start..range.start, &prefix);
            }
            children = edits.apply(&children);
        }
        content.push_str(&children);
    }
    let ascii = content.is_ascii();
    let mut edits = Edits::default();
    edits.set_content(outer.body(), content);
    let changes = outer.encode(edits.apply(outer.document().text()).into(), ascii);
    (frame, outer.repack(Changes { more_parts: &more_parts, ..changes }))
}
