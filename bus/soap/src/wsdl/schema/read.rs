//! Reads elements and complex types into the model. What is missing or broken becomes the most lenient thing near it.

use std::collections::HashMap;
use std::slice;

use wsmb_xml::QName;

use super::read_simple::{add_attributes, has_any_attribute, preset, simple, simple_of};
use super::{Attribute, Content, Element, ElementId, Item, Model, Particle, Set, Simple, Space};
use super::{MAX_DEPTH, Term, Trail, Trees, Type, TypeId, Wildcard};
use crate::wsdl::load::Graph;
use crate::wsdl::namespaces::{BUILT_IN_TYPES, WSDL, XSD};

impl Model {
    pub(in crate::wsdl) fn of(graph: &Graph) -> Self {
        let trees = Trees::parse(slice::from_ref(graph));
        let set = Set::new(&trees);
        let (elements, types) = (HashMap::new(), HashMap::new());
        let mut reader = Reader { set: &set, model: Self::default(), elements, types, unread: Vec::new() };
        reader.add_built_in("anyType", Content::Anything);
        for name in BUILT_IN_TYPES.split(' ') {
            reader.add_built_in(name, Content::Text(Simple::built_in(name)));
        }
        set.components.iter().for_each(|component| reader.add_global(*component));
        while let Some((id, definition)) = reader.unread.pop() {
            let (attributes, content) = reader.definition(definition, 0);
            let own = &mut reader.model.types[id.0];
            (own.attributes, own.content) = (attributes, content);
            let extended = |own: &Item<'_>| derivation(*own).is_some_and(|step| step.kind() == "extension");
            let lineage = std::iter::successors(Some(definition), |own| {
                set.follow(derivation(*own).filter(|_| extended(own))?, "base", Space::Type)
            });
            for ancestor in lineage.take(MAX_DEPTH) {
                own.is_mixed |=
                    ancestor.child(&["complexContent"]).iter().chain([&ancestor]).any(|at| at.is_set("mixed"));
                own.takes_any_attribute |=
                    has_any_attribute(&set, derivation(ancestor).unwrap_or(ancestor), &mut Trail::default());
            }
        }
        reader.model
    }
}

struct Reader<'r, 'd> {
    set: &'r Set<'d>,
    model: Model,
    elements: HashMap<Item<'d>, ElementId>,
    types: HashMap<Item<'d>, TypeId>,
    /// Types that have an id and no content yet. Deferring them keeps recursive types from recursing here.
    unread: Vec<(TypeId, Item<'d>)>,
}

impl<'d> Reader<'_, 'd> {
    fn add_built_in(&mut self, local: &str, content: Content) {
        let name = QName::new(XSD, local);
        self.model.global_types.insert(name.clone(), TypeId(self.model.types.len()));
        self.model.types.push(Type { name: Some(name), content, ..Type::default() });
    }

    fn add_global(&mut self, component: Item<'d>) {
        let (set, name) = (self.set, self.set.name(component));
        match component.space().filter(|space| set.global(*space, name) == Some(component)) {
            Some(Space::Element) => {
                let id = self.element(component);
                self.model.global_elements.insert(name.into(), id);
                if let Some(head) = set.follow(component, "substitutionGroup", Space::Element) {
                    let head = self.element(head);
                    self.model.elements[head.0].substitutes.push(id);
                }
            }
            Some(Space::Type) => {
                let id = self.type_id(component);
                self.model.global_types.insert(name.into(), id);
                if let Some(base) = derivation(component).and_then(|own| set.follow(own, "base", Space::Type)) {
                    let base = self.type_id(base);
                    self.model.types[base.0].derived.push(id);
                }
            }
            _ => {}
        }
    }

    fn type_id(&mut self, definition: Item<'d>) -> TypeId {
        *self.types.entry(definition).or_insert_with(|| {
            let id = TypeId(self.model.types.len());
            let name = definition.is_top_level().then(|| self.set.name(definition).into());
            self.model.types.push(Type { name, is_abstract: definition.is_set("abstract"), ..Type::default() });
            self.unread.push((id, definition));
            id
        })
    }

    fn named_type(&mut self, from: Item<'d>, written: &'d str) -> TypeId {
        let name = self.set.resolve(from, written).unwrap_or_default();
        match self.set.lookup(from, Space::Type, name) {
            Some(definition) => self.type_id(definition),
            None => self.model.global_types.get(&name.into()).copied().unwrap_or(Model::ANY_TYPE),
        }
    }

    fn element(&mut self, declaration: Item<'d>) -> ElementId {
        if let Some(id) = self.elements.get(&declaration) {
            return *id;
        }
        let set = self.set;
        // Without a type of its own, it has that of its substitution group's head.
        let heads =
            std::iter::successors(Some(declaration), |own| set.follow(*own, "substitutionGroup", Space::Element));
        let of_type = heads.take(MAX_DEPTH).find_map(|own| match own.child(&["complexType", "simpleType"]) {
            Some(inner) => Some(self.type_id(inner)),
            None => Some(self.named_type(own, own.get("type")?)),
        });
        let has_preset = declaration.get("fixed").or(declaration.get("default")).is_some();
        let id = ElementId(self.model.elements.len());
        self.model.elements.push(Element {
            name: set.name(declaration).into(),
            of_type: of_type.unwrap_or(Model::ANY_TYPE),
            is_abstract: declaration.is_set("abstract"),
            is_nillable: declaration.is_set("nillable"),
            has_keys: declaration.child(&["key", "keyref"]).is_some(),
            preset: has_preset
                .then(|| preset(set, declaration, &simple_of(set, declaration, "type", &mut Trail::default())))
                .flatten(),
            is_fixed: declaration.get("fixed").is_some(),
            substitutes: Vec::new(),
        });
        self.elements.insert(declaration, id);
        id
    }

    fn definition(&mut self, definition: Item<'d>, depth: usize) -> (Vec<Attribute>, Content) {
        if definition.kind() == "simpleType" {
            return (Vec::new(), Content::Text(simple(self.set, definition, &mut Trail::default())));
        }
        let holder = derivation(definition).unwrap_or(definition);
        let base = self.set.follow(holder, "base", Space::Type).filter(|_| depth < MAX_DEPTH);
        let (mut attributes, inherited) = base.map(|base| self.definition(base, depth + 1)).unwrap_or_default();
        add_attributes(self.set, holder, &mut attributes, &mut Trail::default());
        let item_type = holder.children().find_map(|child| Some((child, child.node.attribute_in(WSDL, "arrayType")?)));
        let mut particles: Vec<_> =
            holder.children().filter_map(|child| self.particle(child, &mut Trail::default())).collect();
        let content = match (item_type, inherited) {
            _ if definition.child(&["simpleContent"]).is_some() => {
                Content::Text(simple(self.set, definition, &mut Trail::default()))
            }
            _ if self.set.is_attachment(definition) => Content::Text(Simple::built_in("base64Binary")),
            (Some((from, written)), _) if particles.is_empty() => {
                Content::Array(self.named_type(from, written.split('[').next().unwrap_or(written)))
            }
            (_, inherited @ (Content::Text(_) | Content::Array(_))) if particles.is_empty() => inherited,
            (_, inherited) => {
                if let (Content::Elements(first), "extension") = (inherited, holder.kind()) {
                    particles.insert(0, first);
                }
                Content::Elements(Particle { min: 1, max: 1, term: Term::Sequence(particles) })
            }
        };
        (attributes, content)
    }

    fn particle(&mut self, item: Item<'d>, trail: &mut Trail<'d>) -> Option<Particle> {
        let min = item.get("minOccurs").and_then(|text| text.parse().ok()).unwrap_or(1);
        let max = item.get("maxOccurs").map_or(1, |text| text.parse().unwrap_or(u32::MAX));
        if max == 0 {
            return None;
        }
        let group =
            if item.kind() == "group" { self.set.follow(item, "ref", Space::Group)?.children().next()? } else { item };
        let mut members = || {
            trail.through(group, |trail| group.children().filter_map(|member| self.particle(member, trail)).collect())
        };
        let term = match group.kind() {
            "sequence" | "all" => Term::Sequence(members()?),
            "choice" => Term::Choice(members()?),
            "element" => Term::Element(self.element(self.set.follow(item, "ref", Space::Element).unwrap_or(item))),
            "any" => Term::Any(Wildcard {
                namespaces: item.get("namespace").unwrap_or("##any").into(),
                target_namespace: self.set.units[item.unit].namespace.into(),
                is_strict: matches!(item.get("processContents"), None | Some("strict")) && !self.set.is_data_set(item),
            }),
            _ => return None,
        };
        Some(Particle { min, max, term })
    }
}

fn derivation(complex: Item<'_>) -> Option<Item<'_>> {
    complex.child(&["complexContent", "simpleContent"])?.child(&["extension", "restriction"])
}
