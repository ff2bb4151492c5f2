//! Simple types: which values they have, and how JSON writes them.

mod describe;
mod write;

use std::cmp::Ordering;

use regex::Regex;
use wsmb_soap::wsdl::schema::{Facet, Simple, Variety};

use crate::number::{Decimal, MAX_DIGITS};
use crate::pattern;

pub use write::{Numbers, write_string};

#[derive(Debug)]
pub enum Kind {
    Text,
    Boolean,
    Integer,
    Decimal,
    Float,
    QName,
    List(Box<Scalar>),
    Union(Vec<Scalar>),
}

#[derive(Debug)]
pub struct Scalar {
    pub kind: Kind,
    /// The type of XML Schema that it is built on.
    base: String,
    keeps_spaces: bool,
    lexical: Option<&'static Regex>,
    patterns: Vec<Regex>,
    /// Its enumeration, or its fixed value.
    options: Vec<String>,
    bounds: Vec<Bound>,
    length: (Option<usize>, Option<usize>),
    total_digits: Option<usize>,
    fraction_digits: Option<usize>,
}

#[derive(Debug)]
struct Bound {
    value: String,
    /// How the values within it compare with it.
    inside: Ordering,
    is_inclusive: bool,
}

/// The least and the greatest value of a type of integers; empty where there is none.
fn integer_range(built_in: &str) -> Option<(&'static str, &'static str)> {
    Some(match built_in {
        "integer" => ("", ""),
        "nonNegativeInteger" => ("0", ""),
        "positiveInteger" => ("1", ""),
        "nonPositiveInteger" => ("", "0"),
        "negativeInteger" => ("", "-1"),
        "long" => ("-9223372036854775808", "9223372036854775807"),
        "int" => ("-2147483648", "2147483647"),
        "short" => ("-32768", "32767"),
        "byte" => ("-128", "127"),
        "unsignedLong" => ("0", "18446744073709551615"),
        "unsignedInt" => ("0", "4294967295"),
        "unsignedShort" => ("0", "65535"),
        "unsignedByte" => ("0", "255"),
        _ => return None,
    })
}

fn values<'f>(facets: &'f [Facet], kind: &'f str) -> impl Iterator<Item = &'f str> {
    facets.iter().filter(move |facet| facet.kind == kind).map(|facet| &*facet.value)
}

fn bounds(simple: &Simple, (least, greatest): (&str, &str)) -> Vec<Bound> {
    let sides = [("min", Ordering::Greater, least), ("max", Ordering::Less, greatest)];
    let side = |(prefix, inside, natural): (&str, Ordering, &str)| {
        let mut facets = simple.restrictions.iter().rev().flatten();
        let own = facets.find(|facet| facet.kind.starts_with(prefix) && facet.kind.ends_with("clusive"));
        let value = Decimal::parse(own.map_or(natural, |facet| facet.value.trim()))?.to_string();
        Some(Bound { value, inside, is_inclusive: own.is_none_or(|facet| facet.kind.ends_with("Inclusive")) })
    };
    sides.into_iter().filter_map(side).collect()
}

impl Scalar {
    pub fn new(simple: &Simple, fixed: Option<&str>) -> Self {
        let base = if let Variety::BuiltIn(name) = &simple.variety { name.as_str() } else { "" };
        let kind = match (&simple.variety, base) {
            (Variety::List(item), _) => Kind::List(Self::new(item, None).into()),
            (Variety::Union(members), _) => Kind::Union(members.iter().map(|own| Self::new(own, None)).collect()),
            (_, "boolean") => Kind::Boolean,
            (_, "decimal") => Kind::Decimal,
            (_, "float" | "double") => Kind::Float,
            (_, "QName") => Kind::QName,
            _ if integer_range(base).is_some() => Kind::Integer,
            _ => Kind::Text,
        };
        let is_string = matches!(base, "string" | "normalizedString" | "anySimpleType" | "anyType");
        let keeps_spaces = match &kind {
            Kind::Union(members) => members.iter().any(|member| member.keeps_spaces),
            _ => is_string && simple.facets("whiteSpace").next() != Some("collapse"),
        };
        let listed = simple.restrictions.iter().rev().map(|facets| Vec::from_iter(values(facets, "enumeration")));
        let options = fixed.map(|only| vec![only]).into_iter().chain(listed).find(|all| !all.is_empty());
        let options = options.into_iter().flatten().map(|own| write::spaced(own, keeps_spaces).into_owned());
        let count = |kind| simple.facets(kind).next().and_then(|text| text.trim().parse().ok());
        let is_number = matches!(kind, Kind::Integer | Kind::Decimal | Kind::Float);
        let patterns = simple.restrictions.iter().filter_map(|facets| pattern::translate(values(facets, "pattern")));
        Self {
            kind,
            base: base.to_owned(),
            keeps_spaces,
            lexical: if is_string || is_number { None } else { pattern::lexical(base) },
            patterns: patterns.collect(),
            options: options.collect(),
            bounds: if is_number { bounds(simple, integer_range(base).unwrap_or_default()) } else { Vec::new() },
            length: (count("length").or(count("minLength")), count("length").or(count("maxLength"))),
            total_digits: count("totalDigits"),
            fraction_digits: count("fractionDigits"),
        }
    }

    pub fn string() -> Self {
        Self::new(&Simple::built_in("string"), None)
    }

    /// Whether the empty text is a value of its own, rather than a way to ask for the default.
    pub fn can_be_empty(&self) -> bool {
        self.keeps_spaces && self.check("").is_ok() && self.meets_facets("")
    }

    /// Some schemas allow only `0` and `1`.
    pub fn boolean(&self, value: bool) -> &'static str {
        let (word, digit) = if value { ("true", "1") } else { ("false", "0") };
        if self.matches(word) && !self.options.iter().any(|own| own == digit) { word } else { digit }
    }

    fn matches(&self, text: &str) -> bool {
        self.patterns.iter().all(|pattern| pattern.is_match(text))
    }

    /// Checks what JSON Schema cannot, or not exactly. The error completes "the value ...".
    pub fn check(&self, text: &str) -> Result<(), String> {
        let is_valid = match &self.kind {
            Kind::Integer | Kind::Decimal => return self.check_number(text),
            Kind::Boolean => matches!(text, "true" | "false" | "1" | "0"),
            Kind::Float => matches!(text, "INF" | "-INF" | "NaN") || write::float(text).is_some(),
            Kind::List(item) => return text.split_ascii_whitespace().try_for_each(|own| item.check(own)),
            Kind::Union(members) => {
                let fits = members.iter().any(|member| member.check(text).is_ok() && member.meets_facets(text));
                return fits.then_some(()).ok_or_else(|| "fits none of the types that are allowed here".into());
            }
            Kind::Text | Kind::QName => {
                self.lexical.is_none_or(|form| form.is_match(text))
                    && (!self.base.starts_with("date") || is_in_calendar(text))
            }
        };
        is_valid.then_some(()).ok_or_else(|| self.unfit())
    }

    pub fn unfit(&self) -> String {
        match self.kind {
            Kind::List(_) => "must be an array".into(),
            Kind::Union(_) => "must be a string".into(),
            _ => format!("is not a valid xs:{}", self.base),
        }
    }

    fn meets_facets(&self, text: &str) -> bool {
        let (length, (least, most)) = (text.chars().count(), self.length);
        !matches!(self.kind, Kind::Text)
            || (self.matches(text)
                && (self.options.is_empty() || self.options.iter().any(|own| own == text))
                && (self.base.ends_with("Binary") || (least.unwrap_or(0)..=most.unwrap_or(length)).contains(&length)))
    }

    fn check_number(&self, text: &str) -> Result<(), String> {
        if text.len() > MAX_DIGITS {
            return Err(format!("has more than {MAX_DIGITS} digits"));
        }
        let number = Decimal::parse(text).filter(|_| matches!(self.kind, Kind::Decimal) || !text.contains('.'));
        let number = number.ok_or_else(|| self.unfit())?;
        let compare = |other: &str| Decimal::parse(other).map(|other| number.compare(other));
        for Bound { value, inside, is_inclusive } in &self.bounds {
            if !compare(value).is_some_and(|found| found == *inside || (found.is_eq() && *is_inclusive)) {
                return Err(format!("is beyond the limit of {value}"));
            }
        }
        match (self.total_digits, self.fraction_digits) {
            (Some(most), _) if number.total_digits() > most => Err(format!("has more than {most} digits")),
            (_, Some(most)) if number.fraction_digits() > most => Err(format!("has more than {most} decimals")),
            _ if !self.matches(text) => Err(format!("does not match {}", self.patterns[self.patterns.len() - 1])),
            _ if self.options.is_empty() || self.options.iter().any(|own| compare(own) == Some(Ordering::Equal)) => {
                Ok(())
            }
            _ => Err(format!("is not one of {}", self.options.join(", "))),
        }
    }
}

/// For a text that has the form of a date.
fn is_in_calendar(date: &str) -> bool {
    let Some((year, rest)) = date.trim_start_matches('-').split_once('-') else { return false };
    let year: u64 = year.parse().unwrap_or(0);
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    year != 0
        && match &rest[..5] {
            "02-29" => is_leap,
            day => !matches!(day, "02-30" | "02-31" | "04-31" | "06-31" | "09-31" | "11-31"),
        }
}
