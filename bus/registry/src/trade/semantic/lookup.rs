//! Named queries that select offers. One runs when the graph has changed, and messages only look up its rows.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use wsmb_pipeline::{Code, Failure, lock};

use super::graph::OFFER;
use super::{Graph, Job, Trouble, run};
use crate::trade::offer::next_turn;
use crate::trade::records::{Sort, author};
use crate::trade::{Market, Registry};

/// Agents can push properties all the time. A result outlives such a change by this much, as a failure does.
const SETTLING: Duration = Duration::from_secs(1);
const MOST_INDEXES: usize = 16;

#[derive(Default)]
pub struct Knowledge {
    changes: AtomicU64,
    new_values: AtomicU64,
    /// By the name of the query.
    results: Mutex<HashMap<String, Arc<tokio::sync::Mutex<Option<Run>>>>>,
}

struct Run {
    /// The two counts when it began.
    seen: (u64, u64),
    began: Instant,
    ended: Instant,
    table: Result<Arc<Table>, String>,
}

/// The offers that a query gives for one message, each with the place of its first row.
#[derive(Default)]
pub struct Found {
    pub id: u64,
    pub places: HashMap<String, usize>,
}

/// By the values in some columns.
type Index = HashMap<Vec<String>, Arc<Found>>;

/// A result in the SPARQL JSON format.
#[derive(Deserialize)]
pub struct Table {
    head: Head,
    results: Rows,
    #[serde(skip)]
    indexes: Mutex<HashMap<Vec<String>, Index>>,
}

#[derive(Deserialize)]
struct Head {
    vars: Vec<String>,
}

#[derive(Deserialize)]
struct Rows {
    bindings: Vec<HashMap<String, Cell>>,
}

#[derive(Deserialize)]
struct Cell {
    value: String,
}

impl Knowledge {
    pub fn note_change(&self) {
        self.changes.fetch_add(1, SeqCst);
    }

    pub fn note_new_values(&self) {
        self.new_values.fetch_add(1, SeqCst);
    }

    pub fn forget(&self, query: &str) {
        lock(&self.results).remove(query);
    }

    fn counts(&self) -> (u64, u64) {
        (self.changes.load(SeqCst), self.new_values.load(SeqCst))
    }
}

impl Table {
    pub(in crate::trade) async fn of(
        registry: &Registry,
        market: &Market,
        query: String,
        author: Option<&str>,
        is_for_message: bool,
    ) -> Result<Self, Trouble> {
        let job = || Job::Ask {
            graph: Graph::of(market, registry.records().of(&market.rules.name)),
            query,
            accept: String::new(),
        };
        let (_, json) = run(job, market, author, is_for_message).await?;
        let table = tokio::task::block_in_place(|| serde_json::from_slice::<Self>(&json).ok());
        let table = table.filter(|table| table.head.vars.iter().any(|name| name == "offer"));
        table.ok_or_else(|| Trouble::Refused("a named query is a SELECT with the variable ?offer".into()))
    }

    fn find(&self, with: &[(String, String)]) -> Result<Arc<Found>, String> {
        let (columns, values): (Vec<_>, Vec<_>) = with.iter().cloned().unzip();
        if let Some(stray) = columns.iter().find(|name| !self.head.vars.contains(name)) {
            return Err(format!("the query selects no ?{stray:.100}"));
        }
        let mut indexes = lock(&self.indexes);
        if indexes.len() >= MOST_INDEXES {
            indexes.clear();
        }
        let index = indexes.entry(columns).or_insert_with_key(|columns| self.index(columns));
        // One that is empty needs an id too, since 0 stands for no query at all.
        Ok(index.get(&values).cloned().unwrap_or_else(|| Arc::new(Found { id: u64::MAX, ..Found::default() })))
    }

    fn index(&self, columns: &[String]) -> Index {
        let mut index = HashMap::<_, Found>::new();
        for (place, row) in self.results.bindings.iter().enumerate() {
            let values: Option<Vec<_>> = columns.iter().map(|name| Some(row.get(name)?.value.clone())).collect();
            if let Some((values, offer)) = values.zip(row.get("offer").and_then(|cell| cell.value.strip_prefix(OFFER)))
            {
                let found = index.entry(values).or_insert_with(|| Found { id: next_turn(), ..Found::default() });
                found.places.entry(offer.to_owned()).or_insert(place);
            }
        }
        index.into_iter().map(|(values, found)| (values, Arc::new(found))).collect()
    }
}

impl Market {
    pub(in crate::trade) async fn look_up(
        &self,
        registry: &Registry,
        name: &str,
        with: &[(String, String)],
    ) -> Result<Arc<Found>, Failure> {
        let unusable =
            |why: &str| Failure::new(Code::NoOffer, format!("the query {name:.200} {why}; nothing was sent"));
        let text = || {
            let text = registry.records().of(&self.rules.name).get::<String>(Sort::Query, name);
            text.filter(|_| author(name).is_none_or(|member| self.is_member(member)))
                .ok_or_else(|| unusable("is not installed"))
        };
        let (asked, known) = (Instant::now(), lock(&self.knowledge.results).get(name).cloned());
        let result = match known {
            Some(known) => known,
            None => text().map(|_| lock(&self.knowledge.results).entry(name.to_owned()).or_default().clone())?,
        };
        let (mut result, counts) = (result.lock().await, self.knowledge.counts());
        let holds = |run: &Run| {
            let is_settled = run.seen.1 == counts.1 && run.table.is_ok();
            // One that fails slowly would otherwise run all the time.
            let rests = run.table.is_err() && run.ended.elapsed() < (run.ended - run.began) * 4;
            rests || run.began >= asked || (run.seen.0 == counts.0 && (is_settled || run.ended.elapsed() < SETTLING))
        };
        let run = match &mut *result {
            Some(run) if holds(run) => run,
            stale => {
                let began = Instant::now();
                let table = Table::of(registry, self, text()?.0, author(name), true).await.map(Arc::new);
                let table = table.map_err(|(Trouble::Refused(cause) | Trouble::Unavailable(cause))| cause);
                stale.insert(Run { seen: counts, began, ended: Instant::now(), table })
            }
        };
        let table = run.table.as_ref().map_err(|cause| unusable(&format!("fails: {cause}")))?;
        table.find(with).map_err(|reason| Failure::new(Code::BadInquiry, reason))
    }
}
