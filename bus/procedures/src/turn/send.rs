//! Making stored messages of the jobs that are due.

use std::sync::Arc;

use http::StatusCode;
use wsmb_pipeline::headers::IDEMPOTENCY_KEY;
use wsmb_pipeline::template::envelope;
use wsmb_pipeline::{Code, Context, Failure, Message};
use wsmb_registry::trade::Assignment;
use wsmb_soap::{Payload, Version};
use wsmb_store::{NewRequest, TASK};

use super::Turn;
use crate::data::{Snag, Value, View};
use crate::plan::Errand;
use crate::state::{Job, Phase};

impl Turn<'_> {
    /// Queues all that can be, or none if one of them fails the instance. Tells whether it has come to rest.
    pub(super) fn send(&mut self) -> Result<bool, Failure> {
        let (had_trouble, mut made) = (self.state.trouble.is_some(), Vec::new());
        for index in 0..self.state.jobs.len() {
            let job = &self.state.jobs[index];
            if job.phase != Phase::Due {
                continue;
            }
            let (step, number) = (self.plan.task(job.step).0, self.state.queued + 1 + made.len() as i64);
            match self.request(job, number) {
                Err(Snag::Failed(failure)) if failure.code != Code::Overloaded && job.undoes.is_some() => {
                    self.note(format!("{} cannot be made: {}", self.title(job), failure.for_log()), None);
                    self.state.jobs[index].phase = Phase::Failed;
                }
                request => made.extend(self.unless_snagged(step, request)?.map(|request| (index, number, request))),
            }
        }
        if !had_trouble && self.state.trouble.is_some() {
            return Ok(false);
        }
        for (index, number, request) in made {
            let job = &mut self.state.jobs[index];
            (job.phase, job.number, self.state.queued) = (Phase::Queued, number, number);
            self.next.tasks.push((number, request));
        }
        Ok(true)
    }

    pub(super) fn title(&self, job: &Job) -> String {
        let name = &self.plan.task(job.step).1.name;
        if job.undoes.is_some() { format!("the undo of {name}") } else { name.clone() }
    }

    pub(super) fn note_jobs(&mut self) {
        for job in &self.state.jobs {
            let doing = match job.phase {
                Phase::Due => continue,
                Phase::Queued => "is under way",
                Phase::InDoubt => "is in doubt",
                Phase::Failed => "has failed",
            };
            let text = format!("{} {doing}", self.title(job));
            self.state.at.push((job.step, text));
        }
    }

    fn request(&self, job: &Job, number: i64) -> Result<NewRequest, Snag> {
        let (step, task) = self.plan.task(job.step);
        let (errand, view, name) = match job.undoes.as_ref().zip(task.undo.as_ref()) {
            Some((data, undo)) => (undo, View { data, ..self.view(step, job.round) }, format!("undo-{}", task.name)),
            None => (&task.errand, self.view(step, job.round), task.name.clone()),
        };
        let (offer_variable, is_undo) = (task.offer_variable(), job.undoes.is_some());
        let at_offer = (is_undo && task.undoes_at_offer()).then_some(offer_variable.as_str());
        let template = errand.body.as_ref().map(|body| body.template(view.prefixes)).transpose()?;
        let gaps = template.iter().flat_map(|template| template.gaps()).flat_map(|gap| gap.value.variables());
        let inquired = errand.reads.iter().map(String::as_str).filter(|_| at_offer.is_none());
        view.need(gaps.chain(inquired).chain(errand.consults.iter().map(String::as_str)).chain(at_offer))?;

        let key = format!("{}-{number}", self.state.token);
        let mut message = self.message(errand, view, format!("{}#{name}-{key}", self.first.context.id))?;
        message.headers.extend(key.parse().map(|key| (IDEMPOTENCY_KEY.clone(), key)));
        if errand.is_traded {
            let booking = self.state.bookings.get(&step.key(&task.name)).filter(|_| !is_undo && job.avoid.is_empty());
            let assignment = Assignment {
                offer: at_offer.and_then(|name| view.get(name)).map(Value::text).or(booking.map(|own| &*own.offer)),
                reservation: booking.and_then(|booking| booking.reservation.as_deref()),
                avoid: &job.avoid,
            };
            assignment.write(&mut message);
        }
        let mut request = self.backstage.request(errand.queue.name(), &message, self.plan.retention);
        let (stored, limits) =
            (&mut request.messages[0], [task.within.map(|span| self.now + span), self.state.deadline]);
        // An undo is needed however late it is.
        stored.expires_at = limits.into_iter().flatten().min().filter(|_| !is_undo);
        (stored.operation, stored.priority, request.wants) = (name, self.state.priority, TASK);
        Ok(request)
    }

    fn message(&self, errand: &Errand, view: View<'_>, id: String) -> Result<Message, Snag> {
        let own = self.first.context.version;
        let version = errand.soap12.map_or(own, |soap12| if soap12 { Version::V12 } else { Version::V11 });
        let (mut message, action) = match &errand.body {
            Some(body) => {
                let text = envelope(version, "", &body.declarations(view.prefixes), &view.fill(body)?);
                (self.blank().recast(Payload::new(version, text))?, String::new())
            }
            None => (self.first.clone().converted(version)?, self.first.action()),
        };
        let element = message.envelope()?.body().elements().next().map(|first| Arc::from(first.name().local));
        // A reply is kept with its request's variables, so only those go along that something reads.
        let mut variables = view.variables();
        variables.retain(|(name, _)| {
            self.procedures.read.contains(&**name) || errand.reads.iter().any(|own| **own == **name)
        });
        message.context = Context {
            version,
            service: Some(errand.queue.owner.clone()),
            operation: errand.operation.clone(),
            element,
            one_way: errand.one_way,
            variables,
            ..self.context(id)
        };
        Ok(message.with_action(errand.action.as_ref().unwrap_or(&action), "")?)
    }

    /// That of a request on the initiator's behalf.
    pub(super) fn context(&self, id: String) -> Context {
        let Context { caller, version, trace, .. } = self.first.context.clone();
        Context { id: id.into(), caller, version, trace, secrets: Some(self.secrets.clone()), ..Context::default() }
    }

    fn blank(&self) -> Message {
        let mut blank = Message::made(StatusCode::OK, Payload::default(), Context::default(), self.first.bounds());
        blank.status = None;
        blank
    }
}
