use std::sync::Arc;

use wsmb_handlers::Contracts;
use wsmb_http::{Mount, Paths};
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Admission, Owner, Service, Stage};
use wsmb_reliability::Listing;
use wsmb_soap::wsdl::Contract;

use super::plan::Policies;
use super::{Builder, Notes, as_contracts};
use crate::Offer;
use crate::options::ServiceOptions;

#[derive(Clone)]
pub(super) struct Built {
    pub service: Arc<Service>,
    pub leads_to_queue: bool,
    /// Every destination that it has is idempotent.
    pub idempotent: bool,
    by_port: bool,
    destinations: Vec<String>,
}

/// Names stand in paths, labels and `service:` URLs.
fn fits_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// A name for the service that offers `contract`.
pub fn service_name(contract: &Contract) -> String {
    contract.name().to_lowercase().replace(|c| !fits_name(c), "-")
}

impl<'a> Builder<'a> {
    /// Builds a service, and puts it at its paths.
    pub(super) fn offer(
        &mut self,
        name: &Located<String>,
        options: &ServiceOptions,
        paths: &mut Paths,
    ) -> Result<Offer, Problem> {
        let Built { service, by_port, destinations, .. } = self.service(name)?;
        let charset = self.charset(options.charset.as_ref());
        let default = [Located { value: format!("/{}", name.value), place: name.place.clone() }];
        let from = options.from.as_deref().unwrap_or(&default);
        for path in from {
            let is_path = path.starts_with('/') && !path.strip_suffix("/*").unwrap_or(path).contains(['*', '?', '#']);
            let added = match is_path {
                false => Err(path.place.problem("expected a path such as /orders, or /legacy/* for every path below")),
                true => paths.add(Mount::new(service.clone(), path, charset.clone(), by_port)).map_err(|holder| {
                    path.place.problem(format!(
                        "the path {} already belongs to the service `{holder}`; paths ignore case",
                        path.value
                    ))
                }),
            };
            self.note(added);
        }
        Ok(Offer { service, paths: from.iter().map(|path| path.value.clone()).collect(), destinations })
    }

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
                builder.listings.push(Listing { service: service.clone(), endpoints, policies });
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
        if !name.chars().all(fits_name) {
            return Err(name
                .place
                .problem("a service's name may hold letters, digits, `-`, `_` and `.`; use `from` for its path"));
        }
        let loaded = self.own_contract(options.wsdl.as_ref(), &name.place);
        let (contract, owner) = (as_contracts(&loaded), Owner::Service(name));
        let on_receive = self.steps(&options.on_receive, owner, Stage::ServiceReceive, contract, &|_| true);
        let on_send = self.steps(&options.on_send, owner, Stage::ServiceSend, contract, &|_| true);
        let (operations, policies) = self.operations(name, options, contract);

        let goes_somewhere = operations.default_plan().to.is_some()
            || self.notes.routes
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
        let strict = self.notes.strict || !options.operations.0.is_empty();
        let admission = Admission { contract: loaded.ok().flatten(), strict };
        Ok((Service::new(name, admission, operations, on_receive, on_send, self.metrics), policies))
    }
}
