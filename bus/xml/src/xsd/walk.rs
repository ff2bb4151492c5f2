//! Feeds an element of our tree to the validator.

use super::validator::{Refused, Validator};
use super::{Invalid, Schema};
use crate::{Kind, Name, Node, XML_NAMESPACE};

const XOP: &str = "http://www.w3.org/2004/08/xop/include";

pub(super) fn validate(
    schema: &Schema,
    top: Node<'_>,
    declaration: Name<'_>,
    ignored: &[Name<'_>],
    binary: &dyn Fn(&str) -> Option<String>,
) -> Result<(), Invalid> {
    let at = |element| move |Refused| Invalid::from_report(element, top, declaration);
    let mut validator = Validator::new(schema).map_err(at(top))?;
    let mut in_scope = top.namespaces();
    in_scope.push(("xml", XML_NAMESPACE));
    let mut attributes = top.attributes();
    attributes.retain(|attribute| !ignored.contains(&attribute.name));
    validator.start(declaration, &in_scope, &attributes).map_err(at(top))?;

    let (mut open, mut next) = (top, top.first_child());
    loop {
        let Some(node) = next else {
            validator.flush_text().and_then(|()| validator.end()).map_err(at(open))?;
            match open.parent() {
                Some(parent) if open != top => (open, next) = (parent, open.next_sibling()),
                _ => return Ok(()),
            }
            continue;
        };
        match node.kind() {
            Kind::Text => validator.add_text(&node.text()),
            Kind::Element if node.is(XOP, "Include") => {
                let href = node.attribute("href").unwrap_or("");
                validator.add_text(&binary(href).ok_or_else(|| Invalid::missing_attachment(open, href))?);
            }
            Kind::Element => {
                validator.flush_text().map_err(at(open))?;
                validator.start(node.name(), &node.declarations(), &node.attributes()).map_err(at(node))?;
                (open, next) = (node, node.first_child());
                continue;
            }
            _ => {}
        }
        next = node.next_sibling();
    }
}
