//! Taking in what has become of the tasks' messages.

use wsmb_pipeline::{Code, Failure, Message, Outcome, Sent, Verdict};
use wsmb_registry::trade::Assignment;
use wsmb_store::{Entry, Fate, State};

use super::Turn;
use crate::data::{Data, Snag, Value, View};
use crate::options::OnFailure;
use crate::plan::Task;
use crate::state::{Course, Deed, Job, Phase};

enum Heard {
    Done,
    /// It was not done, or its destination has answered with a fault.
    Failed,
    /// An operator has given it up.
    Dropped,
    /// It was in doubt and no longer wanted, and an operator has found that it was not delivered.
    Withdrawn,
    InDoubt,
}

/// Whether it has to be known if a task was done, before the instance may go another way.
pub(super) fn matters(task: &Task, job: &Job) -> bool {
    job.undoes.is_some() || task.undo.is_some() || !task.errand.idempotent
}

fn classify(entry: &Entry, result: Option<&Result<Outcome, Failure>>, matters: bool) -> Heard {
    match (entry.state, result) {
        (State::Dropped, Some(Err(failure))) if entry.direct && failure.code == Code::Dropped => Heard::Withdrawn,
        (State::Dropped, _) => Heard::Dropped,
        (State::InDoubt, _) => Heard::InDoubt,
        // It has run out of time, or met a fault, after an attempt that may have got through.
        (State::Dead | State::Expired, _) if entry.reached && matters => Heard::InDoubt,
        (State::Dead | State::Expired, _) => Heard::Failed,
        // The outcome of an instance that the task has started.
        (_, Some(Err(failure))) if matches!(failure.code, Code::Compensated | Code::Cancelled) => Heard::Failed,
        (_, Some(Ok(Outcome::Reply(reply)))) if Verdict::of(reply) != Verdict::Success => Heard::Failed,
        _ => Heard::Done,
    }
}

impl Turn<'_> {
    pub async fn hear(&mut self, mut tasks: Vec<wsmb_store::Task>) -> Result<(), Failure> {
        // Compensation goes against this order.
        tasks.sort_by_key(|task| (task.entry.changed_at, task.number));
        for wsmb_store::Task { number, is_open, entry, ending } in tasks {
            let Some(index) = self.state.jobs.iter().position(|job| job.number == number) else { continue };
            if is_open {
                self.state.jobs[index].phase = Phase::Queued;
                self.open.insert(number, entry);
                continue;
            }
            let result = match ending.map(|ending| self.backstage.decode_outcome(ending)) {
                Some(Err(failure)) if failure.code == Code::Overloaded => return Err(failure),
                decoded => decoded.and_then(Result::ok),
            };
            let job = self.state.jobs.remove(index);
            let heard = classify(&entry, result.as_ref(), matters(self.plan.task(job.step).1, &job));
            let reply = if let Some(Ok(Outcome::Reply(reply))) = &result { Some(reply) } else { None };
            let was_answered = entry.state == State::Dead && reply.is_some();
            let fate = match heard {
                Heard::InDoubt => Fate::InDoubt { is_wanted: true },
                _ => Fate::Closed(if entry.reached || was_answered { State::Delivered } else { State::Dropped }),
            };
            match heard {
                Heard::Done => self.done(job, reply, Some(entry.id))?,
                Heard::Failed => {
                    self.state.has_effects |= match &result {
                        Some(Err(failure)) if entry.state.is_resolved() => failure.sent != Sent::No,
                        _ => entry.reached,
                    };
                    self.failed(job, &entry, reply).await;
                }
                Heard::Withdrawn if self.state.trouble.is_some() => {
                    self.state.has_forgone_undo |= job.undoes.is_some();
                    self.note(format!("{} was not delivered, and is withdrawn", self.title(&job)), Some(entry.id));
                }
                Heard::Dropped | Heard::Withdrawn => {
                    self.note(format!("an operator dropped {}", self.title(&job)), Some(entry.id));
                    self.give_way(job, OnFailure::Compensate);
                }
                Heard::InDoubt => {
                    if job.phase != Phase::InDoubt {
                        self.note(format!("{} is in doubt", self.title(&job)), Some(entry.id));
                    }
                    self.state.jobs.push(Job { phase: Phase::InDoubt, ..job });
                }
            }
            self.next.heard.push((entry, fate));
        }
        Ok(())
    }

    /// The offer that a job went to, as far as that is known.
    fn offer(&self, job: &Job, reply: Option<&Message>) -> Option<String> {
        let (step, task) = self.plan.task(job.step);
        let booking = self.state.bookings.get(&step.key(&task.name)).filter(|_| job.avoid.is_empty());
        reply.and_then(Assignment::served_by).or(booking.map(|booking| booking.offer.clone()))
    }

    pub(super) fn done(&mut self, job: Job, reply: Option<&Message>, message: Option<i64>) -> Result<(), Failure> {
        let (step, task) = self.plan.task(job.step);
        let offer = self.offer(&job, reply).filter(|_| task.errand.is_traded && job.undoes.is_none());
        let by = offer.as_ref().map_or(String::new(), |offer| format!(" by the offer {offer}"));
        self.note(format!("{} was done{by}", self.title(&job)), message);
        self.state.marks.insert(step.id, if job.undoes.is_some() { "undone" } else { "done" }.into());
        if job.undoes.is_some() {
            return Ok(());
        }
        let mut saved = self.saved(&job, reply.filter(|reply| reply.is_soap()))?;
        if task.errand.is_traded {
            let missing = Value::Missing { of: job.number, is_xml: false };
            saved.insert(step.key(&task.offer_variable()), offer.map_or(missing, Value::Text));
        }
        self.state.data.extend(saved);
        self.state.has_effects = true;
        if let Some(undo) = &task.undo {
            let template = undo.body.as_ref().and_then(|body| body.template(&self.plan.prefixes).ok());
            let gaps = template.iter().flat_map(|template| template.gaps()).flat_map(|gap| gap.value.variables());
            let at_destination = undo.reads.iter().chain(&self.procedures.read).map(String::as_str);
            let keys = gaps.chain(at_destination).map(|name| step.key(name));
            let keys = keys.chain([step.key(&task.offer_variable())]);
            let data = keys.filter_map(|key| self.state.data.get(&key).cloned().map(|value| (key, value))).collect();
            self.state.deeds.push(Deed { step: step.id, round: job.round, data });
        }
        self.unbook(step.id);
        self.check_size();
        Ok(())
    }

    /// What cannot be taken from the reply is missing, which matters only once something reads it.
    fn saved(&mut self, job: &Job, reply: Option<&Message>) -> Result<Data, Failure> {
        let ((step, task), mut saved) = (self.plan.task(job.step), Data::new());
        if let Some(reply) = reply.filter(|_| task.save.len() + task.save_xml.len() > 0) {
            self.backstage.masks().learn(reply, &self.secrets);
            reply.context.secrets.iter().for_each(|own| self.secrets.absorb(own));
        }
        let reply = reply.map(|reply| {
            let mut reply = reply.clone();
            reply.context = self.first.context.clone();
            reply
        });
        let texts = task.save.iter().map(|(name, formula)| (name, formula, false));
        for (name, formula, is_xml) in texts.chain(task.save_xml.iter().map(|(name, formula)| (name, formula, true))) {
            let value = reply.as_ref().map(|message| {
                let view = View { message, ..self.view(step, job.round) };
                if is_xml { view.markup(formula.xpath(view.prefixes)?).map(Value::Xml) } else { view.value(formula) }
            });
            let value = match value {
                Some(Ok(value)) => value,
                Some(Err(Snag::Failed(failure))) if failure.code == Code::Overloaded => return Err(failure),
                other => {
                    let why = match &other {
                        Some(Err(Snag::Failed(failure))) => failure.for_log(),
                        Some(_) => "it reads data that is missing",
                        None => "there is no reply to take it from",
                    };
                    self.note(format!("${} is missing: {why}", step.key(name)), None);
                    Value::Missing { of: job.number, is_xml }
                }
            };
            saved.insert(step.key(name), value);
        }
        Ok(saved)
    }

    async fn failed(&mut self, mut job: Job, entry: &Entry, reply: Option<&Message>) {
        let task = self.plan.task(job.step).1;
        let cause = match entry.state {
            State::Expired => "its destination did not take it in time",
            _ => entry.cause.as_deref().unwrap_or("the procedure that it started has failed"),
        };
        self.note(format!("{} failed: {cause}", self.title(&job)), Some(entry.id));
        if job.undoes.is_none() && self.state.trouble.is_none() && !self.is_late() {
            let offer = self.offer(&job, reply);
            self.unbook(job.step);
            // The reservation has lapsed, and nothing was sent.
            let has_lapsed = entry.error.as_deref() == Some(Code::BadReservation.as_str()) && !entry.reached;
            let substitute = offer.clone().filter(|_| !has_lapsed && job.avoid.len() < task.substitutes);
            job.avoid.extend(substitute.clone());
            let has_another = match substitute.and_then(|_| self.trader(job.step)) {
                Some(trader) => trader.choose(&self.inquiry(job.step, job.round), &job.avoid).await.is_ok(),
                None => false,
            };
            if has_another || (has_lapsed && offer.is_some()) {
                return self.state.jobs.push(Job { phase: Phase::Due, ..job });
            }
        }
        self.give_way(job, self.plan.on_failure(task));
    }

    fn give_way(&mut self, job: Job, on_failure: OnFailure) {
        if job.undoes.is_some() {
            return self.state.jobs.push(Job { phase: Phase::Failed, ..job });
        }
        let reason = format!("its task `{}` failed", self.plan.task(job.step).1.name);
        self.state.marks.insert(job.step, "failed".into());
        self.unbook(job.step);
        match on_failure {
            OnFailure::Stop => self.state.jobs.push(Job { phase: Phase::Failed, ..job }),
            _ if self.is_late() => self.give_up("its deadline passed".into()),
            OnFailure::Restart if self.state.restarts < self.plan.restarts => self.fail(Course::Restart, reason),
            OnFailure::Restart | OnFailure::Compensate => self.fail(Course::Compensate, reason),
            OnFailure::Cancel => self.fail(Course::Cancel, reason),
        }
    }
}
