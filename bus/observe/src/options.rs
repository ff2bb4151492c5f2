use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Map, Shorthand, Size, Span};

/// A searchable [history](tap.md#history) of a service's messages, masked, in the store. Short form: `keep` alone.
#[derive(Debug, Default, Clone, Copy, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "History")]
pub struct HistoryOptions {
    /// For how long a message is kept. Default: `7d`.
    pub keep: Option<Span>,
    /// Past this size, the oldest go. Default: `1GiB`.
    pub size: Option<Size>,
}

impl Shorthand for HistoryOptions {
    const KEY: &[&str; 1] = &["keep"];
}

/// Spans for each message, [sent to a collector](tracing.md) by OTLP over HTTP. Short form: `endpoint` alone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Tracing")]
pub struct TracingOptions {
    /// The collector. A URL without a path gets `/v1/traces`. Default: `OTEL_EXPORTER_OTLP_ENDPOINT`, else
    /// `http://localhost:4318`.
    pub endpoint: Option<Located<String>>,
    /// HTTP headers for the collector, such as its API key.
    pub headers: Map<String>,
    /// The share of the traces that start at the bus which are exported, as in `0.1` or `10%`. A caller's own decision is
    /// followed. Default: `OTEL_TRACES_SAMPLER`, else 1.
    pub sample: Option<Share>,
    /// The bus's name in traces. Default: `OTEL_SERVICE_NAME`, else `wsmb`.
    pub name: Option<String>,
}

impl Shorthand for TracingOptions {
    const KEY: &[&str; 1] = &["endpoint"];
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("title" = "share", "type" = ["string", "number"]))]
pub struct Share(pub(crate) f64);

impl TryFrom<String> for Share {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (number, whole) = text.strip_suffix('%').map_or((&*text, 1.0), |number| (number.trim(), 100.0));
        let share = number.parse().ok().map(|number: f64| number / whole).filter(|share| (0.0..=1.0).contains(share));
        share.map(Self).ok_or("expected a share from 0 to 1, such as 0.1 or 10%")
    }
}
