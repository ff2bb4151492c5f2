//! The registry: its types, its markets, and the `trader:` destinations.

mod market;
mod offers;
mod trader;
mod types;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wsmb_pipeline::options::Problem;
use wsmb_pipeline::{Endpoint, Office};
use wsmb_registry::trade::api::Counter;
use wsmb_registry::trade::{Door, Registry, Trader, Type};

use super::Builder;
use market::Market;

/// What has been built of the registry so far.
#[derive(Default)]
pub(super) struct Trading<'a> {
    types: BTreeMap<Arc<str>, Arc<Type>>,
    /// The offers that are destinations in their own right, by federation and name.
    endpoints: HashMap<(&'a str, &'a str), Result<Arc<Endpoint>, Problem>>,
    traders: Vec<(String, Arc<Trader>)>,
}

impl<'a> Builder<'a> {
    pub(super) fn offer_registry(&self) -> Arc<Registry> {
        self.keeper.keep("", Registry::default)
    }

    pub(super) fn door(&self, federation: &str, kind: &str) -> Door {
        Door { registry: self.offer_registry(), federation: federation.into(), kind: kind.into() }
    }

    /// Once all services are built. Gives the API for members, if there are federations.
    pub(super) fn finish_trading(&mut self) -> (Arc<Registry>, Option<Arc<dyn Office>>) {
        let (options, registry) = (&self.options.registry, self.offer_registry());
        let markets = std::iter::once(Market::open(options));
        let markets: Vec<_> = markets.chain(options.federations.0.iter().map(|own| Market::of(options, own))).collect();
        let mut all: Vec<_> = markets.iter().map(|market| self.rules(market)).collect();
        let mut stores = markets.iter().any(Market::stores);
        for (owner, trader) in std::mem::take(&mut self.trading.traders) {
            stores |= trader.session.is_some();
            if let Some(rules) = all.iter_mut().find(|rules| rules.name == trader.federation) {
                rules.traders.push((owner, trader));
            }
        }
        let (kept, lender, meters) = (registry.clone(), stores.then(|| self.layer.lender()), self.registry.clone());
        self.keeper.at_swap(move || kept.adopt(all, lender, &meters));
        if stores {
            self.background.push(registry.clone());
        }
        let counter = || Arc::new(Counter { registry: registry.clone(), callers: self.callers.clone() }) as _;
        let office = (!options.federations.0.is_empty()).then(counter);
        (registry, office)
    }
}
