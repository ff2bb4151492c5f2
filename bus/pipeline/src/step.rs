//! Steps, and lists of them.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use wsmb_soap::Class;

use crate::metrics::StepMeter;
use crate::{
    Call, Code, Expression, Failure, Message, Metrics, Outcome, Owner, Pace, PartResult, Point, Targets, Watch,
};

/// What a step makes of a message.
pub enum Flow {
    Next(Message),
    /// Goes on through the remaining steps, and then to these destinations. The first route chosen stands.
    Route(Message, Targets),
    /// Each part goes on through the remaining steps by itself.
    Split(Vec<Message>),
    /// Goes on, and the listener is told how the whole request ends.
    Listen(Message, Arc<dyn Listener>),
    /// Ends the list. In `request`, this is the outcome of the message or part, and nothing is sent for it.
    Done(Outcome),
}

pub trait Listener: Send + Sync {
    /// The outcome before the response steps. A request that is stored, or that a step fails, is never heard of.
    fn hear(&self, result: &Result<Outcome, Failure>);
}

/// What a request step may do that the rest of its service has to allow for.
#[derive(Debug, Clone, Copy, Default)]
pub struct Habits {
    pub splits: bool,
    /// It may end the list with a reply.
    pub answers: bool,
    /// It may end the list by taking the message over.
    pub accepts: bool,
    pub listens: bool,
    /// Running it changes something, so a resend that `dedupe` knows should not meet it.
    pub has_effects: bool,
}

#[async_trait]
pub trait Step: Send + Sync {
    /// A failure stops the message, and with it every other part of the same request.
    async fn run(&self, message: Message, call: &Call<'_>) -> Result<Flow, Failure>;

    /// A reply that is empty or an error page meets this in place of `run`, as does the empty request that opens an
    /// NTLM handshake.
    fn let_pass(&self, _message: &mut Message) -> Result<(), Failure> {
        Ok(())
    }

    /// A few words for a map of the bus, such as a stylesheet's name. They hold no secret.
    fn detail(&self) -> Option<&str> {
        None
    }

    /// The destinations that it can choose, each with its test.
    fn branches(&self) -> &[(Option<Expression>, Targets)] {
        &[]
    }

    fn habits(&self) -> Habits {
        Habits::default()
    }
}

/// The list that a step stands in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    ServiceReceive,
    Request,
    DestinationSend,
    DestinationReceive,
    Response,
    ServiceSend,
}

impl Stage {
    /// The list's key in the configuration.
    pub fn key(self) -> &'static str {
        match self {
            Self::ServiceReceive | Self::DestinationReceive => "on_receive",
            Self::DestinationSend | Self::ServiceSend => "on_send",
            Self::Request => "request",
            Self::Response => "response",
        }
    }

    pub fn sees_replies(self) -> bool {
        matches!(self, Self::DestinationReceive | Self::Response | Self::ServiceSend)
    }
}

#[derive(Default)]
pub struct Steps(Vec<(Box<dyn Step>, StepMeter)>);

/// What is left of a request after its steps.
#[derive(Default)]
pub(crate) struct Parts {
    pub parts: Vec<(Message, Option<Targets>)>,
    pub split: bool,
    /// The parts that a step ended with an outcome, each with how many of `parts` come before it.
    pub answers: Vec<(usize, PartResult)>,
    pub listeners: Vec<Arc<dyn Listener>>,
}

impl Steps {
    /// Steps are given with their names. In metrics, the second `xslt` of a list is `xslt#2`.
    pub fn new(steps: Vec<(&str, Box<dyn Step>)>, metrics: &Metrics, owner: Owner<'_>, stage: Stage) -> Self {
        let mut names = Vec::new();
        let metered = steps.into_iter().map(|(name, step)| {
            names.push(name);
            let label = match names.iter().filter(|earlier| **earlier == name).count() {
                1 => name.to_owned(),
                nth => format!("{name}#{nth}"),
            };
            (step, metrics.step(owner, stage, label))
        });
        Self(metered.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each step, with its name in metrics.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &dyn Step)> {
        self.0.iter().map(|(step, meter)| (meter.name.as_str(), step.as_ref()))
    }

    pub fn any(&self, test: impl Fn(Habits) -> bool) -> bool {
        self.0.iter().any(|(step, _)| test(step.habits()))
    }

    pub(crate) fn let_pass(&self, message: &mut Message) -> Result<(), Failure> {
        self.0.iter().try_for_each(|(step, _)| step.let_pass(message))
    }

    /// Runs a list that neither splits nor routes. The message comes back as [`Outcome::Reply`].
    pub(crate) async fn run_one(&self, mut message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        if self.is_empty() || has_nothing_to_work_on(&message) {
            self.let_pass(&mut message)?;
            return Ok(Outcome::Reply(message));
        }
        for (step, meter) in &self.0 {
            message = match measured(step.as_ref(), meter, message, call).await? {
                Flow::Next(message) => message,
                Flow::Done(outcome) => return Ok(outcome),
                Flow::Route(..) | Flow::Split(_) | Flow::Listen(..) => {
                    unreachable!("the configuration allows these in `request` only")
                }
            };
        }
        Ok(Outcome::Reply(message))
    }

    /// Runs the request steps on every part before any is sent, so that one bad part stops them all.
    pub(crate) async fn run(&self, message: Message, call: &Call<'_>) -> Result<Parts, Failure> {
        let limit = message.bounds().limits.split_parts;
        let (mut result, mut pace) = (Parts::default(), Pace::default());
        let mut pending = vec![(message, None, 0)];
        while let Some((mut message, route, next)) = pending.pop() {
            let Some((step, meter)) = self.0.get(next) else {
                if result.split {
                    message.forget_tree();
                }
                result.parts.push((message, route));
                continue;
            };
            if result.split {
                pace.before(message.payload().bytes.len(), call).await;
            }
            let part = message.context.part.filter(|_| result.split);
            let id = message.context.id.clone();
            match measured(step.as_ref(), meter, message, call).await.map_err(|failure| in_part(failure, part))? {
                Flow::Next(message) => pending.push((message, route, next + 1)),
                Flow::Route(message, to) => pending.push((message, route.or(Some(to)), next + 1)),
                Flow::Split(parts) if parts.len() + pending.len() + result.parts.len() > limit => {
                    let reason = format!("the message splits into more parts than the limit of {limit}");
                    return Err(Failure::new(Code::LimitExceeded, reason));
                }
                Flow::Split(parts) => {
                    result.split = true;
                    pending.extend(parts.into_iter().rev().map(|part| (part, route.clone(), next + 1)));
                }
                Flow::Listen(message, listener) => {
                    result.listeners.push(listener);
                    pending.push((message, route, next + 1));
                }
                Flow::Done(Outcome::Dropped) => {}
                Flow::Done(outcome) => result.answers.push((
                    result.parts.len(),
                    PartResult { id, part: part.map(|(position, _)| position), result: Ok(outcome) },
                )),
            }
        }
        Ok(result)
    }
}

/// An empty reply, or an error page, passes every step as it is.
fn has_nothing_to_work_on(message: &Message) -> bool {
    message.status.is_some_and(|status| match message.class() {
        Class::Empty => true,
        Class::NotSoap => !status.is_success(),
        Class::Envelope | Class::Fault => false,
    })
}

async fn measured(step: &dyn Step, meter: &StepMeter, message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
    let span = call.watch.and_then(|watch| watch.step(&meter.label, &message));
    let started = Instant::now();
    let result = step.run(message, call).await;
    meter.duration.observe(started.elapsed().as_secs_f64());
    if let Some(watch) = call.watch {
        span.into_iter().zip(result.as_ref().err()).for_each(|(mut span, failure)| span.fail(failure));
        show(watch, &meter.label, &result);
    }
    result.map_err(|failure| {
        meter.failures.inc();
        let cause = format!("step {}: {}", meter.name, failure.for_log());
        failure.because(cause)
    })
}

fn show(watch: &Watch, label: &str, result: &Result<Flow, Failure>) {
    match result {
        Ok(
            Flow::Next(message)
            | Flow::Route(message, _)
            | Flow::Listen(message, _)
            | Flow::Done(Outcome::Reply(message)),
        ) => watch.see(Point::Step, label, message),
        Ok(Flow::Split(parts)) => parts.iter().for_each(|part| watch.see(Point::Step, label, part)),
        Ok(Flow::Done(_)) => {}
        Err(failure) => watch.failed(label, failure),
    }
}

fn in_part(failure: Failure, part: Option<(usize, usize)>) -> Failure {
    let Some((position, count)) = part else { return failure };
    let reason = format!("no part was sent, because of part {position} of {count}: {}", failure.reason);
    Failure { reason, ..failure }.with_detail("position", position)
}
