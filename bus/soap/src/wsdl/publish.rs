//! The contract as the bus's clients see it: the same texts, with every location and address pointing at the bus.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use url::Url;
use wsmb_xml::{Edits, Kind, Node, XML_NAMESPACE, escape_attribute, escape_text};

use super::definitions::{children, name_of, namespace_of};
use super::load::{Graph, Resource};
use super::namespaces::{WSDL, WSDL_HTTP, XSD, XSI, binding_version, token};
use super::{Contract, Port};

/// The query under which each document of a graph is offered.
pub(super) struct Catalogue {
    queries: Vec<String>,
    /// By decoded query, since clients differ in what they escape.
    positions: HashMap<String, usize>,
    back_ends: HashSet<String>,
}

impl Catalogue {
    pub fn new(graph: &Graph, ports: &[Port]) -> Self {
        let addresses = ports.iter().filter_map(|port| Url::parse(port.address.as_deref()?).ok());
        let entry = graph.entry();
        let urls = addresses.chain(entry.url.clone()).chain(entry.base.clone());
        let back_ends = urls.filter_map(|url| url.host_str().map(str::to_ascii_lowercase)).collect();
        let mut catalogue = Self { queries: vec!["wsdl".into()], positions: HashMap::new(), back_ends };
        for (position, document) in graph.documents.iter().enumerate().skip(1) {
            let (kind, file) = (if document.is_wsdl { "wsdl" } else { "xsd" }, document.file_name());
            let original = original_query(document, entry).filter(|query| !catalogue.names_back_end(&decoded(query)));
            let made = [format!("{kind}={file}")].into_iter().chain((2..).map(|n| format!("{kind}={n}-{file}")));
            let mut choices = original.map(str::to_owned).into_iter().chain(made);
            let query = choices.find(|query| catalogue.position(query).is_none()).expect("numbers do not run out");
            catalogue.positions.insert(decoded(&query), position);
            catalogue.queries.push(query);
        }
        catalogue
    }

    fn position(&self, query: &str) -> Option<usize> {
        let is_root = ["wsdl", "singleWsdl"].iter().any(|root| root.eq_ignore_ascii_case(query.trim_end_matches('=')));
        if is_root { Some(0) } else { self.positions.get(&decoded(query)).copied() }
    }

    fn names_back_end(&self, text: &str) -> bool {
        let text = text.to_ascii_lowercase();
        self.back_ends.iter().any(|host| text.contains(&format!("//{host}")))
    }
}

/// Paths alone are compared: behind a load balancer, a service names its own documents by another host.
fn original_query<'g>(document: &'g Resource, entry: &Resource) -> Option<&'g str> {
    let url = document.url.as_ref()?;
    let is_beside = [&entry.url, &entry.base].into_iter().flatten().any(|own| own.path() == url.path());
    url.query().filter(|query| is_beside && !query.is_empty())
}

fn decoded(query: &str) -> String {
    percent_decode_str(query).decode_utf8_lossy().into_owned()
}

impl Contract {
    /// The document that `GET {base}?{query}` asks for, in UTF-8. `address` gives the bus's address for a port;
    /// it is asked with `None` for a port that is not SOAP.
    pub fn publish(&self, query: &str, base: &str, address: &dyn Fn(Option<usize>) -> String) -> Option<String> {
        self.publish_with(query, base, address, &[])
    }

    /// Like [`Contract::publish`], with a further port for each SOAP binding at each of these addresses on a broker.
    pub fn publish_with(
        &self,
        query: &str,
        base: &str,
        address: &dyn Fn(Option<usize>) -> String,
        brokers: &[String],
    ) -> Option<String> {
        let document = &self.graph.documents[self.catalogue.position(query)?];
        let tree = document.parse()?;
        let location = |target: usize| format!("{base}?{}", self.catalogue.queries[target]);
        let mut edits = Edits::default();
        for link in &document.links {
            let fragment = link.fragment.as_ref().map_or(String::new(), |fragment| format!("#{fragment}"));
            set(&mut edits, tree.node(link.node), link.attribute, &(location(link.target) + &fragment));
        }
        for implied in document.implied.chunk_by(|one, next| one.node == next.node) {
            let imports = implied.iter().map(|own| (own.namespace, location(own.target)));
            add_imports(&mut edits, tree.node(implied[0].node), imports);
        }
        for service in children(tree.element(), "service") {
            for port in children(service, "port") {
                readdress(&mut edits, port, &address(self.port_position(service, port)));
            }
            let ports = broker_ports(service, brokers);
            if !ports.is_empty() {
                edits.append(service, ports);
            }
        }
        self.remove_hints(&mut edits, tree.root());
        remove_external_dtd(&mut edits, tree.root());
        Some(edits.apply(tree.text()))
    }

    fn port_position(&self, service: Node<'_>, port: Node<'_>) -> Option<usize> {
        self.ports().iter().zip(&self.description.service_namespaces).position(|(own, namespace)| {
            own.name == name_of(port) && own.service == name_of(service) && namespace == namespace_of(service)
        })
    }

    /// Removes pointers to what the bus does not publish and no client needs.
    fn remove_hints(&self, edits: &mut Edits, root: Node<'_>) {
        for node in root.descendants() {
            if node.kind() == Kind::ProcessingInstruction && node.name().local == "xml-stylesheet" {
                edits.remove(node);
            }
            for attribute in node.attributes() {
                let is_hint = match attribute.name.local {
                    "schemaLocation" | "noNamespaceSchemaLocation" => attribute.name.namespace == XSI,
                    "wsdlLocation" | "base" => !attribute.name.namespace.is_empty(),
                    _ => false,
                };
                if is_hint && self.catalogue.names_back_end(attribute.value) {
                    edits.remove_attribute(node, &attribute);
                }
            }
        }
    }
}

fn set(edits: &mut Edits, element: Node<'_>, name: &str, value: &str) {
    match element.attributes().iter().find(|own| own.prefix.is_empty() && own.name.local == name) {
        Some(attribute) => edits.set_attribute(element, attribute, value),
        None => edits.add_attribute(element, name, value),
    }
}

fn readdress(edits: &mut Edits, port: Node<'_>, address: &str) {
    for child in port.elements() {
        let is_known = binding_version(child).is_some() || child.name().namespace == WSDL_HTTP;
        match child.name().local {
            "address" if is_known || token(child, "location").is_some() => set(edits, child, "location", address),
            "EndpointReference" => {
                for own in child.elements().filter(|own| own.name().local == "Address") {
                    edits.set_content(own, escape_text(address));
                }
            }
            _ => {}
        }
    }
}

/// They come after the others, since most clients take the first port.
fn broker_ports(service: Node<'_>, brokers: &[String]) -> String {
    let (mut markup, mut bindings) = (String::new(), HashSet::new());
    for port in children(service, "port") {
        let binding = token(port, "binding")
            .and_then(|name| port.resolve(name))
            .filter(|name| !["", XML_NAMESPACE].contains(&name.namespace) && bindings.insert(*name));
        let address =
            port.elements().find(|child| child.name().local == "address" && binding_version(*child).is_some());
        let Some((binding, address)) = binding.zip(address) else { continue };
        for (location, number) in brokers.iter().zip(1..) {
            let number = if number == 1 { String::new() } else { number.to_string() };
            let [name, namespace, local, location] =
                [name_of(port), binding.namespace, binding.local, location].map(escape_attribute);
            markup += &format!(
                "<port xmlns=\"{WSDL}\" xmlns:b=\"{namespace}\" name=\"{name}Amqp{number}\" binding=\"b:{local}\">\
                 <address xmlns=\"{}\" location=\"{location}\"/></port>",
                address.name().namespace,
            );
        }
    }
    markup
}

/// Adds imports, each of a namespace from a location, to a schema or, in a schema of their own, to definitions whose
/// message parts need them.
fn add_imports<'n>(edits: &mut Edits, holder: Node<'_>, imports: impl Iterator<Item = (&'n str, String)>) {
    let is_schema = !holder.is(WSDL, "definitions");
    let own = if is_schema { format!(" xmlns=\"{}\"", holder.name().namespace) } else { String::new() };
    let imports = imports.map(|(namespace, location)| {
        format!("<import{own} namespace=\"{namespace}\" schemaLocation=\"{}\"/>", escape_attribute(&location))
    });
    let imports: String = imports.collect();
    if is_schema {
        if let Some(content) = holder.content_range() {
            edits.splice(content.start..content.start, imports);
        }
        return;
    }
    let schema = format!("<schema xmlns=\"{XSD}\">{imports}</schema>");
    match (holder.child(WSDL, "types"), holder.child(WSDL, "message")) {
        (Some(types), _) => edits.append(types, schema),
        (None, Some(message)) => {
            let at = message.range().start;
            edits.splice(at..at, format!("<types xmlns=\"{WSDL}\">{schema}</types>"));
        }
        (None, None) => {}
    }
}

/// A client's parser would fetch the DTD that a DOCTYPE names. The internal subset stays, for its entities.
fn remove_external_dtd(edits: &mut Edits, root: Node<'_>) {
    let text = root.source();
    let prolog = &text[..root.document().element().range().start];
    let mut starts = prolog.match_indices("<!DOCTYPE").map(|(start, _)| start);
    if let Some(start) = starts.find(|start| root.children().all(|node| !node.range().contains(start)))
        && let Some(length) = find_unquoted(&prolog[start..], &['[', '>'])
    {
        edits.splice(start..start + length, format!("<!DOCTYPE {}", root.document().element().tag_name()));
    }
}

fn find_unquoted(text: &str, wanted: &[char]) -> Option<usize> {
    let mut quote = None;
    text.find(|c| {
        match quote {
            Some(open) if c == open => quote = None,
            None if matches!(c, '"' | '\'') => quote = Some(c),
            _ => {}
        }
        quote.is_none() && wanted.contains(&c)
    })
}
