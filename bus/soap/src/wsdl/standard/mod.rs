//! Compact schemas for the standard namespaces, so that no contract needs the internet for them.
//!
//! Each `.inc` file holds the content of one `xs:schema`, under the names that its specification gives.

use url::Url;
use wsmb_xml::XML_NAMESPACE;

use super::namespaces::{BUILT_IN_TYPES, SOAP_ENCODING, SOAP12_ENCODING, WSDL, WSU, XOP, XSD};
use crate::Version;

pub(super) struct Standard {
    pub namespace: &'static str,
    pub file: &'static str,
    /// The declarations, in which the prefix `t` is the target namespace.
    declarations: &'static str,
}

macro_rules! standard {
    ($name:literal, $namespace:expr) => {
        standard!($name, $namespace, $name)
    };
    ($name:literal, $namespace:expr, $text:literal) => {
        Standard {
            namespace: $namespace,
            file: concat!($name, ".xsd"),
            declarations: include_str!(concat!($text, ".inc")),
        }
    };
}

static STANDARDS: &[Standard] = &[
    standard!("xml", XML_NAMESPACE),
    standard!("XMLSchema", XSD),
    standard!("wsdl", WSDL),
    standard!("soap-envelope", Version::V11.namespace()),
    standard!("soap12-envelope", Version::V12.namespace()),
    standard!("soap-encoding", SOAP_ENCODING),
    standard!("array-items", "urn:wsmb:array-items"),
    standard!("soap12-encoding", SOAP12_ENCODING),
    standard!("xmlmime", "http://www.w3.org/2005/05/xmlmime"),
    standard!("xmlmime-2004", "http://www.w3.org/2004/11/xmlmime", "xmlmime"),
    standard!("xop", XOP),
    standard!("swaref", "http://ws-i.org/profiles/basic/1.1/xsd"),
    standard!("ws-addr", "http://www.w3.org/2005/08/addressing"),
    standard!("ws-addr-2004", "http://schemas.xmlsoap.org/ws/2004/08/addressing"),
    standard!("xmldsig-core-schema", "http://www.w3.org/2000/09/xmldsig#"),
    standard!("wsu", WSU),
    standard!("wsse", "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd"),
    standard!("xlink", "http://www.w3.org/1999/xlink"),
];

const PUBLISHERS: [&str; 4] = ["w3.org", "schemas.xmlsoap.org", "docs.oasis-open.org", "ws-i.org"];

const REFERENCE_ATTRIBUTES: &str =
    r#"<xs:attribute name="id" type="xs:ID"/><xs:attribute name="href" type="xs:anyURI"/>"#;

pub(super) fn of_namespace(namespace: &str) -> Option<&'static Standard> {
    STANDARDS.iter().find(|standard| standard.namespace == namespace)
}

/// The schema that a URL on a standards body's site stands for, given the one that the import's namespace names.
pub(super) fn at(url: &Url, by_namespace: Option<&'static Standard>) -> Option<&'static Standard> {
    let host = url.host_str()?.trim_start_matches("www.");
    if !PUBLISHERS.contains(&host) {
        return None;
    }
    let path = url.path().trim_end_matches('/');
    by_namespace.or_else(|| {
        STANDARDS.iter().find(|standard| {
            let is_namespace = standard.namespace.trim_end_matches(['/', '#']).ends_with(&format!("{host}{path}"));
            is_namespace || path.rsplit('/').next() == Some(standard.file)
        })
    })
}

impl Standard {
    pub fn text(&self) -> String {
        let Self { namespace, declarations, .. } = self;
        // No other prefix may be bound to the namespace of `xml`.
        let own = if *namespace == XML_NAMESPACE { String::new() } else { format!(" xmlns:t=\"{namespace}\"") };
        let mut text = format!(
            "<xs:schema xmlns:xs=\"{XSD}\"{own} targetNamespace=\"{namespace}\" elementFormDefault=\"qualified\">\n\
             {declarations}"
        );
        // SOAP 1.1 §5.2.1 gives each simple type an element, and a type that can carry `id` and `href`.
        for name in BUILT_IN_TYPES.split(' ').filter(|_| *namespace == SOAP_ENCODING) {
            // A type may not have both content and an attribute that are IDs.
            let attributes = if name == "ID" { "" } else { REFERENCE_ATTRIBUTES };
            text += &format!(
                "<xs:element name=\"{name}\" type=\"xs:{name}\"/><xs:complexType name=\"{name}\"><xs:simpleContent>\
                 <xs:extension base=\"xs:{name}\">{attributes}</xs:extension></xs:simpleContent></xs:complexType>\n"
            );
        }
        text + "</xs:schema>\n"
    }
}
