//! What a SOAP binding puts on the wire (WSDL 1.1 §3).

use std::collections::HashMap;

use wsmb_xml::{Node, QName};

use super::definitions::{Definitions, children, name_of, namespace_of, qualified, soap_child};
use super::model::Part;
use super::namespaces::{WSDL, WSDL_MIME, binding_version, token};
use super::{Operation, Shape, Style};
use crate::Version;

pub(super) fn operations<'d>(
    definitions: &mut Definitions<'d>,
    binding: Node<'d>,
    port: usize,
    version: Version,
) -> Vec<Operation> {
    let port_type = definitions.find("portType", binding, "type");
    let mut declared: HashMap<&str, Vec<Node<'d>>> = HashMap::new();
    for operation in port_type.into_iter().flat_map(|port_type| children(port_type, "operation")) {
        declared.entry(name_of(operation)).or_default().push(operation);
    }
    let default_style = soap_child(binding, "binding").and_then(|soap| token(soap, "style"));
    let mut operations = Vec::new();
    for bound in children(binding, "operation") {
        let name = name_of(bound);
        let declared = declared.get(name).and_then(|overloads| overload(overloads, bound));
        match declared {
            None if port_type.is_some() => definitions.warn(bound, format!("the port type has no operation {name:?}")),
            // A notification: no client ever sends it.
            Some(declared) if declared.child(WSDL, "input").is_none() => continue,
            _ => {}
        }
        let soap = |attribute| soap_child(bound, "operation").and_then(|soap| token(soap, attribute));
        let is_rpc = soap("style").or(default_style).is_some_and(|style| style.eq_ignore_ascii_case("rpc"));
        let mut shape = |direction, suffix| {
            let side = Side {
                declared: declared.and_then(|declared| declared.child(WSDL, direction)),
                bound: bound.child(WSDL, direction),
            };
            let wrapper = is_rpc.then(|| {
                let namespace = side.body("namespace").unwrap_or(namespace_of(port_type.unwrap_or(binding)));
                QName::new(namespace, format!("{name}{suffix}"))
            });
            side.shape(definitions, wrapper)
        };
        let input = shape("input", "");
        let output = declared.unwrap_or(bound).child(WSDL, "output").map(|_| shape("output", "Response"));
        let documentation = declared.into_iter().chain([bound]).find_map(|node| node.child(WSDL, "documentation"));
        operations.push(Operation {
            name: name.to_owned(),
            port,
            version,
            action: soap("soapAction").unwrap_or("").to_owned(),
            style: if is_rpc { Style::Rpc } else { Style::Document },
            encoded: input.encoded || output.as_ref().is_some_and(|output| output.encoded),
            input,
            output,
            documentation: documentation.map_or(String::new(), |node| node.text().trim().to_owned()),
        });
    }
    operations
}

/// Operations that share a name differ in the name of their input (WSDL 1.1 §2.5).
fn overload<'d>(overloads: &[Node<'d>], bound: Node<'d>) -> Option<Node<'d>> {
    let input_name = |operation: Node<'d>| operation.child(WSDL, "input").map(name_of);
    overloads.iter().find(|declared| input_name(**declared) == input_name(bound)).or(overloads.first()).copied()
}

/// An operation's input or output, in the port type and in the binding.
struct Side<'d> {
    declared: Option<Node<'d>>,
    bound: Option<Node<'d>>,
}

impl<'d> Side<'d> {
    /// Descendants, since `mime:multipartRelated` nests the SOAP elements.
    fn extensions(&self, local: &'static str) -> impl Iterator<Item = Node<'d>> + use<'d> {
        self.bound.into_iter().flat_map(|bound| bound.descendants()).filter(move |node| node.name().local == local)
    }

    fn soap(&self, local: &'static str) -> impl Iterator<Item = Node<'d>> + use<'d> {
        self.extensions(local).filter(|node| binding_version(*node).is_some())
    }

    fn body(&self, attribute: &str) -> Option<&'d str> {
        token(self.soap("body").next()?, attribute)
    }

    fn shape(&self, definitions: &mut Definitions<'d>, wrapper: Option<QName>) -> Shape {
        let mut elsewhere = Vec::new();
        let mut header_parts = Vec::new();
        for header in self.soap("header") {
            let Some(message) = definitions.find("message", header, "message") else { continue };
            // Drafts of the specification spelt it `parts`.
            let wanted = token(header, "part").or(token(header, "parts")).unwrap_or("");
            match children(message, "part").find(|part| name_of(*part) == wanted) {
                Some(found) => {
                    elsewhere.push(found);
                    header_parts.extend(part(definitions, found, token(header, "namespace").unwrap_or("")));
                }
                None => definitions.warn(header, format!("the message {:?} has no part {wanted:?}", name_of(message))),
            }
        }
        let message = self.declared.and_then(|declared| definitions.find("message", declared, "message"));
        let in_body = message.map_or(Vec::new(), |message| self.body_parts(message, &elsewhere));
        let namespace = if wrapper.is_some() { "" } else { self.body("namespace").unwrap_or("") };
        let parts: Vec<_> = in_body.iter().filter_map(|node| part(definitions, *node, namespace)).collect();
        let elements = |parts: &[Part]| parts.iter().map(|part| part.element.clone()).collect();
        Shape {
            wrapped: wrapper.is_some(),
            encoded: self.body("use") == Some("encoded"),
            incomplete: message.is_none() || parts.len() < in_body.len(),
            body: wrapper.map_or_else(|| elements(&parts), |wrapper| vec![wrapper]),
            headers: elements(&header_parts),
            addressing_action: self.addressing_action(),
            parts,
            header_parts,
        }
    }

    /// The parts that `soap:body` lists, else those that travel in no header or attachment; in the message's order
    /// (BP R2301).
    fn body_parts(&self, message: Node<'d>, in_headers: &[Node<'d>]) -> Vec<Node<'d>> {
        if let Some(list) = self.body("parts") {
            let is_listed = |part: &Node<'_>| list.split([' ', ',']).any(|name| name == name_of(*part));
            let listed: Vec<_> = children(message, "part").filter(is_listed).collect();
            // A list that names no part at all is a slip, and says nothing.
            if list.is_empty() || !listed.is_empty() {
                return listed;
            }
        }
        let contents = self.extensions("content").filter(|node| node.name().namespace == WSDL_MIME);
        let attached: Vec<_> = contents.filter_map(|content| token(content, "part")).collect();
        children(message, "part")
            .filter(|part| !in_headers.contains(part) && !attached.contains(&name_of(*part)))
            .collect()
    }

    /// Each generation of WS-Addressing has the attribute in a namespace of its own.
    fn addressing_action(&self) -> Option<String> {
        let mut attributes = self.declared?.attributes().into_iter();
        let action = attributes.find(|own| own.name.local == "Action" && own.name.namespace.contains("/addressing"))?;
        Some(action.value.trim().to_owned()).filter(|action| !action.is_empty())
    }
}

/// A part given by `type=` travels in an element of the part's name, in `namespace`.
fn part<'d>(definitions: &mut Definitions<'d>, node: Node<'d>, namespace: &str) -> Option<Part> {
    let named = |attribute| qualified(node, token(node, attribute)?).map(QName::from);
    let part = match (named("element"), named("type")) {
        (Some(element), _) => Some(Part { element, of_type: None }),
        (None, Some(of_type)) => Some(Part { element: QName::new(namespace, name_of(node)), of_type: Some(of_type) }),
        (None, None) => None,
    };
    if part.is_none() {
        definitions.warn(node, format!("the part {:?} names no element or type with a declared prefix", name_of(node)));
    }
    part
}
