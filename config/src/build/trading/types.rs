//! Types, with what they have from their supertypes.

use std::collections::BTreeMap;
use std::sync::Arc;

use wsmb_pipeline::Expression;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_registry::trade::{Kind, MEASURED, Type, is_name};
use wsmb_soap::wsdl::Contract;

use crate::build::Builder;
use crate::options::TypeOptions;

impl Builder<'_> {
    pub(in crate::build) fn build_types(&mut self) {
        let options = &self.options.registry;
        let mut families = BTreeMap::<&str, BTreeMap<String, Kind>>::new();
        let lineages: Vec<_> = options.types.names().map(|name| options.lineage(name)).collect();
        for lineage in &lineages {
            let names = || {
                lineage.iter().flat_map(|(_, own)| &own.properties.0).map(|(name, kind)| (name.value.clone(), *kind))
            };
            lineage.iter().for_each(|(kind, _)| families.entry(kind).or_default().extend(names()));
        }
        for lineage in &lineages {
            let (name, own) = lineage[0];
            let checked = self.check_type(name, own, &lineage[1..]);
            self.note(checked);
            let properties = lineage.iter().flat_map(|(_, own)| &own.properties.0);
            let kind = Type {
                name: name.as_str().into(),
                above: lineage[1..].iter().map(|(above, _)| above.as_str().into()).collect(),
                properties: properties.map(|(name, kind)| (name.value.clone(), *kind)).collect(),
                family: families.remove(name.as_str()).unwrap_or_default(),
                contract: self.own_contract(options.wsdl(name), &name.place).ok().flatten(),
            };
            self.trading.types.insert(kind.name.clone(), Arc::new(kind));
        }
    }

    fn check_type(
        &mut self,
        name: &Located<String>,
        own: &TypeOptions,
        above: &[&(Located<String>, TypeOptions)],
    ) -> Result<(), Problem> {
        is_name(name).map_err(|advice| name.place.problem(advice))?;
        if name.eq_ignore_ascii_case("api") {
            return Err(name.place.problem("`api` is the path of a federation's API, so no type can have that name"));
        }
        for (property, kind) in &own.properties.0 {
            let problem = if is_name(property).is_err() || property.starts_with(|c: char| c.is_ascii_digit()) {
                "a property's name starts with a letter, and has letters, digits, `-`, `_` and `.`"
            } else if MEASURED.contains(&property.as_str()) || Expression::BUILT_IN.contains(&property.as_str()) {
                "the bus has a variable of this name"
            } else if above.iter().any(|(_, above)| above.properties.get(property).is_some_and(|other| other != kind)) {
                "a supertype gives this property another kind"
            } else {
                continue;
            };
            return Err(property.place.problem(problem));
        }
        let Some(parent) = &own.extends else { return Ok(()) };
        let registry = &self.options.registry;
        self.look_up("type", parent, &registry.types)?;
        if above.last().map_or(own, |(_, top)| top).extends.as_ref().is_some_and(|next| next.value == name.value) {
            return Err(parent.place.problem("this makes the type its own supertype"));
        }
        let Some((wsdl, inherited)) = own.wsdl.as_ref().zip(registry.wsdl(parent)) else { return Ok(()) };
        let (contract, inherited) = (self.library.contract(wsdl)?, self.library.contract(inherited)?);
        match lacking(&contract, &inherited) {
            Some(operation) => Err(wsdl.place.problem(format!(
                "offers of this type serve callers of {}, but this contract lacks their operation {operation}",
                parent.value
            ))),
            None => Ok(()),
        }
    }

    pub(in crate::build) fn kind(&mut self, name: &Located<String>) -> Result<Arc<Type>, Problem> {
        self.look_up("type", name, &self.options.registry.types)?;
        Ok(self.trading.types[name.as_str()].clone())
    }
}

/// An operation of `inherited` that `contract` does not have with the same request.
fn lacking<'c>(contract: &Contract, inherited: &'c Contract) -> Option<&'c str> {
    let lacks = |wanted: &&wsmb_soap::wsdl::Operation| {
        !contract.operations().iter().any(|own| own.name == wanted.name && own.input.body == wanted.input.body)
    };
    inherited.operations().iter().find(lacks).map(|operation| operation.name.as_str())
}
