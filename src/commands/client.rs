//! Talking to a running bus's admin port.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::{Method, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;
use wsmb_config::Config;

use crate::admin::token;
use crate::commands::DEFAULT_FILE;

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the bus")]
pub struct Target {
    /// The admin port, as HOST:PORT or a URL [default: the configuration's, else 127.0.0.1:9464]
    #[arg(long, global = true, env = "WSMB_ADMIN", value_name = "ADDR")]
    admin: Option<String>,
    /// The configuration that the bus runs, for its admin port and its token. WSMB_TOKEN overrules the token
    #[arg(long, global = true, default_value = DEFAULT_FILE, value_name = "FILE")]
    config: PathBuf,
}

pub type Parameters = Vec<(&'static str, String)>;

pub struct Client {
    runtime: Runtime,
    http: reqwest::Client,
    base: Url,
    token: String,
}

impl Client {
    /// `area` is the path below `/api/` that resources are relative to.
    pub fn new(options: &Target, area: &str) -> Result<Self> {
        if options.config != Path::new(DEFAULT_FILE) && !options.config.exists() {
            bail!("there is no file {}", options.config.display());
        }
        let (mut listen, configured, folder) = Config::read(&options.config, true).admin();
        if listen.ip().is_unspecified() {
            listen.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let address = options.admin.clone().unwrap_or(listen.to_string());
        let base = if address.contains("://") { address } else { format!("http://{address}") };
        let base = Url::parse(&format!("{}/api/{area}", base.trim_end_matches('/')))
            .context("the admin address is not HOST:PORT or a URL")?;
        let file = folder.join(token::FILE);
        let token = std::env::var("WSMB_TOKEN")
            .ok()
            .filter(|token| !token.is_empty())
            .or(configured)
            .map_or_else(|| std::fs::read_to_string(&file), Ok);
        let token = token.with_context(|| {
            format!(
                "no admin token: set WSMB_TOKEN, or name the bus's configuration with --config; {} cannot be read",
                file.display()
            )
        })?;
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120));
        let http = if base.scheme() == "https" { http } else { http.tls_certs_only([]) }.build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, http, base, token: token.trim().to_owned() })
    }

    pub fn url(&self, resource: &str) -> Result<Url> {
        Ok(self.base.join(resource)?)
    }

    pub fn call(&self, method: Method, resource: &str, parameters: &Parameters, body: Vec<u8>) -> Result<Value> {
        self.runtime.block_on(self.ask(method, resource, parameters, body))
    }

    /// Runs `work`, which calls [`Client::ask`], until it ends or Ctrl-C is pressed.
    pub fn until_interrupted(&self, work: impl Future<Output = Result<()>>) -> Result<()> {
        self.runtime.block_on(async {
            tokio::select! {
                result = work => result,
                _ = tokio::signal::ctrl_c() => Ok(()),
            }
        })
    }

    pub async fn ask(&self, method: Method, resource: &str, parameters: &Parameters, body: Vec<u8>) -> Result<Value> {
        let mut url = self.url(resource)?;
        url.query_pairs_mut().extend_pairs(parameters);
        let exchange = async {
            let reply = self.http.request(method, url).bearer_auth(&self.token).body(body).send().await?;
            Ok::<_, reqwest::Error>((reply.status(), reply.bytes().await?))
        };
        let (status, bytes) = exchange
            .await
            .map_err(|error| anyhow::anyhow!("{}", anyhow::Error::from(error).root_cause()))
            .with_context(|| {
                format!("no bus answers at {} (set WSMB_ADMIN if it is elsewhere)", self.base.authority())
            })?;
        let answer: Value = serde_json::from_slice(&bytes)
            .with_context(|| format!("{} is not a bus's admin port", self.base.authority()))?;
        match status {
            _ if status.is_success() => Ok(answer),
            StatusCode::UNAUTHORIZED => bail!(
                "the bus refuses the token; set WSMB_TOKEN to its `admin.token`, or to the text of its {}",
                token::FILE
            ),
            _ => bail!("{}", answer["error"].as_str().unwrap_or("the bus refused the call")),
        }
    }

    /// Calls a paged resource until it has no more, and hands over each page's messages, and whether another follows.
    pub fn pages(
        &self,
        method: &Method,
        resource: &str,
        parameters: &Parameters,
        body: &[u8],
        mut each: impl FnMut(Vec<Value>, bool) -> Result<()>,
    ) -> Result<()> {
        let mut cursor = Parameters::new();
        loop {
            let mut page =
                self.call(method.clone(), resource, &[parameters.clone(), cursor].concat(), body.to_vec())?;
            let after = page["after"].as_i64();
            each(page["messages"].as_array_mut().map(std::mem::take).unwrap_or_default(), after.is_some())?;
            let Some(after) = after else { return Ok(()) };
            cursor = vec![("after", after.to_string()), ("until", page["until"].to_string())];
        }
    }
}
