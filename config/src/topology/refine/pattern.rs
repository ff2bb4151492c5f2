//! The catalogue: what a pattern's file holds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use wsmb_pipeline::options::nearest;
use wsmb_xml::Node;
use wsmb_xml::xpath::{Environment, Scalar, XPath};

use crate::yaml::read_text;

const BUILT_IN: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/patterns.rs"));
/// The variable that holds `--operation`.
pub(super) const OPERATION: &str = "operation";

pub struct Catalogue(BTreeMap<String, Pattern>);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    #[serde(skip)]
    pub name: String,
    pub summary: String,
    /// The risk.
    pub removes: String,
    #[serde(default)]
    pub parameters: BTreeMap<String, Parameter>,
    /// Selects services, plans or destinations, from the subgraph of a service.
    pub(super) find: Query,
    /// Holds where the risk is gone.
    done: Query,
    #[serde(default)]
    pub(super) requires: Vec<Requirement>,
    pub(super) rewrite: Vec<Edit>,
    /// What callers and operators will notice.
    #[serde(default)]
    pub(super) changes: Vec<Consequence>,
    /// `find`, narrowed by `done`, and then by each requirement. Within one XPath, what a test reads of the whole
    /// service is worked out once, and not for each node.
    #[serde(skip)]
    pub(super) sieves: Vec<Query>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub about: String,
    /// It is a path, and is written relative to the file that gets it.
    #[serde(default)]
    pub(super) file: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Requirement {
    that: Query,
    #[serde(rename = "else")]
    pub otherwise: Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Consequence {
    pub when: Option<Query>,
    pub say: Template,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    pub when: Option<Query>,
    #[serde(rename = "do")]
    pub action: Action,
    /// With dots between the keys on the way to it.
    pub key: String,
    pub value: Value,
    /// Keys that a new one is written above.
    #[serde(default)]
    pub before: Vec<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Set,
    Prepend,
    Append,
    Rename,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Query(pub XPath);

/// A text with `{{ XPATH }}` in it: each piece, and what follows that.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Template(Vec<(String, Option<Query>)>);

/// The values of parameters, by name.
#[derive(Default, Clone)]
pub struct Given(pub BTreeMap<String, String>);

impl Catalogue {
    /// Those of wsmb, and those in `files`. Each has the name of its file, and replaces another of that name.
    pub fn with(files: &[PathBuf]) -> Result<Self, String> {
        let own = BUILT_IN.iter().map(|(file, text)| Pattern::read(Path::new(file), Ok((*text).to_owned())));
        let all = own.chain(files.iter().map(|file| Pattern::read(file, read_text(file))));
        all.map(|read| read.map(|pattern| (pattern.name.clone(), pattern))).collect::<Result<_, _>>().map(Self)
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.0.values()
    }

    pub fn get(&self, name: &str) -> Result<&Pattern, String> {
        let unknown = || format!("unknown pattern `{name}`; {}", nearest(name, self.0.keys().map(String::as_str)));
        self.0.get(name).ok_or_else(unknown)
    }
}

impl Pattern {
    fn read(file: &Path, text: Result<String, String>) -> Result<Self, String> {
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let read = text.and_then(|text| {
            serde_saphyr::from_str_with_options::<Self>(&text, options)
                .map_err(|error| error.render_with_formatter(&serde_saphyr::UserMessageFormatter))
        });
        let pattern = read.and_then(|own| own.check().and_then(|()| Ok(Self { sieves: own.sieves()?, ..own })));
        let pattern = pattern.map_err(|cause| format!("{}: {cause}", file.display()))?;
        Ok(Self { name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(), ..pattern })
    }

    fn check(&self) -> Result<(), String> {
        if self.rewrite.is_empty() || !self.find.0.selects_nodes() {
            return Err("`find` must select nodes, and `rewrite` must have an entry".into());
        }
        let conditions = self.rewrite.iter().map(|edit| &edit.when).chain(self.changes.iter().map(|own| &own.when));
        let queries = [&self.find, &self.done].into_iter().chain(self.requires.iter().map(|own| &own.that));
        let mut variables = queries.chain(conditions.flatten()).flat_map(|query| query.0.variables());
        let stray = variables.find(|name| *name != OPERATION && !self.parameters.contains_key(*name));
        stray.map_or(Ok(()), |stray| Err(format!("${stray} is not among the `parameters`")))
    }

    fn sieves(&self) -> Result<Vec<Query>, String> {
        let tests = [&self.done].into_iter().chain(self.requires.iter().map(|own| &own.that));
        tests.map(|test| Query::try_from(format!("({})[boolean({})]", self.find.0.source(), test.0.source()))).collect()
    }

    /// The service's key that it changes. An operation that has that key too needs a change of its own.
    pub(super) fn key(&self) -> &str {
        self.rewrite[0].key.split('.').next().unwrap_or("")
    }

    pub fn take(&self, parameters: Vec<(String, String)>, operation: Option<String>) -> Result<Given, String> {
        if let Some((stray, _)) = parameters.iter().find(|(name, _)| !self.parameters.contains_key(name)) {
            let advice = nearest(stray, self.parameters.keys().map(String::as_str));
            return Err(format!("{} has no parameter `{stray}`; {advice}", self.name));
        }
        Ok(Given(parameters.into_iter().chain(operation.map(|name| (OPERATION.to_owned(), name))).collect()))
    }
}

impl TryFrom<String> for Query {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        XPath::compile(&source, &BTreeMap::new()).map(Self).map_err(|error| format!("bad XPath: {error}"))
    }
}

impl Query {
    pub fn holds(&self, node: Node<'_>, given: &Given) -> bool {
        self.0.boolean(node, given)
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pieces = text.split("}}").map(|piece| match piece.split_once("{{") {
            Some((words, source)) => Ok((words.to_owned(), Some(source.to_owned().try_into()?))),
            None => Ok((piece.to_owned(), None)),
        });
        pieces.collect::<Result<_, _>>().map(Self)
    }
}

impl Template {
    pub fn filled(&self, node: Node<'_>, given: &Given) -> String {
        let value = |query: &Option<Query>| query.as_ref().map(|query| query.0.string(node, given));
        self.0.iter().map(|(words, query)| words.clone() + &value(query).unwrap_or_default()).collect()
    }
}

impl Environment for Given {
    fn soap_namespace(&self) -> &str {
        ""
    }

    fn variable(&self, name: &str) -> Option<Scalar> {
        self.0.get(name).cloned().map(Scalar::Text)
    }

    fn header(&self, _: &str) -> Option<String> {
        None
    }
}
