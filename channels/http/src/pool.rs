//! Connections between requests: shared by all callers, or tied to one.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::time::Instant;
use wsmb_pipeline::lock;

use crate::connect::{Link, Origin};

/// Idle connections to one destination, each with the time at which it may no longer be used.
#[derive(Default)]
pub(crate) struct Pool(Mutex<Idle>);

#[derive(Default)]
struct Idle {
    links: Vec<(Link, Instant)>,
    swept: bool,
}

impl Pool {
    /// The connection that has been idle for the shortest time.
    pub fn take(&self) -> Option<Link> {
        let (now, mut idle) = (Instant::now(), lock(&self.0));
        std::iter::from_fn(|| idle.links.pop())
            .find(|(link, until)| now < *until && link.sender.is_ready())
            .map(|(link, _)| link)
    }

    pub fn put(self: &Arc<Self>, mut link: Link, keep: Duration) {
        let until = Instant::now() + keep;
        if link.sender.is_ready() {
            return self.store(link, until);
        }
        // It is closing, or still writing a request that the back end answered early.
        let pool = self.clone();
        tokio::spawn(async move {
            if let Ok(Ok(())) = tokio::time::timeout_at(until, link.sender.ready()).await {
                pool.store(link, until);
            }
        });
    }

    fn store(self: &Arc<Self>, link: Link, until: Instant) {
        let mut idle = lock(&self.0);
        idle.links.push((link, until));
        if !std::mem::replace(&mut idle.swept, true) {
            tokio::spawn(sweep(Arc::downgrade(self)));
        }
    }
}

/// Closes connections that are past use, since each can hold one of a legacy server's few threads.
async fn sweep(pool: Weak<Pool>) {
    loop {
        tokio::time::sleep(Duration::from_millis(250)).await;
        let Some(pool) = pool.upgrade() else { return };
        let (now, mut idle) = (Instant::now(), lock(&pool.0));
        idle.links.retain(|(_, until)| now < *until);
        if idle.links.is_empty() {
            idle.swept = false;
            return;
        }
    }
}

/// The back-end connections that one caller's connection has authenticated. They end with it.
#[derive(Default)]
pub(crate) struct Pinned(Mutex<Vec<(Origin, Link)>>);

impl Pinned {
    pub fn take(&self, origin: &Origin) -> Option<Link> {
        let mut links = lock(&self.0);
        let index = links.iter().position(|(own, _)| own == origin)?;
        Some(links.swap_remove(index).1)
    }

    pub fn put(&self, origin: &Origin, link: Link) {
        lock(&self.0).push((origin.clone(), link));
    }
}
