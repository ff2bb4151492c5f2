//! The vocabularies that contracts are written in.

use wsmb_xml::Node;

use crate::Version;

pub const WSDL: &str = "http://schemas.xmlsoap.org/wsdl/";
pub const WSDL_HTTP: &str = "http://schemas.xmlsoap.org/wsdl/http/";
pub const WSDL_MIME: &str = "http://schemas.xmlsoap.org/wsdl/mime/";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema";
pub const XSI: &str = "http://www.w3.org/2001/XMLSchema-instance";
pub const SOAP_ENCODING: &str = "http://schemas.xmlsoap.org/soap/encoding/";
pub const SOAP12_ENCODING: &str = "http://www.w3.org/2003/05/soap-encoding";
pub const WSU: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";

/// The SOAP version whose WSDL extension this element belongs to.
pub fn binding_version(element: Node<'_>) -> Option<Version> {
    match element.name().namespace {
        "http://schemas.xmlsoap.org/wsdl/soap/" => Some(Version::V11),
        "http://schemas.xmlsoap.org/wsdl/soap12/" => Some(Version::V12),
        _ => None,
    }
}

/// Whether this is an element of XML Schema, or of one of the drafts that early toolkits still write.
pub fn is_schema_element(element: Node<'_>) -> bool {
    matches!(element.name().namespace, XSD | "http://www.w3.org/2000/10/XMLSchema" | "http://www.w3.org/1999/XMLSchema")
}

/// The schemas of a document: itself, or those inside a WSDL.
pub fn schemas(element: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let inline = element.elements().filter(|child| child.is(WSDL, "types")).flat_map(|types| types.elements());
    [element].into_iter().chain(inline).filter(|node| node.name().local == "schema" && is_schema_element(*node))
}

/// An attribute without the white space around it, which the types of names and URIs disregard.
pub fn token<'d>(element: Node<'d>, attribute: &str) -> Option<&'d str> {
    element.attribute(attribute).map(str::trim)
}

/// The `targetNamespace` of a schema or of definitions; empty if there is none.
pub fn target_namespace(element: Node<'_>) -> &str {
    token(element, "targetNamespace").unwrap_or("")
}
