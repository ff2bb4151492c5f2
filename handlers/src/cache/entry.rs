//! A reply as a cache keeps it, without what belonged to the request that first got it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::AGE;
use http::{HeaderMap, HeaderValue, StatusCode};
use wsmb_pipeline::headers::{DIGESTS, is_credential};
use wsmb_pipeline::template::message_id;
use wsmb_pipeline::{Context, Direction, Failure, Message, Received, Verdict};
use wsmb_soap::Class;
use wsmb_xml::xpath::Scalar;
use wsmb_xml::{Edits, escape_text};

use super::key::Keys;

/// About what an entry takes beside its bytes, and what a header or a variable does.
const OVERHEAD: usize = 512;
const FIELD: usize = 128;

pub struct Entry {
    pub size: usize,
    made: Instant,
    status: Option<StatusCode>,
    headers: HeaderMap,
    bytes: Bytes,
    charset: Option<Arc<str>>,
    is_addressed: bool,
    converted: bool,
    /// Those that later request steps set, for the response steps.
    variables: Vec<(Arc<str>, Scalar)>,
}

impl Entry {
    /// `None` unless the reply is a success that can be given again. `request` is as the cache saw it.
    pub fn of(reply: &Message, request: &Context, keys: &Keys) -> Option<Self> {
        if Verdict::of(reply) != Verdict::Success || reply.class() != Class::Envelope {
            return None;
        }
        let envelope = reply.envelope().ok()?;
        // The back end's signature or Timestamp is for one exchange.
        let mut blocks = envelope.header().into_iter().flat_map(|header| header.elements());
        if blocks.any(|block| matches!(block.name().local, "Security" | "Signature")) {
            return None;
        }
        // Copies, since a slice would keep all of the connection's buffer.
        let headers: HeaderMap = (reply.headers.iter())
            .filter(|(name, _)| !is_credential(name) && !keys.ignores(name) && !DIGESTS.contains(&name.as_str()))
            .filter_map(|(name, value)| Some((name.clone(), HeaderValue::from_bytes(value.as_bytes()).ok()?)))
            .collect();
        let bytes = Bytes::copy_from_slice(&reply.payload().bytes);
        let mut variables = reply.context.variables.clone();
        variables.retain(|own| !request.variables.contains(own));
        let fields =
            headers.values().map(HeaderValue::len).chain(variables.iter().map(|(_, own)| own.to_string().len()));
        let addressing = envelope.addressing();
        Some(Self {
            size: OVERHEAD + bytes.len() + fields.map(|length| FIELD + length).sum::<usize>(),
            made: Instant::now(),
            status: reply.status,
            headers,
            bytes,
            charset: reply.charset().cloned(),
            is_addressed: addressing.message_id.is_some() || !addressing.relates_to.is_empty(),
            converted: reply.context.converted,
            variables,
        })
    }

    pub fn age(&self) -> Duration {
        self.made.elapsed()
    }

    pub fn reply_to(&self, request: &Message) -> Result<Message, Failure> {
        let mut context = Context { converted: self.converted, ..request.context.clone() };
        self.variables.iter().for_each(|(name, value)| context.set_variable(name, value.clone()));
        let lease = request.bounds().lease(Direction::Reply);
        lease.grow(self.bytes.len())?;
        let body =
            Received { wire: self.bytes.clone(), plain: self.bytes.clone(), charset: self.charset.clone(), lease };
        let mut reply = Message::received(self.status, self.headers.clone(), body, context);
        reply.headers.insert(AGE, self.age().as_secs().into());
        if !self.is_addressed {
            return Ok(reply);
        }
        let (addressing, mut edits) = (reply.envelope()?.addressing(), Edits::default());
        let replies = |header: &wsmb_xml::Node<'_>| {
            header.attribute("RelationshipType").is_none_or(|kind| kind.to_ascii_lowercase().ends_with("reply"))
        };
        for header in addressing.relates_to.into_iter().filter(replies).filter(|_| request.context.addressing.is_some())
        {
            edits.set_content(header, escape_text(&message_id(request)));
        }
        addressing.message_id.inspect(|id| edits.set_content(*id, uuid::Uuid::new_v4().urn().to_string()));
        reply.edited(edits)
    }
}
