//! The UsernameToken (Username Token Profile 1.1, section 3.1): reading a caller's, and adding the bus's own.

use std::collections::HashSet;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::sha::Sha1;
use wsmb_pipeline::{Code, Failure, Message, Replays, wall_clock};
use wsmb_soap::Envelope;
use wsmb_xml::{Edits, Node, escape_text};

use super::timestamp::{self, Freshness, TimestampRule};
use super::{BASE64, Scope, WSSE, WSU, broken, header};

const PROFILE: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-username-token-profile-1.0";
const RECEIVER: Scope = Scope { actor: None, headers: None, unprotected_attachments: false };
/// Five minutes is what the profile advises.
const FRESHNESS: Freshness =
    Freshness { rule: TimestampRule::Optional, max_age: Duration::from_secs(300), clock_skew: Duration::from_secs(60) };

/// A password, as a caller gave it.
pub(crate) enum Presented {
    Text(String),
    Digest(Digest),
}

pub(crate) struct Digest {
    value: Vec<u8>,
    nonce: Vec<u8>,
    created: String,
    /// When no node can take it for fresh any more, or why it is not fresh.
    stale: Result<i64, Failure>,
}

/// Those of every Security header. Whether one is meant for the bus is told by its name.
pub(crate) fn tokens(envelope: &Envelope) -> impl Iterator<Item = Node<'_>> {
    let headers = header::blocks(envelope).filter(|block| block.is(WSSE, "Security"));
    headers.flat_map(|security| security.elements()).filter(|child| child.is(WSSE, "UsernameToken"))
}

fn text(token: Node<'_>, namespace: &str, name: &str) -> String {
    token.child(namespace, name).map(|field| field.text().into_owned()).unwrap_or_default()
}

pub(crate) fn username(token: Node<'_>) -> String {
    text(token, WSSE, "Username")
}

impl Presented {
    pub fn read(token: Node<'_>) -> Self {
        let (password, kind) =
            (text(token, WSSE, "Password"), token.child(WSSE, "Password").and_then(|field| field.attribute("Type")));
        if !kind.is_some_and(|kind| kind.trim().ends_with("#PasswordDigest")) {
            return Self::Text(password);
        }
        let decoded =
            |text: &str| BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).unwrap_or_default();
        let (nonce, created) = (decoded(&text(token, WSSE, "Nonce")), text(token, WSU, "Created"));
        let stale = match nonce.is_empty() || created.is_empty() {
            true => Err(Failure::new(
                Code::SecurityMissing,
                "a password digest needs a Nonce and a Created, or it could be replayed",
            )),
            false => FRESHNESS.check(token).and_then(|_| surely_stale(token)),
        };
        Self::Digest(Digest { value: decoded(&password), nonce, created, stale })
    }
}

/// It goes by Created alone: the digest does not cover an Expires, which could be added to have it forgotten early.
fn surely_stale(token: Node<'_>) -> Result<i64, Failure> {
    let span = FRESHNESS.max_age + FRESHNESS.clock_skew;
    Ok(timestamp::time(token, "Created")?.unwrap_or_else(wall_clock) + span.as_millis() as i64)
}

fn digest(nonce: &[u8], created: &str, password: &str) -> [u8; 20] {
    let mut hash = Sha1::new();
    [nonce, created.as_bytes(), password.as_bytes()].into_iter().for_each(|piece| hash.update(piece));
    hash.finish()
}

impl Digest {
    pub fn is_of(&self, password: &str) -> bool {
        self.value.len() == 20 && openssl::memcmp::eq(&self.value, &digest(&self.nonce, &self.created, password))
    }

    /// Fails unless it is fresh. The digest is what is remembered, since bytes can be moved between its nonce and
    /// its time without changing it.
    pub async fn is_new(&self, seen: &dyn Replays) -> Result<bool, Failure> {
        seen.is_new(&self.value, self.stale.clone()?).await
    }
}

/// Removes tokens that have been dealt with. A header goes with them if it has nothing else but a Timestamp, as WCF
/// sends one, since a service that knows no WS-Security would refuse it. Gives that Timestamp's Expires.
pub(crate) fn take_out(tokens: &[Node<'_>], edits: &mut Edits) -> Result<Option<i64>, Failure> {
    let mut stamp = None;
    let (ids, mut headers) =
        (tokens.iter().map(Node::id).collect::<HashSet<_>>(), Vec::from_iter(tokens.iter().flat_map(Node::parent)));
    headers.dedup();
    tokens.iter().for_each(|token| edits.remove(*token));
    for security in headers {
        if security.elements().all(|child| ids.contains(&child.id()) || child.is(WSU, "Timestamp")) {
            stamp = stamp.or(security.child(WSU, "Timestamp"));
            edits.remove(security);
        }
    }
    match stamp.map_or(Ok(None), |stamp| timestamp::time(stamp, "Expires"))? {
        Some(at) if at <= wall_clock() => {
            Err(Failure::new(Code::BadTimestamp, "the Timestamp has expired; check the sender's clock"))
        }
        expires => Ok(expires),
    }
}

/// The reply with a Timestamp, unless it has a Security header or is no envelope. The header does not say
/// `mustUnderstand`, since other clients send a Timestamp and expect none.
pub(crate) fn stamped(reply: &Message) -> Option<Message> {
    let (envelope, mut edits) = (reply.envelope().ok()?, Edits::default());
    if header::blocks(envelope).any(|block| block.is(WSSE, "Security")) {
        return None;
    }
    let stamp = timestamp::markup("wsmb-timestamp", FRESHNESS.max_age);
    envelope.add_header_blocks(&mut edits, &format!("<wsse:Security xmlns:wsse=\"{WSSE}\">{stamp}</wsse:Security>"));
    reply.clone().edited(edits).ok()
}

/// The message with this token in place of any that it had.
pub(crate) fn add(message: Message, username: &str, password: &str, as_digest: bool) -> Result<Message, Failure> {
    let mut nonce = [0; 16];
    openssl::rand::rand_bytes(&mut nonce).map_err(broken)?;
    let created = timestamp::written(wall_clock());
    let (kind, password) = match as_digest {
        true => ("PasswordDigest", BASE64_STANDARD.encode(digest(&nonce, &created, password)).into()),
        false => ("PasswordText", escape_text(password)),
    };
    let fresh = format!(
        "<wsse:Nonce EncodingType=\"{BASE64}\">{}</wsse:Nonce><wsu:Created>{created}</wsu:Created>",
        BASE64_STANDARD.encode(nonce)
    );
    let markup = format!(
        "<wsse:UsernameToken xmlns:wsse=\"{WSSE}\" xmlns:wsu=\"{WSU}\"><wsse:Username>{}</wsse:Username>\
         <wsse:Password Type=\"{PROFILE}#{kind}\">{password}</wsse:Password>{}</wsse:UsernameToken>",
        escape_text(username),
        if as_digest { &fresh } else { "" },
    );
    let (envelope, mut edits) = (message.envelope()?, Edits::default());
    tokens(envelope).for_each(|old| edits.remove(old));
    RECEIVER.prepend(envelope, &mut edits, &markup)?;
    message.edited(edits)
}

#[cfg(test)]
mod tests {
    use wsmb_xml::{Document, Limits};

    use super::*;

    #[test]
    fn an_expires_does_not_shorten_the_memory_of_a_digest() {
        let (created, [from, to]) = (wall_clock(), [0, 100_000].map(|later| timestamp::written(wall_clock() + later)));
        let token = format!(
            "<UsernameToken xmlns='{WSSE}' xmlns:u='{WSU}'><Password Type='#PasswordDigest'/><Nonce>AAAA</Nonce>\
             <u:Created>{from}</u:Created><u:Expires>{to}</u:Expires></UsernameToken>"
        );
        let document = Document::parse(token.into(), Limits::default()).unwrap();
        let Presented::Digest(digest) = Presented::read(document.element()) else { panic!("it is a digest") };
        assert!(digest.stale.unwrap() > created + 300_000);
    }
}
