//! `trader:TYPE`.

use std::sync::Arc;

use wsmb_handlers::Setup;
use wsmb_pipeline::Destination;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_registry::trade::{Inquiry, Lookup, SESSION_LEASE, SessionRule, Trader, Type};
use wsmb_xml::xpath::Sweep;

use super::market::Market;
use crate::build::Builder;
use crate::build::channel::Channel;
use crate::options::{DestinationOptions, Role, door_name};

impl<'a> Builder<'a> {
    /// `name` is that of the type.
    pub(in crate::build) fn trader(
        &mut self,
        name: &Located<String>,
        options: &DestinationOptions,
    ) -> Result<Channel, Problem> {
        let (kind, registry) = (self.kind(name)?, &self.options.registry);
        let federation = options.federation.as_ref().map(|own| self.look_up("federation", own, &registry.federations));
        let federation = federation.transpose()?;
        let market = federation.map_or(Market::open(registry), |own| Market::of(registry, own));
        let door = Located { value: door_name(market.name, name), place: name.place.clone() };
        let (shown, destination): (_, Arc<dyn Destination>) = match federation {
            Some(_) if options.role == Role::Door => {
                (format!("offers of {}", door.value), Arc::new(self.door(market.name, name)))
            }
            Some((_, own)) if !registry.types_of(own).any(|traded| traded == name.value) => {
                return Err(name.place.problem(format!("the federation {} does not trade this type", market.name)));
            }
            Some(_) => (format!("trader:{}", door.value), self.inquirer(&market, &kind, options)?),
            None => (format!("trader:{}", name.value), self.inquirer(&market, &kind, options)?),
        };
        let idempotent = options.idempotent.unwrap_or(false);
        let mut channel = Channel::new(destination, shown, idempotent);
        if federation.is_some() && options.role != Role::Door {
            return Ok(Channel { leads_to_queue: self.service(&door)?.leads_to_queue, leads_to_gate: true, ..channel });
        }
        for offer in &market.offers.0 {
            let serves = self.trading.types.get(offer.1.kind.as_str()).is_some_and(|own| own.is_a(name));
            if serves && let Some(endpoint) = self.offer_endpoint(&market, offer)? {
                channel.leads_to_queue |= self.before_queue.contains(&endpoint.id);
                channel.leads_to_gate |= self.before_gate.contains(&endpoint.id);
            }
        }
        Ok(channel)
    }

    fn inquirer(
        &mut self,
        market: &Market<'a>,
        kind: &Arc<Type>,
        options: &DestinationOptions,
    ) -> Result<Arc<Trader>, Problem> {
        let read = self.variables_read.len();
        let [test, by] =
            [&options.test, &options.by].map(|source| source.as_ref().map(|own| self.sweep(kind, own)).transpose());
        let place = options.by.as_ref().or(options.url.as_ref()).map(|own| own.place.clone()).unwrap_or_default();
        let inquiry = Inquiry::new(test?, options.choose, by?).map_err(|advice| place.problem(advice))?;
        let outermost = self.building.iter().rposition(|label| label.starts_with("service:")).unwrap_or(0);
        let owners = self.building[outermost..].iter().filter(|label| !label.contains(' '));
        let owners: Vec<String> = owners.map(|label| label.trim_start_matches("service:").to_owned()).collect();
        let session = options.session.as_ref().map(|own| {
            let test = options.test.as_ref().map_or("", |test| test.as_str());
            let scope =
                own.name.clone().unwrap_or_else(|| format!("{}\0{test}", owners.last().map_or("", String::as_str)));
            Ok::<_, Problem>(SessionRule {
                key: self.expression(&own.key)?,
                lease: own.lease.map_or(SESSION_LEASE, |span| span.0),
                scope,
            })
        });
        let lookup = options.lookup.as_ref().map(|own| {
            if market.name.is_empty() {
                return Err(own.place.problem("queries belong to a federation; name it with `federation`"));
            }
            let with = own.with.0.iter().map(|(column, source)| Ok((column.value.clone(), self.expression(source)?)));
            Ok(Lookup { query: own.query.clone(), with: with.collect::<Result<_, Problem>>()? })
        });
        let trader = Arc::new(Trader {
            registry: self.offer_registry(),
            federation: market.name.into(),
            kind: kind.name.clone(),
            inquiry: Arc::new(inquiry),
            session: session.transpose()?,
            lookup: lookup.transpose()?,
            timeout: options.timeout.map(|span| span.0),
            idempotent: options.idempotent.unwrap_or(false),
        });
        self.trading.traders.extend(owners.into_iter().map(|owner| (owner, trader.clone())));
        self.note_trader(options, &trader, read);
        Ok(trader)
    }

    fn sweep(&mut self, kind: &Arc<Type>, source: &Located<String>) -> Result<Sweep, Problem> {
        let xpath = self.xpath(source, Some(kind))?;
        Inquiry::sweep(kind, xpath).map_err(|advice| source.place.problem(advice))
    }
}
