//! Contracts and schemas, each loaded and compiled once however many services use it.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio::runtime::Handle;
use url::Url;
use wsmb_pipeline::Metrics;
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_security::tls::ClientTls;
use wsmb_soap::wsdl::{Contract, OwnTls, Snapshots, Source, Validator};

use crate::options::FileOptions;

/// Or why not.
type Loaded<T> = Result<Arc<T>, String>;

pub(crate) struct Library {
    runtime: Handle,
    snapshots: Snapshots,
    tls: OwnTls,
    contracts: HashMap<Source, Loaded<Contract>>,
    validators: Vec<(Arc<Contract>, Loaded<Validator>)>,
    schemas: HashMap<Vec<Source>, Arc<Validator>>,
    pub(super) warnings: Vec<Problem>,
}

fn source(text: &Located<String>) -> Result<Source, Problem> {
    Source::parse(text, text.place.folder()).map_err(|error| text.place.problem(error))
}

impl Library {
    pub fn new(runtime: Handle, snapshots: Snapshots, options: &FileOptions, metrics: &Metrics) -> Self {
        Self {
            runtime,
            snapshots,
            tls: own_tls(options, metrics),
            contracts: HashMap::new(),
            validators: Vec::new(),
            schemas: HashMap::new(),
            warnings: Vec::new(),
        }
    }

    /// Fetches the contracts of services and named destinations side by side, so that back ends that are down delay
    /// the start once rather than each in turn. A service without a name gets its contract's.
    pub fn load_all(&mut self, options: &mut FileOptions) {
        let (snapshots, tls) = (&self.snapshots, &self.tls);
        let services = options.services.0.iter().filter_map(|(_, service)| service.wsdl.as_ref());
        let written = services.chain(options.destinations.0.iter().filter_map(|(_, named)| named.wsdl.as_ref()));
        let sources: std::collections::HashSet<Source> = written.filter_map(|text| source(text).ok()).collect();
        let loads = stream::iter(sources).map(async |source| (source.clone(), load(&source, snapshots, tls).await));
        self.contracts = self.runtime.block_on(loads.buffer_unordered(32).collect());
        for (name, service) in options.services.0.iter_mut().filter(|(name, _)| name.is_empty()) {
            let contract = service.wsdl.as_ref().and_then(|text| self.contract(text).ok());
            name.value = contract.map_or("service".to_owned(), |contract| super::service_name(&contract));
        }
    }

    pub(super) fn contract(&mut self, text: &Located<String>) -> Result<Arc<Contract>, Problem> {
        let loaded = self
            .contracts
            .entry(source(text)?)
            .or_insert_with_key(|source| self.runtime.block_on(load(source, &self.snapshots, &self.tls)));
        let contract = loaded.clone().map_err(|cause| text.place.problem(cause))?;
        self.warn(contract.warnings(), &text.place);
        Ok(contract)
    }

    pub(super) fn generated(&self, wsdl: String) -> Loaded<Contract> {
        self.runtime.block_on(Contract::of_text(wsdl)).map(Arc::new).map_err(|error| error.to_string())
    }

    pub(super) fn contract_validator(
        &mut self,
        contract: &Arc<Contract>,
        place: &Place,
    ) -> Result<Arc<Validator>, Problem> {
        let known = self.validators.iter().position(|(own, _)| Arc::ptr_eq(own, contract));
        let index = known.unwrap_or_else(|| {
            let compiled = Validator::for_contract(contract).map(Arc::new).map_err(|error| error.to_string());
            compiled.iter().for_each(|validator| self.warn(validator.warnings(), place));
            self.validators.push((contract.clone(), compiled));
            self.validators.len() - 1
        });
        self.validators[index]
            .1
            .clone()
            .map_err(|cause| place.problem(format!("the contract's schemas cannot be used to validate: {cause}")))
    }

    pub(super) fn schema_validator(
        &mut self,
        texts: &[Located<String>],
        place: &Place,
    ) -> Result<Arc<Validator>, Problem> {
        let sources = texts.iter().map(source).collect::<Result<Vec<_>, _>>()?;
        let place = &texts.first().ok_or_else(|| place.problem("`xsd` needs at least one file"))?.place;
        if let Some(known) = self.schemas.get(&sources) {
            return Ok(known.clone());
        }
        let compiled = self.runtime.block_on(Validator::for_schemas(&sources, Some(&self.snapshots)));
        let validator = Arc::new(compiled.map_err(|error| place.problem(error))?);
        self.warn(validator.warnings(), place);
        self.schemas.insert(sources, validator.clone());
        Ok(validator)
    }

    fn warn(&mut self, warnings: &[String], place: &Place) {
        self.warnings.extend(warnings.iter().map(|warning| place.problem(warning)));
    }
}

/// A contract is fetched with the `tls` of a destination on the same server. Mistakes show when that is built.
fn own_tls(options: &FileOptions, metrics: &Metrics) -> OwnTls {
    let named = options.destinations.0.iter().map(|(_, named)| (&named.0, None));
    let inline = options.services.0.iter().flat_map(|(_, service)| {
        let lists = service.to.iter().chain(service.operations.0.iter().flat_map(|(_, own)| &own.to));
        lists.flat_map(|to| to.0.iter()).map(|own| (&own.0, service.wsdl.as_ref()))
    });
    let found = named.chain(inline).filter_map(|(destination, contract)| {
        let origin = Url::parse(destination.url.as_ref().or(contract)?).ok()?.origin();
        Some((origin, ClientTls::modern(destination.tls.as_ref()?, metrics).ok()?))
    });
    found.collect()
}

async fn load(source: &Source, snapshots: &Snapshots, tls: &OwnTls) -> Result<Arc<Contract>, String> {
    Contract::load_with(source, Some(snapshots), tls).await.map(Arc::new).map_err(|error| error.to_string())
}
