//! Handing a compressed reply to someone who did not ask for it so.

use bytes::Bytes;
use http::header::CONTENT_ENCODING;
use wsmb_pipeline::{Direction, Message, Received};

/// A stored reply was compressed for its first caller. Anyone else gets it so only if `accepted` names the coding.
pub(crate) fn in_accepted_coding(reply: Message, accepted: &str) -> Message {
    let Some(coding) = reply.headers.get(CONTENT_ENCODING) else { return reply };
    if accepted.split(',').any(|token| token.trim().as_bytes().eq_ignore_ascii_case(coding.as_bytes())) {
        return reply;
    }
    let (mut headers, plain) = ((*reply.headers).clone(), reply.payload().bytes.clone());
    headers.remove(CONTENT_ENCODING);
    // The bytes keep the compressed message, and so its share of the memory budget, for as long as they are needed.
    let (charset, lease) = (reply.charset().cloned(), reply.bounds().lease(Direction::Reply));
    let (status, context) = (reply.status, reply.context.clone());
    let wire = Bytes::from_owner(Plain(reply));
    Message::received(status, headers, Received { wire, plain, charset, lease }, context)
}

struct Plain(Message);

impl AsRef<[u8]> for Plain {
    fn as_ref(&self) -> &[u8] {
        &self.0.payload().bytes
    }
}
