//! Subscriptions that callers make at run time, and that last for as long as they renew them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};
use url::{Position, Url};
use wsmb_pipeline::{Allowed, Code, Failure, lock, now};
use wsmb_store::{Error, Subscription};

use super::selector::{Selector, Wording};
use super::{Filter, Holder, Lease, Leases, Roll, Subscriber, Way};
use crate::Layer;
use crate::calling::allows;
use crate::layer::not_stored;

/// What a subscriber asked for. It is stored.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Terms {
    pub token: String,
    pub caller: Option<String>,
    pub selector: Option<Wording>,
    pub address: Option<String>,
}

pub(super) fn unknown_subscription() -> Failure {
    Failure::new(Code::UnknownSubscription, "the topic has no such subscription for this caller, or its lease is over")
}

impl Holder {
    fn leases(&self) -> Result<&Leases, Failure> {
        self.leases.as_ref().ok_or_else(|| Failure::new(Code::UnknownOperation, "a queue has no subscriptions"))
    }

    /// Notes, while the configuration is built, who may subscribe through a service. `known` are all its callers.
    pub fn admit<'n>(&self, allowed: &Allowed, known: impl Iterator<Item = &'n str>) {
        let Some(leases) = &self.leases else { return };
        match allowed {
            Allowed::Anyone => lock(&leases.admitted).extend(known.map(|name| Some(name.to_owned())).chain([None])),
            Allowed::Only(names) => lock(&leases.admitted).extend(names.iter().cloned().map(Some)),
        }
    }

    pub(super) async fn subscriptions(&self) -> Result<Arc<Roll>, Failure> {
        // What another node has confirmed to a subscriber must hold here at once.
        if self.leased().is_none() || (self.leases.is_some() && self.layer.store().is_shared()) {
            Box::pin(self.layer.read_subscriptions(Some(self))).await.map_err(not_stored)?;
        }
        Ok(self.leased().unwrap_or_default())
    }

    /// The subscriber that a caller names: by its name in the configuration, or by the token that `subscribe` gave.
    pub(super) async fn named(&self, name: &str, caller: Option<&str>) -> Result<Arc<Subscriber>, Failure> {
        self.subscriptions().await?;
        let found = self.find(|roll| roll.named(name));
        let admits = |allowed: &Vec<String>| allowed.iter().any(|own| Some(own.as_str()) == caller);
        found.filter(|subscriber| subscriber.callers.as_ref().is_none_or(admits)).ok_or_else(unknown_subscription)
    }

    /// The end of a lease that starts now, and is as long as was asked for or as the topic allows.
    pub(super) fn lease_end(&self, wanted: Option<i64>) -> Result<i64, Failure> {
        self.leases().map(|leases| now() + wanted.map_or(leases.longest, |wanted| wanted.min(leases.longest)))
    }

    pub(super) async fn subscribe(&self, terms: &Terms, until: i64) -> Result<(), Failure> {
        let leases = self.leases()?;
        terms.selector.as_ref().map(Selector::new).transpose()?;
        if matches!(leases.way(terms), Way::Barred) {
            return Err(Failure::new(Code::BadReplyAddress, "the address is not one that this topic may push to"));
        }
        let terms = serde_json::to_string(terms).expect("its maps have text keys");
        let seen = leases.changes.load(Relaxed);
        let made = self.layer.store().subscribe(self.name.to_string(), terms, until, leases.most).await;
        let full = || Failure::new(Code::QueueFull, "the topic has as many subscriptions as it allows");
        let made = made.map_err(not_stored)?.ok_or_else(full)?;
        let add = |roll: &mut Arc<Roll>| {
            Arc::make_mut(roll).add(Arc::new(self.leaseholder(leases, &made)));
            self.layer.retire(&made.queue());
        };
        self.follow(seen, add).await
    }

    pub(super) async fn move_lease(&self, subscriber: &Subscriber, until: i64) -> Result<(), Failure> {
        let fixed =
            || Failure::new(Code::UnknownSubscription, "that subscriber is in the configuration, and has no lease");
        let (lease, seen) = (subscriber.lease.as_ref().ok_or_else(fixed)?, self.leases()?.changes.load(Relaxed));
        let runs = self.layer.store().lease(lease.id, until).await;
        runs.map_err(not_stored)?.then_some(()).ok_or_else(unknown_subscription)?;
        match subscriber.runs() && until > now() {
            true => self.follow(seen, |_| lease.until.store(until, Relaxed)).await,
            false => self.layer.read_subscriptions(Some(self)).await.map_err(not_stored),
        }
    }

    /// Takes in a change that this holder made when it had `seen` so many. If the store has had no other since, `change`
    /// saves reading all subscriptions again.
    async fn follow(&self, seen: i64, change: impl FnOnce(&mut Arc<Roll>)) -> Result<(), Failure> {
        let (leases, changes) = (self.leases()?, self.layer.store().subscription_changes().await.map_err(not_stored)?);
        let turn = self.layer.reading_subscriptions.lock().await;
        if changes == seen + 1 && leases.changes.load(Relaxed) == seen {
            change(lock(&leases.running).get_or_insert_default());
            let directory = self.layer.directory();
            let others = directory.holders().filter(|other| other.name != self.name).flat_map(|other| &other.leases);
            for own in others.chain([leases]) {
                let _ = own.changes.compare_exchange(seen, changes, Relaxed, Relaxed);
            }
        }
        drop(turn);
        self.layer.catch_up(changes, Some(self)).await.map_err(not_stored)
    }

    /// Brings the subscribers in line with the store's.
    fn adopt(&self, stored: &[Subscription], changes: i64) {
        let Some(leases) = &self.leases else { return };
        let is_first_reading = leases.changes.swap(changes, Relaxed) < 0;
        let before = self.leased().unwrap_or_default();
        let mut before: HashMap<_, _> = before.iter().filter_map(|old| Some((old.lease.as_ref()?.id, old))).collect();
        let mut running = Vec::new();
        for subscription in stored.iter().filter(|subscription| *subscription.topic == *self.name) {
            // One that another node renewed at the last moment has seemed to be over here, and starts anew.
            let has_lapsed = before.get(&subscription.id).is_some_and(|old| !old.runs());
            let old = before.get(&subscription.id).and_then(|old| old.lease.as_ref());
            old.inspect(|lease| lease.until.store(subscription.until, Relaxed));
            if subscription.until > now() {
                let known = before.remove(&subscription.id).cloned();
                running.push(known.map_or_else(
                    || (Arc::new(self.leaseholder(leases, subscription)), !is_first_reading),
                    |old| (old, has_lapsed),
                ));
            }
        }
        let mut roll = Roll::default();
        running.iter().for_each(|(subscriber, _)| roll.add(subscriber.clone()));
        *lock(&leases.running) = Some(Arc::new(roll));
        // A slot's worker serves one subscription, and ends with it.
        let new = running.iter().filter_map(|(subscriber, is_new)| is_new.then_some(subscriber));
        new.chain(before.into_values()).for_each(|subscriber| self.layer.retire(&subscriber.queue));
    }

    fn leaseholder(&self, leases: &Leases, subscription: &Subscription) -> Subscriber {
        let terms: Terms = serde_json::from_str(&subscription.terms).unwrap_or_default();
        let selector = terms.selector.as_ref().and_then(|wording| Selector::new(wording).ok());
        let filter = selector.map_or(Filter::All, |selector| Filter::Requested(selector, false.into()));
        let subscriber = self.subscriber(&subscription.queue().destination, filter, leases.way(&terms));
        let (id, key) = (subscription.id, format!("{} {}", subscription.id, terms.token));
        let lease = self.layer.kept.keep(&key, || Lease { id, token: terms.token, until: AtomicI64::default() });
        lease.until.store(subscription.until, Relaxed);
        // A slot is used again, and what is known of one subscription's messages is not true of the next one's.
        let consumers = self.layer.kept.keep(&key, Default::default);
        Subscriber { callers: terms.caller.map(|caller| vec![caller]), lease: Some(lease), consumers, ..subscriber }
    }
}

impl Leases {
    fn way(&self, terms: &Terms) -> Way {
        let Some(address) = &terms.address else { return Way::Pull };
        // One who pulls is checked at each call.
        let is_admitted = lock(&self.admitted).contains(&terms.caller);
        let Some(url) = Url::parse(address).ok().filter(|_| is_admitted) else { return Way::Barred };
        let allowed = self.callbacks.iter().find(|allowed| allows(allowed, &url));
        let target = url[Position::BeforePath..Position::AfterQuery].into();
        allowed.map_or(Way::Barred, |allowed| Way::Push(allowed.clone(), Some(target)))
    }
}

impl Layer {
    /// Tells every topic its subscriptions, if they have changed. `asking` may be of a configuration that is draining.
    pub(crate) async fn read_subscriptions(&self, asking: Option<&Holder>) -> Result<(), Error> {
        self.catch_up(self.store().subscription_changes().await?, asking).await
    }

    async fn catch_up(&self, changes: i64, asking: Option<&Holder>) -> Result<(), Error> {
        let _turn = self.reading_subscriptions.lock().await;
        let directory = self.directory();
        let holders = directory.holders().map(Arc::as_ref).chain(asking);
        let is_behind =
            |holder: &&Holder| holder.leases.as_ref().is_some_and(|own| own.changes.load(Relaxed) < changes);
        let behind: Vec<_> = holders.filter(is_behind).collect();
        if !behind.is_empty() {
            let stored = self.store().subscriptions().await?;
            behind.into_iter().for_each(|holder| holder.adopt(&stored, changes));
        }
        Ok(())
    }
}
