//! Putting a service at its paths and on its brokers' queues.

use std::sync::Arc;

use wsmb_amqp::{Address, AmqpEntrance, Replier};
use wsmb_http::{Mount, Paths};
use wsmb_pipeline::Endpoint;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_reliability::{Reentry, Slot};

use super::Builder;
use super::destination::fingerprint;
use super::service::Built;
use crate::Served;
use crate::options::{EntranceOptions, ServiceOptions};

const PREFETCH: u16 = 64;

impl Builder<'_> {
    pub(super) fn offer(
        &mut self,
        name: &Located<String>,
        options: &ServiceOptions,
        paths: &mut Paths,
    ) -> Result<Served, Problem> {
        let built = self.service(name)?;
        let charset = self.charset(options.charset.as_ref());
        let default = EntranceOptions {
            url: Located { value: format!("/{}", name.value), place: name.place.clone() },
            ..Default::default()
        };
        let from: Vec<&EntranceOptions> =
            options.from.as_ref().map_or(vec![&default], |all| all.iter().map(|own| &own.0).collect());
        let (on_brokers, at_paths): (Vec<_>, Vec<_>) = from.into_iter().partition(|own| Address::is_one(&own.url));

        let (mut queues, mut advertised) = (Vec::new(), Vec::new());
        for own in on_brokers {
            let address = self.consumer(&built, own, charset.clone());
            if let Some(address) = self.note(address) {
                advertised.extend(own.advertise.then(|| address.clone()));
                queues.push(address);
            }
            if own.advertise && (at_paths.is_empty() || (options.wsdl.is_none() && options.serves.is_none())) {
                let message = "`advertise` needs a `wsdl`, and a path in `from` to publish it at";
                let problem = self.findings.lacking("wsdl", &own.url.place, message);
                self.note::<()>(Err(problem));
            }
        }
        for own in &at_paths {
            let mut mount = Mount::new(built.service.clone(), &own.url, charset.clone(), built.by_port);
            mount.advertised.clone_from(&advertised);
            let added = add_path(paths, own, mount);
            self.note(added);
        }
        let in_json = self.offer_json(&built.service, options, paths);
        self.note(in_json);
        let Built { service, destinations, .. } = built;
        let triggers = self.triggers.remove(name.as_str()).unwrap_or_default();
        Ok(Served {
            service,
            triggers,
            paths: at_paths.iter().map(|own| own.url.value.clone()).collect(),
            queues,
            destinations,
        })
    }

    /// Gives its address, without credentials.
    fn consumer(
        &mut self,
        built: &Built,
        options: &EntranceOptions,
        charset: Option<Arc<str>>,
    ) -> Result<String, Problem> {
        let address = Address::of_entrance(&options.url).map_err(|cause| options.url.place.problem(cause))?;
        let (service, shown, broker) =
            (&built.service, address.to_string(), self.broker(&address, options.tls.as_ref())?);
        self.metrics.claim(&[("service", &service.name), ("entrance", &shown)]);
        let replier = Arc::new(Endpoint::plain(
            Slot::Reply.id(&[], &fingerprint(&options.url)),
            &format!("replies for {shown}"),
            Arc::new(Replier::new(broker.clone())),
            self.metrics,
        ));
        let listing = self.listings.iter_mut().find(|listing| Arc::ptr_eq(&listing.service, service));
        let listing = listing.expect("a service is listed when it is built");
        if listing.entrances.is_empty() {
            let (reentry, name) = (Arc::new(Reentry(service.clone())), format!("service:{}", service.name));
            listing.entrances.push(Arc::new(Endpoint::plain(Slot::Reentry.id(&[], ""), &name, reentry, self.metrics)));
        }
        listing.entrances.push(replier.clone());
        self.consumers.push(Arc::new(AmqpEntrance {
            address,
            broker,
            service: service.clone(),
            replier,
            inbox: self.layer.inbox(),
            lender: self.layer.lender(),
            bounds: self.bounds.clone(),
            prefetch: options.prefetch.map_or(PREFETCH, u16::from),
            one_at_a_time: listing.policies.values().any(|policy| policy.keeps_arrival_order()),
            charset,
        }));
        Ok(shown)
    }
}

fn add_path(paths: &mut Paths, options: &EntranceOptions, mount: Mount) -> Result<(), Problem> {
    let path = &options.url;
    if !path.starts_with('/') || path.strip_suffix("/*").unwrap_or(path).contains(['*', '?', '#']) {
        return Err(path
            .place
            .problem("expected a path such as /orders, or /legacy/* for every path below, or an amqp:// URL"));
    }
    if options.prefetch.is_some() || options.tls.is_some() || options.advertise {
        return Err(path.place.problem("`prefetch`, `tls` and `advertise` belong to an amqp:// entrance"));
    }
    paths.add(mount).map_err(|holder| {
        path.place
            .problem(format!("the path {} already belongs to the service `{holder}`; paths ignore case", path.value))
    })
}
