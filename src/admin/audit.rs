//! The one log line for each call that can change something.

use std::net::SocketAddr;

use http::{Method, Request};
use wsmb_http::Reply;
use wsmb_pipeline::logged_id;

/// Its lines are written at every log level.
pub const TARGET: &str = module_path!();

/// Parameters that name parts of the bus. Any other may quote a message, so its value is left out.
const NAMING: [&str; 18] = [
    "undo",
    "service",
    "operation",
    "destination",
    "to",
    "id",
    "state",
    "error",
    "as",
    "in_doubt",
    "dry_run",
    "older_than",
    "newer_than",
    "limit",
    "trigger",
    "threshold",
    "topic",
    "type",
];
const MOST_PARAMETERS: usize = 20;

/// Among a reply's extensions: what the call did, in a few words for the log.
#[derive(Clone)]
pub struct Detail(pub String);

/// It is logged as it is dropped, so that a caller who hangs up halfway is on record too.
pub struct Entry {
    method: Method,
    path: String,
    query: String,
    from: SocketAddr,
    status: Option<u16>,
    detail: Option<String>,
}

impl Entry {
    /// `None` for a call that only reads.
    pub fn begin<B>(request: &Request<B>, from: SocketAddr) -> Option<Self> {
        (!request.method().is_safe()).then(|| Self {
            method: request.method().clone(),
            path: logged_id(request.uri().path()).to_owned(),
            query: request.uri().query().unwrap_or("").to_owned(),
            from,
            status: None,
            detail: None,
        })
    }

    pub fn end(mut self, reply: &Reply) {
        self.status = Some(reply.status().as_u16());
        self.detail = reply.extensions().get::<Detail>().map(|detail| detail.0.clone());
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // A name that was refused can be anything, such as a URL with its password.
        let was_taken = self.status.is_some_and(|status| status < 300);
        let all = url::form_urlencoded::parse(self.query.as_bytes()).take(MOST_PARAMETERS).map(|(name, value)| {
            let is_shown = was_taken && NAMING.contains(&&*name);
            format!("{name:.40}={:.200}", if is_shown { &*value } else { "*" })
        });
        let parameters = Some(all.collect::<Vec<_>>().join(" ")).filter(|all| !all.is_empty());
        let Self { method, path, from, status, detail, .. } = &*self;
        tracing::info!(%method, path, parameters, status, detail, %from, "an operator's call");
    }
}
