use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::guard::{BreakerOptions, LineOptions};
use wsmb_pipeline::options::{List, Located, Short, Shorthand, Span};

use super::StepList;

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct To(pub List<Located<Short<DestinationOptions>>>);

/// Where messages are sent. Short form: the URL alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Destination")]
pub(crate) struct DestinationOptions {
    /// `http://...`, `https://...` or `service:NAME`. A `user:password@` in it is sent as HTTP Basic. If it has no
    /// query, the caller's is passed on. In a service with a `wsdl`, leave it out to use the contract's addresses.
    pub url: Option<Located<String>>,
    /// The name of an entry in `destinations`. It stands alone.
    #[serde(rename = "use")]
    pub named: Option<Located<String>>,
    /// The destination's own contract. A request's action and SOAP version then follow from its Body, and the reply
    /// returns to the caller's version.
    pub wsdl: Option<Located<String>>,
    /// The name for the Host header and the TLS certificate, where it differs from the URL's.
    pub host: Option<Located<String>>,
    /// Time for connecting, sending and reading the whole reply. Default: `60s`.
    pub timeout: Option<Span>,
    /// Every request can safely be carried out twice, so one whose connection broke is sent once more, and a queue
    /// retries one that is in doubt.
    pub idempotent: Option<bool>,
    /// Reuse connections. They stay idle for under a second, or for 30 s if `idempotent`. Default: `true`.
    pub keep_alive: Option<bool>,
    /// The charset that replies are really in, for a back end that labels them wrongly.
    pub charset: Option<Located<String>>,
    /// An XPath test for a failure that hides in a successful reply. The reply is still relayed, but it is counted
    /// and logged as an error, and fails its part of a split.
    pub failed_when: Option<Located<String>>,
    /// An XPath test for a reply or fault which says that nothing was done. A queue tries again; a waiting caller
    /// gets 503.
    pub retry_when: Option<Located<String>>,
    /// The most requests in flight at once, from callers and queues together. Default: no cap for callers, and 16
    /// for each queue.
    pub concurrency: Option<NonZeroUsize>,
    /// How callers wait for `concurrency`.
    pub line: Option<Located<LineOptions>>,
    /// When to stop sending to a destination that is down.
    pub breaker: Option<BreakerOptions>,
    /// Steps for each request, just before it is sent.
    pub on_send: StepList,
    /// Steps for each reply, as soon as it arrives.
    pub on_receive: StepList,
}

impl Shorthand for DestinationOptions {
    const KEY: &[&str; 1] = &["url"];
}

impl DestinationOptions {
    pub fn has_http_options(&self) -> bool {
        self.host.is_some()
            || self.keep_alive.is_some()
            || self.charset.is_some()
            || self.timeout.is_some()
            || self.idempotent.is_some()
    }

    pub fn has_options(&self) -> bool {
        self.has_http_options()
            || self.wsdl.is_some()
            || self.failed_when.is_some()
            || self.retry_when.is_some()
            || self.concurrency.is_some()
            || self.line.is_some()
            || self.breaker.is_some()
            || self.on_send.len() + self.on_receive.len() > 0
    }
}
