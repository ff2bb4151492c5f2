//! The queue at which the bus waits for the replies to its requests. It is durable and not tied to a connection, so
//! a reply still finds its request after the connection was lost or the broker restarted.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::StreamExt;
use lapin::Acker;
use lapin::message::Delivery;
use lapin::options::{BasicAckOptions, BasicConsumeOptions};
use lapin::types::{AMQPValue, FieldTable, ShortString};
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use wsmb_pipeline::lock;

use crate::Broker;
use crate::broker::{Kept, explain, promptly};

/// The broker removes a queue that the bus named itself once it has had no consumer for this many milliseconds.
const UNUSED_FOR: i32 = 600_000;
const CHECK_READER: Duration = Duration::from_millis(500);
const ACK_BATCH: usize = 256;

pub(crate) struct Replies {
    pub queue: ShortString,
    is_configured: bool,
    waiting: Mutex<HashMap<ShortString, oneshot::Sender<Delivery>>>,
    reader: Kept<AbortOnDropHandle<()>>,
}

/// A request's claim on its reply.
pub(crate) struct Awaited<'r> {
    replies: &'r Arc<Replies>,
    pub correlation: ShortString,
    reply: oneshot::Receiver<Delivery>,
}

fn unique(prefix: &str) -> ShortString {
    format!("{prefix}{}", uuid::Uuid::new_v4().simple()).into()
}

impl Replies {
    pub fn new(configured: Option<&ShortString>) -> Self {
        let queue = configured.cloned().unwrap_or_else(|| unique("wsmb.replies."));
        Self { queue, is_configured: configured.is_some(), waiting: Mutex::default(), reader: Kept::default() }
    }

    /// Makes sure that the queue exists and is read.
    pub async fn attach(self: &Arc<Self>, broker: &Broker) -> Result<(), String> {
        let attached = self.reader.get(|reader| !reader.is_finished(), || self.start_reading(broker)).await;
        attached.map(drop)
    }

    async fn start_reading(self: &Arc<Self>, broker: &Broker) -> Result<AbortOnDropHandle<()>, String> {
        let mut arguments = FieldTable::default();
        if !self.is_configured {
            arguments.insert("x-expires".into(), AMQPValue::LongInt(UNUSED_FOR));
        }
        let hint = |cause: String| match cause.contains("ACCESS_REFUSED") && !self.is_configured {
            true => format!("{cause}; allow the user `wsmb.replies.*`, or name a queue with &replies=NAME"),
            false if cause.contains("exclusive use") => {
                format!("{cause}; a queue in `replies` serves one node, so name one for each, or `place` the service")
            }
            false => cause,
        };
        broker.ensure_queue(&self.queue, arguments).await.map_err(hint)?;
        let channel = broker.channel().await?;
        // Two buses on one queue would take each other's replies.
        let options = BasicConsumeOptions { exclusive: self.is_configured, ..Default::default() };
        let consume = channel.basic_consume(self.queue.clone(), "".into(), options, FieldTable::default());
        let (replies, own) = (promptly(consume).await.map_err(explain).map_err(hint)?, Arc::downgrade(self));
        Ok(AbortOnDropHandle::new(tokio::spawn(async move {
            let mut batches = replies.ready_chunks(ACK_BATCH);
            // Acknowledged, so that a reply that is on its way when the connection is lost comes again.
            while let Some(batch) = batches.next().await
                && let Some(acker) =
                    batch.into_iter().flatten().fold(None, |_, reply| Some(own.upgrade()?.hand_over(reply)))
                && promptly(acker.ack(BasicAckOptions { multiple: true })).await.is_ok()
            {}
            drop(channel);
        })))
    }

    fn hand_over(&self, reply: Delivery) -> Acker {
        let (acker, queue) = (reply.acker.clone(), self.queue.as_str());
        match reply.properties.correlation_id().as_ref().and_then(|id| lock(&self.waiting).remove(id)) {
            Some(waiter) => drop(waiter.send(reply)),
            None => tracing::info!(queue, "a reply came too late, or without its request's correlation_id"),
        }
        acker
    }

    pub fn expect(self: &Arc<Self>) -> Awaited<'_> {
        let (correlation, (sender, reply)) = (unique(""), oneshot::channel());
        lock(&self.waiting).insert(correlation.clone(), sender);
        Awaited { replies: self, correlation, reply }
    }
}

impl Awaited<'_> {
    pub async fn until(mut self, deadline: Instant, broker: &Broker) -> Option<Delivery> {
        loop {
            match timeout_at(deadline.min(Instant::now() + CHECK_READER), &mut self.reply).await {
                Ok(reply) => return reply.ok(),
                Err(_) if Instant::now() >= deadline => return None,
                Err(_) => drop(timeout_at(deadline, self.replies.attach(broker)).await),
            }
        }
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        lock(&self.replies.waiting).remove(&self.correlation);
    }
}
