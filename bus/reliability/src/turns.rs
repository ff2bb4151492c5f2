//! Keeping a duplicate from running request steps that have effects.

use std::sync::Arc;

use tokio::sync::Mutex;
use wsmb_pipeline::{Failure, Outcome, Verdict};
pub(crate) use wsmb_store::Turn;
use wsmb_store::{Error, Key, NewMessage, NewRequest, QueueName, Request, Settlement, State, Then};

use crate::layer::not_stored;
use crate::outcome::Caller;
use crate::record::encode_outcome;
use crate::resend::may_run;
use crate::{Reliable, Slot};

pub(crate) enum Lookup {
    /// The request is new, or parts of it have had no effect and are to run again. While the turn is held, no
    /// other request with the same key gets to its steps, on any node.
    Runs(Turn),
    Duplicate(Result<Outcome, Failure>),
}

impl Reliable {
    pub(crate) async fn look_up(&self, key: &Key, caller: &Caller<'_>) -> Result<Lookup, Failure> {
        let name = format!("key {:x}", u128::from_le_bytes(key.hash));
        let line: Arc<Mutex<()>> = self.layer.kept.keep(&name, Mutex::default);
        let turn = Turn::take(self.layer.clone(), name, line.lock_owned().await).await;
        let turn = turn.map_err(|error| not_stored(Error { uncertain: false, ..error }))?;
        let first = match self.layer.store().holder(key.hash).await.map_err(not_stored)? {
            Some(first) => self.read(first).await?,
            None => None,
        };
        let came_to_nothing =
            |first: &Request| first.messages.iter().all(|entry| may_run(entry) && entry.state.is_resolved());
        let Some(first) = first.filter(|first| !came_to_nothing(first)) else { return Ok(Lookup::Runs(turn)) };
        if let Some(refusal) = self.refusal(&first, key, caller) {
            return Ok(Lookup::Duplicate(refusal));
        }
        if (caller.way.queued || !first.open) && first.messages.iter().any(may_run) {
            return Ok(Lookup::Runs(turn));
        }
        drop(turn);
        Ok(Lookup::Duplicate(self.repeat(first, None, caller).await))
    }

    /// Keeps the key and the outcome of a request that its steps have answered or dropped, so that nothing is sent.
    pub(crate) async fn remember(&self, new: NewRequest, result: &Result<Outcome, Failure>, caller: &Caller<'_>) {
        match result {
            Ok(Outcome::Reply(reply)) if Verdict::of(reply) != Verdict::Success => return,
            Ok(_) => {}
            Err(_) => return,
        }
        let (context, destination) = (caller.context, Slot::To("").id(&[], "(answered)"));
        let service = context.service.clone().unwrap_or_default();
        let message = NewMessage {
            queue: QueueName { service, operation: self.scope.clone(), destination },
            name: context.id.to_string(),
            operation: context.operation_name().unwrap_or("").to_owned(),
            ..NewMessage::default()
        };
        let (then, ending) = (Then::End(State::Delivered), Some(encode_outcome(result)));
        let parked = Some(Settlement { then, error: None, ending, reached: true, repeatable: false });
        // The steps have had their effects, so the caller gets its answer even if the store fails.
        let _ = self.layer.store().accept(NewRequest { messages: vec![message], parked, wants: 0, ..new }).await;
    }
}
