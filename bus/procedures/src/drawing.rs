//! A procedure as shapes on a grid, and the lines between them. It holds no secrets.

use std::time::Duration;

use serde::Serialize;
use wsmb_pipeline::options::Span;

use crate::plan::{Kind, Plan, Step};

#[derive(Debug, Default, Serialize)]
pub struct Drawing {
    pub nodes: Vec<Shape>,
    pub edges: Vec<Line>,
}

#[derive(Debug, Serialize)]
pub struct Shape {
    /// Its index.
    pub id: usize,
    /// `start`, `end`, `fork`, `join`, `merge`, or the key of its step.
    pub kind: &'static str,
    pub label: String,
    /// For a task, what operators call its destination.
    pub to: Option<String>,
    /// The step that it stands for.
    pub step: Option<usize>,
    pub row: usize,
    pub column: usize,
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub from: usize,
    pub to: usize,
    pub label: Option<String>,
}

/// The lines that are to lead into the next shape, and that shape's row.
#[derive(Clone, Default)]
struct Front {
    ends: Vec<(usize, Option<String>)>,
    row: usize,
}

impl Front {
    fn labelled(&self, label: &str) -> Self {
        Self { ends: self.ends.iter().map(|(from, _)| (*from, Some(label.to_owned()))).collect(), row: self.row }
    }
}

/// The columns that a step takes. A way round it takes one of its own.
fn width(step: &Step) -> usize {
    let widths = step.children().into_iter().map(width);
    match &step.kind {
        Kind::Parallel(_) => widths.sum(),
        Kind::Choose(arms) => widths.sum::<usize>() + usize::from(arms.iter().all(|(test, _)| test.is_some())),
        Kind::Repeat { .. } => widths.sum::<usize>() + 1,
        _ => widths.max().unwrap_or(1),
    }
}

impl Drawing {
    pub(crate) fn of(plan: &Plan) -> Self {
        let mut drawing = Self::default();
        let start = drawing.add(Front::default(), 0, "start", plan.name.clone(), None);
        let last = drawing.draw(&plan.root, start, 0);
        drawing.add(last, 0, "end", "completed".into(), None);
        drawing
    }

    fn add(&mut self, front: Front, column: usize, kind: &'static str, label: String, step: Option<usize>) -> Front {
        let id = self.nodes.len();
        self.nodes.push(Shape { id, kind, label, to: None, step, row: front.row, column });
        self.edges.extend(front.ends.into_iter().map(|(from, label)| Line { from, to: id, label }));
        Front { ends: vec![(id, None)], row: front.row + 1 }
    }

    fn draw(&mut self, step: &Step, front: Front, column: usize) -> Front {
        let (kind, label) = match &step.kind {
            Kind::Sequence(steps) => return steps.iter().fold(front, |front, step| self.draw(step, front, column)),
            Kind::Task(task) => ("task", task.name.clone()),
            Kind::Parallel(_) => ("fork", "parallel".into()),
            Kind::Choose(_) => ("choose", "choose".into()),
            Kind::Repeat { max, .. } => ("repeat", format!("repeat, at most {max} times")),
            Kind::Call { procedure, .. } => ("call", format!("call {procedure}")),
            Kind::Set(values) => {
                ("set", format!("set {}", values.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", ")))
            }
            Kind::Wait(length) => ("wait", format!("wait {}", Span(Duration::from_millis(length.unsigned_abs())))),
            Kind::Sync(name) => ("sync", format!("sync {name}")),
            Kind::Reserve { task, .. } => ("reserve", format!("reserve for {task}")),
            Kind::Fail(reason) => ("fail", format!("fail: {reason}")),
        };
        let (id, front) = (self.nodes.len(), self.add(front, column, kind, label, Some(step.id)));
        match &step.kind {
            Kind::Task(task) => {
                self.nodes[id].to = Some(task.errand.queue.label.clone());
                front
            }
            Kind::Parallel(steps) => {
                let all = self.side_by_side(steps.iter().map(|step| (front.clone(), step)), column);
                self.add(all, column, "join", "join".into(), None)
            }
            Kind::Choose(arms) => {
                let each = arms
                    .iter()
                    .map(|(test, step)| (front.labelled(test.as_ref().map_or("otherwise", |test| &test.shown)), step));
                let mut all = self.side_by_side(each, column);
                if arms.iter().all(|(test, _)| test.is_some()) {
                    let round =
                        self.add(front.labelled("otherwise"), column + width(step) - 1, "merge", String::new(), None);
                    all.ends.extend(round.ends);
                }
                if all.ends.is_empty() { all } else { self.add(all, column, "merge", String::new(), None) }
            }
            Kind::Repeat { test, is_until, body, .. } => {
                let (enter, again) = match is_until {
                    true => (front.clone(), Some(format!("until {}", test.shown))),
                    false => (front.labelled(&format!("while {}", test.shown)), None),
                };
                let last = self.draw(body, enter, column + 1);
                self.edges.extend(last.ends.into_iter().map(|(from, _)| Line { from, to: id, label: again.clone() }));
                Front { row: last.row, ..front }
            }
            Kind::Call { body, .. } => self.draw(body, front, column),
            Kind::Fail(_) => Front { ends: Vec::new(), ..front },
            _ => front,
        }
    }

    fn side_by_side<'s>(&mut self, branches: impl Iterator<Item = (Front, &'s Step)>, mut column: usize) -> Front {
        let mut all = Front::default();
        for (front, step) in branches {
            let last = self.draw(step, front, column);
            (all.row, column) = (all.row.max(last.row), column + width(step));
            all.ends.extend(last.ends);
        }
        all
    }
}
