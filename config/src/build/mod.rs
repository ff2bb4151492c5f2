//! Turning options into services, destinations and steps, and finding every mistake on the way.

mod access;
mod channel;
mod destination;
mod entrance;
mod flows;
mod held;
mod json;
mod library;
mod observe;
mod placement;
mod plan;
mod pool;
mod procedures;
mod service;
mod setup;
mod trading;
mod trigger;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use wsmb_amqp::{AmqpEntrance, Brokers};
use wsmb_handlers::{Contracts, NamedSteps, Setup, Site};
use wsmb_http::Paths;
use wsmb_pipeline::options::{Located, Map, Place, Problem};
use wsmb_pipeline::{Background, Bounds, Endpoint, Expression, Keeper, Metrics, Office, Owner, Stage, Steps};
use wsmb_registry::trade::{Registry, Type};
use wsmb_reliability::{Directory, Layer, Listing};
use wsmb_security::callers::Callers;
use wsmb_soap::wsdl::Contract;

pub(crate) use library::Library;
pub use placement::is_label;
pub use service::service_name;
pub(crate) use setup::compile;

use crate::Lasting;
use crate::bus::Served;
use crate::options::{FileOptions, ServiceOptions, StepList};
use crate::read::Findings;

pub(crate) struct Builder<'a> {
    options: &'a FileOptions,
    library: Library,
    metrics: &'a Metrics,
    bounds: &'a Arc<Bounds>,
    layer: &'a Arc<Layer>,
    observatory: &'a Arc<wsmb_observe::Observatory>,
    keeper: &'a Keeper,
    findings: &'a mut Findings,
    prefixes: BTreeMap<String, String>,
    services: HashMap<&'a str, Result<service::Built, Problem>>,
    destinations: HashMap<&'a str, Result<Arc<Endpoint>, Problem>>,
    /// What is being built, outermost first, as an operator would name it.
    building: Vec<String>,
    /// How often each key for kept state has been given out.
    keys: HashMap<String, usize>,
    /// What the steps of the service that is being built have asked for.
    notes: Notes,
    listings: Vec<Listing>,
    collectors: Vec<Arc<wsmb_reliability::Collector>>,
    callers: Arc<Callers>,
    brokers: Brokers,
    consumers: Vec<Arc<AmqpEntrance>>,
    mail: Option<Result<Arc<wsmb_mail::Server>, Problem>>,
    registry: wsmb_registry::Meters,
    background: Vec<Arc<dyn Background>>,
    /// By service.
    triggers: HashMap<String, Vec<Arc<wsmb_registry::trigger::Trigger>>>,
    trading: trading::Trading<'a>,
    proceedings: procedures::Proceedings<'a>,
    /// By URL.
    held: BTreeMap<String, held::Held>,
    /// The ids of the `service:` destinations that lead to a queue.
    before_queue: HashSet<Arc<str>>,
    /// Likewise for those that lead to a service in `guarded`.
    before_gate: HashSet<Arc<str>>,
    placing: placement::Placing,
    /// The services that list callers, or lead to one that does.
    guarded: HashSet<String>,
    detours: Vec<wsmb_handlers::Switch>,
    used_steps: HashSet<&'a str>,
    variables_set: BTreeSet<String>,
    /// Each with the type whose offers it is read of, if any.
    variables_read: Vec<(Located<String>, Option<Arc<Type>>)>,
}

pub(crate) struct Assembly {
    pub paths: Paths,
    pub consumers: Vec<Arc<AmqpEntrance>>,
    pub background: Vec<Arc<dyn Background>>,
    pub served: Vec<Served>,
    pub detours: Vec<wsmb_handlers::Switch>,
    pub registry: Arc<Registry>,
    pub procedures: Arc<wsmb_procedures::Procedures>,
    pub office: Option<Arc<dyn Office>>,
}

#[derive(Default)]
struct Notes {
    strict: bool,
    routes: bool,
    by_port: bool,
    /// The operation whose own steps are being built; empty for the service's.
    operation: String,
    endpoints: Vec<Arc<Endpoint>>,
    /// Where the steps or the `to` that are being built name a destination that leads to a queue.
    queues_below: Vec<Place>,
    leads_to_queue: bool,
    /// Its own queue is there only because it starts a procedure.
    starts_procedures: bool,
    /// It has an entrance on a broker.
    consumes: bool,
    /// It has an `aggregate`, which stores its requests.
    collects: bool,
    mirrors: bool,
    /// What it is placed by.
    label: Option<Arc<str>>,
}

impl<'a> Builder<'a> {
    pub fn new(
        options: &'a FileOptions,
        library: Library,
        Lasting { bounds, metrics, layer, observatory, keeper }: &'a Lasting,
        findings: &'a mut Findings,
    ) -> Self {
        let prefixes = options.namespaces.0.iter().map(|(prefix, namespace)| (prefix.value.clone(), namespace.clone()));
        Self {
            options,
            library,
            metrics,
            layer,
            bounds,
            observatory,
            keeper,
            listings: Vec::new(),
            collectors: Vec::new(),
            brokers: Brokers::new(metrics, wsmb_http::unusual_spellings),
            callers: Arc::default(),
            consumers: Vec::new(),
            mail: options.mail.as_ref().map(|mail| wsmb_mail::Server::new(mail).map(Arc::new)),
            registry: wsmb_registry::Meters::new(metrics),
            background: Vec::new(),
            triggers: HashMap::new(),
            trading: trading::Trading::default(),
            proceedings: procedures::Proceedings::default(),
            held: BTreeMap::new(),
            before_queue: HashSet::new(),
            before_gate: HashSet::new(),
            placing: placement::Placing::new(layer, metrics),
            guarded: HashSet::new(),
            findings,
            prefixes: prefixes.collect(),
            services: HashMap::new(),
            destinations: HashMap::new(),
            building: Vec::new(),
            keys: HashMap::new(),
            notes: Notes::default(),
            detours: Vec::new(),
            used_steps: HashSet::new(),
            variables_set: Expression::BUILT_IN.map(str::to_owned).into(),
            variables_read: Vec::new(),
        }
    }

    pub fn build(mut self) -> Assembly {
        let (options, mut paths, mut served) = (self.options, Paths::default(), Vec::new());
        self.build_callers();
        self.build_types();
        self.mail.clone().map(|server| self.note(server));
        let entered = self.findings.entered.clone();
        // What those that a case enters lead to is built on the way. Doors and triggers work without being named.
        let is_needed = |name: &str, service: &ServiceOptions| {
            entered
                .as_ref()
                .is_none_or(|all| all.contains(name) || service.door.is_some() || !service.triggers.0.is_empty())
        };
        for (name, service) in options.services.0.iter().filter(|(name, service)| is_needed(name, service)) {
            let offer = self.offer(name, service, &mut paths);
            served.extend(self.note(offer));
        }
        // What nothing uses yet is checked too, so that it is right on the day that something does.
        let is_whole = entered.is_none();
        for (name, _) in options.destinations.0.iter().filter(|_| is_whole) {
            let built = self.named_destination(name);
            self.note(built);
        }
        let (procedures, performers) = self.finish_procedures();
        let (registry, office) = self.finish_trading();
        self.check_holders();
        self.observe();
        for (name, list) in &options.steps.0 {
            if is_whole && !self.used_steps.contains(name.as_str()) {
                self.step_list(
                    list,
                    &Site {
                        place: &name.place,
                        stage: Stage::Request,
                        contract: Contracts::Unsettled,
                        serves: &|_| false,
                    },
                );
            }
        }
        for (variable, kind) in std::mem::take(&mut self.variables_read) {
            if is_whole && !self.variables_set.contains(&variable.value) && self.findings.damaged.is_empty() {
                let properties = kind.iter().flat_map(|kind| kind.variables());
                let known = properties.chain(self.variables_set.iter().map(String::as_str));
                self.findings.errors.insert(variable.place.unknown("variable", &variable, known));
            }
        }
        self.findings.warnings.extend(self.library.warnings);
        let holders = self.held.into_values().flat_map(|held| held.holder).collect();
        self.placing.confine(&mut self.background, self.layer);
        let named = self.destinations.into_values().flatten().collect();
        self.layer.set_directory(
            Directory::new(self.listings, named, holders)
                .with_collectors(self.collectors)
                .with_placements(self.placing.placements)
                .with_procedures(procedures.clone(), performers),
            self.keeper,
        );
        Assembly {
            paths,
            consumers: self.consumers,
            background: self.background,
            served,
            detours: self.detours,
            registry,
            procedures,
            office,
        }
    }

    fn note<T>(&mut self, result: Result<T, Problem>) -> Option<T> {
        self.findings.note(result)
    }

    fn optional(&mut self, source: Option<&Located<String>>) -> Option<Expression> {
        let built = self.expression(source?);
        self.note(built)
    }

    /// The entry that `name` refers to.
    fn look_up<T>(
        &mut self,
        kind: &str,
        name: &Located<String>,
        among: &'a Map<T>,
    ) -> Result<&'a (Located<String>, T), Problem> {
        among.0.iter().find(|(own, _)| own.value == name.value).ok_or_else(|| {
            if self.findings.cut_names.contains(&name.value) {
                self.findings.damaged.insert(name.place.clone());
            }
            name.place.unknown(kind, name, among.names())
        })
    }

    /// Builds something that can refer to others of its kind, refusing a circle.
    fn nested<T>(
        &mut self,
        label: String,
        place: &Place,
        build: impl FnOnce(&mut Self) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        if let Some(start) = self.building.iter().position(|outer| *outer == label) {
            return Err(
                place.problem(format!("this makes a cycle: {} -> {label}", self.building[start..].join(" -> ")))
            );
        }
        self.building.push(label);
        let built = build(self);
        self.building.pop();
        built
    }

    fn step_list(&mut self, list: &StepList, site: &Site<'_>) -> NamedSteps {
        let mut steps = NamedSteps::new();
        for step in list.iter() {
            if steps.last().is_some_and(|(name, _)| *name == "aggregate") {
                let advice =
                    "`aggregate` ends its list; to work on the whole, put this step in the `on_send` of its `to`";
                self.findings.errors.insert(step.place.problem(advice));
            }
            let built = step.build(&Site { place: &step.place, ..*site }, self);
            steps.extend(self.note(built).into_iter().flatten());
        }
        steps
    }

    fn steps(
        &mut self,
        list: &StepList,
        owner: Owner<'_>,
        stage: Stage,
        contract: Contracts<'_>,
        serves: &dyn Fn(&str) -> bool,
    ) -> Steps {
        let mut steps = self.step_list(list, &Site { place: &Place::default(), stage, contract, serves });
        if stage == Stage::Request && self.notes.mirrors {
            steps.push(("mirror", wsmb_handlers::mirror::Mirror::last_step()));
        }
        Steps::new(steps, self.metrics, owner, stage)
    }

    /// Loads the `wsdl` of a service or destination that is written at `owner`. An error says that there should be
    /// a contract, and has been noted.
    fn own_contract(&mut self, source: Option<&Located<String>>, owner: &Place) -> Result<Option<Arc<Contract>>, ()> {
        match source {
            None if self.findings.damaged.contains(owner) && self.findings.cut_names.contains("wsdl") => Err(()),
            None => Ok(None),
            Some(source) => {
                let loaded = self.library.contract(source);
                self.note(loaded).map(Some).ok_or(())
            }
        }
    }

    fn charset(&mut self, label: Option<&Located<String>>) -> Option<Arc<str>> {
        let label = label?;
        let unknown =
            || label.place.problem("unknown charset; expected a name such as utf-8, iso-8859-1 or windows-1252");
        self.note(wsmb_xml::Charset::is_known(label).then(|| label.as_str().into()).ok_or_else(unknown))
    }
}

fn as_contracts(loaded: &Result<Option<Arc<Contract>>, ()>) -> Contracts<'_> {
    match loaded {
        Ok(Some(contract)) => Contracts::One(contract),
        Ok(None) => Contracts::None,
        Err(()) => Contracts::Unsettled,
    }
}
