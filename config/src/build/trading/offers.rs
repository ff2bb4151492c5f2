//! The offers of the configuration, and the addresses at which others may be.

use std::sync::Arc;

use serde_json::Value;
use url::Url;
use wsmb_http::{Dialler, display_url};
use wsmb_pipeline::Endpoint;
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_registry::trade::{Address, Listed, Pattern, Rules, Terms, is_name};
use wsmb_reliability::Slot;

use super::market::Market;
use crate::build::Builder;
use crate::cases::mocks::{Known, Reach};
use crate::options::{DestinationOptions, OfferOptions, Role};

impl<'a> Builder<'a> {
    /// The allow-list, and after it an entry for the configured offers that it does not cover.
    pub(super) fn addresses(&mut self, market: &Market<'a>) -> Vec<Arc<Address>> {
        let mut addresses = Vec::new();
        for own in market.addresses.iter().flat_map(|all| all.0.iter()) {
            let url = own.url.as_ref().filter(|_| own.pool.is_none() && own.named.is_none());
            let address =
                url.ok_or_else(|| own.place.problem("an entry of `addresses` needs a `url`")).and_then(|url| {
                    let pattern = Pattern::parse(url).map_err(|cause| url.place.problem(cause))?;
                    let shown =
                        Located { value: url.split('?').next().unwrap_or(url).to_owned(), place: url.place.clone() };
                    self.address(Some(pattern), &shown, own, &own.place)
                });
            addresses.extend(self.note(address));
        }
        if let Some((first, _)) = market.offers.0.iter().find(|(_, own)| own.url.is_some()) {
            let value = if market.name.is_empty() { "offers".to_owned() } else { format!("offers of {}", market.name) };
            let name = Located { value, place: first.place.clone() };
            let address = self.address(None, &name, &DestinationOptions::default(), &first.place);
            addresses.extend(self.note(address));
        }
        addresses
    }

    fn address(
        &mut self,
        pattern: Option<Pattern>,
        name: &Located<String>,
        own: &DestinationOptions,
        place: &Place,
    ) -> Result<Arc<Address>, Problem> {
        // The breaker is each offer's own.
        let shared = DestinationOptions { role: Role::Address, breaker: None, exporters: None, ..own.clone() };
        shared.check_role(false, place)?;
        let settings = self.http_settings(own, pattern.as_ref().is_some_and(Pattern::is_secure))?;
        let (mocks, dialler) = (self.findings.mocks.clone(), Dialler::new(settings.clone()));
        Ok(Arc::new(Address {
            pattern,
            members: own.exporters.as_ref().map(|names| self.caller_names(names)).transpose()?,
            endpoint: self.endpoint((Slot::Member, &[]), name, &shared, place)?,
            dialler: Box::new(move |offer, url| {
                let (names, timeout, charset) = (vec![offer.to_owned()], settings.timeout, settings.charset.clone());
                let known = || Known { url: display_url(url), names, reach: Reach::Outside, timeout, charset };
                Ok(mocks.stand_in(Arc::new(dialler.to(url)?), known))
            }),
            breaker: own.breaker.clone(),
        }))
    }

    pub(super) fn listed(
        &mut self,
        market: &Market<'a>,
        rules: &Rules,
        offer: &'a (Located<String>, OfferOptions),
    ) -> Result<Listed, Problem> {
        let (name, own) = offer;
        is_name(name).map_err(|advice| name.place.problem(advice))?;
        if [own.url.is_some(), own.to.is_some(), own.bridge.is_some()].into_iter().filter(|is_given| *is_given).count()
            != 1
        {
            return Err(name.place.problem("an offer has one of `url`, `to` and `bridge`"));
        }
        let (kind, endpoint) = (self.kind(&own.kind)?, self.offer_endpoint(market, offer)?);
        let properties = own.properties.0.iter().map(|(property, text)| {
            let place = if kind.properties.contains_key(&property.value) { &text.place } else { &property.place };
            let value = kind.read(property, &Value::from(text.as_str())).map_err(|cause| place.problem(cause))?;
            Ok((property.value.clone(), value))
        });
        let mut terms = Terms {
            kind: own.kind.value.clone(),
            url: own.url.as_ref().filter(|_| endpoint.is_none()).map(|url| url.value.clone()),
            bridge: own.bridge.as_ref().map(|other| other.value.clone()),
            member: own.member.clone(),
            operations: own.operations.as_ref().map(|all| all.iter().cloned().collect()),
            properties: properties.collect::<Result<_, Problem>>()?,
            capacity: own.capacity,
            ..Terms::default()
        };
        rules.check(&mut terms).map_err(|cause| name.place.problem(cause))?;
        if let Some(written) = own.url.as_ref().or(own.bridge.as_ref()).filter(|_| endpoint.is_none()) {
            rules.check_way(name, &terms).map_err(|cause| written.place.problem(cause))?;
        }
        if let Some(bridge) = &own.bridge {
            let registry = &self.options.registry;
            let (_, other) = self.look_up("federation", bridge, &registry.federations)?;
            let callers = [self.caller_names(&other.members)?, self.caller_names(&other.admits)?].concat();
            if !registry.types_of(other).any(|traded| traded == terms.kind)
                || !callers.iter().any(|caller| Some(caller) == own.member.as_ref())
            {
                return Err(bridge.place.problem("that federation must trade this type, and admit this `member`"));
            }
        }
        Ok(Listed { name: name.as_str().into(), terms, endpoint })
    }

    /// For an offer that is more than an HTTP URL. It is built when a trader first needs it, so that a cycle shows.
    pub(super) fn offer_endpoint(
        &mut self,
        market: &Market<'a>,
        (name, own): &'a (Located<String>, OfferOptions),
    ) -> Result<Option<Arc<Endpoint>>, Problem> {
        let is_http = |url: &str| Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        let (to, place) = match (&own.to, &own.url) {
            (Some(to), _) => (to.0.clone(), &to.place),
            (None, Some(url)) if !is_http(url) => {
                (DestinationOptions { url: Some(url.clone()), ..Default::default() }, &url.place)
            }
            _ => return Ok(None),
        };
        let key = (market.name, name.as_str());
        if !self.trading.endpoints.contains_key(&key) {
            let label = format!("offer {}", [market.name, name].join("/").trim_start_matches('/'));
            let built = self.nested(label, place, |builder| {
                to.check_role(false, place)?;
                match (to.reference()?, &to.pool, &to.url) {
                    (Some(name), ..) => builder.named_destination(name),
                    (None, Some(members), _) => builder.pool((Slot::Member, &[]), members, &to),
                    (None, None, Some(url)) => builder.endpoint((Slot::Member, &[]), url, &to, place),
                    (None, None, None) => Err(place.problem("the destination needs a `url`")),
                }
            });
            self.trading.endpoints.insert(key, built);
        }
        self.trading.endpoints[&key].clone().map(Some)
    }
}
