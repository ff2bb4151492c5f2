//! Lending the store to the other layers.

use std::sync::Arc;

use wsmb_store::{Keeper, Store};

use crate::Layer;

impl Layer {
    /// For whatever keeps state of its own. The bus then opens a store.
    pub fn keeper(self: &Arc<Self>) -> Arc<dyn Keeper> {
        self.want_store();
        self.clone()
    }
}

impl Keeper for Layer {
    fn store(&self) -> Option<&Store> {
        self.has_store().then(|| self.store())
    }
}
