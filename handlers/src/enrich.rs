use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::Located;
use wsmb_pipeline::{
    Blame, Call, Code, Destination, Expression, Failure, Flow, Habits, Message, Outcome, Step, Target, Verdict,
};
use wsmb_xml::{Edits, Node};

use crate::flows::{elements, is_idempotent, one_target, side_call, side_request};
use crate::{Built, Setup, Site, setup};

/// [Asks a destination](flows.md#enrich), and puts elements of its reply into the message. The destination is sent a copy
/// of the message, which its own `on_send` can turn into a question. Faults pass as they are.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "enrich")]
pub struct Options<To> {
    /// Whom to ask: one destination, which must be `idempotent`.
    to: Located<To>,
    /// An XPath in the reply: the elements to take. Default: those in its Body.
    select: Option<Located<String>>,
    /// An XPath in the message: the element at whose end they are added.
    into: Option<Located<String>>,
    /// In place of `into`: the element that they replace.
    replace: Option<Located<String>>,
    /// Go on unchanged if the destination fails, or its reply has nothing to take.
    #[serde(default)]
    optional: bool,
    /// Show the destination the caller's credentials.
    #[serde(default)]
    forward_credentials: bool,
}

struct Enrich {
    to: Option<Target>,
    select: Option<Expression>,
    place: Expression,
    replaces: bool,
    optional: bool,
    with_credentials: bool,
}

pub fn build<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.in_request_or_response("enrich")?;
    let to = one_target(&options.to, "enrich", site, setup)?;
    // Otherwise no later fault could say that nothing was done, and that the request may be sent again.
    if to.as_ref().is_some_and(|to| !is_idempotent(to)) {
        return Err(options.to.place.problem(
            "`enrich` asks again when a request is sent again, so its destination must say `idempotent: true`",
        ));
    }
    let place = match (&options.into, &options.replace) {
        (Some(place), None) | (None, Some(place)) => setup::nodes(place, setup)?,
        _ => return Err(site.place.problem("`enrich` needs either `into` or `replace`")),
    };
    Ok(Box::new(Enrich {
        to,
        select: options.select.as_ref().map(|select| setup::nodes(select, setup)).transpose()?,
        place,
        replaces: options.replace.is_some(),
        optional: options.optional,
        with_credentials: options.forward_credentials,
    }))
}

#[async_trait]
impl Step for Enrich {
    fn habits(&self) -> Habits {
        Habits { has_effects: true, ..Habits::default() }
    }

    async fn run(&self, message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        let Some(to) = self.to.as_ref().filter(|_| !message.is_fault_reply()) else { return Ok(Flow::Next(message)) };
        let [place] = elements(&self.place, &message)?[..] else {
            let reason = format!("the message needs exactly one element at {}", self.place.shown());
            return Err(Failure::new(Code::Rejected, reason));
        };
        let around = if self.replaces { place.parent().unwrap_or(place) } else { place };
        let markup = match Box::pin(self.ask(to, &message, around, call)).await {
            Ok(markup) => markup,
            Err(_) if self.optional => return Ok(Flow::Next(message)),
            Err(failure) => return Err(unanswered(&failure)),
        };
        let mut edits = Edits::default();
        match self.replaces {
            true => edits.splice(place.range(), markup),
            false => edits.append(place, markup),
        }
        message.edited(edits).map(Flow::Next)
    }
}

impl Enrich {
    /// Gives markup that can stand in `around`.
    async fn ask(&self, to: &Target, message: &Message, around: Node<'_>, call: &Call<'_>) -> Result<String, Failure> {
        let unfit = |cause: &str| Failure::new(Code::StepFailed, cause);
        let mut question = side_request(message, self.with_credentials)?;
        question.context.one_way = false;
        let reply = match to.endpoint(question.context.port)?.send(question, &side_call(call)).await? {
            Outcome::Reply(reply) if Verdict::of(&reply) == Verdict::Success => reply,
            Outcome::Reply(reply) => {
                let status = reply.status.map_or(0, u16::from);
                let code = if matches!(status, 429 | 503) { Code::Busy } else { Code::StepFailed };
                return Err(Failure::new(code, format!("it answered with a fault or an error, and status {status}")));
            }
            _ => return Err(unfit("it gave no reply")),
        };
        call.expect_work(reply.payload().bytes.len()).await;
        let envelope = reply.envelope()?;
        let taken = match &self.select {
            Some(select) => elements(select, &reply)?,
            None => envelope.body().elements().collect(),
        };
        if taken.is_empty() {
            return Err(unfit("its reply has nothing to take"));
        }
        if envelope.attachment_references().any(|(at, _)| taken.iter().any(|node| node.range().contains(&at))) {
            return Err(unfit("what is to be taken from its reply refers to an attachment"));
        }
        let around = around.namespaces();
        Ok(taken.iter().map(|node| node.lift(&around)).collect())
    }
}

/// What the asked destination did, or said, is not the caller's concern: the message itself has gone nowhere.
fn unanswered(failure: &Failure) -> Failure {
    let code = match failure.code {
        Code::Unreachable | Code::DestinationTimeout | Code::Busy | Code::CircuitOpen | Code::Overloaded => {
            failure.code
        }
        _ => Code::StepFailed,
    };
    let reason = "a service that the bus has to ask about the message gave no usable answer";
    Failure::new(code, reason).blaming(Blame::Receiver).because(failure.for_log())
}
