//! What an envelope says about who sent it.

use std::collections::HashSet;

use wsmb_pipeline::mask::{Masks, Secrets, header_credentials};
use wsmb_pipeline::{Expression, Failure, Message};
use wsmb_xml::Node;

use super::join;
use crate::dedupe::Digest;

const USERS: [&str; 4] = ["username", "user", "userid", "login"];

/// Adds the user names and credentials that joining would drop from a later piece: those in its Header, and with
/// `merge` those in its Body outside what is merged.
pub(super) fn add(piece: &Message, merge: Option<&Expression>, digest: &mut Digest) -> Result<(), Failure> {
    let (envelope, secrets) = (piece.envelope()?, Secrets::default());
    // Credentials outside the envelope are compared as they are, and an id could resemble one by chance.
    let mut bare = piece.clone();
    bare.headers.clear();
    bare.context.query = None;
    Masks::default().learn(&bare, &secrets);

    let blocks = envelope.header().into_iter().flat_map(|header| header.elements());
    let mut pending: Vec<Node<'_>> = blocks.filter(|block| !block.name().namespace.ends_with("/addressing")).collect();
    // Even one that is too short to be masked.
    let named: HashSet<_> =
        envelope.header().into_iter().flat_map(header_credentials).map(|it| it.id().index()).collect();
    let mut merged = HashSet::new();
    if let Some(merge) = merge {
        merged.extend(join::items(piece, merge)?.iter().map(|item| item.id().index()));
        pending.push(envelope.body());
    }
    let body = envelope.body().range();
    while let Some(element) = pending.pop() {
        let (name, index) = (element.name().local, element.id().index());
        if merged.contains(&index) || is_nonce(name) {
            continue;
        }
        let in_header = !body.contains(&element.range().start);
        let tells = |name: &str, value: &str| {
            (in_header && USERS.iter().any(|user| user.eq_ignore_ascii_case(name))) || secrets.show_in(value)
        };
        for attribute in element.attributes() {
            if !is_nonce(attribute.name.local) && tells(attribute.name.local, attribute.value) {
                digest.add(b'f', attribute.value);
            }
        }
        if in_header && matches!(name, "Assertion" | "EncryptedAssertion") {
            digest.add(b'f', element.source());
        } else if element.elements().next().is_some() {
            pending.extend(element.elements());
        } else if named.contains(&index) || tells(name, &element.text()) {
            digest.add(b'f', &*element.text());
        }
    }
    Ok(())
}

/// It differs with each message of a sender.
fn is_nonce(name: &str) -> bool {
    name.eq_ignore_ascii_case("nonce")
}
