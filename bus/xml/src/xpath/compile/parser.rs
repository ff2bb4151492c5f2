//! The grammar of expressions (section 3). Location paths are in `paths`.

use std::collections::{BTreeMap, BTreeSet};

use super::functions;
use super::lexer::{Lexeme, Token};
use crate::xpath::SyntaxError;
use crate::xpath::expr::{Arithmetic, Comparison, Expr, Form, Function, Type};

/// Brackets inside one another. This bounds the recursion of the parser.
const MAX_NESTING: usize = 48;
/// Operations and steps that rest on one another. This bounds the recursion of the evaluator.
const MAX_HEIGHT: usize = 160;

pub(super) type Parsed<T = Expr> = Result<T, SyntaxError>;

pub(super) struct Parser<'s> {
    lexemes: Vec<Lexeme<'s>>,
    at: usize,
    nesting: usize,
    pub prefixes: &'s BTreeMap<String, String>,
    pub variables: BTreeSet<String>,
    pub memos: usize,
}

impl<'s> Parser<'s> {
    pub fn new(lexemes: Vec<Lexeme<'s>>, prefixes: &'s BTreeMap<String, String>) -> Self {
        Self { lexemes, at: 0, nesting: 0, prefixes, variables: BTreeSet::new(), memos: 0 }
    }

    pub fn whole(&mut self) -> Parsed {
        if self.peek(0) == Token::End {
            return Err(SyntaxError::new(0, "the expression is empty"));
        }
        let expr = self.expression()?;
        if self.peek(0) == Token::End { Ok(expr) } else { Err(self.expected_after_value("an operator")) }
    }

    pub fn expression(&mut self) -> Parsed {
        if self.nesting > MAX_NESTING {
            return Err(self.too_deep());
        }
        self.nesting += 1;
        let expr = self.logic("or", Form::Or, |parser| parser.logic("and", Form::And, Self::equality));
        self.nesting -= 1;
        expr
    }

    fn logic(&mut self, word: &str, form: fn(Vec<Expr>) -> Form, operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut operands = vec![operand(self)?];
        while self.take_operator(&[(word, ())]).is_some() {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 {
            return Ok(operands.remove(0));
        }
        self.build(form(operands.into_iter().map(|operand| operand.converted(Type::Boolean)).collect()))
    }

    fn equality(&mut self) -> Parsed {
        use Comparison::*;
        self.comparisons(&[("=", Equal), ("!=", NotEqual)], |parser| {
            parser.comparisons(&[("<", Less), ("<=", LessOrEqual), (">", Greater), (">=", GreaterOrEqual)], Self::sum)
        })
    }

    fn comparisons(&mut self, operators: &[(&str, Comparison)], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let mut left = operand(self)?;
        while let Some(comparison) = self.take_operator(operators) {
            let right = operand(self)?;
            left = self.build(Form::Compare(left.into(), comparison, right.into()))?;
        }
        Ok(left)
    }

    fn sum(&mut self) -> Parsed {
        use Arithmetic::*;
        self.arithmetic(&[("+", Add), ("-", Subtract)], |parser| {
            parser.arithmetic(&[("*", Multiply), ("div", Divide), ("mod", Remainder)], Self::unary)
        })
    }

    fn arithmetic(&mut self, operators: &[(&str, Arithmetic)], operand: fn(&mut Self) -> Parsed) -> Parsed {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some(operator) = self.take_operator(operators) {
            rest.push((operator, operand(self)?.converted(Type::Number)));
        }
        if rest.is_empty() {
            Ok(first)
        } else {
            self.build(Form::Arithmetic(first.converted(Type::Number).into(), rest))
        }
    }

    fn unary(&mut self) -> Parsed {
        let signs = std::iter::from_fn(|| self.take("-").then_some(())).count();
        let operand = self.union()?;
        match signs {
            0 => Ok(operand),
            _ if signs % 2 == 0 => self.build(Form::Call(Function::Number, vec![operand])),
            _ => self.build(Form::Negate(operand.into())),
        }
    }

    fn union(&mut self) -> Parsed {
        let mut operands = vec![(self.offset(), self.path()?)];
        while self.take("|") {
            operands.push((self.offset(), self.path()?));
        }
        if operands.len() == 1 {
            return Ok(operands.remove(0).1);
        }
        let checked = operands.into_iter().map(|(offset, operand)| require_nodes(operand, offset, "`|`"));
        self.build(Form::Union(checked.collect::<Parsed<_>>()?))
    }

    pub fn primary(&mut self) -> Parsed {
        let form = match self.peek(0) {
            Token::Literal(text) => Form::Text(text.into()),
            Token::Number(number) => Form::Number(number),
            Token::Variable(name) => {
                self.variables.insert(name.into());
                Form::Variable(name.into())
            }
            Token::Name(name) => return self.call(name),
            Token::Symbol("(") => {
                self.skip(1);
                let inner = self.expression()?;
                return self.close(")").map(|()| inner);
            }
            _ => return Err(self.expected("a value or a path")),
        };
        self.skip(1);
        self.build(form)
    }

    fn call(&mut self, name: &str) -> Parsed {
        let offset = self.offset();
        let signature = functions::find(name).map_err(|message| SyntaxError::new(offset, message))?;
        self.skip(2);
        let mut arguments = Vec::new();
        if !self.take(")") {
            arguments.push((self.offset(), self.expression()?));
            while self.take(",") {
                arguments.push((self.offset(), self.expression()?));
            }
            self.close(")")?;
        }
        self.build(signature.call(offset, arguments)?)
    }

    pub fn build(&self, form: Form) -> Parsed {
        Some(Expr::new(form)).filter(|expr| expr.height <= MAX_HEIGHT).ok_or_else(|| self.too_deep())
    }

    fn lexeme(&self, ahead: usize) -> &Lexeme<'s> {
        &self.lexemes[(self.at + ahead).min(self.lexemes.len() - 1)]
    }

    pub fn peek(&self, ahead: usize) -> Token<'s> {
        self.lexeme(ahead).token
    }

    pub fn offset(&self) -> usize {
        self.lexeme(0).offset
    }

    pub fn skip(&mut self, count: usize) {
        self.at += count;
    }

    pub fn take(&mut self, symbol: &str) -> bool {
        let found = self.peek(0) == Token::Symbol(symbol);
        self.skip(found.into());
        found
    }

    /// Called only after a value, where section 3.7 makes operators of `*`, `div`, `mod`, `and` and `or`.
    fn take_operator<T: Copy>(&mut self, operators: &[(&str, T)]) -> Option<T> {
        let (_, operator) = operators.iter().find(|(written, _)| *written == self.lexeme(0).written)?;
        self.skip(1);
        Some(*operator)
    }

    pub fn close(&mut self, bracket: &str) -> Parsed<()> {
        if self.take(bracket) { Ok(()) } else { Err(self.expected_after_value(&format!("`{bracket}`"))) }
    }

    pub fn expected(&self, what: &str) -> SyntaxError {
        let message = match self.lexeme(0).written {
            "" => format!("expected {what}, but the expression ends"),
            written => format!("expected {what}, but found `{written}`"),
        };
        SyntaxError::new(self.offset(), message)
    }

    fn expected_after_value(&self, what: &str) -> SyntaxError {
        let mut error = self.expected(what);
        error.message += match self.lexeme(0).written {
            "AND" | "OR" | "DIV" | "MOD" => "; operators are written in lower case",
            "eq" | "ne" | "lt" | "le" | "gt" | "ge" | "idiv" | "to" | "union" | "intersect" | "except" => {
                ", which is XPath 2.0, and only 1.0 is offered"
            }
            _ => "",
        };
        error
    }

    fn too_deep(&self) -> SyntaxError {
        SyntaxError::new(self.offset(), "the expression is nested too deeply")
    }
}

pub(super) fn require_nodes(expr: Expr, offset: usize, user: &str) -> Parsed {
    let found = match expr.yields {
        Type::Nodes => return Ok(expr),
        Type::Text => "a string",
        Type::Number => "a number",
        Type::Boolean => "a boolean",
        Type::Scalar => "a variable, which holds a string, a number or a boolean",
    };
    Err(SyntaxError::new(offset, format!("{user} needs nodes, but this is {found}")))
}
