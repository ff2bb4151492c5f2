//! The keys of a configuration file. Their doc comments are the reference manual.

mod destination;
mod entrance;
mod registry;
mod rest;
mod service;
pub(crate) mod test;

use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wsmb_handlers::StepOptions;
use wsmb_mail::MailOptions;
use wsmb_observe::TracingOptions;
use wsmb_pipeline::options::{Limits, List, Located, Map, Short, Shorthand};
use wsmb_reliability::held::{HeldQueueOptions, TopicOptions};
use wsmb_security::callers::CallerOptions;
use wsmb_security::tls::ServerTlsOptions;

pub(crate) use destination::{DestinationOptions, Role, To};
pub(crate) use entrance::EntranceOptions;
pub(crate) use registry::{
    FederationOptions, LinkOptions, LookupOptions, OfferOptions, RegistryOptions, SessionOptions, ShareOptions,
    TypeOptions, door_name,
};
pub(crate) use rest::{Format, RestOptions};
pub(crate) use service::{OperationOptions, ServiceOptions};

pub(crate) type StepList = List<Located<StepOptions<To>>>;

/// The top level of `wsmb.yaml`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "File")]
pub(crate) struct FileOptions {
    /// Where callers reach the bus, as `HOST:PORT` or with TLS. Default: `127.0.0.1:8080`.
    pub listen: Option<Located<List<Short<ListenerOptions>>>>,
    /// The admin port.
    pub admin: Option<Located<AdminOptions>>,
    /// The folder for what the bus keeps: stored messages, snapshots of contracts and the admin token. With a
    /// `postgres://` URL, messages go to that database and the rest to the default folder. Default: the variable
    /// `WSMB_DATA`, else `wsmb-data`.
    pub store: Option<Located<String>>,
    /// The URL at which callers see the bus's root, for the addresses in published contracts. Without it, they
    /// follow each request's Host.
    pub public_url: Option<Located<String>>,
    /// Addresses or networks, such as `10.0.0.0/8`, whose `Forwarded` and `X-Forwarded-*` headers are believed.
    /// Those of any other peer are dropped.
    pub trusted_proxies: Option<Located<List<Located<String>>>>,
    /// A path on the traffic port that answers GET with 200, for load balancers.
    pub health_path: Option<Located<String>>,
    /// What is logged, to standard error.
    pub log: Option<Located<LogOptions>>,
    /// Export spans to an OpenTelemetry collector. With `{}`, the `OTEL_` variables say how.
    pub tracing: Option<Located<Short<TracingOptions>>>,
    /// Bounds on size, time and memory.
    pub limits: Option<Located<Limits>>,
    /// The SMTP server for `mailto:` destinations.
    pub mail: Option<Located<MailOptions>>,
    /// Stand-ins for [`wsmb test`](testing.md).
    pub test_setup: Option<Located<test::TestSetupOptions>>,
    /// More files, by path or by a pattern such as `services/*.yaml`. They may hold only this key and those below.
    pub include: List<Located<String>>,
    /// Namespaces by prefix, for every XPath in every file.
    pub namespaces: Map<String>,
    /// XPaths of fields that operators [are never shown](tap.md#masks), in any service. Credentials need not be listed.
    pub mask: List<Located<String>>,
    /// Callers by name, for the `callers` of services and operations.
    pub callers: Map<CallerOptions>,
    /// Destinations by name, for `to: NAME`.
    pub destinations: Map<Short<DestinationOptions>>,
    /// Lists of steps by name, for `use: NAME`.
    pub steps: Map<StepList>,
    /// Settings for `queue:NAME`, by name. A queue that needs none need not be listed.
    pub queues: Map<HeldQueueOptions>,
    /// Topics by name, for `topic:NAME`.
    pub topics: Map<TopicOptions<To>>,
    /// Types of service, their offers, and federations, for `trader:TYPE`.
    pub registry: RegistryOptions,
    /// Procedures by name, for `procedure:NAME`.
    pub procedures: Map<wsmb_procedures::ProcedureOptions<To>>,
    /// Services by name.
    pub services: Map<ServiceOptions>,
    /// Cases for [`wsmb test`](testing.md), by name.
    pub tests: Option<Located<Map<test::CaseOptions>>>,
}

/// A traffic port. Short form: the address alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Listener")]
pub(crate) struct ListenerOptions {
    /// As `HOST:PORT`.
    pub address: Address,
    /// Speak HTTPS.
    pub tls: Option<ServerTlsOptions>,
}

impl Shorthand for ListenerOptions {
    const KEY: &[&str; 1] = &["address"];
}

/// The port for the console, `/healthz`, `/readyz`, `/metrics` and `/api/`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Admin")]
pub(crate) struct AdminOptions {
    /// As `HOST:PORT`. Default: `127.0.0.1:9464`.
    pub listen: Option<Address>,
    /// The bearer token for `/api/`. Default: one that is made at the first start, and kept in `admin-token` in
    /// the [data folder](stores.md).
    pub token: Option<Located<String>>,
}

/// Logs hold message ids, and never bodies or credentials.
#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Log")]
pub struct LogOptions {
    /// `info` has a line for each message that did not succeed; `debug` has one for every message.
    pub level: LogLevel,
    /// `json` writes one object per line.
    pub format: LogFormat,
}

#[derive(Debug, Default, Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("title" = "address"))]
pub struct Address(pub SocketAddr);

impl FromStr for Address {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = text.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        found.map(Self).ok_or("expected HOST:PORT, such as 127.0.0.1:8080, or 0.0.0.0:8080 for every interface")
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
