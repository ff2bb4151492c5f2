use std::collections::HashMap;
use std::ops::Range;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::Located;
use wsmb_pipeline::{Call, Code, Expression, Failure, Flow, Habits, Message, Pace, Step, header_text};
use wsmb_soap::Envelope;
use wsmb_xml::WHITESPACE;
use wsmb_xml::xpath::Item;

use crate::{Built, Setup, Site, setup};

/// Makes one message for each element that an XPath selects: the whole envelope less the other selected elements,
/// and less the attachments that only they refer to. If nothing is selected, the message goes on whole.
/// Later steps run on each part. Part 2 has `$part` = 2, and `$id` and any Idempotency-Key ending in `#2`.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "split")]
pub struct Options(Located<String>);

struct Split(Expression);

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "split")?;
    Ok(Box::new(Split(setup::nodes(&options.0, setup)?)))
}

#[async_trait]
impl Step for Split {
    fn habits(&self) -> Habits {
        Habits { splits: true, ..Habits::default() }
    }

    fn detail(&self) -> Option<&str> {
        Some(self.0.shown())
    }

    async fn run(&self, message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        let (envelope, limit) = (message.envelope()?, message.bounds().limits.split_parts);
        let text = envelope.document().text();
        let cuts = cuts(text, &self.0.select(&message)?)?;
        if cuts.is_empty() {
            return Ok(Flow::Next(message));
        }
        if cuts.len() > limit {
            let reason = format!("the message splits into {} parts, more than the limit of {limit}", cuts.len());
            return Err(Failure::new(Code::LimitExceeded, reason));
        }

        let (rest, slots) = without(text, &cuts);
        let holders = Holders::find(envelope, &cuts);
        let shared: usize = envelope.attachments().filter(|(id, _)| holders.is_shared(id)).map(|(_, size)| size).sum();
        let total = (rest.len() + shared).saturating_mul(cuts.len());
        message.lease().probe(total.saturating_add(cuts.len() * Message::FIELDS))?;

        let mut whole = message.clone();
        whole.share_head();
        let (mut parts, mut pace) = (Vec::with_capacity(cuts.len()), Pace::default());
        for (index, (cut, slot)) in cuts.iter().zip(slots).enumerate() {
            pace.before(rest.len() + shared + cut.len(), call).await;
            let part = || [&rest[..slot], &text[cut.clone()], &rest[slot..]].concat();
            let part = match cuts.len() {
                1 => message.clone(),
                _ => whole.part(envelope.reduced(part(), &|id| !holders.goes_with(id, index)))?,
            };
            parts.push(numbered(part, index + 1, cuts.len())?);
        }
        Ok(Flow::Split(parts))
    }
}

/// The outermost selected elements, each with the indentation before it. Left behind, ten thousand indentations
/// would stand in each of ten thousand parts.
fn cuts(text: &str, selected: &[Item<'_>]) -> Result<Vec<Range<usize>>, Failure> {
    let mut cuts: Vec<Range<usize>> = Vec::new();
    for item in selected {
        let element = match item {
            Item::Node(node) if node.is_element() => node.range(),
            _ => return Err(Failure::new(Code::StepFailed, "`split` selected a node that is not an element")),
        };
        if cuts.last().is_none_or(|last| last.end <= element.start) {
            let before = text[..element.start].trim_end_matches(WHITESPACE);
            cuts.push(if before.ends_with('>') { before.len()..element.end } else { element });
        }
    }
    Ok(cuts)
}

/// The text without the cuts, and where in it each of them stood.
fn without(text: &str, cuts: &[Range<usize>]) -> (String, Vec<usize>) {
    let (mut rest, mut slots, mut copied) = (String::new(), Vec::with_capacity(cuts.len()), 0);
    for cut in cuts {
        rest.push_str(&text[copied..cut.start]);
        slots.push(rest.len());
        copied = cut.end;
    }
    (rest + &text[copied..], slots)
}

/// For each attachment that only selected elements refer to, the indexes of those elements, ascending.
struct Holders(HashMap<String, Option<Vec<usize>>>);

impl Holders {
    fn find(envelope: &Envelope, cuts: &[Range<usize>]) -> Self {
        let mut holders = HashMap::new();
        for (offset, id) in envelope.attachment_references() {
            let index = cuts.partition_point(|cut| cut.end <= offset);
            match (holders.entry(id).or_insert(Some(Vec::new())), cuts.get(index)) {
                (Some(indexes), Some(cut)) if cut.contains(&offset) => indexes.push(index),
                (shared, _) => *shared = None,
            }
        }
        Self(holders)
    }

    fn is_shared(&self, id: &str) -> bool {
        self.0.get(id).is_none_or(Option::is_none)
    }

    fn goes_with(&self, id: &str, part: usize) -> bool {
        self.0.get(id).and_then(Option::as_ref).is_none_or(|indexes| indexes.binary_search(&part).is_ok())
    }
}

fn numbered(mut part: Message, position: usize, count: usize) -> Result<Message, Failure> {
    const KEY: &str = "Idempotency-Key";
    part.forget_tree();
    part.context.id = format!("{}#{position}", part.context.id).into();
    part.context.part = Some((position, count));
    // A back end that honours the key would answer every part with the first one's reply.
    if let Some(key) = part.headers.get(KEY).map(header_text) {
        let key = key.strip_suffix('"').map_or(format!("{key}#{position}"), |open| format!("{open}#{position}\""));
        part.set_header(KEY, &key)?;
    }
    Ok(part)
}
