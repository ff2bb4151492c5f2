//! Putting closed aggregates in their queues.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use wsmb_pipeline::{Call, Code, Failure, Message, logged_id};
use wsmb_store::{Acceptance, Aggregate, Error, NewMessage, NewRequest, QueueName, State};
use wsmb_xml::xpath::Scalar;

use super::{Collector, join};
use crate::consigned::{oversize, parked};
use crate::outcome::unless_overloaded;
use crate::policy::DAY;
use crate::record::{Origin, decode_message};
use crate::{Activity, Layer};

/// How soon a timeout, or what another node has completed, is noticed.
const PERIOD: Duration = Duration::from_millis(250);
/// So many aggregates, or as many as have so many bytes, share a commit.
const BATCH: (usize, i64) = (64, 4 << 20);

/// Joining is costly, so a collector whose queue is full joins no more than is likely to fit.
struct Pace {
    batch: usize,
    /// The first that found no room in the last round.
    refused: Option<NewRequest>,
}

pub(crate) async fn run(layer: Arc<Layer>) {
    let (mut stopping, mut directory) = (layer.stopping.subscribe(), layer.directory.subscribe());
    let mut paces = HashMap::new();
    loop {
        let mut more = false;
        if directory.has_changed().unwrap_or(false) {
            directory.mark_unchanged();
            paces.clear();
        }
        for collector in layer.directory().collectors.clone() {
            let pace = paces.entry(collector.name.clone()).or_insert(Pace { batch: BATCH.0, refused: None });
            // The store logs its own errors, and the next round tries again.
            more |= collector.release_some(&layer, pace).await.unwrap_or(false);
        }
        tokio::select! {
            biased;
            _ = stopping.wait_for(|stop| *stop) => return,
            () = layer.completed.notified() => {}
            () = tokio::time::sleep(if more { Duration::ZERO } else { PERIOD }) => {}
        }
    }
}

impl Layer {
    pub(crate) async fn activity_of_aggregates(&self) -> Result<Activity, Error> {
        for collector in &self.directory().collectors {
            if !self.store().closed_aggregates(collector.name.clone(), 1).await?.is_empty() {
                return Ok(Activity::Delivering);
            }
        }
        Ok(if self.store().aggregates(0, 1).await?.is_empty() { Activity::Idle } else { Activity::Holding })
    }
}

impl Collector {
    /// Tells whether any has left.
    async fn release_some(&self, layer: &Arc<Layer>, pace: &mut Pace) -> Result<bool, Error> {
        if let Some(refused) = &pace.refused
            && !layer.store().would_accept(refused.clone()).await?
        {
            return Ok(false);
        }
        let (closed, mut bytes) = (layer.store().closed_aggregates(self.name.clone(), pace.batch).await?, 0);
        let mut requests = Vec::new();
        for aggregate in &closed {
            let (pieces, heavy) = (layer.store().pieces(aggregate.id).await?, AtomicBool::new(false));
            if pieces.is_empty() {
                continue;
            }
            let call = Call::new(None, None, &heavy);
            let request = call.drive(async {
                call.expect_work(aggregate.bytes as usize).await;
                self.request(layer, aggregate, &pieces)
            });
            requests.extend(request.await.ok().map(|request| (aggregate.id, pieces.len() as i64, request)));
            bytes += aggregate.bytes;
            if bytes > BATCH.1 {
                break;
            }
        }
        let released = requests.into_iter().map(|(id, pieces, request)| self.release(layer, id, pieces, request));
        let results = join_all(released).await;
        let left = results.iter().filter(|result| matches!(result, Ok(true))).count();
        pace.refused = results.into_iter().find_map(Result::err).map(|request| *request);
        pace.batch = if pace.refused.is_some() { left + 1 } else { BATCH.0.min(2 * pace.batch) };
        Ok(left > 0)
    }

    /// Tells whether it has left, or gives back a request for which there is no room.
    async fn release(
        &self,
        layer: &Arc<Layer>,
        id: i64,
        pieces: i64,
        request: NewRequest,
    ) -> Result<bool, Box<NewRequest>> {
        let entries = match layer.store().release(id, pieces, request.clone()).await {
            Ok(Some(Acceptance::New(_, entries))) => entries,
            Ok(Some(Acceptance::Refused(_))) => return Err(Box::new(request)),
            _ => return Ok(false),
        };
        entries.iter().zip(&request.messages).for_each(|(entry, message)| layer.wake(entry.queue, &message.queue));
        if let Some((_, cause)) = request.parked.and_then(|parked| parked.error) {
            let (id, service) = (logged_id(&request.name), &*self.rules.service);
            tracing::warn!(id, service, pieces, cause, "an aggregate has become a dead letter");
        }
        Ok(true)
    }

    /// What is to be stored in an aggregate's place. It fails for a passing lack of memory only.
    fn request(&self, layer: &Layer, aggregate: &Aggregate, pieces: &[Bytes]) -> Result<NewRequest, Error> {
        let directory = layer.directory();
        let policy = directory.policy(&self.rules.service, &self.rules.scope);
        let retention = if policy.retention > 0 { policy.retention } else { DAY };
        let dead = |error: &str, failure: Failure| Some(parked(State::Dead, error, failure.for_log(), failure.clone()));
        let request = match unless_overloaded(self.whole(layer, aggregate, pieces, retention))? {
            Ok(request) if self.rules.collecting.holds_back && !aggregate.complete => {
                let failure = Failure::new(Code::Expired, "the aggregate was not complete within its `timeout`");
                NewRequest { parked: dead("incomplete", failure), ..request }
            }
            Ok(request) => request,
            // Their senders have been told that they are accepted, so each is kept for an operator.
            Err(failure) => {
                let name = format!("aggregate-{}", aggregate.id);
                let messages = pieces.iter().zip(1..).flat_map(|(body, position)| {
                    self.copies(format!("{name}#{position}"), &self.rules.scope, None, body)
                });
                let request = Origin::default().request(retention, messages.collect());
                NewRequest { name, caller: aggregate.caller.clone(), parked: dead("not-joined", failure), ..request }
            }
        };
        // One that even an empty queue has no room for would wait for ever.
        let bounded = NewRequest { capacity: policy.queue.capacity, ..request.clone() };
        Ok(if oversize(&bounded).is_some() { request } else { bounded })
    }

    fn whole(
        &self,
        layer: &Layer,
        aggregate: &Aggregate,
        pieces: &[Bytes],
        retention: i64,
    ) -> Result<NewRequest, Failure> {
        let bounds = layer.bounds();
        let pieces = pieces.iter().map(|body| decode_message(body.clone(), &bounds));
        let pieces = pieces.collect::<Result<Vec<Message>, _>>()?;
        let mut whole = join::join(&pieces, self.rules.collecting.merge.as_ref())?;
        whole.context.set_variable(&"pieces".into(), Scalar::Number(pieces.len() as f64));
        whole.context.set_variable(&"complete".into(), Scalar::Boolean(aggregate.complete));
        let (context, body) = (&whole.context, layer.encode(&whole));
        let messages = self.copies(context.id.to_string(), context.operation_name().unwrap_or(""), context.port, &body);
        Ok(Origin::new(context).request(retention, messages))
    }

    /// A message for each destination.
    fn copies(&self, name: String, operation: &str, port: Option<usize>, body: &Bytes) -> Vec<NewMessage> {
        let (service, scope) = (&self.rules.service, &self.rules.scope);
        let copies = self.rules.to.iter().flat_map(|target| target.endpoint(port)).map(|endpoint| NewMessage {
            queue: QueueName { service: service.clone(), operation: scope.clone(), destination: endpoint.id.clone() },
            name: name.clone(),
            operation: operation.to_owned(),
            body: body.clone(),
            ..NewMessage::default()
        });
        copies.collect()
    }
}
