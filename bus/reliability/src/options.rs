//! The keys under `reliability`. `To` is the way that destinations are written.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Rate, Size, Span};

use crate::schedule::WindowOptions;

/// What makes a service safe to call when its back end is slow, down or not idempotent. Each key works alone, and
/// `{}` turns it on with its defaults. See [Reliability](reliability.md).
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Reliability")]
pub struct ReliabilityOptions<To> {
    /// Send nothing that has grown too old.
    pub(crate) expiry: Option<ExpiryOptions>,
    /// Answer a repeated request with the first one's outcome.
    pub(crate) dedupe: Option<DedupeOptions>,
    /// Deliver the messages of each key one at a time, in order. It implies `queue`.
    pub(crate) order: Option<Located<OrderOptions>>,
    /// Store each request before answering, and retry until it is delivered.
    pub(crate) queue: Option<QueueOptions<To>>,
    /// How long an outcome can still be polled and listed once nothing is left to do for it. A dedupe `window` that
    /// is longer extends it. Default: `24h`.
    pub(crate) retention: Option<Span>,
}

impl<To> ReliabilityOptions<To> {
    pub fn has_order(&self) -> bool {
        self.order.is_some()
    }

    pub fn has_sequence(&self) -> bool {
        self.order.as_ref().is_some_and(|order| order.sequence.is_some())
    }
}

/// A request whose `wsu:Expires` has passed when it arrives is refused.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Expiry")]
pub(crate) struct ExpiryOptions {
    /// How long after its arrival a message may still be sent.
    pub ttl: Option<Span>,
    /// `wsu:Expires` is a deadline for sending too.
    pub from_timestamp: bool,
}

/// Keys are kept apart by service, caller and forwarded credentials; those from a `key` also by operation.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Dedupe")]
pub(crate) struct DedupeOptions {
    /// An XPath over the whole request, before the request steps. Default: `$id`, as the caller gave it.
    pub key: Option<Located<String>>,
    /// How long a key is remembered. It also lasts while its message is unresolved. Default: `24h`.
    pub window: Option<Span>,
    /// Refuse a request that has no key. Default: `true`.
    pub required: Option<bool>,
    /// Refuse a key that comes again with another Body or other attachments. Default: `true`.
    pub compare: Option<bool>,
}

/// Keys and numbers are read from each part, as it leaves the request steps.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Order")]
pub(crate) struct OrderOptions {
    /// An XPath. A message for which it is empty is refused. Without it, the whole service has one key.
    pub key: Option<Located<String>>,
    /// An XPath that gives a whole number. The messages of a key then leave by number rather than by arrival.
    pub sequence: Option<Located<String>>,
    /// The first number of each key. Default: 1.
    pub first: Option<u32>,
    /// Give up on a number that has been missing for this long. Default: wait for ever.
    pub skip_gap_after: Option<Span>,
    /// Forget the counter of a key that has been idle for this long, so that it starts again. Default: never.
    pub forget_after: Option<Span>,
    /// What a dead or in-doubt message does to the later ones of its key. Default: `hold`.
    pub on_dead: Option<OnDead>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum OnDead {
    Hold,
    Continue,
}

/// Each destination has a queue of its own, which these limits apply to.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Queue")]
pub(crate) struct QueueOptions<To> {
    /// How long a caller waits for the real reply before it is told that the message is pending. With `0s` it gets
    /// 202 at once. Default: `30s`.
    pub wait: Option<Wait>,
    /// An XPath that gives a number. Higher is delivered first, but never before an earlier message of its key.
    pub priority: Option<Located<String>>,
    /// The wait before the first retry. It doubles each time, and is shortened at random by up to half.
    /// Default: `500ms`.
    pub backoff: Option<Span>,
    /// The longest wait between retries, unless a Retry-After asks for more. Default: `30s`.
    pub max_backoff: Option<Span>,
    /// Make a message dead after this many attempts. Default: retry until it expires.
    pub max_attempts: Option<NonZeroU32>,
    /// Refuse requests with 503 beyond this many messages, dead letters included.
    pub max_messages: Option<NonZeroUsize>,
    /// Refuse requests with 503 beyond this size, dead letters included. Default: `10GiB`.
    pub max_bytes: Option<Size>,
    /// The most attempts in flight on each node. Default: the destination's `concurrency`, which holds for the whole
    /// cluster, or else 16.
    pub concurrency_per_node: Option<NonZeroUsize>,
    /// The most attempts to start, as in `10/s` or `500/h`. They are spread evenly.
    pub rate: Option<Rate>,
    /// Deliver only within these windows. Requests are accepted at any time.
    pub schedule: Option<List<Located<WindowOptions>>>,
    /// Where to send one report on a split batch, with each part's outcome, once all its parts have ended.
    pub report: Option<Located<To>>,
    /// The addresses that `wsa:ReplyTo` and `wsa:FaultTo` may name. Each allows its URL and the paths below it.
    pub callbacks: Option<Located<To>>,
}

/// A length of time that can be zero.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("title" = "duration"))]
pub(crate) struct Wait(pub Duration);

impl TryFrom<String> for Wait {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match humantime::parse_duration(&text) {
            Ok(Duration::ZERO) => Ok(Self(Duration::ZERO)),
            _ => Span::try_from(text).map(|span| Self(span.0)),
        }
    }
}
