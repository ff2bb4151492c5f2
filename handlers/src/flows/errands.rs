//! Sends that no caller waits for. Each step has room for only so many, and they never wait for it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use futures_util::future::BoxFuture;
use prometheus::IntCounterVec;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use wsmb_pipeline::{Call, Lookout, Message};

use crate::Setup;

/// A room's share of `limits.in_flight`.
pub(super) const SHARE: usize = 16;
/// A message with its tree and its copy takes about so many times its size.
const GROWTH: usize = 4;

/// Counts all those of a bus.
#[derive(Default)]
pub struct Errands(AtomicUsize);

impl Errands {
    pub fn are_under_way(&self) -> bool {
        self.0.load(Relaxed) > 0
    }
}

struct Counted(Arc<Errands>);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

pub(crate) struct Room {
    places: Arc<Semaphore>,
    size: usize,
    all: Arc<Errands>,
    lookout: Arc<Lookout>,
}

impl Room {
    /// For `size` small messages. A large one takes several places.
    pub fn new<To>(step: &str, size: usize, setup: &mut dyn Setup<To>) -> Self {
        let key = setup.flows().unique_key(step);
        let places = setup.keeper().keep(&key, || Semaphore::new(size));
        Self {
            places,
            size,
            all: setup.keeper().keep("", Errands::default),
            lookout: setup.metrics().lookout().clone(),
        }
    }

    /// Starts work on `bytes` of messages like `message`, unless the room is full.
    pub fn start<T: Send + 'static>(
        &self,
        message: &Message,
        bytes: usize,
        work: impl for<'c> FnOnce(&'c Call<'c>) -> BoxFuture<'c, T> + Send + 'static,
    ) -> Option<JoinHandle<T>> {
        let place = (message.bounds().limits.in_flight.0 / SHARE / self.size).max(1);
        let places = (GROWTH * bytes).div_ceil(place).clamp(1, self.size);
        let permit = self.places.clone().try_acquire_many_owned(places as u32).ok()?;
        self.all.0.fetch_add(1, Relaxed);
        let counted = Counted(self.all.clone());
        // A reply may quote the credentials that the bus adds on the way.
        let watch = message.context.secrets.clone().map(|secrets| self.lookout.learner_for(secrets));
        Some(tokio::spawn(async move {
            let (_held, heavy) = ((permit, counted), AtomicBool::new(false));
            let call = Call::new(None, None, &heavy).watched(watch.as_ref());
            call.expect_work(bytes).await;
            call.drive(work(&call)).await
        }))
    }
}

/// Counts what became of the copies that one kind of step has made for a service.
#[derive(Clone)]
pub(crate) struct Copies {
    counter: IntCounterVec,
    service: Arc<str>,
    kind: &'static str,
}

impl Copies {
    /// The counters of `results` start at 0, so that their first step is seen.
    pub fn new<To>(kind: &'static str, results: &[&str], setup: &mut dyn Setup<To>) -> Self {
        let help = "Messages that a wire tap or a mirror copied, by what became of the copy.";
        let counter = setup.metrics().counter("wsmb_copies_total", help, &["service", "kind", "result"]);
        let service: Arc<str> = setup.flows().service_name().into();
        for result in results.iter().filter(|_| !service.is_empty()) {
            counter.with_label_values(&[&*service, kind, result]);
        }
        Self { counter, service, kind }
    }

    pub fn count(&self, result: &str) {
        self.counter.with_label_values(&[&*self.service, self.kind, result]).inc();
    }
}
