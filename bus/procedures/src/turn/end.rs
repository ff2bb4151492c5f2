//! The last move of an instance: its outcome for the initiator, and its notices.

use wsmb_pipeline::template::{envelope, reply};
use wsmb_pipeline::{Code, Context, Failure, Message, Outcome, Sent};
use wsmb_soap::Payload;
use wsmb_store::{End, NewMessage, NewRequest, QueueName};
use wsmb_xml::escape_attribute;

use super::Turn;
use crate::Drawing;
use crate::data::Snag;
use crate::state::Course;

const NAMESPACE: &str = "urn:wsmb:procedure";
/// What these messages have in place of an operation. No contract can use such names.
const OUTCOME: &str = "(outcome)";
const NOTICE: &str = "(notice)";

impl Turn<'_> {
    /// Tells whether it has ended, rather than waits for data that its reply needs.
    pub(super) fn complete(&mut self) -> Result<bool, Failure> {
        let (root, prefixes) = (&self.plan.root, &self.plan.prefixes);
        let body = match &self.plan.reply {
            Some(body) => self.view(root, None).fill(body).map(|text| (body.declarations(prefixes), text)),
            None => Ok((String::new(), self.element("completed"))),
        };
        let made = body.and_then(|(declarations, text)| {
            Ok(reply(self.first, None, self.first.context.version, &declarations, &text)?)
        });
        let result = match made {
            Ok(mut reply) => {
                reply.context.secrets = Some(self.secrets.clone());
                Ok(Outcome::Reply(reply))
            }
            // All its work is done, so that is not undone for the sake of a reply.
            Err(Snag::Failed(failure)) if failure.code != Code::Overloaded => Err(failure.in_reply()),
            Err(snag) => return self.unless_snagged::<()>(root, Err(snag)).map(|_| false),
        };
        self.end("completed", &result);
        Ok(true)
    }

    pub(super) fn abandon(&mut self, course: Course) {
        let (code, what) = match course {
            Course::Cancel => (Code::Cancelled, "was cancelled"),
            _ => (Code::Compensated, "has failed, and was compensated"),
        };
        let why = self.state.trouble.as_ref().map_or("", |trouble| &trouble.reason);
        let failure = Failure::new(code, format!("the procedure `{}` {what}: {why}", self.plan.name));
        self.end(code.as_str(), &Err(failure.sent(if self.state.has_effects { Sent::Partly } else { Sent::No })))
    }

    fn end(&mut self, stage: &str, result: &Result<Outcome, Failure>) {
        let booked: Vec<_> = self.state.bookings.values().map(|booking| booking.step).collect();
        booked.into_iter().for_each(|task| self.unbook(task));
        self.note(stage.to_owned(), None);
        let service = format!("procedure:{}", self.plan.name).into();
        let outcome = NewMessage {
            queue: QueueName { service, operation: OUTCOME.into(), destination: "initiator".into() },
            name: self.first.context.id.to_string(),
            operation: OUTCOME.into(),
            direct: true,
            ..NewMessage::default()
        };
        let (outcome, notices) = ((outcome, self.backstage.encode_outcome(result)), self.notices(stage));
        (self.next.stage, self.next.due) = (stage.to_owned(), None);
        let drawing =
            self.plan.drawing.get_or_init(|| serde_json::json!(Drawing::of(self.plan)).to_string().into()).clone();
        self.next.end = Some(End { outcome, drawing, notices, retention: self.plan.retention });
        self.state.erase();
    }

    fn notices(&self, stage: &str) -> Vec<NewRequest> {
        let each = self.plan.notify.iter().map(|queue| {
            let id = format!("{}#notice-{}", self.first.context.id, self.state.token);
            let context = Context { service: Some(queue.owner.clone()), one_way: true, ..self.context(id) };
            let payload = Payload::new(context.version, envelope(context.version, "", "", &self.element(stage)));
            let notice = Message::own_request(payload, context, NAMESPACE, self.first.bounds());
            self.backstage.request(QueueName { operation: NOTICE.into(), ..queue.name() }, &notice, self.plan.retention)
        });
        each.collect()
    }

    fn element(&self, stage: &str) -> String {
        let [procedure, id] = [&*self.plan.name, &self.first.context.id].map(escape_attribute);
        let reason = self.state.trouble.iter().map(|own| format!(" reason=\"{}\"", escape_attribute(&own.reason)));
        format!("<{stage} xmlns=\"{NAMESPACE}\" procedure=\"{procedure}\" id=\"{id}\"{}/>", reason.collect::<String>())
    }
}
