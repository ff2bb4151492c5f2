//! How the documents that a server has now differ from those that it had.

use wsmb_xml::compare::comparable;
use wsmb_xml::{Document, Text};

use super::crawl::Crawled;
use super::{Expect, Graph, Source};
use crate::wsdl::definitions::describe;

/// Of each list in a description, so many are named.
const NAMED: usize = 10;

/// Files do not count: whoever has changed one means the change.
pub(super) fn between(source: &Source, expect: Expect, old: &Crawled, new: &Crawled) -> Option<String> {
    let mut changed: Vec<_> = old
        .iter()
        .filter_map(|(url, found)| Some((url, found.as_ref().ok()?, new.get(url)?.as_ref().ok()?)))
        .filter(|(_, old, new)| old.base.is_remote() && !is_same(&old.outline.text, &new.outline.text))
        .map(|(url, ..)| url.to_string())
        .collect();
    if changed.is_empty() {
        return None;
    }
    changed.sort_unstable();
    let [before, now] = [old, new].map(|crawled| match expect {
        Expect::Wsdl => describe(&Graph::assemble(source, crawled, &mut Vec::new()), &mut Vec::new()).operation_names,
        _ => Vec::new(),
    });
    let only_in = |one: &[String], other: &[String]| one.iter().filter(|name| !other.contains(name)).cloned().collect();
    let lists = [
        ("operations added", only_in(&now, &before)),
        ("operations removed", only_in(&before, &now)),
        ("documents changed", changed),
    ];
    let parts = lists.iter().filter(|(_, names)| !names.is_empty()).map(|(what, names)| {
        let rest = if names.len() > NAMED { format!(" and {} more", names.len() - NAMED) } else { String::new() };
        format!("{what}: {}{rest}", names[..names.len().min(NAMED)].join(", "))
    });
    Some(parts.collect::<Vec<_>>().join("; "))
}

/// Some servers write the time of the request into a comment.
fn is_same(one: &Text, other: &Text) -> bool {
    let form = |text: &Text| {
        Document::read_file(&text.to_string().into(), None).map(|tree| comparable(tree.element(), &[])).ok()
    };
    **one == **other || form(one).is_some_and(|one| Some(one) == form(other))
}
