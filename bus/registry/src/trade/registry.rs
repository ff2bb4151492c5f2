//! All markets, kept in step with the store. It outlasts configurations.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use wsmb_pipeline::{Background, Code, Failure, lock, now};
use wsmb_store::{Error, Lender, News, Record, Store};

use super::records::{FENCE, Records, Sort, View, parse_name};
use super::session::Sessions;
use super::{Market, Rules};
use crate::Meters;

const TICK: Duration = Duration::from_millis(500);
const SWEEP: Duration = Duration::from_secs(10);
const PAGE: usize = 1000;
/// A node that is out of touch for longer than this has to read all records again.
const TOMBSTONES: i64 = 3600 * 1000;

pub struct Registry {
    /// Tells this bus from the others that it is linked to.
    pub(super) id: String,
    /// In a cluster, it stands in for that.
    pub(super) cluster_id: OnceLock<String>,
    markets: Mutex<BTreeMap<Arc<str>, Arc<Market>>>,
    /// Whoever changes a market holds this.
    records: Mutex<Records>,
    read: tokio::sync::Mutex<Read>,
    /// The last that was read.
    pub(super) version: AtomicI64,
    /// Held for a change at the fence, so that those of one node take turns rather than try again.
    turn: tokio::sync::Mutex<()>,
    is_loaded: AtomicBool,
    pub(super) lender: OnceLock<Arc<dyn Lender>>,
    pub(super) sessions: Sessions,
}

/// When the records were last read.
#[derive(Default)]
pub(super) struct Read {
    at: i64,
    pub begun: Option<Instant>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            id: format!("{:016x}", fastrand::u64(..)),
            cluster_id: OnceLock::new(),
            markets: Mutex::default(),
            records: Mutex::default(),
            read: tokio::sync::Mutex::default(),
            version: AtomicI64::new(0),
            turn: tokio::sync::Mutex::default(),
            is_loaded: AtomicBool::new(false),
            lender: OnceLock::new(),
            sessions: Sessions::default(),
        }
    }
}

impl Registry {
    /// Puts a configuration in force. It comes with a `lender` if anything can be stored under it.
    pub fn adopt(&self, rules: Vec<Rules>, lender: Option<Arc<dyn Lender>>, meters: &Meters) {
        if lender.is_some_and(|lender| self.lender.set(lender).is_ok()) {
            self.is_loaded.store(false, Release);
        }
        let records = lock(&self.records);
        let markets = rules.into_iter().map(|rules| {
            let name = rules.name.clone();
            let market = Market::new(rules, records.of(&name), self.market(&name).as_deref(), meters);
            for (offer, _) in records.of(&name).names(Sort::Reservations) {
                market.follow(Sort::Reservations, offer, records.of(&name));
            }
            (name, Arc::new(market))
        });
        let markets = markets.collect();
        *lock(&self.markets) = markets;
    }

    pub(super) fn market(&self, name: &str) -> Option<Arc<Market>> {
        lock(&self.markets).get(name).cloned()
    }

    pub(super) fn markets(&self) -> Vec<Arc<Market>> {
        lock(&self.markets).values().cloned().collect()
    }

    pub(super) fn records(&self) -> MutexGuard<'_, Records> {
        lock(&self.records)
    }

    pub(super) fn store(&self) -> Option<&Store> {
        self.lender.get()?.store()
    }

    /// A market, once it has all that was stored before the bus started. Until then an ex-member would be let in.
    pub(super) async fn open(&self, name: &str) -> Result<Option<Arc<Market>>, Failure> {
        if !self.is_loaded.load(Acquire) {
            Box::pin(self.catch_up(|_| self.is_loaded.load(Acquire))).await.map_err(unavailable)?;
        }
        Ok(self.market(name))
    }

    /// Reads and applies the records that have changed, unless the last reading `will_do`.
    pub(super) async fn catch_up(&self, will_do: impl FnOnce(&Read) -> bool) -> Result<(), Error> {
        let mut read = self.read.lock().await;
        if let Some(store) = self.store().filter(|_| !will_do(&read)) {
            self.adopt_identity().await?;
            let (afresh, known, begun) = (now() - read.at > TOMBSTONES / 2, self.version.load(Acquire), Instant::now());
            let mut changes = store.records_after(if afresh { 0 } else { known }, PAGE).await?;
            while let Some(last) = changes.last().filter(|_| changes.len() % PAGE == 0).map(|last| last.version) {
                match store.records_after(last, PAGE).await? {
                    more if more.is_empty() => break,
                    more => changes.extend(more),
                }
            }
            let version = changes.last().map_or(known, |last| last.version);
            self.apply(changes, afresh);
            self.version.store(version, Release);
            *read = Read { at: now(), begun: Some(begun) };
        }
        self.is_loaded.store(true, Release);
        Ok(())
    }

    /// `is_all` says that any other record has been removed.
    fn apply(&self, changes: Vec<Record>, is_all: bool) {
        let mut records = self.records();
        let mut names: Vec<String> =
            if is_all { std::mem::take(&mut records.0).into_keys().collect() } else { Vec::new() };
        for record in changes {
            names.push(record.name.clone());
            match record.body {
                Some(_) => records.0.insert(record.name.clone(), record),
                None => records.0.remove(&record.name),
            };
        }
        self.follow(&names, &records);
    }

    pub(super) fn follow(&self, names: &[String], records: &Records) {
        let mut held = Vec::<Arc<Market>>::new();
        let mut changed: Vec<_> = names.iter().filter_map(|name| parse_name(name)).collect();
        // An offer counts only while its member is in.
        changed.sort_by_key(|(_, sort, _)| *sort != Sort::Member);
        for (market, sort, name) in changed {
            let Some(market) = self.market(market) else { continue };
            market.follow(sort, name, records.of(&market.rules.name));
            if matches!(sort, Sort::Reservations | Sort::Member) && !held.iter().any(|own| Arc::ptr_eq(own, &market)) {
                held.push(market);
            }
        }
        held.iter().for_each(|market| market.hold_reservations());
    }

    /// Stores the changes that `decide` makes of a market's records, and returns once they are in force. If another
    /// got there first, it decides again.
    pub(super) async fn change<T, E: From<Failure>>(
        &self,
        market: &Market,
        decide: impl Fn(View<'_>) -> Result<(Vec<Record>, T), E>,
    ) -> Result<T, E> {
        let mut turn = None;
        loop {
            let (changes, result) = decide(self.records().of(&market.rules.name))?;
            if turn.is_none() && changes.iter().any(|change| change.name == FENCE) {
                turn = Some(self.turn.lock().await);
                continue;
            }
            let store = self.store().ok_or_else(|| Failure::new(Code::StoreUnavailable, "the bus has no store"))?;
            let version = store.put_records(changes).await.map_err(unavailable)?;
            self.catch_up(|_| version.is_some_and(|own| own <= self.version.load(Acquire)))
                .await
                .map_err(unavailable)?;
            if version.is_some() {
                return Ok(result);
            }
        }
    }

    fn end_lapsed(&self) {
        let (mut records, now) = (self.records(), now());
        let lapsed = records.0.extract_if(.., |_, record| record.until <= now).map(|(name, _)| name);
        let lapsed: Vec<String> = lapsed.collect();
        for (federation, _, offer) in
            lapsed.iter().filter_map(|name| parse_name(name)).filter(|own| own.1 == Sort::Offer)
        {
            tracing::info!(federation, offer, "an offer's lease has lapsed");
        }
        self.follow(&lapsed, &records);
    }
}

#[async_trait]
impl Background for Registry {
    async fn run(&self) {
        let Some(store) = self.store() else { return };
        let (mut changes, mut swept) = (store.listen_for(News::Records), None::<Instant>);
        loop {
            // A store that is away has been logged, and the markets go on as they are.
            if self.catch_up(|_| false).await.is_err() {
                self.hold_leases_over();
            }
            self.end_lapsed();
            self.markets().iter().for_each(|market| market.hold_reservations());
            if swept.is_none_or(|at| at.elapsed() >= SWEEP) {
                swept = Some(Instant::now());
                self.sessions.forget_lapsed();
                while store.forget_records(TOMBSTONES, PAGE).await.is_ok_and(|count| count >= PAGE) {}
            }
            changes.wait(TICK).await;
        }
    }
}

pub(super) fn unavailable(error: Error) -> Failure {
    Failure::new(Code::StoreUnavailable, "the bus cannot use its store now").because(format!("the store: {error}"))
}
