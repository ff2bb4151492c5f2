//! Where a pattern is found in a subgraph, and whether it can be applied there.

use std::collections::{HashMap, HashSet};

use wsmb_xml::Node;
use wsmb_xml::xpath::Item;

use super::files::Files;
use super::pattern::{Given, OPERATION, Pattern, Query};
use super::subgraph::{Site, Subgraph};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Applies,
    Unmet(String),
    InPlace,
}

/// The nodes that one change would alter.
pub(super) struct Match<'d> {
    pub site: Site,
    /// Those that lack the pattern, or if none does, all.
    pub nodes: Vec<Node<'d>>,
    pub verdict: Verdict,
}

impl Match<'_> {
    pub fn subject(&self) -> String {
        let mut names: Vec<_> = self.nodes.iter().filter_map(|node| node.attribute("name")).collect();
        names.sort_unstable();
        names.dedup();
        names.join(", ")
    }
}

pub(super) fn matches<'d>(
    pattern: &Pattern,
    subgraph: &'d Subgraph,
    files: &Files<'_>,
    given: &Given,
) -> Vec<Match<'d>> {
    let (mut groups, mut known) = (Vec::<(Site, Vec<Node<'d>>)>::new(), HashMap::new());
    let select = |query: &Query| -> Vec<_> {
        let items = query.0.select(subgraph.document.element(), given).into_iter();
        items.filter_map(|item| if let Item::Node(node) = item { Some(node.id()) } else { None }).collect()
    };
    for node in select(&pattern.find).into_iter().map(|id| subgraph.document.node(id)) {
        let Some(site) = node.attribute("site").and_then(|site| subgraph.sites.get(site.parse::<usize>().ok()?)) else {
            continue;
        };
        let site = match site {
            Site::Operation { own, service }
                if !given.0.contains_key(OPERATION) && files.value(&own.below(pattern.key())).is_none() =>
            {
                Site::Service(service.clone())
            }
            site => site.clone(),
        };
        let index = *known.entry(site.clone()).or_insert(groups.len());
        groups.extend((index == groups.len()).then(|| (site, Vec::new())));
        groups[index].1.push(node);
    }
    let passed = pattern.sieves.iter().map(|sieve| select(sieve).into_iter().map(|id| id.index()).collect());
    let passed: Vec<HashSet<_>> = passed.collect();
    let passes = |sieve: usize, node: Node<'_>| passed[sieve].contains(&node.id().index());
    groups.into_iter().map(|(site, nodes)| judge(pattern, site, nodes, given, &passes)).collect()
}

fn judge<'d>(
    pattern: &Pattern,
    site: Site,
    all: Vec<Node<'d>>,
    given: &Given,
    passes: &dyn Fn(usize, Node<'_>) -> bool,
) -> Match<'d> {
    let nodes: Vec<_> = all.iter().copied().filter(|node| !passes(0, *node)).collect();
    if nodes.is_empty() {
        return Match { site, nodes: all, verdict: Verdict::InPlace };
    }
    // The change reaches even those that do not need it, so it must suit them too.
    let unmet = pattern.requires.iter().zip(1..).find_map(|(requirement, sieve)| {
        let node = all.iter().find(|node| !passes(sieve, **node))?;
        Some(requirement.otherwise.filled(*node, given))
    });
    Match { site, nodes, verdict: unmet.map_or(Verdict::Applies, Verdict::Unmet) }
}
