//! A server that the bus asks for keys or tokens.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, RequestBuilder, StatusCode};
use rustls::ClientConfig;
use url::Url;
use wsmb_pipeline::Metrics;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_soap::web;

use crate::tls::{ClientTls, ClientTlsOptions};

const PATIENCE: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: usize = 1 << 20;

pub(crate) struct Remote {
    /// What is learnt from it is kept under this.
    pub key: String,
    url: Url,
    tls: Option<Arc<ClientConfig>>,
    client: OnceLock<Result<Client, String>>,
}

impl Remote {
    pub fn new(
        url: &Located<String>,
        tls: Option<&Located<ClientTlsOptions>>,
        metrics: &Metrics,
    ) -> Result<Self, Problem> {
        let parsed = Url::parse(url).ok().filter(|parsed| matches!(parsed.scheme(), "http" | "https"));
        let url = parsed.ok_or_else(|| url.place.problem("expected an https:// or http:// URL"))?;
        let key = format!("{url} {}", ClientTlsOptions::fingerprint(tls, metrics)?);
        Ok(Self { key, url, tls: tls.map(|tls| ClientTls::modern(tls, metrics)).transpose()?, client: OnceLock::new() })
    }

    /// The status and the body of the answer to a request, which `make` is given the client and the URL for.
    pub async fn ask(
        &self,
        make: impl FnOnce(&Client, Url) -> RequestBuilder,
    ) -> Result<(StatusCode, Vec<u8>), String> {
        let client = self.client.get_or_init(|| web::client(&self.url, self.tls.as_deref())).as_ref()?;
        let request = make(client, self.url.clone()).header("Accept", "application/json").timeout(PATIENCE);
        let response = request.send().await.map_err(web::explain)?;
        Ok((response.status(), web::body(response, LARGEST_ANSWER).await?))
    }
}
