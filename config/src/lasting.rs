//! What outlives a configuration.

use std::sync::Arc;

use wsmb_observe::Observatory;
use wsmb_pipeline::options::Limits;
use wsmb_pipeline::{Bounds, Keeper, Metrics};
use wsmb_reliability::Layer;

/// One configuration's share in what all those of a process have in common.
pub struct Lasting {
    /// The limits are its own, and the count of memory is common.
    pub bounds: Arc<Bounds>,
    pub metrics: Metrics,
    pub layer: Arc<Layer>,
    pub observatory: Arc<Observatory>,
    pub keeper: Keeper,
}

impl Lasting {
    pub(crate) fn after(before: Option<&Self>, limits: Limits) -> Self {
        let Some(before) = before else {
            let bounds = Bounds::new(limits);
            let metrics = Metrics::new(&bounds);
            let layer = Layer::new(&bounds, &metrics, wsmb_http::unusual_spellings);
            let observatory = Arc::new(Observatory::new(&metrics, layer.clone()));
            return Self { bounds, metrics, layer, observatory, keeper: Keeper::default() };
        };
        before.layer.begin_build();
        Self {
            bounds: before.bounds.with(limits),
            metrics: before.metrics.next(),
            layer: before.layer.clone(),
            observatory: before.observatory.clone(),
            keeper: before.keeper.next(),
        }
    }

    /// Makes all the changes that building has put off. From here on, stored messages go by this configuration.
    pub fn swap(&self) {
        self.metrics.set_memory_limit(&self.bounds);
        self.layer.set_bounds(&self.bounds);
        self.keeper.swap();
    }
}
