//! What a pattern is held against: the part of the topology around one service, as XML. docs/refining.md describes it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value};
use wsmb_pipeline::{Endpoint, Plan};
use wsmb_xml::{Document, Limits, escape_attribute, escape_text, is_xml_char};

use super::files::{Files, Spot};
use crate::Served;
use crate::topology::Survey;
use crate::topology::{Step, choices, endpoints_of, redirects, steps_at, steps_of, url_if_named};

/// A service, and one of its plans: an operation's own, or with no name the service's.
type PlanOf<'s> = (&'s Served, &'s str, &'s Plan);

pub(super) struct Graph<'s> {
    survey: &'s Survey,
    pub files: Files<'s>,
    /// The plans that requests can meet, by service.
    plans: HashMap<&'s str, Vec<PlanOf<'s>>>,
    /// The plans that send to it, by service.
    senders: HashMap<&'s str, Vec<PlanOf<'s>>>,
}

pub(super) struct Subgraph {
    pub document: Document,
    /// By the attribute `site`.
    pub sites: Vec<Site>,
}

/// Where something that a pattern can change is written.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Site {
    Service(Spot),
    Operation { own: Spot, service: Spot },
    Destination(Vec<Spot>),
}

struct Writer<'g, 's> {
    graph: &'g Graph<'s>,
    service: Spot,
    sites: HashMap<Site, usize>,
    /// The contract's operations, by the name of their plan: each name, whether it is encoded, and whether one-way.
    bound: HashMap<&'s str, BTreeSet<(&'s str, bool, bool)>>,
}

impl<'s> Graph<'s> {
    pub fn new(survey: &'s Survey) -> Self {
        let (mut plans, mut senders) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for served in &survey.bus.served {
            let operations = &served.service.operations;
            let mut own: Vec<_> = operations.own_plans().map(|(name, plan)| (served, name, plan)).collect();
            own.sort_unstable_by_key(|(_, name, _)| *name);
            if own.is_empty() || own.len() < operations.names().count() {
                own.insert(0, (served, "", operations.default_plan()));
            }
            for plan in &own {
                next_services(*plan).into_iter().for_each(|name| senders.entry(name).or_default().push(*plan));
            }
            plans.insert(&*served.service.name, own);
        }
        let senders = senders.into_iter().filter_map(|(name, all)| Some((*plans.get_key_value(&*name)?.0, all)));
        Self { survey, files: Files::new(&survey.notes.texts), senders: senders.collect(), plans }
    }

    /// With an `operation`, it has only that one's plan. `None` for a service that no file has.
    pub fn around(&self, served: &'s Served, operation: Option<&str>) -> Option<Subgraph> {
        let name = &*served.service.name;
        let service = self.files.named("services", name)?;
        let (operations, mut bound) = (&served.service.operations, HashMap::<_, BTreeSet<_>>::new());
        for own in served.service.admission.contract.iter().flat_map(|contract| contract.operations()) {
            let name = own.name.as_str();
            let is_usual =
                operation != Some(name) && std::ptr::eq(operations.plan(Some(name)), operations.default_plan());
            bound.entry(if is_usual { "" } else { name }).or_default().insert((
                name,
                own.encoded,
                own.output.is_none(),
            ));
        }
        let mut writer = Writer { graph: self, service: service.clone(), sites: HashMap::new(), bound };
        let mut content = written(self.files.value(&service), &Map::new()) + &entrances(served);
        let senders = |(sender, ..): PlanOf<'s>| self.senders.get(&*sender.service.name).cloned().unwrap_or_default();
        content += &outlines("upstream", self.senders.get(name).cloned().unwrap_or_default(), senders);
        match operation {
            Some(name) => content += &writer.plan((served, name, served.service.operations.plan(Some(name)))),
            None => content.extend(self.plans[name].iter().map(|plan| writer.plan(*plan))),
        }
        let asides = self.survey.notes.asides.get(&format!("service:{name}")).into_iter().flatten();
        let asides = asides.filter(|aside| operation.is_none_or(|name| ["", name].contains(&&*aside.operation)));
        content.extend(asides.map(|aside| writer.destination(&aside.endpoint, ("for", &aside.purpose), false)));

        let admission = &served.service.admission;
        let attributes = [
            ("name", name),
            ("site", &writer.site(Site::Service(service))),
            ("contract", flag(admission.contract.is_some())),
            ("callers", flag(admission.gate.is_some())),
        ];
        let limits = Limits { depth: 1000, ..Limits::default() };
        let document = Document::parse(element("service", &attributes, &content).into(), limits).ok()?;
        let mut sites: Vec<_> = writer.sites.into_iter().collect();
        sites.sort_unstable_by_key(|(_, index)| *index);
        Some(Subgraph { document, sites: sites.into_iter().map(|(site, _)| site).collect() })
    }

    fn next_plans(&self, plan: PlanOf<'_>) -> Vec<PlanOf<'s>> {
        next_services(plan).iter().flat_map(|name| self.plans.get(name.as_str())).flatten().copied().collect()
    }
}

impl<'s> Writer<'_, 's> {
    fn site(&mut self, site: Site) -> String {
        let next = self.sites.len();
        self.sites.entry(site).or_insert(next).to_string()
    }

    fn plan(&mut self, plan @ (served, operation, own): PlanOf<'_>) -> String {
        let (graph, service, operations) = (self.graph, self.service.clone(), &served.service.operations);
        let spot = service.below("operations").below(operation);
        let own_keys = graph.files.value(&spot).and_then(Value::as_object).cloned().unwrap_or_default();
        let mut content = written(graph.files.value(&service), &own_keys);

        for &(name, encoded, one_way) in self.bound.get(operation).into_iter().flatten() {
            let attributes = [("name", name), ("encoded", flag(encoded)), ("one_way", flag(one_way))];
            content += &element("operation", &attributes, "");
        }
        content += &steps(&steps_of(&served.service, own));
        for (when, targets) in redirects(served).into_iter().chain(choices(own)) {
            let when = ("when", when.as_deref().unwrap_or(""));
            content.extend(endpoints_of(targets).map(|endpoint| self.destination(endpoint, when, false)));
        }
        // A placed service takes messages over from any queue, so what lies behind it is its own affair.
        let onward = |plan @ (.., own): PlanOf<'s>| if is_placed(own) { Vec::new() } else { graph.next_plans(plan) };
        content += &outlines("downstream", graph.next_plans(plan), onward);

        let (name, site) = match operation {
            "" if operations.own_plans().next().is_none() => ("every operation", Site::Service(service)),
            "" => ("other operations", Site::Service(service)),
            _ => (operation, Site::Operation { own: spot, service }),
        };
        let attributes = [
            ("name", name),
            ("site", &self.site(site)),
            ("queued", flag(has_queue(own) || (served.paths.is_empty() && !served.queues.is_empty()))),
            ("idempotent", flag(own.idempotent)),
        ];
        element("plan", &attributes, &content)
    }

    fn destination(&mut self, endpoint: &Arc<Endpoint>, role: (&str, &str), is_member: bool) -> String {
        let (Graph { files, survey, .. }, url) = (self.graph, url_if_named(endpoint));
        let scheme = url.unwrap_or(&endpoint.name).split([':', '(']).next().unwrap_or("").to_ascii_lowercase();
        let scheme = if ["https", "amqps"].contains(&&*scheme) { &scheme[..4] } else { &scheme };
        let spots = match (url, survey.notes.place_of(endpoint)) {
            (Some(_), _) => files.named("destinations", &endpoint.name).into_iter().collect(),
            (None, Some(place)) => files.at(place, &self.service),
            // The contract's address, in a service that has no `to` yet.
            (None, None) if scheme == "http" && !is_member => vec![self.service.below("to")],
            (None, None) => Vec::new(),
        };
        let keys = match spots.first().and_then(|spot| files.value(spot)) {
            Some(url @ Value::String(_)) => Some(Value::from_iter([("url", url.clone())])),
            other => other.cloned(),
        };
        let mut content = written(keys.as_ref(), &Map::new()) + &steps(&steps_at(endpoint));
        content.extend(endpoint.channel.members().iter().map(|member| self.destination(member, ("", ""), true)));
        let site = if spots.is_empty() { String::new() } else { self.site(Site::Destination(spots)) };
        let attributes = [
            ("name", &*survey.notes.shown(&endpoint.name)),
            ("scheme", scheme),
            ("site", &site),
            ("idempotent", flag(endpoint.idempotent)),
            role,
        ];
        element("destination", &attributes, &content)
    }
}

fn has_queue(plan: &Plan) -> bool {
    plan.dispatch.keys().contains(&"queue") || is_placed(plan)
}

fn is_placed(plan: &Plan) -> bool {
    plan.dispatch.keys().contains(&"place")
}

/// The services on its path: those that it sends to, also by way of a pool or a procedure's tasks.
fn next_services((served, _, plan): PlanOf<'_>) -> BTreeSet<String> {
    let all = redirects(served).into_iter().chain(choices(plan));
    let mut pending: Vec<_> = all.flat_map(|(_, targets)| endpoints_of(targets)).cloned().collect();
    let mut names = BTreeSet::new();
    while let Some(endpoint) = pending.pop() {
        let url = url_if_named(&endpoint).unwrap_or(&endpoint.name);
        names.extend(url.strip_prefix("service:").map(str::to_owned));
        if url.starts_with("pool(") || url.starts_with("procedure:") {
            pending.extend(endpoint.channel.members());
        }
    }
    names
}

/// The plans that `next` leads to, however far. Of those that look alike, one stands for all.
fn outlines<'s>(tag: &str, mut pending: Vec<PlanOf<'s>>, next: impl Fn(PlanOf<'s>) -> Vec<PlanOf<'s>>) -> String {
    let (mut seen, mut looks, mut xml) = (HashSet::new(), HashSet::new(), String::new());
    pending.reverse();
    while let Some(plan @ (served, _, own)) = pending.pop() {
        if !seen.insert(std::ptr::from_ref(own)) {
            continue;
        }
        pending.extend(next(plan));
        let collects = own.request.iter().any(|(name, _)| name == "aggregate");
        let is_guarded = served.service.admission.gate.is_some();
        let look = [has_queue(own) || collects, is_placed(own), !served.queues.is_empty(), is_guarded];
        if looks.insert(look) {
            let flags = ["queued", "placed", "consumes", "callers"].into_iter().zip(look.map(flag));
            xml += &element(tag, &flags.chain([("name", &*served.service.name)]).collect::<Vec<_>>(), "");
        }
    }
    xml
}

fn entrances(served: &Served) -> String {
    let all = served.paths.iter().map(|path| ("http", path)).chain(served.queues.iter().map(|url| ("amqp", url)));
    all.map(|(scheme, name)| element("entrance", &[("name", name), ("scheme", scheme)], "")).collect()
}

fn steps(steps: &[Step]) -> String {
    let each = steps.iter().map(|step| {
        let attributes = [
            ("name", step.kind()),
            ("stage", step.stage),
            ("detail", step.detail.as_deref().unwrap_or("")),
            ("splits", flag(step.habits.splits)),
            ("answers", flag(step.habits.answers)),
            ("listens", flag(step.habits.listens)),
        ];
        element("step", &attributes, "")
    });
    each.collect()
}

/// The keys of a map, with an operation's `own` in place of them.
fn written(keys: Option<&Value>, own: &Map<String, Value>) -> String {
    let inherited = keys.and_then(Value::as_object).into_iter().flatten();
    let inherited = inherited.filter(|(key, _)| *key != "operations" && !own.contains_key(*key));
    let all = inherited.map(|entry| key(entry, false)).chain(own.iter().map(|entry| key(entry, true)));
    element("written", &[], &all.collect::<String>())
}

fn key((name, value): (&String, &Value), is_own: bool) -> String {
    let fits = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    let content = match value {
        _ if !fits => return String::new(),
        Value::Array(items) => return items.iter().map(|item| key((name, item), is_own)).collect(),
        Value::Object(entries) => entries.iter().map(|entry| key(entry, false)).collect(),
        other => escape_text(&fit(other.as_str().unwrap_or(""))).into_owned(),
    };
    element(name, &[("own", flag(is_own))], &content)
}

/// An attribute that is empty is left out.
fn element(tag: &str, attributes: &[(&str, &str)], content: &str) -> String {
    let given = attributes.iter().filter(|(_, value)| !value.is_empty());
    let given: String = given.map(|(name, value)| format!(" {name}=\"{}\"", escape_attribute(&fit(value)))).collect();
    format!("<{tag}{given}>{content}</{tag}>")
}

fn fit(text: &str) -> String {
    text.replace(|c| !is_xml_char(c), " ")
}

fn flag(is_set: bool) -> &'static str {
    if is_set { "true" } else { "" }
}
