//! The bytes of one document.

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Client, Response, StatusCode};
use tokio::sync::Semaphore;
use url::Url;

use super::snapshot::Snapshot;
use super::{OwnTls, Source};
use crate::{MediaType, web};

/// After decompression.
const MAX_BYTES: usize = 64 << 20;
const MAX_REDIRECTS: usize = 10;
/// As many as a browser opens, which even small embedded servers are built to bear.
const MAX_CONCURRENT: usize = 6;

pub(super) struct Fetched {
    /// Where it was found, after redirects.
    pub base: Source,
    pub bytes: Bytes,
    pub charset: Option<String>,
}

/// Files are always read afresh; what is remote comes from the network or from a snapshot.
pub(super) enum Fetcher {
    Live(Box<Network>),
    Replaying(Arc<Snapshot>),
}

impl Fetcher {
    pub fn live(patience: Duration, tls: OwnTls) -> Self {
        Self::Live(Network { patience, tls, slots: Semaphore::new(MAX_CONCURRENT), clients: Default::default() }.into())
    }

    pub fn replaying(snapshot: Arc<Snapshot>) -> Self {
        Self::Replaying(snapshot)
    }

    pub async fn fetch(&self, source: &Source) -> Result<Fetched, String> {
        match self {
            _ if !source.is_remote() => {
                let bytes = read_file(&source.url).map_err(|error| format!("cannot read the file: {error}"))?;
                Ok(Fetched { base: source.clone(), bytes, charset: None })
            }
            Self::Live(network) => network.fetch(source).await,
            Self::Replaying(snapshot) => snapshot.fetch(source),
        }
    }
}

fn read_file(url: &Url) -> io::Result<Bytes> {
    let mut path = url.to_file_path().map_err(|()| io::Error::other("it is on another host"))?.into_os_string();
    // A downloader saves `Service?xsd=1` under that very name.
    if let Some(query) = url.query() {
        path.push(format!("?{}", percent_decode_str(query).decode_utf8_lossy()));
    }
    wsmb_xml::files::note(path.as_ref());
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    bytes.shrink_to_fit();
    if bytes.len() > MAX_BYTES { Err(io::Error::other(web::too_large(MAX_BYTES))) } else { Ok(bytes.into()) }
}

pub(super) struct Network {
    patience: Duration,
    tls: OwnTls,
    slots: Semaphore,
    /// By whether the URL is `https`, then whether it is loopback; built on first use.
    clients: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Network {
    async fn fetch(&self, source: &Source) -> Result<Fetched, String> {
        let _slot = self.slots.acquire().await;
        let answer = tokio::time::timeout(self.patience, self.follow(source.clone())).await;
        answer.unwrap_or_else(|_| Err(format!("timed out: no complete answer within {} s", self.patience.as_secs())))
    }

    /// Redirects are followed here because each hop chooses its own client and credentials.
    async fn follow(&self, mut source: Source) -> Result<Fetched, String> {
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client(&source.url)?.get(source.url.clone());
            if let Some((user, password)) = source.credentials() {
                request = request.basic_auth(user, Some(password));
            }
            let response = request.send().await.map_err(web::explain)?;
            match (response.status(), header(&response, LOCATION)) {
                (status, Some(location)) if status.is_redirection() => source = source.join(location)?,
                (status, _) if status.is_success() => return read_body(source, response).await,
                _ => return Err(refusal(&source, &response)),
            }
        }
        Err(format!("more than {MAX_REDIRECTS} redirects"))
    }

    fn client(&self, url: &Url) -> Result<Client, String> {
        if let Some(tls) = self.tls.get(&url.origin()) {
            return web::client(url, Some(tls));
        }
        let kind = &self.clients[usize::from(url.scheme() == "https")][usize::from(web::is_loopback(url))];
        kind.get_or_init(|| web::client(url, None)).clone()
    }
}

async fn read_body(base: Source, response: Response) -> Result<Fetched, String> {
    let charset = header(&response, CONTENT_TYPE).and_then(|media| MediaType(media).get("charset")).map(String::from);
    Ok(Fetched { base, bytes: web::body(response, MAX_BYTES).await?.into(), charset })
}

fn header(response: &Response, name: reqwest::header::HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn refusal(source: &Source, response: &Response) -> String {
    let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    let challenges = challenges.collect::<String>().to_ascii_lowercase();
    let advice = match response.status() {
        StatusCode::UNAUTHORIZED if !challenges.is_empty() && !challenges.contains("basic") => {
            "; it does not offer Basic authentication, so save the contract as a file"
        }
        StatusCode::UNAUTHORIZED if source.credentials().is_some() => "; it did not accept the user and password",
        StatusCode::UNAUTHORIZED => "; give credentials in the URL, as in http://user:password@host/",
        _ => "",
    };
    format!("the server answered {}{advice}", response.status())
}
