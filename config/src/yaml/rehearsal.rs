//! A file as `wsmb test` reads it: without what reaches outside, and with stand-ins for what only production has.

use std::collections::HashSet;

use serde::Deserialize;
use wsmb_pipeline::options::{Located, Map, Problem};

use super::substitute::{Unresolved, expand_with, look_up};
use super::{Node, Value};
use crate::options::test::TestSetupOptions;

/// The keys that no other command fills in, so that a case cannot keep a bus from starting for want of a variable.
pub(super) const TEST_KEYS: [&str; 2] = ["tests", "test_setup"];
/// Settings of the process. A case has no listener, and a store and a log of its own.
pub(super) const UNUSED: [&str; 5] = ["listen", "admin", "store", "log", "tracing"];
pub(crate) const SECRET_KEYS: [&str; 7] =
    ["password", "password_hash", "api_key", "bearer", "client_secret", "client_id", "username"];
/// It has the form of bcrypt, and no password gives it.
pub(super) const NO_HASH: &str = "$2b$04$.....................................................";
const TOKEN: &str = "test-token";

#[derive(Debug, Default)]
pub(crate) struct Rehearsal {
    /// Contracts are being fetched, which takes their servers' `tls`.
    fetches: bool,
    setup: Option<TestSetupOptions>,
    used_files: HashSet<String>,
    /// The real secrets that the environment did have. No report may show them.
    pub secrets: Vec<String>,
}

/// What a value is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Setting,
    Secret,
    Hash,
    Case,
}

/// The nodes that are left without a value.
type Gaps = Vec<(usize, Option<Problem>)>;

impl Node {
    pub(super) fn text(&self) -> &str {
        if let Value::Scalar(text) = &self.value { text } else { "" }
    }

    fn entries(&self) -> &[(Node, Node)] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    fn scalar(&self, text: &str) -> Self {
        self.with(Value::Scalar(text.to_owned()))
    }
}

impl Rehearsal {
    pub fn new(fetches: bool) -> Self {
        Self { fetches, ..Self::default() }
    }

    /// The entries of `files` that stand in for nothing, once all files are read.
    pub fn idle_files(&self) -> impl Iterator<Item = Problem> {
        let written = self.setup.iter().flat_map(|setup| &setup.files.0).map(|(written, _)| written);
        written.filter(|written| !self.used_files.contains(written.as_str())).map(|written| {
            written.place.problem("the configuration has no such URL or path; write it as it stands there")
        })
    }

    /// Takes the place of substitution. The main file comes first.
    pub(super) fn prepare(&mut self, root: &mut Node) -> Gaps {
        let (mut gaps, Value::Map(entries)) = (Gaps::new(), &mut root.value) else { return Gaps::new() };
        if self.setup.is_none() {
            entries.retain(|(key, _)| !UNUSED.contains(&key.text()));
            let setup = entries.iter_mut().find(|(key, _)| key.text() == "test_setup").and_then(|(_, setup)| {
                self.fill(setup, Role::Setting, &mut gaps);
                // Its mistakes are reported when the whole file is read.
                TestSetupOptions::deserialize(&*setup).ok()
            });
            self.setup = Some(setup.unwrap_or_default());
        }
        for (key, value) in entries {
            match key.text() {
                "test_setup" => {}
                "tests" => self.fill(value, Role::Case, &mut gaps),
                "mail" => {
                    let unused = [("server", "smtp://127.0.0.1"), ("from", "wsmb@example.com")];
                    value.value = Value::Map(unused.map(|(name, text)| (key.scalar(name), key.scalar(text))).into());
                }
                _ => self.fill(value, Role::Setting, &mut gaps),
            }
        }
        gaps
    }

    fn fill(&mut self, node: &mut Node, role: Role, gaps: &mut Gaps) {
        match &mut node.value {
            Value::Null => {}
            Value::List(items) => items.iter_mut().for_each(|item| self.fill(item, role, gaps)),
            Value::Map(entries) if role == Role::Case => {
                // A mock is written under its destination's URL.
                entries.iter_mut().flat_map(|(key, value)| [key, value]).for_each(|own| self.fill(own, role, gaps))
            }
            Value::Map(entries) => {
                self.disconnect(entries);
                // No stand-in opens a key file.
                let is_for_file = entries.iter().any(|(key, _)| key.text() == "file");
                for (key, value) in entries {
                    let role = match key.text() {
                        "password_hash" => Role::Hash,
                        key if SECRET_KEYS.contains(&key) && !is_for_file => Role::Secret,
                        _ => Role::Setting,
                    };
                    self.fill(value, role, gaps);
                }
            }
            Value::Scalar(_) => match self.value(node, role) {
                Ok(text) => node.value = Value::Scalar(text),
                Err(Unresolved::Syntax(message)) => gaps.push((node.id, Some(node.place.problem(message)))),
                Err(Unresolved::Missing(message)) => {
                    let message = format!("{message}; for tests alone, give it under `test_setup.variables`");
                    gaps.push((node.id, Some(node.place.problem(message))))
                }
            },
        }
    }

    /// Takes out what only a real connection has.
    fn disconnect(&self, entries: &mut Vec<(Node, Node)>) {
        let has_only = |node: &Node, keys: &[&str]| {
            !node.entries().is_empty() && node.entries().iter().all(|(key, _)| keys.contains(&key.text()))
        };
        entries
            .retain(|(key, value)| self.fetches || key.text() != "tls" || !has_only(value, &["ca", "key", "legacy"]));
        let is_grant = |value: &Node| value.entries().iter().any(|(key, _)| key.text() == "token_url");
        for (key, value) in entries.iter_mut().filter(|(key, value)| key.text() == "oauth2" && is_grant(value)) {
            (*key, *value) = (key.scalar("bearer"), value.scalar(TOKEN));
        }
    }

    fn value(&mut self, node: &Node, role: Role) -> Result<String, Unresolved> {
        let is_setting = role == Role::Setting;
        if is_setting && let Some(file) = self.file_for(node.text()) {
            return Ok(file);
        }
        let text = expand_with(node.text(), |reference, before, after| {
            let name = reference.split_once(":-").map_or(reference, |(name, _)| name);
            if let Some(given) = self.setup.as_ref().and_then(|setup| setup.variables.get(name)) {
                return Ok(given.clone());
            }
            let is_secret = matches!(role, Role::Secret | Role::Hash) || is_login(before, after);
            match look_up(reference, &node.place) {
                Err(Unresolved::Missing(_)) if role == Role::Hash => Ok(NO_HASH.to_owned()),
                Err(Unresolved::Missing(_)) if is_secret || role == Role::Case => {
                    Ok(format!("test-{}", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")))
                }
                Ok(real) if is_secret => {
                    self.secrets.push(real.clone());
                    Ok(real)
                }
                other => other,
            }
        })?;
        Ok(is_setting.then(|| self.file_for(&text)).flatten().unwrap_or(text))
    }

    fn file_for(&mut self, written: &str) -> Option<String> {
        let files: &Map<Located<String>> = &self.setup.as_ref()?.files;
        let path = std::path::absolute(files.get(written)?.path()).ok()?;
        self.used_files.insert(written.to_owned());
        Some(path.to_string_lossy().into_owned())
    }
}

/// Whether what stands between these two is in the `user:password@` of a URL.
pub(super) fn is_login(before: &str, after: &str) -> bool {
    before.split_once("://").is_some_and(|(_, start)| !start.contains(['/', '@']))
        && after.split_once('@').is_some_and(|(end, _)| !end.contains('/'))
}
