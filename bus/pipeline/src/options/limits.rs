use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Size, Span};

/// Bounds on what callers and back ends can make the bus do.
#[derive(Debug, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The size of one request or reply, after decompression.
    pub message: Size,
    /// Levels of nested elements, at most 1000.
    pub depth: u32,
    /// Attributes and namespace declarations on one element.
    pub attributes: usize,
    /// Parts in one MIME package.
    pub mime_parts: usize,
    /// Parts that one request may be split into.
    pub split_parts: usize,
    /// Time for a caller to send a request's headers, and again its body. A connection that stays idle, or takes
    /// none of its reply, for this long is closed.
    pub read_timeout: Span,
    /// Memory for all messages in flight, with their trees, parts and replies. New requests get 503 once three
    /// quarters are in use; the rest is kept for replies.
    pub in_flight: Size,
    /// Time for requests in flight to finish after SIGTERM.
    pub drain_timeout: Span,
}

impl Default for Limits {
    fn default() -> Self {
        let xml = wsmb_xml::Limits::default();
        Self {
            message: Size(32 << 20),
            depth: xml.depth,
            attributes: xml.attributes,
            mime_parts: 1000,
            split_parts: 10_000,
            read_timeout: Span(Duration::from_secs(30)),
            in_flight: Size(1 << 30),
            drain_timeout: Span(Duration::from_secs(75)),
        }
    }
}
