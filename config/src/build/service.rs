use std::sync::Arc;
use std::time::Duration;

use wsmb_handlers::Contracts;
use wsmb_http::{Mount, Paths};
use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Admission, Direct, Operations, Owner, Plan, Service, Stage};
use wsmb_soap::wsdl::Contract;

use super::{Builder, Notes, as_contracts};
use crate::Offer;
use crate::options::{OperationOptions, ServiceOptions};

const DEADLINE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Built {
    pub service: Arc<Service>,
    by_port: bool,
    destinations: Vec<String>,
}

/// Names stand in paths, labels and `service:` URLs.
fn fits_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_' | '.')
}

/// A name for the service that offers `contract`.
pub fn service_name(contract: &Contract) -> String {
    contract.name().replace(|c| !fits_name(c), "-")
}

impl<'a> Builder<'a> {
    /// Builds a service, and puts it at its paths.
    pub(super) fn offer(
        &mut self,
        name: &Located<String>,
        options: &ServiceOptions,
        paths: &mut Paths,
    ) -> Result<Offer, Problem> {
        let Built { service, by_port, destinations } = self.service(name)?;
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
            let Notes { by_port, destinations, .. } = std::mem::replace(&mut builder.notes, outer);
            let built = service.map(|service| Built { service: Arc::new(service), by_port, destinations });
            builder.services.insert(name, built.clone());
            built
        })
    }

    fn assemble(&mut self, name: &Located<String>, options: &'a ServiceOptions) -> Result<Service, Problem> {
        if !name.chars().all(fits_name) {
            return Err(name
                .place
                .problem("a service's name may hold letters, digits, `-`, `_` and `.`; use `from` for its path"));
        }
        let loaded = self.own_contract(options.wsdl.as_ref(), &name.place);
        let (contract, owner) = (as_contracts(&loaded), Owner::Service(name));
        let inherits =
            |operation: &str, own: fn(&OperationOptions) -> bool| !options.operations.get(operation).is_some_and(own);

        let on_receive = self.steps(&options.on_receive, owner, Stage::ServiceReceive, contract, &|_| true);
        let on_send = self.steps(&options.on_send, owner, Stage::ServiceSend, contract, &|_| true);
        let request = self.steps(&options.request, owner, Stage::Request, contract, &|name| {
            inherits(name, |own| own.request.is_some())
        });
        let response = self.steps(&options.response, owner, Stage::Response, contract, &|name| {
            inherits(name, |own| own.response.is_some())
        });
        let to = match &options.to {
            Some(to) => self.to(to, contract).map(Some),
            None => Ok(self.contract_addresses(contract, &name.place)),
        };
        let (parallel, deadline) =
            (options.parallel.map_or(1, usize::from), options.deadline.map_or(DEADLINE, |span| span.0));
        let default = Plan {
            request: Arc::new(request),
            to: self.note(to).unwrap_or(Some(Arc::new([]))),
            dispatch: Box::new(Direct { parallel, deadline }),
            response: Arc::new(response),
            idempotent: options.idempotent,
        };

        let mut known: Vec<(String, Option<Plan>)> = Vec::new();
        if let Contracts::One(contract) = contract {
            known.extend(contract.operation_names().into_iter().map(|name| (name.to_owned(), None)));
        }
        for (operation, own) in &options.operations.0 {
            if let Contracts::One(contract) = contract
                && !contract.operation_names().contains(&operation.as_str())
            {
                self.findings.errors.insert(operation.place.unknown(
                    "operation",
                    operation,
                    contract.operation_names(),
                ));
            }
            let mut steps = |list: Option<_>, stage| {
                list.map(|list| Arc::new(self.steps(list, owner, stage, contract, &|name| name == operation.value)))
            };
            let (request, response) =
                (steps(own.request.as_ref(), Stage::Request), steps(own.response.as_ref(), Stage::Response));
            let to = own.to.as_ref().map(|to| self.to(to, contract)).and_then(|built| self.note(built));
            let plan = Plan {
                request: request.unwrap_or_else(|| default.request.clone()),
                to: to.or_else(|| default.to.clone()),
                dispatch: Box::new(Direct {
                    parallel: own.parallel.map_or(parallel, usize::from),
                    deadline: own.deadline.map_or(deadline, |span| span.0),
                }),
                response: response.unwrap_or_else(|| default.response.clone()),
                idempotent: own.idempotent.unwrap_or(default.idempotent),
            };
            known.push((operation.value.clone(), Some(plan)));
        }

        let goes_somewhere =
            default.to.is_some() || self.notes.routes || options.operations.0.iter().any(|(_, own)| own.to.is_some());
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
        Ok(Service::new(name, admission, Operations::new(default, known), on_receive, on_send, self.metrics))
    }
}
