//! Makes an ambiguous content model (XSD Part 1 §3.8.6) deterministic, which libxml2 insists on.
//!
//! The particles that compete are replaced by a repeated choice of their elements. That gives up their order and
//! number, keeps their names and types, and still accepts all that the original does.

use super::write::{Repair, Repairs};
use crate::wsdl::schema::{Item, MAX_DEPTH, Set, Space, Trail, admits};

const PARTICLES: [&str; 6] = ["sequence", "choice", "all", "group", "element", "any"];

/// Any number of these elements, in any order.
pub struct Loose<'d> {
    pub elements: Vec<Item<'d>>,
    /// The `namespace` of a lax wildcard among them.
    pub wildcard: Option<&'d str>,
    pub may_be_empty: bool,
}

/// Loosens a complex type; the more, the more often it was tried before. Gives the types that it changed.
pub fn loosen<'d>(set: &Set<'d>, complex: Item<'d>, tries: usize, repairs: &mut Repairs<'d>) -> Vec<Item<'d>> {
    let model = Model { set, namespace: set.units[complex.unit].namespace };
    let Some(content) = content(complex) else { return Vec::new() };
    match tries {
        0 => {
            let span = model.competing(content, &model.leaves(content));
            model.replace(&span, &[], repairs);
        }
        1 => model.replace(&[content], &[], repairs),
        // What is left competes with an inherited particle, so the base must accept it in the extension's stead.
        2 => {
            let mut lineage: Vec<_> =
                std::iter::successors(Some(complex), |own| base(set, *own)).take(MAX_DEPTH).collect();
            lineage.retain(|own| self::content(*own).is_some());
            let all: Vec<_> = lineage.iter().filter_map(|own| self::content(*own)).collect();
            let (oldest, younger) = all.split_last().expect("the type itself has content");
            let model = Model { set, namespace: set.units[oldest.unit].namespace };
            model.replace(&[*oldest], younger, repairs);
            repairs.extend(younger.iter().map(|content| (*content, Repair::Omit)));
            return lineage;
        }
        _ => return Vec::new(),
    }
    vec![complex]
}

/// Whether an optional element stands just before a required wildcard that takes it too. libxml2 compiles that without
/// complaint, always gives the element to its declaration, and then misses one for the wildcard.
pub fn hides_ambiguity<'d>(set: &Set<'d>, complex: Item<'d>) -> bool {
    let model = Model { set, namespace: set.units[complex.unit].namespace };
    let sequence = content(complex).filter(|content| content.kind() == "sequence");
    let members: Vec<_> = sequence.into_iter().flat_map(Item::children).collect();
    let mut required = members.iter().enumerate().filter(|(_, own)| own.kind() == "any" && !model.may_be_empty(**own));
    required.any(|(at, wildcard)| {
        let optional = members[..at].iter().rev().take_while(|own| model.may_be_empty(**own));
        optional
            .flat_map(|own| model.leaves(*own))
            .any(|leaf| leaf.kind() == "element" && model.covers(*wildcard, leaf))
    })
}

fn content(complex: Item<'_>) -> Option<Item<'_>> {
    let derivation = complex.child(&["complexContent"]).and_then(|own| own.child(&["extension", "restriction"]));
    derivation.unwrap_or(complex).child(&PARTICLES)
}

/// The type that a complex type extends.
pub fn base<'d>(set: &Set<'d>, complex: Item<'d>) -> Option<Item<'d>> {
    set.follow(complex.child(&["complexContent"])?.child(&["extension"])?, "base", Space::Type)
}

struct Model<'m, 'd> {
    set: &'m Set<'d>,
    /// The target namespace of the schema that the result stands in.
    namespace: &'d str,
}

impl<'d> Model<'_, 'd> {
    fn members(&self, group: Item<'d>) -> impl Iterator<Item = Item<'d>> + use<'d> {
        let holder = if group.kind() == "group" { self.set.follow(group, "ref", Space::Group) } else { Some(group) };
        holder.into_iter().flat_map(Item::children)
    }

    /// The elements and wildcards in a particle.
    fn leaves(&self, particle: Item<'d>) -> Vec<Item<'d>> {
        self.leaves_on(&mut Trail::default(), particle)
    }

    fn leaves_on(&self, trail: &mut Trail<'d>, particle: Item<'d>) -> Vec<Item<'d>> {
        let inside = |trail: &mut _| self.members(particle).flat_map(|member| self.leaves_on(trail, member)).collect();
        match particle.kind() {
            _ if particle.get("maxOccurs") == Some("0") => Vec::new(),
            "element" | "any" => vec![particle],
            _ => trail.through(particle, inside).unwrap_or_default(),
        }
    }

    fn may_be_empty(&self, particle: Item<'d>) -> bool {
        self.may_be_empty_on(&mut Trail::default(), particle)
    }

    fn may_be_empty_on(&self, trail: &mut Trail<'d>, particle: Item<'d>) -> bool {
        let inside = |trail: &mut _| {
            let mut members = self.members(particle).map(|member| self.may_be_empty_on(trail, member));
            if particle.kind() == "choice" { members.any(|own| own) } else { members.all(|own| own) }
        };
        match particle.kind() {
            _ if particle.get("minOccurs") == Some("0") => true,
            "element" | "any" => false,
            _ => trail.through(particle, inside).unwrap_or(true),
        }
    }

    /// The fewest siblings, as deep in `particle` as possible, that hold every leaf which overlaps another.
    fn competing(&self, particle: Item<'d>, all: &[Item<'d>]) -> Vec<Item<'d>> {
        let competes = |leaf: &Item<'d>| {
            all.iter().filter(|other| self.covers(*leaf, **other) || self.covers(**other, *leaf)).count() > 1
        };
        let members: Vec<_> = particle.children().collect();
        let guilty: Vec<_> = (0..members.len()).filter(|at| self.leaves(members[*at]).iter().any(competes)).collect();
        match (particle.kind(), &guilty[..]) {
            ("sequence" | "choice", [only]) => self.competing(members[*only], all),
            ("sequence", [first, .., last]) => members[*first..=*last].to_vec(),
            ("choice", [_, _, ..]) => guilty.iter().map(|at| members[*at]).collect(),
            _ => vec![particle],
        }
    }

    /// Whether `leaf` takes an element that `other` takes.
    fn covers(&self, leaf: Item<'d>, other: Item<'d>) -> bool {
        match (leaf.kind(), other.kind()) {
            ("any", "any") => true,
            ("any", _) => {
                let own = self.set.units[leaf.unit].namespace;
                admits(leaf.get("namespace").unwrap_or("##any"), own, self.set.name(other))
            }
            (_, "any") => false,
            _ => {
                let head = |member: &Item<'d>| self.set.follow(*member, "substitutionGroup", Space::Element);
                let heads = std::iter::successors(self.set.follow(other, "ref", Space::Element), head).take(MAX_DEPTH);
                heads.chain([other]).any(|taken| self.set.name(taken) == self.set.name(leaf))
            }
        }
    }

    /// Puts one repeated choice in place of the siblings `span`. It takes the elements of `adopted` too.
    fn replace(&self, span: &[Item<'d>], adopted: &[Item<'d>], repairs: &mut Repairs<'d>) {
        let leaves = span.iter().chain(adopted).flat_map(|particle| self.leaves(*particle));
        // Neither a wildcard nor a local element of another namespace can be written as it is.
        let (mut elements, open): (Vec<_>, Vec<_>) = leaves.partition(|leaf| {
            leaf.kind() == "element"
                && (leaf.get("ref").is_some() || ["", self.namespace].contains(&self.set.name(*leaf).namespace))
        });
        let wildcard = match open[..] {
            [] => None,
            [only] if only.kind() == "any" && self.set.units[only.unit].namespace == self.namespace => {
                only.get("namespace").or(Some("##any"))
            }
            _ => Some("##any"),
        };
        elements.retain(|own| !wildcard.is_some_and(|wildcard| admits(wildcard, self.namespace, self.set.name(*own))));
        let mut distinct: Vec<Item<'d>> = Vec::new();
        for element in elements {
            if !distinct.iter().any(|kept| self.covers(*kept, element)) {
                distinct.retain(|kept| !self.covers(element, *kept));
                distinct.push(element);
            }
        }
        let mut emptiable = span.iter().map(|particle| self.may_be_empty(*particle));
        let in_choice = span[0].parent().is_some_and(|parent| parent.kind() == "choice");
        let may_be_empty = if in_choice { emptiable.any(|own| own) } else { emptiable.all(|own| own) };
        repairs.extend(span.iter().map(|particle| (*particle, Repair::Omit)));
        repairs.insert(span[0], Repair::Loosen(Loose { elements: distinct, wildcard, may_be_empty }));
    }
}
