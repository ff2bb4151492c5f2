//! A passage as it happened, not yet masked. It shares no memory with the messages in flight, so it takes none of their
//! budget and keeps no connection's buffer alive.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode};
use wsmb_pipeline::options::{Limits, Size};
use wsmb_pipeline::{Bounds, Code, Context, Direction, Failure, Message, Point, Received, Start, now};

/// The largest body that is kept.
pub(crate) const LARGEST: usize = 1 << 20;
/// The stops and the bytes of one passage, beyond which only its end is kept.
const STOPS: usize = 200;
const ROOM: usize = 8 << 20;
/// About what a stop takes besides its headers and its body.
const OVERHEAD: usize = 1024;

static BOUNDS: LazyLock<Arc<Bounds>> =
    LazyLock::new(|| Bounds::new(Limits { depth: 1000, in_flight: Size(usize::MAX), ..Limits::default() }));

pub(crate) struct Record {
    pub service: Arc<str>,
    pub start: Start,
    pub at: i64,
    began: Instant,
    pub took: Duration,
    pub context: Context,
    pub outcome: &'static str,
    pub code: Option<Code>,
    pub stops: Vec<Stop>,
    pub omitted: usize,
    pub bytes: usize,
}

pub(crate) struct Stop {
    pub point: Point,
    pub label: String,
    pub after: Duration,
    pub seen: Result<Copied, Failure>,
}

pub(crate) struct Copied {
    status: Option<StatusCode>,
    headers: HeaderMap,
    pub body: Bytes,
    charset: Option<Arc<str>>,
    pub context: Context,
    /// The size of a body that was too large to keep.
    pub too_large: Option<usize>,
}

/// A message that is no longer on its way.
pub(crate) fn at_rest(
    status: Option<StatusCode>,
    headers: HeaderMap,
    body: Bytes,
    charset: Option<Arc<str>>,
    context: Context,
) -> Message {
    let body = Received { wire: body.clone(), plain: body, charset, lease: BOUNDS.lease(Direction::Reply) };
    Message::received(status, headers, body, context)
}

impl Copied {
    /// `before` lends its tree if it has the same bytes.
    pub fn message(&self, before: Option<&Message>) -> Message {
        let (headers, context) = (self.headers.clone(), self.context.clone());
        let mut new = at_rest(self.status, headers, self.body.clone(), self.charset.clone(), context);
        let is_same = |old: &&Message| {
            old.payload().bytes.as_ptr_range() == self.body.as_ptr_range()
                && old.payload().content_type == new.payload().content_type
        };
        let Some(mut old) = before.filter(is_same).cloned() else { return new };
        (old.status, old.headers) = (self.status, new.headers.take().into());
        old.context = new.into_context();
        old
    }
}

impl Record {
    pub fn new(service: &Arc<str>, start: Start, context: &Context) -> Self {
        Self {
            service: service.clone(),
            start,
            at: now(),
            began: Instant::now(),
            took: Duration::ZERO,
            context: context.clone(),
            // It stays so if the caller hangs up, and the work is given up.
            outcome: "abandoned",
            code: None,
            stops: Vec::new(),
            omitted: 0,
            bytes: OVERHEAD,
        }
    }

    /// Tells whether the message is kept whole.
    pub fn add(&mut self, point: Point, label: &str, message: &Message) -> bool {
        if point != Point::Reply && !self.has_room() {
            return false;
        }
        let bytes = &message.payload().bytes;
        let too_large = Some(bytes.len()).filter(|size| *size > LARGEST);
        let before = self.stops.iter().rev().find_map(|stop| stop.seen.as_ref().ok()).map(|copied| &copied.body);
        let same = before.filter(|before| *before == bytes).cloned();
        // What is learnt from a large body takes memory in its place.
        self.bytes += if same.is_some() { 0 } else { bytes.len().min(LARGEST) };
        let body = match same {
            Some(same) => same,
            None if too_large.is_none() => Bytes::copy_from_slice(bytes),
            // The start of a broken request is enough to show that it cannot be masked.
            None if message.status.is_none() && message.envelope().is_err() => Bytes::copy_from_slice(&bytes[..64]),
            None => Bytes::new(),
        };
        let mut headers = HeaderMap::with_capacity(message.headers.len());
        for (name, value) in &*message.headers {
            self.bytes += name.as_str().len() + value.len();
            headers.append(name, HeaderValue::from_bytes(value.as_bytes()).expect("it was a header's value"));
        }
        let (status, charset, context) = (message.status, message.charset().cloned(), message.context.clone());
        self.push(point, label, Ok(Copied { status, headers, body, charset, context, too_large }));
        too_large.is_none()
    }

    /// The failure that ends a passage is always kept.
    pub fn add_failure(&mut self, label: &str, failure: &Failure, is_last: bool) {
        let is_known = |stop: &Stop| stop.seen.as_ref().is_err_and(|known| known.reason == failure.reason);
        if if is_last { !self.stops.last().is_some_and(is_known) } else { self.has_room() } {
            self.bytes += failure.reason.len();
            self.push(Point::Failure, label, Err(Failure { detail: String::new(), headers: None, ..failure.clone() }));
        }
    }

    fn has_room(&mut self) -> bool {
        let has_room = self.stops.len() < STOPS && self.bytes < ROOM;
        self.omitted += usize::from(!has_room);
        has_room
    }

    fn push(&mut self, point: Point, label: &str, seen: Result<Copied, Failure>) {
        self.bytes += OVERHEAD;
        self.stops.push(Stop { point, label: label.to_owned(), after: self.began.elapsed(), seen });
    }

    pub fn end(&mut self) {
        self.took = self.began.elapsed();
    }
}
