//! From the text of a simple type to JSON. Text that is no value of its type becomes a string, so nothing is lost.

use std::borrow::Cow;

use wsmb_xml::Node;

use super::{Kind, Scalar};
use crate::number::Decimal;

/// What becomes of a number that a double cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Numbers {
    Quoted,
    /// For a JSON Schema, whose `maximum` would pass over a string.
    Bare,
}

pub fn write_string(text: &str, out: &mut Vec<u8>) {
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        return serde_json::to_writer(out, text).expect("memory can be written to");
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

pub(super) fn spaced(text: &str, keeps_spaces: bool) -> Cow<'_, str> {
    if keeps_spaces || !has_space(text) {
        return text.into();
    }
    Vec::from_iter(text.split_ascii_whitespace()).join(" ").into()
}

fn has_space(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | (byte <= b' '))
}

/// The digits and the exponent of a finite `xs:double`.
pub(super) fn float(text: &str) -> Option<(Decimal<'_>, &str)> {
    let (digits, exponent) = text.split_at(text.find(['e', 'E']).unwrap_or(text.len()));
    text.parse::<f64>().ok().filter(|value| value.is_finite())?;
    Some((Decimal::parse(digits)?, exponent))
}

impl Scalar {
    /// `scope` is the element whose prefixes hold for the text.
    pub fn write(&self, text: &str, scope: Option<Node<'_>>, numbers: Numbers, out: &mut Vec<u8>) {
        let spaced = spaced(text, self.keeps_spaces);
        match (&self.kind, &*spaced) {
            (Kind::Boolean, "true" | "1") => out.extend(b"true"),
            (Kind::Boolean, "false" | "0") => out.extend(b"false"),
            (Kind::Integer | Kind::Decimal, text)
                if let Some(number) = Decimal::parse(text)
                    && (numbers == Numbers::Bare || self.can_go_bare(number, text)) =>
            {
                number.pieces().iter().for_each(|piece| out.extend(piece.as_bytes()));
            }
            (Kind::Float, text) if let Some((digits, exponent)) = float(text) => {
                digits.pieces().iter().chain([&exponent]).for_each(|piece| out.extend(piece.as_bytes()));
            }
            (Kind::Float, "INF" | "-INF") if numbers == Numbers::Bare => {
                out.extend(format!("{:e}", if spaced == "INF" { f64::MAX } else { f64::MIN }).as_bytes());
            }
            (Kind::QName, text) if let Some(name) = scope.and_then(|scope| scope.resolve(text)) => {
                write_string(&name.to_string(), out);
            }
            (Kind::List(item), text) => {
                out.push(b'[');
                for (index, own) in text.split_ascii_whitespace().enumerate() {
                    out.extend((index > 0).then_some(b','));
                    item.write(own, scope, numbers, out);
                }
                out.push(b']');
            }
            (_, text) if self.base == "base64Binary" && text.contains(' ') => write_string(&text.replace(' ', ""), out),
            (_, text) => write_string(text, out),
        }
    }

    /// False for a text that becomes a string only because it is no number, or no boolean. An empty one hides nothing.
    pub fn keeps_its_type(&self, text: &str) -> bool {
        match (&self.kind, text.trim_ascii()) {
            (_, "") | (Kind::Text | Kind::QName | Kind::Union(_), _) => true,
            (Kind::List(item), text) => text.split_ascii_whitespace().all(|own| item.keeps_its_type(own)),
            (Kind::Integer | Kind::Decimal, text) => Decimal::parse(text).is_some(),
            (Kind::Boolean | Kind::Float, text) => self.check(text).is_ok(),
        }
    }

    /// A pattern can demand the zeros of `007`.
    fn can_go_bare(&self, number: Decimal<'_>, text: &str) -> bool {
        number.survives_as_double() && (self.patterns.is_empty() || number.to_string() == text)
    }
}
