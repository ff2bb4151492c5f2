//! Reads simple types and attributes into the model.

use super::{Attribute, Facet, Item, Set, Simple, Space, Trail, Variety};
use crate::wsdl::namespaces::XSD;

/// The type that `attribute` names, else the one defined inside `item`, else a string.
pub fn simple_of<'d>(set: &Set<'d>, item: Item<'d>, attribute: &str, trail: &mut Trail<'d>) -> Simple {
    match (item.child(&["simpleType"]), item.get(attribute)) {
        (Some(inner), _) => simple(set, inner, trail),
        (None, Some(written)) => named(set, item, written, trail),
        (None, None) => Simple::built_in("string"),
    }
}

fn named<'d>(set: &Set<'d>, from: Item<'d>, written: &'d str, trail: &mut Trail<'d>) -> Simple {
    let name = set.resolve(from, written).unwrap_or_default();
    match set.lookup(from, Space::Type, name) {
        Some(definition) => simple(set, definition, trail),
        None => Simple::built_in(if name.namespace == XSD { name.local } else { "string" }),
    }
}

/// A simple type, or the text of a complex type with simple content.
pub fn simple<'d>(set: &Set<'d>, definition: Item<'d>, trail: &mut Trail<'d>) -> Simple {
    let holder = definition.child(&["simpleContent"]).unwrap_or(definition);
    let derivation = holder.child(&["restriction", "extension", "list", "union"]);
    let read = derivation.and_then(|derivation| trail.through(derivation, |trail| derived(set, derivation, trail)));
    read.unwrap_or_else(|| Simple::built_in("string"))
}

fn derived<'d>(set: &Set<'d>, derivation: Item<'d>, trail: &mut Trail<'d>) -> Simple {
    let variety = match derivation.kind() {
        "list" => Variety::List(simple_of(set, derivation, "itemType", trail).into()),
        "union" => {
            let listed = derivation.get("memberTypes").unwrap_or("").split_whitespace();
            let mut members: Vec<_> = listed.map(|written| named(set, derivation, written, trail)).collect();
            members.extend(derivation.children().map(|inner| simple(set, inner, trail)));
            Variety::Union(members)
        }
        _ => {
            let mut base = simple_of(set, derivation, "base", trail);
            let facets = derivation.children().filter_map(|facet| {
                Some(Facet { kind: facet.kind().into(), value: literal(set, facet, "value", &base)? })
            });
            let facets: Vec<_> = facets.collect();
            base.restrictions.extend(Some(facets).filter(|facets| !facets.is_empty()));
            return base;
        }
    };
    Simple { variety, restrictions: Vec::new() }
}

/// A value of `of_type` in an attribute of the schema, freed from the schema's prefixes.
fn literal<'d>(set: &Set<'d>, item: Item<'d>, attribute: &str, of_type: &Simple) -> Option<String> {
    let written = item.node.attribute(attribute)?;
    let name = of_type.is_built_on("QName").then(|| set.resolve(item, written)).flatten();
    Some(name.map_or_else(|| written.to_owned(), |name| name.to_string()))
}

pub fn preset<'d>(set: &Set<'d>, declaration: Item<'d>, of_type: &Simple) -> Option<String> {
    literal(set, declaration, "fixed", of_type).or_else(|| literal(set, declaration, "default", of_type))
}

pub fn has_any_attribute<'d>(set: &Set<'d>, holder: Item<'d>, trail: &mut Trail<'d>) -> bool {
    holder.children().any(|child| match child.kind() {
        "attributeGroup" => set
            .follow(child, "ref", Space::AttributeGroup)
            .and_then(|group| trail.through(group, |trail| has_any_attribute(set, group, trail)))
            .unwrap_or(false),
        kind => kind == "anyAttribute",
    })
}

/// Applies the attributes and attribute groups in `holder` to those inherited.
pub fn add_attributes<'d>(set: &Set<'d>, holder: Item<'d>, attributes: &mut Vec<Attribute>, trail: &mut Trail<'d>) {
    for child in holder.children() {
        match child.kind() {
            "attributeGroup" => {
                if let Some(group) = set.follow(child, "ref", Space::AttributeGroup) {
                    trail.through(group, |trail| add_attributes(set, group, attributes, trail));
                }
            }
            "attribute" => {
                let name = set.name(child);
                attributes.retain(|inherited| inherited.name.as_name() != name);
                if child.get("use") != Some("prohibited") {
                    let declaration = set.follow(child, "ref", Space::Attribute).unwrap_or(child);
                    let of_type = simple_of(set, declaration, "type", &mut Trail::default());
                    attributes.push(Attribute {
                        name: name.into(),
                        is_required: child.get("use") == Some("required"),
                        preset: preset(set, child, &of_type).or_else(|| preset(set, declaration, &of_type)),
                        is_fixed: child.get("fixed").or(declaration.get("fixed")).is_some(),
                        of_type,
                    });
                }
            }
            _ => {}
        }
    }
}
