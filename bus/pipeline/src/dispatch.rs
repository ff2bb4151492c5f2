//! Taking the parts of one request to their destinations.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use crate::gather::{Attempt, gather};
use crate::{Call, Code, Destination, Endpoint, Failure, Message, Outcome};

/// One part for one destination.
pub struct Delivery {
    pub endpoint: Arc<Endpoint>,
    pub message: Message,
}

#[async_trait]
pub trait Dispatch: Send + Sync {
    /// Takes all the deliveries of one request, in part order. There is at least one; with `batch`, the caller is
    /// told about each by itself.
    async fn dispatch(&self, deliveries: Vec<Delivery>, batch: bool, call: &Call<'_>) -> Result<Outcome, Failure>;
}

/// Sends while the caller waits.
pub struct Direct {
    /// How many parts one destination is sent at a time.
    pub parallel: usize,
    /// No part is started later than this.
    pub deadline: Duration,
}

#[async_trait]
impl Dispatch for Direct {
    async fn dispatch(&self, mut deliveries: Vec<Delivery>, batch: bool, call: &Call<'_>) -> Result<Outcome, Failure> {
        if !batch && let Some(Delivery { endpoint, message }) = deliveries.pop() {
            return endpoint.send(message, call).await;
        }
        let (call, started) = (&call.detached(), Instant::now());
        // Each destination has its own lane, so that a slow one delays no other.
        let mut lanes: Vec<Vec<(usize, Delivery)>> = Vec::new();
        for (index, delivery) in deliveries.into_iter().enumerate() {
            match lanes.iter_mut().find(|lane| Arc::ptr_eq(&lane[0].1.endpoint, &delivery.endpoint)) {
                Some(lane) => lane.push((index, delivery)),
                None => lanes.push(vec![(index, delivery)]),
            }
        }
        let lanes = lanes.into_iter().map(|lane| {
            let attempts = stream::iter(lane).map(|(index, delivery)| self.attempt(index, delivery, started, call));
            attempts.buffer_unordered(self.parallel).collect::<Vec<_>>()
        });
        let mut attempts: Vec<_> = join_all(lanes).await.into_iter().flatten().collect();
        attempts.sort_unstable_by_key(|attempt| attempt.index);
        gather(attempts, call).await
    }
}

impl Direct {
    async fn attempt(&self, index: usize, delivery: Delivery, started: Instant, call: &Call<'_>) -> Attempt {
        let id = delivery.message.context.id.clone();
        let result = if started.elapsed() < self.deadline {
            delivery.endpoint.send(delivery.message, call).await
        } else {
            Err(Failure::new(Code::DestinationTimeout, "the request's deadline passed before this part's turn"))
        };
        Attempt { index, id, result }
    }
}
