//! From the `wsdl:definitions` of a graph to its ports and operations.

use std::collections::{HashMap, HashSet};

use wsmb_xml::{Document, Name, Node};

use super::load::Graph;
use super::namespaces::{WSDL, binding_version, target_namespace, token};
use super::{LoadError, Operation, Port, binding};
use crate::Version;

/// A generator's mistake repeats in every operation; the first few tell the story.
const MAX_WARNINGS: usize = 20;

pub(super) struct Description {
    pub name: String,
    pub ports: Vec<Port>,
    /// For each port that a service declares, the service's namespace.
    pub service_namespaces: Vec<String>,
    pub operations: Vec<Operation>,
    pub operation_names: Vec<String>,
}

pub(super) fn describe(graph: &Graph, warnings: &mut Vec<String>) -> Description {
    let wsdls = graph.documents.iter().filter(|document| document.is_wsdl);
    let trees: Vec<_> = wsdls.filter_map(|document| Some((document.name.as_str(), document.parse()?))).collect();
    let mut definitions = Definitions::new(&trees);
    let names = definitions.all("service").chain([trees[0].1.element()]).map(name_of);
    let name = names.into_iter().find(|name| !name.is_empty()).unwrap_or("service").to_owned();
    let mut description = Description {
        name,
        ports: Vec::new(),
        service_namespaces: Vec::new(),
        operations: Vec::new(),
        operation_names: definitions.operation_names(),
    };
    let mut unused: Vec<_> = definitions.all("binding").collect();
    for service in definitions.all("service").collect::<Vec<_>>() {
        for port in children(service, "port") {
            let binding = definitions.find("binding", port, "binding");
            unused.retain(|other| Some(*other) != binding);
            let address = soap_child(port, "address");
            let Some(version) = binding.map_or(address.and_then(binding_version), soap_version) else { continue };
            let address = address.and_then(|address| token(address, "location")).filter(|url| !url.is_empty());
            let (name, address) = (name_of(port).to_owned(), address.map(str::to_owned));
            let port = Port { service: name_of(service).to_owned(), name, version, address };
            description.service_namespaces.push(namespace_of(service).to_owned());
            description.add(port, binding, &mut definitions);
        }
    }
    for binding in unused {
        let Some(version) = soap_version(binding) else { continue };
        let port = Port { service: description.name.clone(), name: name_of(binding).into(), version, address: None };
        description.add(port, Some(binding), &mut definitions);
    }
    warnings.append(&mut definitions.warnings);
    if description.ports.is_empty() {
        warnings.push(format!("{}: the contract has no SOAP binding", graph.entry().name));
    }
    description
}

impl Description {
    fn add<'d>(&mut self, port: Port, binding: Option<Node<'d>>, definitions: &mut Definitions<'d>) {
        if let Some(binding) = binding {
            self.operations.extend(binding::operations(definitions, binding, self.ports.len(), port.version));
        }
        self.ports.push(port);
    }
}

/// The messages, port types, bindings and services of all documents. Of two with one name, the first counts.
pub(super) struct Definitions<'d> {
    trees: &'d [(&'d str, Document)],
    in_order: Vec<Node<'d>>,
    by_kind_and_name: HashMap<(&'d str, &'d str), Vec<Node<'d>>>,
    warned: HashSet<String>,
    warnings: Vec<String>,
}

impl<'d> Definitions<'d> {
    fn new(trees: &'d [(&'d str, Document)]) -> Self {
        let mut by_kind_and_name: HashMap<_, Vec<Node<'d>>> = HashMap::new();
        let mut in_order = Vec::new();
        let top_level = trees.iter().flat_map(|(_, tree)| tree.element().elements());
        for node in top_level.filter(|node| node.name().namespace == WSDL) {
            let namesakes = by_kind_and_name.entry((node.name().local, name_of(node))).or_default();
            if namesakes.iter().all(|other| namespace_of(*other) != namespace_of(node)) {
                namesakes.push(node);
                in_order.push(node);
            }
        }
        Self { trees, in_order, by_kind_and_name, warned: HashSet::new(), warnings: Vec::new() }
    }

    fn all(&self, kind: &'static str) -> impl Iterator<Item = Node<'d>> {
        self.in_order.iter().copied().filter(move |node| node.name().local == kind)
    }

    fn operation_names(&self) -> Vec<String> {
        let operations = self.all("portType").chain(self.all("binding")).flat_map(|node| children(node, "operation"));
        let mut seen = HashSet::new();
        operations.map(name_of).filter(|name| seen.insert(*name)).map(str::to_owned).collect()
    }

    /// The definition that an attribute refers to. Hand-written contracts often get the prefix wrong, so a local
    /// name that only one definition has is enough.
    pub fn find(&mut self, kind: &'static str, referrer: Node<'d>, attribute: &str) -> Option<Node<'d>> {
        let written = token(referrer, attribute).unwrap_or("");
        let local = written.rsplit(':').next().unwrap_or(written);
        let namesakes = self.by_kind_and_name.get(&(kind, local)).map_or(&[][..], Vec::as_slice);
        let found = match namesakes {
            [only] => Some(*only),
            _ => {
                let wanted = qualified(referrer, written);
                namesakes.iter().copied().find(|node| wanted == Some(Name::new(namespace_of(*node), local)))
            }
        };
        if found.is_none() {
            self.warn(referrer, format!("the {kind} {written:?} is not defined"));
        }
        found
    }

    pub fn warn(&mut self, node: Node<'d>, cause: String) {
        if self.warnings.len() < MAX_WARNINGS && self.warned.insert(cause.clone()) {
            let holder = self.trees.iter().find(|(_, tree)| std::ptr::eq(tree, node.document()));
            self.warnings.push(LoadError::at(holder.map_or("", |(name, _)| name), node.line(), cause).to_string());
        }
    }
}

/// Expands a name in an attribute. One that merely inherits WSDL's own namespace means the contract's.
pub(super) fn qualified<'d>(node: Node<'d>, written: &'d str) -> Option<Name<'d>> {
    let name = node.resolve(written)?;
    Some(if name.namespace == WSDL && !written.contains(':') {
        Name::new(namespace_of(node), name.local)
    } else {
        name
    })
}

pub(super) fn name_of(node: Node<'_>) -> &str {
    token(node, "name").unwrap_or("")
}

/// The target namespace of the definitions that hold `node`.
pub(super) fn namespace_of(node: Node<'_>) -> &str {
    target_namespace(node.document().element())
}

pub(super) fn children<'d>(parent: Node<'d>, local: &'static str) -> impl Iterator<Item = Node<'d>> {
    parent.elements().filter(move |child| child.is(WSDL, local))
}

/// The child of that name in the extension of either SOAP version.
pub(super) fn soap_child<'d>(parent: Node<'d>, local: &str) -> Option<Node<'d>> {
    parent.elements().find(|child| child.name().local == local && binding_version(*child).is_some())
}

/// Some bindings leave out `soap:binding` and show their version only in their operations.
fn soap_version(binding: Node<'_>) -> Option<Version> {
    binding.descendants().find_map(binding_version)
}
