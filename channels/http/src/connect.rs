//! Opening a connection to a back end.

use std::io;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use tokio_openssl::SslStream;
use tokio_rustls::TlsConnector;
use wsmb_security::tls::{ClientTls, explain, system_trust};

use crate::body::BUFFER;

/// Where a destination's connections go.
#[derive(Clone)]
pub(crate) struct Origin {
    pub host: String,
    pub port: u16,
    /// For `https://`, the name that the certificate must hold.
    pub tls_name: Option<ServerName<'static>>,
    /// Without it, the system's authorities are trusted.
    pub tls: Option<Arc<ClientTls>>,
}

/// Whether a connection to one will do for the other.
impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        (&self.host, self.port, &self.tls_name) == (&other.host, other.port, &other.tls_name)
            && self.tls.as_ref().map(Arc::as_ptr) == other.tls.as_ref().map(Arc::as_ptr)
    }
}

/// An open connection, closed when it is dropped.
pub(crate) struct Link {
    pub sender: SendRequest<Full<Bytes>>,
    driver: JoinHandle<hyper::Result<()>>,
}

impl Link {
    /// Waits for a connection that is closing, and gives the error that ended it.
    pub async fn last_error(&mut self) -> Option<hyper::Error> {
        (&mut self.driver).await.ok()?.err()
    }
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
        let failed = |why| io::Error::other(format!("the TLS handshake failed: {why}"));
        let config = match self.tls.as_deref() {
            Some(ClientTls::Modern(config)) => config.clone(),
            Some(ClientTls::Legacy(connector)) => {
                let mut stream = SslStream::new(connector.configure()?.into_ssl(&name.to_str())?, stream)?;
                return match (Pin::new(&mut stream).connect().await, stream.ssl().verify_result()) {
                    (Ok(()), _) => speak_http(stream).await,
                    (Err(error), verdict) if verdict.as_raw() == 0 => Err(failed(error.to_string())),
                    (Err(_), verdict) => Err(failed(format!("the server's certificate is refused: {verdict}"))),
                };
            }
            None => system_trust().map_err(io::Error::other)?,
        };
        let secured = TlsConnector::from(config).connect(name.clone(), stream).await;
        speak_http(secured.map_err(|error| failed(explain(&error, true)))?).await
    }
}

async fn speak_http(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Link> {
    let (sender, connection) = http1::Builder::new()
        .max_buf_size(BUFFER)
        .preserve_header_case(true)
        .title_case_headers(true)
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(io::Error::other)?;
    Ok(Link { sender, driver: tokio::spawn(connection) })
}
