//! Where offers may be, and how they are called.

use std::sync::Arc;

use async_trait::async_trait;
use url::{Host, Url};
use wsmb_pipeline::guard::BreakerOptions;
use wsmb_pipeline::{Call, Destination, Endpoint, Failure, Message, Outcome};
use wsmb_soap::web;

/// Makes the channel to one offer, from its name and URL.
pub type Dialler = Box<dyn Fn(&str, &Url) -> Result<Arc<dyn Destination>, &'static str> + Send + Sync>;

/// One entry of an allow-list. All its offers share its endpoint, so none of them adds a series to the metrics.
pub struct Address {
    /// `None` for the one that serves the configured offers which match no entry.
    pub pattern: Option<Pattern>,
    /// Those who may export there, if not all.
    pub members: Option<Vec<String>>,
    /// Its channel is [`Dialled`].
    pub endpoint: Arc<Endpoint>,
    pub dialler: Dialler,
    /// Each offer has a breaker of its own.
    pub breaker: Option<Arc<BreakerOptions>>,
}

/// The channel of an [`Address`]: whichever the trader has chosen.
pub struct Dialled;

#[async_trait]
impl Destination for Dialled {
    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        call.dial.expect("only the trader sends to an address").send(message, call).await
    }
}

/// A URL in which `*` can stand for the port, and for whole labels of the host.
pub struct Pattern {
    /// With `0` for each `*` of the host.
    url: Url,
    wild_labels: Vec<usize>,
    any_port: bool,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let expected = "expected a URL such as http://print1:8080/soap, http://*.print.internal:*/ or http://10.1.*.*/";
        let (scheme, rest) = text.split_once("://").ok_or(expected)?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (authority, any_port) = authority.strip_suffix(":*").map_or((authority, false), |rest| (rest, true));
        let (host, port) = authority.split_at(authority.find(':').unwrap_or(authority.len()));
        let labels: Vec<&str> = host.split('.').collect();
        let wild_labels: Vec<usize> = (0..labels.len()).filter(|index| labels[*index] == "*").collect();
        let host = labels.iter().map(|label| if *label == "*" { "0" } else { label }).collect::<Vec<_>>().join(".");
        let url = Url::parse(&format!("{scheme}://{host}{port}{path}")).map_err(|_| expected)?;
        let keeps_labels = url.host_str().is_some_and(|read| read.split('.').count() == labels.len());
        match url.scheme() {
            _ if url.as_str().contains('*') || !(wild_labels.is_empty() || keeps_labels) => Err(expected),
            _ if has_user(&url) => Err("give the user and password as `credentials`"),
            "http" | "https" => Ok(Self { url, wild_labels, any_port }),
            _ => Err(expected),
        }
    }

    pub fn is_secure(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn admits(&self, url: &Url) -> bool {
        let labels = |url: &Url| url.host_str().unwrap_or("").split('.').map(str::to_owned).collect::<Vec<_>>();
        let is_name = |url: &Url| matches!(url.host(), Some(Host::Domain(_)));
        let (own, other) = (labels(&self.url), labels(url));
        url.scheme() == self.url.scheme()
            && (self.any_port || url.port() == self.url.port())
            // Or `10.1.*.*` would admit `10.1.example.com`.
            && is_name(url) == is_name(&self.url)
            && own.len() == other.len()
            && (0..own.len()).all(|index| own[index] == other[index] || self.wild_labels.contains(&index))
            && web::is_below(&self.url, url)
    }
}

pub(super) fn has_user(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_one_label_or_the_port_and_for_nothing_else() {
        for (pattern, url, is_admitted) in [
            ("http://*.print.example:*/soap", "http://A.print.example:81/soap/x", true),
            ("http://*.print.example:*/soap", "http://a.print.example/soap", true),
            ("http://*.print.example:*/soap", "http://a.b.print.example/soap", false),
            ("http://*.print.example:*/soap", "http://a.print.example.org/soap", false),
            ("http://*.print.example:*/soap", "https://a.print.example/soap", false),
            ("http://*.print.example:*/soap", "http://a.print.example/soap/../admin", false),
            ("http://*.print.example:*/soap", "http://a.print.example/soapy", false),
            ("http://127.0.*.*:8080", "http://127.0.3.4:8080/x", true),
            ("http://127.0.*.*:8080", "http://127.0.3.4/x", false),
            ("http://127.0.*.*:8080", "http://127.0.print.example:8080/x", false),
            ("http://[::1]:*", "http://[::1]:9/x", true),
        ] {
            assert_eq!(Pattern::parse(pattern).unwrap().admits(&url.parse().unwrap()), is_admitted, "{pattern} {url}");
        }
        for unfit in ["http://*", "http://127.*", "http://a.*", "http://p*.example", "http://a/*", "ftp://a", "a"] {
            assert!(Pattern::parse(unfit).is_err(), "{unfit}");
        }
    }
}
