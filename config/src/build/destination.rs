use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use url::Url;
use wsmb_handlers::{Contracts, Setup};
use wsmb_http::{HttpDestination, Settings, display_url};
use wsmb_pipeline::options::{Located, Place, Problem, nearest};
use wsmb_pipeline::{Destination, Endpoint, Owner, Stage, Target, Targets};

use super::{Builder, as_contracts};
use crate::options::{DestinationOptions, To};

const TIMEOUT: Duration = Duration::from_secs(60);

/// A channel's destination, with its name for logs and the address that it knows itself by.
type Channel = (Arc<dyn Destination>, String, Option<String>);

impl Builder<'_> {
    pub(super) fn to(&mut self, to: &Located<To>, contract: Contracts<'_>) -> Result<Targets, Problem> {
        if to.0.is_empty() {
            return Err(to.place.problem("`to` needs at least one destination"));
        }
        let mut targets = Vec::new();
        for entry in to.0.iter() {
            let target = self.target(entry, &entry.place, contract);
            targets.extend(self.note(target).flatten());
        }
        Ok(targets.into())
    }

    /// Where a service without a `to` sends.
    pub(super) fn contract_addresses(&mut self, contract: Contracts<'_>, place: &Place) -> Option<Targets> {
        let target = self.by_port(&DestinationOptions::default(), place, contract).ok()??;
        Some(Arc::new([target]))
    }

    fn target(
        &mut self,
        options: &DestinationOptions,
        place: &Place,
        contract: Contracts<'_>,
    ) -> Result<Option<Target>, Problem> {
        let name = options.named.as_ref().or(options.url.as_ref().filter(|url| !url.contains([':', '/'])));
        let endpoint = match (name, &options.url) {
            (Some(name), _) if options.has_options() || (options.named.is_some() && options.url.is_some()) => {
                return Err(name.place.problem(
                    "a named destination is the same for all who use it; set its options under `destinations`",
                ));
            }
            (Some(name), _) => self.named_destination(name)?,
            (None, Some(url)) => self.endpoint(None, url, options, place)?,
            (None, None) => return self.by_port(options, place, contract),
        };
        self.note_destination(&endpoint);
        Ok(Some(Target::Fixed(endpoint)))
    }

    fn by_port(
        &mut self,
        options: &DestinationOptions,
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
                let endpoint =
                    self.endpoint(None, &Located { value: address.to_owned(), place: place.clone() }, options, place)?;
                self.note_destination(&endpoint);
                by_address.insert(address, endpoint);
            }
        }
        if by_address.is_empty() {
            return Err(place.problem("the destination needs a `url`, since no contract gives it an address"));
        }
        self.notes.by_port = true;
        Ok(Some(Target::ByPort(ports.iter().map(|port| by_address.get(port.address.as_deref()?).cloned()).collect())))
    }

    fn note_destination(&mut self, endpoint: &Endpoint) {
        if !self.notes.destinations.contains(&endpoint.description) {
            self.notes.destinations.push(endpoint.description.clone());
        }
    }

    pub(super) fn named_destination(&mut self, reference: &Located<String>) -> Result<Arc<Endpoint>, Problem> {
        let (name, options) = self.look_up("destination", reference, &self.options.destinations)?;
        if let Some(known) = self.destinations.get(name.as_str()) {
            return known.clone();
        }
        self.nested(name.value.clone(), &reference.place, |builder| {
            let built = match (&options.url, &options.named) {
                (Some(url), None) => builder.endpoint(Some(name), url, options, &name.place),
                _ => Err(name.place.problem("a named destination needs a `url`, and cannot `use` another")),
            };
            builder.destinations.insert(name, built.clone());
            built
        })
    }

    fn endpoint(
        &mut self,
        name: Option<&str>,
        url: &Located<String>,
        options: &DestinationOptions,
        place: &Place,
    ) -> Result<Arc<Endpoint>, Problem> {
        let channel = self.channel(url, options);
        let shown = channel.as_ref().map_or("", |(_, shown, _)| shown);
        let description = name.map_or(shown.to_owned(), |name| format!("{name} ({shown})"));
        let name = name.unwrap_or(shown).to_owned();

        let loaded = self.own_contract(options.wsdl.as_ref(), place);
        let (contract, owner) = (as_contracts(&loaded), Owner::Destination(&name));
        let strict = self.notes.strict;
        let on_send = self.steps(&options.on_send, owner, Stage::DestinationSend, contract, &|_| true);
        let on_receive = self.steps(&options.on_receive, owner, Stage::DestinationReceive, contract, &|_| true);
        self.notes.strict = strict;
        let failed_when =
            options.failed_when.as_ref().map(|test| self.expression(test)).and_then(|built| self.note(built));
        let contract = loaded.ok().flatten().map(|contract| {
            let port = contract.ports().iter().position(|port| port.address.as_ref() == Some(&url.value));
            (contract, port)
        });

        let (channel, _, address) = channel?;
        let meter = self.metrics.destination(&name);
        Ok(Arc::new(Endpoint {
            name,
            description,
            address,
            channel,
            contract,
            on_send,
            on_receive,
            failed_when,
            meter,
        }))
    }

    /// No problem here repeats the URL, which may hold a password.
    fn channel(&mut self, url: &Located<String>, options: &DestinationOptions) -> Result<Channel, Problem> {
        if let Some(name) = url.strip_prefix("service:") {
            if options.has_http_options() {
                return Err(url.place.problem("`host`, `timeout`, `idempotent`, `keep_alive` and `charset` belong to that service's own destination"));
            }
            let built = self.service(&Located { value: name.to_owned(), place: url.place.clone() })?;
            return Ok((built.service, url.value.clone(), None));
        }
        let expected = "expected a URL such as http://host:8080/path, or service:NAME";
        let parsed = Url::parse(url).map_err(|error| url.place.problem(format!("{expected} ({error})")))?;
        match parsed.scheme() {
            "http" | "https" => {}
            _ if !url.contains("://") => return Err(url.place.problem(expected)),
            other => {
                return Err(url
                    .place
                    .problem(format!("unknown scheme `{other}`; {}", nearest(other, ["http", "https", "service"]))));
            }
        }
        let settings = Settings {
            host: options.host.as_ref().map(|host| host.value.clone()),
            timeout: options.timeout.map_or(TIMEOUT, |span| span.0),
            idempotent: options.idempotent.unwrap_or(false),
            keep_alive: options.keep_alive.unwrap_or(true),
            charset: self.charset(options.charset.as_ref()),
        };
        let http = HttpDestination::new(&parsed, settings)
            .map_err(|cause| options.host.as_ref().unwrap_or(url).place.problem(cause))?;
        let address = http.address().to_owned();
        Ok((Arc::new(http), display_url(&parsed), Some(address)))
    }
}
