//! The destinations of the two queues in which a placed service's messages wait for its steps.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use async_trait::async_trait;
use wsmb_pipeline::{Call, Code, Destination, Direct, Dispatch, Endpoint, Failure, Message, Metrics, Outcome, Plan};
use wsmb_store::{Settlement, State, Then};

use super::relay::Relay;
use crate::layer::not_stored;
use crate::record::encode_outcome;
use crate::{Layer, Reliable};

/// Their ids, which are stored, and what operators call them.
const REQUEST: &str = "(request)";
pub(super) const RESPONSE: &str = "(response)";

pub(crate) fn is_intake(destination: &str) -> bool {
    destination == REQUEST
}

/// They are made at first use, so that a bus without placement shows nothing of them. A service that is no longer
/// placed still needs them for its backlog.
#[derive(Default)]
pub struct Stations {
    /// The layer's directory holds the stations.
    parts: Option<(Weak<Layer>, Metrics)>,
    made: OnceLock<[Arc<Endpoint>; 2]>,
}

impl Stations {
    pub fn new(layer: &Arc<Layer>, metrics: &Metrics) -> Arc<Self> {
        Arc::new(Self { parts: Some((Arc::downgrade(layer), metrics.clone())), made: OnceLock::new() })
    }

    pub(crate) fn find(&self, destination: &str) -> Option<&Arc<Endpoint>> {
        let index = [REQUEST, RESPONSE].iter().position(|own| *own == destination)?;
        let (layer, metrics) = self.parts.as_ref()?;
        // Steps can safely be run again, as they are when a caller sends again.
        let endpoint = |name: &str, station: Arc<dyn Destination>| {
            Arc::new(Endpoint { idempotent: true, ..Endpoint::plain(name.into(), name, station, metrics) })
        };
        let make = || {
            [endpoint(REQUEST, Arc::new(Requests(layer.clone()))), endpoint(RESPONSE, Arc::new(Replies(layer.clone())))]
        };
        Some(&self.made.get_or_init(make)[index])
    }

    pub(super) fn intake(&self) -> &Arc<Endpoint> {
        self.find(REQUEST).expect("a placed service has the stations of its build")
    }
}

fn gone() -> Failure {
    Failure::new(Code::StoreUnavailable, "the bus is stopping, or its configuration has just changed")
}

/// Runs the request steps, and hands the parts on to the service's queues.
struct Requests(Weak<Layer>);

#[async_trait]
impl Destination for Requests {
    async fn send(&self, mut request: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let layer = self.0.upgrade().ok_or_else(gone)?;
        let (directory, redirect) = (layer.directory(), request.context.target.take());
        let context = request.context.clone();
        let service = context.service.as_deref().and_then(|name| directory.service(name)).ok_or_else(gone)?;
        let operation = context.operation.as_deref();
        let plan = service.operations.plan(operation);
        let to = redirect.and_then(|noted| directory.redirect(&service.name, &noted)).or_else(|| plan.to.clone());
        let plan = Plan { to, ..plan.clone() };
        request.context.idempotent = plan.idempotent;

        let placed = directory.placements.services.get(&service.name).map(|placement| &placement.dispatches);
        let dispatch = placed.and_then(|all| all.get(operation.unwrap_or("")).or(all.get(""))).cloned();
        let dispatch = dispatch.unwrap_or_else(|| for_backlog(&layer, &service.name, operation.unwrap_or("")));
        let outcome = dispatch.dispatch(request, &plan, call).await?;
        if !matches!(outcome, Outcome::Reply(_)) {
            return Ok(outcome);
        }
        // A step has answered. That is no dead letter even if it is a fault, and a fixed answer, such as one during
        // maintenance, must not stand in for a resend.
        let result = plan.respond(outcome, &context, call).await;
        let is_final = plan.request.any(|step| step.has_effects && step.answers);
        let (then, ending) = (Then::End(State::Delivered), Some(encode_outcome(&result)));
        let settlement = Settlement { then, error: None, ending, reached: is_final, repeatable: !is_final };
        Relay::of(call, &context).ok_or_else(gone)?.settle(&layer, settlement).await;
        Ok(Outcome::Accepted(None))
    }
}

/// The dispatch for what was stored while the service was placed.
fn for_backlog(layer: &Arc<Layer>, service: &str, operation: &str) -> Arc<dyn Dispatch> {
    let directory = layer.directory();
    let has_own = directory.listing(service).is_some_and(|listing| listing.policies.contains_key(operation));
    Arc::new(Reliable {
        layer: layer.clone(),
        policy: directory.policy(service, operation).clone(),
        scope: if has_own { operation } else { "" }.into(),
        // It only gathers what steps have answered.
        direct: Direct { parallel: 1, deadline: Duration::MAX },
    })
}

/// Runs the response steps, and gives the reply back to the stage before.
struct Replies(Weak<Layer>);

#[async_trait]
impl Destination for Replies {
    async fn send(&self, _: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        let (layer, (errand, _)) = self.0.upgrade().zip(call.stored).ok_or_else(gone)?;
        let done = layer.respond_for(errand).await.map_err(not_stored)?;
        done.then_some(Outcome::Accepted(None)).ok_or_else(gone)
    }
}
