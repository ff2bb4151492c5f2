//! What is stuck, why, and what holds each key.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wsmb_pipeline::guard::Circuit;
use wsmb_store::QueueName;

use super::view::reference;
use super::{Error, Operator, Selection, timestamp};
use crate::Layer;
use crate::directory::Route;
use crate::held::Holder;

/// Of each kind of held key, so many are named.
const KEYS: usize = 1000;

impl Layer {
    /// Why a queue starts no attempt, if that is so.
    pub(crate) fn halt(&self, queue: &QueueName) -> Option<&'static str> {
        match self.directory().route(queue) {
            Some(route) if self.lacks_node(&route.owner) => Some("no-node"),
            Some(route) => self.suspension(&route).or((route.circuit() != Circuit::Closed).then_some("breaker")),
            None if self.directory().is_pulled(queue) => {
                self.is_paused(&queue.service, Holder::label(queue)).then_some("paused")
            }
            None if self.directory().service(&queue.service).is_some()
                || crate::directory::is_procedure(&queue.service)
                || self.directory().holder(&queue.service).is_some() =>
            {
                Some("unknown-destination")
            }
            None => Some("unknown-service"),
        }
    }

    /// Whether an operator or the schedule holds a queue back.
    pub(crate) fn suspension(&self, route: &Route) -> Option<&'static str> {
        let windows = &route.policy.queue.windows;
        if self.is_paused(&route.owner, &route.label) {
            return Some("paused");
        }
        (!windows.is_empty() && !windows.iter().any(|window| window.is_open(jiff::Timestamp::now())))
            .then_some("schedule")
    }
}

impl Operator<'_> {
    pub async fn summary(&self, selection: &Selection) -> Result<Value, Error> {
        let store = self.0.store();
        let (depths, trouble, held) = (store.depths().await?, store.trouble(KEYS).await?, store.held_keys().await?);
        let queues = self.queues().await?;
        self.check_names(selection, &queues)?;
        let wanted = |service: &str| selection.service.as_ref().is_none_or(|wanted| wanted == service);
        let place = |queue: i64| queues.get(&queue).filter(|(name, _)| wanted(&name.service));

        let mut rows: BTreeMap<_, (BTreeMap<&str, i64>, i64)> = BTreeMap::new();
        for (depth, (name, label)) in depths.iter().filter_map(|depth| Some((depth, place(depth.queue)?))) {
            let (counts, oldest) =
                rows.entry((&name.service, label, self.0.halt(name))).or_insert((BTreeMap::new(), i64::MAX));
            *counts.entry(depth.state.name()).or_default() += depth.messages;
            *oldest = depth.oldest.min(*oldest);
        }
        let rows = rows.into_iter().map(|((service, destination, halted), (counts, oldest))| {
            json!({ "service": service, "destination": destination, "place": self.0.place_of(service), "messages": counts, "oldest": timestamp(oldest), "halted": halted })
        });

        let mut causes = Vec::new();
        for cause in trouble.causes.into_iter().filter(|cause| place(cause.example.queue).is_some()) {
            causes.extend(self.by_reason(cause).await?);
        }
        causes.sort_by_key(|(cause, _)| -cause.messages);
        let causes = causes.iter().filter_map(|(cause, reason)| {
            let (example, (name, label)) = (&cause.example, place(cause.example.queue)?);
            Some(json!({
                "messages": cause.messages, "state": example.state.name(), "service": name.service, "destination": label,
                "error": example.error, "cause": example.cause, "oldest": timestamp(example.accepted_at), "example": reference(example.id),
                "reason": reason,
            }))
        });
        let holds = trouble.holds.iter().filter_map(|hold| {
            let (head, (name, _)) = (&hold.head, place(hold.head.queue)?);
            let by = json!({ "id": head.name, "ref": reference(head.id), "state": head.state.name(), "error": head.error });
            Some(json!({ "service": name.service, "key": head.order_key, "waiting": hold.waiting, "since": timestamp(head.changed_at), "message": by }))
        });
        let mut gaps = Vec::new();
        for gap in trouble.gaps.iter().filter(|gap| wanted(&gap.service)) {
            let awaited = self.awaited(gap).await?;
            gaps.push(json!({ "service": gap.service, "key": gap.key, "waiting": gap.waiting, "since": timestamp(gap.since), "awaited": awaited }));
        }
        Ok(json!({
            "queues": rows.collect::<Value>(),
            "causes": causes.collect::<Value>(),
            "held_keys": held.iter().flatten().filter(|(service, _)| wanted(service)).map(|(_, keys)| keys).sum::<i64>(),
            "keys": holds.chain(gaps).collect::<Value>(),
            "pauses": self.pauses().await?,
        }))
    }

    pub(super) async fn pauses(&self) -> Result<Value, Error> {
        let named = |name: String| Some(name).filter(|name| !name.is_empty());
        let pauses = self.0.store().pauses().await?.into_iter();
        Ok(pauses
            .map(|(service, destination)| json!({ "service": named(service), "destination": named(destination) }))
            .collect())
    }
}
