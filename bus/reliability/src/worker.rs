//! Delivering one queue.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use http::header::{CONTENT_TYPE, DATE, SERVER, SET_COOKIE};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep, sleep_until};
use wsmb_pipeline::guard::{Circuit, Line, Permit};
use wsmb_pipeline::{
    Call, Message, Operations, Outcome, Resent, Sent, Spelling, TraceParent, Trouble, logged_id, start_in_order,
    time_until,
};
use wsmb_store::{Claim, QueueName, Then};

use crate::directory::{Route, is_procedure};
use crate::judge::{Judged, judge};
use crate::layer::persist;
use crate::{Layer, follow_up};

/// Attempts in flight for a queue that has no cap.
const CONCURRENCY: usize = 16;
/// Pauses, windows and breakers are looked at again after this at the latest.
const RECHECK: Duration = Duration::from_millis(250);
/// A rate lets this much time's worth of attempts start together, since timers are no finer.
const BURST: Duration = Duration::from_millis(20);

/// Leave for one attempt, from the queue and from its destination.
type Slot = (OwnedSemaphorePermit, Permit);

struct Worker<'p> {
    layer: &'p Arc<Layer>,
    queue: i64,
    route: Route,
    pace: &'p mut Pace,
}

/// What a queue's worker takes from one configuration to the next.
struct Pace {
    slots: Arc<Semaphore>,
    concurrency: usize,
    /// The cap of its destination.
    line: Option<Arc<Line>>,
    /// With a `rate`, the time of the next attempt.
    next_start: Instant,
}

impl Pace {
    fn fit(&mut self, route: &Route, layer: &Layer) {
        let in_turn = || layer.directory().collectors.iter().find_map(|own| own.turn_at(&route.endpoint));
        self.line = route.endpoint.line.as_ref().map(|(line, _)| line.clone()).or_else(in_turn);
        let caps = [self.line.as_ref().map(|line| line.concurrency), route.policy.queue.per_node];
        let concurrency = caps.into_iter().flatten().min().unwrap_or(CONCURRENCY);
        if concurrency != self.concurrency {
            (self.slots, self.concurrency) = (Arc::new(Semaphore::new(concurrency)), concurrency);
        }
        self.next_start = self.next_start.min(Instant::now() + route.policy.queue.interval.unwrap_or_default());
    }
}

pub(crate) async fn run(layer: Arc<Layer>, queue: i64, name: QueueName, wake: Arc<Notify>) {
    let (mut directory, mut stopping) = (layer.directory.subscribe(), layer.stopping.subscribe());
    let mut pace = Pace { slots: Arc::new(Semaphore::new(0)), concurrency: 0, line: None, next_start: Instant::now() };
    let mut has_warned = false;
    while !*stopping.borrow() && !layer.is_retired(&name.service, queue, &wake) {
        let route = directory.borrow_and_update().route(&name);
        let route = route.filter(|route| layer.runs(&route.owner));
        let news = async {
            tokio::select! {
                _ = stopping.wait_for(|stop| *stop) => {}
                _ = directory.changed() => {}
            }
        };
        match route {
            Some(route) => {
                has_warned = false;
                pace.fit(&route, &layer);
                Worker { layer: &layer, queue, route, pace: &mut pace }.work(&wake, news).await;
            }
            None => tokio::select! {
                () = news => has_warned = false,
                () = wake.notified() => has_warned = has_warned || warn_if_stranded(&layer, queue, &name).await,
            },
        }
    }
}

async fn warn_if_stranded(layer: &Layer, queue: i64, name: &QueueName) -> bool {
    let directory = layer.directory();
    if directory.route(name).is_some() || directory.is_pulled(name) || name.destination.starts_with('#') {
        return false;
    }
    let depths = layer.store().depths().await.unwrap_or_default();
    let has_messages = depths.iter().any(|depth| depth.queue == queue && depth.state.is_pending());
    if has_messages {
        let (service, destination) = (&*name.service, directory.label(name));
        tracing::warn!(
            service,
            destination,
            "stored messages wait, since the configuration no longer has their destination"
        );
    }
    has_messages
}

impl Worker<'_> {
    /// Only the waiting is given up at `end`. A claim that has been sent off is seen through.
    async fn work(&mut self, wake: &Arc<Notify>, end: impl Future<Output = ()>) {
        let (mut end, mut idle) = (std::pin::pin!(end), None);
        loop {
            let ready = async {
                match idle {
                    Some(Some(due)) => drop(tokio::time::timeout(due, wake.notified()).await),
                    Some(None) => wake.notified().await,
                    None => {}
                }
                self.free_slots().await
            };
            let slots = tokio::select! {
                biased;
                () = &mut end => return,
                slots = ready => slots,
            };
            if self.layer.is_retired(&self.route.owner, self.queue, wake) {
                return;
            }
            idle = self.fill(slots).await;
        }
    }

    /// Waits until at least one attempt may start, and gives leave for as many as may.
    async fn free_slots(&self) -> Vec<Slot> {
        let line = self.pace.line.as_ref();
        loop {
            while let Err(until) = self.allowance(0) {
                sleep_until(until.min(Instant::now() + RECHECK)).await;
            }
            let own = self.pace.slots.clone().acquire_owned().await.expect("the semaphore is never closed");
            let first = (own, if let Some(line) = line { line.enter_patiently().await } else { Permit::default() });
            // The attempts that have just ended may have opened the breaker.
            let Ok(most) = self.allowance(1) else { continue };
            let another = || {
                Some((
                    self.pace.slots.clone().try_acquire_owned().ok()?,
                    line.map_or(Some(Permit::default()), |line| line.spare_place())?,
                ))
            };
            return std::iter::once(first).chain(std::iter::from_fn(another)).take(most).collect();
        }
    }

    /// How many attempts may start now, or else when to ask again. `held` slots are taken for the next ones.
    fn allowance(&self, held: usize) -> Result<usize, Instant> {
        let now = Instant::now();
        if self.layer.suspension(&self.route).is_some() {
            return Err(now + RECHECK);
        }
        let by_rate = match self.interval() {
            Some(_) if now < self.pace.next_start => return Err(self.pace.next_start),
            Some(interval) => 1 + (now - self.pace.next_start).min(BURST).div_duration_f64(interval) as usize,
            None => usize::MAX,
        };
        match self.route.circuit() {
            Circuit::Closed => Ok(by_rate),
            // At a destination that hangs, each further probe would only be one more message in doubt.
            Circuit::Due if self.pace.slots.available_permits() + held < self.pace.concurrency => Err(now + RECHECK),
            Circuit::Due => Ok(1),
            Circuit::OpenUntil(until) => Err(until),
        }
    }

    /// Between this node's attempts. Each node that works on a queue has an equal part of its `rate`.
    fn interval(&self) -> Option<Duration> {
        self.route
            .policy
            .queue
            .interval
            .map(|interval| interval * self.layer.nodes_running(&self.route.owner).max(1) as u32)
    }

    /// Starts an attempt in each slot that there is a message for. If some stay empty, gives how long the queue
    /// has nothing due, as far as it knows.
    async fn fill(&mut self, slots: Vec<Slot>) -> Option<Option<Duration>> {
        let (store, fence, wanted) = (self.layer.store(), fastrand::i64(1..), slots.len());
        let (claims, next_due) = match store.claim(self.queue, wanted, fence).await {
            Ok(claimed) => claimed,
            Err(error) => {
                drop(slots);
                if error.uncertain {
                    persist(|| store.unclaim(self.queue, fence)).await;
                }
                sleep(RECHECK).await;
                return None;
            }
        };
        let count = claims.len();
        if count > 0 && self.route.obeys_breaker {
            self.route.endpoint.breaker.probe();
        }
        if let Some(interval) = self.interval() {
            self.pace.next_start = self.pace.next_start.max(Instant::now() - BURST) + interval * count as u32;
        }
        for (claim, slot) in claims.into_iter().zip(slots) {
            let attempt = deliver(self.layer.clone(), self.route.clone(), claim, slot);
            // Steps can take long, and are better spread over the threads.
            if !self.route.endpoint.on_send.is_empty() {
                self.layer.tasks.spawn(attempt);
            } else if let Some(rest) = start_in_order(attempt) {
                self.layer.tasks.spawn(rest);
            }
        }
        (count < wanted).then(|| next_due.map(time_until))
    }
}

/// The slot is held until the outcome is on disk, so a crash leaves no more in doubt than may be in flight.
async fn deliver(layer: Arc<Layer>, route: Route, Claim { entry, body }: Claim, _slot: Slot) {
    let heavy = AtomicBool::new(false);
    let relay = route.relay(&entry);
    let call = Call::new(None, None, &heavy).for_stored(entry.request, entry.position);
    let call = call.relaying(relay.as_deref().map(|relay| relay as _));
    let mut idempotent = route.is_idempotent(&entry);
    let (mut trace, mut was_resent) = (None, false);
    let attempt = async {
        call.expect_work(body.len()).await;
        let result = async {
            let (mut message, _shared) = layer.decode_claimed(&route.owner, &entry, body)?;
            let context = &mut message.context;
            (context.idempotent, context.expires_at, context.priority) = (idempotent, entry.expires_at, entry.priority);
            context.target = route.target.clone().or(context.target.take());
            idempotent |= route.endpoint.channel.hands_over(context);
            trace = context.trace;
            layer.lookout.attempt(&route.owner, &route.endpoint, message, &call).await
        };
        let mut result = result.await;
        if let Ok(Outcome::Reply(reply)) = &mut result {
            layer.note_spelling(reply);
            was_resent = reply.extensions.get::<Resent>().is_some();
        }
        judge(result, &entry, &route.policy, idempotent)
    };
    let Judged { mut settlement, result } = call.drive(attempt).await;
    if let (Some(relay), Err(failure)) = (&relay, &result) {
        settlement.then = relay.after(failure, settlement.then, &route.policy);
    }
    // A fault says that this attempt at a task was not carried out, but nothing about an earlier one. Its instance
    // has to tell the two apart, so for a task `reached` counts only the attempts that may have had an effect.
    if settlement.error.is_some() && is_procedure(&route.owner) && !follow_up::is_own(&entry.operation) {
        settlement.reached &= !matches!(&result, Ok(Outcome::Reply(reply)) if Sent::of(reply) == Sent::Yes);
        settlement.reached |= was_resent;
    }
    if let Ok(Outcome::Reply(reply)) = &result
        && reply.headers.contains_key(SET_COOKIE)
    {
        layer.waiting.pass_cookies(entry.request, reply.headers.get_all(SET_COOKIE).iter());
    }
    drop(result);
    layer.note_attempt(&route.owner, &route.label, &entry, &settlement, trace);
    let has_told = entry.operation == follow_up::FAULT_OPERATION && settlement.error.is_none();
    if !relay.is_some_and(|relay| relay.is_settled()) {
        layer.settle(&entry, settlement, &route.owner).await;
    }
    if has_told {
        follow_up::told(&layer, &entry, &route.owner).await;
    }
}

impl Layer {
    /// A reply may go on to a broker, where the case of a header's name matters. Most have no header of their own.
    fn note_spelling(&self, reply: &mut Message) {
        if reply.headers.keys().any(|name| ![CONTENT_TYPE, DATE, SERVER].contains(name)) {
            let spelling = Spelling((self.speller)(reply));
            reply.extensions.insert(spelling);
        }
    }

    pub(crate) fn note_attempt(
        &self,
        service: &str,
        destination: &str,
        entry: &wsmb_store::Entry,
        settlement: &wsmb_store::Settlement,
        trace: Option<TraceParent>,
    ) {
        let state = match settlement.then {
            Then::RetryAt(_) => "retry",
            Then::End(state) | Then::Hold(state) => state.name(),
        };
        self.meters.attempts.with_label_values(&[service, destination, state]).inc();
        let (id, attempt) = (logged_id(&entry.name), entry.attempts);
        if let Some((error, cause)) = &settlement.error {
            let own = self.directory().service(service).cloned();
            let operation = Operations::label(own.as_ref().map(|own| &own.operations), &entry.operation);
            let cause = format!("{destination}: {}", cause.trim_start_matches(&format!("{destination}: ")));
            self.meters.causes.note(service, operation, id, Trouble::new("attempt", error, &cause));
        }
        let trace = || trace.as_ref().map(TraceParent::trace_id);
        match (&settlement.error, settlement.then) {
            (None, _) => tracing::debug!(id, service, destination, attempt, trace = trace(), "delivered"),
            (Some((error, cause)), Then::RetryAt(_)) => {
                tracing::info!(id, service, destination, attempt, error, cause, trace = trace(), "to be retried")
            }
            (Some((error, cause)), _) => {
                tracing::warn!(id, service, destination, attempt, state, error, cause, trace = trace(), "not delivered")
            }
        }
    }
}
