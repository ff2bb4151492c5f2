//! Lending the store to the other layers.

use std::sync::Arc;

use wsmb_store::{Lender, Store};

use crate::Layer;

impl Layer {
    /// For whatever keeps state of its own. The bus then opens a store.
    pub fn lender(self: &Arc<Self>) -> Arc<dyn Lender> {
        self.want_store();
        self.clone()
    }
}

impl Lender for Layer {
    fn store(&self) -> Option<&Store> {
        self.has_store().then(|| self.store())
    }
}
