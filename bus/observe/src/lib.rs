//! Tap, history and tracing.
//!
//! A passage is one request's way through a service, or one attempt on a stored message. While it lasts, its messages
//! are only copied. When it ends, the copies go to the bounded inbox of each reader, who does the masking and the
//! filtering in its own time. So no reader can hold up a message.

mod filter;
mod history;
mod inbox;
mod observatory;
mod options;
mod passage;
mod record;
mod search;
mod spans;
mod tap;
mod witness;

pub use observatory::{Observatory, Settings};
pub use options::{HistoryOptions, TracingOptions};
pub use passage::Passage;
pub use search::Search;
pub use spans::Exporter;
pub use tap::TapFilter;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(&'static str),
    #[error("as many taps are open as the bus allows; close one, or wait for an abandoned one to lapse")]
    TooManyTaps,
    #[error("{0} keeps a history; give a service the key `history`")]
    NoHistory(String),
    #[error("the store cannot be used now: {0}")]
    Store(#[from] wsmb_store::Error),
}
