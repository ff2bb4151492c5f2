//! From a destination's URL to what carries its messages. No problem here repeats a URL, which may hold a password.

use std::sync::Arc;
use std::time::Duration;

use url::Url;
use wsmb_amqp::{Address, AmqpDestination, Broker};
use wsmb_http::{HttpDestination, display_url};
use wsmb_mail::MailDestination;
use wsmb_pipeline::Destination;
use wsmb_pipeline::options::{Located, Place, Problem, nearest};

use wsmb_security::tls::{ClientTls, ClientTlsOptions};

use super::Builder;
use crate::cases::mocks::{Known, Reach};
use crate::options::DestinationOptions;

const TIMEOUT: Duration = Duration::from_secs(60);

pub(super) struct Channel {
    pub destination: Arc<dyn Destination>,
    /// For logs and metrics.
    pub shown: String,
    /// What it knows itself by.
    pub address: Option<String>,
    pub idempotent: bool,
    pub leads_to_queue: bool,
}

impl Builder<'_> {
    pub(super) fn channel(&mut self, url: &Located<String>, options: &DestinationOptions) -> Result<Channel, Problem> {
        let channel = self.real_channel(url, options)?;
        let destination = self.findings.mocks.clone().stand_in(channel.destination, || {
            let reach = match url.split(':').next().unwrap_or("").to_ascii_lowercase().as_str() {
                "service" | "trader" => Reach::Hop,
                "queue" | "topic" => Reach::Held,
                "mailto" => Reach::Mailbox,
                _ => Reach::Outside,
            };
            let (timeout, charset) =
                (options.timeout.map_or(TIMEOUT, |span| span.0), self.charset(options.charset.as_ref()));
            Known { url: channel.shown.clone(), names: self.names_of(&url.place), reach, timeout, charset }
        });
        Ok(Channel { destination, ..channel })
    }

    /// The entry of `destinations` whose URL is written at `url`, then the pools that it is in, however deeply.
    fn names_of(&self, url: &Place) -> Vec<String> {
        let all = &self.options.destinations.0;
        let is_here = |own: &DestinationOptions| own.url.as_ref().is_some_and(|own| own.place == *url);
        let mut names: Vec<_> =
            all.iter().filter(|(_, own)| is_here(own)).map(|(name, _)| name.value.clone()).collect();
        while let Some((pool, _)) = all.iter().filter(|(name, _)| !names.contains(name)).find(|(_, own)| {
            let is_named =
                |member: &DestinationOptions| matches!(member.reference(), Ok(Some(name)) if names.contains(name));
            own.pool.iter().flat_map(|members| members.0.iter()).any(|member| is_here(member) || is_named(member))
        }) {
            names.push(pool.value.clone());
        }
        names
    }

    fn real_channel(&mut self, url: &Located<String>, options: &DestinationOptions) -> Result<Channel, Problem> {
        let expected = "expected a URL such as http://host:8080/path, or service:NAME";
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        let scheme = scheme.to_ascii_lowercase();
        let (own, what): (&[&str], _) = match scheme.as_str() {
            "http" | "https" => (
                &["host", "tls", "credentials", "timeout", "idempotent", "keep_alive", "charset"],
                "an HTTP destination",
            ),
            "amqp" | "amqps" => (
                &["tls", "credentials", "timeout", "idempotent", "charset", "one_way", "priority"],
                "an AMQP destination",
            ),
            "service" => (&[], "`service:`; it belongs to that service's own destination"),
            "mailto" => (&["timeout", "idempotent"], "mail"),
            "queue" | "topic" => (&[], "a queue or a topic of the bus"),
            _ if !url.contains("://") => return Err(url.place.problem(expected)),
            other if other.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)) => {
                let known = ["http", "https", "amqp", "amqps", "service", "queue", "topic", "mailto"];
                return Err(url.place.problem(format!("unknown scheme `{other}`; {}", nearest(other, known))));
            }
            _ => return Err(url.place.problem(expected)),
        };
        if let Some(stray) = options.transport_keys().find(|key| !own.contains(key)) {
            return Err(url.place.problem(format!("`{stray}` has no meaning for {what}")));
        }
        let inner = |destination: Arc<dyn Destination>, idempotent, leads_to_queue| Channel {
            destination,
            shown: url.value.clone(),
            address: None,
            idempotent,
            leads_to_queue,
        };
        match scheme.as_str() {
            "service" => {
                let built = self.service(&Located { value: rest.to_owned(), place: url.place.clone() })?;
                Ok(inner(built.service, built.idempotent, built.leads_to_queue))
            }
            "queue" | "topic" => Ok(inner(self.holder(url, false)?, false, false)),
            "amqp" | "amqps" => self.amqp(url, options),
            "mailto" => {
                let server = self.mail.clone().ok_or_else(|| {
                    url.place.problem("`mailto:` needs an SMTP server; add the top-level key `mail`")
                })??;
                let mail = MailDestination::new(rest, server, options.timeout.map_or(TIMEOUT, |span| span.0));
                Ok(inner(
                    Arc::new(mail.map_err(|cause| url.place.problem(cause))?),
                    options.idempotent.unwrap_or(false),
                    false,
                ))
            }
            _ => {
                let parsed = Url::parse(url).map_err(|error| url.place.problem(format!("{expected} ({error})")))?;
                if options.credentials.as_ref().is_some_and(|own| own.authorizes()) && !parsed.username().is_empty() {
                    return Err(url
                        .place
                        .problem("the URL has a user, and there are `credentials` too; keep one of the two"));
                }
                let tls = options.tls.as_ref().map(|tls| {
                    needs_tls(parsed.scheme() == "https", tls)?;
                    ClientTls::kept(tls, self.metrics, self.keeper)
                });
                self.http(&parsed, options, tls.transpose()?)
                    .map_err(|cause| options.host.as_ref().unwrap_or(url).place.problem(cause))
            }
        }
    }

    fn http(
        &mut self,
        url: &Url,
        options: &DestinationOptions,
        tls: Option<Arc<ClientTls>>,
    ) -> Result<Channel, &'static str> {
        let idempotent = options.idempotent.unwrap_or(false);
        let settings = wsmb_http::Settings {
            host: options.host.as_ref().map(|host| host.value.clone()),
            timeout: options.timeout.map_or(TIMEOUT, |span| span.0),
            idempotent,
            tls,
            keep_alive: options.keep_alive.unwrap_or(true),
            charset: self.charset(options.charset.as_ref()),
        };
        let http = HttpDestination::new(url, settings)?;
        let address = Some(http.address().to_owned());
        Ok(Channel { destination: Arc::new(http), shown: display_url(url), address, idempotent, leads_to_queue: false })
    }

    pub(super) fn broker(
        &mut self,
        address: &Address,
        tls: Option<&Located<ClientTlsOptions>>,
    ) -> Result<Arc<Broker>, Problem> {
        self.metrics.claim(&[("broker", &address.broker)]);
        let tls_key = ClientTlsOptions::fingerprint(tls, self.metrics);
        let tls =
            tls.map(|tls| needs_tls(address.is_secure(), tls).and_then(|()| ClientTls::modern(tls, self.metrics)));
        Ok(self.brokers.at(address, tls.transpose()?, &tls_key?, self.keeper))
    }

    fn amqp(&mut self, url: &Located<String>, options: &DestinationOptions) -> Result<Channel, Problem> {
        let address = Address::of_destination(url).map_err(|cause| url.place.problem(cause))?;
        let settings = wsmb_amqp::Settings {
            timeout: options.timeout.map_or(TIMEOUT, |span| span.0),
            one_way: options.one_way.unwrap_or(false),
            priority: self.optional(options.priority.as_ref()),
            charset: self.charset(options.charset.as_ref()),
        };
        let (shown, broker) = (address.to_string(), self.broker(&address, options.tls.as_deref())?);
        let destination = Arc::new(AmqpDestination::new(address, broker, settings, self.keeper));
        self.background.push(destination.clone());
        let idempotent = options.idempotent.unwrap_or(false);
        Ok(Channel { destination, address: Some(shown.clone()), shown, idempotent, leads_to_queue: false })
    }
}

/// Whoever writes `tls` believes that the connection is secure.
fn needs_tls(is_secure: bool, tls: &Located<ClientTlsOptions>) -> Result<(), Problem> {
    is_secure.then_some(()).ok_or_else(|| tls.place.problem("`tls` needs an https:// or amqps:// URL"))
}
