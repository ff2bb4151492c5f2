//! Going forward through the plan, up to the tasks whose turn it is.

use wsmb_pipeline::Failure;

use super::Turn;
use crate::data::{Data, Snag, View};
use crate::plan::{Assignments, Kind, Step, Test};
use crate::state::{Job, Run};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Done,
    Waiting,
    /// It has just passed a sync point, and is to be walked again once that is noted.
    Synced,
}

type Walked = Result<Progress, Failure>;

/// All are evaluated before any is assigned.
fn evaluate(view: View<'_>, assignments: &Assignments, into: &Step) -> Result<Data, Snag> {
    assignments.iter().map(|(name, formula)| Ok((into.key(name), view.value(formula)?))).collect()
}

impl<'t> Turn<'t> {
    pub(super) fn walk(&mut self, step: &'t Step, run: &mut Run, round: Option<usize>) -> Walked {
        let progress = match (&step.kind, &mut *run) {
            (_, Run::Done) => Progress::Done,
            _ if self.state.trouble.is_some() => Progress::Waiting,
            (Kind::Task(_), Run::Fresh) => {
                self.state.jobs.push(Job { step: step.id, round, ..Job::default() });
                *run = Run::Begun;
                Progress::Waiting
            }
            (Kind::Task(_), _) => done_if(self.state.jobs.iter().all(|job| job.step != step.id)),
            (Kind::Sequence(steps), _) => self.sequence(steps, run, round)?,
            (Kind::Parallel(steps), Run::Branches(runs)) => {
                let each = steps.iter().zip(runs).map(|(step, run)| self.walk(step, run, round));
                done_if(each.collect::<Result<Vec<_>, _>>()?.iter().all(|own| *own == Progress::Done))
            }
            (Kind::Parallel(steps), _) => {
                *run = Run::Branches(vec![Run::Fresh; steps.len()]);
                self.walk(step, run, round)?
            }
            (Kind::Choose(arms), Run::At(arm, inner)) => self.walk(&arms[*arm].1, inner, round)?,
            (Kind::Choose(arms), _) => self.choose(step, arms, run, round)?,
            (Kind::Repeat { test, is_until, max, body }, _) => self.repeat(step, (test, *is_until, *max), body, run)?,
            (Kind::Call { save, body, .. }, Run::At(_, inner)) => match self.walk(body, inner, None)? {
                Progress::Done if self.assign(step, evaluate(self.view(body, None), save, step))? => {
                    self.state.data.retain(|key, _| !key.starts_with(&body.scope));
                    Progress::Done
                }
                Progress::Done => Progress::Waiting,
                other => other,
            },
            (Kind::Call { with, body, .. }, _) => {
                if !self.assign(step, evaluate(self.view(step, round), with, body))? {
                    return Ok(Progress::Waiting);
                }
                *run = Run::At(0, Box::default());
                self.walk(step, run, round)?
            }
            (Kind::Set(values), _) => done_if(self.assign(step, evaluate(self.view(step, round), values, step))?),
            (Kind::Wait(_), Run::Until(end)) if *end <= self.now => Progress::Done,
            (Kind::Wait(_), Run::Until(end)) => {
                self.wake_at(*end);
                self.state.at.push((step.id, "waits".into()));
                Progress::Waiting
            }
            (Kind::Wait(length), _) => {
                *run = Run::Until(self.now + length);
                self.walk(step, run, round)?
            }
            (Kind::Sync(name), _) => {
                self.note(format!("passed the sync point {name}"), None);
                *run = Run::Done;
                Progress::Synced
            }
            (Kind::Reserve { .. }, _) if self.granted.take_if(|own| *own == step.id).is_some() => Progress::Done,
            (Kind::Reserve { task, .. }, _) => {
                let tasks = self.plan.root.tasks().filter(|(own, it)| own.scope == step.scope && it.name == *task);
                let reads = tasks.flat_map(|(_, task)| &task.errand.reads).map(String::as_str);
                let known = self.unless_snagged(step, self.view(step, round).need(reads))?;
                self.wanted.extend(known.map(|()| (step, round)));
                Progress::Waiting
            }
            (Kind::Fail(reason), _) => {
                self.state.marks.insert(step.id, "failed".into());
                self.give_up(reason.clone());
                Progress::Waiting
            }
        };
        if progress == Progress::Done {
            *run = Run::Done;
        }
        Ok(progress)
    }

    fn sequence(&mut self, steps: &'t [Step], run: &mut Run, round: Option<usize>) -> Walked {
        loop {
            let Run::At(index, inner) = run else {
                *run = Run::At(0, Box::default());
                continue;
            };
            let Some(step) = steps.get(*index) else { return Ok(Progress::Done) };
            match self.walk(step, inner, round)? {
                Progress::Done => (*index, **inner) = (*index + 1, Run::Fresh),
                other => return Ok(other),
            }
        }
    }

    fn choose(&mut self, step: &'t Step, arms: &[(Option<Test>, Step)], run: &mut Run, round: Option<usize>) -> Walked {
        for (index, (test, _)) in arms.iter().enumerate() {
            let holds = test.as_ref().map_or(Ok(true), |test| self.view(step, round).holds(&test.formula));
            match self.unless_snagged(step, holds)? {
                Some(true) => {
                    *run = Run::At(index, Box::default());
                    return self.walk(step, run, round);
                }
                Some(false) => {}
                None => return Ok(Progress::Waiting),
            }
        }
        Ok(Progress::Done)
    }

    /// It starts as if round 0 were done.
    fn repeat(
        &mut self,
        step: &Step,
        (test, is_until, max): (&Test, bool, usize),
        body: &'t Step,
        run: &mut Run,
    ) -> Walked {
        loop {
            let Run::At(round, inner) = run else {
                *run = Run::At(0, Box::new(Run::Done));
                continue;
            };
            match self.walk(body, inner, Some(*round))? {
                Progress::Done => {}
                other => return Ok(other),
            }
            let goes_on = match is_until {
                true if *round == 0 => Ok(true),
                true => self.view(step, Some(*round)).holds(&test.formula).map(|holds| !holds),
                false => self.view(step, Some(*round + 1)).holds(&test.formula),
            };
            match self.unless_snagged(step, goes_on)? {
                Some(true) if *round < max => (*round, **inner) = (*round + 1, Run::Fresh),
                Some(true) => {
                    self.state.marks.insert(step.id, "failed".into());
                    self.give_up(format!("a `repeat` needed more than its {max} rounds"));
                    return Ok(Progress::Waiting);
                }
                Some(false) => return Ok(Progress::Done),
                None => return Ok(Progress::Waiting),
            }
        }
    }

    /// Tells whether the values could be had.
    fn assign(&mut self, step: &Step, values: Result<Data, Snag>) -> Result<bool, Failure> {
        let Some(values) = self.unless_snagged(step, values)? else { return Ok(false) };
        self.state.data.extend(values);
        self.check_size();
        Ok(true)
    }
}

fn done_if(is_done: bool) -> Progress {
    if is_done { Progress::Done } else { Progress::Waiting }
}
