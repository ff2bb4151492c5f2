//! A YAML file as a tree that remembers where everything is written.

mod de;
mod rehearsal;
mod stand_in;
mod substitute;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::Spanned;
use wsmb_pipeline::options::{Place, Problem};

use crate::read::Findings;
pub(crate) use rehearsal::{Rehearsal, SECRET_KEYS};

/// Reading goes round once for each mistake.
const MAX_ERRORS: usize = 100;

#[derive(Debug, Clone)]
struct Node {
    /// Tells apart nodes that are written at one place, such as a map and its first key.
    id: usize,
    place: Place,
    value: Value,
}

#[derive(Debug, Clone)]
enum Value {
    Null,
    /// As it is written. Whether it is a number or a text is up to the option that reads it.
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

/// Reads a file into options. Each mistake is noted and left out, so that the ones after it are found too.
pub(crate) fn read<T: DeserializeOwned>(path: &Path, is_included: bool, findings: &mut Findings) -> Result<T, Problem> {
    let mut root = parse(path, is_included, findings)?;
    findings.surveyor.with(|notes| stand_in::fill(&mut root, notes));
    let gaps = match (&mut findings.rehearsal, &mut root.value) {
        (Some(rehearsal), _) => rehearsal.prepare(&mut root),
        (None, Value::Map(entries)) => {
            let settings = entries.iter_mut().filter(|(key, _)| !rehearsal::TEST_KEYS.contains(&key.text()));
            settings.flat_map(|(_, value)| substitute::all(value, findings)).collect()
        }
        (None, _) => Vec::new(),
    };
    for (id, problem) in gaps {
        findings.errors.extend(problem);
        root.cut(id, findings);
    }
    let mut cuts = 0;
    loop {
        let error = match T::deserialize(&root) {
            Ok(options) => return Ok(options),
            Err(error) => error,
        };
        let (id, place) = error.node.unwrap_or((root.id, root.place.clone()));
        let problem = place.problem(error.message);
        if id == root.id || cuts == MAX_ERRORS {
            return Err(problem);
        }
        if !(error.may_follow_cut && findings.damaged.contains(&place)) {
            findings.errors.insert(problem);
        }
        root.cut(id, findings);
        cuts += 1;
    }
}

impl Node {
    /// Removes the item or entry that is or holds `id` directly, and marks all that is above it as damaged.
    fn cut(&mut self, id: usize, findings: &mut Findings) -> bool {
        let found = match &mut self.value {
            Value::Null | Value::Scalar(_) => false,
            Value::List(items) => {
                items.extract_if(.., |item| item.id == id).count() > 0
                    || items.iter_mut().any(|item| item.cut(id, findings))
            }
            Value::Map(entries) => match entries.iter().position(|(key, value)| key.id == id || value.id == id) {
                Some(index) => {
                    if let Value::Scalar(name) = entries.remove(index).0.value {
                        findings.cut_names.insert(name);
                    }
                    true
                }
                None => entries.iter_mut().any(|(key, value)| {
                    let found = value.cut(id, findings);
                    findings.damaged.extend(found.then(|| key.place.clone()));
                    found
                }),
            },
        };
        findings.damaged.extend(found.then(|| self.place.clone()));
        found
    }
}

fn parse(path: &Path, is_included: bool, findings: &Findings) -> Result<Node, Problem> {
    let whole = Place { file: Arc::new(path.to_owned()), line: 0, column: 0 };
    let draft = findings.surveyor.with(|notes| notes.drafts.remove(path)).flatten();
    let text = draft.map_or_else(|| read_text(path), Ok).map_err(|cause| whole.problem(cause))?;
    findings.surveyor.with(|notes| notes.texts.push((path.to_owned(), text.clone())));
    // That is how a file looks while it is written, or after the disk was full.
    if is_included && text.trim().is_empty() {
        return Err(whole.problem("the included file is empty; remove it, or write a comment in it"));
    }
    match serde_saphyr::from_str_with_options::<Spanned<Raw>>(&text, options_for(&text)) {
        Ok(raw) => Ok(locate(raw, &text, &whole, &mut 0)),
        Err(error) => {
            let place =
                error.location().map_or(whole.clone(), |at| Place { line: at.line(), column: at.column(), ..whole });
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            Err(place.problem(format!(
                "not valid YAML: {}",
                message.rsplit_once(" at line ").map_or(&*message, |(what, _)| what)
            )))
        }
    }
}

/// The library's own bounds are fixed, and refuse a long file, or one whose many services share an anchor. These grow
/// with the text, so only aliases that multiply one another reach them.
fn options_for(text: &str) -> serde_saphyr::Options {
    let most = text.len().saturating_mul(4).max(200_000);
    let budget = serde_saphyr::budget! {
        max_events: most,
        max_nodes: most,
        max_aliases: most,
        max_anchors: most,
        max_merge_keys: most,
        max_total_scalar_bytes: most.saturating_mul(64),
        enforce_alias_anchor_ratio: false,
    };
    let aliases = serde_saphyr::alias_limits! { max_total_replayed_events: most };
    serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: budget, alias_limits: aliases }
}

/// The text of a file in one of YAML's encodings: UTF-8, or UTF-16 with a byte order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    let bytes = wsmb_xml::files::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
            Err(format!("line {line} is not valid UTF-8; save the file as UTF-8"))
        }
    }
}

fn locate(raw: Spanned<Raw>, text: &str, file: &Place, next_id: &mut usize) -> Node {
    *next_id += 1;
    let (id, span) = (*next_id, raw.defined.span());
    let mut below = |raw| locate(raw, text, file, next_id);
    let value = match raw.value {
        Raw::Null => Value::Null,
        Raw::Text(text) => Value::Scalar(text),
        Raw::Typed => {
            let (start, length) = (span.byte_offset().unwrap_or(0) as usize, span.byte_len().unwrap_or(0) as usize);
            Value::Scalar(text.get(start..start + length).unwrap_or("").to_owned())
        }
        Raw::List(items) => Value::List(items.into_iter().map(below).collect()),
        Raw::Map(entries) => Value::Map(entries.into_iter().map(|(key, value)| (below(key), below(value))).collect()),
    };
    Node { id, place: Place { line: raw.defined.line(), column: raw.defined.column(), ..file.clone() }, value }
}

enum Raw {
    Null,
    Text(String),
    /// A number or a boolean. Its text is taken from the source, since `007` and `1.10` are not 7 and 1.1.
    Typed,
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<Raw>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! typed {
    ($($method:ident $type:ty,)*) => {
        $(fn $method<E>(self, _: $type) -> Result<Raw, E> { Ok(Raw::Typed) })*
    };
}

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, a list or a map")
    }

    typed! { visit_bool bool, visit_i64 i64, visit_u64 u64, visit_i128 i128, visit_u128 u128, visit_f64 f64, }

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Raw, E> {
        Ok(Raw::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
