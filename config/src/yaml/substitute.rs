//! `${VAR}`, `${VAR:-default}` and `${file:PATH}`, replaced inside values, so that what they hold is never YAML.

use wsmb_pipeline::options::{Place, Problem};

use super::{Node, Value, read_text};
use crate::read::Findings;

pub(super) enum Unresolved {
    Syntax(&'static str),
    Missing(String),
}

/// Gives the nodes that are left without a value, each with its problem unless missing secrets are excused.
pub(super) fn all(node: &mut Node, findings: &mut Findings) -> Vec<(usize, Option<Problem>)> {
    let text = match &mut node.value {
        Value::Null => return Vec::new(),
        Value::List(items) => return items.iter_mut().flat_map(|item| all(item, findings)).collect(),
        Value::Map(entries) => return entries.iter_mut().flat_map(|(_, value)| all(value, findings)).collect(),
        Value::Scalar(text) => text,
    };
    let problem = match expand_with(text, |reference, _, _| look_up(reference, &node.place)) {
        Ok(expanded) => {
            if *text != expanded {
                findings.written.insert(expanded.clone(), std::mem::replace(text, expanded));
            }
            return Vec::new();
        }
        Err(Unresolved::Syntax(message)) => Some(node.place.problem(message)),
        Err(Unresolved::Missing(message)) => (!findings.without_secrets).then(|| node.place.problem(message)),
    };
    vec![(node.id, problem)]
}

/// `value` is given each reference, with all that stands before and after it.
pub(super) fn expand_with(
    mut text: &str,
    mut value: impl FnMut(&str, &str, &str) -> Result<String, Unresolved>,
) -> Result<String, Unresolved> {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once("${") {
        expanded.push_str(before);
        if before.ends_with('$') {
            expanded.push('{');
            text = after;
            continue;
        }
        let inner;
        (inner, text) =
            after.split_once('}').ok_or(Unresolved::Syntax("`${` is not closed; write `$${` for the text itself"))?;
        expanded.push_str(&value(inner, &expanded, text)?);
    }
    Ok(expanded + text)
}

pub(super) fn look_up(reference: &str, place: &Place) -> Result<String, Unresolved> {
    if let Some(path) = reference.strip_prefix("file:") {
        let text =
            read_text(&place.folder().join(path)).map_err(|cause| Unresolved::Missing(format!("{path}: {cause}")))?;
        return Ok(text.trim_end_matches(['\r', '\n']).to_owned());
    }
    let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err(Unresolved::Syntax("expected ${VAR}, ${VAR:-default} or ${file:PATH}"));
    }
    let value = std::env::var(name).ok().filter(|value| !value.is_empty() || default.is_none());
    value.or(default.map(str::to_owned)).ok_or_else(|| {
        Unresolved::Missing(format!(
            "the environment variable {name} is not set; set it, or write ${{{name}:-default}}"
        ))
    })
}
