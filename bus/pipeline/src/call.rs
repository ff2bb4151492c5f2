//! What belongs to one call and cannot be stored with its message.

use std::any::Any;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use http::HeaderMap;

use crate::mask::learn_from_headers;
use crate::{Consignment, Destination, Failure, Message, Outcome, Watch};

/// Work on more bytes than this would hold up other connections for a millisecond or more.
const LARGE: usize = 256 << 10;

/// A channel's own state for the caller's connection.
pub type Connection = dyn Any + Send + Sync;

/// The way that a request came in.
pub trait Entrance: Send + Sync {
    /// Whether `address` names this entrance.
    fn is_named_by(&self, address: &str) -> bool;
    /// Where the caller can poll with a ticket, if it can.
    fn location(&self, ticket: &str) -> Option<String>;
    /// Whether the caller is known to have stopped waiting.
    fn has_hung_up(&self) -> bool;
    /// The client certificate that TLS accepted, in DER.
    fn certificate(&self) -> Option<&[u8]> {
        None
    }
}

/// What answers the polls that an entrance takes.
#[async_trait]
pub trait Tickets: Send + Sync {
    /// Whether a text has the form of a ticket.
    fn is_ticket(&self, text: &str) -> bool;
    /// The outcome that a ticket stands for, or 202 while there is none. `poll` has the credentials of who asks.
    async fn poll(&self, ticket: &str, poll: Message, call: &Call<'_>) -> Result<Message, Failure>;
}

#[derive(Clone, Copy, Default)]
pub struct Call<'a> {
    pub entrance: Option<&'a dyn Entrance>,
    /// Absent where messages no longer travel one for one with the caller's requests.
    pub connection: Option<&'a Connection>,
    /// Present while a broker's delivery is on its way into the service that consumes it.
    pub consignment: Option<&'a Consignment>,
    /// For an attempt on a stored message: its request and its position there, which every repeat has too.
    pub stored: Option<(i64, i64)>,
    /// For such an attempt, if the service that it goes to is to take the stored message over. It is the queues' own.
    pub relay: Option<&'a (dyn Any + Send + Sync)>,
    /// What a trader has chosen, for an endpoint whose steps serve many offers.
    pub dial: Option<&'a dyn Destination>,
    /// Overrules the timeout of the channel that is dialled.
    pub timeout: Option<Duration>,
    pub(crate) watch: Option<&'a Watch>,
    heavy: Option<&'a AtomicBool>,
}

impl<'a> Call<'a> {
    /// `heavy` must be the flag given to [`Call::drive`].
    pub fn new(entrance: Option<&'a dyn Entrance>, connection: Option<&'a Connection>, heavy: &'a AtomicBool) -> Self {
        Self { entrance, connection, heavy: Some(heavy), ..Self::default() }
    }

    /// The same call, for sends that must not use the caller's connection.
    pub fn detached(&self) -> Self {
        Self { connection: None, consignment: None, ..*self }
    }

    pub fn dialling<'d>(&self, dial: &'d dyn Destination, timeout: Option<Duration>) -> Call<'d>
    where
        'a: 'd,
    {
        Call { dial: Some(dial), timeout, ..*self }
    }

    pub fn watched(&self, watch: Option<&'a Watch>) -> Self {
        Self { watch, ..*self }
    }

    /// For credentials that the bus adds as a request leaves, since the reply may quote them.
    pub fn note_credentials(&self, headers: &HeaderMap) {
        self.watch.and_then(Watch::secrets).inspect(|secrets| learn_from_headers(headers, secrets));
    }

    /// For an outcome from the store, which brings its own masked values.
    pub fn note_secrets(&self, result: &Result<Outcome, Failure>) {
        let theirs = match result {
            Ok(Outcome::Reply(reply)) => reply.context.secrets.as_ref(),
            Ok(_) => None,
            Err(failure) => failure.secrets.as_ref(),
        };
        self.watch.and_then(Watch::secrets).zip(theirs).inspect(|(own, theirs)| own.absorb(theirs));
    }

    pub fn for_stored(&self, request: i64, position: i64) -> Self {
        Self { stored: Some((request, position)), ..*self }
    }

    pub fn relaying(&self, relay: Option<&'a (dyn Any + Send + Sync)>) -> Self {
        Self { relay, ..*self }
    }

    /// Runs all the work of this call, moving it off the I/O threads once it has turned out to be large.
    pub async fn drive<F: Future>(&self, work: F) -> F::Output {
        let mut work = pin!(work);
        poll_fn(|task| match self.heavy.is_some_and(|heavy| heavy.load(Relaxed)) {
            true => tokio::task::block_in_place(|| work.as_mut().poll(task)),
            false => work.as_mut().poll(task),
        })
        .await
    }

    /// Announces work on so many bytes.
    pub async fn expect_work(&self, bytes: usize) {
        if bytes > LARGE && self.heavy.is_some_and(|heavy| !heavy.swap(true, Relaxed)) {
            tokio::task::yield_now().await;
        }
    }

    /// Announces that no piece of what follows is larger than this, until [`Call::expect_work`] says otherwise.
    pub(crate) fn expect_only(&self, bytes: usize) {
        self.heavy.filter(|_| bytes <= LARGE).inspect(|heavy| heavy.store(false, Relaxed));
    }
}

/// Lets other connections have their turn during work on many pieces. Unlike a move to another thread, that takes no memory.
#[derive(Default)]
pub struct Pace(usize);

impl Pace {
    pub async fn before(&mut self, bytes: usize, call: &Call<'_>) {
        // What any piece costs, however small.
        const LEAST: usize = 2 << 10;
        call.expect_work(bytes).await;
        self.0 += bytes.max(LEAST);
        if self.0 > LARGE {
            self.0 = 0;
            tokio::task::yield_now().await;
        }
    }
}
