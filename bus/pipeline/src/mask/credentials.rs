//! Telling credentials by their names.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use wsmb_xml::Node;

use super::Secrets;
use crate::headers::{header_text, is_credential};

/// In the SOAP Header, a name that holds one of these is a credential's.
const HEADER_MARKS: [&str; 6] = ["passw", "nonce", "token", "secret", "session", "apikey"];
/// Anywhere, so is a name that ends in one of these. A signature lets its reader replay the message.
const ENDINGS: [&str; 8] =
    ["pwd", "passphrase", "secret", "apikey", "sessionid", "accesstoken", "authtoken", "signaturevalue"];

fn find(text: &str, mark: &str) -> Option<usize> {
    text.as_bytes().windows(mark.len()).position(|window| window.eq_ignore_ascii_case(mark.as_bytes()))
}

fn has_header_mark(name: &str) -> bool {
    HEADER_MARKS.iter().any(|mark| find(name, mark).is_some())
}

/// Whether the text of an element or attribute of this name is a credential.
pub(super) fn is_named(name: &str, in_header: bool) -> bool {
    let ends_in = |ending: &&str| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    ENDINGS.iter().any(ends_in) || if in_header { has_header_mark(name) } else { find(name, "passw").is_some() }
}

/// Whether markup outside the Header can hold a credential. It is many times quicker than a walk through its tree.
pub(super) fn may_be_in(markup: &str) -> bool {
    const PIECE: usize = 4096;
    const OVERLAP: usize = 16;
    // Only a search that minds case is vectorised, so each piece is put in lower case for it.
    static MARKS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let marks = ENDINGS.into_iter().chain(["passw"]);
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(marks).expect("they are few")
    });
    let mut lower = [0; PIECE + OVERLAP];
    (0..markup.len()).step_by(PIECE).any(|start| {
        let piece = &markup.as_bytes()[start..markup.len().min(start + PIECE + OVERLAP)];
        lower.iter_mut().zip(piece).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
        MARKS.is_match(&lower[..piece.len()])
    })
}

/// The passwords, nonces, tokens, secrets and session ids in a SOAP Header.
pub fn header_credentials(header: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    header
        .descendants()
        .filter(|node| node.is_element() && node.elements().next().is_none() && has_header_mark(node.name().local))
}

/// Where, in what cannot be read as XML, the first word ends that may introduce a credential.
pub(super) fn first_mark(text: &str) -> Option<usize> {
    HEADER_MARKS.iter().chain(&ENDINGS).filter_map(|mark| Some(find(text, mark)? + mark.len())).min()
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
        let is_marked =
            is_named(name, true) || ["key", "auth", "sig", "ticket"].iter().any(|it| find(name, it).is_some());
        // `?wsdl` is no value.
        let is_word = name.is_empty() && value.len() < 8;
        ((all || is_marked) && !is_word && !value.is_empty())
            .then_some(start + pair.len() - value.len()..start + pair.len())
    })
}

/// Where a text has credentials inside it: in URLs, and after a word for "password" in markup or settings.
pub(super) fn within(text: &str, all_parameters: bool) -> Vec<Range<usize>> {
    let (mut found, mut from) = (Vec::new(), 0);
    let end_of =
        |start: usize, ends: &dyn Fn(char) -> bool| text[start..].find(ends).map_or(text.len(), |at| start + at);
    while let Some(start) = text[from..].find("://").map(|at| from + at + 3) {
        from = end_of(start, &|c| c.is_whitespace() || "<>\"".contains(c));
        let url = &text[start..from];
        found.extend(
            url.split(['/', '?']).next().and_then(|authority| authority.rfind('@')).map(|at| start..start + at),
        );
        if let Some((before, query)) = url.split_once('?') {
            let offset = start + before.len() + 1;
            found.extend(parameters(query, all_parameters).map(|value| offset + value.start..offset + value.end));
        }
    }
    from = 0;
    while let Some(word) = find(&text[from..], "passw").map(|at| from + at) {
        let is_end_tag =
            text[from..word].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == ':').ends_with('/');
        from = end_of(word, &|c| !c.is_ascii_alphanumeric());
        let introductions = [(">", "<"), ("&gt;", "&"), ("=\"", "\""), ("='", "'"), ("\":\"", "\""), ("=", "&; <\n")];
        if let Some((sign, ends)) = introductions.iter().find(|(sign, _)| !is_end_tag && text[from..].starts_with(sign))
        {
            let start = from + sign.len();
            from = end_of(start, &|c| ends.contains(c));
            found.extend((start < from).then_some(start..from));
        }
    }
    found
}
