//! TLS for listeners and toward destinations. rustls speaks it, except to an old server that is marked `legacy`.

mod client;
mod explain;
mod files;
mod verifier;

use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ConfigBuilder, ConfigSide, ServerConfig, WantsVerifier, WantsVersions};
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::Metrics;
use wsmb_pipeline::options::{List, Problem};

pub use client::{ClientTls, ClientTlsOptions, system_trust};
pub use explain::{Advice, explain, explain_to_client, is_refused_certificate};
pub use files::{Identity, TlsFiles, Trust};

use crate::keys::{Certificate, CertificateFile, Key, KeyFile, read_certificates};
use verifier::Verifier;

/// TLS 1.2 and 1.3 for a listener.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ListenerTls")]
pub struct ServerTlsOptions {
    /// The bus's private key, with its certificate and chain.
    key: KeyFile,
    /// Ask callers for a certificate, and take these and those that they have issued.
    client_ca: Option<List<CertificateFile>>,
    /// End the handshake with a caller who has no such certificate.
    #[serde(default)]
    require_client_certificate: bool,
}

#[derive(Clone)]
pub struct ServerTls {
    pub config: Arc<ServerConfig>,
    /// The same for two listeners that let the same callers in.
    pub admits: (String, bool),
}

impl ServerTlsOptions {
    pub fn build(&self, metrics: &Metrics) -> Result<ServerTls, Problem> {
        let trusted = self.client_ca.as_ref().map(|files| read_all(files, metrics)).transpose()?;
        let admits = (digest(trusted.iter().flatten()), self.require_client_certificate);
        let builder = with_versions(ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()));
        let builder = match trusted {
            Some(trusted) => {
                let verifier = Verifier::new(trusted, self.require_client_certificate);
                builder.with_client_cert_verifier(Arc::new(verifier))
            }
            None if self.require_client_certificate => {
                return Err(self.key.place.problem("`require_client_certificate` needs a `client_ca`"));
            }
            None => builder.with_no_client_auth(),
        };
        let mut config = builder.with_cert_resolver(identity(&Key::read(&self.key, metrics)?, &self.key)?);
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(ServerTls { config: Arc::new(config), admits })
    }
}

fn with_versions<S: ConfigSide>(builder: ConfigBuilder<S, WantsVersions>) -> ConfigBuilder<S, WantsVerifier> {
    builder.with_safe_default_protocol_versions().expect("aws-lc has suites for TLS 1.2 and 1.3")
}

pub(crate) fn read_all(files: &[CertificateFile], metrics: &Metrics) -> Result<Vec<Certificate>, Problem> {
    Ok(files.iter().map(|file| read_certificates(file, metrics)).collect::<Result<Vec<_>, _>>()?.concat())
}

fn digest<'c>(certificates: impl IntoIterator<Item = &'c Certificate>) -> String {
    let mut hasher = blake3::Hasher::new();
    certificates.into_iter().fold(&mut hasher, |hasher, own| hasher.update(own.der())).finalize().to_string()
}

fn identity(key: &Key, written: &KeyFile) -> Result<Arc<SingleCertAndKey>, Problem> {
    let unfit = |_| {
        written.place.problem("TLS needs an RSA key of 2,048 bits or more, or one on P-256, P-384, P-521 or Ed25519")
    };
    let signer = aws_lc_rs::sign::any_supported_type(&PrivatePkcs8KeyDer::from(key.pkcs8()).into()).map_err(unfit)?;
    let chain = key.chain.iter().map(|certificate| CertificateDer::from(certificate.der().to_vec()));
    Ok(Arc::new(CertifiedKey::new(chain.collect(), signer).into()))
}
