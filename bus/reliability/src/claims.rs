//! The store as the place where `claim_check` parks parts of messages.

use std::sync::Arc;

use bytes::Bytes;
use wsmb_pipeline::{Code, Context, Failure};
use wsmb_store::{Error, Parking};

use crate::Layer;
use crate::dedupe::Digest;
use crate::layer::not_stored;
use crate::policy::count;

/// What one service has parked.
pub struct Shelf {
    layer: Arc<Layer>,
    service: String,
}

/// No back end has seen the message, whatever became of its parts.
fn unavailable(error: Error) -> Failure {
    not_stored(Error { uncertain: false, ..error })
}

impl Shelf {
    /// The bus then opens a store.
    pub fn new(layer: &Arc<Layer>, service: &str) -> Self {
        layer.want_store();
        Self { layer: layer.clone(), service: service.to_owned() }
    }

    /// The store has only this, so that reading it yields no ticket.
    fn hash(&self, ticket: &str) -> [u8; 16] {
        Digest::of(&["claim", &self.service, ticket]).finish()
    }

    /// Keeps each part under its ticket.
    pub async fn park(
        &self,
        context: &Context,
        parts: Vec<(String, String)>,
        keep: i64,
        most: usize,
    ) -> Result<(), Failure> {
        let parts = parts.into_iter().map(|(ticket, part)| (self.hash(&ticket), part.into())).collect();
        let caller = context.caller.as_deref().unwrap_or("").to_owned();
        let request = context.id.split_once('#').map_or(&*context.id, |(whole, _)| whole).to_owned();
        let parking = Parking { shelf: self.service.clone(), caller, request, keep, most_bytes: count(most), parts };
        match self.layer.store().park(parking).await.map_err(unavailable)? {
            true => Ok(()),
            false => Err(Failure::new(Code::QueueFull, "the bus has no room to park a part of the message")),
        }
    }

    /// The caller that parked a part, and the part.
    pub async fn fetch(&self, ticket: &str) -> Result<Option<(String, Bytes)>, Failure> {
        self.layer.store().parked(self.hash(ticket)).await.map_err(unavailable)
    }
}
