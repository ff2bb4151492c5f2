//! What a service does for each of its operations.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::context::UNKNOWN_OPERATION;
use crate::step::Parts;
use crate::{
    Allowed, Call, Code, Context, Delivery, Dispatch, Failure, Listener, Message, Meter, Metrics, Outcome, PartResult,
    RateLimit, Steps, Targets,
};

/// The keys of a service that one of its operations can replace.
#[derive(Clone)]
pub struct Plan {
    pub request: Arc<Steps>,
    /// Where a message goes when no route chose for it.
    pub to: Option<Targets>,
    pub dispatch: Arc<dyn Dispatch>,
    pub response: Arc<Steps>,
    pub idempotent: bool,
    pub allowed: Allowed,
    pub rate_limit: Option<Arc<RateLimit>>,
}

/// What the request steps made of a request. Filters can leave no delivery at all.
#[derive(Clone, Default)]
pub struct Prepared {
    /// In part order, with the copies of a part together.
    pub deliveries: Vec<Delivery>,
    pub split: bool,
    /// The outcomes that steps gave, each with how many deliveries come before it.
    pub answers: Vec<(usize, PartResult)>,
    pub listeners: Vec<Arc<dyn Listener>>,
}

/// Among a reply's extensions: it has been through the response steps of this service, on one of that service's nodes.
#[derive(Clone)]
pub struct Responded(pub Arc<str>);

impl Plan {
    /// Runs the request steps, and pairs each part with its destinations.
    pub async fn prepare(&self, request: Message, call: &Call<'_>) -> Result<Prepared, Failure> {
        let Parts { parts, split, mut answers, listeners } = self.request.run(request, call).await?;
        let mut deliveries = Vec::with_capacity(parts.len());
        let mut placed = answers.iter_mut().map(|(before, _)| before).peekable();
        for (index, (mut message, route)) in parts.into_iter().enumerate() {
            while let Some(before) = placed.next_if(|before| **before == index) {
                *before = deliveries.len();
            }
            message.context.converted = message.version()? != message.context.version;
            let unrouted = || Failure::new(Code::NoRoute, "no route of the service matches the message");
            let copies = route.as_ref().or(self.to.as_ref()).ok_or_else(unrouted)?;
            for (target, message) in copies.iter().zip(std::iter::repeat_n(message, copies.len())) {
                deliveries.push(Delivery {
                    endpoint: target.endpoint(message.context.port)?.clone(),
                    message,
                    copies: copies.clone(),
                });
            }
        }
        placed.for_each(|before| *before = deliveries.len());
        Ok(Prepared { deliveries, split, answers, listeners })
    }

    /// Runs the response steps on a reply to the request of `context`, and gives it the caller's SOAP version.
    pub async fn respond(&self, outcome: Outcome, context: &Context, call: &Call<'_>) -> Result<Outcome, Failure> {
        let Outcome::Reply(mut reply) = outcome else { return Ok(outcome) };
        reply.context.return_to(context);
        let is_own = |Responded(service): &Responded| Some(service) == context.service.as_ref();
        let is_done = !self.response.is_empty() && reply.extensions.get().is_some_and(is_own);
        match if is_done { Ok(Outcome::Reply(reply)) } else { self.response.run_one(reply, call).await } {
            Ok(Outcome::Reply(reply)) if reply.context.converted && reply.is_soap() => {
                reply.converted(context.version).map(Outcome::Reply)
            }
            other => other,
        }
        .map_err(Failure::in_reply)
    }
}

#[derive(Default)]
struct Entry {
    plan: Option<Plan>,
    /// Made at the first call, since a contract can have over a thousand operations that nobody uses.
    meter: OnceLock<Meter>,
}

pub struct Operations {
    known: HashMap<Arc<str>, Entry>,
    default: Plan,
    /// Some operation needs no caller.
    pub(crate) has_open: bool,
    /// Not all operations allow the same callers.
    pub(crate) rights_differ: bool,
    unknown: OnceLock<Meter>,
}

impl Operations {
    /// `known` has each operation, with its own plan if it has one.
    pub fn new(default: Plan, known: impl IntoIterator<Item = (String, Option<Plan>)>) -> Self {
        let known = known.into_iter().map(|(name, plan)| (name.into(), Entry { plan, ..Entry::default() }));
        let known: HashMap<_, _> = known.collect();
        let plans = || known.values().flat_map(|entry| &entry.plan).chain([&default]);
        let has_open = plans().any(|plan| plan.allowed == Allowed::Anyone);
        let rights_differ = plans().any(|plan| plan.allowed != default.allowed);
        Self { known, default, has_open, rights_differ, unknown: OnceLock::new() }
    }

    pub fn default_plan(&self) -> &Plan {
        &self.default
    }

    /// The plan for an operation that may no longer be known.
    pub fn plan(&self, operation: Option<&str>) -> &Plan {
        operation.and_then(|name| self.find(name)).map_or(&self.default, |(_, plan)| plan)
    }

    /// In no order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.known.keys().map(|name| &**name)
    }

    /// The operations that have a plan of their own, in no order.
    pub fn own_plans(&self) -> impl Iterator<Item = (&str, &Plan)> {
        self.known.iter().filter_map(|(name, entry)| Some((&**name, entry.plan.as_ref()?)))
    }

    /// What metrics call an operation whose name a caller may have chosen.
    pub fn label<'n>(operations: Option<&Self>, name: &'n str) -> &'n str {
        if operations.is_some_and(|all| all.known.contains_key(name)) { name } else { UNKNOWN_OPERATION }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub(crate) fn find(&self, name: &str) -> Option<(&Arc<str>, &Plan)> {
        self.known.get_key_value(name).map(|(name, entry)| (name, entry.plan.as_ref().unwrap_or(&self.default)))
    }

    pub(crate) fn meter(&self, context: &Context, service: &str, metrics: &Metrics) -> &Meter {
        match context.operation.as_deref().and_then(|name| self.known.get_key_value(name)) {
            Some((name, entry)) => entry.meter.get_or_init(|| metrics.operation(service, name)),
            None => self.unknown.get_or_init(|| metrics.operation(service, UNKNOWN_OPERATION)),
        }
    }
}
