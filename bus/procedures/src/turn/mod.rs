//! One turn of an instance: from what is stored to the next move. It changes nothing but reservations, so a turn that
//! the store refuses is simply worked out again.

mod end;
mod hear;
mod orders;
mod send;
mod unwind;
mod walk;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use wsmb_pipeline::mask::Secrets;
use wsmb_pipeline::{Code, Failure, Message, now};
use wsmb_registry::trade::Trader;
use wsmb_reliability::Backstage;
use wsmb_store::{Entry, Move};

pub use orders::Order;
use walk::Progress;

use crate::Procedures;
use crate::data::{Snag, View};
use crate::options::OnFailure;
use crate::plan::{Kind, Plan, Step};
use crate::state::{Booking, Course, Job, State, SyncPoint, Trouble};

/// The most bytes of an instance's data.
pub(crate) const MOST_DATA: usize = 1 << 20;
/// How soon capacity is asked for again, in milliseconds.
const ASK_AGAIN: i64 = 1000;

/// A reservation, and the trader that it was made with.
pub(crate) type Reservation = (Arc<Trader>, String);

pub(crate) struct Turn<'t> {
    backstage: Backstage<'t>,
    procedures: &'t Procedures,
    pub plan: &'t Plan,
    /// The message that started the instance, as it is stored.
    pub first: &'t Message,
    pub state: State,
    now: i64,
    /// All that is known to be masked.
    secrets: Arc<Secrets>,
    pub next: Move,
    /// By their numbers, the messages of the jobs that the bus is still working on.
    open: HashMap<i64, Entry>,
    /// The `reserve` steps that it has come to, each with its round.
    wanted: Vec<(&'t Step, Option<usize>)>,
    /// The one that has just been granted.
    granted: Option<usize>,
    /// To be given back if the move is not made.
    pub reserved: Vec<Reservation>,
    /// To be given back if it is.
    pub spent: Vec<Reservation>,
}

impl<'t> Turn<'t> {
    pub fn new(
        backstage: Backstage<'t>,
        procedures: &'t Procedures,
        plan: &'t Plan,
        first: &'t Message,
        state: State,
    ) -> Self {
        let secrets = Arc::new(Secrets::stored(Some(&state.secrets[..]).filter(|_| !state.too_many_secrets)));
        // The masks of today may be more than those that it started under.
        let masks = backstage.masks();
        if !masks.is_empty() {
            masks.learn(first, &secrets);
        }
        let (next, open, wanted, reserved, spent) = Default::default();
        Self {
            backstage,
            procedures,
            plan,
            first,
            state,
            now: now(),
            secrets,
            next,
            open,
            wanted,
            granted: None,
            reserved,
            spent,
        }
    }

    /// Goes as far as it can. It fails for a passing lack of memory only.
    pub async fn play(&mut self) -> Result<(), Failure> {
        while self.next.end.is_none() {
            (self.state.at, self.state.needs, self.next.due) = Default::default();
            let is_at_rest = match self.state.trouble {
                Some(_) => self.unwind()?,
                None => self.advance().await?,
            };
            if is_at_rest {
                break;
            }
        }
        if self.next.end.is_none() {
            self.note_jobs();
            self.state.keep_secrets(&self.secrets, self.first);
            self.next.stage = self.state.stage().to_owned();
        }
        self.next.state = serde_json::to_vec(&self.state).expect("its maps have plain keys").into();
        Ok(())
    }

    /// Tells whether it has come to rest.
    async fn advance(&mut self) -> Result<bool, Failure> {
        let progress = if self.now < self.state.rests_until {
            self.wake_at(self.state.rests_until);
            self.state.at.push((self.plan.root.id, "rests before its restart".into()));
            Progress::Waiting
        } else {
            self.wanted.clear();
            let mut run = std::mem::take(&mut self.state.run);
            let progress = self.walk(&self.plan.root, &mut run, None);
            self.state.run = run;
            progress?
        };
        match progress {
            _ if self.state.trouble.is_some() => return Ok(false),
            Progress::Synced => {
                self.sync();
                return Ok(false);
            }
            Progress::Done if self.complete()? => return Ok(true),
            _ => {}
        }
        // Such a task expires at the deadline, and what follows is then for an operator to say.
        let stops = |job: &Job| self.plan.on_failure(self.plan.task(job.step).1) == OnFailure::Stop;
        if self.is_late() && !self.state.jobs.iter().any(stops) {
            self.give_up("its deadline passed".into());
            return Ok(false);
        }
        self.state.deadline.filter(|_| !self.is_late()).inspect(|deadline| self.wake_at(*deadline));
        if self.reserve().await {
            return Ok(false);
        }
        self.send()
    }

    fn is_late(&self) -> bool {
        self.state.deadline.is_some_and(|deadline| deadline <= self.now)
    }

    fn wake_at(&mut self, at: i64) {
        self.next.due = Some(self.next.due.map_or(at, |due| due.min(at)));
    }

    fn note(&mut self, text: String, message: Option<i64>) {
        self.state.note(self.now, text, message);
    }

    pub fn sync(&mut self) {
        if self.plan.can_restart() {
            let State { run, data, deeds, .. } = &self.state;
            self.state.sync = SyncPoint { run: run.clone(), data: data.clone(), deeds: deeds.len() };
        }
    }

    fn view<'v>(&'v self, step: &'v Step, round: Option<usize>) -> View<'v> {
        View { message: self.first, prefixes: &self.plan.prefixes, data: &self.state.data, scope: &step.scope, round }
    }

    /// The first trouble decides, but nothing is restarted that another has given up.
    fn fail(&mut self, course: Course, reason: String) {
        if self.state.trouble.as_ref().is_none_or(|first| first.course == Course::Restart && course != Course::Restart)
        {
            self.state.trouble = Some(Trouble { course, reason });
        }
    }

    /// For a failure that trying again would not mend.
    fn give_up(&mut self, reason: String) {
        self.note(format!("failed: {reason}"), None);
        self.fail(if self.plan.on_failure == OnFailure::Cancel { Course::Cancel } else { Course::Compensate }, reason);
    }

    /// `None` if the step has to wait for an operator, or has failed.
    fn unless_snagged<T>(&mut self, step: &Step, result: Result<T, Snag>) -> Result<Option<T>, Failure> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(Snag::Missing(keys)) => {
                self.state.at.push((step.id, "needs data".into()));
                self.state.needs.extend(keys);
            }
            Err(Snag::Failed(failure)) if failure.code == Code::Overloaded => return Err(failure),
            Err(Snag::Failed(failure)) => self.give_up(failure.for_log().to_owned()),
        }
        Ok(None)
    }

    fn check_size(&mut self) {
        if self.state.size() > MOST_DATA {
            self.give_up("its data grew beyond 1 MiB".into());
        }
    }

    fn trader(&self, task: usize) -> Option<Arc<Trader>> {
        let endpoint = self.backstage.endpoint(&self.plan.task(task).1.errand.queue.name())?;
        self.procedures.traders.get(&(self.plan.task(task).1.errand.queue.owner.clone(), endpoint.id.clone())).cloned()
    }

    /// What a trader chooses by, before the task has a request.
    fn inquiry(&self, task: usize, round: Option<usize>) -> Message {
        let ((step, task), mut inquiry) = (self.plan.task(task), self.first.clone());
        inquiry.context.variables = self.view(step, round).variables();
        inquiry.context.operation.clone_from(&task.errand.operation);
        inquiry
    }

    /// Chooses the offers of the tasks that are bound at the start.
    pub async fn bind(&mut self) -> Result<(), Failure> {
        let bound: Vec<_> = self.plan.root.tasks().filter(|(_, task)| task.binds_at_start).collect();
        for (step, task) in bound {
            // A reload has just taken it away, and the next attempt has the new plan.
            let trader = self.trader(step.id).ok_or_else(Failure::busy)?;
            let offer = trader.choose(&self.inquiry(step.id, None), &[]).await?;
            self.note(format!("{} is bound to the offer {offer}", task.name), None);
            self.state.bookings.insert(step.key(&task.name), Booking { step: step.id, offer, reservation: None });
        }
        Ok(())
    }

    /// Tells whether a `reserve` step can now be passed.
    async fn reserve(&mut self) -> bool {
        for (step, round) in std::mem::take(&mut self.wanted) {
            let Kind::Reserve { task: name, length } = &step.kind else { continue };
            let is_named = |(own, task): &(&Step, &crate::plan::Task)| own.scope == step.scope && task.name == *name;
            let Some((task, _)) = self.plan.root.tasks().find(is_named) else { continue };
            self.unbook(task.id);
            let (key, length) = (step.key(name), Duration::from_millis(length.unsigned_abs()));
            let only = self.state.bookings.get(&key).map(|booking| booking.offer.clone());
            let made = match self.trader(task.id) {
                Some(trader) => {
                    let made = trader.reserve(&self.inquiry(task.id, round), only.as_deref(), length).await;
                    made.inspect(|(_, id)| self.reserved.push((trader, id.clone())))
                }
                None => Err("the configuration no longer has its trader".into()),
            };
            match made {
                Ok((offer, id)) => {
                    self.note(format!("a slot of the offer {offer} is reserved for {name}"), None);
                    self.state.bookings.insert(key, Booking { step: task.id, offer, reservation: Some(id) });
                    self.granted = Some(step.id);
                    return true;
                }
                Err(why) => {
                    self.state.at.push((step.id, format!("waits for capacity for {name}: {why}")));
                    self.wake_at(self.now + ASK_AGAIN);
                }
            }
        }
        false
    }

    /// Gives back a task's reservation. Only an offer that was chosen at the start stays.
    fn unbook(&mut self, task: usize) {
        let (step, own) = self.plan.task(task);
        let key = step.key(&own.name);
        let reservation = self.state.bookings.get_mut(&key).and_then(|booking| booking.reservation.take());
        self.spent.extend(reservation.and_then(|id| Some((self.trader(task)?, id))));
        if !own.binds_at_start {
            self.state.bookings.remove(&key);
        }
    }
}
