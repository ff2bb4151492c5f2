//! What holds for headers on every transport.

use std::borrow::Cow;

use http::header::VIA;
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::mask::{Zone, is_named};
use crate::{Code, Failure, Message, Shared};

pub static SOAP_ACTION: HeaderName = HeaderName::from_static("soapaction");
pub static IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// The headers that hold a checksum of the body.
pub const DIGESTS: [&str; 4] = ["content-md5", "content-digest", "repr-digest", "digest"];

/// Gives those of a message's header names that are spelled in an unusual way. Only the HTTP channel can tell.
pub type Speller = fn(&Message) -> Vec<String>;

/// More buses in a row than any real chain has.
const MAX_HOPS: usize = 10;

/// Whether a header belongs to one connection or its framing, so that no message carries it.
pub fn is_hop_by_hop(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "connection"
            | "content-length"
            | "expect"
            | "host"
            | "keep-alive"
            | "proxy-authenticate"
            | "proxy-authorization"
            | "proxy-connection"
            | "te"
            | "trailer"
            | "transfer-encoding"
            | "upgrade"
    )
}

/// Removes what describes the bytes of a body that is being replaced.
pub fn forget_body(headers: &mut Shared<HeaderMap>) {
    let is_stale =
        |name: &&HeaderName| matches!(name.as_str(), "content-encoding" | "etag") || DIGESTS.contains(&name.as_str());
    while let Some(stale) = headers.keys().find(is_stale).cloned() {
        headers.remove(stale);
    }
}

/// Whether a header names a scheme that authenticates the connection rather than the request (RFC 4559 §6).
pub fn has_connection_auth(headers: &HeaderMap, name: &HeaderName) -> bool {
    let items = headers.get_all(name).into_iter().flat_map(|value| value.as_bytes().split(|&byte| byte == b','));
    let mut schemes = items.filter_map(|item| item.trim_ascii().split(u8::is_ascii_whitespace).next());
    schemes.any(|scheme| {
        ["NTLM", "Negotiate", "Kerberos", "Nego2"].iter().any(|own| scheme.eq_ignore_ascii_case(own.as_bytes()))
    })
}

/// A header's value as text. Nearly all are ASCII, which is the quickest to check.
pub fn header_text(value: &HeaderValue) -> Cow<'_, str> {
    value.to_str().map_or_else(|_| String::from_utf8_lossy(value.as_bytes()), Cow::Borrowed)
}

/// The items of a header that is a comma-separated list.
pub fn tokens<'h>(headers: &'h HeaderMap, name: &HeaderName) -> impl Iterator<Item = &'h str> + use<'h> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim_ascii).filter(|token| !token.is_empty())
}

/// Adds the bus to `Via`. A contract whose address is the bus's own would otherwise send a request round for ever.
pub fn note_hop(headers: &mut HeaderMap) -> Result<(), Failure> {
    if tokens(headers, &VIA).filter(|hop| hop.ends_with(" wsmb")).count() >= MAX_HOPS {
        let failure = Failure::new(Code::Loop, "the request keeps coming back to the bus");
        return Err(failure.because("the request keeps coming back: a destination is the bus's own address; set `to`"));
    }
    headers.append(VIA, HeaderValue::from_static("1.1 wsmb"));
    Ok(())
}

/// Whether a header says who the caller is. Gateways in the CGI tradition read `_` as `-`.
pub fn is_claim(name: &str) -> bool {
    matches!(name, "forwarded" | "amqp-user-id" | "amqp_user_id")
        || (name.starts_with('x') && {
            let name = name.replace('_', "-");
            name == "x-real-ip" || name.starts_with("x-forwarded-")
        })
}

/// The usual spelling of a name, which hyper falls back on by itself.
pub fn title_case(name: &str) -> String {
    let starts = std::iter::once('-').chain(name.chars());
    name.chars()
        .zip(starts)
        .map(|(c, before)| if before == '-' { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() })
        .collect()
}

/// Whether a header's name suggests that it holds a secret.
pub fn is_credential(name: &HeaderName) -> bool {
    !["idempotency-key", "amqp-routing-key"].contains(&name.as_str()) && is_named(name.as_str(), Zone::TransportHeader)
}
