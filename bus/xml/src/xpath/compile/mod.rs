//! From the text of an expression to its compiled form.

mod analyse;
mod functions;
mod lexer;
mod parser;
mod paths;
mod plan;

use std::collections::BTreeMap;

use super::{SyntaxError, XPath};
use parser::Parser;

pub(super) fn compile(source: &str, prefixes: &BTreeMap<String, String>) -> Result<XPath, SyntaxError> {
    let mut parser = Parser::new(lexer::tokenize(source)?, prefixes);
    let expr = parser.whole()?;
    Ok(XPath { source: source.to_owned(), expr, variables: parser.variables, memos: parser.memos })
}
