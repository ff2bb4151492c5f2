//! What one message must be like: its XPath values, and its XML.

use wsmb_pipeline::options::{List, Located, Map, Place, Problem};
use wsmb_pipeline::{Context, Expression, Failure, Message};
use wsmb_xml::compare::{comparable, difference};
use wsmb_xml::xpath::Scalar;

use super::content::{Content, message};
use super::plan::Planner;

const MOST_LINES: usize = 60;

#[derive(Default)]
pub(super) struct Likeness {
    values: Vec<(Place, Expression, Vec<String>)>,
    xml: Option<Located<Content>>,
    ignore: Vec<Expression>,
}

/// The start of a text, with word of how much is left out.
pub(super) fn excerpt(text: &str) -> String {
    let rest =
        text.lines().count().checked_sub(MOST_LINES + 1).map(|more| format!("... and {} more lines\n", more + 1));
    text.lines().take(MOST_LINES).map(|line| format!("{line}\n")).chain(rest).collect()
}

fn below(text: &str) -> String {
    excerpt(text).lines().map(|line| format!("\n    {line}")).collect()
}

fn listed(values: &[impl AsRef<str>]) -> String {
    match values {
        [] => "nothing".to_owned(),
        _ => values.iter().map(|value| format!("{:?}", value.as_ref())).collect::<Vec<_>>().join(", "),
    }
}

impl Planner<'_> {
    pub fn likeness(
        &mut self,
        values: &Map<List<String>>,
        xml: Option<&Located<String>>,
        ignore: &[Located<String>],
    ) -> Likeness {
        let mut likeness = Likeness::default();
        for (source, expected) in &values.0 {
            let Some(expression) = self.note(self.expression(source)) else { continue };
            if !expression.selects_nodes() && expected.len() != 1 {
                self.refuse(&source.place, "this gives one value, so it needs one; write '' for an empty text");
            }
            likeness.values.push((source.place.clone(), expression, expected.0.clone()));
        }
        if let (None, Some(first)) = (xml, ignore.first()) {
            self.refuse(&first.place, "`ignore` needs an `xml` beside it");
        }
        likeness.ignore = ignore.iter().filter_map(|source| self.note(self.path(source))).collect();
        likeness.xml = xml.and_then(|written| {
            self.note(Content::read(written, false)).map(|value| Located { value, place: written.place.clone() })
        });
        likeness
    }
}

impl Likeness {
    /// `what` names the message, as in "the reply".
    pub fn check(&self, found: &Message, what: &str) -> Vec<Problem> {
        let places = self.values.iter().map(|(place, ..)| place).chain(self.xml.iter().map(|xml| &xml.place));
        let Some(first) = places.min() else { return Vec::new() };
        self.mismatches(found, what).unwrap_or_else(|failure| match found.payload().bytes.is_empty() {
            true => vec![first.problem(format!("{what} has no body"))],
            false => vec![first.problem(format!("{what} cannot be read: {}", failure.reason))],
        })
    }

    fn mismatches(&self, found: &Message, what: &str) -> Result<Vec<Problem>, Failure> {
        let mut problems = Vec::new();
        for (place, expression, expected) in &self.values {
            if let Some(values) = other_values(expression, expected, found)? {
                let (source, values, expected) = (expression.source(), listed(&values), listed(expected));
                problems.push(place.problem(format!("in {what}, {source} gives {values}; expected {expected}")));
            }
        }
        if let Some(last) = problems.last_mut().filter(|_| self.xml.is_none()) {
            last.message += &below(&comparable(found.envelope()?.document().element(), &[]));
        }
        if let Some(xml) = &self.xml {
            let diff =
                self.diff(xml, found)?.map(|diff| format!("{what} differs (- expected, + found){}", below(&diff)));
            problems.extend(diff.map(|message| xml.place.problem(message)));
        }
        Ok(problems)
    }

    fn diff(&self, xml: &Content, found: &Message) -> Result<Option<String>, Failure> {
        let payload = xml.payload(found.envelope()?.version());
        let expected = message(None, Default::default(), payload, None, Context::default(), found.bounds());
        let envelopes = match expected.envelope() {
            Ok(envelope) => [envelope, found.envelope()?],
            Err(failure) => return Ok(Some(format!("what is expected is no SOAP message: {}", failure.reason))),
        };
        let mut ignored = Vec::new();
        for path in &self.ignore {
            ignored.extend(path.select(&expected)?.into_iter().chain(path.select(found)?));
        }
        if matches!(xml, Content::Element(_)) {
            // Such as the `wsu:Id` of a signed Body, which the case has no place to write.
            let body = envelopes[1].body();
            ignored.extend(body.attributes().into_iter().map(|own| wsmb_xml::xpath::Item::Attribute(body, own)));
        }
        let [expected, found] = envelopes.map(|envelope| match xml {
            Content::Element(_) => envelope.body(),
            _ => envelope.document().element(),
        });
        Ok(difference(expected, found, &ignored))
    }
}

/// What an expression gives, unless that is as expected.
fn other_values(expression: &Expression, expected: &[String], found: &Message) -> Result<Option<Vec<String>>, Failure> {
    let values: Vec<String> = match expression.selects_nodes() {
        true => expression.select(found)?.iter().map(|item| item.text().into_owned()).collect(),
        false => match (expression.value(found)?, expected[0].parse::<f64>()) {
            // A sum of prices is seldom exact in binary.
            (Scalar::Number(number), Ok(wanted))
                if (number - wanted).abs() <= wanted.abs() * 1e-14 && wanted.is_finite() =>
            {
                return Ok(None);
            }
            (value, _) => vec![value.to_string()],
        },
    };
    Ok((values != expected).then_some(values))
}
