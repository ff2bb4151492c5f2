//! What stops a message, and the catalogue of stable codes.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use wsmb_soap::ReadError;
use wsmb_xml::escape_text;

use crate::options::Span;

/// Who has to mend something.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    Sender,
    Receiver,
}

/// How much of the request a back end may have acted on. Only after `No` is it safe to send it again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    No,
    Maybe,
    /// Some parts or destinations have it, and others may not.
    Partly,
    Yes,
    /// The bus has stored it, and will deliver it.
    Queued,
}

impl Sent {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::No => "no",
            Self::Maybe => "maybe",
            Self::Partly => "partly",
            Self::Yes => "yes",
            Self::Queued => "queued",
        }
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $blame:ident $($status:literal)?,)*) => {
        /// The codes of the bus's own faults. Callers branch on them, so they never change.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            fn blame(self) -> Blame {
                match self { $(Self::$variant => Blame::$blame,)* }
            }

            /// The status, where HTTP has its own for this case.
            pub fn status(self) -> Option<u16> {
                match self { $(Self::$variant => None $(.or(Some($status)))?,)* }
            }
        }
    };
}

codes! {
    NotFound "not-found" Sender 404,
    MethodNotAllowed "method-not-allowed" Sender 405,
    TooLarge "too-large" Sender 413,
    UnsupportedMediaType "unsupported-media-type" Sender 415,
    BadRequest "bad-request" Sender,
    RequestTimeout "request-timeout" Sender,
    MalformedXml "malformed-xml" Sender,
    MalformedMime "malformed-mime" Sender,
    BadEncoding "bad-encoding" Sender,
    DtdForbidden "dtd-forbidden" Sender,
    LimitExceeded "limit-exceeded" Sender,
    NotSoap "not-soap" Sender,
    VersionMismatch "version-mismatch" Sender,
    UnknownOperation "unknown-operation" Sender,
    ActionMismatch "action-mismatch" Sender,
    AmbiguousMessage "ambiguous-message" Sender,
    InvalidMessage "invalid-message" Sender,
    Rejected "rejected" Sender,
    SignatureWouldBreak "signature-would-break" Sender,
    ConnectionAuth "connection-auth" Sender,
    NoRoute "no-route" Sender,
    StepFailed "step-failed" Receiver,
    Overloaded "overloaded" Receiver 503,
    Loop "loop" Receiver,
    Unreachable "destination-unreachable" Receiver 503,
    DestinationTimeout "destination-timeout" Receiver 504,
    ConnectionLost "connection-lost" Receiver,
    BadReply "bad-reply" Receiver,
    PartsFailed "parts-failed" Receiver,
    Busy "destination-busy" Receiver 503,
    CircuitOpen "circuit-open" Receiver 503,
    Expired "expired" Sender,
    MissingKey "missing-key" Sender,
    KeyReused "key-reused" Sender,
    AlreadyAccepted "already-accepted" Sender,
    BadSequence "bad-sequence" Sender,
    BadReplyAddress "bad-reply-address" Sender,
    QueueFull "queue-full" Receiver 503,
    StoreUnavailable "store-unavailable" Receiver 503,
    Pending "pending" Receiver,
    InDoubt "in-doubt" Receiver,
    Dropped "dropped" Receiver,
    Compensated "compensated" Receiver,
    Cancelled "cancelled" Receiver,
    Unconfirmed "unconfirmed" Receiver,
    BadSelector "bad-selector" Sender,
    UnknownSubscription "unknown-subscription" Sender,
    StaleReceipt "stale-receipt" Sender,
    Unauthenticated "unauthenticated" Sender 401,
    Forbidden "forbidden" Sender 403,
    RateLimited "rate-limited" Sender 429,
    Shed "shed" Receiver 503,
    NoOffer "no-offer" Receiver 503,
    BadInquiry "bad-inquiry" Sender,
    BadReservation "bad-reservation" Sender,
    KeysUnavailable "keys-unavailable" Receiver 503,
    SecurityMissing "security-missing" Sender,
    BadSignature "bad-signature" Sender,
    UntrustedCertificate "untrusted-certificate" Sender,
    AlgorithmRefused "algorithm-refused" Sender,
    BadTimestamp "bad-timestamp" Sender,
    Replayed "replayed" Sender,
    CannotDecrypt "cannot-decrypt" Sender,
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub code: Code,
    pub blame: Blame,
    pub sent: Sent,
    /// For the caller: what to mend. It may quote the message, and never names a back end.
    pub reason: String,
    /// For the log, in place of the reason. It may name a back end, and never quotes the message.
    pub cause: Option<String>,
    /// Markup for the fault's detail, in the bus's namespace.
    pub detail: String,
    /// The request is stored, and its outcome can be polled with this.
    pub ticket: Option<Arc<str>>,
    /// For the fault. They are not stored.
    pub headers: Option<Box<HeaderMap>>,
    /// The masked values that the reason may quote.
    pub secrets: Option<Arc<crate::mask::Secrets>>,
}

impl Failure {
    pub fn new(code: Code, reason: impl Into<String>) -> Self {
        Self {
            code,
            blame: code.blame(),
            sent: Sent::No,
            reason: reason.into(),
            cause: None,
            detail: String::new(),
            ticket: None,
            headers: None,
            secrets: None,
        }
    }

    pub fn busy() -> Self {
        Self::new(Code::Busy, "the service behind the bus is busy, and did nothing; try again shortly")
    }

    pub fn circuit_open(cause: impl fmt::Display) -> Self {
        Self::new(Code::CircuitOpen, "the service behind the bus is failing; nothing was sent").because(cause)
    }

    pub fn timed_out(after: Duration) -> Self {
        let reason = format!(
            "the service behind the bus did not answer within {}; it may have processed the request",
            Span(after)
        );
        Self::new(Code::DestinationTimeout, reason).sent(Sent::Maybe)
    }

    pub fn unreachable(cause: impl fmt::Display) -> Self {
        Self::new(Code::Unreachable, "the service behind the bus cannot be reached; nothing was sent").because(cause)
    }

    pub fn because(self, cause: impl fmt::Display) -> Self {
        Self { cause: Some(cause.to_string()), ..self }
    }

    pub fn blaming(self, blame: Blame) -> Self {
        Self { blame, ..self }
    }

    pub fn sent(self, sent: Sent) -> Self {
        Self { sent, ..self }
    }

    pub fn with_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.headers.get_or_insert_default().append(name, value);
        self
    }

    pub fn with_detail(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.detail += &format!("<{name}>{}</{name}>", escape_text(&value.to_string()));
        self
    }

    /// The same failure, met while handling a reply: the request was carried out, and the caller is not at fault.
    pub fn in_reply(self) -> Self {
        if self.sent != Sent::No {
            return self;
        }
        let code = match self.code {
            Code::InvalidMessage | Code::Rejected | Code::SignatureWouldBreak | Code::StepFailed | Code::Overloaded => {
                self.code
            }
            _ => Code::BadReply,
        };
        let reason = format!("the service answered, but its reply cannot be passed on: {}", self.reason);
        Self { code, blame: Blame::Receiver, sent: Sent::Yes, reason, ..self }
    }

    /// Whether the same request may well succeed a little later.
    pub fn is_passing(&self) -> bool {
        matches!(self.code.status(), Some(429 | 503 | 504))
    }

    pub fn for_log(&self) -> &str {
        self.cause.as_deref().unwrap_or(&self.reason)
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        use wsmb_xml::Error as Xml;
        let code = match &error {
            ReadError::Xml(Xml::Malformed { line, column, .. }) => {
                let cause = format!("not well-formed XML at line {line}, column {column}");
                return Self::new(Code::MalformedXml, error.to_string()).because(cause);
            }
            ReadError::Xml(Xml::UnknownCharset(_)) => Code::UnsupportedMediaType,
            ReadError::Xml(Xml::Undecodable(_)) => Code::BadEncoding,
            ReadError::Xml(Xml::Dtd) => Code::DtdForbidden,
            ReadError::Xml(Xml::TooDeep(_) | Xml::TooManyAttributes(_) | Xml::OverLimit { .. })
            | ReadError::TooManyParts(_) => Code::LimitExceeded,
            ReadError::Mime(_) => Code::MalformedMime,
            ReadError::UnknownVersion => Code::VersionMismatch,
            ReadError::Shape(_) => Code::NotSoap,
        };
        Self::new(code, error.to_string())
    }
}
