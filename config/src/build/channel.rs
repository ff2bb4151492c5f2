//! From a destination's URL to what carries its messages. No problem here repeats a URL, which may hold a password.

use std::sync::Arc;
use std::time::Duration;

use url::Url;
use wsmb_amqp::{Address, AmqpDestination, Broker};
use wsmb_http::{HttpDestination, display_url};
use wsmb_mail::MailDestination;
use wsmb_pipeline::Destination;
use wsmb_pipeline::options::{Located, Place, Problem, nearest};

use wsmb_registry::trade::Dialled;
use wsmb_security::tls::{ClientTls, ClientTlsOptions};

use super::Builder;
use crate::cases::mocks::{Known, Reach};
use crate::options::{DestinationOptions, Role};

const TIMEOUT: Duration = Duration::from_secs(60);
/// All but the first are also those of an entry of `addresses`.
const HTTP_KEYS: &[&str] = &["format", "host", "tls", "credentials", "timeout", "idempotent", "keep_alive", "charset"];

pub(super) struct Channel {
    pub destination: Arc<dyn Destination>,
    /// For logs and metrics.
    pub shown: String,
    /// What it knows itself by.
    pub address: Option<String>,
    pub idempotent: bool,
    pub leads_to_queue: bool,
    /// To a service that lists callers.
    pub leads_to_gate: bool,
}

impl Channel {
    pub fn new(destination: Arc<dyn Destination>, shown: String, idempotent: bool) -> Self {
        Self { destination, shown, address: None, idempotent, leads_to_queue: false, leads_to_gate: false }
    }
}

impl Builder<'_> {
    pub(super) fn channel(&mut self, url: &Located<String>, options: &DestinationOptions) -> Result<Channel, Problem> {
        if options.role == Role::Address {
            check_keys(url, options, &HTTP_KEYS[1..], "an entry of `addresses`")?;
            return Ok(Channel::new(Arc::new(Dialled), url.value.clone(), options.idempotent.unwrap_or(false)));
        }
        let channel = self.real_channel(url, options)?;
        let destination = self.findings.mocks.clone().stand_in(channel.destination, || {
            let reach = match url.split(':').next().unwrap_or("").to_ascii_lowercase().as_str() {
                "service" | "trader" | "procedure" => Reach::Hop,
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
            "http" | "https" => (HTTP_KEYS, "an HTTP destination"),
            "amqp" | "amqps" => (
                &["tls", "credentials", "timeout", "idempotent", "charset", "one_way", "priority"],
                "an AMQP destination",
            ),
            "service" => (&[], "`service:`; it belongs to that service's own destination"),
            "procedure" => (&[], "`procedure:`; it belongs to the destination of a task"),
            "trader" => (
                &["credentials", "timeout", "idempotent"],
                "`trader:`; it belongs to an offer's `to`, or to an entry of `addresses`",
            ),
            "mailto" => (&["timeout", "idempotent"], "mail"),
            "queue" | "topic" => (&[], "a queue or a topic of the bus"),
            _ if !url.contains("://") => return Err(url.place.problem(expected)),
            other if other.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)) => {
                let known =
                    ["http", "https", "amqp", "amqps", "service", "procedure", "queue", "topic", "trader", "mailto"];
                return Err(url.place.problem(format!("unknown scheme `{other}`; {}", nearest(other, known))));
            }
            _ => return Err(url.place.problem(expected)),
        };
        check_keys(url, options, own, what)?;
        let inner = |destination, idempotent| Channel::new(destination, url.value.clone(), idempotent);
        let name = Located { value: rest.to_owned(), place: url.place.clone() };
        match scheme.as_str() {
            "service" => {
                let built = self.service(&name)?;
                let (leads_to_queue, leads_to_gate) = (built.leads_to_queue, self.guarded.contains(rest));
                Ok(Channel { leads_to_queue, leads_to_gate, ..inner(built.service, built.idempotent) })
            }
            "procedure" => self.procedure_channel(&name, options),
            "trader" => self.trader(&name, options),
            "queue" | "topic" => Ok(inner(self.holder(url, false)?, false)),
            "amqp" | "amqps" => self.amqp(url, options),
            "mailto" => {
                let server = self.mail.clone().ok_or_else(|| {
                    self.findings.lacking(
                        "mail",
                        &url.place,
                        "`mailto:` needs an SMTP server; add the top-level key `mail`",
                    )
                })??;
                let mail = MailDestination::new(rest, server, options.timeout.map_or(TIMEOUT, |span| span.0));
                Ok(inner(
                    Arc::new(mail.map_err(|cause| url.place.problem(cause))?),
                    options.idempotent.unwrap_or(false),
                ))
            }
            _ => {
                let parsed = Url::parse(url).map_err(|error| url.place.problem(format!("{expected} ({error})")))?;
                if options.credentials.as_ref().is_some_and(|own| own.authorizes()) && !parsed.username().is_empty() {
                    return Err(url
                        .place
                        .problem("the URL has a user, and there are `credentials` too; keep one of the two"));
                }
                let settings = self.http_settings(options, parsed.scheme() == "https")?;
                let http = HttpDestination::new(&parsed, settings);
                let http = http.map_err(|cause| options.host.as_ref().unwrap_or(url).place.problem(cause))?;
                let (address, idempotent) = (Some(http.address().to_owned()), options.idempotent.unwrap_or(false));
                let destination = self.in_format(Arc::new(http), &parsed, options)?;
                Ok(Channel { address, ..Channel::new(destination, display_url(&parsed), idempotent) })
            }
        }
    }

    pub(super) fn http_settings(
        &mut self,
        options: &DestinationOptions,
        is_secure: bool,
    ) -> Result<wsmb_http::Settings, Problem> {
        let tls = options.tls.as_ref().map(|tls| {
            needs_tls(is_secure, tls)?;
            ClientTls::kept(tls, self.metrics, self.keeper)
        });
        Ok(wsmb_http::Settings {
            host: options.host.as_ref().map(|host| host.value.clone()),
            timeout: options.timeout.map_or(TIMEOUT, |span| span.0),
            idempotent: options.idempotent.unwrap_or(false),
            tls: tls.transpose()?,
            keep_alive: options.keep_alive.unwrap_or(true),
            charset: self.charset(options.charset.as_ref()),
        })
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
        Ok(Channel { address: Some(shown.clone()), ..Channel::new(destination, shown, idempotent) })
    }
}

/// `own` are the transport's keys that have a meaning for `what`.
fn check_keys(url: &Located<String>, options: &DestinationOptions, own: &[&str], what: &str) -> Result<(), Problem> {
    let stray = options.transport_keys().find(|key| !own.contains(key));
    stray.map_or(Ok(()), |stray| Err(url.place.problem(format!("`{stray}` has no meaning for {what}"))))
}

/// Whoever writes `tls` believes that the connection is secure.
fn needs_tls(is_secure: bool, tls: &Located<ClientTlsOptions>) -> Result<(), Problem> {
    is_secure.then_some(()).ok_or_else(|| tls.place.problem("`tls` needs an https:// or amqps:// URL"))
}
