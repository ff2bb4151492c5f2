//! The tokens of an expression (section 3.7).

use crate::WHITESPACE;
use crate::xpath::SyntaxError;
use crate::xpath::value::parse_number;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Token<'s> {
    Symbol(&'s str),
    /// A name with or without a prefix, or `prefix:*`. Where an operator is due, the parser reads it as one.
    Name(&'s str),
    Variable(&'s str),
    Literal(&'s str),
    Number(f64),
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Lexeme<'s> {
    pub token: Token<'s>,
    pub written: &'s str,
    /// In characters.
    pub offset: usize,
}

/// A symbol comes before those that it starts with.
const SYMBOLS: [&str; 21] =
    ["//", "::", "..", "!=", "<=", ">=", "/", ".", "(", ")", "[", "]", "@", ",", "|", "+", "-", "*", "=", "<", ">"];

/// The last lexeme is always [`Token::End`].
pub(super) fn tokenize(source: &str) -> Result<Vec<Lexeme<'_>>, SyntaxError> {
    let (mut lexemes, mut rest, mut offset) = (Vec::new(), source, 0);
    loop {
        let trimmed = rest.trim_start_matches(WHITESPACE);
        offset += rest.len() - trimmed.len();
        let (token, written) = read(trimmed).map_err(|message| SyntaxError::new(offset, message))?;
        lexemes.push(Lexeme { token, written, offset });
        if token == Token::End {
            return Ok(lexemes);
        }
        offset += written.chars().count();
        rest = &trimmed[written.len()..];
    }
}

/// The token that `text` starts with, and how it is written.
fn read(text: &str) -> Result<(Token<'_>, &str), String> {
    let Some(first) = text.chars().next() else { return Ok((Token::End, text)) };
    if let Some(number) = number(text) {
        Ok((Token::Number(parse_number(number)), number))
    } else if let Some(name) = qualified_name(text) {
        let name =
            if text[name.len()..].starts_with(":*") && !name.contains(':') { &text[..name.len() + 2] } else { name };
        Ok((Token::Name(name), name))
    } else if first == '$' {
        let name = qualified_name(&text[1..]).ok_or("a variable's name must follow the `$`")?;
        Ok((Token::Variable(name), &text[..=name.len()]))
    } else if matches!(first, '"' | '\'') {
        let (content, _) = text[1..].split_once(first).ok_or(format!("this string has no closing {first}"))?;
        Ok((Token::Literal(content), &text[..content.len() + 2]))
    } else if let Some(advice) = advice(text) {
        Err(advice.into())
    } else {
        let symbol = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol));
        symbol
            .map(|symbol| (Token::Symbol(symbol), *symbol))
            .ok_or(format!("the character {first:?} has no meaning here"))
    }
}

/// For what people bring from other languages. None of these can start a token of a valid expression.
fn advice(text: &str) -> Option<&'static str> {
    const ADVICE: [(&str, &str); 9] = [
        ("==", "write `=` to compare, not `==`"),
        ("<>", "write `!=`, not `<>`"),
        ("&&", "write `and`, not `&&`"),
        ("||", "write `or`, not `||`"),
        ("%", "write `mod`, not `%`"),
        ("&lt;", "write `<` itself, not `&lt;`"),
        ("&gt;", "write `>` itself, not `&gt;`"),
        ("*:", "`*:name` is XPath 2.0, and only 1.0 is offered; write *[local-name() = 'name']"),
        ("(:", "comments are XPath 2.0, and only 1.0 is offered"),
    ];
    if text.starts_with('!') && !text.starts_with("!=") {
        return Some("write `not(...)`, not `!`");
    }
    ADVICE.iter().find(|(written, _)| text.starts_with(written)).map(|(_, advice)| *advice)
}

fn number(text: &str) -> Option<&str> {
    let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(text);
    let number = &text[..whole + text[whole..].strip_prefix('.').map_or(0, |fraction| 1 + digits(fraction))];
    (!matches!(number, "" | ".")).then_some(number)
}

fn qualified_name(text: &str) -> Option<&str> {
    let first = name_length(text)?;
    let second = text[first..].strip_prefix(':').and_then(name_length);
    Some(&text[..first + second.map_or(0, |length| 1 + length)])
}

/// The length of the name without colons that `text` starts with (XML 1.0, productions 4 and 4a).
fn name_length(text: &str) -> Option<usize> {
    let starts = |c: char| {
        matches!(c, 'A'..='Z' | '_' | 'a'..='z' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
            | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{200C}'..='\u{200D}' | '\u{2070}'..='\u{218F}'
            | '\u{2C00}'..='\u{2FEF}' | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}' | '\u{FDF0}'..='\u{FFFD}'
            | '\u{10000}'..='\u{EFFFF}')
    };
    let continues = |c| starts(c) || matches!(c, '-' | '.' | '0'..='9' | '\u{B7}' | '\u{300}'..='\u{36F}' | '‿' | '⁀');
    text.starts_with(starts).then(|| text.find(|c| !continues(c)).unwrap_or(text.len()))
}
