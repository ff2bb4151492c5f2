//! Finds the top-level components of all schemas by name, whichever document holds them and whatever it imports.

use std::collections::HashMap;

use wsmb_xml::{Document, Name, Node, NodeId};

use crate::wsdl::LoadError;
use crate::wsdl::load::{Graph, Resource};
use crate::wsdl::namespaces::{XOP, XSD, is_schema_element, modern, schemas, target_namespace, token};

/// The parsed documents of some graphs.
pub struct Trees<'g>(Vec<Tree<'g>>);

struct Tree<'g> {
    resource: &'g Resource,
    document: Option<Document>,
    /// Where its graph starts in the list, which the targets of its links count from.
    origin: usize,
}

impl<'g> Trees<'g> {
    pub fn parse(graphs: &'g [Graph]) -> Self {
        let mut trees = Vec::new();
        for graph in graphs {
            let origin = trees.len();
            trees.extend(graph.documents.iter().map(|resource| Tree { resource, document: resource.parse(), origin }));
        }
        Self(trees)
    }

    /// The schema document that an include or a redefine names.
    fn linked(&self, from: usize, node: Node<'_>) -> Option<(usize, Node<'_>)> {
        let tree = &self.0[from];
        let position = tree.origin + tree.resource.links.iter().find(|link| link.node == node.id())?.target;
        let root = self.0[position].document.as_ref()?.element();
        is_schema_element(root).then_some((position, root))
    }
}

/// An `xs:schema` in one target namespace. One that has none of its own is a unit in each namespace that includes it.
pub struct Unit<'d> {
    pub node: Node<'d>,
    pub namespace: &'d str,
    /// Its includes and redefines, with the unit that each names.
    pub inclusions: Vec<(NodeId, usize)>,
    pub is_redefined: bool,
    tree: usize,
}

/// An element of a schema, as it stands in one unit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Item<'d> {
    pub node: Node<'d>,
    pub unit: usize,
}

impl std::hash::Hash for Item<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.node.id(), self.unit).hash(state);
    }
}

/// Names are unique within each of these (XSD Part 1 §2.5).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Element,
    Type,
    Attribute,
    Group,
    AttributeGroup,
}

impl<'d> Item<'d> {
    pub fn kind(self) -> &'d str {
        self.node.name().local
    }

    pub fn get(self, attribute: &str) -> Option<&'d str> {
        token(self.node, attribute)
    }

    pub fn is_set(self, attribute: &str) -> bool {
        matches!(self.get(attribute), Some("true" | "1"))
    }

    /// Without annotations.
    pub fn children(self) -> impl Iterator<Item = Self> + use<'d> {
        let children =
            self.node.elements().filter(|node| is_schema_element(*node) && node.name().local != "annotation");
        children.map(move |node| Self { node, ..self })
    }

    pub fn child(self, kinds: &[&str]) -> Option<Self> {
        self.children().find(|child| kinds.contains(&child.kind()))
    }

    pub fn ancestors_or_self(self) -> impl Iterator<Item = Self> + use<'d> {
        let above = self.node.ancestors_or_self().take_while(|node| is_schema_element(*node));
        above.map(move |node| Self { node, ..self })
    }

    pub fn parent(self) -> Option<Self> {
        self.ancestors_or_self().nth(1)
    }

    pub fn is_top_level(self) -> bool {
        self.parent().is_some_and(|parent| matches!(parent.kind(), "schema" | "redefine"))
    }

    /// The top-level component that holds it.
    pub fn component(self) -> Option<Self> {
        self.ancestors_or_self().find(|item| item.is_top_level())
    }

    /// What it declares or refers to.
    pub fn space(self) -> Option<Space> {
        Some(match self.kind() {
            "element" => Space::Element,
            "complexType" | "simpleType" => Space::Type,
            "attribute" => Space::Attribute,
            "group" => Space::Group,
            "attributeGroup" => Space::AttributeGroup,
            _ => return None,
        })
    }
}

pub struct Set<'d> {
    trees: &'d Trees<'d>,
    pub units: Vec<Unit<'d>>,
    /// Those in force, in document order. Of two with one name, the first is; built-in schemas come last.
    pub components: Vec<Item<'d>>,
    /// Redefinitions, outermost first, then the original.
    by_name: HashMap<(Space, Name<'d>), Vec<Item<'d>>>,
}

impl<'d> Set<'d> {
    pub fn new(trees: &'d Trees<'d>) -> Self {
        let mut set = Self { trees, units: Vec::new(), components: Vec::new(), by_name: HashMap::new() };
        let mut order: Vec<_> = trees.0.iter().enumerate().collect();
        order.sort_by_key(|(_, tree)| tree.resource.url.is_none());
        for (position, tree) in order {
            for schema in tree.document.iter().flat_map(|document| schemas(document.element())) {
                let is_chameleon = set.units.iter().any(|unit| unit.node == schema);
                let is_wanted = !is_chameleon || set.is_imported(position);
                if is_wanted && target_namespace(schema) != XSD {
                    set.add_unit(position, schema, target_namespace(schema));
                }
            }
        }
        let units = set.units.iter().enumerate();
        let top_level: Vec<_> = units.flat_map(|(unit, own)| Item { node: own.node, unit }.children()).collect();
        let redefinitions = top_level.iter().filter(|item| item.kind() == "redefine").flat_map(|item| item.children());
        for item in redefinitions.chain(top_level.iter().copied()) {
            let Some(space) = item.space() else { continue };
            let name = set.name(item);
            let chain = set.by_name.entry((space, name)).or_default();
            if chain.last().and_then(|last| last.parent()).is_none_or(|holder| holder.kind() == "redefine") {
                chain.push(item);
                set.components.push(item);
            }
        }
        set
    }

    fn is_imported(&self, position: usize) -> bool {
        self.trees.0.iter().any(|tree| {
            let mut links = tree.resource.links.iter().filter(|link| tree.origin + link.target == position);
            links.any(|link| tree.document.as_ref().is_some_and(|own| own.node(link.node).name().local == "import"))
        })
    }

    fn add_unit(&mut self, tree: usize, node: Node<'d>, namespace: &'d str) -> usize {
        if let Some(known) = self.units.iter().position(|unit| unit.node == node && unit.namespace == namespace) {
            return known;
        }
        let unit = self.units.len();
        self.units.push(Unit { node, namespace, inclusions: Vec::new(), is_redefined: false, tree });
        for child in (Item { node, unit }).children().filter(|child| matches!(child.kind(), "include" | "redefine")) {
            if let Some((tree, schema)) = self.trees.linked(tree, child.node)
                && ["", namespace].contains(&target_namespace(schema))
            {
                let included = self.add_unit(tree, schema, namespace);
                self.units[included].is_redefined |= child.kind() == "redefine";
                self.units[unit].inclusions.push((child.node.id(), included));
            }
        }
        unit
    }

    pub fn global(&self, space: Space, name: Name<'_>) -> Option<Item<'d>> {
        self.chain(space, name).first().copied()
    }

    fn chain<'s>(&'s self, space: Space, name: Name<'s>) -> &'s [Item<'d>] {
        let by_name: &HashMap<(Space, Name<'s>), _> = &self.by_name;
        by_name.get(&(space, name)).map_or(&[], Vec::as_slice)
    }

    /// What a reference in `from` means. In a redefinition, deriving from or referring to itself means the original.
    pub fn lookup(&self, from: Item<'d>, space: Space, name: Name<'_>) -> Option<Item<'d>> {
        let chain = self.chain(space, name);
        let may_mean_original = chain.len() > 1 && from.kind() != "element";
        let own = chain.iter().position(|link| may_mean_original && Some(*link) == from.component());
        own.and_then(|own| chain.get(own + 1)).or(chain.first()).copied()
    }

    /// The component that an attribute such as `ref` or `base` names.
    pub fn follow(&self, from: Item<'d>, attribute: &str, space: Space) -> Option<Item<'d>> {
        self.lookup(from, space, self.resolve(from, from.get(attribute)?)?)
    }

    pub fn resolve(&self, item: Item<'d>, written: &'d str) -> Option<Name<'d>> {
        let (name, unit) = (item.node.resolve(written)?, &self.units[item.unit]);
        Some(match name.namespace {
            "" if target_namespace(unit.node).is_empty() => Name::new(unit.namespace, name.local),
            other => Name::new(modern(other), name.local),
        })
    }

    /// The names that this element's own attributes refer to.
    pub fn references(&self, item: Item<'d>) -> Vec<(Space, Name<'d>)> {
        let mut found = Vec::new();
        for attribute in item.node.attributes().into_iter().filter(|own| own.name.namespace.is_empty()) {
            let space = match attribute.name.local {
                "type" | "base" | "itemType" | "memberTypes" => Some(Space::Type),
                "substitutionGroup" | "ref" => item.space(),
                "refer" => Some(Space::Element),
                _ => None,
            };
            let names = attribute.value.split_whitespace();
            found.extend(names.filter_map(|written| Some((space?, self.resolve(item, written)?))));
        }
        found
    }

    /// The name that a declaration gives, or that a reference takes over.
    pub fn name(&self, item: Item<'d>) -> Name<'d> {
        if let Some(reference) = item.get("ref") {
            return self.resolve(item, reference).unwrap_or_default();
        }
        let unit = &self.units[item.unit];
        let default = if item.kind() == "attribute" { "attributeFormDefault" } else { "elementFormDefault" };
        let is_qualified = item.is_top_level() || item.get("form").or(token(unit.node, default)) == Some("qualified");
        Name::new(if is_qualified { unit.namespace } else { "" }, item.get("name").unwrap_or(""))
    }

    /// Whether this is the `xs:schema` element with which a .NET DataSet begins.
    pub fn is_inline_schema(&self, item: Item<'d>) -> bool {
        item.get("ref").is_some() && self.name(item) == Name::new(XSD, "schema")
    }

    /// Whether this wildcard stands for the rows of a DataSet, which only the schema beside them describes.
    pub fn is_data_set(&self, wildcard: Item<'d>) -> bool {
        wildcard.parent().is_some_and(|group| group.children().any(|own| self.is_inline_schema(own)))
    }

    /// Whether a complex type holds just an `xop:Include`, as ONVIF's do. What is validated is the message before
    /// packaging (XOP 1.0 §3.2), which has base64 text there.
    pub fn is_attachment(&self, complex: Item<'d>) -> bool {
        let mut content = complex.child(&["sequence"]).into_iter().flat_map(Item::children);
        content.next().is_some_and(|only| self.name(only) == Name::new(XOP, "Include")) && content.next().is_none()
    }

    /// A problem at this place in the user's document.
    pub fn error(&self, item: Item<'d>, cause: impl std::fmt::Display) -> LoadError {
        LoadError::at(&self.trees.0[self.units[item.unit].tree].resource.name, item.node.line(), cause)
    }
}
