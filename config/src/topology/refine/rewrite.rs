//! A pattern's rewrite, on what a file means rather than on its text.

use std::path::Path;

use serde_json::{Map, Value};

use super::files::{Files, Spot, relative};
use super::matcher::Match;
use super::pattern::{Action, Edit, Given, Pattern};
use super::subgraph::Site;

/// `values` are those of the files, in their order.
pub(super) fn rewrite(
    pattern: &Pattern,
    found: &Match<'_>,
    given: &Given,
    files: &Files<'_>,
    values: &mut [Value],
) -> Result<(), String> {
    let spots = match &found.site {
        Site::Service(spot) | Site::Operation { own: spot, .. } => std::slice::from_ref(spot),
        Site::Destination(spots) => spots,
    };
    for spot in spots {
        let arguments = arguments(pattern, given, files.all[spot.file].path)?;
        let value = reach(&mut values[spot.file], spot);
        if matches!(found.site, Site::Destination(_)) && value.is_string() {
            *value = Value::from_iter([("url", value.take())]);
        }
        let keys = as_map(value);
        // An operation's key replaces the service's as a whole, so it starts as a copy.
        if let Site::Operation { service, .. } = &found.site
            && let Some(inherited) = files.value(&service.below(pattern.key()))
        {
            keys.entry(pattern.key()).or_insert_with(|| inherited.clone());
        }
        for edit in &pattern.rewrite {
            if edit.when.as_ref().is_none_or(|when| when.holds(found.nodes[0], given)) {
                apply(edit, filled(&edit.value, pattern, &arguments).unwrap_or_default(), keys);
            }
        }
    }
    Ok(())
}

/// The parameters, with paths as `file` has to write them.
fn arguments(pattern: &Pattern, given: &Given, file: &Path) -> Result<Given, String> {
    let mut arguments = given.clone();
    for (name, value) in &mut arguments.0 {
        if pattern.parameters.get(name).is_some_and(|own| own.file) {
            let path = Path::new(value).canonicalize().map_err(|error| format!("{value} cannot be used: {error}"))?;
            let folder = std::path::absolute(file).and_then(|file| file.with_file_name("").canonicalize());
            let folder = folder.map_err(|error| format!("{}: {error}", file.display()))?;
            *value = relative(&path, &folder).to_string_lossy().replace("${", "$${");
        }
    }
    Ok(arguments)
}

/// Makes what is missing on the way.
fn reach<'v>(root: &'v mut Value, spot: &Spot) -> &'v mut Value {
    spot.pointer.split('/').skip(1).fold(root, |value, key| match (key.parse::<usize>(), value.is_array()) {
        (Ok(index), true) => &mut value[index],
        _ => as_map(value).entry(key.replace("~1", "/").replace("~0", "~")).or_insert(Value::Null),
    })
}

fn as_map(value: &mut Value) -> &mut Map<String, Value> {
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it has just been made one")
}

/// With each `$NAME` replaced. What names a parameter that is not given is left out.
fn filled(template: &Value, pattern: &Pattern, arguments: &Given) -> Option<Value> {
    let fill = |own| filled(own, pattern, arguments);
    Some(match template {
        Value::String(text) => match text.strip_prefix('$').filter(|name| pattern.parameters.contains_key(*name)) {
            Some(name) => arguments.0.get(name)?.as_str().into(),
            None => template.clone(),
        },
        Value::Array(items) => items.iter().filter_map(fill).collect(),
        Value::Object(entries) => entries.iter().filter_map(|(key, own)| Some((key, fill(own)?))).collect(),
        Value::Null => Value::Null,
        Value::Bool(_) | Value::Number(_) => template.to_string().into(),
    })
}

fn apply(edit: &Edit, value: Value, mut keys: &mut Map<String, Value>) {
    let (way, last) = edit.key.rsplit_once('.').map_or((None, &*edit.key), |(way, last)| (Some(way), last));
    for key in way.into_iter().flat_map(|way| way.split('.')) {
        keys = as_map(entry(keys, key, &edit.before));
    }
    match edit.action {
        Action::Set => *entry(keys, last, &edit.before) = value,
        Action::Rename => {
            if let Some(index) = keys.keys().position(|own| own == last) {
                let moved = keys.shift_remove(last).unwrap_or_default();
                keys.shift_insert(index, value.as_str().unwrap_or(last).to_owned(), moved);
            }
        }
        Action::Prepend | Action::Append => {
            let list = entry(keys, last, &edit.before);
            let mut items = match list.take() {
                Value::Array(items) => items,
                Value::Null => Vec::new(),
                only => vec![only],
            };
            items.insert(if matches!(edit.action, Action::Prepend) { 0 } else { items.len() }, value);
            *list = items.into();
        }
    }
}

/// A new key is never the first, which would take over the comments above that.
fn entry<'m>(keys: &'m mut Map<String, Value>, key: &str, before: &[String]) -> &'m mut Value {
    if !keys.contains_key(key) {
        let index = keys.keys().position(|own| before.contains(own)).map_or(keys.len(), |index| index.max(1));
        keys.shift_insert(index, key.to_owned(), Value::Null);
    }
    &mut keys[key]
}
