//! The JSON Schema of a simple type.

use std::cmp::Ordering;

use serde_json::{Value, json};

use super::{Kind, Numbers, Scalar};
use crate::number::Decimal;

impl Scalar {
    /// Unless it `is_published`, it leaves out what [`Scalar::check`] tests anyway.
    pub fn describe(&self, is_published: bool) -> Value {
        let exact = |own: &&super::Bound| Decimal::parse(&own.value).is_some_and(Decimal::survives_as_double);
        let is_short = self.patterns.is_empty() && self.total_digits.is_some_and(|most| most <= 15);
        let is_small = self.patterns.is_empty() && self.bounds.iter().filter(exact).count() == 2;
        let (mut schema, form) = match &self.kind {
            Kind::Boolean => (json!({"type": "boolean"}), None),
            Kind::Integer if is_short || is_small => (json!({"type": "integer"}), None),
            Kind::Integer => (json!({"type": ["integer", "string"]}), Some("^[+-]?[0-9]+$")),
            Kind::Decimal if is_short => (json!({"type": "number"}), None),
            Kind::Decimal => (json!({"type": ["number", "string"]}), Some(r"^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)$")),
            Kind::Float => (json!({"type": ["number", "string"]}), Some("^(-?INF|NaN)$")),
            Kind::List(item) => (json!({"type": "array", "items": item.describe(is_published)}), None),
            Kind::Text | Kind::QName | Kind::Union(_) => {
                (json!({"type": "string"}), self.lexical.map(|own| own.as_str()))
            }
        };
        let has_own_patterns = matches!(self.kind, Kind::Text | Kind::Union(_) | Kind::Integer | Kind::Decimal);
        let own = self.patterns.iter().rev().filter(|_| has_own_patterns).map(|own| own.as_str());
        let mut patterns = own.chain(form.filter(|_| is_published));
        if let Some(first) = patterns.next() {
            schema["pattern"] = first.into();
        }
        let further = Vec::from_iter(patterns.map(|pattern| json!({"pattern": pattern})));
        if !further.is_empty() {
            schema["allOf"] = further.into();
        }
        self.describe_range(&mut schema);
        if is_published {
            self.annotate(&mut schema);
        }
        schema
    }

    fn describe_range(&self, schema: &mut Value) {
        for bound in &self.bounds {
            let keyword = match (bound.inside, bound.is_inclusive) {
                (Ordering::Greater, true) => "minimum",
                (Ordering::Greater, false) => "exclusiveMinimum",
                (_, true) => "maximum",
                (_, false) => "exclusiveMaximum",
            };
            if let Ok(value) = serde_json::from_str(&bound.value) {
                schema[keyword] = value;
            }
        }
        // The length of binary content is in bytes.
        let (unit, scale): (_, fn(usize) -> usize) = match (&self.kind, self.base.as_str()) {
            (Kind::List(_), _) => ("Items", |items| items),
            (_, "base64Binary") => ("Length", |bytes| bytes.div_ceil(3).saturating_mul(4)),
            (_, "hexBinary") => ("Length", |bytes| bytes.saturating_mul(2)),
            _ => ("Length", |characters| characters),
        };
        let has_length = !matches!(&*self.base, "QName" | "NMTOKENS" | "IDREFS" | "ENTITIES");
        for (side, length) in [("min", self.length.0), ("max", self.length.1)] {
            if let Some(length) = length.filter(|_| has_length) {
                schema[format!("{side}{unit}")] = scale(length).into();
            }
        }
        let mut options = Vec::<Value>::new();
        for option in &self.options {
            let mut text = Vec::new();
            self.write(option, None, Numbers::Quoted, &mut text);
            options.extend(serde_json::from_slice(&text).ok().filter(|own| !options.contains(own)));
        }
        if !options.is_empty() {
            schema["enum"] = options.into();
        }
    }

    fn annotate(&self, schema: &mut Value) {
        let (keyword, value) = match self.base.as_str() {
            "int" => ("format", "int32"),
            "long" => ("format", "int64"),
            "float" | "double" | "decimal" => ("format", self.base.as_str()),
            "base64Binary" => ("contentEncoding", "base64"),
            // JSON Schema's own formats differ over time zones.
            "date" => ("description", "A date, such as 2030-01-31."),
            "dateTime" => ("description", "A date and time, such as 2030-01-31T12:00:00Z."),
            "time" => ("description", "A time, such as 12:00:00."),
            "duration" => ("description", "A duration, such as P1DT12H."),
            "QName" => ("description", "An XML name, as {namespace}local."),
            _ => return,
        };
        schema[keyword] = value.into();
    }
}
