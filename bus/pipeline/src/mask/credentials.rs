//! The credentials in headers and queries.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use wsmb_xml::Node;

use super::names::{Zone, is_named};
use super::{Masks, Secrets};
use crate::Message;
use crate::headers::{header_text, is_credential};

/// The passwords, nonces, tokens, secrets and session ids in a SOAP Header. A signature is none: it belongs to one
/// message, and not to its sender.
pub fn header_credentials(header: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let leaves = header.descendants().filter(|node| node.is_element() && node.elements().next().is_none());
    leaves.filter(|leaf| is_named(leaf.name().local, Zone::SoapHeader) && leaf.name().local != "SignatureValue")
}

/// The blocks of a message's SOAP Header that have a credential in a text or an attribute, under whatever name. An
/// address or an action only resembles one, and what is in `Security` is left to whoever asks.
pub fn blocks_with_credentials<'h>(message: &Message, header: Node<'h>) -> Vec<Node<'h>> {
    let may_hold =
        |block: &Node<'_>| block.name().local != "Security" && !block.name().namespace.ends_with("/addressing");
    let (mut blocks, secrets): (Vec<_>, _) = (header.elements().filter(may_hold).collect(), Secrets::default());
    if !blocks.is_empty() {
        Masks::default().learn(message, &secrets);
    }
    blocks.retain(|block| {
        std::iter::once(*block).chain(block.descendants()).filter(Node::is_element).any(|element| {
            element.attributes().iter().any(|attribute| secrets.show_in(attribute.value))
                || element.children().any(|child| !child.is_element() && secrets.show_in(&child.text()))
        })
    });
    blocks
}

/// A name is only a hint, and `passwordExpired` must not have every "true" masked.
pub(super) fn learn(value: &str, secrets: &Secrets) {
    if value.trim().len() >= 4 && !matches!(value.trim(), "true" | "false") {
        secrets.add(value);
    }
}

pub(crate) fn learn_from_headers(headers: &HeaderMap, secrets: &Secrets) {
    for (name, value) in
        headers.iter().filter(|(name, _)| is_credential(name) && !name.as_str().ends_with("authenticate"))
    {
        let value = header_text(value);
        if name.as_str().contains("cookie") {
            let cookies = value.split(';').take(if name == "set-cookie" { 1 } else { usize::MAX });
            // The short ones are settings, such as a language.
            let values = cookies.filter_map(|cookie| Some(cookie.split_once('=')?.1)).filter(|value| value.len() >= 8);
            values.for_each(|value| learn(value, secrets));
        } else if name.as_str().ends_with("authorization") {
            let token = value.split_once(' ').map_or(&*value, |(_, token)| token.trim());
            learn(token, secrets);
            let basic = BASE64_STANDARD.decode(token).ok().and_then(|pair| String::from_utf8(pair).ok());
            basic.as_ref().and_then(|pair| pair.split_once(':')).inspect(|(_, password)| learn(password, secrets));
        } else {
            learn(&value, secrets);
        }
    }
}

pub(super) fn learn_from_query(query: &str, secrets: &Secrets) {
    for value in parameters(query, false) {
        learn(&query[value.clone()], secrets);
        learn(&percent_encoding::percent_decode_str(&query[value]).decode_utf8_lossy(), secrets);
    }
}

/// Where a query has its values: `all` of them, or those that are named like a credential.
pub(super) fn parameters(query: &str, all: bool) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    query.split('&').filter_map(move |pair| {
        let start = next;
        next += pair.len() + 1;
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        // `?wsdl` is no value.
        let is_word = name.is_empty() && value.len() < 8;
        ((all || is_named(name, Zone::Query)) && !is_word && !value.is_empty())
            .then_some(start + pair.len() - value.len()..start + pair.len())
    })
}
