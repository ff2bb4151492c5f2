//! Services that run only on the nodes with a label.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use wsmb_pipeline::options::{Place, Problem};
use wsmb_pipeline::{Background, Direct, Dispatch, Endpoint, Metrics, Targets};
use wsmb_reliability::{Layer, Placed, Placement, Placements, Reliable, Slot, Stations, service_in, url_of};

use super::Builder;
use super::plan::Policies;
use super::service::fits_name;
use crate::options::ServiceOptions;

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
    pub(super) fn hands_on_to(&self, endpoint: &Endpoint, slot: Slot<'_>, place: &Place) -> Result<bool, Problem> {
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
        Ok(is_stage)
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
