//! Makes up values of simple types. Facets interact in too many ways to solve, so it proposes and libxml2 judges.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use wsmb_xml::xsd::Schema;
use wsmb_xml::{Document, Limits, escape_attribute, escape_text};

use super::budget::Budget;
use super::pattern::{MAX_LENGTH, Pattern};
use crate::wsdl::namespaces::XSD;
use crate::wsdl::schema::{Simple, Variety};

const TRIES_PER_PATTERN: u64 = 200;
/// What compiling a type takes of the budget, beside its text.
const COMPILING: usize = 4_000;

#[derive(Default)]
pub struct Values<'m> {
    /// By type and occurrence; `None` where no proposal was accepted.
    made: HashMap<(&'m Simple, usize), Option<String>>,
    ids: usize,
    pub budget: Budget,
}

impl<'m> Values<'m> {
    /// Whether [`Values::make`] gives a value that is right by itself, as a reference to an ID is not.
    pub fn is_possible(&mut self, simple: &'m Simple) -> bool {
        let refers = ["IDREF", "IDREFS", "ENTITY", "ENTITIES", "NOTATION"].iter().any(|own| simple.is_built_on(own));
        !refers && self.accepted(simple, 0).is_some()
    }

    /// Where the type allows, each `occurrence` has another value.
    pub fn make(&mut self, simple: &'m Simple, mut occurrence: usize) -> String {
        if simple.is_built_on("ID") {
            occurrence = self.ids;
            self.ids += 1;
        }
        let accepted = self.accepted(simple, occurrence).or_else(|| self.accepted(simple, 0));
        accepted.or_else(|| proposals(simple, 0, &self.budget).next()).unwrap_or_default()
    }

    fn accepted(&mut self, simple: &'m Simple, occurrence: usize) -> Option<String> {
        self.made
            .entry((simple, occurrence))
            .or_insert_with(|| first_accepted(simple, occurrence, &self.budget))
            .clone()
    }
}

fn first_accepted(simple: &Simple, occurrence: usize, budget: &Budget) -> Option<String> {
    let is_plain = matches!(simple.variety, Variety::BuiltIn(_)) && simple.restrictions.is_empty();
    let judge = if is_plain || simple.is_built_on("QName") { None } else { judge(simple, budget) };
    proposals(simple, occurrence, budget).find(|value| {
        let Some(judge) = &judge else { return true };
        let document = Document::parse(format!("<value>{}</value>", escape_text(value)).into(), Limits::default());
        document.is_ok_and(|document| judge.validate(document.element(), &|_| None).is_ok())
    })
}

/// A schema whose element `value` has this type; `None` if libxml2 cannot compile the type.
fn judge(simple: &Simple, budget: &Budget) -> Option<Schema> {
    const URI: &str = "wsmb:/value";
    let text = format!("<schema xmlns='{XSD}'><element name='value'>{}</element></schema>", definition(simple));
    budget.spend(COMPILING + text.len()).then_some(())?;
    Schema::compile(URI, &BTreeMap::from([(URI.into(), text)])).ok()
}

fn definition(simple: &Simple) -> String {
    let base = match &simple.variety {
        Variety::BuiltIn(name) => format!("<restriction base='{}'/>", escape_attribute(name)),
        Variety::List(item) => format!("<list>{}</list>", definition(item)),
        Variety::Union(members) => format!("<union>{}</union>", members.iter().map(definition).collect::<String>()),
    };
    simple.restrictions.iter().fold(format!("<simpleType>{base}</simpleType>"), |mut inner, facets| {
        for facet in facets {
            let _ = write!(inner, "<{} value='{}'/>", facet.kind, escape_attribute(&facet.value));
        }
        format!("<simpleType><restriction>{inner}</restriction></simpleType>")
    })
}

/// The most readable come first.
fn proposals(simple: &Simple, occurrence: usize, budget: &Budget) -> impl Iterator<Item = String> {
    let mut listed: Vec<_> = simple.facets("enumeration").map(str::to_owned).collect();
    listed.sort_by_key(String::is_empty);
    let turn = occurrence % listed.len().max(1);
    listed.rotate_left(turn);
    let length = |kind| simple.facets("length").chain(simple.facets(kind)).find_map(|own| own.trim().parse().ok());
    let shortest: usize = length("minLength").unwrap_or(0).min(MAX_LENGTH);
    let longest = length("maxLength").unwrap_or(MAX_LENGTH).max(shortest);
    let fit = |wanted: usize| wanted.clamp(shortest, longest);
    let typical = match &simple.variety {
        Variety::BuiltIn(name) => typical(name, occurrence, fit),
        Variety::List(item) => {
            let one = first_accepted(item, occurrence, budget).filter(|own| budget.spend((own.len() + 1) * fit(1)));
            one.map(|own| vec![own; fit(1)].join(" ")).into_iter().collect()
        }
        Variety::Union(members) => {
            members.iter().filter_map(|member| first_accepted(member, occurrence, budget)).collect()
        }
    };
    let matching = simple.facets("pattern").map(Pattern::parse).flat_map(move |pattern| {
        (0..TRIES_PER_PATTERN).map(move |attempt| pattern.example(attempt + occurrence as u64, shortest.max(1)))
    });
    let all = listed.into_iter().chain(typical).chain(near_bounds(simple, occurrence)).chain(matching);
    all.take_while(|value| budget.spend(value.len()))
}

/// `fit` gives the allowed length nearest to the one wanted.
fn typical(built_in: &str, occurrence: usize, fit: impl Fn(usize) -> usize) -> Vec<String> {
    let (number, year) = (occurrence + 1, 2025 + occurrence);
    let suffix = if occurrence == 0 { String::new() } else { number.to_string() };
    let sized = |stem: &str| {
        let length = fit(stem.len() + suffix.len()).saturating_sub(suffix.len());
        stem.chars().chain(std::iter::repeat('x')).take(length).chain(suffix.chars()).collect()
    };
    let timed =
        |time: &str| ["Z", "", "+01:00", ".000Z", ".000", ".000+01:00"].map(|end| format!("{time}{end}")).into();
    let one = match built_in {
        "boolean" => return vec!["false".into(), "true".into()],
        "dateTime" => return timed(&format!("{year}-01-31T12:00:00")),
        "time" => return timed("12:00:00"),
        "decimal" | "float" | "double" => return vec![format!("{number}.0"), number.to_string(), "0".into()],
        "negativeInteger" | "nonPositiveInteger" => format!("-{number}"),
        "byte" | "unsignedByte" => (number % 128).to_string(),
        "integer" | "long" | "int" | "short" => number.to_string(),
        _ if built_in.ends_with("Integer") || built_in.starts_with("unsigned") => number.to_string(),
        "date" => return ["", "Z", "+01:00"].map(|zone| format!("{year}-01-31{zone}")).into(),
        "gYearMonth" => format!("{year}-01"),
        "gYear" => year.to_string(),
        "gMonthDay" => "--01-31".into(),
        "gMonth" => "--01".into(),
        "gDay" => "---31".into(),
        "duration" => format!("P{number}D"),
        "hexBinary" => "0F".repeat(fit(2)),
        "base64Binary" => BASE64_STANDARD.encode(b"data".iter().cycle().take(fit(4)).copied().collect::<Vec<_>>()),
        "anyURI" => sized("http://example.com/"),
        "language" => return vec!["en".into(), "en-US".into(), "eng".into()],
        "ID" | "IDREF" => sized("id"),
        "NMTOKENS" | "IDREFS" => vec!["id"; fit(1)].join(" "),
        _ => sized("string"),
    };
    vec![one]
}

/// The bounds themselves, and values a little inside them.
fn near_bounds(simple: &Simple, occurrence: usize) -> Vec<String> {
    let kinds = ["minInclusive", "minExclusive", "maxInclusive", "maxExclusive"];
    let bounds: Vec<_> = kinds.iter().flat_map(|kind| simple.facets(kind)).map(str::trim).collect();
    let (mut near, step) = (Vec::new(), occurrence as i128);
    for bound in &bounds {
        // An integer, the year of a date, or the hour of a time.
        let digits = bound.bytes().skip(1).take_while(u8::is_ascii_digit).count() + 1;
        if let Some((lead, rest)) = bound.split_at_checked(digits)
            && let Ok(lead) = lead.parse::<i128>()
        {
            let width = if bound.contains(':') { digits.min(9) } else { 1 };
            near.extend(
                [step, -step, step + 1, -step - 1].map(|by| format!("{:0width$}{rest}", lead.saturating_add(by))),
            );
        }
        near.push((*bound).to_owned());
        // The last field of a time, a date or a duration, or one more decimal place.
        if let Some(at) = bound.rfind(|c: char| c.is_ascii_digit()) {
            near.extend(('0'..='9').map(|digit| format!("{}{digit}{}", &bound[..at], &bound[at + 1..])));
        }
    }
    let numbers: Vec<f64> = bounds.iter().filter_map(|bound| bound.parse().ok()).collect();
    if let [low, .., high] = numbers[..] {
        near.extend((1..=9).map(|places| format!("{:.places$}", low.midpoint(high))));
    }
    near
}
