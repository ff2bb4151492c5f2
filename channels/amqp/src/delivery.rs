//! One delivery. It is acknowledged only once it is delivered, stored, answered or kept as a dead letter.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lapin::Acker;
use lapin::message::Delivery;
use lapin::options::BasicAckOptions;
use tokio::time::{Instant, sleep};
use wsmb_pipeline::{Call, Code, Consignment, Entrance, Failure, Outcome, ReplyQueue, Sender, Sent};

use crate::AmqpEntrance;
use crate::broker::promptly;
use crate::consumer::Shift;
use crate::incoming::{Arrived, correlation};

/// A delivery that the store does not take is held for this long, and then handed back.
const HOLD_FOR_STORE: Duration = Duration::from_secs(5);
/// For one that has been handed back already, or waits for a rate limit or for memory. Handing that back would only
/// use up a delivery limit. RabbitMQ waits 30 minutes for an ack.
const HOLD: Duration = Duration::from_secs(600);
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const LONGEST_WAIT: Duration = Duration::from_millis(500);

impl Shift {
    pub(crate) async fn settle(self: Arc<Self>, delivery: Delivery) {
        acknowledge(self.see_through(delivery).await).await;
    }

    /// Gives `None` if it has to be handed back.
    pub(crate) async fn see_through(&self, delivery: Delivery) -> Option<Acker> {
        let Delivery { properties, routing_key, data, redelivered, acker, .. } = delivery;
        let arrived = Arrived::request(&properties, &routing_key, data.into());
        let mut entrance = self.post.entrance();
        // An answer to the entrance's own queue would come in again as a request.
        let own_queue = entrance.address.queue.as_ref();
        let reply_to = properties.reply_to().as_ref().filter(|queue| !queue.is_empty() && Some(*queue) != own_queue);
        let answer_to = reply_to.filter(|_| !arrived.is_garbled).map(|queue| ReplyQueue {
            destination: entrance.replier.id.clone(),
            queue: queue.as_str().into(),
            correlation: correlation(&properties).map(ToString::to_string),
        });
        let (mut consignment, mut stalled) = (Consignment { answer_to, redelivered, begun: redelivered }, None);
        let result = loop {
            let heavy = AtomicBool::new(false);
            let mut call = Call::new(Some(self), None, &heavy);
            call.consignment = Some(&consignment);
            let not_now = match call.drive(entrance.attempt(&arrived, &call)).await {
                Ok(result) => break result,
                Err(failure) => failure,
            };
            (consignment.begun, consignment.redelivered) = (true, consignment.redelivered || not_now.sent != Sent::No);
            let is_for_store = matches!(not_now.code, Code::QueueFull | Code::StoreUnavailable);
            let hold = if is_for_store && self.returning.load(Relaxed) == 0 { HOLD_FOR_STORE } else { HOLD };
            match &stalled {
                None => stalled = Some((self.stall.lock().await, Instant::now())),
                Some((_, since)) if since.elapsed() < hold && !*self.stop.borrow() => {
                    sleep(since.elapsed().clamp(SHORTEST_WAIT, LONGEST_WAIT)).await
                }
                Some(_) => self.is_giving_up.store(true, Relaxed),
            }
            if self.is_giving_up.load(Relaxed) {
                self.count("handed-back");
                return None;
            }
            // A reload may have lifted what it waits for.
            entrance = self.post.entrance();
        };
        drop(stalled);
        let _ = self.returning.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        self.count(result);
        Some(acker)
    }

    fn count(&self, result: &str) {
        let entrance = self.post.entrance();
        entrance.broker.deliveries.with_label_values(&[&*entrance.service.name, &self.name, result]).inc();
    }
}

pub(crate) async fn acknowledge(ackers: impl IntoIterator<Item = Acker>) {
    for acker in ackers {
        // If the channel is gone, the broker delivers it again, and the store knows it.
        if promptly(acker.ack(BasicAckOptions::default())).await.is_err() {
            break;
        }
    }
}

impl AmqpEntrance {
    /// Gives the name of what became of it. A failure means that it has to be tried again.
    async fn attempt(&self, arrived: &Arrived, call: &Call<'_>) -> Result<&'static str, Failure> {
        let (service, bounds, charset) = (&self.service, &self.bounds, &self.charset);
        let request = arrived.clone().into_request(charset.clone(), bounds, call).await;
        let (result, context) = match request.clone() {
            Ok(request) => service.take(request, call).await,
            Err(failure) => {
                let result = Err(failure);
                service.record(&result, &arrived.context, Duration::ZERO);
                (result, arrived.context.clone())
            }
        };
        let refusal = match &result {
            Ok(Outcome::Accepted(Some(_))) => return Ok("stored"),
            Err(failure) if failure.ticket.is_some() => None,
            Err(failure)
                if failure.code == Code::StoreUnavailable || (failure.is_passing() && failure.sent == Sent::No) =>
            {
                return Err(failure.clone());
            }
            other => other.as_ref().err().filter(|failure| failure.sent == Sent::No).cloned(),
        };
        if let Some(to) = call.consignment.and_then(|consignment| consignment.answer_to.as_ref()) {
            let mut reply = service.answer(result, context.clone(), bounds, call).await;
            to.address(&mut reply);
            match self.replier.attempt(reply.clone(), call, Sender::Caller).await {
                Ok(_) => return Ok("answered"),
                // Holding the delivery instead would let one caller's full queue stop every other caller.
                Err(failure) if failure.is_passing() || failure.code == Code::Unconfirmed => {
                    return self.inbox.owe(&service.name, to, reply).await.map(|()| "answered");
                }
                Err(failure) => {
                    let (id, service, cause) = (context.logged_id(), &*service.name, failure.for_log());
                    tracing::warn!(id, service, cause, trace = context.trace_id(), "the reply cannot be delivered");
                }
            }
        }
        let Some(refusal) = refusal else { return Ok("handled") };
        let letter = service
            .for_keeping(request.unwrap_or_else(|_| arrived.clone().unchecked(charset.clone(), bounds)), &context);
        self.inbox.park(&service.name, letter, &refusal).await.map(|()| "dead")
    }
}

impl Entrance for Shift {
    fn is_named_by(&self, address: &str) -> bool {
        address == self.name
    }

    fn location(&self, _: &str) -> Option<String> {
        None
    }

    fn has_hung_up(&self) -> bool {
        false
    }
}
