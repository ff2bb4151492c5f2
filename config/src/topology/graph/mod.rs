//! The topology with all that the console's map leaves out, for `wsmb graph`.

mod print;
mod procedures;

use std::collections::{HashMap, HashSet};

use url::Url;
use wsmb_http::display_url;
use wsmb_pipeline::options::nearest;

use super::Survey;
use crate::options::{FileOptions, OfferOptions, door_name};
use crate::topology::{Edge, Kind, Topology};
pub use print::Notation;

/// An offer in the configuration, or a link to those of another bus.
pub(crate) struct Offer {
    name: String,
    /// The names of the destinations that can choose it.
    traders: Vec<String>,
    url: Option<String>,
    /// The id of the node that it hands requests to.
    onward: Option<String>,
}

impl Offer {
    pub fn all_of(options: &FileOptions) -> Vec<Self> {
        let registry = &options.registry;
        let mut all = Vec::new();
        for (name, own) in &registry.offers.0 {
            let traders = registry.lineage(&own.kind).into_iter().map(|(kind, _)| format!("trader:{}", kind.value));
            all.push(Self::new(format!("offer {}", name.value), traders.collect(), own));
        }
        for (federation, market) in &registry.federations.0 {
            let door = |kind: &str| format!("offers of {}", door_name(federation, kind));
            for (name, own) in &market.offers.0 {
                let traders = registry.lineage(&own.kind).into_iter().map(|(kind, _)| door(kind)).collect();
                all.push(Self::new(format!("offer {}/{}", federation.value, name.value), traders, own));
            }
            for (name, link) in &market.links.0 {
                let is_asked = |kind: &&str| link.types.iter().any(|own| own.value == *kind);
                all.push(Self {
                    name: format!("link {}/{}", federation.value, name.value),
                    traders: registry.types_of(market).filter(is_asked).map(door).collect(),
                    url: link.to.url.as_ref().and_then(|url| without_secrets(url)),
                    onward: None,
                });
            }
        }
        all
    }

    fn new(name: String, traders: Vec<String>, own: &OfferOptions) -> Self {
        let named = own.to.as_ref().and_then(|to| to.reference().ok().flatten());
        let url = own.url.as_ref().or(own.to.as_ref().and_then(|to| to.url.as_ref()));
        let service = url.and_then(|url| url.strip_prefix("service:")).map(str::to_owned);
        let service = service.or(own.bridge.as_ref().map(|other| door_name(other, &own.kind)));
        let onward = service.map(|name| Kind::Service.id(&name)).or(named.map(|name| Kind::Destination.id(name)));
        let url = named.map(|name| name.value.clone()).or(url.and_then(|url| without_secrets(url)));
        Self { name, traders, url, onward }
    }
}

fn without_secrets(url: &str) -> Option<String> {
    Url::parse(url).ok().map(|parsed| if parsed.has_host() { display_url(&parsed) } else { url.to_owned() })
}

impl Survey {
    /// The whole bus, or with `services` what leads to those and what they lead to.
    pub fn draw(&self, services: &[String], notation: Notation) -> Result<String, String> {
        let mut topology = Topology::of(&self.bus);
        let errands = procedures::add_procedures(&mut topology, &self.bus.procedures.drawings());
        let usual = topology.edges.len();
        topology.edges.extend(errands);
        self.add_asides(&mut topology);
        let asides = usual..topology.edges.len();
        self.add_offers(&mut topology);
        join_ends(&mut topology);
        for node in topology.nodes.iter_mut().filter(|node| node.kind == Kind::Service) {
            node.remarks.extend(self.bus.layer.place_of(&node.name).map(|label| format!("on nodes labelled {label}")));
        }

        let known = || self.bus.served.iter().map(|served| &*served.service.name);
        if let Some(stray) = services.iter().find(|name| !known().any(|own| own == *name)) {
            return Err(format!("unknown service `{stray}`; {}", nearest(stray, known())));
        }
        let ids: Vec<_> = services.iter().map(|name| Kind::Service.id(name)).collect();
        let before = reach(&ids, topology.edges.iter().map(|edge| (&*edge.to, &*edge.from)));
        let behind = reach(&ids, topology.edges.iter().map(|edge| (&*edge.from, &*edge.to)));
        let is_drawn = |id: &str| ids.is_empty() || before.contains(id) || behind.contains(id);
        let nodes: Vec<_> = topology.nodes.iter().filter(|node| is_drawn(&node.id)).collect();
        let edges = topology.edges.iter().enumerate().map(|(index, edge)| (edge, asides.contains(&index)));
        Ok(notation.print(&nodes, edges, &|text| self.notes.shown(text)))
    }

    fn add_asides(&self, topology: &mut Topology) {
        let mut seen = HashSet::new();
        for (owner, asides) in &self.notes.asides {
            let from = if owner.starts_with("service:") { owner.clone() } else { Kind::Destination.id(owner) };
            for aside in asides {
                let to = topology.add_destination(&aside.endpoint);
                if seen.insert((owner, to.clone(), &aside.purpose, &aside.operation)) {
                    let operations = Vec::from_iter(Some(aside.operation.clone()).filter(|name| !name.is_empty()));
                    topology.edges.push(Edge { from: from.clone(), to, when: Some(aside.purpose.clone()), operations });
                }
            }
        }
    }

    fn add_offers(&self, topology: &mut Topology) {
        let mut traders = HashMap::<String, Vec<String>>::new();
        for node in topology.nodes.iter().filter(|node| node.kind == Kind::Destination) {
            traders.entry(node.url.clone().unwrap_or(node.name.clone())).or_default().push(node.id.clone());
        }
        for offer in &self.offers {
            let id = Kind::Destination.id(&offer.name);
            topology.add_node(Kind::Destination, &offer.name, offer.url.as_deref(), Vec::new());
            let choosers = offer.traders.iter().flat_map(|name| traders.get(name)).flatten();
            topology.edges.extend(choosers.map(|from| Edge::plain(from, &id)));
            topology.edges.extend(offer.onward.iter().map(|to| Edge::plain(&id, to)));
        }
    }
}

/// Leads a broker's queue to the entrance that reads it, and an inquiry in a federation to that one's service.
fn join_ends(topology: &mut Topology) {
    for node in topology.nodes.iter().filter(|node| node.kind == Kind::Destination) {
        let url = node.url.as_ref().unwrap_or(&node.name);
        let to = match url.strip_prefix("trader:") {
            Some(door) if door.contains('/') => Kind::Service.id(door),
            _ if url.starts_with("amqp") => Kind::Entrance.id(url),
            _ => continue,
        };
        topology.edges.push(Edge::plain(&node.id, &to));
    }
}

/// `start`, and all that the arrows lead to from there.
fn reach<'a>(start: &'a [String], arrows: impl Iterator<Item = (&'a str, &'a str)>) -> HashSet<&'a str> {
    let mut next = HashMap::<_, Vec<_>>::new();
    arrows.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(start.iter().map(String::as_str)));
    while let Some(id) = pending.pop() {
        found.insert(id);
        pending.extend(next.remove(id).unwrap_or_default());
    }
    found
}
