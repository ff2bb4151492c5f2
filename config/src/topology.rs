//! The bus as a graph of entrances, services and destinations: plain data, without credentials.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use wsmb_pipeline::{Endpoint, Plan, Service, Stage, Steps, Target};
use wsmb_reliability::url_of;

use crate::{Bus, Served};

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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Entrance,
    Service,
    Destination,
}

/// The steps that a message meets within a node, in their order.
#[derive(Debug, Serialize)]
pub struct Lane {
    /// Empty for all that no other lane names.
    pub operations: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Step {
    /// The key of the list that it stands in, or `reliability`.
    pub stage: &'static str,
    pub name: String,
    pub detail: Option<String>,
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
            self.edges.push(Edge { from: entrance, to: from.clone(), when: None, operations: Vec::new() });
        }
        let usual = service.operations.default_plan();
        let mut lanes = vec![Lane { operations: Vec::new(), steps: steps_of(service, usual) }];
        let mut ways = Vec::new();
        for trigger in &served.triggers {
            let when = format!("the trigger {} fires", trigger.name());
            ways.extend(self.add_targets(trigger.redirects_to(), Some(&when)));
        }
        ways.extend(self.ways(usual));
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
            for way in self.ways(plan) {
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

    fn ways(&mut self, plan: &Plan) -> Vec<Way> {
        let mut ways = Vec::new();
        for (when, to) in plan.request.iter().flat_map(|(_, step)| step.branches()) {
            ways.extend(self.add_targets(to, when.as_ref().map(|when| when.shown())));
            // Nothing is left for a later route, or for `to`.
            if when.is_none() {
                return ways;
            }
        }
        ways.extend(self.add_targets(plan.to.as_deref().unwrap_or_default(), None));
        ways
    }

    fn add_targets(&mut self, targets: &[Target], when: Option<&str>) -> Vec<Way> {
        let endpoints = targets.iter().flat_map(|target| match target {
            Target::Fixed(endpoint) => vec![endpoint],
            Target::ByPort(ports) => ports.iter().flatten().collect(),
        });
        let mut seen = HashSet::new();
        let ids = endpoints.map(|endpoint| self.add_destination(endpoint)).filter(|id| seen.insert(id.clone()));
        ids.map(|id| (id, when.map(str::to_owned))).collect()
    }

    /// Gives the id of its node, which for a plain `service:NAME` is that service's.
    fn add_destination(&mut self, endpoint: &Arc<Endpoint>) -> String {
        let steps: Vec<_> = listed(Stage::DestinationSend, &endpoint.on_send)
            .chain(listed(Stage::DestinationReceive, &endpoint.on_receive))
            .collect();
        let service = url_of(endpoint).strip_prefix("service:").map(|name| Kind::Service.id(name));
        let url = endpoint.description.strip_prefix(&format!("{} (", endpoint.name));
        if let Some(service) = service.as_ref().filter(|_| url.is_none() && steps.is_empty()) {
            return service.clone();
        }
        let lanes = if steps.is_empty() { Vec::new() } else { vec![Lane { operations: Vec::new(), steps }] };
        let from = Kind::Destination.id(&endpoint.name);
        if self.add_node(Kind::Destination, &endpoint.name, url.and_then(|url| url.strip_suffix(')')), lanes) {
            let members: Vec<_> = endpoint.channel.members().iter().map(|own| self.add_destination(own)).collect();
            let edge = |to| Edge { from: from.clone(), to, when: None, operations: Vec::new() };
            self.edges.extend(members.into_iter().chain(service).map(edge));
        }
        from
    }

    /// Says whether it is new.
    fn add_node(&mut self, kind: Kind, name: &str, url: Option<&str>, lanes: Vec<Lane>) -> bool {
        let id = kind.id(name);
        let is_new = self.drawn.insert(id.clone());
        self.nodes.extend(is_new.then(|| Node { id, kind, name: name.to_owned(), url: url.map(str::to_owned), lanes }));
        is_new
    }
}

impl Kind {
    pub fn id(self, name: &str) -> String {
        format!("{}:{name}", ["entrance", "service", "destination"][self as usize])
    }
}

fn steps_of(service: &Service, plan: &Plan) -> Vec<Step> {
    let stored = plan.dispatch.keys().into_iter();
    listed(Stage::ServiceReceive, &service.on_receive)
        .chain(listed(Stage::Request, &plan.request))
        .chain(stored.map(|key| Step { stage: "reliability", name: key.to_owned(), detail: None }))
        .chain(listed(Stage::Response, &plan.response))
        .chain(listed(Stage::ServiceSend, &service.on_send))
        .collect()
}

fn listed(stage: Stage, steps: &Steps) -> impl Iterator<Item = Step> {
    steps.iter().map(move |(name, step)| Step {
        stage: stage.key(),
        name: name.to_owned(),
        detail: step.detail().map(str::to_owned),
    })
}
