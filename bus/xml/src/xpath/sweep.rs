//! One expression for one message and many values of some variables, as when offers are compared.

use std::sync::Arc;
use std::time::Duration;

use super::evaluate::{Clock, Evaluator, Focus, Model};
use super::expr::{Expr, Form, Function, Predicates, Rank, Type};
use super::value::Value;
use super::{Environment, XPath};
use crate::Node;

/// An expression whose parts that read the message are set apart, so that each is evaluated once for all the values.
#[derive(Debug)]
pub struct Sweep {
    xpath: XPath,
    parts: Parts,
}

struct Parts(Vec<Expr>);

impl std::fmt::Debug for Parts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.len().fmt(f)
    }
}

/// What an expression depends on, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Needs {
    Nothing,
    Message,
    Varying,
}

impl Sweep {
    /// `None` if a variable that `varies` steers what is read of the message: in a predicate, or through `id`,
    /// `lang` or `header`.
    pub fn new(mut xpath: XPath, varies: &dyn Fn(&str) -> bool) -> Option<Self> {
        let mut parts = Vec::new();
        needs(&mut xpath.expr, varies)?;
        set_apart(&mut xpath.expr, varies, &mut xpath.memos, &mut parts);
        Some(Self { xpath, parts: Parts(parts) })
    }

    /// Whether a variable that holds a boolean is compared with nodes or a text. XPath then asks only whether there are
    /// any, so `$on = true` and `$on = //flag` do not mean what they say.
    pub fn miscompares(xpath: &mut XPath, is_boolean: &dyn Fn(&str) -> bool) -> bool {
        miscompares(&mut xpath.expr, is_boolean)
    }

    pub fn xpath(&self) -> &XPath {
        &self.xpath
    }

    /// Whether it reads anything but the variables that vary.
    pub fn reads_message(&self) -> bool {
        !self.parts.0.is_empty()
    }

    /// `env` may change its varying variables between evaluations. All of them together may take `time`.
    pub fn over<'a>(&'a self, context: Node<'a>, env: &'a dyn Environment, time: Option<Duration>) -> Sweeping<'a> {
        let mut evaluator = self.xpath.evaluator(context, env);
        evaluator.clock = time.map(|time| Clock::new(time, 0));
        Sweeping { sweep: self, evaluator, context }
    }
}

pub struct Sweeping<'a> {
    sweep: &'a Sweep,
    evaluator: Evaluator<'a>,
    context: Node<'a>,
}

impl Sweeping<'_> {
    pub fn boolean(&self) -> bool {
        self.evaluator.boolean(&self.sweep.xpath.expr, Focus::on(self.context))
    }

    pub fn number(&self) -> f64 {
        self.evaluator.number(&self.sweep.xpath.expr, Focus::on(self.context))
    }

    /// Whether the time is over, so that results since then mean nothing.
    pub fn is_late(&self) -> bool {
        self.evaluator.clock.as_ref().is_some_and(Clock::has_run_out)
    }

    /// Writes all that the expression reads of the message. Messages for which that is the same give the same results.
    pub fn fingerprint(&self, write: &mut dyn FnMut(&[u8])) {
        let (focus, model) = (Focus::on(self.context), Model::new(self.context.document()));
        // No UTF-8 has the byte 0xff, so it can end a text.
        let mut put = |tag: u8, bytes: &[u8]| [&[tag], bytes, &[0xff]].into_iter().for_each(&mut *write);
        for part in &self.sweep.parts.0 {
            if part.yields == Type::Nodes {
                self.evaluator.nodes(part, focus).into_iter().for_each(|place| put(b'e', model.text(place).as_bytes()));
                put(b'.', &[]);
                continue;
            }
            match self.evaluator.value(part, focus) {
                Value::Text(text) => put(b't', text.as_bytes()),
                Value::Number(number) => put(b'n', &number.to_le_bytes()),
                Value::Boolean(truth) => put(b'b', &[truth.into()]),
            }
        }
    }
}

fn miscompares(expr: &mut Expr, is_boolean: &dyn Fn(&str) -> bool) -> bool {
    let misfits = |one: &Expr, other: &Expr| {
        matches!(&one.form, Form::Variable(name) if is_boolean(name))
            && matches!(other.yields, Type::Nodes | Type::Text)
    };
    matches!(&expr.form, Form::Compare(left, _, right) if misfits(left, right) || misfits(right, left))
        || expr.form.operands().into_iter().any(|operand| miscompares(operand, is_boolean))
}

fn needs(expr: &mut Expr, varies: &dyn Fn(&str) -> bool) -> Option<Needs> {
    let mut inner = Needs::Nothing;
    for operand in expr.form.operands() {
        inner = inner.max(needs(operand, varies)?);
    }
    let predicates: Vec<&mut Predicates> = match &mut expr.form {
        Form::Variable(name) => return Some(if varies(name) { Needs::Varying } else { Needs::Message }),
        Form::Path(_, steps) => steps.iter_mut().map(|step| &mut step.predicates).collect(),
        Form::Filter(_, predicates) => vec![predicates],
        Form::Call(Function::Id | Function::Lang | Function::Header, _) => Vec::new(),
        _ => return Some(inner),
    };
    for Predicates { filters, ranks } in predicates {
        let tests = ranks.iter_mut().filter_map(|rank| if let Rank::Where(test) = rank { Some(test) } else { None });
        for test in filters.iter_mut().chain(tests) {
            inner = inner.max(needs(test, varies)?);
        }
    }
    (inner != Needs::Varying).then_some(Needs::Message)
}

/// Makes a memo of each largest part that reads the message and nothing that varies.
fn set_apart(expr: &mut Expr, varies: &dyn Fn(&str) -> bool, memos: &mut usize, parts: &mut Vec<Expr>) {
    match needs(expr, varies) {
        Some(Needs::Message) => {
            let inner = Arc::new(std::mem::replace(expr, Expr::new(Form::Number(0.0))));
            let (yields, reads, height) = (inner.yields, inner.reads, inner.height + 1);
            let memo = || Expr { form: Form::Memo(inner.clone(), *memos), yields, reads, height };
            *expr = memo();
            parts.push(memo());
            *memos += 1;
        }
        Some(Needs::Varying) => {
            expr.form.operands().into_iter().for_each(|operand| set_apart(operand, varies, memos, parts))
        }
        Some(Needs::Nothing) | None => {}
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::collections::BTreeMap;

    use super::*;
    use crate::Document;
    use crate::xpath::Scalar;

    struct Price(Cell<f64>);

    impl Environment for Price {
        fn soap_namespace(&self) -> &str {
            ""
        }

        fn variable(&self, name: &str) -> Option<Scalar> {
            Some(Scalar::Number(if name == "price" { self.0.get() } else { 2.0 }))
        }

        fn header(&self, _: &str) -> Option<String> {
            None
        }
    }

    fn compiled(source: &str) -> XPath {
        XPath::compile(source, &BTreeMap::new()).unwrap()
    }

    fn swept(source: &str) -> Option<Sweep> {
        Sweep::new(compiled(source), &|name| name == "price")
    }

    fn document(text: &'static str) -> Document {
        Document::read_file(&text.into(), None).unwrap()
    }

    #[test]
    fn it_gives_what_the_plain_expression_gives_for_each_value() {
        let (document, env) = (document("<a><b>1</b><b k='2'>3</b><c>4</c></a>"), Price(0.0.into()));
        for source in [
            "$price = //b",
            "//b[@k = $two] != $price",
            "$price * sum(//b) - count(//*[. > ../b])",
            "$price > 2 and //c or $price < $two",
            "string-length(concat(//b, $price * 5))",
            "//b = //c - 1",
            "$price",
        ] {
            let (sweep, plain) = (swept(source).unwrap(), compiled(source));
            let sweeping = sweep.over(document.root(), &env, None);
            for price in 0..5 {
                env.0.set(price.into());
                assert_eq!(sweeping.number(), plain.number(document.root(), &env), "{source} at {price}");
            }
        }
    }

    #[test]
    fn a_fingerprint_follows_what_is_read_and_nothing_else() {
        let sweep = swept("$price = //b or $price < //c * 2").unwrap();
        let of = |text| {
            let (document, env, mut bytes) = (document(text), Price(0.0.into()), Vec::<u8>::new());
            sweep.over(document.root(), &env, None).fingerprint(&mut |more| bytes.extend(more));
            bytes
        };
        assert_eq!(of("<a><b>1</b><c>2</c></a>"), of("<x><y/><b>1</b><c>2.0</c></x>"));
        assert_ne!(of("<a><b>1</b><b>2</b></a>"), of("<a><b>12</b></a>"));
        assert_ne!(of("<a><b/></a>"), of("<a/>"));
    }

    #[test]
    fn what_varies_cannot_steer_what_is_read() {
        for source in ["//b[. = $price]", "//b[$price]", "(//b)[1][../c > $price]", "header($price)", "id($price)/a"] {
            assert!(swept(source).is_none(), "{source}");
        }
        assert!(!swept("$price < 1 + 2 and true()").unwrap().reads_message());
        assert!(swept("$price < string-length()").unwrap().reads_message());
    }
}
