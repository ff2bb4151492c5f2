//! Whether a change to an envelope leaves its XML signatures valid. Nothing is verified here: the signed
//! content is compared before and after, as canonicalisation would see it.

use std::collections::HashMap;

use wsmb_xml::{Document, Kind, Node};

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

pub fn fate(before: &Document, after: &Document) -> Fate {
    let Some(old) = Signed::of(before) else { return Fate::Intact };
    let Some(new) = Signed::of(after) else { return Fate::Removed };
    let value = |signature: Node<'_>| signature.child(DSIG, "SignatureValue").map(|value| value.text().into_owned());
    // Reversed, so that signatures with one value pair up in order.
    let mut kept: HashMap<_, Vec<Node<'_>>> = HashMap::new();
    for &signature in new.signatures.iter().rev() {
        kept.entry(value(signature)).or_default().push(signature);
    }
    let mut work = Work(8 * before.text().len());
    let fates = old.signatures.iter().map(|&signature| match kept.get_mut(&value(signature)).and_then(Vec::pop) {
        Some(kept) if holds((&old, signature), (&new, kept), &mut work) => Fate::Intact,
        None if new.signatures.len() < old.signatures.len() => Fate::Removed,
        _ => Fate::Broken,
    });
    fates.max().unwrap_or(Fate::Intact)
}

struct Signed<'d> {
    signatures: Vec<Node<'d>>,
    /// The elements that carry each id.
    ids: HashMap<&'d str, Vec<Node<'d>>>,
    root: Node<'d>,
}

impl<'d> Signed<'d> {
    fn of(document: &'d Document) -> Option<Self> {
        memchr::memmem::find(document.text().as_bytes(), b"SignedInfo")?;
        let mut signed = Self { signatures: Vec::new(), ids: HashMap::new(), root: document.root() };
        for element in document.root().descendants().filter(Node::is_element) {
            if element.is(DSIG, "Signature") && element.child(DSIG, "SignedInfo").is_some() {
                signed.signatures.push(element);
            }
            for attribute in element.attributes() {
                if attribute.name.local.eq_ignore_ascii_case("id") || attribute.name.local == "AssertionID" {
                    signed.ids.entry(attribute.value).or_default().push(element);
                }
            }
        }
        (!signed.signatures.is_empty()).then_some(signed)
    }

    /// What a Reference covers. Where that is not plain, it is taken to be the whole document.
    fn covered(&self, reference: Node<'_>) -> &[Node<'d>] {
        let uri = reference.attribute("URI").unwrap_or("");
        match uri.strip_prefix('#').and_then(|id| self.ids.get(id)) {
            Some(elements) => elements,
            None if uri.is_empty() || uri.starts_with('#') => std::slice::from_ref(&self.root),
            None => &[],
        }
    }
}

/// Bytes left to compare. A message whose references overlap without end runs out, and counts as broken.
struct Work(usize);

fn holds<'d>((old, before): (&Signed<'d>, Node<'d>), (new, after): (&Signed<'d>, Node<'d>), work: &mut Work) -> bool {
    let (Some(info), Some(new_info)) = (before.child(DSIG, "SignedInfo"), after.child(DSIG, "SignedInfo")) else {
        return false;
    };
    let mut unchanged = |a: Node<'d>, b: Node<'d>, method: Option<Node<'d>>| {
        work.0 = work.0.saturating_sub(a.range().len());
        work.0 > 0 && same(a, b, &Canonical::of(method))
    };
    let key = |signature: Node<'d>| signature.child(DSIG, "KeyInfo").map(|key| key.text());
    key(before) == key(after)
        && unchanged(info, new_info, info.child(DSIG, "CanonicalizationMethod"))
        && info.elements().filter(|child| child.is(DSIG, "Reference")).all(|reference| {
            let (was, is) = (old.covered(reference), new.covered(reference));
            let transforms = reference.child(DSIG, "Transforms");
            was.len() == is.len() && was.iter().zip(is).all(|(&a, &b)| unchanged(a, b, transforms))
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
