//! Services that run only on the nodes with a label.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use wsmb_handlers::flows::Flows;
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_pipeline::{Background, Direct, Dispatch, Endpoint, Metrics, Targets};
use wsmb_reliability::{
    Layer, Placed, Placement, Placements, ReliabilityOptions, Reliable, Slot, Stations, service_in, url_of,
};

use super::Builder;
use super::plan::Policies;
use super::service::fits_name;
use crate::options::{OperationOptions, ServiceOptions};

/// Whether a text can be a node's label.
pub fn is_label(text: &str) -> bool {
    !text.is_empty() && text.chars().all(fits_name)
}

#[derive(Default)]
pub(super) struct Placing {
    pub placements: Placements,
    /// By a destination's id, the label of each service that names it, and `None` for whatever else does.
    users: HashMap<Arc<str>, HashSet<Option<Arc<str>>>>,
    /// The background work that serves one destination: its index, and that destination's id.
    upkeep: Vec<(usize, Arc<str>)>,
    /// The services that hand on, through any number of stages, to one with a `sequence`.
    before_sequence: HashSet<String>,
}

impl Placing {
    pub fn new(layer: &Arc<Layer>, metrics: &Metrics) -> Self {
        let placements = Placements { services: HashMap::new(), stations: Stations::new(layer, metrics) };
        Self { placements, ..Self::default() }
    }

    pub fn note_use(&mut self, endpoint: &Endpoint, label: Option<&Arc<str>>) {
        self.users.entry(endpoint.id.clone()).or_default().insert(label.cloned());
        if url_of(endpoint).starts_with("pool(") {
            endpoint.channel.members().iter().for_each(|member| self.note_use(member, label));
        }
    }

    pub fn note_upkeep(&mut self, index: usize, destination: &Arc<str>) {
        self.upkeep.push((index, destination.clone()));
    }

    /// A destination that only placed services use is checked, or connected to, only by their nodes.
    pub fn confine(&self, background: &mut [Arc<dyn Background>], layer: &Arc<Layer>) {
        for (index, destination) in &self.upkeep {
            if let Some(labels) = self.users.get(destination).and_then(|all| all.iter().cloned().collect()) {
                background[*index] =
                    Arc::new(Confined { work: background[*index].clone(), labels, layer: layer.clone() });
            }
        }
    }
}

struct Confined {
    work: Arc<dyn Background>,
    labels: Vec<Arc<str>>,
    layer: Arc<Layer>,
}

#[async_trait]
impl Background for Confined {
    async fn run(&self) {
        if self.labels.iter().any(|label| self.layer.has_label(label)) {
            self.work.run().await;
        }
    }
}

impl Builder<'_> {
    /// Before the service's plans are built.
    pub(super) fn begin_placing(&mut self, name: &str, options: &ServiceOptions) {
        let Some(label) = &options.place else { return };
        let problem = match &options.serves {
            _ if !is_label(label) => Some("expected one label, of letters, digits, `-`, `_` and `.`"),
            Some(_) => Some("a service that `serves` only reads the store, so every node runs it; leave out `place`"),
            None => None,
        };
        self.findings.errors.extend(problem.map(|problem| label.place.problem(problem)));
        let label = Arc::<str>::from(label.as_str());
        self.notes.label = Some(label.clone());
        self.placing.placements.services.insert(name.into(), Placement { label, dispatches: HashMap::new() });
    }

    /// Puts the door of a placed service before the dispatch of one of its plans.
    pub(super) fn placed(
        &mut self,
        (service, operation): (&str, &str),
        inner: Arc<dyn Dispatch>,
        (policies, direct): (&Policies, Direct),
        to: Option<Targets>,
    ) -> Arc<dyn Dispatch> {
        let Placements { services, stations } = &mut self.placing.placements;
        let policy = policies.get_key_value(operation).or(policies.get_key_value(""));
        let Some((placement, (scope, policy))) = services.get_mut(service).zip(policy) else { return inner };
        placement.dispatches.insert(operation.to_owned(), inner);
        let door = Reliable { layer: self.layer.clone(), policy: policy.clone(), scope: scope.as_str().into(), direct };
        Arc::new(Placed { door, stations: stations.clone(), to })
    }

    /// Whether stored messages are handed on to the queue behind this destination, so that two queues can meet there.
    pub(super) fn hands_on_to(&mut self, endpoint: &Endpoint, slot: Slot<'_>, place: &Place) -> Result<bool, Problem> {
        // A scatter needs the replies within its own attempt.
        let is_scattered = matches!(slot, Slot::Route { when: "(scattered)", .. });
        let Some(name) = service_in(endpoint).filter(|_| !is_scattered) else { return Ok(false) };
        let queues_everything =
            || self.listings.iter().any(|listing| *listing.service.name == *name && listing.queues_everything());
        let is_stage =
            self.placing.placements.services.contains_key(name) || (self.notes.label.is_some() && queues_everything());
        if is_stage && (endpoint.failed_when.is_some() || endpoint.retry_when.is_some()) {
            return Err(place.problem(
                "that service's replies come back through its queue, and would miss `failed_when` and `retry_when`; move them into it",
            ));
        }
        if is_stage && self.leads_to_sequence(name) && self.holds_keys_at(slot) {
            return Err(place.problem(
                "a `sequence` lies behind this destination, and messages leave here in order of arrival, so an early number would keep the missing one waiting for ever; put the `sequence` on the first stage that has `order`",
            ));
        }
        Ok(is_stage)
    }

    fn leads_to_sequence(&self, service: &str) -> bool {
        let has_its_own = self.options.services.get(service).is_some_and(|options| {
            let own = options.operations.0.iter().flat_map(|(_, own)| &own.reliability);
            own.chain(&options.reliability).any(ReliabilityOptions::has_sequence)
        });
        has_its_own || self.placing.before_sequence.contains(service)
    }

    /// Notes a slot that leads to a `sequence`. Tells whether messages take it in order of arrival, each
    /// holding its key until the last stage is done with it.
    fn holds_keys_at(&mut self, slot: Slot<'_>) -> bool {
        let operation = match slot {
            Slot::To(_) if self.building.last().is_some_and(|owner| owner.starts_with("topic:")) => return true,
            Slot::Route { when: "(aggregate)" | "(enrich)" | "(mirror)" | "(wire_tap)", .. } => return false,
            Slot::To(operation) | Slot::Route { operation, .. } => operation,
            _ => return false,
        };
        let service = self.service_name().to_owned();
        let Some(options) = self.options.services.get(&service) else { return false };
        self.placing.before_sequence.insert(service);
        let takes_it = |(name, own): &&(Located<String>, OperationOptions)| match (operation, slot) {
            ("", Slot::To(_)) => own.to.is_none(),
            ("", _) => own.request.is_none(),
            _ => name.value == operation,
        };
        let own = options.operations.0.iter().filter(takes_it).map(|(_, own)| own.reliability.as_ref());
        let mut all =
            own.chain(operation.is_empty().then_some(None)).flat_map(|own| own.or(options.reliability.as_ref()));
        all.any(|own| own.has_order() && !own.has_sequence())
    }

    /// For a queue that leads to another, and cannot hand on to it.
    pub(super) fn advice_on_two_queues(&self, is_queued: bool) -> &'static str {
        match is_queued {
            _ if self.notes.label.is_some() => {
                "this service is placed, and so has a queue, and this destination leads to another; name that service itself here, and give it a `place` or a queue for all its operations"
            }
            true => {
                "this service has a queue, and so does the one that it sends to; keep one of the two, or send straight to a service that has a `place`"
            }
            false => {
                "this service's AMQP entrance implies a queue, and the one that it sends to has one too; move the entrance there, or its `reliability` here"
            }
        }
    }
}
