//! How what the registry is told at run time is stored. These are formats: a later version must read them.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::Bound;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wsmb_pipeline::now;
use wsmb_store::Record;

use super::Terms;

/// A record's name is `FEDERATION/SORT/NAME`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    /// An [`Exported`].
    Offer,
    /// A caller's [`Standing`].
    Member,
    /// A list of [`Reserved`], by the name of their offer.
    Reservations,
    /// A text of N-Triples, by `MEMBER/NAME`. The operator's have no member.
    Statements,
    /// A text of SPARQL, named likewise.
    Query,
}

const SORTS: [(Sort, &str); 5] = [
    (Sort::Offer, "offer"),
    (Sort::Member, "member"),
    (Sort::Reservations, "reservations"),
    (Sort::Statements, "statements"),
    (Sort::Query, "query"),
];

#[derive(Serialize, Deserialize)]
pub(super) struct Exported {
    pub terms: Terms,
    pub since: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Standing {
    Member,
    Outside,
    /// It cannot join again by itself.
    Expelled,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Reserved {
    pub id: String,
    pub member: Option<String>,
    /// Whose the offer was. It is no reservation of another's that takes the name.
    pub owner: Option<String>,
    pub slots: NonZeroUsize,
    pub from: i64,
    pub until: i64,
}

/// Whatever relies on more records than it changes, changes this one too. So no two such changes overlap.
pub(super) const FENCE: &str = "fence";

/// The store's records, as far as this node has read.
#[derive(Default)]
pub(super) struct Records(pub BTreeMap<String, Record>);

pub(super) fn parse_name(name: &str) -> Option<(&str, Sort, &str)> {
    let (market, rest) = name.split_once('/')?;
    let (sort, name) = rest.split_once('/')?;
    Some((market, SORTS.iter().find(|(_, word)| *word == sort)?.0, name))
}

/// Whose a document or a query is, by its name.
pub(super) fn author(name: &str) -> Option<&str> {
    name.rsplit_once('/').map(|(member, _)| member)
}

impl Records {
    /// Those of one market.
    pub fn of<'r>(&'r self, market: &'r str) -> View<'r> {
        View { records: self, market }
    }
}

#[derive(Clone, Copy)]
pub(super) struct View<'r> {
    records: &'r Records,
    market: &'r str,
}

impl<'r> View<'r> {
    fn full_name(&self, sort: Sort, name: &str) -> String {
        let word = SORTS.iter().find(|(own, _)| *own == sort).map_or("", |(_, word)| word);
        format!("{}/{word}/{name}", self.market)
    }

    /// Its body and the end of its lease, while that runs.
    pub fn get<T: DeserializeOwned>(&self, sort: Sort, name: &str) -> Option<(T, i64)> {
        let record = self.records.0.get(&self.full_name(sort, name)).filter(|record| now() < record.until)?;
        Some((serde_json::from_str(record.body.as_ref()?).ok()?, record.until))
    }

    /// Each name, with the size of its body.
    pub fn names(&self, sort: Sort) -> impl Iterator<Item = (&'r str, usize)> + use<'r> {
        let prefix = self.full_name(sort, "");
        let all = self.records.0.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        all.map_while(move |(name, record)| Some((name.strip_prefix(&prefix)?, record.body.as_ref()?.len())))
    }

    /// A change that holds only if nobody else has changed the record.
    pub fn put(&self, sort: Sort, name: &str, body: &impl Serialize, until: i64) -> Record {
        Record { body: serde_json::to_string(body).ok(), until, ..self.remove(sort, name) }
    }

    pub fn remove(&self, sort: Sort, name: &str) -> Record {
        self.blank(self.full_name(sort, name))
    }

    pub fn fence(&self) -> Record {
        Record { body: Some(String::new()), until: i64::MAX, ..self.blank(FENCE.to_owned()) }
    }

    fn blank(&self, name: String) -> Record {
        Record { version: self.records.0.get(&name).map_or(0, |known| known.version), name, until: 0, body: None }
    }
}
