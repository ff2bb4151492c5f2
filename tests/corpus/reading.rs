//! A second opinion on XML and MIME, from a parser that the product does not use.

use roxmltree::{Document, Node, ParsingOptions};

use crate::support::{SOAP11, SOAP12};

/// The text by its byte order mark, else its declaration, else as UTF-8.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(100)]);
    let label = start.split_once("encoding=").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
    let declared = label.and_then(|label| encoding_rs::Encoding::for_label(label.as_bytes()));
    let (text, _, broken) = declared.unwrap_or(encoding_rs::UTF_8).output_encoding().decode(bytes);
    (!broken).then(|| text.into_owned())
}

/// Whether this is well-formed, has no DTD, and is an envelope with one Body and at most one Header.
pub fn is_envelope(bytes: &[u8]) -> bool {
    let Some(text) = decode(bytes) else { return false };
    let Ok(document) = Document::parse(&text) else { return false };
    let root = document.root_element();
    [SOAP11, SOAP12].into_iter().any(|soap| {
        let count = |name| root.children().filter(|child| child.has_tag_name((soap, name))).count();
        root.has_tag_name((soap, "Envelope")) && count("Body") == 1 && count("Header") <= 1
    })
}

/// The locations that a WSDL or schema imports, and the addresses of its ports.
pub fn links(bytes: &[u8]) -> (Vec<String>, Vec<String>) {
    let text = decode(bytes).unwrap();
    let document =
        Document::parse_with_options(&text, ParsingOptions { allow_dtd: true, ..Default::default() }).unwrap();
    let locations = |names: &[&str]| {
        let location =
            |node: Node<'_, '_>| node.attribute("schemaLocation").or(node.attribute("location")).map(String::from);
        document.descendants().filter(|node| names.contains(&node.tag_name().name())).filter_map(location).collect()
    };
    (locations(&["import", "include", "redefine"]), locations(&["address"]))
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window == part)
}

/// What follows the first empty line.
pub fn after_headers(bytes: &[u8]) -> &[u8] {
    let ends = [&b"\n\r\n"[..], b"\n\n"].map(|blank| Some(find(bytes, blank)? + blank.len()));
    &bytes[ends.into_iter().flatten().min().unwrap()..]
}

/// A package's boundary, and its first part's content if the package is closed as MIME demands.
pub fn open_package(bytes: &[u8]) -> (String, Option<&[u8]>) {
    let bytes = &bytes[find(bytes, b"--").unwrap()..];
    let delimiter = bytes[..find(bytes, b"\n").unwrap()].trim_ascii();
    let (content, next) = (after_headers(bytes), [b"\n", delimiter].concat());
    let closed = find(bytes, &[&next[..], b"--"].concat());
    (String::from_utf8(delimiter[2..].to_vec()).unwrap(), closed.and(find(content, &next)).map(|end| &content[..end]))
}
