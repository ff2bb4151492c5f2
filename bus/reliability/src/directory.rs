//! The current configuration, as stored messages find their way back into it.
//!
//! A destination's id has three fields: the slot that it is written in, the others in the same list, and its URL.
//! So routes and lists can be reordered, and either a URL or the rule that leads to it can be corrected.

use std::collections::HashMap;
use std::sync::Arc;

use wsmb_pipeline::guard::Circuit;
use wsmb_pipeline::{Endpoint, Service};
use wsmb_store::{Entry, QueueName};

use crate::follow_up::is_own;
use crate::held::{Holder, Subscriber, Way};
use crate::{Collector, Placements, Policy};

const SEPARATOR: char = '\u{1f}';
const NAMED: &str = "destinations.";
const CALLBACK: &str = "callback";
const REPLY: &str = "reply";

/// Where in the configuration a destination is written.
#[derive(Debug, Clone, Copy)]
pub enum Slot<'a> {
    Named(&'a str),
    /// The `to` of an operation, or with no name that of the service.
    To(&'a str),
    /// A rule of a route, by its `when`. `operation` is empty for the service's own steps.
    Route {
        operation: &'a str,
        when: &'a str,
    },
    /// An entry of a `pool`. Messages are stored for the pool, and never for it.
    Member,
    Report,
    Callback,
    /// What publishes the replies for an entrance on a broker.
    Reply,
    /// The service itself, for the deliveries that it has refused.
    Reentry,
}

impl Slot<'_> {
    /// `others` are the other entries of its list, in any order. `url` must hold no secret.
    pub fn id(self, others: &[&str], url: &str) -> Arc<str> {
        let slot = match self {
            Self::Named(name) => format!("{NAMED}{name}"),
            Self::To(operation) => format!("to {operation}"),
            Self::Route { operation: "", when } => format!("when {when}"),
            Self::Route { operation, when } => format!("in {operation} when {when}"),
            Self::Member => "member".to_owned(),
            Self::Report => "report".to_owned(),
            Self::Reply => REPLY.to_owned(),
            Self::Reentry => "entrance".to_owned(),
            Self::Callback => return format!("{CALLBACK}{SEPARATOR}{SEPARATOR}{url}").into(),
        };
        let mut others = others.to_vec();
        others.sort_unstable();
        format!("{slot}{SEPARATOR}{}{SEPARATOR}{url}", others.join(" ")).into()
    }

    /// Stands in an id for a URL's query, which can hold a secret.
    pub fn digest(query: &str) -> String {
        format!("?{}", &blake3::hash(query.as_bytes()).to_hex()[..8])
    }
}

/// An id's slot and list, and its URL.
fn fields(id: &str) -> (&str, &str) {
    id.rsplit_once(SEPARATOR).unwrap_or(("", id))
}

/// Whether an id is that of a `to` or a route, rather than of a report, a callback, a reply or a pool's member.
fn takes_requests(id: &str) -> bool {
    [NAMED, "to ", "when ", "in "].iter().any(|slot| id.starts_with(slot))
}

/// Whether a queue holds the tasks of a procedure, by what it has for a service.
pub(crate) fn is_procedure(owner: &str) -> bool {
    owner.starts_with("procedure:")
}

/// What operators called a destination when its id was stored.
pub(crate) fn stored_label(id: &str) -> &str {
    let (place, url) = fields(id);
    place.strip_prefix(NAMED).map_or(url.split('?').next().unwrap_or(url), |name| name.trim_end_matches(SEPARATOR))
}

/// The URL of a destination, without its secrets.
pub fn url_of(endpoint: &Endpoint) -> &str {
    fields(&endpoint.id).1
}

/// The URLs of the queues and topics of the bus that these destinations are, or have among their members.
pub fn holders_behind(endpoints: &[Arc<Endpoint>]) -> Vec<String> {
    let behind = |to: &Arc<Endpoint>| match url_of(to) {
        url if url.starts_with("queue:") || url.starts_with("topic:") => vec![url.to_owned()],
        _ => holders_behind(&to.channel.members()),
    };
    endpoints.iter().flat_map(behind).collect()
}

/// One service of the configuration.
pub struct Listing {
    pub service: Arc<Service>,
    /// Every destination that it can send to.
    pub endpoints: Vec<Arc<Endpoint>>,
    /// Those that belong to its entrances on brokers.
    pub entrances: Vec<Arc<Endpoint>>,
    /// By operation; the service's own has the empty name.
    pub policies: HashMap<String, Arc<Policy>>,
}

/// The destinations of each procedure's tasks, by the `procedure:NAME` that its queues have for a service.
pub type Performers = HashMap<Arc<str>, Vec<Arc<Endpoint>>>;

#[derive(Default)]
pub struct Directory {
    services: HashMap<Arc<str>, Listing>,
    named: Vec<Arc<Endpoint>>,
    holders: HashMap<Arc<str>, Arc<Holder>>,
    pub(crate) collectors: Vec<Arc<Collector>>,
    pub(crate) performers: Performers,
    pub(crate) placements: Placements,
    pub(crate) conductor: Option<Arc<dyn crate::Conductor>>,
    /// For the backlog of a service that no longer has `reliability`.
    plain: Arc<Policy>,
}

/// What a queue's messages are sent with.
#[derive(Clone)]
pub(crate) struct Route {
    /// The name of the service, or of the topic.
    pub owner: Arc<str>,
    /// What operators call the destination.
    pub label: Arc<str>,
    service: Option<Arc<Service>>,
    pub endpoint: Arc<Endpoint>,
    /// The path and query that a subscriber chose.
    pub target: Option<Arc<str>>,
    pub policy: Arc<Policy>,
    pub obeys_breaker: bool,
    /// The service that takes its messages over, in place of answering them.
    pub heir: Option<Arc<str>>,
}

impl Directory {
    pub fn new(services: Vec<Listing>, named: Vec<Arc<Endpoint>>, holders: Vec<Arc<Holder>>) -> Self {
        let holders = holders.into_iter().map(|holder| (holder.name.clone(), holder)).collect();
        let services = services.into_iter().map(|listing| (listing.service.name.clone(), listing)).collect();
        Self { services, named, holders, ..Self::default() }
    }

    pub fn with_collectors(self, collectors: Vec<Arc<Collector>>) -> Self {
        Self { collectors, ..self }
    }

    pub fn with_procedures(self, conductor: Arc<dyn crate::Conductor>, performers: Performers) -> Self {
        Self { conductor: Some(conductor), performers, ..self }
    }

    pub fn needs_store(&self) -> bool {
        self.services.values().flat_map(|listing| listing.policies.values()).any(|policy| policy.needs_store())
    }

    pub(crate) fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.services.values()
    }

    pub(crate) fn listing(&self, service: &str) -> Option<&Listing> {
        self.services.get(service)
    }

    pub(crate) fn holders(&self) -> impl Iterator<Item = &Arc<Holder>> {
        self.holders.values()
    }

    pub(crate) fn holder(&self, name: &str) -> Option<&Arc<Holder>> {
        self.holders.get(name)
    }

    /// Whether a queue's messages wait for consumers rather than for a worker.
    pub(crate) fn is_pulled(&self, queue: &QueueName) -> bool {
        self.puller(queue).is_some()
    }

    pub(crate) fn puller(&self, queue: &QueueName) -> Option<Arc<Subscriber>> {
        self.holder(&queue.service)?.subscriber_of(queue).filter(|subscriber| matches!(subscriber.way, Way::Pull))
    }

    pub(crate) fn service(&self, name: &str) -> Option<&Arc<Service>> {
        self.services.get(name).map(|listing| &listing.service)
    }

    pub(crate) fn policy(&self, service: &str, operation: &str) -> &Arc<Policy> {
        // Callbacks and reports are not bound by the service's `rate` or `schedule`.
        let listing = self.services.get(service).filter(|_| !is_own(operation));
        let policies = listing.map(|listing| &listing.policies);
        policies
            .and_then(|policies| policies.get(operation).or(policies.get("")))
            .or(self.holder(service).map(|holder| &holder.policy))
            .unwrap_or(&self.plain)
    }

    /// Whether a queue is the service's own, or belongs to a queue or topic that it sends to.
    pub(crate) fn feeds(&self, service: &str, queue: &QueueName) -> bool {
        let sends_to = |listing: &Listing| holders_behind(&listing.endpoints).iter().any(|url| **url == *queue.service);
        *queue.service == *service || (Holder::owns(&queue.service) && self.services.get(service).is_some_and(sends_to))
    }

    /// The destinations that an operator may move a service's messages to.
    pub(crate) fn endpoints(&self, service: &str) -> impl Iterator<Item = &Arc<Endpoint>> {
        self.own_endpoints(service).iter().chain(&self.named)
    }

    fn own_endpoints(&self, service: &str) -> &[Arc<Endpoint>] {
        let listed = self.services.get(service).map(|listing| &listing.endpoints);
        listed.or(self.performers.get(service)).map_or(&[], Vec::as_slice)
    }

    /// `None` if the service is gone, or it is not plain which of its destinations is meant.
    pub(crate) fn route(&self, queue: &QueueName) -> Option<Route> {
        let (owner, policy) = (queue.service.clone(), self.policy(&queue.service, &queue.operation).clone());
        if let Some(holder) = self.holder(&owner) {
            let Way::Push(endpoint, target) = &holder.subscriber_of(queue)?.way else { return None };
            let (endpoint, target, label) = (endpoint.clone(), target.clone(), Holder::label(queue).into());
            // Subscriptions share an endpoint, and one that is away must not stop the others. Where a dead letter
            // holds its subscriber, an outage cannot burn through a backlog anyway.
            let obeys_breaker = target.is_none() || !policy.order.as_ref().is_some_and(|order| order.holds);
            let heir = self.heir(&owner, &endpoint);
            return Some(Route { owner, label, service: None, endpoint, target, policy, obeys_breaker, heir });
        }
        // An instance outlasts its procedure, and can still reach the named destinations.
        let listing = if is_procedure(&owner) { None } else { Some(self.services.get(&owner)?) };
        let (place, url) = fields(&queue.destination);
        let all = || self.endpoints(&queue.service).chain(listing.iter().flat_map(|listing| &listing.entrances));
        let corrected = || {
            let mut candidates = all().filter(|endpoint| fields(&endpoint.id).0 == place);
            candidates.next().filter(|first| candidates.all(|other| other.id == first.id))
        };
        let at_url = || self.own_endpoints(&owner).iter().filter(|endpoint| url_of(endpoint) == url);
        // A slot that has another URL may have been given to another back end, so the URL counts for more.
        let kept = || at_url().find(|endpoint| takes_requests(place) && takes_requests(&endpoint.id));
        let moved = || at_url().next().filter(|_| !place.starts_with(REPLY));
        let station = self.placements.stations.find(&queue.destination);
        let exact = station.or_else(|| all().find(|endpoint| endpoint.id == queue.destination));
        // A caller chose a callback's address, so only the very entry that allowed it will do.
        let endpoint =
            if place.starts_with(CALLBACK) { exact } else { exact.or_else(kept).or_else(corrected).or_else(moved) }?;
        let (label, service) = (endpoint.name.as_str().into(), listing.map(|listing| listing.service.clone()));
        let (heir, obeys_breaker) = (self.heir(&owner, endpoint), station.is_none());
        Some(Route { owner, label, service, endpoint: endpoint.clone(), target: None, policy, obeys_breaker, heir })
    }

    /// What operators call a queue's destination: its name now, or what it was when the messages were stored.
    pub(crate) fn label(&self, queue: &QueueName) -> String {
        if Holder::owns(&queue.service) {
            return Holder::label(queue).to_owned();
        }
        self.route(queue).map_or(stored_label(&queue.destination).to_owned(), |route| route.endpoint.name.clone())
    }
}

impl Route {
    pub fn circuit(&self) -> Circuit {
        if self.obeys_breaker { self.endpoint.breaker.circuit() } else { Circuit::Closed }
    }

    /// By the configuration of today. A callback or a report is not the service's to vouch for.
    pub fn is_idempotent(&self, entry: &Entry) -> bool {
        let service = self.service.as_ref().filter(|_| !is_own(&entry.operation));
        self.endpoint.idempotent
            || self.heir.is_some()
            || service.is_some_and(|service| service.operations.plan(Some(&entry.operation)).idempotent)
    }
}
