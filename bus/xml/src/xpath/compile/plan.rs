//! Rewrites that keep the meaning of steps and predicates, and lower their cost.

use crate::xpath::expr::{Axis, Comparison, Expr, Form, Function, Predicates, Rank, Reads, Step, Test, Type};

impl Step {
    pub(super) fn passes_all(&self) -> bool {
        matches!(self.test, Test::Node) && self.predicates.is_empty()
    }
}

/// Appends a step. `.` is dropped, and `//` joins the next step in one scan.
pub(super) fn push_step(steps: &mut Vec<Step>, step: Step) {
    let slashes = steps.last_mut().filter(|last| last.axis == Axis::DescendantOrSelf && last.passes_all());
    match (slashes, step.axis) {
        (_, Axis::Itself) if step.passes_all() => {}
        (Some(slashes), Axis::Child) => {
            *slashes = Step { axis: Axis::Descendant, ranks_siblings: !step.predicates.ranks.is_empty(), ..step };
        }
        (Some(slashes), Axis::Attribute | Axis::Namespace) => {
            slashes.test = Test::AnyName;
            steps.push(step);
        }
        _ => steps.push(step),
    }
}

pub(super) fn push_predicate(predicates: &mut Predicates, predicate: Expr, memos: &mut usize) {
    if let Some(rank) = simple_rank(&predicate) {
        return predicates.ranks.push(rank);
    }
    let mut predicate = predicate.converted(Type::Boolean);
    add_memos(&mut predicate, Reads::Node, memos);
    // A number is compared with the position (section 2.4), and a variable may hold one.
    let reads_position = predicate.reads == Reads::Position || matches!(predicate.yields, Type::Number | Type::Scalar);
    if reads_position || !predicates.ranks.is_empty() {
        predicates.ranks.push(Rank::Where(predicate));
    } else {
        predicates.filters.push(predicate);
    }
}

/// A predicate that picks nodes without looking at each.
fn simple_rank(predicate: &Expr) -> Option<Rank> {
    let (comparison, bound) = match &predicate.form {
        Form::Compare(left, comparison, right) if matches!(left.form, Form::Call(Function::Position, _)) => {
            (*comparison, &right.form)
        }
        form => (Comparison::Equal, form),
    };
    let whole = match bound {
        Form::Call(Function::Last, _) if comparison == Comparison::Equal => return Some(Rank::Last),
        Form::Number(number) if number.fract() == 0.0 && *number >= 1.0 => *number as usize,
        _ => return None,
    };
    match comparison {
        Comparison::Equal => Some(Rank::At(whole)),
        Comparison::Less => Some(Rank::UpTo(whole - 1)),
        Comparison::LessOrEqual => Some(Rank::UpTo(whole)),
        _ => None,
    }
}

/// Marks the largest parts that read less than `around`, such as `/x/y`, `../currency` and `$limit`. Without this,
/// `//line[currency != ../currency]` would search all the lines again for each line.
fn add_memos(expr: &mut Expr, around: Reads, memos: &mut usize) {
    if matches!(expr.form, Form::Text(_) | Form::Number(_)) {
        return;
    }
    let reads = expr.reads;
    if reads != Reads::Nothing {
        expr.form.operands().into_iter().for_each(|operand| add_memos(operand, around.max(reads), memos));
    }
    if reads > around {
        let inner = std::mem::replace(expr, Expr::new(Form::Number(0.0)));
        *expr = Expr::new(Form::Memo(inner.into(), *memos));
        *memos += 1;
    }
}
