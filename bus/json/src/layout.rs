//! The keys of the JSON object that stands for a type.

use std::collections::HashMap;

use wsmb_soap::wsdl::Part;
use wsmb_soap::wsdl::schema::{Content, ElementId, Model, Particle, Term, TypeId, Wildcard};
use wsmb_xml::{Name, QName};

use crate::arrange::{Group, Member};
use crate::mapping::Mapping;
use crate::scalar::Scalar;

/// Every layout starts with these two fields: for elements that it does not declare, and for text between elements.
pub const ANY: usize = 0;
pub const TEXT: usize = 1;
pub const DECLARED: usize = 2;

#[derive(Debug)]
pub struct Layout {
    pub attributes: Vec<Attribute>,
    pub takes_any_attribute: bool,
    /// The type of simple content.
    pub value: Option<Scalar>,
    pub fields: Vec<Field>,
    pub content: Group,
    pub wildcards: Vec<Wildcard>,
    pub is_mixed: bool,
    /// It is `xs:anyType`, or as good as.
    pub is_open: bool,
    pub is_abstract: bool,
    /// The order of its elements follows from their names.
    pub has_one_order: bool,
    /// Its content is just its fields, one after the other.
    pub is_flat: bool,
    by_key: HashMap<String, usize>,
}

#[derive(Debug)]
pub struct Attribute {
    pub key: String,
    pub name: QName,
    pub value: Scalar,
    pub is_required: bool,
}

/// The elements of one name.
#[derive(Debug)]
pub struct Field {
    pub key: String,
    pub name: QName,
    /// The name with the prefix of its namespace, and that namespace's number.
    pub tag: (String, Option<usize>),
    pub of_type: TypeId,
    pub is_nillable: bool,
    pub preset: Option<String>,
    /// In place of its type's, if its value is fixed.
    pub fixed: Option<Scalar>,
    pub min: u32,
    pub max: u32,
}

impl Field {
    pub fn new(mapping: &Mapping, name: QName, of_type: TypeId) -> Self {
        let (key, tag) = (name.local.clone(), mapping.tag(&name));
        Self { key, name, tag, of_type, is_nillable: false, preset: None, fixed: None, min: 0, max: 0 }
    }

    pub fn of_element(mapping: &Mapping, id: ElementId) -> Self {
        let element = &mapping.model()[id];
        let fixed = match &mapping.model()[element.of_type].content {
            Content::Text(simple) if element.is_fixed => Some(Scalar::new(simple, element.preset.as_deref())),
            _ => None,
        };
        let (is_nillable, preset) = (element.is_nillable, element.preset.clone());
        Self { is_nillable, preset, fixed, ..Self::new(mapping, element.name.clone(), element.of_type) }
    }

    fn of_part(mapping: &Mapping, part: &Part) -> Self {
        let model = mapping.model();
        match (&part.of_type, model.global_elements.get(&part.element)) {
            (None, Some(id)) => Self::of_element(mapping, *id),
            (of_type, _) => {
                let of_type = of_type.as_ref().and_then(|name| model.named_type(name.as_name()));
                Self::new(mapping, part.element.clone(), of_type.unwrap_or(Model::ANY_TYPE))
            }
        }
    }
}

impl Layout {
    fn empty(mapping: &Mapping) -> Self {
        let mut layout = Self {
            attributes: Vec::new(),
            takes_any_attribute: false,
            value: None,
            fields: Vec::new(),
            content: Group::once(Member::Sequence(Vec::new())),
            wildcards: Vec::new(),
            is_mixed: false,
            is_open: false,
            is_abstract: false,
            has_one_order: true,
            is_flat: true,
            by_key: HashMap::new(),
        };
        for key in ["$any", "$text"] {
            layout.add(Field::new(mapping, QName::new("", key), Model::ANY_TYPE));
        }
        layout
    }

    pub fn of_type(mapping: &Mapping, id: TypeId) -> Self {
        let (own, mut layout) = (&mapping.model()[id], Self::empty(mapping));
        (layout.takes_any_attribute, layout.is_abstract) = (own.takes_any_attribute, own.is_abstract);
        for attribute in &own.attributes {
            let short = format!("@{}", attribute.name.local);
            let is_taken = layout.attributes.iter().any(|other| other.key == short);
            layout.attributes.push(Attribute {
                key: if is_taken { format!("@{{{}}}{}", attribute.name.namespace, &short[1..]) } else { short },
                name: attribute.name.clone(),
                value: Scalar::new(&attribute.of_type, attribute.preset.as_deref().filter(|_| attribute.is_fixed)),
                is_required: attribute.is_required,
            });
        }
        match &own.content {
            Content::Text(simple) => layout.value = Some(Scalar::new(simple, None)),
            Content::Elements(particle) => {
                (layout.content, layout.is_mixed) = (layout.group(mapping, particle), own.is_mixed);
            }
            Content::Anything | Content::Array(_) => {
                let any = Wildcard { namespaces: "##any".into(), target_namespace: String::new(), is_strict: false };
                layout.content = layout.group(mapping, &Particle { min: 0, max: u32::MAX, term: Term::Any(any) });
                (layout.is_open, layout.is_mixed, layout.takes_any_attribute) = (true, true, true);
            }
        }
        layout.counted()
    }

    /// Each part stands at least `min` times, and at most once.
    pub fn of_parts(mapping: &Mapping, parts: &[Part], min: u32) -> Self {
        let mut layout = Self::empty(mapping);
        let fields = parts.iter().map(|part| layout.add(Field::of_part(mapping, part)));
        let members = fields.map(|field| Group { min, max: 1, member: Member::Field(field) }).collect();
        layout.content = Group::once(Member::Sequence(members));
        layout.counted()
    }

    fn counted(mut self) -> Self {
        for (field, (min, max)) in self.content.occurrences() {
            (self.fields[field].min, self.fields[field].max) = (min, max);
        }
        self.has_one_order = self.content.has_one_order();
        self.is_flat = self.has_one_order && self.wildcards.is_empty() && self.content.is_flat();
        self
    }

    fn add(&mut self, mut field: Field) -> usize {
        if let Some(known) = self.named(field.name.as_name()) {
            let first = &mut self.fields[known];
            first.is_nillable |= field.is_nillable;
            if first.preset != field.preset || field.fixed.is_none() {
                first.fixed = None;
            }
            return known;
        }
        if self.by_key.contains_key(&field.key) {
            field.key = format!("{{{}}}{}", field.name.namespace, field.name.local);
        }
        self.by_key.insert(field.key.clone(), self.fields.len());
        self.fields.push(field);
        self.fields.len() - 1
    }

    fn group(&mut self, mapping: &Mapping, particle: &Particle) -> Group {
        let mut groups = |members: &[Particle]| members.iter().map(|own| self.group(mapping, own)).collect();
        let member = match &particle.term {
            Term::Sequence(members) => Member::Sequence(groups(members)),
            Term::Choice(members) => Member::Choice(groups(members)),
            Term::Any(wildcard) => {
                self.wildcards.push(wildcard.clone());
                Member::Field(ANY)
            }
            Term::Element(head) => {
                let (model, mut family, mut next) = (mapping.model(), vec![*head], 0);
                while let Some(id) = family.get(next) {
                    let more = Vec::from_iter(model[*id].substitutes.iter().filter(|own| !family.contains(own)));
                    family.extend(more);
                    next += 1;
                }
                family.retain(|id| !model[*id].is_abstract);
                let mut field = |id| Member::Field(self.add(Field::of_element(mapping, id)));
                match family[..] {
                    [only] => field(only),
                    _ => Member::Choice(family.into_iter().map(|id| Group::once(field(id))).collect()),
                }
            }
        };
        Group { min: particle.min, max: particle.max, member }
    }

    /// Its values are bare strings, numbers, booleans or lists, and not objects.
    pub fn is_bare(&self) -> bool {
        self.value.is_some() && self.attributes.is_empty() && !self.takes_any_attribute
    }

    pub fn is_array(&self, field: usize) -> bool {
        field < DECLARED || self.fields[field].max > 1
    }

    /// Keys and elements mostly come in order, so the fields from `hint` on are tried before the table.
    pub fn keyed(&self, key: &str, hint: usize) -> Option<usize> {
        self.near(hint, |field| field.key == key).or_else(|| self.by_key.get(key).copied())
    }

    fn near(&self, hint: usize, is_it: impl Fn(&Field) -> bool) -> Option<usize> {
        self.fields.iter().skip(hint).take(3).position(is_it).map(|offset| hint + offset)
    }

    fn named(&self, name: Name<'_>) -> Option<usize> {
        let first = *self.by_key.get(name.local)?;
        if self.fields[first].name.namespace == name.namespace {
            return Some(first);
        }
        self.by_key.get(&format!("{{{}}}{}", name.namespace, name.local)).copied()
    }

    /// The field of an element. Back ends often get the namespace of a local element wrong, so unless a wildcard
    /// admits the element, its local name is enough.
    pub fn field_of(&self, name: Name<'_>, hint: usize) -> usize {
        let found = self.near(hint, |field| field.name.as_name() == name).or_else(|| self.named(name));
        found.or_else(|| self.by_key.get(name.local).copied().filter(|_| !self.admits(name))).unwrap_or(ANY)
    }

    pub fn admits(&self, name: Name<'_>) -> bool {
        self.wildcards.iter().any(|wildcard| wildcard.admits(name))
    }
}
