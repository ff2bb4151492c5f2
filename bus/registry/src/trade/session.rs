//! Sessions, which stay with their offer. The store decides, and memory holds a copy of those in use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wsmb_pipeline::{Call, Code, Failure, Kept, Message, lock, now};
use wsmb_store::{Lender, Session, Store, Turn};

use super::Registry;
use super::binding::{Binding, Bound};
use super::offer::Offer;
use super::registry::unavailable;
use crate::failover::was_sent;

const MOST_IN_MEMORY: usize = 100_000;

/// Unless a destination or a caller says otherwise.
pub const SESSION_LEASE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Sessions {
    /// Only bindings that an offer has taken a message of.
    settled: Mutex<HashMap<[u8; 16], Session>>,
    forming: Kept,
}

impl Sessions {
    pub fn forget_lapsed(&self) {
        let now = now();
        lock(&self.settled).retain(|_, session| now < session.until);
    }
}

/// One caller's session with one type.
pub(super) struct Tie<'t> {
    sessions: &'t Sessions,
    lender: &'t Arc<dyn Lender>,
    store: &'t Store,
    hash: [u8; 16],
    lease: i64,
    session: Option<Session>,
    /// This message has made the binding.
    is_new: bool,
}

impl<'t> Tie<'t> {
    /// It has the binding that is in memory.
    pub fn new(registry: &'t Registry, scope: [&str; 4], lease: Duration) -> Result<Self, Failure> {
        let open = registry.lender.get().zip(registry.store());
        let (lender, store) = open.ok_or_else(|| Failure::new(Code::StoreUnavailable, "the bus has no store"))?;
        let mut hasher = blake3::Hasher::new();
        // No UTF-8 has this byte.
        scope.iter().for_each(|part| _ = hasher.update(part.as_bytes()).update(&[0xff]));
        let (mut hash, sessions) = ([0; 16], &registry.sessions);
        hasher.finalize_xof().fill(&mut hash);
        let session = lock(&sessions.settled).get(&hash).filter(|session| now() < session.until).cloned();
        Ok(Self { sessions, lender, store, hash, lease: lease.as_millis() as i64, session, is_new: false })
    }

    /// A name for it that tells nothing of its caller or its key.
    pub fn name(&self) -> String {
        format!("{:x}", u128::from_le_bytes(self.hash))
    }

    /// The identity of its offer.
    pub fn offer(&self) -> Option<&str> {
        self.session.as_ref().map(|session| &*session.offer)
    }

    /// What a message holds while it looks for the session's offer, or chooses one.
    pub async fn forming(&self) -> Result<Turn, Failure> {
        let line: Arc<tokio::sync::Mutex<()>> = self.sessions.forming.keep(&self.name(), Default::default);
        let name = format!("session {}", self.name());
        Turn::take(self.lender.clone(), name, line.lock_owned().await).await.map_err(unavailable)
    }

    pub async fn find(&mut self) -> Result<(), Failure> {
        self.session = self.store.session(self.hash).await.map_err(unavailable)?;
        Ok(())
    }

    /// `false` if another node has bound it to another offer meanwhile.
    pub async fn bind(&mut self, offer: String) -> Result<bool, Failure> {
        // The tenth saves a write for each message.
        let wanted = Session { offer, until: now() + self.lease + self.lease / 10 };
        let former = self.offer().map(str::to_owned);
        let bound = self.store.bind_session(self.hash, wanted.clone(), former).await.map_err(unavailable)?;
        self.is_new = bound == wanted;
        self.session = Some(bound);
        Ok(self.is_new)
    }

    /// Lets other messages follow the binding, or gives up one that no offer has taken a message of.
    pub async fn settle(&mut self, was_taken: bool) {
        match &self.session {
            Some(session) if was_taken => {
                let mut all = lock(&self.sessions.settled);
                if all.len() >= MOST_IN_MEMORY {
                    all.clear();
                }
                all.insert(self.hash, session.clone());
            }
            Some(unused) if self.is_new => {
                drop(self.store.bind_session(self.hash, Session { until: 0, ..unused.clone() }, None).await)
            }
            _ => {}
        }
    }

    /// The message has been carried out, so a store that fails now must not fail it.
    pub async fn renew(&mut self) {
        if let Some(session) = self.session.clone().filter(|session| session.until < now() + self.lease)
            && self.bind(session.offer).await.is_ok()
        {
            self.settle(true).await;
        }
    }
}

impl Binding<'_> {
    /// To the offer of the message's session, or else to the one that it prefers.
    pub async fn traded(&self, message: Message, call: &Call<'_>) -> Result<Bound, Failure> {
        let Some((key, lease)) = &self.wish.session else { return self.chosen(message, None, call).await };
        let caller = message.context.caller.as_deref().unwrap_or("");
        let mut tie = Tie::new(self.registry, [&self.market.rules.name, &self.stand.kind.name, caller, key], *lease)?;
        let mut offer = self.bound(&tie).await?;
        if offer.is_none() {
            // Until an offer has taken this message it may go on to another, so no other message may follow it yet.
            let _turn = Box::pin(tie.forming()).await?;
            tie.find().await?;
            if tie.offer().is_some() {
                // An offer that this node has yet to hear of has not ended.
                self.registry.refresh().await?;
            }
            offer = self.bound(&tie).await?;
            if offer.is_none() {
                let bound = Box::pin(self.chosen(message, Some(&mut tie), call)).await;
                tie.settle(bound.as_ref().is_ok_and(|(result, _)| was_sent(result))).await;
                return bound;
            }
            tie.settle(true).await;
        }
        // The offer holds the session's state, so no other will do. Only a message that it takes renews the lease.
        let bound = Box::pin(self.only(offer.expect("it was found"), None, message, Some(&tie), call)).await?;
        if was_sent(&bound.0) {
            tie.renew().await;
        }
        Ok(bound)
    }

    /// `None` if the session has no offer, or that has ended.
    async fn bound(&self, tie: &Tie<'_>) -> Result<Option<Arc<Offer>>, Failure> {
        let Some(identity) = tie.offer() else { return Ok(None) };
        let offer = self.find(identity.split(' ').next().unwrap_or(identity)).await?;
        Ok(offer.filter(|offer| offer.identity() == identity))
    }
}
