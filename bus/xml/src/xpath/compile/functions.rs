//! The signatures of the core functions (section 4) and of `header`.

use super::parser::{Parsed, require_nodes};
use crate::xpath::SyntaxError;
use crate::xpath::expr::Type::{Boolean, Nodes, Number, Text};
use crate::xpath::expr::{Expr, Form, Function, Start, Type};

pub(super) struct Signature {
    name: &'static str,
    function: Function,
    /// `None` takes any type as it is.
    parameters: &'static [Option<Type>],
    last: Last,
    yields: Type,
}

/// What is special about the last parameter.
#[derive(PartialEq)]
enum Last {
    Required,
    Optional,
    DefaultsToContext,
    Repeats,
}

const SIGNATURES: [Signature; 28] = {
    use Last::*;
    const fn of(
        name: &'static str,
        function: Function,
        parameters: &'static [Option<Type>],
        last: Last,
        yields: Type,
    ) -> Signature {
        Signature { name, function, parameters, last, yields }
    }
    const TEXT: Option<Type> = Some(Text);
    [
        of("last", Function::Last, &[], Required, Number),
        of("position", Function::Position, &[], Required, Number),
        of("count", Function::Count, &[Some(Nodes)], Required, Number),
        of("id", Function::Id, &[None], Required, Nodes),
        of("local-name", Function::LocalName, &[Some(Nodes)], DefaultsToContext, Text),
        of("namespace-uri", Function::NamespaceUri, &[Some(Nodes)], DefaultsToContext, Text),
        of("name", Function::Name, &[Some(Nodes)], DefaultsToContext, Text),
        of("string", Function::String, &[None], DefaultsToContext, Text),
        of("concat", Function::Concat, &[TEXT, TEXT], Repeats, Text),
        of("starts-with", Function::StartsWith, &[TEXT, TEXT], Required, Boolean),
        of("contains", Function::Contains, &[TEXT, TEXT], Required, Boolean),
        of("substring-before", Function::SubstringBefore, &[TEXT, TEXT], Required, Text),
        of("substring-after", Function::SubstringAfter, &[TEXT, TEXT], Required, Text),
        of("substring", Function::Substring, &[TEXT, Some(Number), Some(Number)], Optional, Text),
        of("string-length", Function::StringLength, &[TEXT], DefaultsToContext, Number),
        of("normalize-space", Function::NormalizeSpace, &[TEXT], DefaultsToContext, Text),
        of("translate", Function::Translate, &[TEXT, TEXT, TEXT], Required, Text),
        of("boolean", Function::Boolean, &[None], Required, Boolean),
        of("not", Function::Not, &[None], Required, Boolean),
        of("true", Function::True, &[], Required, Boolean),
        of("false", Function::False, &[], Required, Boolean),
        of("lang", Function::Lang, &[TEXT], Required, Boolean),
        of("number", Function::Number, &[None], DefaultsToContext, Number),
        of("sum", Function::Sum, &[Some(Nodes)], Required, Number),
        of("floor", Function::Floor, &[Some(Number)], Required, Number),
        of("ceiling", Function::Ceiling, &[Some(Number)], Required, Number),
        of("round", Function::Round, &[Some(Number)], Required, Number),
        of("header", Function::Header, &[TEXT], Required, Text),
    ]
};

const XPATH_2: &str = "abs avg compare current-date current-dateTime current-time data deep-equal distinct-values \
    empty encode-for-uri ends-with exists if index-of lower-case matches max min replace reverse root \
    round-half-to-even string-join subsequence tokenize upper-case";
const XSLT: &str = "current document format-number generate-id key system-property";

/// The function of that name, or what to tell the operator.
pub(super) fn find(name: &str) -> Result<&'static Signature, String> {
    SIGNATURES.iter().find(|signature| signature.name == name).ok_or_else(|| unknown(name))
}

pub(super) fn yields(function: Function) -> Type {
    SIGNATURES.iter().find(|signature| signature.function == function).expect("every function has a signature").yields
}

fn unknown(name: &str) -> String {
    let local = name.rsplit(':').next().unwrap_or(name);
    if XPATH_2.split(' ').any(|known| known == local) || name.starts_with("xs:") {
        let instead = match local {
            "exists" => "; a path is true when it selects something",
            "empty" => "; use not(PATH)",
            "lower-case" | "upper-case" => "; use translate()",
            "matches" => "; use contains() or starts-with()",
            "ends-with" => "; use substring(A, string-length(A) - string-length(B) + 1) = B",
            _ => "",
        };
        return format!("{name}() is XPath 2.0, and only 1.0 is offered{instead}");
    }
    if XSLT.split(' ').any(|known| known == local) {
        return format!("{name}() belongs to XSLT, and works only in a stylesheet");
    }
    let lower = local.to_lowercase();
    let distances = SIGNATURES.iter().map(|signature| (edit_distance(&lower, signature.name), signature.name));
    match distances.min().filter(|(distance, known)| *distance <= known.len().div_ceil(3)) {
        Some((_, known)) => format!("there is no function {name}(); did you mean {known}()?"),
        None => format!("there is no function {name}(); those of XPath 1.0 and header() are offered"),
    }
}

fn edit_distance(from: &str, to: &str) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for old in from.bytes() {
        let mut diagonal = row[0];
        row[0] += 1;
        for (at, new) in to.bytes().enumerate() {
            let best = (diagonal + usize::from(old != new)).min(row[at] + 1).min(row[at + 1] + 1);
            diagonal = std::mem::replace(&mut row[at + 1], best);
        }
    }
    row[to.len()]
}

impl Signature {
    /// Checks a call at `offset`, whose arguments come with their own offsets.
    pub fn call(&self, offset: usize, mut arguments: Vec<(usize, Expr)>) -> Parsed<Form> {
        let (given, full) = (arguments.len(), self.parameters.len());
        let (fits, wanted) = match self.last {
            Last::Required if full == 1 => (given == 1, "1 argument".into()),
            Last::Required => (given == full, format!("{full} arguments")),
            Last::Repeats => (given >= full, format!("{full} or more arguments")),
            _ => (given == full || given + 1 == full, format!("{} or {full} arguments", full - 1)),
        };
        if !fits {
            return Err(SyntaxError::new(offset, format!("{}() takes {wanted}, not {given}", self.name)));
        }
        if self.last == Last::DefaultsToContext && given == 0 {
            arguments.push((offset, Expr::new(Form::Path(Start::Context, Vec::new()))));
        }
        let checked = arguments.into_iter().enumerate().map(|(index, (offset, argument))| {
            match self.parameters[index.min(full - 1)] {
                Some(Nodes) => require_nodes(argument, offset, &format!("{}()", self.name)),
                Some(wanted) => Ok(argument.converted(wanted)),
                None => Ok(argument),
            }
        });
        Ok(Form::Call(self.function, checked.collect::<Parsed<_>>()?))
    }
}
