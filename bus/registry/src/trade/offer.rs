//! One offer, and what the bus knows of it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, LazyLock, OnceLock};

use prometheus::IntGauge;
use serde_json::Value;
use url::{Position, Url};
use wsmb_pipeline::guard::{Breaker, Circuit};
use wsmb_pipeline::{Destination, Endpoint};
use wsmb_xml::xpath::Scalar;

use super::capacity::Capacity;
use super::{Address, Link, Rules, Terms, Type};
use crate::vitals::Vitals;

/// For what has no series of its own.
pub(super) static UNPUBLISHED: LazyLock<IntGauge> =
    LazyLock::new(|| IntGauge::new("unpublished", "unpublished").expect("it is a valid name"));

/// It never changes but for its lease. Other terms make another `Offer`, with the same [`Live`].
pub(super) struct Offer {
    /// That of a linked bus is the way there, as in `east/floor2`.
    pub name: Arc<str>,
    pub kind: Arc<Type>,
    pub terms: Terms,
    pub way: Way,
    /// Its place for `choose: first`: in the configuration, or else the microsecond of its export.
    pub since: i64,
    pub until: AtomicI64,
    is_gone: AtomicBool,
    pub breaker: Breaker,
    pub live: Arc<Live>,
}

pub(super) enum Way {
    Dialled {
        address: Arc<Address>,
        channel: Arc<dyn Destination>,
        url: Url,
    },
    Endpoint(Arc<Endpoint>),
    /// To this federation.
    Bridge(Arc<str>),
    Link(Arc<Link>),
}

/// What lasts for as long as the same instance is offered under the same name.
pub(super) struct Live {
    pub vitals: Vitals,
    /// Once it has had a capacity.
    capacity: OnceLock<Arc<Capacity>>,
    /// When it was last chosen.
    pub turn: AtomicU64,
    pub bindings: AtomicU64,
}

/// A number above all that were given before.
pub(super) fn next_turn() -> u64 {
    static TURNS: AtomicU64 = AtomicU64::new(1);
    TURNS.fetch_add(1, Relaxed)
}

impl Offer {
    /// `former` had its name until now.
    pub fn new(name: Arc<str>, kind: Arc<Type>, terms: Terms, way: Way, since: i64, former: Option<&Self>) -> Self {
        let same = former.filter(|former| {
            (&former.terms.url, &former.terms.bridge, &former.terms.member)
                == (&terms.url, &terms.bridge, &terms.member)
        });
        let options = if let Way::Dialled { address, .. } = &way { address.breaker.as_deref() } else { None };
        let breaker = Breaker::new(&format!("offer {name}"), options, UNPUBLISHED.clone());
        let (breaker, live) = match same {
            Some(former) => (breaker.after(&former.breaker), former.live.clone()),
            None => (
                breaker,
                Arc::new(Live {
                    vitals: Vitals::new(),
                    capacity: OnceLock::new(),
                    turn: next_turn().into(),
                    bindings: 0.into(),
                }),
            ),
        };
        Self { name, kind, terms, way, since, until: i64::MAX.into(), is_gone: false.into(), breaker, live }
    }

    /// Puts its `capacity` in force.
    pub fn cap(&self, rules: &Rules) {
        if let Some(slots) = self.terms.capacity {
            let key = format!("offer {}/{}", rules.name, self.identity());
            self.live.capacity.get_or_init(|| Capacity::new(slots, &rules.cluster, key)).resize(slots);
        }
    }

    pub fn capacity(&self) -> Option<&Arc<Capacity>> {
        self.terms.capacity.and(self.live.capacity.get())
    }

    /// What a session is bound to. Another member can take the name once it is free, and does not get the sessions.
    pub fn identity(&self) -> String {
        format!("{} {}", self.name, self.terms.member.as_deref().unwrap_or(""))
    }

    pub fn is_listed(&self) -> bool {
        self.until.load(Relaxed) == i64::MAX
    }

    /// It has been withdrawn or replaced.
    pub fn is_gone(&self) -> bool {
        self.is_gone.load(Relaxed)
    }

    pub fn end(&self) {
        self.is_gone.store(true, Relaxed);
    }

    pub fn is_leased(&self, now: i64) -> bool {
        now < self.until.load(Relaxed)
    }

    pub fn is_healthy(&self) -> bool {
        self.terms.healthy != Some(false) && !matches!(self.breaker.circuit(), Circuit::OpenUntil(_))
    }

    /// A property, or what is measured.
    pub fn value(&self, name: &str) -> Option<Scalar> {
        Some(match name {
            "latency" => Scalar::Number(self.live.vitals.latency()),
            "in_flight" => Scalar::Number(self.live.vitals.in_flight() as f64),
            "error_rate" => Scalar::Number(self.live.vitals.error_rate()),
            "healthy" => Scalar::Boolean(self.is_healthy()),
            _ => match self.terms.properties.get(name)? {
                Value::String(text) => Scalar::Text(text.clone()),
                Value::Bool(truth) => Scalar::Boolean(*truth),
                other => Scalar::Number(other.as_f64()?),
            },
        })
    }

    /// Without credentials or a query.
    pub fn shown_address(&self) -> Option<String> {
        match &self.way {
            Way::Dialled { url, .. } => Some(wsmb_soap::web::display_url(url)),
            Way::Endpoint(endpoint) => Some(endpoint.description.clone()),
            Way::Bridge(_) | Way::Link(_) => None,
        }
    }
}

impl Way {
    /// The servers and paths that it leads to, as far as different spellings can be told to mean the same. Each ends in
    /// a slash.
    pub fn grounds(&self) -> Vec<String> {
        match self {
            Self::Dialled { url, .. } => ground(url).into_iter().collect(),
            Self::Endpoint(endpoint) => grounds_of(endpoint),
            Self::Bridge(_) | Self::Link(_) => Vec::new(),
        }
    }
}

fn grounds_of(endpoint: &Endpoint) -> Vec<String> {
    let own = endpoint.address.as_deref().and_then(|address| ground(&Url::parse(address).ok()?));
    own.into_iter().chain(endpoint.channel.members().iter().flat_map(|member| grounds_of(member))).collect()
}

fn ground(url: &Url) -> Option<String> {
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().to_lowercase();
    let segments: String = path.split('/').filter(|own| !own.is_empty()).flat_map(|own| [own, "/"]).collect();
    let host = url[Position::BeforeHost..Position::AfterHost].trim_end_matches('.');
    Some(format!("{host}:{}/{segments}", url.port_or_known_default()?))
}
