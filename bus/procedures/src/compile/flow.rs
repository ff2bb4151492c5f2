//! What holds on every way through a plan: data exists before it is read, branches keep apart, and a restart repeats
//! nothing that must be done only once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use wsmb_pipeline::Expression;
use wsmb_pipeline::options::{Place, Problem};
use wsmb_xml::xpath::XPath;

use crate::Procedure;
use crate::data::ROUND;
use crate::formula::{Body, Formula, lone_variable};
use crate::options::OnFailure;
use crate::plan::{Assignments, Errand, Kind, Plan, Step, Task};

/// Names, and whether each is XML.
type Known = BTreeMap<String, bool>;

struct Checker<'c> {
    plan: &'c Plan,
    called: &'c [Arc<Procedure>],
    inputs: Known,
    /// All that any step writes.
    written: Known,
    /// What the branches beside the present one write.
    beside: BTreeSet<String>,
    is_in_loop: bool,
    problems: Vec<Problem>,
}

/// Also gives the data that the procedure is sure to have at its end.
pub(super) fn check<'n>(
    plan: &Plan,
    inputs: impl Iterator<Item = &'n str>,
    called: &[Arc<Procedure>],
) -> (Known, Vec<Problem>) {
    let inputs: Known = inputs.map(|name| (name.to_owned(), false)).collect();
    let (beside, problems) = Default::default();
    let mut checker = Checker { plan, called, written: inputs.clone(), inputs, beside, is_in_loop: false, problems };
    checker.check_names();
    checker.check_restarts(&plan.root, &mut None, false);
    let end = checker.step(&plan.root, checker.inputs.clone()).unwrap_or_else(|| checker.written.clone());
    plan.reply.iter().for_each(|reply| checker.body(reply, &end));
    (end, checker.problems)
}

/// The names that a step itself writes.
fn writes(step: &Step) -> Vec<(String, bool)> {
    let texts = |values: &Assignments| values.iter().map(|(name, _)| (name.clone(), false)).collect::<Vec<_>>();
    match &step.kind {
        Kind::Task(task) => {
            let (xml, offer) = (task.save_xml.iter().map(|(name, _)| (name.clone(), true)), task.offer_variable());
            texts(&task.save).into_iter().chain(xml).chain(task.errand.is_traded.then_some((offer, false))).collect()
        }
        Kind::Set(values) | Kind::Call { save: values, .. } => texts(values),
        _ => Vec::new(),
    }
}

/// The steps that are written in the procedure itself.
fn own(step: &Step) -> impl Iterator<Item = &Step> {
    step.all().into_iter().filter(|step| step.scope.is_empty())
}

/// A task that would be done twice by a restart.
fn lasting(step: &Step) -> Option<&Task> {
    step.tasks().map(|(_, task)| task).find(|task| task.undo.is_none() && !task.errand.idempotent)
}

impl<'c> Checker<'c> {
    fn report(&mut self, place: &Place, text: String) {
        self.problems.push(place.problem(text));
    }

    fn check_names(&mut self) {
        let (steps, mut tasks) = (own(&self.plan.root).collect::<Vec<_>>(), BTreeSet::new());
        for (index, step) in steps.iter().enumerate() {
            for (name, is_xml) in writes(step) {
                if self.written.insert(name.clone(), is_xml) == Some(!is_xml) {
                    self.report(&step.place, format!("${name} holds XML in one place, and a value in another"));
                }
            }
            match &step.kind {
                Kind::Task(task) if !tasks.insert(&task.name) => {
                    self.report(&step.place, format!("another task is named `{}` too", task.name));
                }
                Kind::Reserve { task, .. } => {
                    let later = steps[index..].iter().filter_map(|step| match &step.kind {
                        Kind::Task(task) if task.errand.is_traded => Some(task.name.as_str()),
                        _ => None,
                    });
                    if !later.clone().any(|name| name == task) {
                        self.problems.push(step.place.unknown("later task of a trader", task, later));
                    }
                }
                _ => {}
            }
        }
    }

    /// `exposed` is a task that may have been done since the last sync point, and cannot be done again.
    fn check_restarts(&mut self, step: &'c Step, exposed: &mut Option<&'c Task>, is_in_branch: bool) {
        match &step.kind {
            Kind::Task(task) => {
                if let Some(other) = exposed.filter(|_| self.plan.on_failure(task) == OnFailure::Restart) {
                    let advice = "give it an `undo`, put a `sync` after it, or make its destination `idempotent`";
                    self.report(
                        &step.place,
                        format!("a restart from here would do the task `{}` twice; {advice}", other.name),
                    );
                }
                *exposed = exposed.or(lasting(step));
            }
            Kind::Sync(_) if is_in_branch => {
                self.report(&step.place, "a `sync` cannot stand within a `parallel`; put it before or after".into());
            }
            Kind::Sync(_) => *exposed = None,
            Kind::Parallel(branches) => {
                for branch in branches {
                    let beside = branches.iter().filter(|other| other.id != branch.id).find_map(lasting);
                    self.check_restarts(branch, &mut exposed.or(beside), true);
                }
                *exposed = exposed.or(lasting(step));
            }
            Kind::Choose(arms) => {
                let (before, can_skip) = (*exposed, arms.iter().all(|(test, _)| test.is_some()));
                *exposed = before.filter(|_| can_skip);
                for (_, arm) in arms {
                    let mut own = before;
                    self.check_restarts(arm, &mut own, is_in_branch);
                    *exposed = exposed.or(own);
                }
            }
            Kind::Repeat { body, .. } => {
                let before = *exposed;
                (0..2).for_each(|_| self.check_restarts(body, exposed, is_in_branch));
                *exposed = exposed.or(before);
            }
            _ => step.children().into_iter().for_each(|child| self.check_restarts(child, exposed, is_in_branch)),
        }
    }

    /// What is known after a step. `None` if it always fails.
    fn step(&mut self, step: &Step, mut known: Known) -> Option<Known> {
        match &step.kind {
            Kind::Sequence(steps) => return steps.iter().try_fold(known, |known, step| self.step(step, known)),
            Kind::Parallel(branches) => {
                let (outer, mut after) = (self.beside.clone(), Some(known.clone()));
                for branch in branches {
                    let others = branches.iter().filter(|other| other.id != branch.id).flat_map(own).flat_map(writes);
                    self.beside = others.map(|(name, _)| name).chain(outer.iter().cloned()).collect();
                    after = after
                        .zip(self.step(branch, known.clone()))
                        .map(|(all, own)| all.into_iter().chain(own).collect());
                }
                self.beside = outer;
                return after;
            }
            Kind::Choose(arms) => {
                arms.iter().flat_map(|(test, _)| test).for_each(|test| self.formula(&test.formula, &known));
                let mut ends: Vec<_> = arms.iter().filter_map(|(_, arm)| self.step(arm, known.clone())).collect();
                ends.extend(arms.iter().all(|(test, _)| test.is_some()).then_some(known));
                return ends
                    .into_iter()
                    .reduce(|all, own| all.into_iter().filter(|(name, _)| own.contains_key(name)).collect());
            }
            Kind::Repeat { test, is_until, body, .. } => {
                let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
                let after = self.step(body, known.clone());
                let after = if *is_until { after } else { Some(known) };
                after.iter().for_each(|known| self.formula(&test.formula, known));
                self.is_in_loop = was_in_loop;
                return after;
            }
            Kind::Call { procedure, with, save, body } => {
                with.iter().for_each(|(_, formula)| self.formula(formula, &known));
                let called = self.called.iter().find(|own| own.plan.name == *procedure)?;
                for (_, formula) in save {
                    let names = formula.xpath(&self.plan.prefixes).into_iter().flat_map(XPath::variables);
                    let is_unknown =
                        |name: &&str| called.yields.get(*name) != Some(&false) && !Expression::BUILT_IN.contains(name);
                    for name in names.filter(is_unknown) {
                        self.report(
                            &formula.place,
                            format!("`{procedure}` is not sure to end with a value for ${name}"),
                        );
                    }
                }
                if let Some((_, task)) =
                    body.tasks().find(|(_, own)| own.binds_at_start && !own.errand.reads.is_empty())
                {
                    self.report(
                        &step.place,
                        format!("its task `{}` is bound at the start, by data that only this call gives it", task.name),
                    );
                }
            }
            Kind::Task(task) => {
                self.errand(&task.errand, &step.place, &known);
                for name in task.errand.reads.iter().filter(|_| task.binds_at_start) {
                    if !self.inputs.contains_key(name) && !Expression::BUILT_IN.contains(&name.as_str()) {
                        self.report(
                            &step.place,
                            format!("the task is bound at the start, when ${name} does not exist yet"),
                        );
                    }
                }
                task.save.iter().chain(&task.save_xml).for_each(|(_, formula)| self.formula(formula, &known));
            }
            Kind::Reserve { task, .. } => {
                let tasks = self.plan.root.tasks().filter(|(step, own)| step.scope.is_empty() && own.name == *task);
                tasks
                    .flat_map(|(_, own)| &own.errand.reads)
                    .for_each(|name| self.read(name, false, &step.place, &known));
            }
            Kind::Set(values) => values.iter().for_each(|(_, formula)| self.formula(formula, &known)),
            Kind::Fail(_) => return None,
            Kind::Wait(_) | Kind::Sync(_) => {}
        }
        for (name, is_xml) in writes(step) {
            if self.beside.contains(&name) {
                self.report(
                    &step.place,
                    format!("a branch beside this one writes ${name} too; give each a name of its own"),
                );
            }
            known.insert(name, is_xml);
        }
        if let Kind::Task(task) = &step.kind {
            task.undo.iter().for_each(|undo| self.errand(undo, &step.place, &known));
        }
        Some(known)
    }

    fn errand(&mut self, errand: &Errand, place: &Place, known: &Known) {
        errand.body.iter().for_each(|body| self.body(body, known));
        let data: Vec<_> = errand.consults.iter().filter(|name| self.written.contains_key(*name)).collect();
        errand.reads.iter().chain(data).for_each(|name| self.read(name, false, place, known));
    }

    fn body(&mut self, body: &Body, known: &Known) {
        for gap in body.template(&self.plan.prefixes).into_iter().flat_map(|template| template.gaps()) {
            match lone_variable(&gap.value).filter(|_| gap.takes_markup) {
                Some(name) => self.read(name, true, &body.place, known),
                None if gap.takes_markup && !gap.value.selects_nodes() => {
                    self.report(&body.place, "a `{{{ }}}` must select elements; for text, write `{{ }}`".into());
                }
                None => gap.value.variables().for_each(|name| self.read(name, false, &body.place, known)),
            }
        }
    }

    fn formula(&mut self, formula: &Formula, known: &Known) {
        let names = formula.xpath(&self.plan.prefixes).into_iter().flat_map(XPath::variables);
        names.for_each(|name| self.read(name, false, &formula.place, known));
    }

    fn read(&mut self, name: &str, as_xml: bool, place: &Place, known: &Known) {
        let is_given = Expression::BUILT_IN.contains(&name) || (name == ROUND && self.is_in_loop);
        let text = match known.get(name).copied().or(is_given.then_some(false)) {
            _ if self.beside.contains(name) => {
                format!("a branch beside this one writes ${name}; read it after the `parallel`")
            }
            Some(is_xml) if is_xml == as_xml => return,
            Some(true) => format!("${name} holds XML, which only `{{{{{{ ${name} }}}}}}` can use"),
            Some(false) => format!("${name} holds a value, which must stay text; write `{{{{ ${name} }}}}`"),
            None if name == ROUND => "$round exists only within a `repeat`".to_owned(),
            None if self.written.contains_key(name) => {
                format!("${name} is used before it exists, on at least one way here; `save` or `set` it first")
            }
            None => {
                return self.problems.push(place.unknown("variable", name, self.written.keys().map(String::as_str)));
            }
        };
        self.report(place, text);
    }
}
