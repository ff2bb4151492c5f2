//! Decimal numbers as text, so that no digit is ever rounded.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

/// Back ends take quadratic time over longer ones.
pub const MAX_DIGITS: usize = 300;
/// Readers of JSON hold integers exactly up to this (RFC 7493 §2.2).
const MAX_EXACT: Decimal<'static> = Decimal { is_negative: false, whole: "9007199254740991", fraction: "" };

#[derive(Debug, Clone, Copy)]
pub struct Decimal<'t> {
    is_negative: bool,
    /// Without leading zeros.
    whole: &'t str,
    /// As written.
    fraction: &'t str,
}

impl<'t> Decimal<'t> {
    /// Reads an `xs:decimal`.
    pub fn parse(text: &'t str) -> Option<Self> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
        let fraction = if rest.is_empty() { rest } else { rest.strip_prefix('.')? };
        let is_sound = whole.len() + fraction.len() > 0 && fraction.bytes().all(|byte| byte.is_ascii_digit());
        is_sound.then(|| Self { is_negative: text.starts_with('-'), whole: whole.trim_start_matches('0'), fraction })
    }

    fn needed_fraction(self) -> &'t str {
        self.fraction.trim_end_matches('0')
    }

    pub fn fraction_digits(self) -> usize {
        self.needed_fraction().len()
    }

    pub fn total_digits(self) -> usize {
        self.whole.len() + self.fraction_digits()
    }

    pub fn truncated(self) -> Self {
        Self { fraction: "", ..self }
    }

    /// Whether a reader that makes a double of it gets the same digits back.
    pub fn survives_as_double(self) -> bool {
        self.total_digits() <= 15 || (self.fraction_digits() == 0 && self.compare_size(MAX_EXACT).is_le())
    }

    fn compare_size(self, other: Self) -> Ordering {
        let size = |own: Self| (own.whole.len(), own.whole, own.needed_fraction());
        size(self).cmp(&size(other))
    }

    pub fn compare(self, other: Self) -> Ordering {
        let is_below_zero = |own: Self| own.is_negative && own.total_digits() > 0;
        match (is_below_zero(self), is_below_zero(other)) {
            (false, false) => self.compare_size(other),
            (true, true) => other.compare_size(self),
            (own, others) => others.cmp(&own),
        }
    }

    /// The form that both JSON and XML Schema read.
    pub fn pieces(self) -> [&'t str; 4] {
        let sign = if self.is_negative { "-" } else { "" };
        let point = if self.fraction.is_empty() { "" } else { "." };
        [sign, if self.whole.is_empty() { "0" } else { self.whole }, point, self.fraction]
    }
}

impl fmt::Display for Decimal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces().iter().try_for_each(|piece| f.write_str(piece))
    }
}

/// A JSON number without its exponent, which `xs:decimal` cannot have. `None` if that would be too long.
pub fn without_exponent(number: &str) -> Option<Cow<'_, str>> {
    let Some(at) = number.bytes().position(|byte| matches!(byte, b'e' | b'E')) else { return Some(number.into()) };
    let exponent = number[at + 1..].parse::<isize>().ok().filter(|own| own.unsigned_abs() <= MAX_DIGITS)?;
    let [sign, whole, _, fraction] = Decimal::parse(&number[..at])?.pieces();
    let zeros = "0".repeat(exponent.unsigned_abs());
    let (digits, point) = match exponent < 0 {
        true => ([&zeros, whole, fraction].concat(), whole.len()),
        false => (format!("{whole}{fraction:0<0$}", zeros.len()), whole.len() + zeros.len()),
    };
    Some(Decimal::parse(&[sign, &digits[..point], ".", &digits[point..]].concat())?.to_string().into())
}
