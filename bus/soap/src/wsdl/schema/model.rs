//! What instances look like, with references, groups and derivations resolved. It borrows from no document.

use std::collections::HashMap;
use std::ops::Index;

use wsmb_xml::{Name, QName};

use crate::wsdl::namespaces::modern;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ElementId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(pub usize);

#[derive(Debug, Default)]
pub struct Model {
    pub elements: Vec<Element>,
    pub types: Vec<Type>,
    pub global_elements: HashMap<QName, ElementId>,
    /// Those of XML Schema itself included.
    pub global_types: HashMap<QName, TypeId>,
}

#[derive(Debug)]
pub struct Element {
    pub name: QName,
    pub of_type: TypeId,
    pub is_abstract: bool,
    pub is_nillable: bool,
    /// It has an `xs:key` or an `xs:keyref`.
    pub has_keys: bool,
    /// Its fixed value, or its default.
    pub preset: Option<String>,
    pub is_fixed: bool,
    /// The direct members of its substitution group.
    pub substitutes: Vec<ElementId>,
}

#[derive(Debug, Default)]
pub struct Type {
    pub name: Option<QName>,
    pub is_abstract: bool,
    /// The named complex types derived directly from it.
    pub derived: Vec<TypeId>,
    /// Inherited ones included.
    pub attributes: Vec<Attribute>,
    pub takes_any_attribute: bool,
    /// Text may stand between its elements.
    pub is_mixed: bool,
    pub content: Content,
}

#[derive(Debug, Default)]
pub enum Content {
    /// `xs:anyType`, or a type that no schema defines.
    #[default]
    Anything,
    Text(Simple),
    /// Empty content is an empty sequence.
    Elements(Particle),
    /// An array of SOAP encoding, with the type of its items.
    Array(TypeId),
}

#[derive(Debug)]
pub struct Attribute {
    pub name: QName,
    pub of_type: Simple,
    pub is_required: bool,
    /// Its fixed value, or its default.
    pub preset: Option<String>,
    pub is_fixed: bool,
}

#[derive(Debug)]
pub struct Particle {
    pub min: u32,
    /// `u32::MAX` if unbounded.
    pub max: u32,
    pub term: Term,
}

#[derive(Debug)]
pub enum Term {
    Element(ElementId),
    Any(Wildcard),
    /// Also `xs:all`, whose written order is one of those it allows.
    Sequence(Vec<Particle>),
    Choice(Vec<Particle>),
}

#[derive(Debug, Clone)]
pub struct Wildcard {
    /// As written, such as `##other`.
    pub namespaces: String,
    pub target_namespace: String,
    /// The element must have a declaration.
    pub is_strict: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Simple {
    pub variety: Variety,
    /// The facets of each restriction, the base's first.
    pub restrictions: Vec<Vec<Facet>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Variety {
    /// A type of XML Schema itself, by its local name. Values of `QName` are kept as `{namespace}local`.
    BuiltIn(String),
    List(Box<Simple>),
    Union(Vec<Simple>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Facet {
    /// Such as `maxLength`.
    pub kind: String,
    pub value: String,
}

impl Simple {
    pub fn built_in(name: &str) -> Self {
        Self { variety: Variety::BuiltIn(name.into()), restrictions: Vec::new() }
    }

    pub fn is_built_on(&self, name: &str) -> bool {
        matches!(&self.variety, Variety::BuiltIn(own) if own == name)
    }

    /// The values of all facets of one kind, those of the last restriction first.
    pub fn facets<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = &'s str> {
        self.restrictions.iter().rev().flatten().filter(move |facet| facet.kind == kind).map(|facet| &*facet.value)
    }
}

impl Wildcard {
    pub fn admits(&self, name: Name<'_>) -> bool {
        admits(&self.namespaces, &self.target_namespace, name)
    }
}

impl Model {
    /// `xs:anyType`.
    pub const ANY_TYPE: TypeId = TypeId(0);

    /// The global type of this name, also if it is written in the namespace of a draft of XML Schema.
    pub fn named_type(&self, name: Name<'_>) -> Option<TypeId> {
        self.global_types.get(&QName::new(modern(name.namespace), name.local)).copied()
    }
}

impl Index<ElementId> for Model {
    type Output = Element;

    fn index(&self, id: ElementId) -> &Element {
        &self.elements[id.0]
    }
}

impl Index<TypeId> for Model {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0]
    }
}

/// Whether a wildcard's `namespace`, in a schema for `own`, admits `name`.
pub fn admits(wildcard: &str, own: &str, name: Name<'_>) -> bool {
    wildcard.split_whitespace().any(|allowed| match allowed {
        "##any" => true,
        "##other" => !["", own].contains(&name.namespace),
        "##targetNamespace" => name.namespace == own,
        "##local" => name.namespace.is_empty(),
        listed => name.namespace == listed,
    })
}
