//! Strings, numbers and booleans, and the conversions between them (sections 4.2 to 4.4).

use std::borrow::Cow;
use std::fmt;

use crate::WHITESPACE;

/// A value that is not a node-set. It displays as its XPath string value.
#[derive(Debug, Clone, PartialEq)]
pub enum Scalar {
    Text(String),
    Number(f64),
    Boolean(bool),
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.pad(text),
            Self::Number(number) => f.pad(&format_number(*number)),
            Self::Boolean(boolean) => boolean.fmt(f),
        }
    }
}

/// A [`Scalar`] that can borrow its text from the message or the expression.
#[derive(Clone)]
pub(super) enum Value<'a> {
    Text(Cow<'a, str>),
    Number(f64),
    Boolean(bool),
}

impl<'a> Value<'a> {
    pub fn boolean(&self) -> bool {
        match self {
            Self::Text(text) => !text.is_empty(),
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Boolean(boolean) => *boolean,
        }
    }

    pub fn number(&self) -> f64 {
        match self {
            Self::Text(text) => parse_number(text),
            Self::Number(number) => *number,
            Self::Boolean(boolean) => f64::from(*boolean),
        }
    }

    pub fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text,
            Self::Number(number) => format_number(number),
            Self::Boolean(boolean) => if boolean { "true" } else { "false" }.into(),
        }
    }
}

impl From<Scalar> for Value<'_> {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Text(text) => Self::Text(text.into()),
            Scalar::Number(number) => Self::Number(number),
            Scalar::Boolean(boolean) => Self::Boolean(boolean),
        }
    }
}

impl From<Value<'_>> for Scalar {
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Text(text) => Self::Text(text.into_owned()),
            Value::Number(number) => Self::Number(number),
            Value::Boolean(boolean) => Self::Boolean(boolean),
        }
    }
}

/// XPath's numbers have no plus sign, exponent or names, all of which Rust's parser would take.
pub(super) fn parse_number(text: &str) -> f64 {
    let trimmed = text.trim_matches(WHITESPACE);
    let plain = trimmed.strip_prefix('-').unwrap_or(trimmed).bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if plain { trimmed.parse().unwrap_or(f64::NAN) } else { f64::NAN }
}

fn format_number(number: f64) -> Cow<'static, str> {
    match number {
        0.0 => "0".into(),
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        // Rust writes what section 4.2 asks for: no exponent, and the fewest digits that identify the number.
        _ => number.to_string().into(),
    }
}

/// Halves go up, and what rounds up to zero keeps its sign. Adding 0.5 first would itself round some numbers.
pub(super) fn round(number: f64) -> f64 {
    let below = number.floor();
    if number - below >= 0.5 { (below + 1.0).copysign(number) } else { below }
}
