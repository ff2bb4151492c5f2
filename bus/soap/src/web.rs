//! The HTTP client for what is not a message: contracts, keys and tokens.

use std::error::Error;
use std::sync::OnceLock;

use reqwest::{Client, Response, redirect};
use rustls::ClientConfig;
use url::{Host, Position, Url};

static FORBIDDEN: OnceLock<&'static str> = OnceLock::new();

/// From now on this process gets no client, and is told `why`.
pub fn forbid(why: &'static str) {
    FORBIDDEN.get_or_init(|| why);
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// A URL without the parts that can hold secrets.
pub fn display_url(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

/// Whether a URL's path is at or below the allowed one's however a server reads it, and it has that one's query if any.
pub fn is_below(allowed: &Url, url: &Url) -> bool {
    let rest = url.path().strip_prefix(allowed.path().trim_end_matches('/'));
    let is_plain = |rest: &str| {
        !["%2f", "%5c", "%2e", "%25", "..", ";"].iter().any(|trick| rest.to_ascii_lowercase().contains(trick))
    };
    rest.filter(|rest| rest.is_empty() || rest.starts_with('/')).is_some_and(is_plain)
        && allowed.query().is_none_or(|query| url.query() == Some(query))
}

/// A client for URLs like this one. It follows no redirect.
pub fn client(url: &Url, tls: Option<&ClientConfig>) -> Result<Client, String> {
    if let Some(why) = FORBIDDEN.get() {
        return Err((*why).to_owned());
    }
    let builder =
        Client::builder().redirect(redirect::Policy::none()).user_agent(concat!("wsmb/", env!("CARGO_PKG_VERSION")));
    let builder = match tls {
        Some(tls) => builder.tls_backend_preconfigured(tls.clone()),
        None if url.scheme() == "https" => builder,
        // Reading the system's certificates takes longer than all the rest of a start.
        None => builder.tls_certs_only([]),
    };
    if is_loopback(url) { builder.no_proxy() } else { builder }.http1_title_case_headers().build().map_err(explain)
}

/// `limit` is a whole number of MiB.
pub async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(explain)? {
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

pub(crate) fn too_large(limit: usize) -> String {
    format!("the document is larger than {} MiB", limit >> 20)
}

/// The innermost cause is the one that an operator can act on.
pub fn explain(error: reqwest::Error) -> String {
    let chain = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    let cause = chain.last().map(ToString::to_string).unwrap_or_default();
    if cause.contains("peer certificate") {
        format!(
            "the server's certificate is not trusted ({cause}); SSL_CERT_FILE can name the authority that signed it"
        )
    } else if error.is_connect() {
        format!("cannot connect: {}", cause.to_lowercase())
    } else {
        format!("cannot fetch: {cause}")
    }
}
