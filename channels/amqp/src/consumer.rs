//! Consuming one queue: through lost connections and deleted queues, and pausing while the bus is full.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt};
use lapin::options::{BasicCancelOptions, BasicConsumeOptions, BasicQosOptions, QueueBindOptions};
use lapin::types::FieldTable;
use lapin::{Channel, Consumer};
use tokio::sync::{Mutex, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use wsmb_pipeline::{Bounds, Endpoint, Inbox, Service, start_in_order};
use wsmb_store::{Lender, Turn};

use crate::broker::{explain, promptly};
use crate::delivery::acknowledge;
use crate::{Address, Broker};

const RETRY: Duration = Duration::from_millis(500);
/// By then a broker has given up a consumer that is silent, so one that is still there is none of the cluster's.
const HAND_OVER: Duration = Duration::from_secs(120);
/// How long an ordered consumer that is stopping waits for its prefetch to fill.
const LAST_CALL: Duration = Duration::from_millis(500);

pub struct AmqpEntrance {
    pub address: Address,
    pub broker: Arc<Broker>,
    pub service: Arc<Service>,
    /// Its channel is a [`Replier`](crate::Replier).
    pub replier: Arc<Endpoint>,
    pub inbox: Arc<dyn Inbox>,
    pub lender: Arc<dyn Lender>,
    pub bounds: Arc<Bounds>,
    pub prefetch: u16,
    /// Each delivery is stored before the next is looked at, so that none can overtake one that had to wait. In a
    /// cluster, one node consumes and the others stand by.
    pub one_at_a_time: bool,
    /// Overrules the charset labels of requests.
    pub charset: Option<Arc<str>>,
}

/// A consumer's entrance in the configuration that is in force.
#[derive(Clone)]
pub(crate) struct Post(pub watch::Receiver<Arc<AmqpEntrance>>);

/// What the deliveries of one channel share.
pub(crate) struct Shift {
    pub post: Post,
    /// The entrance's address, as a label.
    pub name: String,
    /// Held by a delivery that has nowhere to go yet. The others wait behind it, and no new one is begun.
    pub stall: Mutex<()>,
    /// Those that are not acknowledged go back to the broker.
    pub is_giving_up: AtomicBool,
    /// How many of the deliveries to come may have been handed back before. If a store that stays nearly full had them
    /// handed back again and again, their queue's delivery limit would discard them.
    pub returning: AtomicUsize,
    pub stop: watch::Receiver<bool>,
}

enum End {
    Stopped,
    Full,
    Broken(String),
}

/// Returns once `stop` is set, and the deliveries in hand are settled.
pub(crate) async fn run(post: Post, mut stop: watch::Receiver<bool>) {
    let (name, entrance) = (post.entrance().service.name.clone(), post.entrance().address.to_string());
    let service = &*name;
    let consuming = post.entrance().broker.consumers.with_label_values(&[service, &entrance]);
    let (mut trouble, mut returning, mut turn) = (None, 0, None);
    loop {
        let subscribed = tokio::select! {
            subscribed = post.subscribe(&mut turn) => subscribed,
            _ = stop.wait_for(|stop| *stop) => break,
        };
        let end = match subscribed {
            Ok((channel, deliveries)) => {
                consuming.set(1.0);
                trouble.take().inspect(|_| tracing::info!(service, entrance, "consuming again"));
                post.consume(channel, deliveries, std::mem::take(&mut returning), turn.as_mut(), &stop).await
            }
            Err(cause) => End::Broken(cause),
        };
        consuming.set(0.0);
        let cause = match &end {
            End::Stopped => break,
            End::Full => {
                returning = post.entrance().prefetch.into();
                "the bus has nowhere to put a message"
            }
            End::Broken(cause) => {
                // Another node may reach the broker.
                drop(turn.take());
                cause
            }
        };
        if trouble.replace(cause.to_owned()).as_deref() != Some(cause) {
            tracing::warn!(service, entrance, cause, "not consuming; the bus resumes by itself");
        }
        // Asking the store, rather than taking deliveries to see, keeps them from using up a delivery limit.
        while timeout(RETRY, stop.wait_for(|stop| *stop)).await.is_err()
            && matches!(end, End::Full)
            && !post.entrance().inbox.has_room(service).await
        {}
        // If only this node was without the store, another has the queue now, and would pass what this one prefetched.
        turn = None;
    }
}

impl AmqpEntrance {
    /// Whether one's subscription will do for the other, if they have the same address.
    pub(crate) fn subscribes_like(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.broker, &other.broker)
            && (&self.service.name, self.prefetch, self.one_at_a_time)
                == (&other.service.name, other.prefetch, other.one_at_a_time)
    }

    async fn subscribe(&self) -> Result<(Channel, Consumer), String> {
        let (queue, none) = (self.address.route().1, FieldTable::default);
        self.broker.ensure_queue(&queue, none()).await?;
        let channel = self.broker.channel().await?;
        let subscribe = async {
            if let Some(exchange) = self.address.exchange.clone() {
                channel
                    .queue_bind(queue.clone(), exchange, self.address.key.clone(), QueueBindOptions::default(), none())
                    .await?;
            }
            channel.basic_qos(self.prefetch, BasicQosOptions::default()).await?;
            channel.basic_consume(queue, "".into(), BasicConsumeOptions::default(), none()).await
        };
        let deliveries = promptly(subscribe).await.map_err(explain)?;
        Ok((channel, deliveries))
    }
}

impl Post {
    pub fn entrance(&self) -> Arc<AmqpEntrance> {
        self.0.borrow().clone()
    }

    /// Where order matters, only once this node has the `turn`. It holds no configuration while it waits for that.
    async fn subscribe(&self, turn: &mut Option<Turn>) -> Result<(Channel, Consumer), String> {
        if self.entrance().one_at_a_time && turn.is_none() {
            let (lender, queue) = (self.entrance().lender.clone(), self.entrance().address.route().1);
            let name = format!("consumer {} {:?}", self.entrance().service.name, queue.as_str());
            let taken = Turn::take(lender, name, ()).await.map_err(|error| format!("the store: {error}"))?;
            // What the last holder has in hand goes back to the queue only when the broker drops that consumer.
            if turn.insert(taken).was_abandoned {
                let vacated = async {
                    while self.entrance().broker.has_consumers(&queue).await {
                        sleep(RETRY).await;
                    }
                };
                let _ = timeout(HAND_OVER, vacated).await;
            }
        }
        self.entrance().subscribe().await
    }

    async fn consume(
        &self,
        channel: Channel,
        mut deliveries: Consumer,
        returning: usize,
        mut turn: Option<&mut Turn>,
        stop: &watch::Receiver<bool>,
    ) -> End {
        let (name, one_at_a_time, mut stop) =
            (self.entrance().address.to_string(), self.entrance().one_at_a_time, stop.clone());
        let prefetch = self.entrance().prefetch;
        let shift = Arc::new(Shift {
            post: self.clone(),
            name,
            stall: Mutex::default(),
            is_giving_up: AtomicBool::new(false),
            returning: returning.into(),
            stop: stop.clone(),
        });
        let (mut tasks, mut is_stopping) = (JoinSet::new(), false);
        let end = loop {
            let is_free = !one_at_a_time || tasks.is_empty();
            let next = async {
                drop(shift.stall.lock().await);
                if shift.is_giving_up.load(Relaxed) { Err(End::Full) } else { Ok(deliveries.next().await) }
            };
            let next = tokio::select! {
                biased;
                Some(()) = OptionFuture::from(turn.as_mut().map(|turn| turn.lost())) => {
                    break End::Broken("this node was out of touch with the store, so another may have the queue".into());
                }
                Some(_) = tasks.join_next() => continue,
                () = async { drop(stop.wait_for(|stop| *stop).await) }, if !is_stopping => None,
                next = next, if is_free => Some(next),
            };
            match next {
                None if one_at_a_time => {
                    while tasks.join_next().await.is_some() {}
                    shift.stop_in_order(&channel, deliveries, prefetch, turn).await;
                    break End::Stopped;
                }
                // What has been prefetched is seen through, or it would come again as a redelivery.
                None => match promptly(channel.basic_cancel(deliveries.tag(), BasicCancelOptions::default())).await {
                    Ok(()) => is_stopping = true,
                    Err(_) => break End::Stopped,
                },
                Some(Ok(Some(Ok(delivery)))) => {
                    start_in_order(shift.clone().settle(delivery)).map(|rest| tasks.spawn(rest));
                }
                Some(_) if is_stopping => break End::Stopped,
                Some(Err(end)) => break end,
                Some(Ok(Some(Err(error)))) => break End::Broken(explain(error)),
                Some(Ok(None)) => {
                    break End::Broken("the broker ended the subscription; the queue may have been deleted".into());
                }
            }
        };
        // The broker delivers these again. Without an id, a copy is recognised only if its original was stored first.
        shift.is_giving_up.fetch_or(matches!(end, End::Broken(_)), Relaxed);
        while tasks.join_next().await.is_some() {}
        let _ = promptly(channel.close(200, "".into())).await;
        end
    }
}

impl Shift {
    /// A quorum queue puts a delivery that crosses a cancel behind all others. So acknowledgements are held back until
    /// the prefetch is full and none can be on its way. If it does not fill, closing the channel keeps the order.
    async fn stop_in_order(
        &self,
        channel: &Channel,
        mut deliveries: Consumer,
        prefetch: u16,
        mut turn: Option<&mut Turn>,
    ) {
        let (until, mut ackers) = (Instant::now() + LAST_CALL, Vec::new());
        while !self.is_giving_up.load(Relaxed)
            && let Ok(Some(Ok(delivery))) = timeout_at(until, deliveries.next()).await
            && turn.as_mut().is_none_or(|turn| turn.lost().now_or_never().is_none())
        {
            ackers.extend(self.see_through(delivery).await);
            if ackers.len() == usize::from(prefetch) {
                let _ = promptly(channel.basic_cancel(deliveries.tag(), BasicCancelOptions::default())).await;
                break;
            }
        }
        acknowledge(ackers).await;
    }
}
