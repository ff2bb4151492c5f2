//! Holding a configuration against the catalogue of patterns, and applying one.
//!
//! The matcher finds a pattern in the subgraph of a service. The rewriter changes what the files mean, and the splicer
//! makes their text follow. The result counts only if it builds, and if the pattern is then in place.

mod files;
mod matcher;
mod pattern;
mod revision;
mod rewrite;
mod secrets;
mod source;
mod spell;
mod splice;
mod subgraph;

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use tokio::runtime::Handle;
use wsmb_pipeline::options::nearest;

use crate::Served;
use crate::topology::Survey;
use matcher::{Match, matches};
use pattern::OPERATION;
use subgraph::{Graph, Site};

pub use matcher::Verdict;
pub use pattern::{Catalogue, Given, Pattern};
pub use revision::Revision;

const NAMED_AT_MOST: usize = 20;
const STRICT: &str = "The service becomes strict: it refuses an operation that it does not know, and a request that \
                      its back end might read differently.";

/// A place where a pattern is found.
pub struct Finding {
    pub service: String,
    /// The operations or the destination.
    pub subject: String,
    pub verdict: Verdict,
}

#[derive(Default)]
pub struct Refinement {
    pub findings: Vec<Finding>,
    /// Empty if the pattern applies nowhere.
    pub revisions: Vec<Revision>,
    /// What callers and operators will notice.
    pub changes: Vec<String>,
}

impl Finding {
    fn of(served: &Served, found: &Match<'_>) -> Self {
        Self { service: served.service.name.to_string(), subject: found.subject(), verdict: found.verdict.clone() }
    }
}

impl Survey {
    /// Where each pattern is found, in every service.
    pub fn review(&self, patterns: &[(&Pattern, Given)]) -> Vec<Vec<Finding>> {
        let (graph, mut findings) = (Graph::new(self), Vec::from_iter(patterns.iter().map(|_| Vec::new())));
        for (served, subgraph) in self.bus.served.iter().filter_map(|own| Some((own, graph.around(own, None)?))) {
            for ((pattern, given), findings) in patterns.iter().zip(&mut findings) {
                let found = matches(pattern, &subgraph, &graph.files, given);
                findings.extend(found.iter().map(|found| Finding::of(served, found)));
            }
        }
        findings
    }

    /// Writes nothing. It blocks, so it must not be called from a task.
    pub fn refine(
        &self,
        pattern: &Pattern,
        service: &str,
        given: &Given,
        runtime: &Handle,
    ) -> Result<Refinement, String> {
        let (graph, operation) = (Graph::new(self), given.0.get(OPERATION).map(String::as_str));
        let served = self.written_service(service, operation)?;
        let subgraph = graph.around(served, operation).ok_or("the service's text cannot be found")?;
        let mut found = matches(pattern, &subgraph, &graph.files, given);
        let findings = found.iter().map(|found| Finding::of(served, found)).collect();
        found.retain(|found| found.verdict == Verdict::Applies);
        if found.is_empty() {
            return Ok(Refinement { findings, ..Refinement::default() });
        }

        let mut values: Vec<Value> = graph.files.all.iter().map(|file| file.value.clone()).collect();
        found.iter().try_for_each(|found| rewrite::rewrite(pattern, found, given, &graph.files, &mut values))?;
        let (mut revisions, mut drafts) = (Vec::new(), self.notes.texts.to_vec());
        for (file, value) in graph.files.all.iter().zip(&values).filter(|(file, value)| file.value != **value) {
            let name = file.path.display();
            let text =
                splice::splice(file.text, &file.root, value).map_err(|(line, why)| format!("{name}:{line}: {why}"))?;
            drafts.push((file.path.clone(), text.clone()));
            revisions.push(Revision::new(file.path, file.text, text).map_err(|error| format!("{name}: {error}"))?);
        }
        let after = Survey::of_drafts(&self.file, drafts.into_iter().collect(), runtime).map_err(|problems| {
            let problems: String = problems.iter().map(|problem| format!("\n  {problem}")).collect();
            format!(
                "{} cannot be applied to {service}, since the result would not pass `wsmb check`:{problems}",
                pattern.name
            )
        })?;
        let refined = after.written_service(service, operation)?;
        after.confirm(pattern, refined, given)?;

        let mut changes = consequences(pattern, &found, given);
        changes
            .extend((refined.service.admission.strict && !served.service.admission.strict).then(|| STRICT.to_owned()));
        changes.extend(operation.into_iter().flat_map(|name| beyond(name, pattern, &found)));
        changes.extend(self.sharers(&graph, pattern, served, &found));
        let known: HashSet<_> = self.bus.warnings.iter().map(|warning| &warning.message).collect();
        let warnings = after.bus.warnings.iter().filter(|warning| !known.contains(&warning.message));
        changes.extend(warnings.map(|warning| format!("`wsmb check` warns: {}", warning.message)));
        Ok(Refinement { findings, revisions, changes })
    }

    fn written_service(&self, name: &str, operation: Option<&str>) -> Result<&Served, String> {
        let written = || self.bus.served.iter().filter(|own| self.services.contains_key(&*own.service.name));
        let served = written().find(|own| &*own.service.name == name).ok_or_else(|| match self.services.get(name) {
            Some(place) => format!("{place}: the service `{name}` needs a value that is missing here"),
            None => format!("unknown service `{name}`; {}", nearest(name, written().map(|own| &*own.service.name))),
        })?;
        let known: BTreeSet<_> = served.service.operations.names().collect();
        match operation.filter(|operation| !known.contains(operation)) {
            Some(stray) => Err(format!("unknown operation `{stray}`; {}", nearest(stray, known))),
            None => Ok(served),
        }
    }

    /// Makes sure that applying the pattern again would change nothing.
    fn confirm(&self, pattern: &Pattern, served: &Served, given: &Given) -> Result<(), String> {
        let graph = Graph::new(self);
        let subgraph = graph.around(served, given.0.get(OPERATION).map(String::as_str));
        let mut found = subgraph.iter().flat_map(|subgraph| matches(pattern, subgraph, &graph.files, given));
        found.find(|found| found.verdict == Verdict::Applies).map_or(Ok(()), |left| {
            Err(format!("the rewrite of {} does not make its `done` hold for {}", pattern.name, left.subject()))
        })
    }

    /// Names the other services that a changed destination belongs to.
    fn sharers(&self, graph: &Graph<'_>, pattern: &Pattern, served: &Served, found: &[Match<'_>]) -> Vec<String> {
        let is_outside = |site: &Site| matches!(site, Site::Destination(spots) if spots.iter().any(|spot| !spot.pointer.starts_with("/services/")));
        let mut shared: Vec<_> =
            found.iter().filter(|own| is_outside(&own.site)).map(|own| (own, Vec::new())).collect();
        let others = self.bus.served.iter().filter(|other| !std::ptr::eq(*other, served));
        for other in others.take(if shared.is_empty() { 0 } else { usize::MAX }) {
            let sites = graph.around(other, None).map(|subgraph| subgraph.sites).unwrap_or_default();
            for (_, users) in shared.iter_mut().filter(|(found, _)| sites.contains(&found.site)) {
                users.push(&*other.service.name);
            }
        }
        let said = shared.iter().filter(|(_, users)| !users.is_empty()).map(|(found, users)| {
            let (named, rest) = users.split_at(users.len().min(NAMED_AT_MOST));
            let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            format!("{} is shared, so {} reaches these too: {}{more}.", found.subject(), pattern.name, named.join(", "))
        });
        said.collect()
    }
}

/// Names the changed destinations that are not written within `operation`.
fn beyond(operation: &str, pattern: &Pattern, found: &[Match<'_>]) -> Vec<String> {
    let within = format!("/operations/{operation}/");
    let said = found.iter().filter_map(|found| match &found.site {
        Site::Destination(spots) if spots.iter().any(|spot| !spot.pointer.contains(&within)) => Some(format!(
            "{} is not written in {operation}, so {} reaches every operation that uses it.",
            found.subject(),
            pattern.name
        )),
        _ => None,
    });
    said.collect()
}

fn consequences(pattern: &Pattern, found: &[Match<'_>], given: &Given) -> Vec<String> {
    let (mut seen, mut said) = (HashSet::new(), Vec::new());
    for change in &pattern.changes {
        let nodes = found.iter().flat_map(|found| &found.nodes);
        let nodes = nodes.filter(|node| change.when.as_ref().is_none_or(|when| when.holds(**node, given)));
        said.extend(nodes.map(|node| change.say.filled(*node, given)).filter(|text| seen.insert(text.clone())));
    }
    said
}
