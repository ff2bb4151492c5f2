//! `dedupe` without `queue`: the call sends its own messages, and the store only records it.

use std::sync::Arc;
use std::time::Duration;

use wsmb_pipeline::{Call, Code, Delivery, Failure, Outcome, Prepared, Sender, gather};
use wsmb_store::{Entry, NewRequest, Settlement, State};

use crate::judge::{Judged, judge};
use crate::layer::{not_stored, persist};
use crate::{Layer, Policy, Reliable};

/// The caller gets its outcome after this, even if the store cannot record it yet.
const RECORDING: Duration = Duration::from_secs(2);

pub(crate) async fn run(
    reliable: &Reliable,
    entries: Vec<Entry>,
    prepared: Prepared,
    call: &Call<'_>,
) -> Result<Outcome, Failure> {
    let (call, split) = (&call.detached(), prepared.split);
    let send = |index: usize, delivery, in_time| attempt(reliable, &entries[index], delivery, in_time, call);
    let mut results = reliable.direct.each(prepared.deliveries, split, send).await;
    if !split && results.len() == 1 { results.remove(0).result } else { gather(results, call).await }
}

async fn attempt(
    reliable: &Reliable,
    reserved: &Entry,
    delivery: Delivery,
    in_time: Result<(), Failure>,
    call: &Call<'_>,
) -> Result<Outcome, Failure> {
    let (layer, Delivery { endpoint, message, .. }) = (&reliable.layer, delivery);
    let (service, idempotent) = (
        message.context.service.clone().unwrap_or_default(),
        endpoint.idempotent || message.context.idempotent || endpoint.channel.hands_over(&message.context),
    );
    let fence = fastrand::i64(1..);
    let (mut entry, mut in_limbo) = (reserved.clone(), false);
    let result = async {
        in_time?;
        let _permit = endpoint.admit(&message).await?;
        match layer.store().begin(reserved.id, fence).await {
            Ok(Some(begun)) => entry = begun,
            Ok(None) => {
                return Err(Failure::new(
                    Code::StoreUnavailable,
                    "another node has taken the message over; send it again",
                ));
            }
            Err(error) => {
                in_limbo = true;
                return Err(not_stored(wsmb_store::Error { uncertain: false, ..error }));
            }
        }
        endpoint.attempt(message, &call.for_stored(reserved.request, reserved.position), Sender::Caller).await
    };
    let result = result.await;
    let Judged { settlement, result } = judge(result, &entry, &reliable.policy, idempotent);
    let owner = layer.clone();
    let recorded = layer.tasks.spawn(async move {
        // Whether or not the first `begin` got through, the same fence gives the entry as it now is.
        let entry =
            if in_limbo { persist(|| owner.store().begin(entry.id, fence)).await.unwrap_or(entry) } else { entry };
        owner.settle(&entry, settlement, &service).await;
    });
    let _ = tokio::time::timeout(RECORDING, recorded).await;
    result
}

/// For a request whose acceptance is in doubt, and that is not going to be sent: if it was stored after all, its
/// duplicates must not wait for it.
pub(crate) fn abandon(layer: &Arc<Layer>, new: &NewRequest) {
    let (owner, secret, Some(hash)) = (layer.clone(), new.secret, new.key.as_ref().map(|key| key.hash)) else { return };
    layer.tasks.spawn(async move {
        persist(|| owner.store().barrier()).await;
        let Some(id) = persist(|| owner.store().holder(hash)).await else { return };
        give_up_reserved(&owner, id, Some(&secret)).await;
    });
}

/// Likewise, for a resend that may have put new messages in the request.
pub(crate) fn abandon_resend(layer: &Arc<Layer>, request: i64) {
    let owner = layer.clone();
    layer.tasks.spawn(async move {
        persist(|| owner.store().barrier()).await;
        give_up_reserved(&owner, request, None).await;
    });
}

async fn give_up_reserved(layer: &Layer, request: i64, secret: Option<&[u8]>) {
    let request = persist(|| layer.store().request(request, true)).await;
    let messages =
        request.iter().filter(|own| secret.is_none_or(|secret| own.secret == secret)).flat_map(|own| &own.messages);
    for entry in messages.filter(|entry| entry.state == State::Reserved) {
        layer.settle(entry, never_sent(entry), "").await;
    }
}

/// For a reserved message whose call has ended without it.
pub(crate) fn never_sent(entry: &Entry) -> Settlement {
    let failure =
        Failure::new(Code::StoreUnavailable, "the bus was interrupted before it sent the message; send it again");
    judge(Err(failure), entry, &Policy::default(), false).settlement
}
