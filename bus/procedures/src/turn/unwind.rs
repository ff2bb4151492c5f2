//! Going back after a failure: first every task under way has to have a known outcome, and then those that were done
//! are undone, one at a time, the last first.

use wsmb_pipeline::Failure;
use wsmb_store::{Fate, State};

use super::Turn;
use super::hear::matters;
use crate::state::{Course, Deed, Job, Phase, SyncPoint};

/// In milliseconds. An attempt that is to be made again ends no request, so a task in flight has to be watched.
const WATCH: i64 = 500;
const WATCH_IDLY: i64 = 10_000;
const FIRST_REST: i64 = 1000;
const LONGEST_REST: i64 = 60_000;

impl Turn<'_> {
    /// Tells whether it has come to rest.
    pub(super) fn unwind(&mut self) -> Result<bool, Failure> {
        if self.course() == Course::Restart {
            let failed = self.state.jobs.iter().find(|job| job.phase == Phase::Failed && job.undoes.is_none());
            match failed.map(|job| self.title(job)) {
                _ if self.is_late() => self.give_up("its deadline passed".into()),
                Some(name) => self.fail(Course::Compensate, format!("its task `{name}` failed")),
                None => _ = self.state.deadline.inspect(|deadline| self.wake_at(*deadline)),
            }
        }
        let course = self.course();
        for job in std::mem::take(&mut self.state.jobs) {
            let is_wanted = job.undoes.is_some() && course != Course::Cancel;
            if is_wanted || !self.withdraw(&job, course) {
                self.state.jobs.push(job);
            }
        }
        let floor = if course == Course::Restart { self.state.sync.deeds } else { 0 };
        if self.state.jobs.is_empty() && course != Course::Cancel && self.state.deeds.len() > floor {
            let undo = |Deed { step, round, data }| Job { step, round, undoes: Some(data), ..Job::default() };
            self.state.jobs.extend(self.state.deeds.pop().map(undo));
        }
        match course {
            _ if !self.state.jobs.is_empty() => self.send(),
            Course::Restart => {
                self.restart();
                Ok(false)
            }
            Course::Compensate | Course::Cancel => {
                self.abandon(course);
                Ok(true)
            }
        }
    }

    fn course(&self) -> Course {
        self.state.trouble.as_ref().map_or(Course::Compensate, |trouble| trouble.course)
    }

    /// Tells whether the job is gone. One that a back end may have seen goes on until its outcome is known.
    fn withdraw(&mut self, job: &Job, course: Course) -> bool {
        let entry = match (job.phase, self.open.get(&job.number)) {
            (Phase::Due | Phase::Failed, _) => return true,
            (Phase::Queued, Some(entry)) => entry.clone(),
            _ => {
                // An undo is the only job of its instance, so all that is in doubt is unwanted alike.
                let doubts = self.next.heard.iter_mut().filter(|(_, fate)| matches!(fate, Fate::InDoubt { .. }));
                doubts.for_each(|(_, fate)| *fate = Fate::InDoubt { is_wanted: false });
                return false;
            }
        };
        let task = self.plan.task(job.step).1;
        let is_harmless = !entry.reached || course == Course::Cancel || !matters(task, job);
        if !(entry.state.is_pending() && is_harmless) {
            let is_in_flight = entry.state == State::Sending && !entry.reached;
            self.wake_at(self.now + if is_in_flight { WATCH } else { WATCH_IDLY });
            return false;
        }
        self.note(format!("{} was withdrawn", self.title(job)), Some(entry.id));
        self.state.has_effects |= entry.reached;
        self.state.has_forgone_undo |= entry.reached && task.undo.is_some();
        self.next.heard.push((entry, Fate::Closed(State::Dropped)));
        true
    }

    fn restart(&mut self) {
        let SyncPoint { run, data, .. } = self.state.sync.clone();
        let rest = (FIRST_REST << self.state.restarts.min(16)).min(LONGEST_REST);
        let state = &mut self.state;
        (state.run, state.data, state.trouble) = (run, data, None);
        (state.restarts, state.rests_until) = (state.restarts + 1, self.now + rest);
        self.note(format!("restart {} of {}", self.state.restarts, self.plan.restarts), None);
    }
}
