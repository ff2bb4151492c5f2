//! Services that run only on the nodes with a label.
//!
//! Any node admits a request for one, and stores it as it is ([`door`]). A node with the label runs the request steps
//! ([`stations`]), and hands the message on to the service's own queues. A queue whose destination is such a service
//! hands on likewise. Each hand-off is one transaction, and the outcome comes back the same way ([`relay`]).

mod debts;
mod door;
mod host;
pub(crate) mod relay;
mod stations;

use std::collections::HashMap;
use std::sync::Arc;

use wsmb_pipeline::{Dispatch, Endpoint};

pub use door::Placed;
pub(crate) use host::Host;
pub use stations::Stations;
pub(crate) use stations::is_intake;

use crate::directory::is_procedure;
use crate::{Directory, url_of};

pub struct Placement {
    pub label: Arc<str>,
    /// What takes a request on from the door, by operation. The service's own has the empty name.
    pub dispatches: HashMap<String, Arc<dyn Dispatch>>,
}

/// Where a configuration's services run.
#[derive(Default)]
pub struct Placements {
    /// Those that are placed.
    pub services: HashMap<Arc<str>, Placement>,
    pub stations: Arc<Stations>,
}

/// The name of the service that a destination is, if it is one.
pub fn service_in(endpoint: &Endpoint) -> Option<&str> {
    url_of(endpoint).split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("service")).map(|(_, name)| name)
}

impl Directory {
    pub fn with_placements(mut self, placements: Placements) -> Self {
        self.placements = placements;
        self
    }

    pub(crate) fn place_of(&self, service: &str) -> Option<&Arc<str>> {
        self.placements.services.get(service).map(|placement| &placement.label)
    }

    /// The service that takes over the messages which `owner` has stored for `endpoint`, if one does.
    pub(crate) fn heir(&self, owner: &Arc<str>, endpoint: &Endpoint) -> Option<Arc<str>> {
        if is_intake(&endpoint.id) {
            return Some(owner.clone());
        }
        let name = service_in(endpoint)?;
        let next = self.listing(name).filter(|_| !is_procedure(owner))?;
        let follows = self.place_of(name).is_some() || (self.place_of(owner).is_some() && next.queues_everything());
        follows.then(|| next.service.name.clone())
    }
}

impl crate::Listing {
    /// Whether each of its operations has a queue.
    pub fn queues_everything(&self) -> bool {
        self.policies.contains_key("") && self.policies.values().all(|policy| policy.is_queued())
    }
}
