//! A request or a reply. The bytes are the message; the tree is a view that is built when first needed.

use std::borrow::Cow;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Extensions, HeaderMap, HeaderName, HeaderValue, StatusCode};
use wsmb_soap::{Class, Envelope, Fault, Payload, Version, unquote_action};

use crate::headers::{SOAP_ACTION, forget_body, has_connection_auth, header_text};
use crate::{Bounds, Code, Context, Direction, Failure, Lease, Shared};

/// Boxed, since it is moved through many futures.
#[derive(Debug, Clone)]
pub struct Message(Box<Fields>);

#[derive(Debug, Clone)]
pub struct Fields {
    /// End-to-end headers. Those that describe the bytes are kept in step with them.
    pub headers: Shared<HeaderMap>,
    /// What the channel that received the message wants back when it sends it, such as the spelling of headers.
    pub extensions: Shared<Extensions>,
    /// Only a reply has one.
    pub status: Option<StatusCode>,
    pub context: Context,
    content: Arc<Content>,
}

#[derive(Debug)]
struct Content {
    /// As it travels: still compressed, if it came so.
    wire: Bytes,
    payload: Payload,
    charset: Option<Arc<str>>,
    envelope: OnceLock<Box<Result<Envelope, Failure>>>,
    /// What the check found, if its tree has been let go.
    version: Option<Version>,
    class: OnceLock<Class>,
    /// Covers the tree.
    lease: Lease,
}

/// Among a message's extensions: the names of headers that the bus added, as they are to be written.
#[derive(Debug, Clone, Default)]
pub struct Spelling(pub Vec<String>);

/// A body as a channel read it.
#[derive(Debug)]
pub struct Received {
    pub wire: Bytes,
    /// `wire` with its Content-Encoding undone.
    pub plain: Bytes,
    /// Overrules the message's own charset labels.
    pub charset: Option<Arc<str>>,
    /// Covers `wire` and `plain`.
    pub lease: Lease,
}

impl Received {
    pub fn nothing(bounds: &Arc<Bounds>) -> Self {
        Self { wire: Bytes::new(), plain: Bytes::new(), charset: None, lease: bounds.lease(Direction::Request) }
    }
}

impl Deref for Message {
    type Target = Fields;

    fn deref(&self) -> &Fields {
        &self.0
    }
}

impl DerefMut for Message {
    fn deref_mut(&mut self) -> &mut Fields {
        &mut self.0
    }
}

impl Content {
    fn new(content_type: String, body: Received) -> Arc<Self> {
        let Received { wire, plain, charset, lease } = body;
        let for_tree = lease.sibling();
        let (wire, payload) =
            (Bytes::from_owner(Leased { bytes: wire, _lease: lease }), Payload { content_type, bytes: plain });
        let (envelope, class) = (OnceLock::new(), OnceLock::new());
        Arc::new(Self { wire, payload, charset, envelope, version: None, class, lease: for_tree })
    }

    fn checked(&self) -> Option<&Envelope> {
        self.envelope.get()?.as_ref().as_ref().ok()
    }

    fn without_tree(&self) -> Arc<Self> {
        Arc::new(Self {
            wire: self.wire.clone(),
            payload: self.payload.clone(),
            charset: self.charset.clone(),
            envelope: OnceLock::new(),
            version: self.checked().map(Envelope::version).or(self.version),
            class: self.class.clone(),
            lease: self.lease.sibling(),
        })
    }
}

/// Bytes that stay counted until the last of them has been written, which can be after their tree is gone.
struct Leased {
    bytes: Bytes,
    _lease: Lease,
}

impl AsRef<[u8]> for Leased {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Message {
    /// About what one takes beside its bytes and tree. For the small parts of a split, that is most of their memory.
    pub const FIELDS: usize = 4 << 10;

    pub fn received(status: Option<StatusCode>, headers: HeaderMap, body: Received, context: Context) -> Self {
        let content_type = headers.get(CONTENT_TYPE).map(header_text);
        let content = Content::new(content_type.unwrap_or_default().into_owned(), body);
        Self(Box::new(Fields {
            headers: headers.into(),
            extensions: Extensions::new().into(),
            status,
            context,
            content,
        }))
    }

    /// A small reply of the bus's own.
    pub fn made(status: StatusCode, payload: Payload, context: Context, bounds: &Arc<Bounds>) -> Self {
        let content_type = HeaderValue::try_from(payload.content_type).ok().filter(|value| !value.is_empty());
        let headers = content_type.into_iter().map(|value| (CONTENT_TYPE, value)).collect();
        let lease = bounds.lease(Direction::Reply);
        let body = Received { wire: payload.bytes.clone(), plain: payload.bytes, charset: None, lease };
        Self::received(Some(status), headers, body, context)
    }

    /// A request that the bus itself has made.
    pub fn own_request(payload: Payload, context: Context, action: &str, bounds: &Arc<Bounds>) -> Self {
        let mut request = Self::made(StatusCode::OK, payload, context, bounds);
        request.status = None;
        request.clone().with_action(action, "").unwrap_or(request)
    }

    /// Sets a header. If the message does not have it yet, it leaves spelled as `name` is.
    pub fn set_header(&mut self, name: &str, value: &str) -> Result<(), Failure> {
        let unfit =
            || Failure::new(Code::StepFailed, format!("the value for {name} holds a character that a header cannot"));
        let (key, value) =
            HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(value.as_bytes()).ok()).ok_or_else(unfit)?;
        if self.headers.insert(key, value).is_none() {
            self.extensions.get_or_insert_default::<Spelling>().0.push(name.to_owned());
        }
        Ok(())
    }

    /// A copy for another attempt. It has no tree until it needs one, so the first attempt lets go of that as it sends.
    pub fn spare(&self) -> Self {
        let mut spare = self.clone();
        spare.content = self.content.without_tree();
        spare
    }

    /// For a message that is going to wait among many. The tree is built again if it is needed.
    pub fn forget_tree(&mut self) {
        if self.content.envelope.get().is_some() {
            self.content = self.content.without_tree();
        }
    }

    /// For a message that is of use only for the parts that are made from it. They then have its headers in common.
    pub fn share_head(&mut self) {
        forget_body(&mut self.headers);
        self.headers.share();
        self.extensions.share();
    }

    pub fn into_context(self) -> Context {
        self.0.context
    }

    /// The bytes to send.
    pub fn wire(&self) -> Bytes {
        self.content.wire.clone()
    }

    /// The charset that overrules the message's own labels.
    pub fn charset(&self) -> Option<&Arc<str>> {
        self.content.charset.as_ref()
    }

    /// Fails if the request authenticates its connection, which it would be parted from `when`.
    pub fn refuse_connection_auth(&self, when: &str) -> Result<(), Failure> {
        match has_connection_auth(&self.headers, &AUTHORIZATION) {
            true => Err(Failure::new(Code::ConnectionAuth, format!("NTLM and Negotiate cannot be used where {when}"))),
            false => Ok(()),
        }
    }

    /// It is the same for two messages only if they share their body, which it does not keep in memory.
    pub(crate) fn body_identity(&self) -> std::sync::Weak<dyn Send + Sync> {
        Arc::<Content>::downgrade(&self.content)
    }

    pub fn payload(&self) -> &Payload {
        &self.content.payload
    }

    pub fn bounds(&self) -> &Arc<Bounds> {
        self.content.lease.bounds()
    }

    /// A lease for memory that working on this message takes.
    pub fn lease(&self) -> Lease {
        self.bounds().lease(if self.status.is_some() { Direction::Reply } else { Direction::Request })
    }

    /// Checks the message, once, and gives its tree.
    pub fn envelope(&self) -> Result<&Envelope, Failure> {
        let Content { payload, charset, lease, envelope, .. } = &*self.content;
        let limits = self.bounds().for_reading();
        let read = || Envelope::read(payload.clone(), charset.as_deref(), limits, |bytes| lease.grow(bytes));
        envelope.get_or_init(|| Box::new(read())).as_ref().as_ref().map_err(Failure::clone)
    }

    /// Checks the message too, but needs no tree if that has been done.
    pub fn version(&self) -> Result<Version, Failure> {
        self.content.version.map_or_else(|| Ok(self.envelope()?.version()), Ok)
    }

    /// What kind of message this is. It reads no further than it must.
    pub fn class(&self) -> Class {
        *self.content.class.get_or_init(|| match self.content.checked() {
            Some(envelope) if envelope.fault().is_some() => Class::Fault,
            Some(_) => Class::Envelope,
            None => Class::of(self.payload(), self.bounds().limits.mime_parts),
        })
    }

    /// Whether this is a reply, and a fault. A request whose Body holds a Fault is a request like any other.
    pub fn is_fault_reply(&self) -> bool {
        self.status.is_some() && self.class() == Class::Fault
    }

    /// The status that goes with this message's fault over HTTP, if it has one.
    pub fn fault_status(&self) -> Option<StatusCode> {
        let envelope = self.envelope().ok()?;
        StatusCode::from_u16(Fault::read(envelope.fault()?).code.status(envelope.version())).ok()
    }

    pub fn is_soap(&self) -> bool {
        matches!(self.class(), Class::Envelope | Class::Fault)
    }

    /// Every action that the message claims, the one proper to its SOAP version first.
    pub fn actions(&self) -> Vec<Cow<'_, str>> {
        let Ok(envelope) = self.envelope() else { return Vec::new() };
        let headers = self.headers.get_all(&SOAP_ACTION).into_iter().map(|value| match header_text(value) {
            Cow::Borrowed(text) => unquote_action(text),
            Cow::Owned(text) => unquote_action(&text).into_owned().into(),
        });
        let mut actions = envelope.action_parameters();
        let at = if envelope.version() == Version::V11 { 0 } else { actions.len() };
        actions.splice(at..at, headers);
        actions.extend(envelope.addressing().actions.iter().map(|action| match action.text() {
            Cow::Borrowed(text) => Cow::Borrowed(text.trim()),
            Cow::Owned(text) => Cow::Owned(text.trim().to_owned()),
        }));
        actions.retain(|action| !action.is_empty());
        actions
    }

    pub fn action(&self) -> String {
        self.actions().into_iter().next().unwrap_or_default().into_owned()
    }

    /// This message with other bytes, which are checked like any request's.
    pub(crate) fn with_payload(&self, payload: Payload) -> Result<Self, Failure> {
        let grown =
            |failure: Failure| Failure { reason: format!("after the bus's changes, {}", failure.reason), ..failure };
        self.bounds().check_size(payload.bytes.len()).map_err(grown)?;
        let lease = self.lease();
        lease.grow(payload.bytes.len() + Self::FIELDS)?;
        let mut headers = self.headers.clone();
        forget_body(&mut headers);
        if payload.content_type != self.payload().content_type {
            let unfit = |_| Failure::new(Code::StepFailed, "the action holds a character that a header cannot");
            headers.insert(CONTENT_TYPE, HeaderValue::from_bytes(payload.content_type.as_bytes()).map_err(unfit)?);
        }
        let body = Received { wire: payload.bytes.clone(), plain: payload.bytes, charset: None, lease };
        let content = Content::new(payload.content_type, body);
        let (extensions, context) = (self.extensions.clone(), self.context.clone());
        let changed = Self(Box::new(Fields { headers, extensions, status: self.status, context, content }));
        changed.envelope()?;
        Ok(changed)
    }
}
