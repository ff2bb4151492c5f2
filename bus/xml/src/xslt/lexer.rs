//! Splits an XPath 1.0 expression into tokens (XPath 1.0 §3.7), and names the syntax of later versions.

use std::ops::Range;

use crate::WHITESPACE;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Token<'e> {
    /// Without its quotes.
    Literal(&'e str),
    Number,
    Variable(&'e str),
    /// A name test, `.` or `..`.
    Step(&'e str),
    /// A name and the `(` after it: a function or a node type.
    Call(&'e str),
    Open,
    Close,
    OpenPredicate,
    ClosePredicate,
    Comma,
    Slash,
    Arithmetic,
    /// Any other operator, or an axis.
    Other,
}

const LATER_SYMBOLS: [&str; 10] = ["(:", "<<", ">>", "||", "=>", ":=", "*:", "?", "{", "#"];
const LATER_OPERATORS: [&str; 16] = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "is",
    "to",
    "idiv",
    "union",
    "intersect",
    "except",
    "instance",
    "treat",
    "cast",
    "castable",
];

/// The cause for refusing a construct of XSLT or XPath 2.0 or 3.0.
pub(super) fn needs_later(construct: impl std::fmt::Display) -> String {
    format!("{construct} needs XSLT 2.0 or later, and the bus runs XSLT 1.0")
}

pub(super) fn tokens(expression: &str) -> Result<Vec<(Token<'_>, Range<usize>)>, String> {
    let mut tokens: Vec<(Token<'_>, Range<usize>)> = Vec::new();
    let mut rest = expression.trim_start_matches(WHITESPACE);
    while !rest.is_empty() {
        use Token::{Close, ClosePredicate, Literal, Number, Step, Variable};
        let after_operand =
            matches!(tokens.last(), Some((Literal(_) | Number | Variable(_) | Step(_) | Close | ClosePredicate, _)));
        let (token, length) = next(rest, after_operand)?;
        let start = expression.len() - rest.len();
        tokens.push((token, start..start + length));
        rest = rest[length..].trim_start_matches(WHITESPACE);
    }
    Ok(tokens)
}

fn next(text: &str, after_operand: bool) -> Result<(Token<'_>, usize), String> {
    if let Some(symbol) = LATER_SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Err(needs_later(format_args!("the syntax `{symbol}`")));
    }
    Ok(match text.as_bytes() {
        [quote @ (b'"' | b'\''), rest @ ..] => {
            let length = memchr::memchr(*quote, rest).ok_or("a string has no closing quote")?;
            if rest.get(length + 1) == Some(quote) {
                return Err(needs_later("a doubled quote in a string"));
            }
            (Token::Literal(&text[1..=length]), length + 2)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Token::Number, number_length(text)),
        [b'.', b'.', ..] => (Token::Step(".."), 2),
        [b'.', ..] => (Token::Step("."), 1),
        [b'$', ..] => {
            let name = qualified_name(&text[1..]);
            (Token::Variable(name), 1 + name.len())
        }
        [b'(', ..] => (Token::Open, 1),
        [b')', ..] => (Token::Close, 1),
        [b'[', ..] => (Token::OpenPredicate, 1),
        [b']', ..] => (Token::ClosePredicate, 1),
        [b',', ..] => (Token::Comma, 1),
        [b'/', ..] => (Token::Slash, 1),
        [b'*', ..] if !after_operand => (Token::Step("*"), 1),
        [b'*' | b'+' | b'-', ..] => (Token::Arithmetic, 1),
        [b'!', b'=', ..] => (Token::Other, 2),
        [b'!', ..] => return Err(needs_later("the operator `!`")),
        [b'=' | b'<' | b'>' | b'|' | b'@', ..] => (Token::Other, 1),
        _ => word(text, after_operand)?,
    })
}

fn word(text: &str, after_operand: bool) -> Result<(Token<'_>, usize), String> {
    let name = qualified_name(text);
    let after = text[name.len()..].trim_start_matches(WHITESPACE);
    let up_to_after = text.len() - after.len();
    Ok(match name {
        "" => return Err(format!("`{}` cannot stand there", text.chars().next().unwrap_or_default())),
        "div" | "mod" if after_operand => (Token::Arithmetic, name.len()),
        "and" | "or" if after_operand => (Token::Other, name.len()),
        _ if after_operand && LATER_OPERATORS.contains(&name) => {
            return Err(needs_later(format_args!("the operator `{name}`")));
        }
        _ if after_operand => return Err(format!("an operator is missing before `{name}`")),
        "for" | "some" | "every" | "let" if after.starts_with('$') => {
            return Err(needs_later(format_args!("an expression with `{name}`")));
        }
        "if" if after.starts_with('(') => return Err(needs_later("`if (...) then ... else`")),
        _ if after.starts_with("::") => (Token::Other, up_to_after + 2),
        _ if after.starts_with('(') && !after.starts_with("(:") => (Token::Call(name), up_to_after + 1),
        _ => (Token::Step(name), name.len()),
    })
}

/// The `name`, `prefix:name` or `prefix:*` that starts `text`.
fn qualified_name(text: &str) -> &str {
    let length_of = |text: &str| {
        let ends = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-' | '.');
        text.find(ends).unwrap_or(text.len())
    };
    let first = length_of(text);
    let second = match text[first..].strip_prefix(':') {
        Some(local) if local.starts_with('*') => 1,
        Some(local) => length_of(local),
        None => 0,
    };
    if first > 0 && second > 0 { &text[..first + 1 + second] } else { &text[..first] }
}

/// An exponent is XPath 2.0, but libxml2 reads it, and to the same value.
fn number_length(text: &str) -> usize {
    let digits = |text: &str| text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
    let mantissa = digits(text);
    let exponent = text[mantissa..].strip_prefix(['e', 'E']).map(|rest| rest.strip_prefix(['+', '-']).unwrap_or(rest));
    match exponent {
        Some(rest) if digits(rest) > 0 => text.len() - rest.len() + digits(rest),
        _ => mantissa,
    }
}
