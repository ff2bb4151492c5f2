//! The store as the memory of signatures and nonces.

use std::sync::Arc;

use async_trait::async_trait;
use wsmb_pipeline::{Failure, Replays, now, wall_clock};
use wsmb_store::{Error, Mark};

use crate::Layer;
use crate::dedupe::Digest;
use crate::layer::not_stored;

impl Layer {
    /// For whatever checks for replays. The bus then opens a store.
    pub fn replays(self: &Arc<Self>) -> Arc<dyn Replays> {
        self.want_store();
        self.clone()
    }
}

#[async_trait]
impl Replays for Layer {
    async fn is_new(&self, value: &[u8], until: i64) -> Result<bool, Failure> {
        let mut digest = Digest::default();
        digest.add(b'r', value);
        // The time is from a message, and the store forgets by its own clock.
        let until = until.saturating_add(now() - wall_clock());
        let marked = self.store().mark(Mark { hash: digest.finish(), until }).await;
        marked.map_err(|error| not_stored(Error { uncertain: false, ..error }))
    }
}
