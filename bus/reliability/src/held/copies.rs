//! The pushed copies of one large message, which share its bytes and its tree while they are in flight.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use bytes::Bytes;
use wsmb_pipeline::{Failure, Message, lock};
use wsmb_store::Entry;

use super::Holder;
use crate::Layer;
use crate::record::decode_message;

const LARGE: usize = 64 << 10;

/// By request.
pub(crate) type Copies = Mutex<HashMap<i64, Weak<Message>>>;

impl Layer {
    /// A claimed message, and what lets other attempts share it for as long as it is kept.
    pub(crate) fn decode_claimed(
        &self,
        owner: &str,
        entry: &Entry,
        body: Bytes,
    ) -> Result<(Message, Option<Arc<Message>>), Failure> {
        if body.len() < LARGE || entry.replaces.is_some() || !Holder::owns(owner) {
            return Ok((decode_message(body, &self.bounds())?, None));
        }
        let mut copies = lock(&self.copies);
        copies.retain(|_, copy| copy.strong_count() > 0);
        let known = copies.get(&entry.request).and_then(Weak::upgrade);
        let shared = known.map_or_else(|| decode_message(body, &self.bounds()).map(Arc::new), Ok)?;
        copies.insert(entry.request, Arc::downgrade(&shared));
        Ok((Message::clone(&shared), Some(shared)))
    }
}
