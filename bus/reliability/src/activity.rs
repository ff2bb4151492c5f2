//! Whether the layer still has something to do, for whoever waits until all that a request leads to has happened.

use std::collections::HashMap;

use wsmb_store::{Error, Filter, State};

use crate::Layer;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Idle,
    /// Messages wait for a consumer, an operator, a schedule or a sequence number.
    Holding,
    /// Messages wait for their next attempt, or for a breaker.
    Retrying,
    /// An attempt or a follow-up is under way, or about to be.
    Delivering,
}

impl Layer {
    pub async fn activity(self: &std::sync::Arc<Self>) -> Result<Activity, Error> {
        if !self.has_store() {
            return Ok(Activity::Idle);
        }
        // A message that ends can leave a debt, and a debt that is paid leaves a message.
        // So does an aggregate.
        let before = self.activity_of_aggregates().await?.max(self.activity_of_messages().await?);
        let before = before.max(crate::tasks::activity(self).await?);
        let owes = !self.store().owing(0, 1).await?.is_empty();
        Ok(if owes { Activity::Delivering } else { before.max(self.activity_of_messages().await?) })
    }

    async fn activity_of_messages(&self) -> Result<Activity, Error> {
        let depths = self.store().depths().await?;
        let queues: HashMap<_, _> = self.store().queues().await?.into_iter().collect();
        let each = depths.iter().filter_map(|depth| {
            let queue = queues.get(&depth.queue)?;
            let has_worker = self.directory().route(queue).is_some();
            Some(match (depth.state, self.halt(queue)) {
                (State::Sending | State::Reserved, _) => Activity::Delivering,
                (State::Ready, None) if has_worker => Activity::Delivering,
                (State::Ready | State::Delayed, None | Some("breaker")) if has_worker => Activity::Retrying,
                (state, _) if state.is_open() => Activity::Holding,
                _ => Activity::Idle,
            })
        });
        Ok(each.max().unwrap_or(Activity::Idle))
    }

    /// The state of every message that the store has. It reads them all, so it is for small stores.
    pub async fn states(&self) -> Result<Vec<State>, Error> {
        let (filter, mut states) = (Filter { states: State::ALL.into(), ..Filter::default() }, Vec::new());
        let mut next = self.has_store().then_some(0);
        while let Some(after) = next {
            let page = self.store().list(filter.clone(), after, None, 1000).await?;
            states.extend(page.entries.iter().map(|entry| entry.state));
            next = page.next;
        }
        Ok(states)
    }
}
