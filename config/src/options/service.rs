use std::num::NonZeroUsize;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_observe::HistoryOptions;
use wsmb_pipeline::RateLimitOptions;
use wsmb_pipeline::options::{List, Located, Map, Short, Span};
use wsmb_registry::trigger::TriggerOptions;
use wsmb_reliability::ReliabilityOptions;

use super::{EntranceOptions, RestOptions, StepList, To};

/// A SOAP service that the bus offers.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Service")]
pub(crate) struct ServiceOptions {
    /// The contract, as a file or a URL. It is published at `?wsdl`, and names each request's operation.
    pub wsdl: Option<Located<String>>,
    /// Offer `queue:NAME` or `topic:NAME` [to consumers](messaging.md), in place of a `wsdl` and a `to`.
    pub serves: Option<Located<String>>,
    /// The paths and brokers' queues that the service takes requests at. With `[]`, it is reached only as
    /// `service:NAME`. Default: `/NAME`.
    pub from: Option<List<Short<EntranceOptions>>>,
    /// Offer each operation [in JSON](json.md) too, as `POST /SERVICE/OPERATION`, with OpenAPI at `/SERVICE/openapi.json`.
    pub rest: Option<Located<bool>>,
    /// The charset that requests are really in, for callers who label them wrongly.
    pub charset: Option<Located<String>>,
    /// Who may call it: names from the top-level `callers`, `known` for all of them, or `anyone`. Once the service or
    /// one of its operations has this key, whoever is not listed is refused. Default: anyone, with credentials left alone.
    pub callers: Option<List<Located<String>>>,
    /// The most requests to take, for all operations together that have no limit of their own.
    pub rate_limit: Option<Located<Short<RateLimitOptions>>>,
    /// Steps that run first of all, before the operation is known.
    pub on_receive: Arc<StepList>,
    /// Steps for each request.
    pub request: Arc<StepList>,
    /// Where requests go. With a list, each destination gets a copy, and the replies are gathered into one Body.
    /// Default: the address of the request's port in the contract.
    pub to: Option<Located<To>>,
    /// Steps for each reply. They skip an empty reply and an error page.
    pub response: Arc<StepList>,
    /// Steps that run last of all, on replies and on the bus's own faults.
    pub on_send: Arc<StepList>,
    /// Every operation can safely be carried out twice, so a request whose connection broke is sent once more.
    pub idempotent: bool,
    /// How many parts of a split one destination is sent at a time. Default: 1, which keeps their order.
    pub parallel: Option<NonZeroUsize>,
    /// Parts of a split that have not been started after this long are reported as not sent. Default: `5m`.
    pub deadline: Option<Span>,
    /// Dedupe, expiry, order and a durable queue.
    pub reliability: Option<ReliabilityOptions<To>>,
    /// Run the service's steps and deliveries only on the nodes that have [this label](placement.md). It implies `queue`.
    pub place: Option<Located<String>>,
    /// Copy some operations to a second back end, and compare its replies with the real ones.
    pub mirror: Option<Located<wsmb_handlers::mirror::Options<To>>>,
    /// Keep the service's messages, masked, for `wsmb history` and the console.
    pub history: Option<Short<HistoryOptions>>,
    /// What to do when the service is overloaded, slow or failing, by name.
    pub triggers: Map<TriggerOptions<To>>,
    /// Keys that differ for one operation, by its name. Without a `wsdl`, an operation's name is that of the first
    /// element in the Body, and only the listed ones are served.
    pub operations: Map<OperationOptions>,
    /// The federation and the type, in one that the bus has made for them.
    #[serde(skip)]
    pub door: Option<(String, String)>,
}

impl ServiceOptions {
    pub fn lists_callers(&self) -> bool {
        self.callers.is_some() || self.operations.0.iter().any(|(_, own)| own.callers.is_some())
    }
}

/// Each key replaces the service's key of that name.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Operation")]
pub(crate) struct OperationOptions {
    /// Its own method and path, in a service with `rest: true`.
    pub rest: Option<Short<RestOptions>>,
    /// Who may call it.
    pub callers: Option<List<Located<String>>>,
    /// The most requests to take.
    pub rate_limit: Option<Located<Short<RateLimitOptions>>>,
    /// Steps for each request.
    pub request: Option<StepList>,
    /// Where requests go.
    pub to: Option<Located<To>>,
    /// Steps for each reply.
    pub response: Option<StepList>,
    /// The operation can safely be carried out twice.
    pub idempotent: Option<bool>,
    /// How many parts of a split one destination is sent at a time.
    pub parallel: Option<NonZeroUsize>,
    /// It replaces the service's as a whole, so `{}` turns that off.
    pub reliability: Option<ReliabilityOptions<To>>,
    /// The time within which parts of a split must be started.
    pub deadline: Option<Span>,
}
