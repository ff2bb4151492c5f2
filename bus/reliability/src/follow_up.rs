//! What a request owes once all its messages have ended: a callback, a reply to a broker, or the report on a batch.
//! The store notes the debt in the transaction that ends the request, and clears it in the one that queues the
//! follow-up.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use wsmb_pipeline::{Call, Context, Message, PartResult};
use wsmb_soap::Payload;
use wsmb_store::{Entry, Error, NewMessage, NewRequest, PROGRESS, QueueName, RELAY_BITS, State};
use wsmb_xml::escape_attribute;

use crate::record::Origin;
use crate::{Layer, callback};

/// The bits of a request's `wants`. They are stored.
pub(crate) const CALLBACK: i64 = 1;
pub(crate) const REPORT: i64 = 2;

/// What follow-ups have in place of an operation. No contract can use these names.
const CALLBACK_OPERATION: &str = "(callback)";
const REPORT_OPERATION: &str = "(report)";
pub(crate) const REPLY_OPERATION: &str = "(reply)";
/// A reply that tells of a dead message.
pub(crate) const FAULT_OPERATION: &str = "(fault)";

/// Whether a stored message has one of the bus's own names in place of an operation.
pub(crate) fn is_own(operation: &str) -> bool {
    operation.starts_with('(')
}

const REPORT_NAMESPACE: &str = "urn:wsmb:report";
const BATCH: usize = 256;

pub(crate) async fn run(layer: Arc<Layer>) {
    let mut stopping = layer.stopping.subscribe();
    loop {
        tokio::select! {
            _ = stopping.wait_for(|stop| *stop) => return,
            () = layer.owed.notified() => {}
        }
        let (mut after, is_own) = (0, layer.own_debts());
        while let Ok(owing) = layer.store().owing(after, BATCH).await
            && let Some(&last) = owing.last()
        {
            // What fails stays owed, and is tried again at the next round of upkeep.
            let owing: Vec<_> = owing.into_iter().filter(&is_own).collect();
            stream::iter(owing).for_each_concurrent(32, async |id| drop(pay(&layer, id).await)).await;
            after = last;
        }
        // Every delivery wakes this task, and most owe nothing.
        if after == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

async fn pay(layer: &Arc<Layer>, id: i64) -> Result<(), Error> {
    let Some(request) = layer.store().request(id, false).await? else { return Ok(()) };
    let Ok(origin) = Origin::decode(&request.context) else { return Ok(()) };
    if request.owes & PROGRESS != 0 {
        Box::pin(layer.tell_progress(&request, &origin)).await?;
    }
    if request.open || request.owes & !RELAY_BITS == 0 || crate::tasks::pay(layer, &request).await {
        return Ok(());
    }
    let (context, heavy) = (origin.context(), AtomicBool::new(false));
    // If the service has been removed, the debt waits for its return, like its messages.
    let Some(service) = context.service.clone().filter(|name| layer.directory().service(name).is_some()) else {
        return Ok(());
    };
    let policy = layer.directory().policy(&service, context.operation.as_deref().unwrap_or("")).clone();
    let learner = layer.lookout.learner();
    let call = Call::new(None, None, &heavy).watched(Some(&learner));

    let mut messages = Vec::new();
    if let Some(to) = origin.answer_to.as_ref().filter(|_| request.owes & CALLBACK != 0) {
        let result = call.drive(layer.outcome(&request, &call)).await?;
        if let Some((service, result, context)) = call.drive(layer.hand_out(result, origin.context(), &call)).await? {
            let mut reply = call.drive(service.answer(result, context, &layer.bounds(), &call)).await;
            to.address(&mut reply);
            let is_dead = request.messages.iter().any(|entry| entry.state == State::Dead || entry.is_stuck_later());
            messages.push((if is_dead { FAULT_OPERATION } else { REPLY_OPERATION }, to.destination.clone(), reply));
        }
    }
    if request.owes & CALLBACK != 0 && (origin.reply_to.is_some() || origin.fault_to.is_some()) {
        let result = call.drive(layer.outcome(&request, &call)).await?;
        let made = call.drive(callback::make(layer, result, &origin, &call)).await?;
        messages.extend(made.map(|(destination, message)| (CALLBACK_OPERATION, destination, message)));
    }
    if request.owes & REPORT != 0 {
        let report = report(layer, &layer.results(&request, &call).await?, &context);
        messages.extend(policy.queue.report.iter().map(|to| (REPORT_OPERATION, to.id.clone(), report.clone())));
    }
    let follow_ups: Vec<_> = messages
        .into_iter()
        .map(|(operation, destination, mut message)| {
            message.context.secrets = learner.secrets().cloned();
            let queue = QueueName { service: service.clone(), operation: operation.into(), destination };
            follow_up(layer, Some(id).filter(|_| operation == FAULT_OPERATION), queue, &message, policy.retention)
        })
        .collect();
    let queues: Vec<_> = follow_ups.iter().map(|new| new.messages[0].queue.clone()).collect();
    // A retry by an operator can end the request again. The caller then hears the new outcome; a batch reports once.
    let entries = layer.store().pay(id, request.revision, CALLBACK | RELAY_BITS, follow_ups).await?;
    entries.iter().zip(&queues).for_each(|(entry, queue)| layer.wake(entry.queue, queue));
    Ok(())
}

/// `tells_of` is the request whose dead messages are resolved once this one is delivered.
pub(crate) fn follow_up(
    layer: &Layer,
    tells_of: Option<i64>,
    queue: QueueName,
    message: &Message,
    retention: i64,
) -> NewRequest {
    let (name, operation) = (message.context.id.to_string(), queue.operation.to_string());
    let body = layer.encode(message);
    let mut origin = Origin::new(&message.context);
    origin.tells_of = tells_of;
    let message = NewMessage { queue, name, operation, body, ..NewMessage::default() };
    origin.request(retention, vec![message])
}

/// For a fault that has reached its caller's queue.
pub(crate) async fn told(layer: &Arc<Layer>, fault: &Entry, service: &str) -> Option<()> {
    let about = Origin::decode(&layer.store().request(fault.request, false).await.ok()??.context).ok()?.tells_of?;
    layer.told(&layer.store().request(about, false).await.ok()??, service).await;
    Some(())
}

fn report(layer: &Layer, results: &[PartResult], batch: &Context) -> Message {
    let [id, service, operation] = [Some(&*batch.id), batch.service.as_deref(), batch.operation_name()]
        .map(|text| escape_attribute(text.unwrap_or("")));
    let (parts, failed) = (results.len(), results.iter().filter(|part| !part.succeeded()).count());
    let envelope = format!(
        "<soap:Envelope xmlns:soap=\"{}\"><soap:Body><report xmlns=\"{REPORT_NAMESPACE}\" id=\"{id}\" service=\"{service}\" \
         operation=\"{operation}\" parts=\"{parts}\" failed=\"{failed}\">{}</report></soap:Body></soap:Envelope>\n",
        batch.version.namespace(),
        PartResult::markup(results),
    );
    outgoing(layer, Payload::new(batch.version, envelope), batch, REPORT_NAMESPACE)
}

/// A request of the bus's own, about the request of `about`.
pub(crate) fn outgoing(layer: &Layer, payload: Payload, about: &Context, action: &str) -> Message {
    let context = Context {
        id: about.id.clone(),
        service: about.service.clone(),
        caller: about.caller.clone(),
        version: about.version,
        trace: about.trace,
        one_way: true,
        ..Context::default()
    };
    Message::own_request(payload, context, action, &layer.bounds())
}
