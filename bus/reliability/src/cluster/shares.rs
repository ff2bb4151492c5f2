//! Keeping this node's share of each destination's `concurrency` in step with its need, and with the others'.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use wsmb_pipeline::guard::Wish;
use wsmb_store::Demand;

use crate::Layer;
use crate::dedupe::Digest;
use crate::policy::count;

/// Between two rounds at the least; at the most while a line is short; and at the most otherwise.
const PAUSE: Duration = Duration::from_millis(5);
const EAGER: Duration = Duration::from_millis(100);
const CALM: Duration = Duration::from_secs(1);

/// It goes on until the last request has been answered, since that may be waiting for a place.
pub(super) async fn run(layer: Arc<Layer>) {
    let (mut ended, mut is_short) = (layer.ended.subscribe(), false);
    loop {
        sleep(PAUSE).await;
        tokio::select! {
            biased;
            _ = ended.wait_for(|ended| *ended) => return,
            _ = timeout(if is_short { EAGER } else { CALM }, layer.shares.bell.notified()) => {}
        }
        is_short = agree(&layer).await;
    }
}

/// Tells whether a line is short. Without the database, each keeps what it has.
pub(super) async fn agree(layer: &Layer) -> bool {
    let wishes = layer.shares.wishes();
    let demand = |wish: &Wish| Demand {
        // A key can hold a URL.
        line: Digest::of(&[&wish.key]).number(),
        places: count(wish.places).min(i32::MAX.into()),
        using: count(wish.using),
        wanted: count(wish.wanted).min(i32::MAX.into()),
    };
    let is_short = wishes.iter().any(|wish| wish.wanted == wish.places && wish.places > 0);
    match layer.store().share(wishes.iter().map(demand).collect()).await {
        Ok(allowed) => wishes.into_iter().zip(allowed).for_each(|(wish, allowed)| wish.grant(allowed as usize)),
        Err(_) => sleep(EAGER).await,
    }
    is_short
}
