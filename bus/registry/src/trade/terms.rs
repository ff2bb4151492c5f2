//! What an offer says of itself.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wsmb_pipeline::options::Span;

/// As the API takes it, and as it is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    #[serde(rename = "type")]
    pub kind: String,
    pub url: Option<String>,
    /// The federation that serves it, in place of a `url`.
    pub bridge: Option<String>,
    pub member: Option<String>,
    /// `None` outside federations, where every operation is served.
    pub operations: Option<BTreeSet<String>>,
    #[serde(default)]
    pub properties: BTreeMap<String, Value>,
    pub capacity: Option<NonZeroUsize>,
    /// `false` keeps it from being chosen.
    pub healthy: Option<bool>,
    pub lease: Option<Span>,
}

impl Terms {
    pub fn exports(&self, operation: Option<&str>) -> bool {
        self.operations.as_ref().is_none_or(|all| operation.is_some_and(|name| all.contains(name)))
    }
}

/// Names stand in paths, records and IRIs.
pub fn is_name(text: &str) -> Result<(), String> {
    let fits = text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let advice = "a name starts with a letter or a digit, and has at most 100 of those, `-`, `_` and `.`";
    fits.then_some(()).ok_or_else(|| advice.to_owned())
}
