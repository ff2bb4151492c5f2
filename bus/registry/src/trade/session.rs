//! Sessions, which stay with their offer. The store decides, and memory holds a copy of those in use.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use wsmb_pipeline::{Code, Failure, lock, now};
use wsmb_store::{Session, Store};

use super::Registry;
use super::registry::unavailable;

const MOST_IN_MEMORY: usize = 100_000;

#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<[u8; 16], Session>>);

impl Sessions {
    pub fn forget_lapsed(&self) {
        let now = now();
        lock(&self.0).retain(|_, session| now < session.until);
    }

    fn keep(&self, hash: [u8; 16], session: &Session) {
        let mut all = lock(&self.0);
        if all.len() >= MOST_IN_MEMORY {
            all.clear();
        }
        all.insert(hash, session.clone());
    }
}

/// One caller's session with one type.
pub(super) struct Tie<'t> {
    sessions: &'t Sessions,
    store: &'t Store,
    pub hash: [u8; 16],
    lease: i64,
}

impl<'t> Tie<'t> {
    pub fn new(registry: &'t Registry, scope: [&str; 4], lease: Duration) -> Result<Self, Failure> {
        let store = registry.store().ok_or_else(|| Failure::new(Code::StoreUnavailable, "the bus has no store"))?;
        let mut hasher = blake3::Hasher::new();
        // No UTF-8 has this byte.
        scope.iter().for_each(|part| _ = hasher.update(part.as_bytes()).update(&[0xff]));
        let mut hash = [0; 16];
        hasher.finalize_xof().fill(&mut hash);
        Ok(Self { sessions: &registry.sessions, store, hash, lease: lease.as_millis() as i64 })
    }

    pub async fn find(&self) -> Result<Option<Session>, Failure> {
        let known = lock(&self.sessions.0).get(&self.hash).filter(|session| now() < session.until).cloned();
        if known.is_some() {
            return Ok(known);
        }
        let stored = self.store.session(self.hash).await.map_err(unavailable)?;
        Ok(stored.inspect(|session| self.sessions.keep(self.hash, session)))
    }

    /// Gives the binding that holds, which is another if a message of the same session got there first.
    pub async fn bind(&self, offer: &str, instead_of: Option<&Session>) -> Result<Session, Failure> {
        // The tenth saves a write for each message.
        self.put(offer, now() + self.lease + self.lease / 10, instead_of).await
    }

    /// The message has been carried out, so a store that fails now must not fail it.
    pub async fn renew(&self, session: &Session) {
        if session.until < now() + self.lease {
            let _ = self.bind(&session.offer, None).await;
        }
    }

    /// For a binding that no message has used.
    pub async fn release(&self, session: &Session) {
        let _ = self.put(&session.offer, 0, None).await;
    }

    async fn put(&self, offer: &str, until: i64, instead_of: Option<&Session>) -> Result<Session, Failure> {
        let (wanted, former) = (Session { offer: offer.to_owned(), until }, instead_of.map(|own| own.offer.clone()));
        let bound = self.store.bind_session(self.hash, wanted, former).await.map_err(unavailable)?;
        self.sessions.keep(self.hash, &bound);
        Ok(bound)
    }
}
