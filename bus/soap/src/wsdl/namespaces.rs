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
pub const XOP: &str = "http://www.w3.org/2004/08/xop/include";
pub const WSU: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";

/// The simple types of XML Schema that an element can have.
pub const BUILT_IN_TYPES: &str = "string boolean float double decimal duration dateTime time date gYearMonth gYear \
    gMonthDay gDay gMonth hexBinary base64Binary anyURI QName normalizedString token language Name NMTOKEN NCName \
    NMTOKENS ID IDREF ENTITY IDREFS ENTITIES integer nonPositiveInteger negativeInteger long int short byte \
    nonNegativeInteger unsignedLong unsignedInt unsignedShort unsignedByte positiveInteger";

/// The SOAP version whose WSDL extension this element belongs to.
pub fn binding_version(element: Node<'_>) -> Option<Version> {
    match element.name().namespace {
        "http://schemas.xmlsoap.org/wsdl/soap/" => Some(Version::V11),
        "http://schemas.xmlsoap.org/wsdl/soap12/" => Some(Version::V12),
        _ => None,
    }
}

/// XML Schema's namespace in place of those of its drafts, which early toolkits still write.
pub fn modern(namespace: &str) -> &str {
    match namespace {
        "http://www.w3.org/2000/10/XMLSchema" | "http://www.w3.org/1999/XMLSchema" => XSD,
        other => other,
    }
}

pub fn is_schema_element(element: Node<'_>) -> bool {
    modern(element.name().namespace) == XSD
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
