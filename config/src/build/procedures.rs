//! Procedures, and the queue that starting one implies.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wsmb_handlers::{Contracts, Setup};
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_pipeline::{Endpoint, Expression, Steps, Target};
use wsmb_procedures::{Performer, Procedure, Procedures};
use wsmb_registry::trade::Trader;
use wsmb_reliability::{Performers, Policy, ReliabilityOptions, Slot, url_of};
use wsmb_soap::wsdl::Contract;
use wsmb_xml::xpath::XPath;

use super::channel::Channel;
use super::plan::Policies;
use super::service::fits_name;
use super::{Builder, compile};
use crate::options::{DestinationOptions, To};

/// What has been built of the procedures so far.
#[derive(Default)]
pub(super) struct Proceedings<'a> {
    built: BTreeMap<&'a str, Result<Arc<Procedure>, Problem>>,
    /// Every trader, by the place of its URL, with the variables of messages that it reads.
    inquirers: HashMap<Place, (Arc<Trader>, Vec<String>)>,
    /// By the ids of destinations, the variables that their steps and tests read.
    consults: HashMap<Arc<str>, Vec<String>>,
    /// Those of tasks, by their procedure and their destination's id.
    traders: HashMap<(Arc<str>, Arc<str>), Arc<Trader>>,
}

impl<'a> Builder<'a> {
    /// `procedure:NAME`.
    pub(super) fn procedure_channel(
        &mut self,
        name: &Located<String>,
        options: &DestinationOptions,
    ) -> Result<Channel, Problem> {
        let procedure = self.procedure(name)?;
        let reads_reply = options.wsdl.is_some() || options.failed_when.is_some() || options.retry_when.is_some();
        if reads_reply || !options.on_receive.is_empty() {
            return Err(name
                .place
                .problem("a procedure answers later, so only its service's `response` steps see the reply"));
        }
        let leads_to_gate = procedure.endpoints.iter().any(|endpoint| self.before_gate.contains(&endpoint.id));
        Ok(Channel { leads_to_gate, ..Channel::new(procedure, format!("procedure:{}", name.value), false) })
    }

    fn procedure(&mut self, reference: &Located<String>) -> Result<Arc<Procedure>, Problem> {
        let (name, options) = self.look_up("procedure", reference, &self.options.procedures)?;
        if let Some(known) = self.proceedings.built.get(name.as_str()) {
            return known.clone();
        }
        self.nested(format!("procedure:{}", name.value), &reference.place, |builder| {
            // Its tasks' destinations are not those of the service that starts it.
            let outer = std::mem::take(&mut builder.notes);
            let built = match name.chars().all(fits_name) {
                true => Ok(Arc::new(Procedure::new(name, options, builder.layer, builder))),
                false => Err(name.place.problem("a procedure's name may hold letters, digits, `-`, `_` and `.`")),
            };
            builder.notes = outer;
            builder.proceedings.built.insert(name, built.clone());
            built
        })
    }

    /// Builds those that nothing names yet too.
    pub(super) fn finish_procedures(&mut self) -> (Arc<Procedures>, Performers) {
        let (mut all, mut performers) = (Vec::new(), Performers::new());
        for (name, _) in &self.options.procedures.0 {
            let built = self.procedure(name);
            if let Some(procedure) = self.note(built) {
                performers.insert(format!("procedure:{}", name.value).into(), procedure.endpoints.clone());
                all.push(procedure);
            }
        }
        let read = self.read_since(0).into_iter().collect();
        (Arc::new(Procedures::new(all, std::mem::take(&mut self.proceedings.traders), read, self.metrics)), performers)
    }

    /// `read` is how many variables had been read by then.
    fn read_since(&self, read: usize) -> Vec<String> {
        self.variables_read[read..].iter().map(|(name, _)| name.value.clone()).collect()
    }

    pub(super) fn note_consults(&mut self, id: &Arc<str>, read: usize) {
        self.proceedings.consults.insert(id.clone(), self.read_since(read));
    }

    fn consults(&self, endpoint: &Endpoint) -> Vec<String> {
        let members = if url_of(endpoint).starts_with("pool(") { endpoint.channel.members() } else { Vec::new() };
        let own = self.proceedings.consults.get(&endpoint.id).into_iter().flatten().cloned();
        own.chain(members.iter().flat_map(|member| self.consults(member))).collect()
    }

    pub(super) fn note_trader(&mut self, options: &DestinationOptions, trader: &Arc<Trader>, read: usize) {
        let reads = self.read_since(read);
        self.proceedings.inquirers.extend(options.url.as_ref().map(|url| (url.place.clone(), (trader.clone(), reads))));
    }

    /// Gives an operation a queue if it can start a procedure, and takes away one that it would only inherit for that.
    /// The service's own has the empty name.
    pub(super) fn queue_for_procedures(
        &mut self,
        (scope, written): (&str, Option<&ReliabilityOptions<To>>),
        (request, to): (&Steps, Option<&[Target]>),
        policies: &mut Policies,
    ) {
        fn starts(endpoint: &Arc<Endpoint>) -> bool {
            let url = url_of(endpoint);
            url.starts_with("procedure:") || (url.starts_with("pool(") && endpoint.channel.members().iter().any(starts))
        }
        // These two hand no outcome of their destinations to the caller.
        let routes = request.iter().filter(|(name, _)| !matches!(*name, "scatter" | "aggregate"));
        let routed = routes.flat_map(|(_, step)| step.branches()).flat_map(|(_, to)| to.iter());
        let starts = routed.chain(to.into_iter().flatten()).flat_map(|target| target.endpoint(None)).any(starts);
        let is_queued = policies.get(scope).or(policies.get("")).is_some_and(|policy| policy.is_queued());
        let is_implied = self.notes.starts_procedures && !policies.contains_key(scope);
        if starts == is_queued || self.notes.label.is_some() || !(starts || is_implied) {
            return;
        }
        // Its mistakes have been noted, and without a queue it has no destinations to build twice.
        let Ok(policy) = written.map_or(Ok(Policy::of_deliveries()), |options| Policy::new(options, self)) else {
            return;
        };
        self.notes.starts_procedures |= scope.is_empty();
        policies.insert(scope.to_owned(), Arc::new(if starts { policy.with_queue() } else { policy }));
    }

    /// The keys of a destination, which for a named one stand under `destinations`.
    fn settled<'o>(&self, options: &'o DestinationOptions) -> &'o DestinationOptions
    where
        'a: 'o,
    {
        let named = options.reference().ok().flatten().and_then(|name| self.options.destinations.get(name));
        named.map_or(options, |own| own)
    }

    /// The contract that a destination's requests have to fit, unless its steps change them first.
    fn contract_of(&mut self, endpoint: &Endpoint) -> Option<Arc<Contract>> {
        let (scheme, name) = url_of(endpoint).split_once(':').unwrap_or_default();
        match (&endpoint.contract, scheme) {
            _ if endpoint.on_send.iter().any(|(step, _)| matches!(step, "xslt" | "script" | "detour")) => None,
            (Some((contract, _)), _) => Some(contract.clone()),
            (None, "service") => self.services.get(name)?.as_ref().ok()?.service.admission.contract.clone(),
            (None, "trader") => {
                self.kind(&Located { value: name.to_owned(), place: Place::default() }).ok()?.contract.clone()
            }
            _ if scheme.starts_with("pool(") => {
                endpoint.channel.members().first().and_then(|own| self.contract_of(own))
            }
            _ => None,
        }
    }
}

impl wsmb_procedures::Setup<To> for Builder<'_> {
    fn prefixes(&self) -> &BTreeMap<String, String> {
        &self.prefixes
    }

    fn xpath(&mut self, source: &Located<String>) -> Result<XPath, Problem> {
        compile(source, &self.prefixes)
    }

    fn expression(&mut self, source: &Located<String>) -> Result<Expression, Problem> {
        Setup::expression(self, source)
    }

    fn shown(&self, value: &str) -> String {
        self.findings.written.get(value).map_or(value, String::as_str).to_owned()
    }

    fn define_variable(&mut self, name: &str) {
        Setup::define_variable(self, name);
    }

    fn performers(&mut self, to: &Located<To>, slot: Slot<'_>) -> Result<Vec<Performer>, Problem> {
        let targets = self.to(to, slot, Contracts::None)?;
        let is_queued = |target: &Target| target.endpoint(None).is_ok_and(|own| self.before_queue.contains(&own.id));
        if targets.iter().any(is_queued) && !matches!(slot, Slot::Report) {
            return Err(to.place.problem(
                "a task has a queue, and so does the service that it is sent to; take that one away, and its `place`",
            ));
        }
        let owner: Arc<str> = self.building.last().map_or("", String::as_str).into();
        let endpoints = targets.iter().flat_map(|target| target.endpoint(None)).zip(to.0.iter());
        let each = endpoints.map(|(endpoint, written)| {
            let url = self.settled(written).url.as_ref();
            let (trader, reads) = url.and_then(|url| self.proceedings.inquirers.get(&url.place)).cloned().unzip();
            let is_trader = trader.is_some();
            self.proceedings.traders.extend(trader.map(|trader| ((owner.clone(), endpoint.id.clone()), trader)));
            let (contract, consults) = (self.contract_of(endpoint), self.consults(endpoint));
            Performer { endpoint: endpoint.clone(), contract, is_trader, reads: reads.unwrap_or_default(), consults }
        });
        Ok(each.collect())
    }

    fn procedure(&mut self, name: &Located<String>) -> Result<Arc<Procedure>, Problem> {
        Builder::procedure(self, name)
    }

    fn report(&mut self, problem: Problem) {
        self.note::<()>(Err(problem));
    }

    fn is_damaged(&self, place: &Place) -> bool {
        self.findings.damaged.contains(place)
    }
}
