//! Telling credentials by their names.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Where a name stands. Whatever names a credential in one zone does so in those after it too.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Zone {
    Body,
    SoapHeader,
    TransportHeader,
    Query,
}

/// From its zone on, a name that holds one of these is a credential's.
const MARKS: [(&str, Zone); 12] = [
    ("passw", Zone::Body),
    ("nonce", Zone::SoapHeader),
    ("token", Zone::SoapHeader),
    ("secret", Zone::SoapHeader),
    ("session", Zone::SoapHeader),
    ("apikey", Zone::SoapHeader),
    ("auth", Zone::TransportHeader),
    ("cookie", Zone::TransportHeader),
    ("key", Zone::TransportHeader),
    ("signature", Zone::TransportHeader),
    ("sig", Zone::Query),
    ("ticket", Zone::Query),
];
/// Anywhere, so is a name that ends in one of these. A signature lets its reader replay the message.
static ENDINGS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let pairs = ["api key", "session id", "access token", "auth token", "signature value"];
    let joined = pairs.into_iter().flat_map(|pair| ["", "_", "-"].map(|joint| pair.replace(' ', joint)));
    joined.chain(["pwd", "passphrase", "secret"].map(str::to_owned)).collect()
});
/// Elements that are named like a credential, and have more in them than a secret.
const CONTAINERS: [&str; 6] = [
    "UsernameToken",
    "SecurityTokenReference",
    "DerivedKeyToken",
    "RequestSecurityToken",
    "RequestSecurityTokenResponse",
    "RequestSecurityTokenResponseCollection",
];

pub(super) fn find(text: &str, mark: &str) -> Option<usize> {
    text.as_bytes().windows(mark.len()).position(|window| window.eq_ignore_ascii_case(mark.as_bytes()))
}

fn marks(zone: Zone) -> impl Iterator<Item = &'static str> {
    MARKS.into_iter().filter(move |(_, from)| *from <= zone).map(|(mark, _)| mark)
}

fn words(zone: Zone) -> impl Iterator<Item = &'static str> {
    marks(zone).chain(ENDINGS.iter().map(String::as_str))
}

/// Whether what has this name is a credential.
pub(crate) fn is_named(name: &str, zone: Zone) -> bool {
    let ends_in = |ending: &String| {
        let start = name.len().checked_sub(ending.len());
        start.is_some_and(|start| name.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes()))
    };
    marks(zone).any(|mark| find(name, mark).is_some()) || ENDINGS.iter().any(ends_in)
}

pub(super) fn is_container(element: &str) -> bool {
    CONTAINERS.contains(&element)
}

/// Whether an attribute of a credential's element only says what kind it is.
pub(super) fn tells_kind(attribute: &str) -> bool {
    matches!(attribute, "Type" | "EncodingType" | "ValueType" | "TokenType")
}

/// Whether markup outside the Header can hold a credential. It is many times quicker than a walk through its tree.
pub(super) fn may_be_in(markup: &str) -> bool {
    const PIECE: usize = 4096;
    const OVERLAP: usize = 16;
    // Only a search that minds case is vectorised, so each piece is put in lower case for it.
    static WORDS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(words(Zone::Body)).expect("they are few")
    });
    let mut lower = [0; PIECE + OVERLAP];
    (0..markup.len()).step_by(PIECE).any(|start| {
        let piece = &markup.as_bytes()[start..markup.len().min(start + PIECE + OVERLAP)];
        lower.iter_mut().zip(piece).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
        WORDS.is_match(&lower[..piece.len()])
    })
}

/// Where, in what cannot be read as XML, the first word ends that may introduce a credential.
pub(super) fn first_mark(text: &str) -> Option<usize> {
    words(Zone::SoapHeader).filter_map(|mark| Some(find(text, mark)? + mark.len())).min()
}
