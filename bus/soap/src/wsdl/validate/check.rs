//! Checks the parts of one envelope.

use wsmb_xml::xsd::Invalid;
use wsmb_xml::{Kind, Name, Node, QName, WHITESPACE};

use super::Validator;
use crate::Version;
use crate::wsdl::model::Part;
use crate::wsdl::namespaces::WSU;
use crate::wsdl::{Operation, Shape};

/// Gives the base64 text of the attachment that an `xop:Include` names.
type Binary<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The attributes of SOAP that may stand on a Body child, and on a header block.
const ON_BODY_CHILD: &[&str] = &["encodingStyle"];
const ON_HEADER_BLOCK: &[&str] = &["encodingStyle", "mustUnderstand", "actor", "role", "relay"];

impl Validator {
    /// With a shape, the Body holds exactly its parts, and its headers are valid where present. Without one, the
    /// Body holds declared elements, and so far as header blocks are declared they are valid. An encoded shape passes.
    pub fn check(
        &self,
        shape: Option<&Shape>,
        header: Option<Node<'_>>,
        body: Node<'_>,
        binary: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), Invalid> {
        if shape.is_some_and(|shape| shape.encoded) {
            return Ok(());
        }
        for block in header.into_iter().flat_map(|header| header.elements()) {
            let declaration = match shape {
                Some(shape) => {
                    let part = shape.header_parts.iter().find(|part| part.element.as_name() == block.name());
                    part.and_then(|part| self.declaration(part))
                }
                None => Some(block.name()).filter(|name| self.declares(*name)),
            };
            if let Some(declaration) = declaration {
                self.element(block, declaration, ON_HEADER_BLOCK, binary)?;
            }
        }
        match shape {
            Some(shape) if shape.incomplete => self.declared_children(body, binary),
            Some(shape) if shape.wrapped => {
                expect_children(body, shape.body.iter())?;
                body.elements().try_for_each(|wrapper| self.parts(wrapper, &shape.parts, binary))
            }
            Some(shape) => self.parts(body, &shape.parts, binary),
            None if body.elements().next().is_none() => Err(invalid(body, "missing-element", "It is empty.".into())),
            None => {
                refuse_text(body)?;
                body.elements().try_for_each(|child| self.element(child, child.name(), ON_BODY_CHILD, binary))
            }
        }
    }

    /// The entries of a Fault's detail are valid, so far as the schemas declare them and `operation` is literal.
    pub fn check_fault(
        &self,
        operation: Option<&Operation>,
        fault: Node<'_>,
        binary: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), Invalid> {
        if operation.is_some_and(|operation| operation.encoded) {
            return Ok(());
        }
        let mut details = fault.elements().filter(|child| matches!(child.name().local, "detail" | "Detail"));
        details.try_for_each(|detail| self.declared_children(detail, binary))
    }

    fn declares(&self, name: Name<'_>) -> bool {
        self.compiled.elements.get(name.namespace).is_some_and(|locals| locals.contains(name.local))
    }

    fn declaration<'a>(&'a self, part: &'a Part) -> Option<Name<'a>> {
        match &part.of_type {
            Some(of_type) => self.stand_ins.get(of_type).map(QName::as_name),
            None => Some(part.element.as_name()).filter(|name| self.declares(*name)),
        }
    }

    fn declared_children(&self, parent: Node<'_>, binary: Binary<'_>) -> Result<(), Invalid> {
        let mut declared = parent.elements().filter(|child| self.declares(child.name()));
        declared.try_for_each(|child| self.element(child, child.name(), ON_BODY_CHILD, binary))
    }

    fn parts(&self, parent: Node<'_>, parts: &[Part], binary: Binary<'_>) -> Result<(), Invalid> {
        expect_children(parent, parts.iter().map(|part| &part.element))?;
        let mut declared =
            parent.elements().zip(parts).filter_map(|(child, part)| Some((child, self.declaration(part)?)));
        declared.try_for_each(|(child, declaration)| self.element(child, declaration, ON_BODY_CHILD, binary))
    }

    fn element(&self, node: Node<'_>, declaration: Name<'_>, soap: &[&str], binary: Binary<'_>) -> Result<(), Invalid> {
        let is_plumbing = |name: &Name<'_>| {
            *name == Name::new(WSU, "Id")
                || Version::of_namespace(name.namespace).is_some() && soap.contains(&name.local)
        };
        let mut ignored: Vec<_> =
            node.attributes().iter().map(|attribute| attribute.name).filter(is_plumbing).collect();
        loop {
            let Err(invalid) = self.compiled.schema.validate_without(node, declaration, &ignored, binary) else {
                return Ok(());
            };
            // Some schemas require one of them, as ebXML's does `mustUnderstand`.
            let is_missed =
                |name: &Name<'_>| invalid.rule == "missing-attribute" && invalid.reason.contains(&format!("'{name}'"));
            match ignored.iter().position(is_missed) {
                Some(position) => ignored.remove(position),
                None => return Err(invalid),
            };
        }
    }
}

fn expect_children<'n>(parent: Node<'_>, mut expected: impl Iterator<Item = &'n QName>) -> Result<(), Invalid> {
    refuse_text(parent)?;
    for child in parent.elements() {
        let reason = match expected.next() {
            Some(name) if name.as_name() == child.name() => continue,
            Some(name) => format!("This element is not expected. Expected is ( {name} )."),
            None => "This element is not expected.".into(),
        };
        return Err(invalid(child, "unexpected-element", reason));
    }
    expected.next().map_or(Ok(()), |name| {
        Err(invalid(parent, "missing-element", format!("Missing child element(s). Expected is ( {name} ).")))
    })
}

fn refuse_text(parent: Node<'_>) -> Result<(), Invalid> {
    let mut texts = parent.children().filter(|child| child.kind() == Kind::Text);
    if texts.all(|text| text.text().trim_matches(WHITESPACE).is_empty()) {
        return Ok(());
    }
    Err(invalid(parent, "unexpected-text", "Only elements may stand here, not text.".into()))
}

fn invalid(element: Node<'_>, rule: &str, reason: String) -> Invalid {
    // A name can be as long as the message.
    let name = element.name().to_string().chars().take(600).collect();
    Invalid { element: name, line: element.line(), reason, rule: rule.into() }
}
