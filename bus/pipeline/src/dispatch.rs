//! Taking the parts of one request to their destinations.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use crate::{
    Call, Code, Destination, Endpoint, Failure, Message, Outcome, PartResult, Plan, Prepared, Targets, gather,
};

/// One part for one destination.
#[derive(Clone)]
pub struct Delivery {
    pub endpoint: Arc<Endpoint>,
    pub message: Message,
    /// All that get a copy of this part.
    pub copies: Targets,
}

#[async_trait]
pub trait Dispatch: Send + Sync {
    /// Takes an admitted request through [`Plan::prepare`], and all its deliveries to their destinations.
    async fn dispatch(&self, request: Message, plan: &Plan, call: &Call<'_>) -> Result<Outcome, Failure>;

    /// The keys of `reliability` that it carries out.
    fn keys(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

/// Sends while the caller waits.
#[derive(Debug, Clone, Copy)]
pub struct Direct {
    /// How many parts one destination is sent at a time.
    pub parallel: usize,
    /// No part is started later than this.
    pub deadline: Duration,
}

#[async_trait]
impl Dispatch for Direct {
    async fn dispatch(&self, request: Message, plan: &Plan, call: &Call<'_>) -> Result<Outcome, Failure> {
        request.refuse_replay()?;
        self.send(plan.prepare(request, call).await?, call).await
    }
}

impl Direct {
    pub async fn send(&self, mut prepared: Prepared, call: &Call<'_>) -> Result<Outcome, Failure> {
        let listeners = std::mem::take(&mut prepared.listeners);
        // What a listener hears must not depend on who NTLM has found to be on the caller's connection.
        let call = &if listeners.is_empty() { *call } else { call.detached() };
        let result = self.deliver(prepared, call).await;
        listeners.iter().for_each(|listener| listener.hear(&result));
        result
    }

    async fn deliver(&self, prepared: Prepared, call: &Call<'_>) -> Result<Outcome, Failure> {
        let Prepared { mut deliveries, split, mut answers, .. } = prepared;
        if !split && let Some((_, answer)) = answers.pop() {
            return answer.result;
        }
        if !split && deliveries.len() == 1 {
            let Delivery { endpoint, message, .. } = deliveries.remove(0);
            return endpoint.send(message, call).await;
        }
        if let Some(first) = deliveries.first() {
            first.message.refuse_connection_auth("a request is split or sent to several destinations")?;
        }
        let call = &call.detached();
        let largest = deliveries.iter().map(|delivery| delivery.message.payload().bytes.len()).max();
        call.expect_only(largest.unwrap_or(0));
        let send = |_, delivery: Delivery, in_time: Result<(), Failure>| async move {
            in_time?;
            delivery.endpoint.send(delivery.message, call).await
        };
        Box::pin(async {
            // The sort is stable, so an answer stays before the delivery that has its number.
            answers.extend(self.each(deliveries, split, send).await.into_iter().enumerate());
            answers.sort_by_key(|(index, _)| *index);
            gather(answers.into_iter().map(|(_, result)| result).collect(), call).await
        })
        .await
    }

    /// Hands each delivery to `send`, with its index and whether it is still in time. Gives the results in order,
    /// with only as much as [`gather`] needs.
    pub async fn each<F>(
        &self,
        deliveries: Vec<Delivery>,
        split: bool,
        send: impl Fn(usize, Delivery, Result<(), Failure>) -> F + Sync,
    ) -> Vec<PartResult>
    where
        F: Future<Output = Result<Outcome, Failure>> + Send,
    {
        let started = Instant::now();
        // Each destination has its own lane, so that a slow one delays no other.
        let mut lanes: Vec<Vec<(usize, Delivery)>> = Vec::new();
        for (index, delivery) in deliveries.into_iter().enumerate() {
            match lanes.iter_mut().find(|lane| Arc::ptr_eq(&lane[0].1.endpoint, &delivery.endpoint)) {
                Some(lane) => lane.push((index, delivery)),
                None => lanes.push(vec![(index, delivery)]),
            }
        }
        let earliest = &AtomicUsize::new(usize::MAX);
        let attempt = |(index, delivery): (usize, Delivery)| {
            let context = &delivery.message.context;
            let (id, part) = (context.id.clone(), context.part.filter(|_| split).map(|(position, _)| position));
            let late =
                || Failure::new(Code::DestinationTimeout, "the request's deadline passed before this part's turn");
            let sent = send(index, delivery, (started.elapsed() < self.deadline).then_some(()).ok_or_else(late));
            async move {
                let mut result = PartResult { id, part, result: sent.await };
                result.lighten(|| earliest.fetch_min(index, Relaxed) < index);
                (index, result)
            }
        };
        let lanes = lanes
            .into_iter()
            .map(|lane| stream::iter(lane).map(&attempt).buffer_unordered(self.parallel).collect::<Vec<_>>());
        let lanes: Vec<_> = lanes.collect();
        let mut results: Vec<_> = join_all(lanes).await.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
