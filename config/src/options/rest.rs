use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Shorthand};

/// An operation's [own method and path](json.md#methods-and-paths) for JSON. Short form: the path alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Rest")]
pub(crate) struct RestOptions {
    /// A path on the traffic port. A segment such as `{orderId}` gives the value of that key of the request.
    pub path: Located<String>,
    /// With `GET` and `DELETE`, the other keys come from the query. Default: `POST`.
    pub method: Option<Method>,
}

impl Shorthand for RestOptions {
    const KEY: &[&str; 1] = &["path"];
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(inline)]
pub(crate) enum Method {
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

impl From<Method> for http::Method {
    fn from(method: Method) -> Self {
        match method {
            Method::Get => Self::GET,
            Method::Post => Self::POST,
            Method::Put => Self::PUT,
            Method::Patch => Self::PATCH,
            Method::Delete => Self::DELETE,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(crate) enum Format {
    Soap,
    Json,
}
