//! Kinds of service.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wsmb_pipeline::options::nearest;
use wsmb_soap::wsdl::Contract;

use super::MEASURED;

const LONGEST_TEXT: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Kind {
    Number,
    Text,
    Boolean,
}

pub struct Type {
    pub name: Arc<str>,
    /// Its supertypes, nearest first.
    pub above: Vec<Arc<str>>,
    /// With those of its supertypes.
    pub properties: BTreeMap<String, Kind>,
    /// What an inquiry can read: its properties, and those of its subtypes.
    pub family: BTreeMap<String, Kind>,
    pub contract: Option<Arc<Contract>>,
}

impl Type {
    /// The types that an offer of this one serves.
    pub fn lineage(&self) -> impl Iterator<Item = &Arc<str>> {
        std::iter::once(&self.name).chain(&self.above)
    }

    pub fn is_a(&self, other: &str) -> bool {
        self.lineage().any(|own| **own == *other)
    }

    /// Whether a variable differs from one offer to the next.
    pub fn varies(&self, variable: &str) -> bool {
        MEASURED.contains(&variable) || self.family.contains_key(variable)
    }

    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.family.keys().map(String::as_str).chain(MEASURED)
    }

    pub fn check_operation(&self, name: &str) -> Result<(), String> {
        let known = self.contract.as_ref().map(|contract| contract.operation_names()).unwrap_or_default();
        let unknown = || format!("{} has no operation `{name:.100}`; {}", self.name, nearest(name, known.clone()));
        known.contains(&name).then_some(()).ok_or_else(unknown)
    }

    /// A property's value in its declared kind. Command lines and YAML give every value as text.
    pub fn read(&self, name: &str, value: &Value) -> Result<Value, String> {
        let kind = self.properties.get(name).ok_or_else(|| {
            let advice = nearest(name, self.properties.keys().map(String::as_str));
            format!("{} has no property `{name:.100}`; {advice}", self.name)
        })?;
        let (read, expected) = match (kind, value) {
            (Kind::Text, Value::String(text)) if text.chars().count() <= LONGEST_TEXT => (Some(value.clone()), ""),
            (Kind::Text, _) => (None, "a text of at most 1,000 characters"),
            (Kind::Number, Value::String(text)) => (number(text.trim()), "a number, such as 9.5"),
            (Kind::Number, _) => (value.is_number().then(|| value.clone()), "a number, such as 9.5"),
            (Kind::Boolean, Value::String(text)) => {
                (text.trim().to_lowercase().parse().ok().map(Value::Bool), "true or false")
            }
            (Kind::Boolean, _) => (value.as_bool().map(Value::Bool), "true or false"),
        };
        read.ok_or_else(|| format!("the property `{name}` must be {expected}"))
    }
}

fn number(text: &str) -> Option<Value> {
    let fraction = || serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number);
    text.parse::<i64>().ok().map(Value::from).or_else(fraction)
}
