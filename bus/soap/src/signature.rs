//! Whether a change to an envelope leaves its XML signatures valid. Nothing is verified here: the signed
//! content is compared before and after, as canonicalisation would see it.

use std::collections::HashMap;

use wsmb_xml::{Document, Kind, Node, NodeId};

use crate::Envelope;

const DSIG: &str = "http://www.w3.org/2000/09/xmldsig#";
const EXCLUSIVE: &str = "http://www.w3.org/2001/10/xml-exc-c14n#";

/// What became of an envelope's signatures, at worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// There were none, or all that they cover is unchanged.
    Intact,
    /// A signature is gone as a whole.
    Removed,
    /// A signature is still there, and no longer holds.
    Broken,
}

impl Envelope {
    /// What became of this envelope's signatures in `after`, which was made from it.
    pub fn signatures_in(&self, after: &Self) -> Fate {
        let old = self.signed();
        if old.index.count == 0 { Fate::Intact } else { compare(old, after.signed()) }
    }

    fn signed(&self) -> Signed<'_> {
        Signed { document: self.document(), index: self.signatures.get_or_init(|| Index::of(self.document())) }
    }
}

/// It takes time by the size of `new`, since one large original is compared with each of its parts.
fn compare<'d>(old: Signed<'d>, new: Signed<'d>) -> Fate {
    let (mut work, mut kept) = (Work(8 * old.document.text().len()), 0);
    for (value, signatures) in &new.index.by_value {
        for (&before, &after) in old.index.by_value.get(value).into_iter().flatten().zip(signatures) {
            if !holds((old, old.document.node(before)), (new, new.document.node(after)), &mut work) {
                return Fate::Broken;
            }
            kept += 1;
        }
    }
    match kept {
        _ if kept == old.index.count => Fate::Intact,
        _ if kept == new.index.count => Fate::Removed,
        _ => Fate::Broken,
    }
}

/// Where a document's signatures are, and what they can refer to.
#[derive(Debug, Default)]
pub(crate) struct Index {
    by_value: HashMap<Option<String>, Vec<NodeId>>,
    count: usize,
    /// The elements that carry each id.
    ids: HashMap<String, Vec<NodeId>>,
}

impl Index {
    fn of(document: &Document) -> Self {
        let mut index = Self::default();
        if memchr::memmem::find(document.text().as_bytes(), DSIG.as_bytes()).is_none() {
            return index;
        }
        for element in document.root().descendants().filter(Node::is_element) {
            if element.is(DSIG, "Signature") {
                let value = element.child(DSIG, "SignatureValue").map(|value| value.text().into_owned());
                index.by_value.entry(value).or_default().push(element.id());
                index.count += 1;
            }
            for attribute in element.attributes() {
                if attribute.name.local.eq_ignore_ascii_case("id") || attribute.name.local == "AssertionID" {
                    index.ids.entry(attribute.value.to_owned()).or_default().push(element.id());
                }
            }
        }
        index
    }
}

#[derive(Clone, Copy)]
struct Signed<'d> {
    document: &'d Document,
    index: &'d Index,
}

impl<'d> Signed<'d> {
    fn named(self, uri: &str) -> Option<Vec<Node<'d>>> {
        Some(self.index.ids.get(uri.strip_prefix('#')?)?.iter().map(|&id| self.document.node(id)).collect())
    }

    /// What a Reference covers. Where that is not plain, it is taken to be the whole document.
    fn covered(self, reference: Node<'_>) -> Vec<Node<'d>> {
        let uri = reference.attribute("URI").unwrap_or("");
        let whole = || (uri.is_empty() || uri.starts_with('#')).then(|| self.document.root()).into_iter().collect();
        self.named(uri).unwrap_or_else(whole)
    }

    /// The KeyInfo of a signature, and the tokens that it refers to.
    fn key(self, signature: Node<'d>) -> Vec<Node<'d>> {
        let info = signature.child(DSIG, "KeyInfo");
        let uris = info.iter().flat_map(Node::descendants).filter_map(|node| node.attribute("URI"));
        uris.take(MAX_TOKENS).filter_map(|uri| self.named(uri)).flatten().chain(info).collect()
    }
}

/// A real KeyInfo refers to one.
const MAX_TOKENS: usize = 8;

/// Bytes left to compare. A message whose references overlap without end runs out, and counts as broken.
struct Work(usize);

impl Work {
    fn allows(&mut self, node: Node<'_>) -> bool {
        self.0 = self.0.saturating_sub(node.range().len());
        self.0 > 0
    }
}

fn holds<'d>((old, before): (Signed<'d>, Node<'d>), (new, after): (Signed<'d>, Node<'d>), work: &mut Work) -> bool {
    let Some(info) = before.child(DSIG, "SignedInfo") else { return true };
    let (was, is) = (old.key(before), new.key(after));
    let same_key = was.len() == is.len() && was.iter().zip(is).all(|(&a, b)| work.allows(a) && a.text() == b.text());
    let mut unchanged = |a: Node<'d>, b: Node<'d>, method| work.allows(a) && same(a, b, &Canonical::of(method));
    let method = info.child(DSIG, "CanonicalizationMethod");
    same_key
        && after.child(DSIG, "SignedInfo").is_some_and(|new_info| unchanged(info, new_info, method))
        && info.elements().filter(|child| child.is(DSIG, "Reference")).all(|reference| {
            let (was, is) = (old.covered(reference), new.covered(reference));
            let transforms = reference.child(DSIG, "Transforms");
            was.len() == is.len() && was.iter().zip(is).all(|(&a, b)| unchanged(a, b, transforms))
        })
}

/// Which namespace bindings are signed, beyond those that names use.
enum Canonical<'d> {
    Inclusive,
    Exclusive { prefixes: Vec<&'d str> },
}

impl<'d> Canonical<'d> {
    fn of(method: Option<Node<'d>>) -> Self {
        let nodes = || method.into_iter().flat_map(|method| method.descendants().chain([method]));
        if !nodes().any(|node| node.attribute("Algorithm").is_some_and(|uri| uri.starts_with(EXCLUSIVE))) {
            return Self::Inclusive;
        }
        let listed = nodes().filter_map(|node| node.attribute("PrefixList")).flat_map(str::split_ascii_whitespace);
        Self::Exclusive { prefixes: listed.map(|prefix| if prefix == "#default" { "" } else { prefix }).collect() }
    }

    fn signed(&self, mut bindings: Vec<(&'d str, &'d str)>) -> Vec<(&'d str, &'d str)> {
        if let Self::Exclusive { prefixes } = self {
            bindings.retain(|(prefix, _)| prefixes.contains(prefix));
        }
        bindings.sort_unstable();
        bindings
    }
}

fn same<'d>(a: Node<'d>, b: Node<'d>, canonical: &Canonical<'d>) -> bool {
    canonical.signed(a.namespaces()) == canonical.signed(b.namespaces()) && same_content(a, b, canonical)
}

fn same_content<'d>(a: Node<'d>, b: Node<'d>, canonical: &Canonical<'d>) -> bool {
    let label = |node: Node<'d>| {
        let mut attributes = node.attributes();
        attributes.sort_unstable();
        (node.kind(), node.name(), node.prefix(), attributes)
    };
    if label(a) != label(b) || (a.kind() == Kind::ProcessingInstruction && a.text() != b.text()) {
        return false;
    }
    let (ours, theirs) = (pieces(a), pieces(b));
    ours.len() == theirs.len()
        && ours.iter().zip(&theirs).all(|((our_text, ours), (their_text, theirs))| {
            our_text == their_text
                && ours.zip(*theirs).is_none_or(|(a, b)| match a.declarations() == b.declarations() {
                    true => same_content(a, b, canonical),
                    false => same(a, b, canonical),
                })
        })
}

/// Each child that is markup with the text before it, then the text after the last. Comments are not signed.
fn pieces(parent: Node<'_>) -> Vec<(String, Option<Node<'_>>)> {
    let (mut pieces, mut text) = (Vec::new(), String::new());
    for child in parent.children() {
        match child.kind() {
            Kind::Text => text.push_str(&child.text()),
            Kind::Comment => {}
            _ => pieces.push((std::mem::take(&mut text), Some(child))),
        }
    }
    pieces.push((text, None));
    pieces
}
