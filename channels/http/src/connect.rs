//! Opening a connection to a back end.

use std::io;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::AbortHandle;
use tokio_rustls::TlsConnector;

/// Where a destination's connections go.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Origin {
    pub host: String,
    pub port: u16,
    /// For `https://`, the name that the certificate must hold.
    pub tls_name: Option<ServerName<'static>>,
}

/// An open connection, closed when it is dropped.
pub(crate) struct Link {
    pub sender: SendRequest<Full<Bytes>>,
    driver: AbortHandle,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Origin {
    pub async fn connect(&self) -> io::Result<Link> {
        let stream = TcpStream::connect((self.host.as_str(), self.port)).await?;
        stream.set_nodelay(true)?;
        let Some(name) = &self.tls_name else { return speak_http(stream).await };
        let secured = tls()?.connect(name.clone(), stream).await;
        speak_http(secured.map_err(|error| io::Error::other(format!("the TLS handshake failed: {error}")))?).await
    }
}

async fn speak_http(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Link> {
    let (sender, connection) = http1::Builder::new()
        .preserve_header_case(true)
        .title_case_headers(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(io::Error::other)?;
    Ok(Link { sender, driver: tokio::spawn(connection).abort_handle() })
}

/// Made at first use, since reading the system's certificates would slow every start.
fn tls() -> io::Result<TlsConnector> {
    static CONFIG: OnceLock<Result<Arc<ClientConfig>, rustls::Error>> = OnceLock::new();
    let config = CONFIG.get_or_init(|| ClientConfig::with_platform_verifier().map(Arc::new));
    config.clone().map(TlsConnector::from).map_err(io::Error::other)
}
