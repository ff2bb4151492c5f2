//! What procedures need of this layer. A task is a stored message like any other, whose request owes its instance a move.

use std::any::Any;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use wsmb_pipeline::mask::Masks;
use wsmb_pipeline::{Endpoint, Failure, Message, Outcome};
use wsmb_store::{Error, Filled, NewRequest, QueueName, Refusal, Request, Store, TASK};

use crate::dedupe::Digest;
use crate::{Activity, Directory, Layer, accept, follow_up, layer, operator, record};

/// How soon a deadline, or the end of a wait, is noticed.
const PERIOD: Duration = Duration::from_millis(250);

/// What moves instances on. Whatever it leaves undone, it is asked for again.
#[async_trait]
pub trait Conductor: Any + Send + Sync {
    /// The message of a task has ended, or an operator has resolved it.
    async fn hear(&self, backstage: Backstage<'_>, request: i64);
    /// Does what time alone calls for, and tells whether there is more to do at once.
    async fn keep_time(&self, backstage: Backstage<'_>) -> bool;
    /// The number of instances that have not ended, for each `procedure:NAME` that has any.
    async fn under_way(&self, backstage: Backstage<'_>) -> Result<HashMap<String, i64>, Error>;
}

pub(crate) async fn keep_time(layer: Arc<Layer>) {
    let mut stopping = layer.stopping.subscribe();
    loop {
        let more = match layer.directory().conductor.clone() {
            Some(conductor) => conductor.keep_time(Backstage(&layer)).await,
            None => false,
        };
        tokio::select! {
            biased;
            _ = stopping.wait_for(|stop| *stop) => return,
            () = tokio::time::sleep(if more { Duration::ZERO } else { PERIOD }) => {}
        }
    }
}

/// Tells whether the request is a task's.
pub(crate) async fn pay(layer: &Arc<Layer>, request: &Request) -> bool {
    let is_task = request.owes & TASK != 0;
    if let Some(conductor) = layer.directory().conductor.clone().filter(|_| is_task) {
        conductor.hear(Backstage(layer), request.id).await;
    }
    is_task
}

async fn under_way(layer: &Arc<Layer>) -> Result<HashMap<String, i64>, Error> {
    match layer.directory().conductor.clone() {
        Some(conductor) => conductor.under_way(Backstage(layer)).await,
        None => Ok(HashMap::new()),
    }
}

pub(crate) async fn activity(layer: &Arc<Layer>) -> Result<Activity, Error> {
    Ok(if under_way(layer).await?.is_empty() { Activity::Idle } else { Activity::Holding })
}

/// A warning for each destination that instances may still come to, and that the `next` configuration lacks.
pub(crate) async fn losses(layer: &Arc<Layer>, next: &Directory) -> Result<Vec<String>, Error> {
    let (now, mut warnings) = (layer.directory(), BTreeSet::new());
    for (owner, count) in under_way(layer).await? {
        for endpoint in now.performers.get(owner.as_str()).into_iter().flatten() {
            let queue =
                QueueName { service: owner.as_str().into(), operation: "".into(), destination: endpoint.id.clone() };
            warnings.extend(next.route(&queue).is_none().then(|| {
                format!(
                    "the instances of `{owner}` ({count} under way) will wait at any task for {}, which is gone",
                    endpoint.name
                )
            }));
        }
    }
    Ok(warnings.into_iter().collect())
}

/// The layer, once it is known to have a store.
#[derive(Clone, Copy)]
pub struct Backstage<'l>(&'l Arc<Layer>);

impl<'l> Backstage<'l> {
    pub fn of(layer: &'l Arc<Layer>) -> Option<Self> {
        layer.has_store().then_some(Self(layer))
    }

    pub fn store(self) -> &'l Store {
        self.0.store()
    }

    /// That of the configuration in force.
    pub fn conductor(self) -> Option<Arc<dyn Conductor>> {
        self.0.directory().conductor.clone()
    }

    pub fn masks(self) -> Arc<Masks> {
        self.0.lookout.masks()
    }

    /// The destination that a queue has in the configuration in force.
    pub fn endpoint(self, queue: &QueueName) -> Option<Arc<Endpoint>> {
        self.0.directory().route(queue).map(|route| route.endpoint)
    }

    /// Why a queue starts no attempt, if that is so.
    pub fn halt(self, queue: &QueueName) -> Option<&'static str> {
        self.0.halt(queue)
    }

    pub fn encode(self, message: &Message) -> Bytes {
        self.0.encode(message)
    }

    pub fn decode(self, bytes: Bytes) -> Result<Message, Failure> {
        record::decode_message(bytes, &self.0.bounds())
    }

    pub fn encode_outcome(self, result: &Result<Outcome, Failure>) -> Bytes {
        record::encode_outcome(result)
    }

    /// The outer failure is about reading the outcome, and the inner one is the outcome.
    pub fn decode_outcome(self, bytes: Bytes) -> Result<Result<Outcome, Failure>, Failure> {
        record::decode_outcome(bytes, &self.0.bounds())
    }

    /// A request of the bus's own, which is kept for `retention` milliseconds once it is resolved.
    pub fn request(self, queue: QueueName, message: &Message, retention: i64) -> NewRequest {
        follow_up::follow_up(self.0, None, queue, message, retention)
    }

    /// Tells the workers of a move's queues, and whoever waits for the request that it has `ended`.
    pub fn announce(self, filled: &Filled, ended: Option<i64>) {
        filled.iter().for_each(|(queue, name)| self.0.wake(*queue, name));
        if let Some(request) = ended {
            self.0.waiting.tell(request);
            self.0.may_owe(request);
        }
    }

    pub fn hash(fields: &[&str]) -> [u8; 16] {
        Digest::of(fields).finish()
    }

    pub fn not_stored(error: Error) -> Failure {
        layer::not_stored(error)
    }

    pub fn refused(refusal: Refusal) -> Failure {
        accept::refused(refusal)
    }

    pub fn timestamp(time: i64) -> String {
        operator::timestamp(time)
    }
}
