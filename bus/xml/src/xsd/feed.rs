//! Feeds an element of our tree to the validator.

use super::validator::{Refused, Validator};
use super::{Invalid, Schema};
use crate::libxml::walk::{Event, Walk};
use crate::{Name, Node, XML_NAMESPACE};

const XOP_INCLUDE: Name<'_> = Name::new("http://www.w3.org/2004/08/xop/include", "Include");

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

    let mut walk = Walk::inside(top);
    loop {
        let open = walk.open();
        match walk.next() {
            Some(Event::Text(text)) => validator.add_text(text),
            Some(Event::Start(tag)) if tag.name == XOP_INCLUDE => {
                let href = tag.element.attribute("href").unwrap_or("");
                validator.add_text(&binary(href).ok_or_else(|| Invalid::missing_attachment(open, href))?);
                walk.leave();
            }
            Some(Event::Start(tag)) => {
                validator.flush_text().map_err(at(open))?;
                validator.start(tag.name, &tag.declarations(), &tag.attributes()).map_err(at(tag.element))?;
            }
            Some(Event::End) => validator.end().map_err(at(open))?,
            Some(Event::Aside(_)) => {}
            None => return validator.end().map_err(at(top)),
        }
    }
}
