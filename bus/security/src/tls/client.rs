//! Whom the bus trusts when it connects, and who it says that it is.

use std::sync::{Arc, OnceLock};

use openssl::error::ErrorStack;
use openssl::ssl::{SslConnector, SslMethod, SslOptions, SslVersion};
use rustls::ClientConfig;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::aws_lc_rs;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located, Problem};
use wsmb_pipeline::{Keeper, Metrics};

use super::verifier::{Verifier, store};
use super::{digest, identity, read_all, with_versions};
use crate::keys::{Certificate, CertificateFile, Key, KeyFile};

/// TLS toward a server. Its certificate is always checked, and must hold the name that is connected to.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Tls")]
pub struct ClientTlsOptions {
    /// Trust only these certificates and those that they have issued. Default: the system's authorities.
    ca: Option<List<CertificateFile>>,
    /// The client certificate to show, with its private key.
    key: Option<KeyFile>,
    /// For an old HTTPS server: also allow TLS 1.0 and 1.1, old suites, short keys, SHA-1 and renegotiation.
    #[serde(default)]
    legacy: bool,
}

#[derive(Clone)]
pub enum ClientTls {
    Modern(Arc<ClientConfig>),
    Legacy(SslConnector),
}

/// Made at first use, since reading the system's certificates would slow every start.
pub fn system_trust() -> Result<Arc<ClientConfig>, rustls::Error> {
    static CONFIG: OnceLock<Result<Arc<ClientConfig>, rustls::Error>> = OnceLock::new();
    CONFIG.get_or_init(|| Ok(Arc::new(builder(None)?.with_no_client_auth()))).clone()
}

type Builder = rustls::ConfigBuilder<ClientConfig, rustls::client::WantsClientCert>;

pub(super) fn builder(trusted: Option<Vec<Certificate>>) -> Result<Builder, rustls::Error> {
    Ok(checked_by(match trusted {
        Some(trusted) => Arc::new(Verifier::new(trusted, true)),
        None => Arc::new(rustls_platform_verifier::Verifier::new(aws_lc_rs::default_provider().into())?),
    }))
}

pub(super) fn checked_by(verifier: Arc<dyn ServerCertVerifier>) -> Builder {
    with_versions(ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into()))
        .dangerous()
        .with_custom_certificate_verifier(verifier)
}

impl ClientTlsOptions {
    fn read(&self, metrics: &Metrics) -> Result<(Option<Vec<Certificate>>, Option<Key>), Problem> {
        let trusted = self.ca.as_ref().map(|files| read_all(files, metrics)).transpose()?;
        Ok((trusted, self.key.as_ref().map(|written| Key::read(written, metrics)).transpose()?))
    }

    /// The same for as long as a connection that was made with these options will do. Take it before building with
    /// them: if a file is replaced in between, the next reload then sees a change.
    pub fn fingerprint(options: Option<&Located<Self>>, metrics: &Metrics) -> Result<String, Problem> {
        let Some(options) = options else { return Ok(String::new()) };
        let (trusted, key) = options.read(metrics)?;
        Ok(format!("{:?}", (trusted.as_ref().map(digest), key.map(|key| digest(&key.chain)), options.legacy)))
    }
}

impl ClientTls {
    /// That of the configuration before, if nothing has changed. A connection that NTLM ties to a caller then serves on.
    pub fn kept(options: &Located<ClientTlsOptions>, metrics: &Metrics, keeper: &Keeper) -> Result<Arc<Self>, Problem> {
        let (key, new) = (ClientTlsOptions::fingerprint(Some(options), metrics)?, Self::new(options, metrics)?);
        Ok(keeper.keep(&key, || new))
    }

    pub fn new(options: &Located<ClientTlsOptions>, metrics: &Metrics) -> Result<Self, Problem> {
        let (trusted, key) = options.read(metrics)?;
        if options.legacy {
            return legacy(trusted, key)
                .map(Self::Legacy)
                .map_err(|error| options.place.problem(format!("OpenSSL refuses this: {error}")));
        }
        let builder = builder(trusted).map_err(|error| options.place.problem(format!("{error}; name a `ca`")))?;
        Ok(Self::Modern(Arc::new(match key.zip(options.key.as_ref()) {
            Some((key, written)) => builder.with_client_cert_resolver(identity(&key, written)?),
            None => builder.with_no_client_auth(),
        })))
    }

    /// For all but an HTTP destination.
    pub fn modern(options: &Located<ClientTlsOptions>, metrics: &Metrics) -> Result<Arc<ClientConfig>, Problem> {
        match Self::new(options, metrics)? {
            Self::Modern(config) => Ok(config),
            Self::Legacy(_) => Err(options.place.problem("`legacy` is for https:// destinations only")),
        }
    }
}

fn legacy(trusted: Option<Vec<Certificate>>, key: Option<Key>) -> Result<SslConnector, ErrorStack> {
    // The crate has no names for SSL_OP_LEGACY_SERVER_CONNECT and SSL_OP_IGNORE_UNEXPECTED_EOF.
    const UNPATCHED_SERVER: SslOptions = SslOptions::from_bits_retain(1 << 2);
    const CLOSES_ABRUPTLY: SslOptions = SslOptions::from_bits_retain(1 << 7);
    let mut builder = SslConnector::builder(SslMethod::tls_client())?;
    builder.set_min_proto_version(Some(SslVersion::TLS1))?;
    // The strongest that the server has is still chosen, and none that is anonymous or unencrypted.
    builder.set_cipher_list("ALL:!aNULL:!eNULL:!PSK:!SRP:@STRENGTH:@SECLEVEL=0")?;
    builder.set_options(UNPATCHED_SERVER | CLOSES_ABRUPTLY | SslOptions::ALLOW_UNSAFE_LEGACY_RENEGOTIATION);
    if let Some(trusted) = trusted {
        builder.set_cert_store(store(&trusted, None)?);
    }
    if let Some(key) = key {
        builder.set_certificate(key.certificate().x509())?;
        builder.set_private_key(&key.private)?;
        key.chain[1..].iter().try_for_each(|issuer| builder.add_extra_chain_cert(issuer.x509().clone()))?;
    }
    Ok(builder.build())
}
