//! The grammar of location paths (section 2) and of filter expressions (section 3.3).

use super::lexer::Token;
use super::parser::{Parsed, Parser, require_nodes};
use super::plan;
use crate::XML_NAMESPACE;
use crate::xpath::SyntaxError;
use crate::xpath::expr::{Axis, Form, Predicates, Start, Step, Test, Uri};

const AXES: [(&str, Axis); 13] = [
    ("ancestor", Axis::Ancestor),
    ("ancestor-or-self", Axis::AncestorOrSelf),
    ("attribute", Axis::Attribute),
    ("child", Axis::Child),
    ("descendant", Axis::Descendant),
    ("descendant-or-self", Axis::DescendantOrSelf),
    ("following", Axis::Following),
    ("following-sibling", Axis::FollowingSibling),
    ("namespace", Axis::Namespace),
    ("parent", Axis::Parent),
    ("preceding", Axis::Preceding),
    ("preceding-sibling", Axis::PrecedingSibling),
    ("self", Axis::Itself),
];

impl Parser<'_> {
    pub fn path(&mut self) -> Parsed {
        let offset = self.offset();
        let mut steps = Vec::new();
        let start = if self.peek(0) == Token::Symbol("/") && !self.starts_step(1) {
            self.skip(1);
            return self.build(Form::Path(Start::Root, steps));
        } else if self.at_slash() {
            Start::Root
        } else if self.starts_step(0) && !self.at_call() {
            plan::push_step(&mut steps, self.step()?);
            Start::Context
        } else {
            let filter = self.filter()?;
            if !self.at_slash() {
                return Ok(filter);
            }
            Start::Nodes(require_nodes(filter, offset, "`/`")?.into())
        };
        while self.at_slash() {
            if self.peek(0) == Token::Symbol("//") {
                plan::push_step(&mut steps, any_node(Axis::DescendantOrSelf));
            }
            self.skip(1);
            plan::push_step(&mut steps, self.step()?);
        }
        self.build(Form::Path(start, steps))
    }

    fn at_slash(&self) -> bool {
        matches!(self.peek(0), Token::Symbol("/" | "//"))
    }

    fn at_call(&self) -> bool {
        matches!((self.peek(0), self.peek(1)), (Token::Name(name), Token::Symbol("(")) if node_type(name).is_none())
    }

    fn starts_step(&self, ahead: usize) -> bool {
        matches!(self.peek(ahead), Token::Name(_) | Token::Symbol("*" | "@" | "." | ".."))
    }

    fn filter(&mut self) -> Parsed {
        let offset = self.offset();
        let primary = self.primary()?;
        if self.peek(0) != Token::Symbol("[") {
            return Ok(primary);
        }
        let nodes = require_nodes(primary, offset, "a predicate")?;
        let predicates = self.predicates()?;
        self.build(Form::Filter(nodes.into(), predicates))
    }

    fn step(&mut self) -> Parsed<Step> {
        if self.take(".") {
            Ok(any_node(Axis::Itself))
        } else if self.take("..") {
            Ok(any_node(Axis::Parent))
        } else {
            Ok(Step { axis: self.axis()?, test: self.test()?, predicates: self.predicates()?, ranks_siblings: false })
        }
    }

    fn axis(&mut self) -> Parsed<Axis> {
        let (Token::Name(name), Token::Symbol("::")) = (self.peek(0), self.peek(1)) else {
            return Ok(if self.take("@") { Axis::Attribute } else { Axis::Child });
        };
        let Some((_, axis)) = AXES.iter().find(|(known, _)| *known == name) else {
            let known = AXES.map(|(known, _)| known).join(", ");
            return Err(SyntaxError::new(self.offset(), format!("`{name}` is not an axis; the axes are {known}")));
        };
        self.skip(2);
        Ok(*axis)
    }

    fn test(&mut self) -> Parsed<Test> {
        let test = match self.peek(0) {
            Token::Symbol("*") => Test::AnyName,
            Token::Name(name) if self.peek(1) == Token::Symbol("(") => return self.type_test(name),
            Token::Name(name) => match name.split_once(':') {
                None => Test::Name(Uri::Fixed(String::new()), name.into()),
                Some((prefix, "*")) => Test::AnyIn(self.resolve(prefix)?),
                Some((prefix, local)) => Test::Name(self.resolve(prefix)?, local.into()),
            },
            _ => return Err(self.expected("a name")),
        };
        self.skip(1);
        Ok(test)
    }

    fn type_test(&mut self, name: &str) -> Parsed<Test> {
        let Some(mut test) = node_type(name) else {
            let message = format!("in XPath 1.0 a function cannot be a step of a path; write {name}(PATH)");
            return Err(SyntaxError::new(self.offset(), message));
        };
        self.skip(2);
        if let (Test::Instruction(target), Token::Literal(literal)) = (&mut test, self.peek(0)) {
            *target = Some(literal.into());
            self.skip(1);
        }
        self.close(")").map(|()| test)
    }

    fn resolve(&self, prefix: &str) -> Parsed<Uri> {
        match (prefix, self.prefixes.get(prefix)) {
            ("xml", _) => Ok(Uri::Fixed(XML_NAMESPACE.into())),
            (_, Some(uri)) => Ok(Uri::Fixed(uri.clone())),
            ("soap", None) => Ok(Uri::Soap),
            (_, None) => Err(SyntaxError {
                offset: self.offset(),
                message: format!("the prefix `{prefix}` is not bound to a namespace"),
                unknown_prefix: Some(prefix.into()),
            }),
        }
    }

    fn predicates(&mut self) -> Parsed<Predicates> {
        let mut predicates = Predicates::default();
        while self.take("[") {
            let predicate = self.expression()?;
            self.close("]")?;
            plan::push_predicate(&mut predicates, predicate, &mut self.memos);
        }
        Ok(predicates)
    }
}

fn any_node(axis: Axis) -> Step {
    Step { axis, test: Test::Node, predicates: Predicates::default(), ranks_siblings: false }
}

fn node_type(name: &str) -> Option<Test> {
    match name {
        "node" => Some(Test::Node),
        "text" => Some(Test::Text),
        "comment" => Some(Test::Comment),
        "processing-instruction" => Some(Test::Instruction(None)),
        _ => None,
    }
}
