//! The rules of a federation, or of the offers outside federations.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use url::Url;
use wsmb_pipeline::options::{Located, Map, Problem};
use wsmb_registry::trade::{Bounds, Inquiry, Link, MOST_HOPS, Rules, Share, Type, is_name};
use wsmb_reliability::Slot;
use wsmb_security::callers::Callers;

use crate::build::Builder;
use crate::options::{FederationOptions, LinkOptions, OfferOptions, RegistryOptions, ShareOptions, To, door_name};

const DEADLINE: Duration = Duration::from_secs(2);

/// What the registry and a federation have in common.
#[derive(Clone, Copy)]
pub(super) struct Market<'a> {
    /// Empty outside federations.
    pub name: &'a str,
    pub offers: &'a Map<OfferOptions>,
    pub addresses: Option<&'a Located<To>>,
    links: &'a Map<LinkOptions>,
    limits: Option<&'a Located<Bounds>>,
    federation: Option<&'a (Located<String>, FederationOptions)>,
}

impl<'a> Market<'a> {
    pub fn open(RegistryOptions { offers, addresses, links, limits, .. }: &'a RegistryOptions) -> Self {
        Self { name: "", offers, addresses: addresses.as_ref(), links, limits: limits.as_ref(), federation: None }
    }

    pub fn of(registry: &'a RegistryOptions, federation: &'a (Located<String>, FederationOptions)) -> Self {
        let (name, FederationOptions { offers, addresses, links, limits, .. }) = federation;
        let limits = limits.as_ref().or(registry.limits.as_ref());
        Self { name, offers, addresses: addresses.as_ref(), links, limits, federation: Some(federation) }
    }

    /// Whether it can be told anything at run time.
    pub fn stores(&self) -> bool {
        self.federation.is_some()
            || self.addresses.is_some()
            || self.offers.0.iter().any(|(_, own)| own.capacity.is_some())
    }
}

impl<'a> Builder<'a> {
    pub(super) fn rules(&mut self, market: &Market<'a>) -> Rules {
        let bounds = market.limits.map(|limits| limits.value).unwrap_or_default();
        let (types, cluster) = (self.trading.types.clone(), self.layer.shares.clone());
        let mut rules = Rules { name: market.name.into(), types, bounds, cluster, ..Rules::default() };
        if let Some((name, options)) = market.federation {
            self.federate(name, options, &mut rules);
        }
        for kind in rules.types.keys() {
            self.metrics.claim(&[("federation", market.name), ("type", kind)]);
        }
        rules.addresses = self.addresses(market);
        for (name, options) in &market.links.0 {
            let link = self.link(&rules, name, options).map(Arc::new);
            rules.links.extend(self.note(link));
        }
        for offer in &market.offers.0 {
            let listed = self.listed(market, &rules, offer);
            rules.offers.extend(self.note(listed));
        }
        rules
    }

    fn federate(&mut self, name: &Located<String>, options: &'a FederationOptions, rules: &mut Rules) {
        self.note(is_name(name).map_err(|advice| name.place.problem(advice)));
        let traded: BTreeSet<&str> = self.options.registry.types_of(options).collect();
        rules.types.retain(|kind, _| traded.contains(&**kind));
        for kind in options.types.iter().flat_map(|all| all.iter()) {
            let message = "members export operations, so this type needs a `wsdl`";
            let known = self.kind(kind).map(drop).and_then(|()| {
                traded.get(kind.as_str()).ok_or_else(|| self.findings.lacking("wsdl", &kind.place, message))
            });
            self.note(known);
        }
        if traded.is_empty() && options.types.is_none() {
            let message = "a federation trades types that have a `wsdl`, and there is none";
            let problem = self.findings.lacking("wsdl", &name.place, message);
            self.note::<()>(Err(problem));
        }
        for kind in traded {
            let door = self.services.get(&*door_name(name, kind)).and_then(|built| built.as_ref().ok());
            rules.doors.extend(door.map(|built| (kind.into(), built.service.clone())));
        }
        let everyone = options.members.iter().chain(&*options.admits).find(|own| own.value == Callers::ANYONE);
        if let Some(anyone) = everyone {
            self.note::<()>(Err(anyone.place.problem("members are callers by name; `known` stands for all of those")));
        }
        let [founders, others] = [&options.members, &options.admits].map(|names| {
            let named = self.caller_names(names);
            self.note(named).unwrap_or_default()
        });
        // With `known`, the linked buses would be members too, and get more than is shared with them.
        let is_no_bus = |caller: &String| options.shares.get(caller).is_none();
        rules.founders = founders.into_iter().filter(is_no_bus).collect();
        rules.admits = rules.founders.iter().cloned().chain(others.into_iter().filter(is_no_bus)).collect();
        for (bus, share) in &options.shares.0 {
            let built = match options.members.iter().chain(&*options.admits).any(|own| own.value == bus.value) {
                true => Err(bus
                    .place
                    .problem("a member can use every offer; keep it out of `shares`, or out of the members")),
                false => self.share(rules, share),
            };
            rules.shares.extend(self.note(built).map(|share| (bus.value.clone(), Arc::new(share))));
        }
    }

    fn traded(&mut self, rules: &Rules, name: &Located<String>) -> Result<Arc<Type>, Problem> {
        self.kind(name)?;
        let untraded = || name.place.problem(format!("the federation {} does not trade this type", rules.name));
        rules.types.get(name.as_str()).cloned().ok_or_else(untraded)
    }

    fn share(&mut self, rules: &Rules, options: &ShareOptions) -> Result<Share, Problem> {
        let kinds: Vec<_> = options.types.iter().map(|name| self.traded(rules, name)).collect::<Result<_, _>>()?;
        let known: Vec<_> =
            kinds.iter().flat_map(|kind| &kind.contract).flat_map(|own| own.operation_names()).collect();
        let operations = options.operations.as_ref();
        if let Some(stray) = operations.iter().flat_map(|all| all.iter()).find(|own| !known.contains(&own.as_str())) {
            return Err(stray.place.unknown("operation", stray, known));
        }
        let test = |kind: &Arc<Type>| match &options.test {
            Some(test) => Inquiry::of_caller(kind, Some(test), None, None).map_err(|cause| test.place.problem(cause)),
            None => Ok(Inquiry::default()),
        };
        Ok(Share {
            types: kinds.iter().map(|kind| Ok((kind.name.clone(), test(kind)?))).collect::<Result<_, Problem>>()?,
            operations: operations.map(|all| all.iter().map(|own| own.value.clone()).collect()),
            onward: options.onward,
        })
    }

    fn link(&mut self, rules: &Rules, name: &Located<String>, options: &LinkOptions) -> Result<Link, Problem> {
        is_name(name).map_err(|advice| name.place.problem(advice))?;
        let (to, expected) =
            (&options.to, "expected the URL of a federation, such as https://east:8443/federations/sales");
        to.check_role(false, &to.place)?;
        let written = to.url.as_ref().filter(|_| to.pool.is_none() && to.wsdl.is_none());
        let written = written.ok_or_else(|| to.place.problem(format!("{expected}, without `pool` or `wsdl`")))?;
        let is_federation =
            |url: &Url| url.scheme().starts_with("http") && url.query().is_none() && url.path().len() > 1;
        let mut url = Url::parse(written).ok().filter(is_federation).ok_or_else(|| written.place.problem(expected))?;
        // The endpoint has them.
        let _ = (url.set_username(""), url.set_password(None));
        if let Some(hops) = options.hops.as_ref().filter(|hops| !(1..=MOST_HOPS).contains(&hops.value)) {
            return Err(hops.place.problem(format!("`hops` is between 1 and {MOST_HOPS}")));
        }
        let types = options.types.iter().map(|kind| self.traded(rules, kind).map(|_| kind.value.clone()));
        let labels = [("federation", &*rules.name), ("link", name.as_str())];
        Ok(Link {
            name: name.as_str().into(),
            url,
            types: types.collect::<Result<_, _>>()?,
            endpoint: self.endpoint((Slot::Member, &[]), written, to, &to.place)?,
            hops: options.hops.as_ref().map_or(1, |hops| hops.value),
            deadline: options.deadline.map_or(DEADLINE, |span| span.0),
            bounds: self.bounds.clone(),
            up: self.registry.link(self.metrics, labels),
            state: Mutex::default(),
        })
    }
}
