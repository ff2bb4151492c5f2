//! How tap, history and tracing get to see a message. What they do with it is in `wsmb-observe`.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use serde::{Deserialize, Serialize};

use crate::mask::{Masks, Secrets};
use crate::trace::TRACESTATE;
use crate::{Call, Context, Endpoint, Failure, Message, Outcome, Sender, TraceParent, lock};

/// What sets a passage going.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    Request,
    /// An attempt on a stored message.
    Queued,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Point {
    Arrival,
    Step,
    Send,
    Receive,
    Reply,
    Failure,
}

pub trait Observer: Send + Sync {
    /// Gives a witness, if anything is interested in this passage. `context.trace` is its parent.
    fn witness(&self, service: &Arc<str>, start: Start, context: &Context) -> Option<Box<dyn Witness>>;
}

/// Follows one passage, which ends when it is dropped. No method may wait.
pub trait Witness: Send + Sync {
    /// The passage's own span, if it is traced.
    fn trace(&self) -> Option<TraceParent>;
    fn keeps_messages(&self) -> bool;
    /// Tells whether it has kept the message.
    fn saw(&self, point: Point, label: &str, message: &Message) -> bool;
    fn failed(&self, label: &str, failure: &Failure);
    fn step(&self, label: &str) -> Option<Box<dyn Span>>;
    fn attempt(&self, destination: &str, parent: Option<TraceParent>) -> Option<Box<dyn Span>>;
    fn conclude(&self, result: &Result<Outcome, Failure>, context: &Context);
}

/// It ends when it is dropped.
pub trait Span: Send + Sync {
    fn trace(&self) -> TraceParent;
    fn fail(&mut self, failure: &Failure);
    fn conclude(&mut self, result: &Result<Outcome, Failure>);
}

/// Where a service's messages can go, other than out of the bus.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Outside,
    /// To another service, whose passages are shown apart.
    Services,
    /// Into the store, where they can be looked at later.
    Store,
}

/// What every passage asks first. It outlives configurations.
#[derive(Default)]
pub struct Lookout {
    is_alert: AtomicBool,
    masks: Mutex<Arc<Masks>>,
    observer: OnceLock<Weak<dyn Observer>>,
}

/// One passage's link to whatever follows it.
pub struct Watch {
    masks: Arc<Masks>,
    /// Masked values are learnt on the way, since the message is going to be shown without its earlier forms.
    learns: bool,
    /// Those of the passage's request.
    secrets: Option<Arc<Secrets>>,
    witness: Option<Box<dyn Witness>>,
    /// The body that was last learnt from. Most steps leave it as it is.
    read: Mutex<Option<Weak<dyn Send + Sync>>>,
}

impl Lookout {
    pub fn masks(&self) -> Arc<Masks> {
        lock(&self.masks).clone()
    }

    pub fn set_masks(&self, masks: Masks) {
        *lock(&self.masks) = Arc::new(masks);
    }

    pub fn set_observer(&self, observer: Weak<dyn Observer>) {
        let _ = self.observer.set(observer);
    }

    /// The observer is asked only while this is set.
    pub fn set_alert(&self, is_alert: bool) {
        self.is_alert.store(is_alert, Relaxed);
    }

    #[inline]
    pub(crate) fn watch(
        &self,
        service: &Arc<str>,
        start: Start,
        reach: Reach,
        context: &mut Context,
    ) -> Option<Box<Watch>> {
        // Whoever gave it secrets further out counts on those of this passage too.
        let learns = reach == Reach::Store || context.secrets.is_some();
        let is_alert = self.is_alert.load(Relaxed);
        if !learns && !is_alert {
            return None;
        }
        let observer = self.observer.get().filter(|_| is_alert).and_then(Weak::upgrade);
        let witness = observer.and_then(|observer| observer.witness(service, start, context));
        let learns = learns || reach == Reach::Services;
        if learns || witness.as_ref().is_some_and(|witness| witness.keeps_messages()) {
            context.secrets.get_or_insert_default();
        }
        (learns || witness.is_some()).then(|| {
            Box::new(Watch {
                masks: self.masks(),
                learns,
                secrets: context.secrets.clone(),
                witness,
                read: Mutex::default(),
            })
        })
    }

    /// For work on a stored outcome whose result is stored again, such as a callback.
    pub fn learner(&self) -> Watch {
        self.learner_for(Arc::default())
    }

    /// For work that can outlast its passage, and adds to the passage's `secrets`.
    pub fn learner_for(&self, secrets: Arc<Secrets>) -> Watch {
        Watch { masks: self.masks(), learns: true, secrets: Some(secrets), witness: None, read: Mutex::default() }
    }

    /// An attempt on a stored message of `owner`, as a passage of its own.
    pub async fn attempt(
        &self,
        owner: &Arc<str>,
        endpoint: &Endpoint,
        mut message: Message,
        call: &Call<'_>,
    ) -> Result<Outcome, Failure> {
        let watch = self.watch(owner, Start::Queued, Reach::Store, &mut message.context);
        watch.iter().for_each(|watch| watch.begin(owner, &mut message));
        let context =
            watch.as_ref().and_then(|watch| watch.witness.as_ref()).map(|_| Box::new(message.context.clone()));
        let result = endpoint.attempt(message, &call.watched(watch.as_deref()), Sender::Queue).await;
        watch.iter().zip(context).for_each(|(watch, context)| watch.conclude(&result, &context));
        result
    }
}

impl Watch {
    pub fn secrets(&self) -> Option<&Arc<Secrets>> {
        self.secrets.as_ref()
    }

    /// A failure may be stored, and shown later by itself.
    pub(crate) fn mark(&self, result: &mut Result<Outcome, Failure>) {
        result.as_mut().err().into_iter().for_each(|failure| failure.secrets.clone_from(&self.secrets));
    }

    pub(crate) fn begin(&self, label: &str, message: &mut Message) {
        self.see(Point::Arrival, label, message);
        if let Some(own) = self.witness.as_ref().and_then(|witness| witness.trace()) {
            // Trace Context 4.3: a state without a valid parent belongs to no trace.
            if message.context.trace.is_none() {
                message.headers.remove(&TRACESTATE);
            }
            message.context.trace = Some(own);
        }
    }

    pub(crate) fn see(&self, point: Point, label: &str, message: &Message) {
        let is_kept = self.witness.as_ref().is_some_and(|witness| witness.saw(point, label, message));
        let is_lost = !is_kept && self.witness.as_ref().is_some_and(|witness| witness.keeps_messages());
        // A request that is stored as it is needs nothing now: masks read it when it is shown.
        let is_needed = self.learns && point == Point::Send;
        // A reply has no tree yet, and needs none unless a step works on it.
        if message.status.is_none() && (is_lost || is_needed) {
            self.learn(message);
        }
    }

    /// For a request that masks may read differently now that its operation and its caller are known.
    pub(crate) fn look_again(&self, message: &Message) {
        if self.witness.is_some() && self.masks.look_beyond_body() {
            self.learn(message);
        }
    }

    fn learn(&self, message: &Message) {
        let Some(secrets) = &self.secrets else { return };
        Masks::learn_from_head(message, secrets);
        let (mut read, body) = (lock(&self.read), message.body_identity());
        if !read.as_ref().is_some_and(|read| read.ptr_eq(&body)) || self.masks.look_beyond_body() {
            self.masks.learn_from_body(message, secrets);
            *read = Some(body);
        }
    }

    /// What a channel has made of a request.
    pub(crate) fn received(&self, destination: &str, result: &Result<Outcome, Failure>) {
        match result {
            Ok(Outcome::Reply(reply)) => self.see(Point::Receive, destination, reply),
            Ok(_) => {}
            Err(failure) => self.failed(destination, failure),
        }
    }

    pub(crate) fn failed(&self, label: &str, failure: &Failure) {
        self.witness.iter().for_each(|witness| witness.failed(label, failure));
    }

    pub(crate) fn step(&self, label: &str, message: &Message) -> Option<Box<dyn Span>> {
        // The step may rename a value, or quote it in a failure.
        let is_needed = if message.status.is_some() { !self.masks.is_empty() } else { self.learns };
        if is_needed {
            self.learn(message);
        }
        self.witness.as_ref()?.step(label)
    }

    /// If the passage is traced, the request then names the attempt as its parent.
    pub(crate) fn attempt(&self, destination: &str, request: &mut Message) -> Option<Box<dyn Span>> {
        let span = self.witness.as_ref()?.attempt(destination, request.context.trace)?;
        request.context.trace = Some(span.trace());
        span.trace().write(&mut request.headers);
        Some(span)
    }

    pub(crate) fn conclude(&self, result: &Result<Outcome, Failure>, context: &Context) {
        self.witness.iter().for_each(|witness| witness.conclude(result, context));
    }
}
