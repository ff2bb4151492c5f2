//! The JSON Schema of a configuration file, and the reference manual, both made from the options' types.

use std::fmt::Write;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::options::FileOptions;

const INTRODUCTION: &str = "\
# Configuration reference

<!-- Generated from the options' doc comments by `make docs`. Edit those, not this page. -->

- Paths are relative to the file that they are written in.
- `${VAR}`, `${VAR:-default}` and `${file:PATH}` are replaced inside values after parsing. `$${` is a literal `${`.
- Wherever a list is expected, its only item can stand by itself.
- A key whose options all have defaults can be left empty, or written as `{}`.
- Durations have a unit (`500ms`, `30s`, `1h 30m`), and sizes may have one (`64KiB`, `10MB`).
- [Pipelines](pipelines.md) explains expressions and shows the steps at work. `wsmb schema` prints a JSON Schema for editors.
";

fn schema() -> Value {
    // An absent key is not the same as an empty one, so `null` is taken out of what `Option` allows.
    let without_null = RecursiveTransform(|schema: &mut schemars::Schema| {
        schema
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|key, value| key != "default" || !value.is_null()));
        for (key, null) in [("type", json!("null")), ("anyOf", json!({ "type": "null" }))] {
            if let Some(Value::Array(choices)) = schema.get_mut(key) {
                choices.retain(|choice| *choice != null);
            }
        }
    });
    let mut schema = SchemaSettings::draft07()
        .with_transform(without_null)
        .into_generator()
        .into_root_schema_for::<FileOptions>()
        .to_value();
    if let Some(Value::Array(steps)) = schema.pointer_mut("/definitions/Step/oneOf") {
        steps.push(json!({ "const": "validate" }));
    }
    schema
}

pub fn json_schema() -> String {
    format!("{:#}\n", schema())
}

/// The reference as Markdown.
pub fn reference() -> String {
    let schema = schema();
    let mut page = INTRODUCTION.to_owned();
    section(&mut page, "## File", &schema);
    let definitions = schema["definitions"].as_object().expect("the file refers to other types");
    let (steps, others): (Vec<_>, Vec<_>) =
        definitions.iter().partition(|(name, _)| name.starts_with(char::is_lowercase));
    for (name, definition) in others.into_iter().filter(|(name, _)| *name != "Step") {
        section(&mut page, &format!("## {name}"), definition);
    }
    page.push_str("\n## Step\n\nOne of the steps below, or `use: NAME` for a list from `steps`.\n");
    for (name, definition) in steps {
        section(&mut page, &format!("### {name}"), definition);
    }
    page
}

fn section(page: &mut String, heading: &str, definition: &Value) {
    let prose = |of: &Value| of["description"].as_str().unwrap_or("").replace('\n', " ");
    let _ = write!(page, "\n{heading}\n\n{}\n", prose(definition));
    let Some(keys) = definition["properties"].as_object() else { return };
    page.push_str("\n| Key | Value | Meaning |\n|---|---|---|\n");
    for (key, option) in keys {
        let required = definition["required"].as_array().is_some_and(|all| all.contains(&json!(key)));
        let note = match &option["default"] {
            _ if required => " Required.".to_owned(),
            Value::Null => String::new(),
            default => format!(" Default: `{}`.", default.as_str().map_or(default.to_string(), str::to_owned)),
        };
        let _ = writeln!(page, "| `{key}` | {} | {}{note} |", kind(option), prose(option));
    }
}

fn kind(option: &Value) -> String {
    let choices = option["anyOf"].as_array().or(option["allOf"].as_array());
    let first_type = option["type"].as_str().or(option["type"][0].as_str());
    if let Some(name) = option["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
        format!("[{name}](#{})", name.to_lowercase())
    } else if let Some(last) = choices.and_then(|choices| choices.last()) {
        kind(last)
    } else if let Some(values) = option["enum"].as_array() {
        values.iter().filter_map(Value::as_str).map(|value| format!("`{value}`")).collect::<Vec<_>>().join(", ")
    } else {
        match (option["title"].as_str(), first_type) {
            (Some(title), _) => title.to_owned(),
            (_, Some("array")) => format!("list of {}", kind(&option["items"])),
            (_, Some("object")) => format!("map of {}", kind(&option["additionalProperties"])),
            (_, Some("integer")) => "number".to_owned(),
            (_, Some("boolean")) => "`true`, `false`".to_owned(),
            _ => "text".to_owned(),
        }
    }
}
