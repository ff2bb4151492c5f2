//! What loading needs to know of one document: its kind, and what it refers to.

use bytes::Bytes;
use wsmb_xml::{Document, Error, Node, NodeId, Text, relabel_as_utf8};

use crate::wsdl::LoadError;
use crate::wsdl::namespaces::{WSDL, XSD, is_schema_element, schemas, target_namespace, token};
use crate::wsdl::standard::{self, Standard};

/// What a document must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::wsdl) enum Expect {
    Wsdl,
    /// A schema or a WSDL: contracts import either with either element.
    Schemas,
    Policy,
}

pub(super) struct Outline {
    pub text: Text,
    pub is_wsdl: bool,
    pub has_operations: bool,
    /// The target namespaces of its schemas.
    pub namespaces: Vec<String>,
    pub references: Vec<Reference>,
    /// Standard namespaces that a schema, or the definitions' message parts, use without importing them.
    pub implied: Vec<(NodeId, &'static Standard)>,
}

pub(super) struct Reference {
    pub node: NodeId,
    /// Where the node starts in the text.
    pub offset: usize,
    /// The attribute that holds the location, or would hold it.
    pub attribute: &'static str,
    pub location: Option<String>,
    pub namespace: Option<String>,
    pub expect: Expect,
}

impl Outline {
    pub fn read(name: &str, bytes: &Bytes, charset: Option<&str>, expect: Expect) -> Result<Self, LoadError> {
        let tree = parse(bytes, charset).map_err(|error| match error {
            _ if bytes.trim_ascii().is_empty() => LoadError::new(name, "the document is empty"),
            _ if looks_like_html(bytes) => LoadError::new(name, html_page(expect)),
            Error::Malformed { line, reason, .. } => {
                LoadError::at(name, line, format!("not well-formed XML: {reason}"))
            }
            other => LoadError::new(name, other),
        })?;
        let root = tree.element();
        check_kind(root, expect).map_err(|cause| LoadError::at(name, root.line(), cause))?;
        let references: Vec<_> = root.descendants().filter_map(reference).collect();
        Ok(Self {
            text: relabel_as_utf8(tree.text().clone()),
            is_wsdl: root.is(WSDL, "definitions"),
            has_operations: root.elements().any(|child| child.child(WSDL, "operation").is_some()),
            namespaces: schemas(root).map(|schema| target_namespace(schema).to_owned()).collect(),
            implied: implied(root),
            references,
        })
    }
}

/// Servers mislabel contracts, and editors save a Latin-1 comment under a UTF-8 declaration.
fn parse(bytes: &Bytes, charset: Option<&str>) -> Result<Document, Error> {
    let is_mislabelled = |read: &Result<_, _>| matches!(read, Err(Error::Undecodable(_) | Error::UnknownCharset(_)));
    let first = Document::read_file(bytes, charset);
    if first.is_ok() || (charset.is_none() && !is_mislabelled(&first)) {
        return first;
    }
    [None, Some("utf-8"), Some("windows-1252")]
        .into_iter()
        .find_map(|label| Document::read_file(bytes, label).ok())
        .map_or(first, Ok)
}

fn looks_like_html(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_ascii_lowercase();
    start.contains("<html") || start.contains("<!doctype html")
}

fn html_page(expect: Expect) -> &'static str {
    match expect {
        Expect::Wsdl => "this is an HTML page, not a WSDL; a service's contract is usually at its address plus ?wsdl",
        _ => "this is an HTML page, not a schema or a WSDL",
    }
}

fn check_kind(root: Node<'_>, expect: Expect) -> Result<(), String> {
    let name = root.name();
    let is_schema = name.local == "schema" && is_schema_element(root);
    match expect {
        _ if root.is(WSDL, "definitions") => Ok(()),
        _ if name.local.eq_ignore_ascii_case("html") => Err(html_page(expect).into()),
        _ if name.local == "description" && name.namespace.ends_with("/wsdl") => {
            Err("this is WSDL 2.0, and only WSDL 1.1 is supported".into())
        }
        Expect::Wsdl if is_schema => Err("this is an XML Schema, not a WSDL".into()),
        Expect::Wsdl => Err(format!("this is not a WSDL: its root element is {name}")),
        Expect::Schemas if is_schema => Ok(()),
        _ if root.ancestors_or_self().chain(root.elements()).any(|node| node.name().local == "Policy") => Ok(()),
        _ => Err(format!("this is not a schema, a WSDL or a policy: its root element is {name}")),
    }
}

fn reference(node: Node<'_>) -> Option<Reference> {
    let name = node.name();
    let (attribute, expect) = match name.local {
        "import" if name.namespace == WSDL => ("location", Expect::Schemas),
        "import" | "include" | "redefine" if is_schema_element(node) => ("schemaLocation", Expect::Schemas),
        "PolicyReference" if name.namespace.ends_with("policy") => ("URI", Expect::Policy),
        _ => return None,
    };
    let location = token(node, attribute).filter(|location| !location.is_empty());
    let is_prose = node.ancestors_or_self().any(|above| matches!(above.name().local, "documentation" | "appinfo"));
    if is_prose || (expect == Expect::Policy && location.is_none_or(|uri| names_own_policy(node, uri))) {
        return None;
    }
    let (location, namespace) = (location.map(str::to_owned), token(node, "namespace").map(str::to_owned));
    Some(Reference { node: node.id(), offset: node.range().start, attribute, location, namespace, expect })
}

fn names_own_policy(node: Node<'_>, uri: &str) -> bool {
    uri.starts_with('#') || node.document().element().elements().any(|policy| token(policy, "Name") == Some(uri))
}

fn implied(root: Node<'_>) -> Vec<(NodeId, &'static Standard)> {
    let mut implied = Vec::new();
    let mut imported_anywhere = Vec::new();
    for schema in schemas(root) {
        let imports = schema.elements().filter(|child| child.name().local == "import");
        let mut known: Vec<_> = imports.filter_map(|import| token(import, "namespace")).collect();
        known.push(target_namespace(schema));
        for standard in standards_used(schema.descendants().filter(|node| is_schema_element(*node))) {
            if !known.contains(&standard.namespace) {
                known.push(standard.namespace);
                implied.push((schema.id(), standard));
            }
        }
        imported_anywhere.append(&mut known);
    }
    let parts = root.elements().filter(|child| child.is(WSDL, "message")).flat_map(|message| message.elements());
    for standard in standards_used(parts) {
        if !imported_anywhere.contains(&standard.namespace) {
            imported_anywhere.push(standard.namespace);
            implied.push((root.id(), standard));
        }
    }
    implied
}

fn standards_used<'d>(nodes: impl Iterator<Item = Node<'d>>) -> impl Iterator<Item = &'static Standard> {
    let names = nodes.filter_map(|node| {
        node.resolve(["type", "base", "ref", "element", "itemType"].iter().find_map(|name| node.attribute(name))?)
    });
    names.filter(|name| !matches!(name.namespace, XSD | WSDL)).filter_map(|name| standard::of_namespace(name.namespace))
}
