//! A stored message and what it last met, which are masked together, since the one may quote the other.

use std::sync::Arc;

use bytes::Bytes;
use wsmb_pipeline::mask::{Masks, Veil};
use wsmb_pipeline::{Failure, Message, Outcome};

use super::{Error, Operator};
use crate::record::{decode_message, decode_outcome};

/// The largest request that is read for a view that does not show it.
pub(super) const SMALL: i64 = 256 << 10;

pub(super) struct Contents {
    pub masks: Arc<Masks>,
    pub request: Option<Message>,
    pub ending: Option<Result<Message, Failure>>,
}

impl Operator<'_> {
    pub(super) fn contents(&self, body: Option<Bytes>, ending: Option<Bytes>) -> Result<Contents, Error> {
        let bounds = &self.0.bounds();
        let ending = match ending.map(|ending| decode_outcome(ending, bounds).flatten()) {
            Some(Ok(Outcome::Reply(reply))) => Some(Ok(reply)),
            Some(Err(failure)) => Some(Err(failure)),
            _ => None,
        };
        let request = body.map(|body| decode_message(body, bounds)).transpose()?;
        Ok(Contents { masks: self.0.lookout.masks(), request, ending })
    }
}

impl Contents {
    pub fn veil(&self) -> Veil<'_> {
        let mut veil = Veil::new(&self.masks);
        self.request.iter().chain(self.ending.iter().flatten()).for_each(|message| veil.learn(message));
        if let Some(Err(failure)) = &self.ending {
            veil.learn_from_failure(failure);
        }
        veil
    }
}
