//! `rest: true` on a service, and `format: json` on a destination.

use std::collections::HashSet;
use std::sync::Arc;

use url::Url;
use wsmb_http::{Facade, Paths};
use wsmb_json::{JsonDestination, Mapping, Route};
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_pipeline::{Destination, Service};
use wsmb_soap::wsdl::Contract;

use super::Builder;
use crate::options::{DestinationOptions, Format, ServiceOptions};

impl Builder<'_> {
    /// Offers a service in JSON, below each of the paths that it has.
    pub(super) fn offer_json(
        &mut self,
        service: &Arc<Service>,
        options: &ServiceOptions,
        paths: &mut Paths,
    ) -> Result<(), Problem> {
        let own = options.operations.0.iter().filter_map(|(name, own)| Some((name, &own.rest.as_ref()?.0)));
        let Some(rest) = options.rest.as_ref().filter(|rest| rest.value) else {
            let stray = own.map(|(_, rest)| rest.path.place.problem("this needs `rest: true` on the service")).next();
            return stray.map_or(Ok(()), Err);
        };
        let contract = match &service.admission.contract {
            Some(contract) => contract.clone(),
            None if options.wsdl.is_some() => return Ok(()),
            None => {
                let message = "`rest` needs a `wsdl`, whose schemas say what the JSON looks like";
                return Err(self.findings.lacking("wsdl", &rest.place, message));
            }
        };
        let (mapping, mut routes) = (self.mapping(contract, &rest.place)?, Vec::new());
        for (name, rest) in own {
            let (method, place) = (rest.method.map_or(http::Method::POST, Into::into), &rest.path.place);
            let form = mapping.form(name).ok_or_else(|| place.problem(format!("{} has no JSON form", name.value)))?;
            routes.push((Route::new(method, &rest.path, form).map_err(|cause| place.problem(cause))?, place));
        }
        let mut bases = HashSet::new();
        let mounts = paths.mounts().iter().filter(|mount| Arc::ptr_eq(&mount.service, service));
        let mounts = mounts.filter(|mount| bases.insert(mount.path.trim_end_matches(['*', '/']).to_lowercase()));
        let own = || routes.iter().map(|(route, _)| route.clone()).collect();
        let facades = Vec::from_iter(mounts.map(|mount| Facade::new(mount.clone(), mapping.clone(), own())));
        let first = facades.first().ok_or_else(|| rest.place.problem("`rest` needs a path in `from`"))?;
        let usual =
            facades.iter().flat_map(|facade| facade.usual_routes().map(move |route| (facade, route, &rest.place)));
        for (facade, route, place) in usual.chain(routes.iter().map(|(route, place)| (first, route.clone(), *place))) {
            let shown = format!("{} {}", route.method, route.path());
            paths.add_route(facade, route).map_err(|other| place.problem(format!("{shown} collides with {other}")))?;
        }
        Ok(())
    }

    fn mapping(&mut self, contract: Arc<Contract>, place: &Place) -> Result<Arc<Mapping>, Problem> {
        let mapping = Mapping::new(contract);
        let omission = mapping.omission().map(|why| place.problem(why));
        if mapping.forms().next().is_none() {
            return Err(omission.unwrap_or_else(|| place.problem("the contract binds no operation to SOAP")));
        }
        self.findings.warnings.extend(omission);
        Ok(Arc::new(mapping))
    }

    /// An HTTP channel, speaking the destination's `format`.
    pub(super) fn in_format(
        &mut self,
        channel: Arc<dyn Destination>,
        url: &Url,
        options: &DestinationOptions,
    ) -> Result<Arc<dyn Destination>, Problem> {
        let Some(Located { value: Format::Json, place }) = &options.format else { return Ok(channel) };
        let (all, owner) = (self.options, self.building.iter().rfind(|label| !label.starts_with("steps ")));
        let service = owner.and_then(|label| all.services.get(label.strip_prefix("service:")?));
        let source = options.wsdl.as_ref().or(service.and_then(|service| service.wsdl.as_ref())).ok_or_else(|| {
            self.findings.lacking(
                "wsdl",
                place,
                "`format: json` needs a `wsdl`: beside it, or in the service that the destination is written in",
            )
        })?;
        let contract = self.library.contract(source)?;
        Ok(Arc::new(JsonDestination::new(channel, url, self.mapping(contract, place)?)))
    }
}
