//! XPath as a route or a key uses it: against the words of the specification, and against libxml2.

mod compiling;
mod differential;
mod generate;
mod libxml;
mod paths;
mod random;
mod values;

use std::collections::BTreeMap;

use wsmb_xml::xpath::{Environment, Scalar, SyntaxError, XPath};
use wsmb_xml::{Document, Limits};

const PREFIXES: [(&str, &str); 2] = [("p", "urn:p"), ("q", "urn:q")];

struct Message;

impl Environment for Message {
    fn soap_namespace(&self) -> &str {
        "urn:envelope"
    }

    fn variable(&self, name: &str) -> Option<Scalar> {
        match name {
            "two" => Some(Scalar::Number(2.0)),
            "text" => Some(Scalar::Text("1".into())),
            "yes" => Some(Scalar::Boolean(true)),
            _ => None,
        }
    }

    fn header(&self, name: &str) -> Option<String> {
        (name == "Tenant").then(|| "acme".into())
    }
}

fn compile(source: &str) -> Result<XPath, SyntaxError> {
    XPath::compile(source, &BTreeMap::from(PREFIXES.map(|(prefix, uri)| (prefix.into(), uri.into()))))
}

fn parse(xml: &str) -> Document {
    Document::parse(xml.into(), Limits { attributes: 1_024, ..Limits::default() }).unwrap()
}

/// Each probe is an expression and its string value; for a node-set, those of all its nodes with commas between.
#[track_caller]
fn probe(xml: &str, probes: &[(&str, &str)]) {
    let document = parse(xml);
    for (source, expected) in probes {
        let xpath = compile(source).unwrap_or_else(|error| panic!("{source}: {error}"));
        let string = xpath.string(document.root(), &Message);
        if xpath.selects_nodes() {
            let texts: Vec<_> = xpath.select(document.root(), &Message).iter().map(|item| item.text()).collect();
            assert_eq!(texts.join(","), *expected, "{source}");
            assert_eq!(string, texts.first().map_or("", |text| text), "string({source})");
            assert_eq!(xpath.boolean(document.root(), &Message), !texts.is_empty(), "boolean({source})");
        } else {
            assert_eq!(string, *expected, "{source}");
        }
    }
}
