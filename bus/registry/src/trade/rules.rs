//! What the configuration says of one market.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;
use wsmb_pipeline::guard::Shares;
use wsmb_pipeline::options::{Size, Span, nearest};
use wsmb_pipeline::{Endpoint, Service};

use super::address::has_user;
use super::offer::Way;
use super::{Address, Link, Share, Terms, Trader, Type};

#[derive(Default)]
pub struct Rules {
    /// The federation's; empty for the offers outside federations.
    pub name: Arc<str>,
    pub types: BTreeMap<Arc<str>, Arc<Type>>,
    pub addresses: Vec<Arc<Address>>,
    pub offers: Vec<Listed>,
    pub links: Vec<Arc<Link>>,
    /// The callers who are members until they leave.
    pub founders: BTreeSet<String>,
    /// Those who may join, with the founders.
    pub admits: BTreeSet<String>,
    /// By the caller that a linked bus is known as.
    pub shares: BTreeMap<String, Arc<Share>>,
    /// By type: the service that imposes the federation's steps.
    pub doors: BTreeMap<Arc<str>, Arc<Service>>,
    /// The `trader:` destinations, each with the service or the named destination that it is written in.
    pub traders: Vec<(String, Arc<Trader>)>,
    pub bounds: Bounds,
    /// Where nodes divide the offers' capacities.
    pub cluster: Arc<Shares>,
}

/// An offer of the configuration.
pub struct Listed {
    pub name: Arc<str>,
    pub terms: Terms,
    /// If it is a destination in its own right.
    pub endpoint: Option<Arc<Endpoint>>,
}

/// Bounds on what is asked for at run time.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "RegistryLimits")]
pub struct Bounds {
    /// The longest lease of an offer, and the longest reservation.
    pub lease: Span,
    /// The most offers of one member.
    pub offers: usize,
    /// The size of one member's statements together, written out as N-Triples.
    pub statements: Size,
    /// The time for one SPARQL query, with loading the graph.
    pub query_time: Span,
    /// The memory for one SPARQL query, with the graph.
    pub query_memory: Size,
    /// The size of its result.
    pub query_result: Size,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            lease: Span(Duration::from_secs(24 * 3600)),
            offers: 1000,
            statements: Size(8 << 20),
            query_time: Span(Duration::from_secs(5)),
            query_memory: Size(512 << 20),
            query_result: Size(16 << 20),
        }
    }
}

impl Rules {
    pub fn is_federation(&self) -> bool {
        !self.name.is_empty()
    }

    pub fn kind(&self, name: &str) -> Result<&Arc<Type>, String> {
        let known = self.types.keys().map(|own| &**own);
        self.types.get(name).ok_or_else(|| format!("unknown type `{name:.100}`; {}", nearest(name, known)))
    }

    /// Checks all of an offer but its address, and gives its properties their kinds.
    pub fn check(&self, terms: &mut Terms) -> Result<Arc<Type>, String> {
        let kind = self.kind(&terms.kind)?;
        for (name, value) in &mut terms.properties {
            *value = kind.read(name, value)?;
        }
        match (&terms.operations, &terms.member) {
            (None, None) if !self.is_federation() && terms.bridge.is_none() => {}
            _ if !self.is_federation() => {
                return Err("`operations`, `member` and `bridge` belong to an offer in a federation".into());
            }
            (_, Some(member)) if !self.admits.contains(member) => {
                return Err(format!("`{member:.100}` is not among those who may be members"));
            }
            (_, None) if terms.bridge.is_some() => return Err("a bridge needs the `member` that is in both".into()),
            (Some(names), _) if !names.is_empty() => names.iter().try_for_each(|name| kind.check_operation(name))?,
            _ => {
                let all = kind.contract.iter().flat_map(|contract| contract.operation_names());
                let all = all.collect::<Vec<_>>().join(", ");
                return Err(format!("name the `operations` to export; {} has {all:.500}", kind.name));
            }
        }
        Ok(kind.clone())
    }

    /// How an offer is called. One of the configuration needs no entry in the allow-list.
    pub(super) fn way(&self, name: &str, terms: &Terms, is_listed: bool) -> Result<Way, String> {
        let url = match (&terms.url, &terms.bridge) {
            (Some(url), None) if url.len() <= 2000 => Url::parse(url).map_err(|error| format!("bad `url`: {error}"))?,
            (Some(_), None) => return Err("the `url` is longer than 2,000 bytes".into()),
            (None, Some(other)) if *other == *self.name => return Err("a bridge leads to another federation".into()),
            (None, Some(other)) => return Ok(Way::Bridge(other.as_str().into())),
            _ => return Err("an offer has either a `url` or a `bridge`".into()),
        };
        if !is_listed && has_user(&url) {
            return Err("the `url` cannot hold a user or a password; the bus's `addresses` give credentials".into());
        }
        let admits = |address: &&Arc<Address>| {
            let is_theirs = |all: &Vec<String>| terms.member.as_ref().is_none_or(|member| all.contains(member));
            address.pattern.as_ref().map_or(is_listed, |pattern| pattern.admits(&url))
                && address.members.as_ref().is_none_or(is_theirs)
        };
        let address = self.addresses.iter().find(admits).ok_or("the `url` is not one that `addresses` allows")?;
        Ok(Way::Dialled { channel: (address.dialler)(name, &url)?, address: address.clone(), url })
    }

    /// Whether the bus can call an offer of the configuration.
    pub fn check_way(&self, name: &str, terms: &Terms) -> Result<(), String> {
        self.way(name, terms, true).map(drop)
    }
}
