//! Talking to a running bus: to its admin port, or as a member to one of its federations.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;
use wsmb_config::Config;

use crate::admin::token;
use crate::commands::DEFAULT_FILE;
use crate::commands::terminal::harmless;

#[derive(clap::Args)]
#[command(next_help_heading = "Reaching the bus")]
pub struct Target {
    /// The admin port, as HOST:PORT or a URL [default: the configuration's, else 127.0.0.1:9464]
    #[arg(long, global = true, env = "WSMB_ADMIN", value_name = "ADDR")]
    admin: Option<String>,
    /// The configuration that the bus runs, for its admin port and its token. WSMB_TOKEN overrules the token
    #[arg(long, global = true, default_value = DEFAULT_FILE, value_name = "FILE")]
    pub config: PathBuf,
}

pub type Parameters = Vec<(&'static str, String)>;

pub struct Client {
    runtime: Runtime,
    http: reqwest::Client,
    base: Url,
    login: Login,
}

pub enum Login {
    Admin(String),
    /// An API key or a JWT.
    Key(String),
    Password(String, String),
    Certificate,
}

/// The bus has answered with an error.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Refused {
    pub status: StatusCode,
    pub answer: Value,
    cause: String,
}

impl Refused {
    pub fn is_lasting(&self) -> bool {
        self.status.is_client_error() && self.status != StatusCode::TOO_MANY_REQUESTS
    }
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
        let address = options.admin.clone().unwrap_or(listen.to_string());
        Self::at(&address, &format!("api/{area}"), Login::Admin(token.trim().to_owned()), None)
    }

    /// `identity` is a client certificate and its key, in PEM.
    pub fn at(address: &str, path: &str, login: Login, identity: Option<Vec<u8>>) -> Result<Self> {
        let scheme = if address.contains("://") { "" } else { "http://" };
        let base = Url::parse(&format!("{scheme}{}/{path}", address.trim_end_matches('/')))
            .context("the bus's address is not HOST:PORT or a URL")?;
        let mut http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120));
        if let Some(pem) = identity {
            http =
                http.identity(reqwest::Identity::from_pem(&pem).context("--identity needs a certificate and its key")?);
        }
        let http = if base.scheme() == "https" { http } else { http.tls_certs_only([]) }.build()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { runtime, http, base, login })
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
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
        serde_json::from_slice(&self.exchange(self.http.request(method, url).body(body)).await?)
            .map_err(|_| self.no_bus())
    }

    /// For what is not JSON. The two media types are those of the body and of the answer.
    pub fn send(&self, method: Method, resource: &str, [own, wanted]: [&str; 2], body: Vec<u8>) -> Result<Bytes> {
        let request = self.http.request(method, self.url(resource)?).header(CONTENT_TYPE, own).header(ACCEPT, wanted);
        self.block_on(self.exchange(request.body(body)))
    }

    async fn exchange(&self, request: reqwest::RequestBuilder) -> Result<Bytes> {
        let (request, is_admin) = match &self.login {
            Login::Admin(token) => (request.bearer_auth(token), true),
            Login::Key(key) => (request.bearer_auth(key), false),
            Login::Password(user, password) => (request.basic_auth(user, Some(password)), false),
            Login::Certificate => (request, false),
        };
        let exchange = async {
            let reply = request.send().await?;
            Ok::<_, reqwest::Error>((reply.status(), reply.bytes().await?))
        };
        let variable = if is_admin { "WSMB_ADMIN" } else { "WSMB_BUS" };
        let (status, bytes) = exchange
            .await
            .map_err(|error| anyhow::anyhow!("{}", anyhow::Error::from(error).root_cause()))
            .with_context(|| {
                format!("no bus answers at {} (set {variable} if it is elsewhere)", self.base.authority())
            })?;
        if status.is_success() {
            return Ok(bytes);
        }
        let answer: Value = serde_json::from_slice(&bytes).map_err(|_| self.no_bus())?;
        let cause = match status {
            StatusCode::UNAUTHORIZED if is_admin => format!(
                "the bus refuses the token; set WSMB_TOKEN to its `admin.token`, or to the text of its {}",
                token::FILE
            ),
            _ => harmless(answer["error"].as_str().unwrap_or("the bus refused the call"), &['\n']),
        };
        Err(Refused { status, answer, cause }.into())
    }

    fn no_bus(&self) -> anyhow::Error {
        let port = if matches!(self.login, Login::Admin(_)) {
            "a bus's admin port"
        } else {
            "the port of a bus with federations"
        };
        anyhow::anyhow!("{} is not {port}", self.base.authority())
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
