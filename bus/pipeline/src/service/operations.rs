//! What a service does for each of its operations.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use crate::context::UNKNOWN_OPERATION;
use crate::{Code, Context, Delivery, Dispatch, Failure, Message, Meter, Metrics, Steps, Targets};

/// The keys of a service that one of its operations can replace.
pub struct Plan {
    pub request: Arc<Steps>,
    /// Where a message goes when no route chose for it.
    pub to: Option<Targets>,
    pub dispatch: Box<dyn Dispatch>,
    pub response: Arc<Steps>,
    pub idempotent: bool,
}

impl Plan {
    pub(crate) fn deliveries(&self, parts: Vec<(Message, Option<Targets>)>) -> Result<Vec<Delivery>, Failure> {
        let mut deliveries = Vec::with_capacity(parts.len());
        for (message, route) in parts {
            let unrouted = || Failure::new(Code::NoRoute, "no route of the service matches the message");
            let targets = route.as_ref().or(self.to.as_ref()).ok_or_else(unrouted)?;
            for (target, message) in targets.iter().zip(std::iter::repeat_n(message, targets.len())) {
                deliveries.push(Delivery { endpoint: target.endpoint(message.context.port)?.clone(), message });
            }
        }
        Ok(deliveries)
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
    unknown: OnceLock<Meter>,
}

impl Operations {
    /// `known` has each operation, with its own plan if it has one.
    pub fn new(default: Plan, known: impl IntoIterator<Item = (String, Option<Plan>)>) -> Self {
        let known = known.into_iter().map(|(name, plan)| (name.into(), Entry { plan, ..Entry::default() }));
        Self { known: known.collect(), default, unknown: OnceLock::new() }
    }

    pub fn default_plan(&self) -> &Plan {
        &self.default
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
