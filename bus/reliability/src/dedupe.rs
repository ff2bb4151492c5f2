//! What makes two requests the same one.

use std::collections::HashMap;

use blake3::Hasher;
use wsmb_pipeline::headers::{IDEMPOTENCY_KEY, header_text};
use wsmb_pipeline::{Code, Consignment, Failure, Message, ReplyQueue, now};
use wsmb_soap::Envelope;
use wsmb_store::Key;
use wsmb_xml::{Kind, Node, WHITESPACE};

use crate::policy::{DAY, Dedupe};

/// Fields with their lengths, so that no two lists of them hash alike. They are buffered, since most are tiny.
#[derive(Default)]
pub(crate) struct Digest {
    hasher: Hasher,
    buffer: Vec<u8>,
}

impl Digest {
    pub fn of(fields: &[&str]) -> Self {
        let mut digest = Self::default();
        fields.iter().for_each(|field| digest.add(b' ', field));
        digest
    }

    pub fn add(&mut self, kind: u8, field: impl AsRef<[u8]>) {
        let field = field.as_ref();
        self.buffer.push(kind);
        self.buffer.extend((field.len() as u32).to_le_bytes());
        if self.buffer.len() + field.len() < 16 << 10 {
            return self.buffer.extend_from_slice(field);
        }
        self.hasher.update(&self.buffer).update(field);
        self.buffer.clear();
    }

    pub fn finish<const N: usize>(mut self) -> [u8; N] {
        let hash = self.hasher.update(&self.buffer).finalize();
        std::array::from_fn(|index| hash.as_bytes()[index])
    }

    pub fn number(self) -> i64 {
        i64::from_le_bytes(self.finish())
    }
}

/// How a request stands to the one that holds its key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Likeness {
    Same,
    OtherContent,
    /// It may be a resend with a fresh password digest, or someone who only knows the user's name.
    OtherProof,
}

impl Dedupe {
    /// A fingerprint is eight bytes of content, and eight of proof.
    pub fn likeness(&self, first: &[u8], key: &Key) -> Likeness {
        match first.split_at_checked(8) {
            Some((content, _)) if self.compare && *content != key.fingerprint[..8] => Likeness::OtherContent,
            Some((_, proof)) if *proof == key.fingerprint[8..] => Likeness::Same,
            _ => Likeness::OtherProof,
        }
    }

    /// `None` if the request has no key and needs none.
    pub fn key_of(&self, request: &Message) -> Result<Option<Key>, Failure> {
        let context = &request.context;
        let key = self.key.as_ref().map_or(Ok(context.id.to_string()), |key| key.text(request))?;
        let key = key.trim_matches(WHITESPACE);
        // An id that the bus made up is new for each resend, and so is any key that is built from it.
        if key.is_empty()
            || (context.id_is_generated && key.contains(context.id.split('#').next().unwrap_or(&context.id)))
        {
            let wanted = match self.key.as_ref().filter(|_| key.is_empty()) {
                Some(key) => format!("a value at {}", key.shown()),
                None => "a wsa:MessageID, an Idempotency-Key header or an AMQP message_id".to_owned(),
            };
            let failure =
                Failure::new(Code::MissingKey, format!("the request needs {wanted}, by which a resend is recognised"));
            return if self.required { Err(failure) } else { Ok(None) };
        }
        // An id names one message. A key such as an order number recurs in the operations on that order.
        let operation = context.operation_name().filter(|_| self.key.is_some());
        let content = content(request.envelope()?);
        scoped_key(request, [operation.unwrap_or(""), key], content, self.window).map(Some)
    }
}

/// The key of a broker's delivery that has no dedupe key: its id with its content, or else all that it holds.
pub(crate) fn key_of_delivery(request: &Message, consignment: &Consignment) -> Result<Key, Failure> {
    let unnamed = request.context.id_is_generated;
    let (name, content) = if unnamed {
        let mut digest = Digest::of(&[&request.action()]);
        digest.add(b'c', request.headers.get(ReplyQueue::CORRELATION).map_or(&[][..], |value| value.as_bytes()));
        digest.add(b'b', &request.payload().bytes);
        ("", digest.number().cast_unsigned())
    } else {
        (&*request.context.id, content(request.envelope()?))
    };
    // The parts of a split share their wsa:MessageID, and equal ones differ only in the id that the transport gave.
    let given = request.headers.get(&IDEMPOTENCY_KEY).map(header_text).unwrap_or_default();
    let key = scoped_key(request, [&format!("({content}){given}"), name], content, DAY)?;
    // Equal messages without ids are different messages, unless the broker says that it may be repeating one.
    Ok(Key { takes_over: unnamed && !consignment.redelivered, ..key })
}

fn scoped_key(request: &Message, [scope, key]: [&str; 2], content: u64, window: i64) -> Result<Key, Failure> {
    let (context, envelope) = (&request.context, request.envelope()?);
    let [service, caller] = [&context.service, &context.caller].map(|name| name.as_deref().unwrap_or(""));
    let mut digest = Digest::of(&[service, scope, caller, key]);
    for (kind, name) in [(b'a', "authorization"), (b'c', "cookie"), (b'k', "x-api-key")] {
        request.headers.get_all(name).iter().for_each(|value| digest.add(kind, value));
    }
    add_username_tokens(&mut digest, envelope);
    // A named caller keeps its keys when it changes its certificate.
    context.proof.signer.iter().filter(|_| context.caller.is_none()).for_each(|signer| digest.add(b's', signer));
    Ok(Key {
        hash: digest.finish(),
        fingerprint: (u128::from(content) << 64 | u128::from(proof(envelope))).to_be_bytes(),
        until: now() + window,
        take_from: None,
        takes_over: false,
    })
}

/// A password digest differs at each sending, so of such a token only the name counts.
fn add_username_tokens(digest: &mut Digest, envelope: &Envelope) {
    let blocks = envelope.header().into_iter().flat_map(|header| header.descendants());
    for field in blocks.filter(|node| node.name().local == "UsernameToken").flat_map(|token| token.elements()) {
        match field.name().local {
            "Username" => digest.add(b'u', &*field.text()),
            "Password" if !field.attribute("Type").is_some_and(|kind| kind.ends_with("Digest")) => {
                digest.add(b'p', &*field.text())
            }
            _ => {}
        }
    }
}

/// Every password in the Header, digests included. It decides who may see a reply, not what is a duplicate.
fn proof(envelope: &Envelope) -> u64 {
    let fields = envelope.header().into_iter().flat_map(|header| header.descendants());
    let mut digest = Digest::default();
    fields
        .filter(|field| field.name().local.to_ascii_lowercase().contains("passw"))
        .for_each(|field| digest.add(b'p', &*field.text()));
    u64::from_le_bytes(digest.finish())
}

/// What the Body and the attachments say. A client that writes the message anew can change prefixes, indentation,
/// charset, boundary and Content-IDs, so those are left out.
pub(crate) fn content(envelope: &Envelope) -> u64 {
    let mut digest = Digest::default();
    let hashes: Vec<_> = envelope
        .attachment_contents()
        .map(|(id, content)| (format!("cid:{}", id.unwrap_or("")), blake3::hash(&content)))
        .collect();
    let mut all: Vec<_> = hashes.iter().map(|(_, hash)| *hash.as_bytes()).collect();
    all.sort_unstable();
    all.iter().for_each(|hash| digest.add(b'f', hash));
    add_content(&mut digest, envelope.body(), &hashes.into_iter().collect());
    u64::from_le_bytes(digest.finish())
}

fn add_content(digest: &mut Digest, parent: Node<'_>, attachments: &HashMap<String, blake3::Hash>) {
    let add_value = |digest: &mut Digest, value: &str| {
        let attachment = value
            .starts_with("cid:")
            .then(|| attachments.get(&*percent_encoding::percent_decode_str(value).decode_utf8_lossy()));
        match attachment.flatten() {
            Some(hash) => digest.add(b'f', hash.as_bytes()),
            None => digest.add(b't', value),
        }
    };
    if parent.elements().next().is_none() {
        return add_value(digest, &parent.text());
    }
    for child in parent.children() {
        match child.kind() {
            Kind::Text if !child.text().trim_matches(WHITESPACE).is_empty() => add_value(digest, &child.text()),
            Kind::Element => {
                digest.add(b'n', child.name().namespace);
                digest.add(b'e', child.name().local);
                let mut attributes = child.attributes();
                attributes.sort_unstable();
                for attribute in attributes {
                    digest.add(b'n', attribute.name.namespace);
                    digest.add(b'a', attribute.name.local);
                    let is_type = attribute.name.local == "type" && !attribute.prefix.is_empty();
                    match is_type.then(|| child.resolve(attribute.value)).flatten() {
                        Some(kind) => digest.add(b'q', kind.to_string()),
                        None => add_value(digest, attribute.value),
                    }
                }
                add_content(digest, child, attachments);
                digest.add(b'/', "");
            }
            _ => {}
        }
    }
}
