//! The keys under `tests` and `test_setup`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Map, Short, Shorthand, Span};

/// What [`wsmb test`](testing.md) uses in place of what only production has.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestSetup")]
pub(crate) struct TestSetupOptions {
    /// Values for `${VAR}`, by name. They overrule the environment.
    pub variables: Map<String>,
    /// A local file for a URL or a path of the configuration, such as that of a contract, a `jwks` or a key.
    pub files: Map<Located<String>>,
}

/// One case of [`wsmb test`](testing.md). It starts with a new bus and an empty store.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestCase")]
pub(crate) struct CaseOptions {
    /// What a caller sends. Only an entry of `then` can do without.
    pub request: Option<Located<Short<RequestOptions>>>,
    /// What each destination answers, by its name, its URL or the end of its URL. A list is used in turn, and its last
    /// entry stays. Default: status 202 with no body.
    pub mocks: Map<List<Located<Short<MockOptions>>>>,
    /// What must come of it.
    pub expect: Option<Located<ExpectOptions>>,
    /// Send the request so many times, one after the other. `expect` sees each reply, and all that was sent.
    pub repeat: Option<NonZeroU32>,
    /// Let this much time pass first, with the mocks as they were.
    pub pause: Option<Span>,
    /// The longest wait for queues and triggers to do what is expected. Default: `10s`.
    pub within: Option<Span>,
    /// Further exchanges with the same bus. A destination keeps its mock until it is given another.
    pub then: List<Located<CaseOptions>>,
}

/// The request of a case. Short form: the `body` alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestRequest")]
pub(crate) struct RequestOptions {
    /// XML, or a file of it: an envelope, or only the element in its Body.
    pub body: Option<Located<String>>,
    /// In place of `body`: the operation whose `wsmb sample` is sent.
    pub sample: Option<Located<String>>,
    /// In place of `body`: [JSON](json.md), or a file of it, which is sent as the SOAP request that it stands for.
    pub json: Option<Located<String>>,
    /// The operation that `json` is for.
    pub operation: Option<Located<String>>,
    /// New values for the elements and attributes that each XPath selects.
    pub set: Map<String>,
    /// Send the bytes of `body` as they are, such as a MIME package or broken XML.
    pub raw: bool,
    /// The service that gets it. Default: the only one that has an entrance.
    pub service: Option<Located<String>>,
    /// Headers by name. Default: the Content-Type of its SOAP version, and the action in the contract.
    pub headers: Map<String>,
    /// The caller that it counts as coming from, without any credentials.
    pub caller: Option<Located<String>>,
    /// It comes from the service's queue on a broker, without `reply_to`. Default: only if the service has no path.
    pub from_broker: Option<Located<bool>>,
}

/// One answer of a mocked destination. Short form: the `reply` alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestMock")]
pub(crate) struct MockOptions {
    /// XML, or a file of it: an envelope, or only the element in its Body. Or the word `timeout`, for a request that is
    /// taken and never answered, or `unreachable`.
    pub reply: Option<Located<String>>,
    /// In place of `reply`: a fault in the request's SOAP version.
    pub fault: Option<Short<MockFaultOptions>>,
    /// Default: 200, or what SOAP gives the fault. By itself, it is an answer with no body.
    pub status: Option<Located<u16>>,
    /// Headers by name.
    pub headers: Map<String>,
    /// Send the bytes of `reply` as they are, such as an error page.
    pub raw: bool,
    /// How long the answer takes.
    pub delay: Option<Span>,
}

/// A fault that a mock answers with. Short form: the `reason` alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TestMockFault")]
pub(crate) struct MockFaultOptions {
    /// Its `faultstring`, or `Reason`.
    pub reason: String,
    /// `Sender` (or `Client`) or `Receiver` (or `Server`). Default: `Receiver`.
    pub code: Option<Located<String>>,
}

/// All that is given must hold. The reply must not be a fault, unless `fault`, `status` or `xml` is given.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestExpect")]
pub(crate) struct ExpectOptions {
    /// The messages that each destination got, in order. Any other must get none, so `{}` means that nothing was sent.
    pub sent: Option<Located<Map<SentList>>>,
    /// The reply's HTTP status.
    pub status: Option<Located<u16>>,
    /// The fault that the reply is.
    pub fault: Option<Located<Short<FaultOptions>>>,
    /// What each XPath gives in the reply. A path must select one node for each value in the list.
    pub values: Map<List<String>>,
    /// The whole reply, or the element in its Body, as XML or a file. Prefixes, the order of attributes and
    /// indentation do not matter.
    pub xml: Option<Located<String>>,
    /// XPaths for what `xml` is not to compare.
    pub ignore: List<Located<String>>,
    /// How many stored messages are in each state, such as `pending`, `delivered`, `dead` or `in-doubt`.
    pub stored: Map<u32>,
    /// The sum of each metric over the series that have the labels given, as in `wsmb_faults_total{code="rejected"}`.
    pub metrics: Map<u32>,
}

pub(crate) type SentList = List<Located<Short<SentOptions>>>;

/// A message that a destination got. Short form: `times` alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestSent", extend("type" = ["object", "integer"]))]
pub(crate) struct SentOptions {
    /// It stands for so many messages in a row. Default: 1.
    pub times: Option<u32>,
    /// What each XPath gives in it. `header('Name')` and `$action` show what goes with the envelope.
    pub values: Map<List<String>>,
    /// The whole of it, or the element in its Body, as XML or a file.
    pub xml: Option<Located<String>>,
    /// XPaths for what `xml` is not to compare.
    pub ignore: List<Located<String>>,
}

/// A fault that is expected. Short form: the `code` alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "TestFault")]
pub(crate) struct FaultOptions {
    /// One of [the bus's codes](faults.md#codes), `Sender` (or `Client`), `Receiver` (or `Server`), or a subcode.
    /// `none` expects a reply that is no fault.
    pub code: Option<String>,
    /// A part of its reason.
    pub reason: Option<String>,
}

impl Shorthand for RequestOptions {
    const KEY: &[&str; 1] = &["body"];
}

impl Shorthand for MockOptions {
    const KEY: &[&str; 1] = &["reply"];
}

impl Shorthand for MockFaultOptions {
    const KEY: &[&str; 1] = &["reason"];
}

impl Shorthand for SentOptions {
    const KEY: &[&str; 1] = &["times"];
}

impl Shorthand for FaultOptions {
    const KEY: &[&str; 1] = &["code"];
}
