//! Checks that a module is XSLT 1.0 that the bus can run, follows its references to files, and patches it for libxslt.

use super::error::{LoadError, Place};
use super::expression::{self, Call, Expression};
use super::files::{Files, is_relative};
use super::input::{Lines, Patches};
use super::lexer::needs_later;
use super::references::{Guard, Parameter, Reference, Sort};
use super::scope::{
    expand, guard, has_content, is_extension, is_local_variable, is_stylesheet, is_top_level, preceding_siblings,
};
use super::vocabulary::{self, EXSLT_FUNCTIONS, Syntax, XSLT};
use crate::{Attribute, Document, Edits, Node, QName};

pub(super) fn module(files: &mut Files, file: usize, document: &Document) -> Result<Patches, LoadError> {
    let top = document.element();
    let mut review =
        Review { files, place: Place { file, line: top.line() }, lines: Lines::default(), patches: Patches::default() };
    if !is_stylesheet(top) && top.attribute_in(XSLT, "version").is_none() {
        return Err(review.error(format!("its top element is {}, not the stylesheet of {XSLT}", top.name())));
    }
    review.element(top)?;
    Ok(review.patches)
}

struct Review<'f> {
    files: &'f mut Files,
    /// Of the element in hand.
    place: Place,
    lines: Lines,
    patches: Patches,
}

impl Review<'_> {
    fn error(&self, cause: impl Into<String>) -> LoadError {
        self.files.error(self.place, cause)
    }

    fn element(&mut self, element: Node<'_>) -> Result<(), LoadError> {
        self.place.line = self.lines.of(element);
        let name = element.name();
        if element.is(XSLT, "fallback") && !element.parent().is_some_and(is_extension) {
            // It does nothing there (XSLT 1.0 §15), but libxslt reports an error.
            self.patches.dropped.insert(element.id());
            return Ok(());
        } else if name.namespace == XSLT {
            self.instruction(element)?;
        } else if element.is(EXSLT_FUNCTIONS, "function") {
            if !is_extension(element) {
                return Err(self.error(format!("add {} to extension-element-prefixes", element.prefix())));
            }
            self.declare(Sort::Function, element)?;
        } else if element.is(EXSLT_FUNCTIONS, "result") {
            self.attributes(element, |attribute| {
                Ok(if attribute.name.local == "select" { Syntax::Expression } else { Syntax::Plain })
            })?;
        } else if is_top_level(element) {
            // Data for `document('')`.
            return Ok(());
        } else if !is_extension(element) {
            self.attributes(element, |Attribute { name, prefix, value }| match name.namespace {
                XSLT if vocabulary::ON_LITERALS.contains(&name.local)
                    || vocabulary::changes_nothing(name.local, value) =>
                {
                    Ok(Syntax::Plain)
                }
                XSLT => Err(needs_later(format_args!("the attribute {prefix}:{}", name.local))),
                _ => Ok(Syntax::Template),
            })?;
        }
        element.elements().try_for_each(|child| self.element(child))
    }

    fn instruction(&mut self, element: Node<'_>) -> Result<(), LoadError> {
        let local = element.name().local;
        let unknown = |what| format!("{what} is not XSLT 1.0, which the bus runs; it may need XSLT 2.0 or later");
        let known = vocabulary::attributes_of(local).ok_or_else(|| self.error(unknown(format!("xsl:{local}"))))?;
        self.attributes(element, |Attribute { name, value, .. }| {
            match known.iter().find(|(known, _)| *known == name.local) {
                _ if !name.namespace.is_empty() || vocabulary::changes_nothing(name.local, value) => Ok(Syntax::Plain),
                Some((_, syntax)) => Ok(*syntax),
                None => Err(unknown(format!("the attribute {}= on xsl:{local}", name.local))),
            }
        })?;
        if vocabulary::EMPTY.contains(&local) && has_content(element) {
            return Err(self.error(needs_later(format_args!("content in xsl:{local}"))));
        }
        match local {
            "param" | "variable" if is_top_level(element) => self.declare(Sort::Variable, element),
            "param" if preceding_siblings(element).any(|node| node.is_element() && !node.is(XSLT, "param")) => {
                Err(self.error("xsl:param must come first in its template"))
            }
            "template" => self.declare(Sort::Template, element),
            "call-template" => {
                element.attribute("name").map_or(Ok(()), |name| self.refer(Sort::Template, element, name, Guard::None))
            }
            _ => Ok(()),
        }
    }

    fn attributes(
        &mut self,
        element: Node<'_>,
        syntax_of: impl Fn(&Attribute<'_>) -> Result<Syntax, String>,
    ) -> Result<(), LoadError> {
        for (position, attribute) in element.attributes().iter().enumerate() {
            let value = attribute.value;
            let patched = match syntax_of(attribute).map_err(|cause| self.error(cause))? {
                Syntax::Plain => self.plain(element, attribute)?,
                Syntax::Expression => self.expression(element, value, false)?,
                Syntax::Text => self.expression(element, value, true)?,
                Syntax::Template => {
                    let mut edits = Edits::default();
                    for range in
                        expression::in_template(value).map_err(|cause| self.error(format!("{cause}: {value}")))?
                    {
                        edits.splice(range.clone(), self.expression(element, &value[range], true)?);
                    }
                    edits.apply(value)
                }
            };
            if patched != value {
                self.patches.attributes.insert((element.id(), position), patched);
            }
        }
        Ok(())
    }

    /// Checks an attribute that holds no expression, and gives the value for libxslt.
    fn plain(&mut self, element: Node<'_>, Attribute { name, value, .. }: &Attribute<'_>) -> Result<String, LoadError> {
        let on_instruction = element.name().namespace == XSLT && name.namespace.is_empty();
        if !on_instruction && name.namespace != XSLT {
            return Ok(value.to_string());
        }
        if vocabulary::is_later_value(name.local, value) {
            return Err(self.error(format!("{}={value:?} is not XSLT 1.0, which the bus runs", name.local)));
        }
        Ok(match name.local {
            // Any other version lets libxslt pass over what it does not know.
            "version" if !element.is(XSLT, "output") => "1.0".into(),
            "href" => format!("wsmb:{}", self.files.module(self.place, value)?),
            // The bus writes these sections itself: libxslt forgets the ones that an import asks for.
            "cdata-section-elements" => {
                for written in value.split_ascii_whitespace() {
                    let name = element.resolve(written).ok_or_else(|| self.unbound(written))?;
                    self.files.declared.cdata_elements.push(name.into());
                }
                String::new()
            }
            _ => value.to_string(),
        })
    }

    /// Checks an expression, and gives the one for libxslt. `engine.c` has the functions that it may gain.
    fn expression(&mut self, element: Node<'_>, text: &str, as_text: bool) -> Result<String, LoadError> {
        let found = Expression::read(text, as_text).map_err(|cause| self.error(format!("{cause}: {text}")))?;
        for name in found.name_tests {
            self.expand(element, name)?;
        }
        for written in found.variables {
            if !is_local_variable(element, &self.expand(element, written)?) {
                self.refer(Sort::Variable, element, written, Guard::None)?;
            }
        }
        let mut edits = Edits::default();
        for call in found.calls {
            self.call(element, text, &call)?;
            if let Call { name: "document", literal: Some(href), range, .. } = call
                && is_relative(href)
            {
                edits.splice(range, format!("wsmb-document('wsmb:{}')", self.files.data(self.place, href)?));
            }
        }
        for range in found.numbers_as_text {
            edits.splice(range.start..range.start, "wsmb-decimal(");
            edits.splice(range.end..range.end, ")");
        }
        Ok(edits.apply(text))
    }

    fn call(&mut self, element: Node<'_>, expression: &str, call: &Call<'_>) -> Result<(), LoadError> {
        let Call { name, arguments, literal, .. } = *call;
        let Some(arity) = vocabulary::arity(name) else {
            let local = name.split_once(':').map(|(_, local)| local);
            self.files.declared.evaluates_text |= matches!(local, Some("evaluate" | "eval" | "expression" | "map"));
            return self.refer(Sort::Function, element, name, guard(element, expression));
        };
        if !arity.contains(&arguments) {
            return Err(self.error(format!("{name}() does not take {arguments} arguments in XSLT 1.0: {expression}")));
        }
        if let ("function-available", Some(probed)) = (name, literal) {
            let probed = self.expand(element, probed)?;
            self.files.declared.probed.insert(probed);
        }
        Ok(())
    }

    fn declare(&mut self, sort: Sort, element: Node<'_>) -> Result<(), LoadError> {
        let Some(written) = element.attribute("name") else { return Ok(()) };
        let name = self.expand(element, written)?;
        let (declared, expanded) = (&mut self.files.declared, name.to_string());
        if element.is(XSLT, "param") && declared.parameters.iter().all(|known| known.expanded != expanded) {
            declared.parameters.push(Parameter { written: written.into(), expanded });
        }
        declared.names.insert((sort, name));
        Ok(())
    }

    fn refer(&mut self, sort: Sort, element: Node<'_>, written: &str, guard: Guard) -> Result<(), LoadError> {
        let name = self.expand(element, written)?;
        self.files.declared.references.push(Reference {
            sort,
            name,
            written: written.into(),
            place: self.place,
            guard,
        });
        Ok(())
    }

    fn expand(&self, element: Node<'_>, written: &str) -> Result<QName, LoadError> {
        expand(element, written).ok_or_else(|| self.unbound(written))
    }

    fn unbound(&self, written: &str) -> LoadError {
        self.error(format!("the prefix of {written} is not declared"))
    }
}
