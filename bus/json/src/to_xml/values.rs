//! Text, attributes and markup. Whatever a caller wrote stays a value.

use std::borrow::Cow;

use jsonschema::json::{Array, Node};
use wsmb_soap::wsdl::XSI;
use wsmb_xml::{Document, XML_NAMESPACE, escape_attribute, escape_text, is_xml_char};

use super::{Writer, Written};
use crate::input::{Json, Mistake, source};
use crate::layout::{ANY, Layout};
use crate::number::{Decimal, MAX_DIGITS, without_exponent};
use crate::pattern::lexical;
use crate::scalar::{Kind, Scalar};

const XMLNS: &str = "http://www.w3.org/2000/xmlns/";

/// Reads `{namespace}local`, or a name in no namespace.
fn expanded(name: &str) -> Option<(&str, &str)> {
    lexical("QName").filter(|form| form.is_match(name))?;
    let (namespace, local) = name.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or(("", name));
    (namespace != XMLNS).then_some((namespace, local))
}

impl Writer<'_> {
    fn escaped(&mut self, text: &str, escape: fn(&str) -> Cow<'_, str>) -> Written {
        // U+FFFE and U+FFFF start with 0xEF.
        let is_special = |byte: u8| (byte < b' ') | matches!(byte, b'<' | b'>' | b'&' | b'"' | 0xEF);
        if !text.bytes().fold(false, |found, byte| found | is_special(byte)) {
            self.out += text;
        } else if text.chars().all(is_xml_char) {
            self.out += &escape(text);
        } else {
            return Err(Mistake::new("character", "holds a control character, which XML cannot carry"));
        }
        Ok(self.room.fit(self.out.len())?)
    }

    /// A name with a prefix, which is declared in the start tag that is being written.
    pub(super) fn qualified(&mut self, namespace: &str, local: &str) -> Result<String, Mistake> {
        match namespace {
            "" => return Ok(local.to_owned()),
            XML_NAMESPACE => return Ok(format!("xml:{local}")),
            _ => self.prefixes += 1,
        }
        self.out += &format!(" xmlns:q{}=\"", self.prefixes);
        self.escaped(namespace, escape_attribute)?;
        self.out.push('"');
        Ok(format!("q{}:{local}", self.prefixes))
    }

    /// The text of a value. The start tag must still be open.
    fn text<'t>(&mut self, scalar: &Scalar, json: Json<'t>) -> Result<Cow<'t, str>, Mistake> {
        let unfit = || Mistake::new("type", scalar.unfit());
        let text = match &scalar.kind {
            Kind::List(item) => return self.list(item, json.as_array().ok_or_else(unfit)?.elements()).map(Cow::Owned),
            _ if let Some(text) = json.as_string() => text,
            _ if let Some(value) = json.as_boolean() => scalar.boolean(value).into(),
            _ if !json.is_number() => return Err(unfit()),
            Kind::Integer | Kind::Decimal => {
                let too_long = || Mistake::new("digits", format!("has more than {MAX_DIGITS} digits"));
                let text = without_exponent(source(json)).ok_or_else(too_long)?;
                // JSON Schema counts 5.0 as an integer.
                let has_point = matches!(scalar.kind, Kind::Integer) && text.contains('.');
                match has_point.then(|| Decimal::parse(&text)).flatten() {
                    Some(number) if number.fraction_digits() == 0 => number.truncated().to_string().into(),
                    _ => text,
                }
            }
            _ => source(json).into(),
        };
        scalar.check(&text).map_err(|what| Mistake::new("value", what))?;
        if let Kind::QName = scalar.kind {
            let (namespace, local) = expanded(&text).ok_or_else(unfit)?;
            return self.qualified(namespace, local).map(Cow::Owned);
        }
        Ok(text)
    }

    fn list<'t>(&mut self, item: &Scalar, items: impl Iterator<Item = Json<'t>>) -> Result<String, Mistake> {
        let mut all = String::new();
        for (index, own) in items.enumerate() {
            let text = self.text(item, own).map_err(|mistake| mistake.under(index))?;
            if text.is_empty() || text.contains(wsmb_xml::WHITESPACE) {
                return Err(Mistake::new("value", "is an item of a list, so it must be one word").under(index));
            }
            all.extend([if index > 0 { " " } else { "" }, &text]);
            self.room.fit(self.out.len() + all.len())?;
        }
        Ok(all)
    }

    /// Ends the start tag, and writes simple content.
    pub(super) fn content(&mut self, scalar: &Scalar, json: Json<'_>) -> Written {
        let text = self.text(scalar, json)?;
        self.out.push('>');
        self.escaped(&text, escape_text)
    }

    /// Text between elements.
    pub(super) fn between(&mut self, json: Json<'_>) -> Written {
        self.escaped(&json.as_string().ok_or_else(|| Mistake::new("type", "must be a string"))?, escape_text)
    }

    /// The declared ones come first and in the contract's order, so the order of the keys changes nothing.
    pub(super) fn attributes(&mut self, layout: &Layout, given: &mut Vec<(String, Json<'_>)>) -> Written {
        for declared in &layout.attributes {
            match given.iter().position(|(key, _)| *key == declared.key).map(|at| given.swap_remove(at)) {
                Some((key, value)) => {
                    let name = (&*declared.name.namespace, &*declared.name.local);
                    self.attribute(name, &declared.value, value).map_err(|mistake| mistake.under(key))?
                }
                None if declared.is_required => {
                    return Err(Mistake::new("required", format!("needs \"{}\"", declared.key)));
                }
                None => {}
            }
        }
        given.sort_unstable_by(|one, other| one.0.cmp(&other.0));
        for (key, value) in given {
            let is_free = |(namespace, local): &(&str, &str)| {
                let name = wsmb_xml::Name::new(namespace, local);
                // `@{}a` stands in for an `@a` that is taken. Beside a free one, it would be the same attribute again.
                let is_twin = key.starts_with("@{}") && layout.attributes.iter().all(|own| own.key[1..] != **local);
                !is_twin
                    && *namespace != XSI
                    && *local != "xmlns"
                    && layout.attributes.iter().all(|own| own.name.as_name() != name)
            };
            let written = match expanded(&key[1..]).filter(|name| layout.takes_any_attribute && is_free(name)) {
                Some(name) => self.attribute(name, &Scalar::string(), *value),
                None if self.is_lenient => Ok(()),
                None => Err(Mistake::new("additionalProperties", "has no place in the contract")),
            };
            written.map_err(|mistake| mistake.under(key))?;
        }
        Ok(())
    }

    fn attribute(&mut self, (namespace, local): (&str, &str), scalar: &Scalar, json: Json<'_>) -> Written {
        let (text, name) = (self.text(scalar, json)?, self.qualified(namespace, local)?);
        self.push(&[" ", &name, "=\""]);
        self.escaped(&text, escape_attribute)?;
        self.out.push('"');
        Ok(())
    }

    /// An item of `$any`: exactly one element, and none that has a key of its own and so a schema to meet.
    pub(super) fn markup(&mut self, layout: &Layout, json: Json<'_>) -> Written {
        let unfit = || Mistake::new("$any", "must be a string that holds one well-formed XML element");
        let text = json.as_string().ok_or_else(unfit)?;
        self.room.probe(Document::estimate_size(text.as_bytes()))?;
        let document = Document::parse(text.into_owned().into(), self.limits).map_err(|_| unfit())?;
        let name = document.element().name();
        if !layout.admits(name) || layout.field_of(name, ANY) != ANY {
            return Err(Mistake::new("$any", "holds an element that the contract does not allow under this key"));
        }
        self.out += document.element().source();
        Ok(self.room.fit(self.out.len())?)
    }
}
