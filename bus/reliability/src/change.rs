//! What a configuration that is about to take over would do to that which is stored.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use wsmb_pipeline::{Expression, lock};
use wsmb_store::{Error, QueueName};

use crate::directory::Listing;
use crate::placement::is_intake;
use crate::{Directory, Layer, Policy, url_of};

#[derive(Default)]
pub struct Consequences {
    /// Messages could be repeated or overtaken.
    pub hazards: BTreeSet<String>,
    /// Backlogs that will wait, or go elsewhere.
    pub warnings: Vec<String>,
}

pub(crate) struct Stored {
    pub name: QueueName,
    pub unresolved: i64,
}

fn source(key: &Option<Expression>) -> Option<&str> {
    key.as_ref().map(Expression::source)
}

/// Why new messages would not queue behind those that were stored under `old`.
fn loses_order(old: &Policy, new: &Policy) -> Option<&'static str> {
    match (old.order.as_ref()?, &new.order) {
        (_, None) => Some("loses its `order`"),
        (old, Some(new)) => (source(&old.key) != source(&new.key)).then_some("gets another `order` key"),
    }
}

/// Why a resend would not have the key that its request got under `old`.
fn loses_keys(old: &Policy, new: &Policy, callers_change: bool) -> Option<&'static str> {
    match (old.dedupe.as_ref()?, &new.dedupe) {
        (_, None) => Some("loses its `dedupe`"),
        (old, Some(new)) if source(&old.key) != source(&new.key) => Some("gets another `dedupe` key"),
        _ => callers_change.then_some("gains or loses its `callers`"),
    }
}

fn fate(Stored { name, unresolved }: &Stored, now: &Directory, next: &Directory) -> Option<String> {
    let backlog = format!("the backlog of `{}` for {} ({unresolved} stored)", name.service, now.label(name));
    match (now.route(name), next.route(name)) {
        (Some(old), Some(new)) if url_of(&old.endpoint) != url_of(&new.endpoint) => {
            Some(format!("{backlog} now goes to {}", new.endpoint.description))
        }
        // A subscription's queue goes with its lease, and the new topic has yet to read those.
        (_, None) if !next.is_pulled(name) && !name.destination.starts_with('#') => {
            Some(format!("{backlog} waits, since the configuration no longer has its destination"))
        }
        _ => None,
    }
}

impl Layer {
    /// The directory of the last build, if there is a store for it to bear on.
    pub(crate) fn next(&self) -> Option<Arc<Directory>> {
        lock(&self.next).upgrade().filter(|_| self.has_store())
    }

    pub(crate) async fn stored(&self) -> Result<Vec<Stored>, Error> {
        let mut counts = HashMap::<_, i64>::new();
        for depth in self.store().depths().await? {
            *counts.entry(depth.queue).or_default() += depth.messages;
        }
        let queues = self.store().queues().await?.into_iter();
        Ok(queues.map(|(id, name)| Stored { name, unresolved: counts.get(&id).copied().unwrap_or(0) }).collect())
    }

    /// Those of the last build. `renamed` has the service that takes the requests of each that is gone.
    pub async fn consequences(self: &Arc<Self>, renamed: &HashMap<&str, &str>) -> Result<Consequences, Error> {
        let Some(next) = self.next() else { return Ok(Consequences::default()) };
        let (now, mut backlogs, mut hazards) = (self.directory(), self.stored().await?, BTreeSet::new());
        backlogs.retain(|own| own.unresolved > 0);
        for old in now.listings() {
            let service = &*old.service.name;
            let [order, keys] = match (next.listing(service), renamed.get(service)) {
                (Some(new), _) => losses(old, new, &backlogs).map(|why| why.map(str::to_owned)),
                (None, Some(heir)) => {
                    let is_ordered = |own: &Stored| now.policy(service, &own.name.operation).order.is_some();
                    let has_order = backlogs.iter().any(|own| *own.name.service == *service && is_ordered(own));
                    [has_order, !old.policies.is_empty()].map(|loses| loses.then(|| format!("gives way to `{heir}`")))
                }
                (None, None) => continue,
            };
            let waits_in_order = |own: &Stored| {
                *own.name.service == *service
                    && is_intake(&own.name.destination)
                    && now.policy(service, &own.name.operation).keeps_arrival_order()
            };
            let loses_place = now.place_of(service).is_some() && next.place_of(service).is_none();
            let order =
                order.or((loses_place && backlogs.iter().any(waits_in_order)).then(|| "loses its `place`".into()));
            hazards.extend(order.map(|why| format!("`{service}` {why}, so new messages could overtake its backlog")));
            if let Some(why) = keys
                && self.store().has_live_keys(service.to_owned()).await?
            {
                hazards
                    .insert(format!("`{service}` {why}, so a resend of a recent request would be carried out again"));
            }
        }
        let stranded = crate::tasks::losses(self, &next).await?;
        Ok(Consequences {
            hazards,
            warnings: backlogs.iter().filter_map(|own| fate(own, &now, &next)).chain(stranded).collect(),
        })
    }
}

/// Why a service would lose the order of a backlog, and why its dedupe keys.
fn losses(old: &Listing, new: &Listing, backlogs: &[Stored]) -> [Option<&'static str>; 2] {
    let callers_change = old.service.admission.gate.is_some() != new.service.admission.gate.is_some();
    let (plain, mut order, mut keys) = (Policy::default(), None, None);
    for operation in old.policies.keys().chain(new.policies.keys()) {
        let Some((scope, before)) = old.policy(operation) else { continue };
        let after = new.policy(operation).map_or(&plain, |(_, policy)| policy);
        let has_backlog =
            backlogs.iter().any(|own| own.name.service == old.service.name && *own.name.operation == *scope);
        order = order.or(loses_order(before, after).filter(|_| has_backlog));
        keys = keys.or(loses_keys(before, after, callers_change));
    }
    [order, keys]
}

impl Listing {
    /// An operation's policy, with the name that it is kept under.
    fn policy(&self, operation: &str) -> Option<(&str, &Policy)> {
        let (scope, policy) = self.policies.get_key_value(operation).or(self.policies.get_key_value(""))?;
        Some((scope, policy))
    }
}
