//! TLS toward a server whose URL names the files, and says how much of its certificate is checked.

use std::sync::Arc;

use rustls::ClientConfig;
use wsmb_pipeline::Metrics;
use wsmb_pipeline::options::{Located, Place, Problem, Short};

use super::client::{builder, checked_by};
use super::verifier::{Scrutiny, Verifier};
use super::{Advice, identity};
use crate::keys::{self, Certificate, CertificateOptions, Key, KeyFile, KeyOptions, Secret};

/// Each path is that of a file of certificates.
#[derive(Clone, PartialEq, Eq)]
pub enum Trust {
    Anyone,
    Issuer(String),
    IssuerAndName(String),
    /// The system's authorities, and the name.
    System,
}

/// The files of a client certificate.
#[derive(Clone)]
pub struct Identity {
    pub certificate: String,
    pub key: String,
    pub password: String,
}

#[derive(Clone)]
pub struct TlsFiles {
    pub trust: Trust,
    pub identity: Option<Identity>,
}

fn unplaced<T>(value: T) -> Located<T> {
    Located { value, place: Place::default() }
}

fn at(option: &str) -> impl Fn(Problem) -> String {
    move |problem| format!("{option}: {}", problem.message)
}

impl Identity {
    fn option(&self) -> KeyFile {
        unplaced(Short(KeyOptions {
            file: unplaced(self.key.clone()),
            certificate: Some(unplaced(self.certificate.clone())),
            password: Some(Secret(self.password.clone())),
        }))
    }
}

impl TlsFiles {
    fn trusted(&self, advice: &Advice) -> Result<Option<(&str, Vec<Certificate>)>, String> {
        let (Trust::Issuer(file) | Trust::IssuerAndName(file)) = &self.trust else { return Ok(None) };
        let option = unplaced(Short(CertificateOptions { file: unplaced(file.clone()), password: None }));
        Ok(Some((file, keys::load_certificates(&option).map_err(at(advice.ca))?)))
    }

    /// Reads the files, and tells `metrics` when their certificates expire.
    pub fn check(&self, metrics: &Metrics, advice: &Advice) -> Result<(), String> {
        if let Some((file, trusted)) = self.trusted(advice)? {
            keys::note(&trusted, file, metrics);
        }
        let Some(option) = self.identity.as_ref().map(Identity::option) else { return Ok(()) };
        Key::read(&option, metrics).and_then(|key| identity(&key, &option)).map(drop).map_err(at(advice.key))
    }

    pub fn config(&self, advice: &Advice) -> Result<ClientConfig, String> {
        let trusted = self.trusted(advice)?.map(|(_, trusted)| trusted).unwrap_or_default();
        let own = |scrutiny| checked_by(Arc::new(Verifier::new(trusted, true).with(scrutiny)));
        let builder = match self.trust {
            Trust::Anyone => own(Scrutiny::None),
            Trust::Issuer(_) => own(Scrutiny::Issuer),
            Trust::IssuerAndName(_) => own(Scrutiny::Full),
            Trust::System => builder(None).map_err(|error| format!("{error}; name a file in {}", advice.ca))?,
        };
        let Some(option) = self.identity.as_ref().map(Identity::option) else {
            return Ok(builder.with_no_client_auth());
        };
        let shown = Key::load(&option).and_then(|key| identity(&key, &option)).map_err(at(advice.key))?;
        Ok(builder.with_client_cert_resolver(shown))
    }
}
