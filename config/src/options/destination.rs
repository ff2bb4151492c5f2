use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::guard::{BreakerOptions, LineOptions};
use wsmb_pipeline::options::{List, Located, Place, Problem, Short, Shorthand, Span};
use wsmb_registry::pool::{Choose, HealthOptions};
use wsmb_security::credentials::CredentialsOptions;
use wsmb_security::tls::ClientTlsOptions;

use super::{Format, LookupOptions, SessionOptions, StepList};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct To(pub List<Located<Short<DestinationOptions>>>);

/// Where messages are sent. Short form: the URL alone.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Destination")]
pub(crate) struct DestinationOptions {
    /// `http://...`, `https://...`, [`amqp://...`](amqp.md), `amqps://...`, `service:NAME`, [`procedure:NAME`](procedures.md),
    /// [`queue:NAME`](messaging.md), `topic:NAME`, [`trader:TYPE`](trader.md) or [`mailto:ADDRESS`](triggers.md#mail). In an HTTP URL, a
    /// `user:password@` is sent as HTTP Basic, and without a query the caller's is passed on. In a service with a `wsdl`,
    /// leave it out to use the contract's addresses.
    pub url: Option<Located<String>>,
    /// The name of an entry in `destinations`. Only `weight` and `tier` can stand beside it; without those, the
    /// bare name will do.
    #[serde(rename = "use")]
    pub named: Option<Located<String>>,
    /// In place of `url`: [several instances](pools.md), of which one gets each request. They inherit the keys beside it,
    /// except `concurrency` and `line`.
    pub pool: Option<Located<To>>,
    /// How a pool chooses among its members, or a trader among offers. Without `by`, `best` is the least loaded.
    /// Default: `best` if there is a `by`, else `round_robin`.
    pub choose: Option<Choose>,
    /// For a trader: an XPath test that an offer must pass. Its properties are variables, as in `$price < 10`.
    #[serde(rename = "where")]
    pub test: Option<Located<String>>,
    /// For a trader: an XPath that gives each offer a number, such as `$price` or `$latency`. The lowest is best.
    pub by: Option<Located<String>>,
    /// For a trader: keep the messages of a session with one offer.
    pub session: Option<Arc<Short<SessionOptions>>>,
    /// For a trader: choose among this federation's offers, for callers who are its members.
    pub federation: Option<Located<String>>,
    /// For a trader in a federation: only the offers that a named query selects.
    pub lookup: Option<Arc<Located<Short<LookupOptions>>>>,
    /// For an entry of a federation's `addresses`: the members who may export there. Default: all.
    pub exporters: Option<List<Located<String>>>,
    /// For a pool: an XPath. Requests for which it gives the same text go to the same member.
    pub sticky: Option<Located<String>>,
    /// For a pool: a test message for each member.
    pub health: Option<Arc<Short<HealthOptions>>>,
    /// For a member of a pool: its share of the requests. Default: 1.
    pub weight: Option<NonZeroU32>,
    /// For a member of a pool: it gets requests only while no member of a lower tier can take them. Default: 1.
    pub tier: Option<u32>,
    /// The destination's own contract. A request's action and SOAP version then follow from its Body, and the reply
    /// returns to the caller's version.
    pub wsdl: Option<Located<String>>,
    /// For HTTP: with `json`, requests are sent [as JSON](json.md#a-back-end-that-speaks-json), and replies return to
    /// SOAP. `{operation}` in the URL stands for the operation's name. Default: `soap`.
    pub format: Option<Located<Format>>,
    /// The name for the Host header and the TLS certificate, where it differs from the URL's.
    pub host: Option<Located<String>>,
    /// For `https://` and `amqps://`: whom to trust, and the client certificate to show.
    pub tls: Option<Arc<Located<ClientTlsOptions>>>,
    /// What the bus shows to the destination, in place of what the caller showed.
    pub credentials: Option<Arc<Located<CredentialsOptions>>>,
    /// Time for connecting, sending and reading the whole reply. Default: `60s`.
    pub timeout: Option<Span>,
    /// Every request can safely be carried out twice, so one whose connection broke is sent once more, and a queue
    /// retries one that is in doubt.
    pub idempotent: Option<bool>,
    /// Reuse connections. They stay idle for under a second, or for 30 s if `idempotent`. Default: `true`.
    pub keep_alive: Option<bool>,
    /// For AMQP: ask for no reply, and answer the caller with 202 once the broker has confirmed. Default: only for
    /// an operation that the contract gives no reply, and for a delivery without `reply_to`.
    pub one_way: Option<bool>,
    /// For AMQP: an XPath that gives the message's priority, from 0 to 255. Default: the one that it came with, or
    /// that its queue gave it.
    pub priority: Option<Located<String>>,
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
    pub line: Option<Arc<Located<LineOptions>>>,
    /// When to stop sending to a destination that is down.
    pub breaker: Option<Arc<BreakerOptions>>,
    /// Steps for each request, just before it is sent.
    pub on_send: Arc<StepList>,
    /// Steps for each reply, as soon as it arrives.
    pub on_receive: Arc<StepList>,
    #[serde(skip)]
    pub role: Role,
}

/// What the bus makes of a destination's keys, where it is not the place that its URL names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// The `to` of a federation's own service.
    Door,
    /// An entry of `addresses`.
    Address,
}

impl Shorthand for DestinationOptions {
    const KEY: &[&str; 1] = &["url"];
}

impl DestinationOptions {
    /// Those of the keys that are given which only some schemes have.
    pub fn transport_keys(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("format", self.format.is_some()),
            ("host", self.host.is_some()),
            ("tls", self.tls.is_some()),
            ("credentials", self.credentials.is_some()),
            ("timeout", self.timeout.is_some()),
            ("idempotent", self.idempotent.is_some()),
            ("keep_alive", self.keep_alive.is_some()),
            ("charset", self.charset.is_some()),
            ("one_way", self.one_way.is_some()),
            ("priority", self.priority.is_some()),
        ];
        keys.into_iter().filter_map(|(key, is_given)| is_given.then_some(key))
    }

    /// Whether it has any of the keys that [`Self::within`] hands down.
    pub fn has_keys_for_members(&self) -> bool {
        self.transport_keys().next().is_some()
            || self.wsdl.is_some()
            || self.failed_when.is_some()
            || self.retry_when.is_some()
            || self.breaker.is_some()
            || self.on_send.len() + self.on_receive.len() > 0
    }

    /// The entry of `destinations` that it refers to, if it does.
    pub fn reference(&self) -> Result<Option<&Located<String>>, Problem> {
        let name = self.named.as_ref().or(self.url.as_ref().filter(|url| !url.contains([':', '/'])));
        let has_more = self.has_keys_for_members()
            || self.concurrency.is_some()
            || self.line.is_some()
            || self.pool.is_some()
            || (self.named.is_some() && self.url.is_some());
        match name {
            Some(name) if has_more => Err(name
                .place
                .problem("a named destination is the same for all who use it; set its options under `destinations`")),
            name => Ok(name),
        }
    }

    /// Refuses the keys of a pool in what is none, and likewise those of a member and of a trader.
    pub fn check_role(&self, is_member: bool, place: &Place) -> Result<(), Problem> {
        let is_trader = self.url.as_ref().is_some_and(|url| url.to_ascii_lowercase().starts_with("trader:"));
        if self.pool.is_none()
            && ((self.choose.is_some() && !is_trader) || self.sticky.is_some() || self.health.is_some())
        {
            return Err(place.problem("`choose`, `sticky` and `health` belong beside a `pool`"));
        }
        let inquires = [&self.test, &self.by, &self.federation].iter().any(|key| key.is_some());
        if !is_trader && (inquires || self.session.is_some() || self.lookup.is_some()) {
            return Err(place.problem("`where`, `by`, `session`, `federation` and `lookup` belong to a `trader:` URL"));
        }
        if self.exporters.is_some() {
            return Err(place.problem("`exporters` belongs to an entry of a federation's `addresses`"));
        }
        if !is_member && (self.weight.is_some() || self.tier.is_some()) {
            return Err(place.problem("`weight` and `tier` belong to an entry in the list of a `pool`"));
        }
        Ok(())
    }

    /// A member's keys, and its pool's where it has none.
    pub fn within(&self, pool: &Self) -> Self {
        let (own, pool) = (self.clone(), pool.clone());
        let steps = |own: Arc<StepList>, inherited| if own.is_empty() { inherited } else { own };
        Self {
            wsdl: own.wsdl.or(pool.wsdl),
            format: own.format.or(pool.format),
            host: own.host.or(pool.host),
            tls: own.tls.or(pool.tls),
            credentials: own.credentials.or(pool.credentials),
            timeout: own.timeout.or(pool.timeout),
            idempotent: own.idempotent.or(pool.idempotent),
            keep_alive: own.keep_alive.or(pool.keep_alive),
            one_way: own.one_way.or(pool.one_way),
            priority: own.priority.or(pool.priority),
            charset: own.charset.or(pool.charset),
            failed_when: own.failed_when.or(pool.failed_when),
            retry_when: own.retry_when.or(pool.retry_when),
            breaker: own.breaker.or(pool.breaker),
            on_send: steps(own.on_send, pool.on_send),
            on_receive: steps(own.on_receive, pool.on_receive),
            ..own
        }
    }
}
