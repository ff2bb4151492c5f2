//! Finds what an expression refers to, and where libxslt must be given something else.

use std::ops::Range;

use super::lexer::{Token, needs_later, tokens};
use super::{engine, vocabulary};

const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

#[derive(Default)]
pub(super) struct Expression<'e> {
    pub calls: Vec<Call<'e>>,
    pub variables: Vec<&'e str>,
    pub name_tests: Vec<&'e str>,
    /// The parts that may be numbers and are turned into text.
    pub numbers_as_text: Vec<Range<usize>>,
}

pub(super) struct Call<'e> {
    pub name: &'e str,
    pub arguments: usize,
    /// The argument, if there is just one and it is a string literal.
    pub literal: Option<&'e str>,
    pub range: Range<usize>,
}

/// An open bracket.
struct Frame<'e> {
    opener: Token<'e>,
    start: usize,
    finished_arguments: usize,
    argument_start: usize,
    may_be_number: bool,
}

impl<'e> Frame<'e> {
    fn new(opener: Token<'e>, range: &Range<usize>) -> Self {
        Self { opener, start: range.start, finished_arguments: 0, argument_start: range.end, may_be_number: false }
    }
}

impl<'e> Expression<'e> {
    /// Reads an expression or a pattern. With `as_text`, its own value is written out.
    pub fn read(text: &'e str, as_text: bool) -> Result<Self, String> {
        let tokens = tokens(text)?;
        let mut found = Self::default();
        let (mut frame, mut outer) = (Frame::new(Token::Other, &(0..0)), Vec::new());
        for (index, (token, range)) in tokens.iter().enumerate() {
            let before = |distance| index.checked_sub(distance).map(|index| tokens[index].0);
            refuse_later_use(*token, before(1), frame.opener)?;
            frame.may_be_number |= match token {
                Token::Number | Token::Arithmetic | Token::Variable(_) | Token::Open => true,
                Token::Call(name) => vocabulary::may_give_any_number(name),
                _ => false,
            };
            match *token {
                Token::Variable(name) => found.variables.push(name),
                Token::Step(name) => found.name_tests.push(name),
                Token::Call(_) | Token::Open | Token::OpenPredicate => {
                    outer.push(std::mem::replace(&mut frame, Frame::new(*token, range)));
                }
                Token::Comma => found.end_argument(&mut frame, range),
                Token::Close | Token::ClosePredicate => {
                    if before(1) != Some(frame.opener) {
                        found.end_argument(&mut frame, range);
                    }
                    if let Token::Call(name) = frame.opener
                        && !NODE_TYPES.contains(&name)
                    {
                        let literal = match (before(2), before(1)) {
                            (Some(Token::Call(_)), Some(Token::Literal(literal))) => Some(literal),
                            _ => None,
                        };
                        let (arguments, range) = (frame.finished_arguments, frame.start..range.end);
                        found.calls.push(Call { name, arguments, literal, range });
                    }
                    frame = outer.pop().ok_or("a bracket closes that was not opened")?;
                }
                _ => {}
            }
        }
        if !outer.is_empty() {
            return Err("a bracket is not closed".into());
        }
        // libxslt leaves some expressions uncompiled until a message reaches them.
        if !engine::is_expression(text) {
            return Err("the syntax is not XPath 1.0".into());
        }
        if as_text && frame.may_be_number {
            found.numbers_as_text.push(0..text.len());
        }
        Ok(found)
    }

    fn end_argument(&mut self, frame: &mut Frame<'e>, delimiter: &Range<usize>) {
        if let Token::Call(name) = frame.opener
            && frame.may_be_number
            && vocabulary::takes_text(name, frame.finished_arguments)
        {
            self.numbers_as_text.push(frame.argument_start..delimiter.start);
        }
        frame.finished_arguments += 1;
        frame.argument_start = delimiter.end;
        frame.may_be_number = false;
    }
}

/// Refuses the tokens of XPath 1.0 where only 2.0 lets them stand.
fn refuse_later_use(token: Token<'_>, previous: Option<Token<'_>>, opener: Token<'_>) -> Result<(), String> {
    Err(match (previous, token) {
        (Some(Token::Slash), Token::Call(name)) if !NODE_TYPES.contains(&name) => {
            needs_later(format_args!("{name}() as a step of a path"))
        }
        (Some(Token::Slash), Token::Open | Token::Variable(_)) => needs_later("an expression as a step of a path"),
        (Some(Token::Step("." | "..")), Token::OpenPredicate) => needs_later("a predicate on `.` or `..`"),
        (Some(Token::Open), Token::Close) => needs_later("the empty sequence `()`"),
        (_, Token::Comma) if !matches!(opener, Token::Call(_)) => needs_later("a sequence made with `,`"),
        _ => return Ok(()),
    })
}

/// Where the expressions of an attribute value template are (XSLT 1.0 §7.6.2).
pub(super) fn in_template(template: &str) -> Result<Vec<Range<usize>>, String> {
    let mut found = Vec::new();
    let mut characters = template.char_indices().peekable();
    while let Some((start, brace)) = characters.find(|(_, c)| matches!(c, '{' | '}')) {
        if characters.next_if(|(_, c)| *c == brace).is_some() {
            continue;
        }
        let mut quote = None;
        let end = characters.find(|&(_, c)| {
            match quote {
                None if matches!(c, '"' | '\'') => quote = Some(c),
                Some(open) if c == open => quote = None,
                _ => {}
            }
            quote.is_none() && c == '}'
        });
        match end {
            Some((end, _)) if brace == '{' => found.push(start + 1..end),
            _ => return Err(format!("a `{brace}` stands alone; write it twice to mean the character")),
        }
    }
    Ok(found)
}
