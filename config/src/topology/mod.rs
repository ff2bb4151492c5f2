//! The bus as a graph of entrances, services and destinations: plain data, without credentials.

mod graph;
pub mod refine;
pub(crate) mod survey;

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use wsmb_pipeline::{Endpoint, Habits, Plan, Service, Stage, Steps, Target};
use wsmb_reliability::url_of;

use crate::{Bus, Served};
pub use graph::Notation;
pub use survey::Survey;

#[derive(Debug, Default, Serialize)]
pub struct Topology {
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    #[serde(skip)]
    drawn: HashSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Node {
    /// The kind and the name.
    pub id: String,
    pub kind: Kind,
    /// For a service or a destination, its label in metrics.
    pub name: String,
    /// The URL of a destination that has a name of its own.
    pub url: Option<String>,
    pub lanes: Vec<Lane>,
    /// What else `wsmb graph` says of it.
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// The one that it is a part of.
    #[serde(skip)]
    pub procedure: Option<String>,
}

impl Node {
    fn new(kind: Kind, name: &str) -> Self {
        let (id, name) = (kind.id(name), name.to_owned());
        Self { id, kind, name, url: None, lanes: Vec::new(), remarks: Vec::new(), procedure: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Entrance,
    Service,
    Destination,
    /// A step of a procedure. Only `wsmb graph` has it, and the next.
    Task,
    /// Where the ways of a procedure start, part, meet or end.
    Junction,
}

/// The steps that a message meets within a node, in their order.
#[derive(Debug, Serialize)]
pub struct Lane {
    /// Empty for all that no other lane names.
    pub operations: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Debug, Serialize)]
pub struct Step {
    /// The key of the list that it stands in, or `reliability`.
    pub stage: &'static str,
    pub name: String,
    pub detail: Option<String>,
    #[serde(skip)]
    pub habits: Habits,
}

impl Step {
    /// Its name, without the number that tells it from another of its kind.
    pub fn kind(&self) -> &str {
        kind_of(&self.name)
    }
}

impl PartialEq for Step {
    fn eq(&self, other: &Self) -> bool {
        (self.stage, &self.name, &self.detail) == (other.stage, &other.name, &other.detail)
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from: String,
    pub to: String,
    /// A route's test, or the trigger that redirects.
    pub when: Option<String>,
    /// Those that alone go this way, if it is not the service's own.
    pub operations: Vec<String>,
}

impl Edge {
    pub(crate) fn plain(from: &str, to: &str) -> Self {
        Self { from: from.to_owned(), to: to.to_owned(), when: None, operations: Vec::new() }
    }
}

/// A node that a plan leads to, and on which condition.
type Way = (String, Option<String>);

impl Topology {
    pub fn of(bus: &Bus) -> Self {
        let mut topology = Self::default();
        bus.served.iter().for_each(|served| topology.add_service(served));
        topology
    }

    fn add_service(&mut self, served: &Served) {
        let (service, from) = (&served.service, Kind::Service.id(&served.service.name));
        for address in served.paths.iter().chain(&served.queues) {
            let entrance = Kind::Entrance.id(address);
            self.add_node(Kind::Entrance, address, None, Vec::new());
            self.edges.push(Edge::plain(&entrance, &from));
        }
        let usual = service.operations.default_plan();
        let mut lanes = vec![Lane { operations: Vec::new(), steps: steps_of(service, usual) }];
        let mut ways = self.ways(redirects(served));
        ways.extend(self.ways(choices(usual)));
        let mut ways: Vec<(Way, Vec<String>)> = ways.into_iter().map(|way| (way, Vec::new())).collect();
        let mut own: Vec<_> = service.operations.own_plans().collect();
        own.sort_unstable_by_key(|(operation, _)| *operation);
        for (operation, plan) in own {
            let steps = steps_of(service, plan);
            match lanes.iter().position(|lane| lane.steps == steps) {
                Some(0) => {}
                Some(index) => lanes[index].operations.push(operation.to_owned()),
                None => lanes.push(Lane { operations: vec![operation.to_owned()], steps }),
            }
            for way in self.ways(choices(plan)) {
                match ways.iter_mut().find(|(known, _)| *known == way) {
                    Some((_, operations)) if operations.is_empty() => {}
                    Some((_, operations)) => operations.push(operation.to_owned()),
                    None => ways.push((way, vec![operation.to_owned()])),
                }
            }
        }
        // The way that is left for all else is read last.
        ways.sort_by_key(|((_, when), operations)| when.is_none() && operations.is_empty());
        self.add_node(Kind::Service, &service.name, None, lanes);
        let edges = ways.into_iter().map(|((to, when), operations)| Edge { from: from.clone(), to, when, operations });
        self.edges.extend(edges);
    }

    fn ways(&mut self, choices: Vec<Choice<'_>>) -> Vec<Way> {
        let mut ways = Vec::new();
        for (when, targets) in choices {
            let mut seen = HashSet::new();
            let ids = endpoints_of(targets).map(|endpoint| self.add_destination(endpoint));
            ways.extend(ids.filter(|id| seen.insert(id.clone())).map(|id| (id, when.clone())));
        }
        ways
    }

    /// Gives the id of its node, which for a plain `service:NAME` is that service's.
    pub(crate) fn add_destination(&mut self, endpoint: &Arc<Endpoint>) -> String {
        let steps = steps_at(endpoint);
        let service = url_of(endpoint).strip_prefix("service:").map(|name| Kind::Service.id(name));
        let url = url_if_named(endpoint);
        if let Some(service) = service.as_ref().filter(|_| url.is_none() && steps.is_empty()) {
            return service.clone();
        }
        let lanes = if steps.is_empty() { Vec::new() } else { vec![Lane { operations: Vec::new(), steps }] };
        let from = Kind::Destination.id(&endpoint.name);
        if self.add_node(Kind::Destination, &endpoint.name, url, lanes) {
            let members: Vec<_> = endpoint.channel.members().iter().map(|own| self.add_destination(own)).collect();
            self.edges.extend(members.iter().chain(&service).map(|to| Edge::plain(&from, to)));
        }
        from
    }

    /// Says whether it is new.
    pub(crate) fn add_node(&mut self, kind: Kind, name: &str, url: Option<&str>, lanes: Vec<Lane>) -> bool {
        let is_new = self.drawn.insert(kind.id(name));
        self.nodes.extend(is_new.then(|| Node { url: url.map(str::to_owned), lanes, ..Node::new(kind, name) }));
        is_new
    }
}

impl Kind {
    pub fn id(self, name: &str) -> String {
        format!("{}:{name}", ["entrance", "service", "destination", "task", "junction"][self as usize])
    }
}

/// Destinations, and the condition on which they get a request.
pub(crate) type Choice<'b> = (Option<String>, &'b [Target]);

pub(crate) fn redirects(served: &Served) -> Vec<Choice<'_>> {
    served.triggers.iter().map(|own| (Some(format!("the trigger {} fires", own.name())), own.redirects_to())).collect()
}

/// In the order in which they are tried.
pub(crate) fn choices(plan: &Plan) -> Vec<Choice<'_>> {
    let mut choices = Vec::new();
    for (name, step) in plan.request.iter() {
        let switch = step.detail().filter(|detail| detail.starts_with("detour ")).map(|own| format!("{own} is on"));
        for (test, to) in step.branches() {
            let script = (kind_of(name) == "script").then(|| "the script chooses it".to_owned());
            let conditions = [switch.clone(), script, test.as_ref().map(|test| test.shown().to_owned())];
            let when = conditions.into_iter().flatten().reduce(|all, next| format!("{all} and {next}"));
            let is_last = when.is_none();
            choices.push((when, &**to));
            // Nothing is left for a later route, or for `to`.
            if is_last {
                return choices;
            }
        }
    }
    choices.push((None, plan.to.as_deref().unwrap_or_default()));
    choices
}

pub(crate) fn endpoints_of(targets: &[Target]) -> impl Iterator<Item = &Arc<Endpoint>> {
    targets.iter().flat_map(|target| match target {
        Target::Fixed(endpoint) => vec![endpoint],
        Target::ByPort(ports) => ports.iter().flatten().collect(),
    })
}

/// The URL of an entry of `destinations`, without credentials.
pub(crate) fn url_if_named(endpoint: &Endpoint) -> Option<&str> {
    endpoint.description.strip_prefix(&format!("{} (", endpoint.name))?.strip_suffix(')')
}

fn kind_of(step: &str) -> &str {
    step.split('#').next().unwrap_or(step)
}

pub(crate) fn steps_at(endpoint: &Endpoint) -> Vec<Step> {
    listed(Stage::DestinationSend, &endpoint.on_send)
        .chain(listed(Stage::DestinationReceive, &endpoint.on_receive))
        .collect()
}

pub(crate) fn steps_of(service: &Service, plan: &Plan) -> Vec<Step> {
    let stored = plan.dispatch.keys().into_iter();
    listed(Stage::ServiceReceive, &service.on_receive)
        .chain(listed(Stage::Request, &plan.request))
        .chain(stored.map(|key| Step {
            stage: "reliability",
            name: key.to_owned(),
            detail: None,
            habits: Habits::default(),
        }))
        .chain(listed(Stage::Response, &plan.response))
        .chain(listed(Stage::ServiceSend, &service.on_send))
        .collect()
}

fn listed(stage: Stage, steps: &Steps) -> impl Iterator<Item = Step> {
    steps.iter().map(move |(name, step)| Step {
        stage: stage.key(),
        name: name.to_owned(),
        detail: step.detail().map(str::to_owned),
        habits: step.habits(),
    })
}
