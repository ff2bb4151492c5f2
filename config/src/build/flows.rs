//! What steps that call destinations, or use the store, may ask of the builder; and a service's mirror.

use std::sync::Arc;

use async_trait::async_trait;
use wsmb_handlers::flows::{Flows, Shelf};
use wsmb_handlers::mirror::Mirror;
use wsmb_handlers::{Contracts, Site};
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Collecting, Context, Destination, Endpoint, Failure, Stage, Target, Targets};
use wsmb_reliability::{Collector, Rules, Slot};

use super::Builder;
use crate::options::{ServiceOptions, To};

impl Builder<'_> {
    pub(super) fn mirror(&mut self, options: &ServiceOptions, contract: Contracts<'_>) -> Option<Arc<Mirror>> {
        let options = options.mirror.as_ref()?;
        self.notes.mirrors = true;
        let site = Site { place: &options.place, stage: Stage::Request, contract, serves: &|_| true };
        let built = Mirror::new(options, &site, self);
        self.note(built)
    }

    /// The destinations of a step, and whether any leads to a queue that takes nothing over. That is no queue of the request's own.
    fn apart(&mut self, to: &Located<To>, step: &str, site: &Site<'_>) -> Result<(Targets, bool), Problem> {
        let (operation, below) = (self.notes.operation.clone(), self.notes.queues_below.len());
        let before = self.notes.leads_to_queue;
        let targets = self.to(to, Slot::Route { operation: &operation, when: &format!("({step})") }, site.contract);
        let leads_to_queue = !self.notes.queues_below.split_off(below).is_empty();
        self.notes.leads_to_queue = before;
        Ok((targets?, leads_to_queue))
    }
}

impl Flows<To> for Builder<'_> {
    fn service_name(&self) -> &str {
        self.building.iter().rev().find_map(|label| label.strip_prefix("service:")).unwrap_or("")
    }

    fn side_targets(&mut self, to: &Located<To>, step: &str, site: &Site<'_>) -> Result<Targets, Problem> {
        let (targets, _) = self.apart(to, step, site)?;
        if targets.iter().any(|target| matches!(target, Target::ByPort(_))) {
            return Err(to
                .place
                .problem(format!("`{step}` needs a `url`; the contract's address is the service's own")));
        }
        Ok(targets)
    }

    fn own_target(
        &mut self,
        step: &str,
        own: Arc<dyn Destination>,
        idempotent: bool,
        site: &Site<'_>,
    ) -> Result<Targets, Problem> {
        let operation = &self.notes.operation;
        let name = format!("{step}:{}/{operation}", self.service_name()).trim_end_matches('/').to_owned();
        let id = Slot::Route { operation, when: &format!("(to {step})") }.id(&[], &name);
        // Stored messages could not tell the two apart.
        if !self.service_name().is_empty() && self.notes.endpoints.iter().any(|other| other.id == id) {
            return Err(site
                .place
                .problem(format!("a list can have one `{step}`; put this one in a service of its own")));
        }
        let endpoint = Arc::new(Endpoint { idempotent, ..Endpoint::plain(id, &name, own, self.metrics) });
        self.notes.routes = true;
        self.notes.endpoints.push(endpoint.clone());
        Ok(Arc::new([Target::Fixed(endpoint)]))
    }

    fn collector(&mut self, rules: Collecting, to: &Located<To>, site: &Site<'_>) -> Result<[Targets; 2], Problem> {
        (self.notes.routes, self.notes.collects) = (true, true);
        let (targets, leads_to_queue) = self.apart(to, "aggregate", site)?;
        if leads_to_queue {
            return Err(to
                .place
                .problem("an aggregate leaves through a queue, and that service has one too; keep this one"));
        }
        // A stored message no longer knows the port that it came by.
        if targets.iter().any(|target| matches!(target, Target::ByPort(_))) {
            return Err(to.place.problem("`aggregate` needs a `url` to send to"));
        }
        let (service, scope) = (self.service_name().into(), self.notes.operation.as_str().into());
        let rules = Rules { service, scope, collecting: rules, to: targets.clone() };
        let collector = Collector::new(self.layer, rules, self.keeper);
        if !self.service_name().is_empty() {
            self.collectors.push(collector.clone());
        }
        Ok([self.own_target("aggregate", collector, false, site)?, targets])
    }

    fn shelf(&mut self, service: Option<&Located<String>>) -> Result<Box<dyn Shelf>, Problem> {
        let name = match service {
            Some(name) => self.look_up("service", name, &self.options.services)?.0.as_str(),
            None => self.service_name(),
        };
        Ok(Box::new(Stored(wsmb_reliability::Shelf::new(self.layer, name))))
    }

    fn unique_key(&mut self, step: &str) -> String {
        self.own_key(step)
    }
}

struct Stored(wsmb_reliability::Shelf);

#[async_trait]
impl Shelf for Stored {
    async fn park(&self, of: &Context, parts: Vec<(String, String)>, keep: i64, most: usize) -> Result<(), Failure> {
        self.0.park(of, parts, keep, most).await
    }

    async fn fetch(&self, ticket: &str) -> Result<Option<(String, Vec<u8>)>, Failure> {
        Ok(self.0.fetch(ticket).await?.map(|(caller, part)| (caller, part.into())))
    }
}
