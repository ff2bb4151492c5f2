//! An offer, as a command line gives it.

use std::num::NonZeroUsize;

use clap::Args;
use serde_json::{Map, Value, json};

use super::{assignment, name};

#[derive(Args)]
pub struct Terms {
    /// The offer's name
    #[arg(value_parser = name)]
    pub name: String,
    /// Its type
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Where it is. The bus's `addresses` must allow that
    #[arg(long)]
    pub url: Option<String>,
    /// In place of --url: another federation of the member's, which serves it
    #[arg(long, value_name = "FEDERATION", conflicts_with = "url")]
    bridge: Option<String>,
    /// In a federation: the operations to export
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    operations: Option<Vec<String>>,
    /// A property; give it once for each
    #[arg(long = "property", short, value_name = "NAME=VALUE", value_parser = assignment)]
    properties: Vec<(String, String)>,
    /// The most requests that it is sent at once
    #[arg(long, value_name = "N")]
    capacity: Option<NonZeroUsize>,
    /// How long it lasts unless it is renewed [default: 1h, and 30s for an agent]
    #[arg(long, value_name = "TIME")]
    pub lease: Option<String>,
    /// For the operator: the member whose offer it is
    #[arg(long, value_name = "NAME")]
    member: Option<String>,
}

impl Terms {
    /// Only what is given.
    pub fn to_json(&self) -> Value {
        let properties: Map<_, _> = self.properties.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        let Self { kind, url, bridge, operations, capacity, lease, member, .. } = self;
        let mut terms = json!({
            "type": kind, "url": url, "bridge": bridge, "operations": operations, "properties": properties,
            "capacity": capacity, "lease": lease, "member": member,
        });
        terms.as_object_mut().expect("it is an object").retain(|_, value| !value.is_null());
        terms
    }

    pub fn resource(&self) -> String {
        format!("offers/{}", self.name)
    }
}
