//! Where a pattern is found in a subgraph, and whether it can be applied there.

use std::collections::HashMap;

use wsmb_xml::Node;
use wsmb_xml::xpath::Item;

use super::files::Files;
use super::pattern::{Given, OPERATION, Pattern};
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
    for item in pattern.find.0.select(subgraph.document.element(), given) {
        let Item::Node(node) = item else { continue };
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
    groups.into_iter().map(|(site, nodes)| judge(pattern, site, nodes, given)).collect()
}

fn judge<'d>(pattern: &Pattern, site: Site, all: Vec<Node<'d>>, given: &Given) -> Match<'d> {
    let nodes: Vec<_> = all.iter().copied().filter(|node| !pattern.done.holds(*node, given)).collect();
    if nodes.is_empty() {
        return Match { site, nodes: all, verdict: Verdict::InPlace };
    }
    // The change reaches even those that do not need it, so it must suit them too.
    let unmet = pattern.requires.iter().find_map(|requirement| {
        let node = all.iter().find(|node| !requirement.that.holds(**node, given))?;
        Some(requirement.otherwise.filled(*node, given))
    });
    Match { site, nodes, verdict: unmet.map_or(Verdict::Applies, Verdict::Unmet) }
}
