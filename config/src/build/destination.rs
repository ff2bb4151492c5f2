use std::collections::HashMap;
use std::sync::Arc;

use url::Url;
use wsmb_handlers::{Contracts, Site};
use wsmb_http::display_url;
use wsmb_pipeline::guard::{Breaker, Line, LineOptions};
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_pipeline::{Endpoint, Expression, Owner, Stage, Steps, Target, Targets};
use wsmb_reliability::Slot;
use wsmb_security::credentials::CredentialsOptions;

use super::channel::Channel;
use super::{Builder, as_contracts};
use crate::options::{DestinationOptions, To};

/// Where a destination is written: its slot, and the other entries of its list.
pub(super) type Position<'p> = (Slot<'p>, &'p [&'p str]);

/// A URL as it stands in a stored id, without its secrets.
pub(super) fn fingerprint(text: &str) -> String {
    match Url::parse(text).ok().filter(Url::has_host) {
        Some(url) => display_url(&url) + &url.query().map(Slot::digest).unwrap_or_default(),
        None => text.to_owned(),
    }
}

/// What a destination is called in metrics, and what operators are shown.
pub(super) fn names(slot: Slot<'_>, shown: &str) -> (String, String) {
    match slot {
        Slot::Named(name) => (name.to_owned(), format!("{name} ({shown})")),
        _ => (shown.to_owned(), shown.to_owned()),
    }
}

impl Builder<'_> {
    pub(super) fn to(&mut self, to: &Located<To>, slot: Slot<'_>, contract: Contracts<'_>) -> Result<Targets, Problem> {
        if to.0.is_empty() {
            return Err(to.place.problem("`to` needs at least one destination"));
        }
        let written = to
            .0
            .iter()
            .map(|entry| entry.named.as_ref().or(entry.url.as_ref()).map_or(String::new(), |text| fingerprint(text)));
        let (written, mut targets): (Vec<_>, _) = (written.collect(), Vec::new());
        for (index, entry) in to.0.iter().enumerate() {
            let others: Vec<&str> = written[..index].iter().chain(&written[index + 1..]).map(String::as_str).collect();
            let target = self.target(entry, (slot, &others), &entry.place, contract);
            let target = self.note(target).flatten();
            targets.extend(target.inspect(|own| self.findings.surveyor.meet(own, &entry.place, slot, &self.building)));
        }
        Ok(targets.into())
    }

    /// Where a service without a `to` sends.
    pub(super) fn contract_addresses(&mut self, contract: Contracts<'_>, place: &Place) -> Option<Targets> {
        let target = self.by_port(&DestinationOptions::default(), (Slot::To(""), &[]), place, contract).ok()??;
        Some(Arc::new([target]))
    }

    fn target(
        &mut self,
        options: &DestinationOptions,
        position: Position<'_>,
        place: &Place,
        contract: Contracts<'_>,
    ) -> Result<Option<Target>, Problem> {
        options.check_role(false, place)?;
        let endpoint = match (options.reference()?, &options.pool, &options.url) {
            (Some(name), ..) => self.named_destination(name)?,
            (None, Some(members), _) => self.pool(position, members, options)?,
            (None, None, Some(url)) => self.endpoint(position, url, options, place)?,
            (None, None, None) => return self.by_port(options, position, place, contract),
        };
        if self.before_queue.contains(&endpoint.id) {
            self.notes.leads_to_queue = true;
            if !self.hands_on_to(&endpoint, position.0, place)? {
                self.notes.queues_below.push(place.clone());
            }
        }
        self.placing.note_use(&endpoint, self.notes.label.as_ref());
        self.notes.endpoints.push(endpoint.clone());
        Ok(Some(Target::Fixed(endpoint)))
    }

    fn by_port(
        &mut self,
        options: &DestinationOptions,
        position: Position<'_>,
        place: &Place,
        contract: Contracts<'_>,
    ) -> Result<Option<Target>, Problem> {
        let ports = match contract {
            Contracts::One(contract) => contract.ports(),
            Contracts::None => &[],
            Contracts::Unsettled => return Ok(None),
        };
        let mut by_address = HashMap::new();
        let usable = |address: &&str| Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        for address in ports.iter().filter_map(|port| port.address.as_deref()).filter(usable) {
            if !by_address.contains_key(address) {
                let endpoint = self.endpoint(
                    position,
                    &Located { value: address.to_owned(), place: place.clone() },
                    options,
                    place,
                )?;
                self.notes.endpoints.push(endpoint.clone());
                by_address.insert(address, endpoint);
            }
        }
        if by_address.is_empty() {
            return Err(place.problem("the destination needs a `url`, since no contract gives it an address"));
        }
        self.notes.by_port = true;
        Ok(Some(Target::ByPort(ports.iter().map(|port| by_address.get(port.address.as_deref()?).cloned()).collect())))
    }

    pub(super) fn named_destination(&mut self, reference: &Located<String>) -> Result<Arc<Endpoint>, Problem> {
        let (name, options) = self.look_up("destination", reference, &self.options.destinations)?;
        if let Some(known) = self.destinations.get(name.as_str()) {
            return known.clone();
        }
        self.nested(name.value.clone(), &reference.place, |builder| {
            let position = (Slot::Named(name), [].as_slice());
            let built = options.check_role(false, &name.place).and_then(|()| {
                match (&options.pool, &options.url, &options.named) {
                    (Some(members), _, None) => builder.pool(position, members, options),
                    (None, Some(url), None) => builder.endpoint(position, url, options, &name.place),
                    _ => Err(name
                        .place
                        .problem("a named destination needs a `url` or a `pool`, and cannot `use` another")),
                }
            });
            builder.destinations.insert(name, built.clone());
            built
        })
    }

    pub(super) fn endpoint(
        &mut self,
        (slot, others): Position<'_>,
        url: &Located<String>,
        options: &DestinationOptions,
        place: &Place,
    ) -> Result<Arc<Endpoint>, Problem> {
        let channel = self.channel(url, options);
        let connection = self.background.len().checked_sub(1).filter(|_| wsmb_amqp::Address::is_one(url));
        let shown = channel.as_ref().map_or("", |channel| &channel.shown);
        let (name, description) = names(slot, shown);

        let (loaded, read) = (self.own_contract(options.wsdl.as_ref(), place), self.variables_read.len());
        let (contract, owner) = (as_contracts(&loaded), Owner::Destination(&name));
        let strict = self.notes.strict;
        let site = Site { place, stage: Stage::DestinationSend, contract, serves: &|_| true };
        let mut on_send = self.step_list(&options.on_send, &site);
        if let Some(token) = options.credentials.as_ref().and_then(|credentials| credentials.step()) {
            // After any stylesheet, which might drop it, and before it would break a signature.
            let secured_from = on_send.iter().position(|(name, _)| matches!(*name, "sign" | "encrypt"));
            on_send.insert(secured_from.unwrap_or(on_send.len()), ("username_token", token));
        }
        let on_send = Steps::new(on_send, self.metrics, owner, site.stage);
        let on_receive = self.steps(&options.on_receive, owner, Stage::DestinationReceive, contract, &|_| true);
        self.notes.strict = strict;
        let contract = loaded.ok().flatten().map(|contract| {
            let port = contract.ports().iter().position(|port| port.address.as_ref() == Some(&url.value));
            (contract, port)
        });
        let [failed_when, retry_when] =
            [&options.failed_when, &options.retry_when].map(|test| self.optional(test.as_ref()));
        let key = self.key(slot, &name);
        let line = self.line(options, &name, &key);

        let Channel { destination: channel, address, idempotent, leads_to_queue, leads_to_gate, .. } = channel?;
        let channel = match &options.credentials {
            Some(credentials) => CredentialsOptions::wrap(credentials, channel, self.metrics, self.keeper)?,
            None => channel,
        };
        let id = slot.id(others, &fingerprint(url));
        connection.inspect(|index| self.placing.note_upkeep(*index, &id));
        self.note_consults(&id, read);
        if leads_to_gate {
            self.before_gate.insert(id.clone());
        }
        if leads_to_queue {
            if contract.is_some() || !on_receive.is_empty() {
                return Err(url.place.problem("that service has a queue, whose polled replies would miss `wsdl` and `on_receive`; move them into it"));
            }
            self.before_queue.insert(id.clone());
        }
        let (breaker, meter) = (
            Breaker::kept(
                self.keeper,
                &key,
                &fingerprint(url),
                &name,
                options.breaker.as_deref(),
                self.metrics.circuit(&name),
            ),
            self.metrics.destination(&name),
        );
        Ok(Arc::new(Endpoint {
            id,
            name,
            description,
            address,
            channel,
            contract,
            on_send,
            on_receive,
            failed_when,
            retry_when,
            idempotent,
            line,
            breaker,
            meter,
        }))
    }

    /// What a destination's state is kept under, from one configuration to the next. One without a name of its own
    /// belongs to the service or destination that it is written in.
    pub(super) fn key(&mut self, slot: Slot<'_>, name: &str) -> String {
        match slot {
            Slot::Named(_) => name.to_owned(),
            _ => self.own_key(name),
        }
    }

    /// A key that nothing else in this build has.
    pub(super) fn own_key(&mut self, name: &str) -> String {
        let owner = self.building.iter().rfind(|label| !label.starts_with("steps ")).map_or("", String::as_str);
        let key = format!("{owner} {name}");
        let count = self.keys.entry(key.clone()).or_default();
        *count += 1;
        format!("{key} {count}")
    }

    pub(super) fn line(
        &mut self,
        options: &DestinationOptions,
        name: &str,
        key: &str,
    ) -> Option<(Arc<Line>, Option<Expression>)> {
        let rank = self.optional(options.line.as_ref().and_then(|line| line.priority.as_ref()));
        if let Some(line) = options.line.as_ref().filter(|_| options.concurrency.is_none()) {
            self.note::<()>(Err(line.place.problem("a `line` forms only where there is a `concurrency`")));
        }
        let usual = LineOptions::default();
        let line = Line::kept(
            self.keeper,
            key,
            options.concurrency?,
            options.line.as_ref().map_or(&usual, |line| line),
            self.metrics.waiting(name),
        );
        let (shares, key, shared) = (self.layer.shares.clone(), key.to_owned(), line.clone());
        self.keeper.at_swap(move || shares.add(&key, &shared));
        Some((line, rank))
    }
}
