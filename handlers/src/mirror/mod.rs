//! Copying requests to a second back end, and comparing its replies with those that callers were given.
//!
//! A last request step notes what is about to be sent, and a dispatch around the service's own waits for the outcome.
//! So a duplicate, a retry from a queue, and a request that a step has answered or refused are never copied.

mod compare;
mod report;

use std::mem::take;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Problem};
use wsmb_pipeline::{
    Call, Destination, Dispatch, Expression, Failure, Flow, Habits, Lookout, Message, Outcome, PartResult, Plan, Sent,
    Step, Target, gather, lock,
};

pub use report::Report;
use report::Verdict;

use crate::flows::{Copies, Room, is_success, one_target, side_request};
use crate::{Contracts, Setup, Site, setup};

/// [A second back end](mirror.md) that gets copies of requests. Its replies are compared with the real ones, and go no
/// further.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Mirror")]
pub struct Options<To> {
    /// The second back end: one destination.
    to: Located<To>,
    /// The operations to copy. Both back ends carry them out, so list only those for which that does no harm.
    operations: Located<List<Located<String>>>,
    /// XPaths: the elements, attributes and texts of a reply that may differ, such as a timestamp.
    ignore: Option<List<Located<String>>>,
    /// Show the second back end the callers' credentials.
    #[serde(default)]
    forward_credentials: bool,
}

pub struct Mirror {
    to: Option<Target>,
    operations: Vec<String>,
    ignore: Vec<Expression>,
    with_credentials: bool,
    room: Room,
    copies: Copies,
    report: Arc<Report>,
    lookout: Arc<Lookout>,
}

/// Among a request's extensions: where its parts are noted as they leave the steps.
#[derive(Clone, Default)]
struct Noted(Arc<Mutex<Vec<Message>>>);

struct Note;

struct Mirrored {
    inner: Arc<dyn Dispatch>,
    mirror: Arc<Mirror>,
}

impl Mirror {
    pub fn new<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Result<Arc<Self>, Problem> {
        if options.operations.is_empty() {
            return Err(options.operations.place.problem("a mirror copies only the operations that are listed here"));
        }
        if let Contracts::One(contract) = site.contract {
            let known = contract.operation_names();
            if let Some(stray) = options.operations.iter().find(|name| !known.contains(&name.as_str())) {
                return Err(stray.place.unknown("operation", stray, known.iter().copied()));
            }
        }
        let operations: Vec<_> = options.operations.iter().map(|name| name.value.clone()).collect();
        let ignore = options.ignore.iter().flat_map(|all| all.iter()).map(|path| setup::nodes(path, setup));
        let ignore = ignore.collect::<Result<_, _>>()?;
        let service = setup.flows().service_name().to_owned();
        let report = Report::kept(setup.keeper(), &service);
        let (listed, names) = (report.clone(), operations.clone());
        setup.keeper().at_swap(move || listed.follow(names));
        Ok(Arc::new(Self {
            to: one_target(&options.to, "mirror", site, setup)?,
            room: Room::new("mirror", 256, setup),
            copies: Copies::new("mirror", &Verdict::ALL.map(Verdict::name), setup),
            lookout: setup.metrics().lookout().clone(),
            with_credentials: options.forward_credentials,
            operations,
            ignore,
            report,
        }))
    }

    /// The step that has to end each list of request steps.
    pub fn last_step() -> Box<dyn Step> {
        Box::new(Note)
    }

    pub fn around(self: &Arc<Self>, inner: Arc<dyn Dispatch>) -> Arc<dyn Dispatch> {
        Arc::new(Mirrored { inner, mirror: self.clone() })
    }

    fn count(&self, operation: &str, verdict: Verdict) {
        self.copies.count(verdict.name());
        self.report.count(operation, verdict);
    }

    fn start(self: &Arc<Self>, operation: String, parts: Vec<Message>, result: &Result<Outcome, Failure>) {
        let Some(first) = parts.first().cloned() else { return };
        let real = match result {
            Ok(Outcome::Reply(reply)) if Sent::of(reply) == Sent::Yes => Some(reply.clone()),
            Ok(Outcome::Accepted(_)) | Err(Failure { sent: Sent::Queued, .. }) => None,
            // The caller may well send it again, and there is nothing to compare with.
            _ => return self.count(&operation, Verdict::Skipped),
        };
        let bytes = parts.iter().chain(&real).map(|message| message.payload().bytes.len()).sum();
        let (mirror, name) = (self.clone(), operation.clone());
        let started = self.room.start(&first, bytes, move |call| {
            async move {
                let result = mirror.send(&parts, call).await;
                let verdict = mirror.judge(&name, &parts, real, result, call).await;
                mirror.count(&name, verdict);
            }
            .boxed()
        });
        if started.is_none() {
            self.count(&operation, Verdict::Dropped);
        }
    }

    async fn send(&self, parts: &[Message], call: &Call<'_>) -> Result<Outcome, Failure> {
        let mut results = Vec::new();
        for part in parts {
            let Some(to) = &self.to else { break };
            let send =
                async { to.endpoint(part.context.port)?.send(side_request(part, self.with_credentials)?, call).await };
            let position = part.context.part.map(|(position, _)| position);
            results.push(PartResult { id: part.context.id.clone(), part: position, result: send.await });
        }
        if results.len() == 1 { results.remove(0).result } else { gather(results, call).await }
    }

    async fn judge(
        &self,
        operation: &str,
        parts: &[Message],
        real: Option<Message>,
        result: Result<Outcome, Failure>,
        call: &Call<'_>,
    ) -> Verdict {
        let masks = self.lookout.masks();
        let (verdict, text) = match (real, result) {
            (Some(real), Ok(Outcome::Reply(other))) => {
                call.expect_work(other.payload().bytes.len()).await;
                match compare::difference(parts, &real, other, &self.ignore, &masks) {
                    Some(text) => (Verdict::Different, text),
                    None => return Verdict::Same,
                }
            }
            (_, Ok(outcome)) if is_success(&outcome) => return Verdict::Uncompared,
            (_, Ok(_)) => (Verdict::Failed, "it answered with a fault or an error".to_owned()),
            (_, Err(failure)) => (Verdict::Failed, compare::veil(&masks, parts).text(failure.for_log())),
        };
        let id = compare::veil(&masks, parts).text(parts[0].context.logged_id());
        self.report.add(operation, id, verdict, text);
        verdict
    }
}

#[async_trait]
impl Step for Note {
    /// It has none of its own, but the copy that follows must not be made for a duplicate.
    fn habits(&self) -> Habits {
        Habits { has_effects: true, ..Habits::default() }
    }

    async fn run(&self, mut message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        if let Some(noted) = message.extensions.remove::<Noted>() {
            lock(&noted.0).push(message.clone());
        }
        Ok(Flow::Next(message))
    }
}

#[async_trait]
impl Dispatch for Mirrored {
    fn keys(&self) -> Vec<&'static str> {
        self.inner.keys()
    }

    async fn dispatch(&self, mut request: Message, plan: &Plan, call: &Call<'_>) -> Result<Outcome, Failure> {
        let name = request.context.operation_name();
        let Some(operation) = self.mirror.operations.iter().find(|listed| Some(listed.as_str()) == name) else {
            return self.inner.dispatch(request, plan, call).await;
        };
        let noted = Noted::default();
        request.extensions.insert(noted.clone());
        let result = self.inner.dispatch(request, plan, call).await;
        let parts = take(&mut *lock(&noted.0));
        self.mirror.start(operation.clone(), parts, &result);
        result
    }
}
