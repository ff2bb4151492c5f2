//! Messages and outcomes as they are stored: the length of a JSON head, the head, and the message's own bytes.
//!
//! This and the modules below it are a storage format. A field may be added with a default; none may change its name
//! or meaning.

mod context;
mod origin;

use std::sync::Arc;

use bytes::{Buf, Bytes};
use http::header::SET_COOKIE;
use http::{HeaderName, HeaderValue, StatusCode};
use wsmb_pipeline::mask::Secrets;
use wsmb_pipeline::{Blame, Bounds, Code, Context, Direction, Failure, Message, Outcome, Received, Sent, Spelling};

use context::StoredContext;
pub(crate) use origin::Origin;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a struct whose fields are left out of the JSON when they are empty.
macro_rules! sparse {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($(#[$field_doc:meta])* $field_vis:vis $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        $vis struct $name { $($(#[$field_doc])* #[serde(skip_serializing_if = "crate::record::is_default")] $field_vis $field: $type,)* }
    };
}
use sparse;

sparse! {
    struct Head {
        status: Option<u16>,
        /// Each byte of a value is the character of that number.
        headers: Vec<(String, String)>,
        spelling: Vec<String>,
        charset: Option<Arc<str>>,
        /// If the message is compressed, its length. It is then followed by its plain form.
        compressed: Option<usize>,
        context: StoredContext,
        failure: Option<StoredFailure>,
        accepted: bool,
        ticket: Option<Arc<str>>,
        /// The masked values that the message holds, which no mask may find any more under their new names.
        secrets: Vec<Arc<str>>,
        too_many_secrets: bool,
        /// For the outcome of a message that was handed on: the request that met it.
        source: Option<i64>,
    }
}

sparse! {
    struct StoredFailure {
        code: String,
        sender: bool,
        sent: String,
        reason: String,
        detail: String,
    }
}

impl Head {
    /// The inner `None` stands for too many.
    fn with_secrets(secrets: Option<Option<Vec<Arc<str>>>>) -> Self {
        Self {
            too_many_secrets: secrets == Some(None),
            secrets: secrets.flatten().unwrap_or_default(),
            ..Self::default()
        }
    }

    fn secrets(&self) -> Option<Arc<Secrets>> {
        let values = Some(&self.secrets[..]).filter(|_| !self.too_many_secrets);
        values.is_none_or(|values| !values.is_empty()).then(|| Arc::new(Secrets::stored(values)))
    }
}

/// Of a reply, cookies and the request's query are left out: they are never handed to anyone else.
pub(crate) fn encode_message(message: &Message, spelling: Vec<String>) -> Bytes {
    let (wire, plain) = (message.wire(), &message.payload().bytes);
    let compressed = (wire.as_ptr_range() != plain.as_ptr_range()).then_some(wire.len());
    let headers = message.headers.iter().filter(|(name, _)| message.status.is_none() || **name != SET_COOKIE);
    let mut head = Head {
        status: message.status.map(u16::from),
        headers: headers
            .map(|(name, value)| (name.to_string(), value.as_bytes().iter().copied().map(char::from).collect()))
            .collect(),
        spelling,
        charset: message.charset().cloned(),
        compressed,
        context: (&message.context).into(),
        ..Head::with_secrets(message.context.secrets.as_ref().map(|secrets| secrets.held_by(message)))
    };
    head.context.query.take_if(|_| message.status.is_some());
    head.context.carried.take_if(|_| message.status.is_some());
    frame(&head, &[&wire[..compressed.unwrap_or(0)], plain])
}

pub(crate) fn encode_outcome(result: &Result<Outcome, Failure>) -> Bytes {
    let head = match result {
        Ok(Outcome::Reply(reply)) => {
            return encode_message(
                reply,
                reply.extensions.get::<Spelling>().map(|own| own.0.clone()).unwrap_or_default(),
            );
        }
        Ok(Outcome::Dropped) => Head::default(),
        Ok(Outcome::Accepted(ticket)) => Head { accepted: true, ticket: ticket.clone(), ..Head::default() },
        Err(whole @ Failure { code, blame, sent, reason, detail, ticket, secrets, cause: _, headers: _ }) => {
            let head = Head::with_secrets(secrets.as_ref().map(|secrets| secrets.quoted_by(whole)));
            let (code, sent, sender) = (code.as_str().into(), sent.as_str().into(), *blame == Blame::Sender);
            let failure = StoredFailure { code, sender, sent, reason: reason.clone(), detail: detail.clone() };
            Head { failure: Some(failure), ticket: ticket.clone(), ..head }
        }
    };
    frame(&head, &[])
}

/// Notes in an encoded outcome which request met it.
pub(crate) fn with_source(outcome: Bytes, request: i64) -> Bytes {
    unframe(outcome.clone()).map_or(outcome, |(head, rest)| frame(&Head { source: Some(request), ..head }, &[&rest]))
}

pub(crate) fn source_of(outcome: Bytes) -> Option<i64> {
    unframe(outcome).ok()?.0.source
}

fn frame(head: &Head, pieces: &[&[u8]]) -> Bytes {
    let mut bytes = Vec::with_capacity(512 + pieces.iter().map(|piece| piece.len()).sum::<usize>());
    bytes.extend([0; 4]);
    serde_json::to_writer(&mut bytes, head).expect("it has no maps");
    let length = bytes.len() as u32 - 4;
    bytes[..4].copy_from_slice(&length.to_be_bytes());
    pieces.iter().for_each(|piece| bytes.extend_from_slice(piece));
    bytes.into()
}

fn unframe(mut bytes: Bytes) -> Result<(Head, Bytes), Failure> {
    let length = bytes
        .try_get_u32()
        .ok()
        .map(|length| length as usize)
        .filter(|length| *length <= bytes.len())
        .ok_or_else(unreadable)?;
    Ok((serde_json::from_slice(&bytes.split_to(length)).map_err(|_| unreadable())?, bytes))
}

pub(crate) fn decode_message(bytes: Bytes, bounds: &Arc<Bounds>) -> Result<Message, Failure> {
    unframe(bytes).and_then(|(head, rest)| message(head, rest, bounds))
}

pub(crate) fn decode_context(bytes: Bytes) -> Result<Context, Failure> {
    unframe(bytes).map(|(head, _)| head.context.into())
}

/// The outer failure is about reading the outcome, and the inner one is the outcome.
pub(crate) fn decode_outcome(bytes: Bytes, bounds: &Arc<Bounds>) -> Result<Result<Outcome, Failure>, Failure> {
    let (head, rest) = unframe(bytes)?;
    let secrets = head.failure.as_ref().and_then(|_| head.secrets());
    Ok(match head.failure {
        Some(StoredFailure { code, sender, sent, reason, detail }) => Err(Failure {
            code: Code::ALL.iter().copied().find(|known| known.as_str() == code).unwrap_or(Code::StepFailed),
            blame: if sender { Blame::Sender } else { Blame::Receiver },
            sent: [Sent::No, Sent::Partly, Sent::Yes, Sent::Queued]
                .into_iter()
                .find(|known| known.as_str() == sent)
                .unwrap_or(Sent::Maybe),
            cause: Some("a stored outcome was handed out".into()),
            reason,
            detail,
            ticket: head.ticket,
            headers: None,
            secrets,
        }),
        None if head.status.is_some() => Ok(Outcome::Reply(message(head, rest, bounds)?)),
        None if head.accepted => Ok(Outcome::Accepted(head.ticket)),
        None => Ok(Outcome::Dropped),
    })
}

fn message(head: Head, bytes: Bytes, bounds: &Arc<Bounds>) -> Result<Message, Failure> {
    let lease = bounds.lease(if head.status.is_some() { Direction::Reply } else { Direction::Request });
    lease.grow(bytes.len())?;
    let (wire, plain) = match head.compressed {
        Some(length) if length > bytes.len() => return Err(unreadable()),
        Some(length) => (bytes.slice(..length), bytes.slice(length..)),
        None => (bytes.clone(), bytes),
    };
    let headers = head.headers.iter().map(|(name, value)| {
        let value: Vec<u8> = value.chars().map(|c| c as u8).collect();
        HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok()).ok_or_else(unreadable)
    });
    let status = head.status.map(StatusCode::from_u16).transpose().map_err(|_| unreadable())?;
    let secrets = head.secrets();
    let body = Received { wire, plain, charset: head.charset, lease };
    let mut message = Message::received(status, headers.collect::<Result<_, _>>()?, body, head.context.into());
    message.context.secrets = secrets;
    if !head.spelling.is_empty() {
        message.extensions.insert(Spelling(head.spelling));
    }
    Ok(message)
}

fn unreadable() -> Failure {
    Failure::new(Code::StepFailed, "what the bus stored for this message cannot be read")
}
