//! What is done at the start and then on a timer: orphans, expiry, gaps, retention, and work that others have added.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use wsmb_pipeline::logged_id;
use wsmb_store::{Entry, Error, QueueName, State};

use crate::judge::{in_doubt, judge};
use crate::record::decode_context;
use crate::{Layer, direct};

const PERIOD: Duration = Duration::from_millis(500);
/// Rows to a command, so that a large sweep holds up no caller for long.
const BATCH: usize = 200;
/// After this many milliseconds no node still adds to a subscription that has ended, and its slot can be used again.
const GRACE: i64 = 60_000;

pub(crate) async fn run(layer: Arc<Layer>) {
    let (mut stopping, mut directory) = (layer.stopping.subscribe(), layer.directory.subscribe());
    loop {
        let more = sweep(&layer).await.unwrap_or(false);
        tokio::select! {
            biased;
            _ = stopping.wait_for(|stop| *stop) => return,
            _ = directory.changed() => {}
            () = layer.stirred.notified() => {}
            () = tokio::time::sleep(if more { Duration::ZERO } else { PERIOD }) => {}
        }
        catch_up(&layer).await;
    }
}

/// Takes in what happened without this node: its own last run, other nodes, and operators.
pub(crate) async fn catch_up(layer: &Arc<Layer>) {
    layer.set_clock();
    // The store logs its own errors, and the next round tries again.
    let _ = layer.read_subscriptions(None).await;
    let _ = adopt_orphans(layer).await;
    let _ = wake_workers(layer).await;
}

async fn queues(layer: &Layer) -> Result<HashMap<i64, QueueName>, Error> {
    Ok(layer.store().queues().await?.into_iter().collect())
}

pub(crate) async fn wake_workers(layer: &Arc<Layer>) -> Result<(), Error> {
    layer.read_pauses().await?;
    let depths = layer.store().depths().await?;
    let queues = if depths.is_empty() { HashMap::new() } else { queues(layer).await? };
    let waiting = depths.iter().filter(|depth| depth.state.is_pending() && depth.state != State::Reserved);
    let waiting = waiting.filter_map(|depth| queues.get_key_value(&depth.queue));
    layer.note_stranded(waiting.clone().map(|(_, name)| name));
    for (queue, name) in waiting {
        wake_queue(layer, *queue, name);
    }
    layer.owed.notify_one();
    Ok(())
}

/// Tells its consumers or its worker that there may be something for them.
pub(crate) fn wake_queue(layer: &Arc<Layer>, queue: i64, name: &QueueName) {
    match layer.directory().puller(name) {
        Some(subscriber) => subscriber.announce(),
        None => layer.wake(queue, name),
    }
}

async fn adopt_orphans(layer: &Arc<Layer>) -> Result<(), Error> {
    let orphans = layer.store().adopt_orphans().await?;
    if orphans.is_empty() {
        return Ok(());
    }
    let (queues, directory) = (queues(layer).await?, layer.directory());
    let mut settled = Vec::new();
    for (entry, name) in orphans.iter().filter_map(|entry| Some((entry, queues.get(&entry.queue)?))) {
        let settlement = if entry.state == State::Sending {
            let idempotent = may_repeat(layer, entry, name).await?;
            let why = match layer.store().is_shared() {
                true => "its node stopped or fell silent during the attempt",
                false => "the bus stopped during the attempt",
            };
            let policy = directory.policy(&name.service, &name.operation);
            let mut settlement = judge(Err(in_doubt(why)), entry, policy, idempotent).settlement;
            settlement.error = Some(("interrupted".into(), why.into()));
            layer.note_attempt(&name.service, &directory.label(name), entry, &settlement, None);
            settlement
        } else {
            direct::never_sent(entry)
        };
        settled
            .push(async { layer.store().settle(entry, settlement).await.map(|_| layer.waiting.tell(entry.request)) });
    }
    futures_util::future::try_join_all(settled).await.map(drop)
}

/// Whether an attempt that was cut short can safely be made again.
async fn may_repeat(layer: &Layer, entry: &Entry, queue: &QueueName) -> Result<bool, Error> {
    let Some(route) = layer.directory().route(queue) else { return Ok(false) };
    let context = layer.store().details(entry.id).await?.body.and_then(|body| decode_context(body).ok());
    Ok(route.is_idempotent(entry) || context.is_some_and(|context| route.endpoint.channel.hands_over(&context)))
}

/// Tells whether there is more to do at once.
async fn sweep(layer: &Layer) -> Result<bool, Error> {
    let store = layer.store();
    let (expired, skipped, purged, forgotten, cleared, unclaimed) = tokio::try_join!(
        store.expire(BATCH),
        store.skip_gaps(BATCH),
        store.purge(BATCH),
        store.forget_marks(5 * BATCH),
        store.clear_away(GRACE, BATCH),
        store.forget_parked(BATCH)
    )?;
    let mut unwanted = Vec::new();
    let queues = if expired.is_empty() { HashMap::new() } else { queues(layer).await? };
    for (entry, name) in expired.iter().filter_map(|entry| Some((entry, queues.get(&entry.queue)?))) {
        let (id, service) = (logged_id(&entry.name), &*name.service);
        layer.meters.expired.with_label_values(&[service]).inc();
        if layer.directory().holder(service).is_some_and(|holder| holder.drops_expired) {
            unwanted.push(entry.clone());
        } else {
            tracing::warn!(id, service, attempts = entry.attempts, "expired");
        }
        layer.waiting.tell(entry.request);
        layer.wake_service(service);
    }
    if !unwanted.is_empty() {
        store.resolve(unwanted, State::Dropped, None).await?;
    }
    for (service, number) in &skipped {
        layer.meters.skipped.with_label_values(&[service]).inc();
        tracing::warn!(service, number, "gave up on a missing sequence number");
        layer.wake_service(service);
    }
    Ok([expired.len(), skipped.len(), purged, forgotten / 5, cleared, unclaimed]
        .into_iter()
        .any(|count| count >= BATCH))
}
