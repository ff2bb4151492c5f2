use std::sync::Arc;

use wsmb_handlers::Contracts;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Admission, Owner, Service, Stage};
use wsmb_reliability::Listing;
use wsmb_soap::wsdl::Contract;

use super::plan::Policies;
use super::{Builder, Notes, as_contracts};
use crate::options::ServiceOptions;

#[derive(Clone)]
pub(super) struct Built {
    pub service: Arc<Service>,
    pub leads_to_queue: bool,
    /// Every destination that it has is idempotent.
    pub idempotent: bool,
    pub by_port: bool,
    pub destinations: Vec<String>,
}

/// Names stand in paths, labels and `service:` URLs.
pub(super) fn fits_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// A name for the service that offers `contract`.
pub fn service_name(contract: &Contract) -> String {
    contract.name().to_lowercase().replace(|c| !fits_name(c), "-")
}

impl<'a> Builder<'a> {
    pub(super) fn service(&mut self, reference: &Located<String>) -> Result<Built, Problem> {
        let (name, options) = self.look_up("service", reference, &self.options.services)?;
        if let Some(known) = self.services.get(name.as_str()) {
            return known.clone();
        }
        self.nested(format!("service:{}", name.value), &reference.place, |builder| {
            let outer = std::mem::take(&mut builder.notes);
            let service = builder.assemble(name, options);
            let Notes { by_port, endpoints, leads_to_queue, .. } = std::mem::replace(&mut builder.notes, outer);
            let built = service.map(|(service, policies)| {
                let (service, idempotent) =
                    (Arc::new(service), options.idempotent || endpoints.iter().all(|endpoint| endpoint.idempotent));
                let mut seen = std::collections::HashSet::new();
                let destinations = endpoints
                    .iter()
                    .map(|endpoint| endpoint.description.clone())
                    .filter(|shown| seen.insert(shown.clone()))
                    .collect();
                builder.listings.push(Listing { service: service.clone(), endpoints, entrances: Vec::new(), policies });
                Built { service, leads_to_queue, idempotent, by_port, destinations }
            });
            builder.services.insert(name, built.clone());
            built
        })
    }

    fn assemble(
        &mut self,
        name: &Located<String>,
        options: &'a ServiceOptions,
    ) -> Result<(Service, Policies), Problem> {
        if options.door.is_none() && !name.chars().all(fits_name) {
            return Err(name
                .place
                .problem("a service's name may hold letters, digits, `-`, `_` and `.`; use `from` for its path"));
        }
        self.begin_placing(name, options);
        let (loaded, desk) = match &options.serves {
            Some(url) if options.wsdl.is_some() || options.to.is_some() => {
                return Err(url.place.problem(
                    "a service that `serves` has its own contract and destination; leave out `wsdl` and `to`",
                ));
            }
            Some(url) => self.desk(url).map(|(contract, desk)| (Ok(Some(contract)), Some(desk)))?,
            None => (self.own_contract(options.wsdl.as_ref(), &name.place), None),
        };
        let (contract, owner) = (as_contracts(&loaded), Owner::Service(name));
        let on_receive = self.steps(&options.on_receive, owner, Stage::ServiceReceive, contract, &|_| true);
        let on_send = self.steps(&options.on_send, owner, Stage::ServiceSend, contract, &|_| true);
        let (operations, policies) = self.operations(name, options, contract, desk);

        if let Some(url) = &options.serves {
            self.holder(url, true)?.admit(&operations.plan(Some("subscribe")).allowed, self.options.callers.names());
        }

        let goes_somewhere = operations.default_plan().to.is_some()
            || self.notes.routes
            || (operations.own_plans().map(|(_, plan)| plan).chain([operations.default_plan()]))
                .any(|plan| plan.request.any(|step| step.answers || step.accepts))
            || options.operations.0.iter().any(|(_, own)| own.to.is_some());
        match contract {
            Contracts::None if !goes_somewhere => {
                return Err(name.place.problem("the service has nowhere to send messages; give it a `to` or a `wsdl`"));
            }
            Contracts::One(_) if !goes_somewhere => {
                return Err(name.place.problem("the contract names no http:// or https:// address for a SOAP port; say where to send with `to` (or --to)"));
            }
            _ => {}
        }
        let gate = self.gate(options);
        self.check_unguarded(name, options, !policies.is_empty() || self.notes.collects)?;
        let strict = self.notes.strict || gate.is_some() || !options.operations.0.is_empty();
        let admission = Admission { contract: loaded.ok().flatten(), strict, gate };
        let mut service = Service::new(name, admission, operations, on_receive, on_send, self.metrics);
        service.reach = self.reach(!policies.is_empty() || self.notes.collects || self.notes.mirrors);
        Ok((service, policies))
    }
}
