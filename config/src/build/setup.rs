//! What steps and the reliability layer may ask of the builder.

use std::collections::BTreeMap;
use std::sync::Arc;

use wsmb_handlers::flows::Flows;
use wsmb_handlers::{Contracts, NamedSteps, Setup, Site};
use wsmb_pipeline::options::{List, Located, Place, Problem, nearest};
use wsmb_pipeline::{Endpoint, Expression, Keeper, Metrics, Replays, Targets};
use wsmb_registry::trade::Type;
use wsmb_reliability::Slot;
use wsmb_soap::wsdl::{Contract, Validator};
use wsmb_xml::xpath::XPath;

use super::Builder;
use crate::options::To;

pub(crate) fn compile(source: &Located<String>, prefixes: &BTreeMap<String, String>) -> Result<XPath, Problem> {
    XPath::compile(source, prefixes).map_err(|error| match &error.unknown_prefix {
        Some(prefix) => {
            let advice = nearest(prefix, prefixes.keys().map(String::as_str).chain(["soap"]));
            source.place.problem(format!("the prefix `{prefix}` is not in `namespaces`; {advice}"))
        }
        None => source.place.problem(format!("bad XPath, at character {}: {}", error.offset + 1, error.message)),
    })
}

impl Builder<'_> {
    /// With a `kind`, it can read the properties of that type's offers.
    pub(super) fn xpath(&mut self, source: &Located<String>, kind: Option<&Arc<Type>>) -> Result<XPath, Problem> {
        let xpath = compile(source, &self.prefixes)?;
        let read = xpath.variables().filter(|name| !kind.is_some_and(|kind| kind.varies(name)));
        let read = read.map(|name| (Located { value: name.to_owned(), place: source.place.clone() }, kind.cloned()));
        self.variables_read.extend(read);
        Ok(xpath)
    }
}

impl Setup<To> for Builder<'_> {
    fn expression(&mut self, source: &Located<String>) -> Result<Expression, Problem> {
        let xpath = self.xpath(source, None)?;
        Ok(Expression::new(xpath).written_as(self.findings.written.get(source.as_str()).cloned()))
    }

    fn define_variable(&mut self, name: &str) {
        self.variables_set.insert(name.to_owned());
    }

    fn targets(&mut self, to: &Located<To>, when: &str, site: &Site<'_>) -> Result<Targets, Problem> {
        self.notes.routes = true;
        let operation = self.notes.operation.clone();
        self.to(to, Slot::Route { operation: &operation, when }, site.contract)
    }

    fn named_steps(&mut self, name: &Located<String>, site: &Site<'_>) -> Result<NamedSteps, Problem> {
        let (own, list) = self.look_up("list of steps", name, &self.options.steps)?;
        self.used_steps.insert(own);
        self.nested(format!("steps {}", own.value), &name.place, |builder| Ok(builder.step_list(list, site)))
    }

    fn contract(&mut self, source: &Located<String>) -> Result<Arc<Contract>, Problem> {
        self.library.contract(source)
    }

    fn contract_validator(&mut self, contract: &Arc<Contract>, place: &Place) -> Result<Arc<Validator>, Problem> {
        self.library.contract_validator(contract, place)
    }

    fn schema_validator(&mut self, sources: &List<Located<String>>, place: &Place) -> Result<Arc<Validator>, Problem> {
        self.library.schema_validator(sources, place)
    }

    fn demand_certainty(&mut self) {
        self.notes.strict = true;
    }

    fn check_caller(&mut self, name: &Located<String>) -> Result<(), Problem> {
        self.look_up("caller", name, &self.options.callers).map(drop)
    }

    fn switches(&mut self) -> &mut Vec<wsmb_handlers::Switch> {
        &mut self.detours
    }

    fn replays(&self) -> Arc<dyn Replays> {
        self.layer.replays()
    }

    fn flows(&mut self) -> &mut dyn Flows<To> {
        self
    }

    fn metrics(&self) -> &Metrics {
        self.metrics
    }

    fn keeper(&self) -> &Keeper {
        self.keeper
    }
}

impl wsmb_reliability::Setup<To> for Builder<'_> {
    fn expression(&mut self, source: &Located<String>) -> Result<Expression, Problem> {
        Setup::expression(self, source)
    }

    fn endpoints(&mut self, to: &Located<To>, slot: Slot<'_>) -> Result<Vec<Arc<Endpoint>>, Problem> {
        let targets = self.to(to, slot, Contracts::None)?;
        Ok(targets.iter().filter_map(|target| target.endpoint(None).ok().cloned()).collect())
    }

    fn callers(&mut self, names: &[Located<String>]) -> Result<Vec<String>, Problem> {
        self.caller_names(names)
    }
}
