//! Certificates and private keys, read from the files that the configuration names.

mod certificate;
mod file;

use std::fmt;

use openssl::pkey::{PKey, Private};
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::Metrics;
use wsmb_pipeline::options::{Located, Place, Problem, Short, Shorthand};

pub use certificate::Certificate;
pub(crate) use certificate::{STRONG, path};
use file::{Contents, Unreadable, Wanted};

/// A value that is never shown.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// An option that names a file of certificates.
pub type CertificateFile = Located<Short<CertificateOptions>>;

/// An option that names a private key.
pub type KeyFile = Located<Short<KeyOptions>>;

/// A file of certificates. Short form: its path.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Certificates")]
pub struct CertificateOptions {
    /// PEM, DER, PKCS#7 or PKCS#12. It may hold several certificates.
    pub file: Located<String>,
    /// The password of a PKCS#12 file.
    pub password: Option<Secret>,
}

/// A private key with its certificate. Short form: the path of a file that holds both.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Key")]
pub struct KeyOptions {
    /// The file with the private key: PEM, DER or PKCS#12.
    pub file: Located<String>,
    /// The file with the key's certificate and its chain, if `file` does not hold them.
    pub certificate: Option<Located<String>>,
    /// The password of a PKCS#12 file or of an encrypted key.
    pub password: Option<Secret>,
}

impl Shorthand for CertificateOptions {
    const KEY: &[&str; 1] = &["file"];
}

impl Shorthand for KeyOptions {
    const KEY: &[&str; 1] = &["file"];
}

/// A private key and the certificates that go with it.
#[derive(Clone)]
pub struct Key {
    pub private: PKey<Private>,
    /// The key's own certificate, then its issuer's, and so on. Never empty.
    pub chain: Vec<Certificate>,
}

/// Reads all the certificates of a file, of which there is at least one.
pub fn read_certificates(option: &CertificateFile, metrics: &Metrics) -> Result<Vec<Certificate>, Problem> {
    load_certificates(option).inspect(|found| note(found, &option.file, metrics))
}

pub(crate) fn load_certificates(option: &CertificateFile) -> Result<Vec<Certificate>, Problem> {
    let CertificateOptions { file, password } = &option.value.0;
    let found = read(file, password.as_ref(), Wanted::Certificates, &option.place)?.certificates;
    if found.is_empty() {
        return Err(file.place.problem(format!("{} holds no certificate", file.value)));
    }
    Ok(found)
}

/// Reads a file that holds one party's certificate, and perhaps those of its issuers.
pub fn read_subject(option: &CertificateFile, metrics: &Metrics) -> Result<Certificate, Problem> {
    let all = read_certificates(option, metrics)?;
    let mut subjects = all.iter().filter(|one| !all.iter().any(|other| other != *one && one.issued(other)));
    subjects.next().filter(|_| subjects.next().is_none()).cloned().ok_or_else(|| {
        option.place.problem(format!("{} holds the certificates of several parties; give it one", option.file.value))
    })
}

impl Key {
    pub fn read(option: &KeyFile, metrics: &Metrics) -> Result<Self, Problem> {
        Self::load(option).inspect(|key| note(&key.chain, option.certificate.as_ref().unwrap_or(&option.file), metrics))
    }

    pub(crate) fn load(option: &KeyFile) -> Result<Self, Problem> {
        let KeyOptions { file, certificate, password } = &option.value.0;
        let Contents { key, mut certificates } = read(file, password.as_ref(), Wanted::Key, &option.place)?;
        let private = key.ok_or_else(|| file.place.problem(format!("{} holds no private key", file.value)))?;
        if let Some(other) = certificate {
            certificates = read(other, password.as_ref(), Wanted::Certificates, &option.place)?.certificates;
        }
        let source = certificate.as_ref().unwrap_or(file);
        if certificates.is_empty() {
            let advice = if certificate.is_none() { "; name its file in `certificate`" } else { "" };
            return Err(option.place.problem(format!("{} holds no certificate{advice}", source.value)));
        }
        let fits = |own: &Certificate| own.x509().public_key().is_ok_and(|public| public.public_eq(&private));
        let Some(own) = certificates.iter().position(fits) else {
            let mismatch = format!("the key in {} does not match any certificate in {}", file.value, source.value);
            return Err(source.place.problem(mismatch));
        };
        let mut chain = vec![certificates.remove(own)];
        while let Some(issuer) = certificates.iter().position(|issuer| issuer.issued(&chain[chain.len() - 1])) {
            chain.push(certificates.remove(issuer));
        }
        Ok(Self { private, chain })
    }

    pub fn certificate(&self) -> &Certificate {
        &self.chain[0]
    }

    /// The private key as unencrypted PKCS#8, in DER.
    pub fn pkcs8(&self) -> Vec<u8> {
        self.private.private_key_to_pkcs8().expect("a key that was read can be written")
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Key").field("chain", &self.chain).finish_non_exhaustive()
    }
}

/// A missing password is reported at `option`, the map that lacks it, where `check --no-secrets` excuses it.
fn read(
    file: &Located<String>,
    password: Option<&Secret>,
    wanted: Wanted,
    option: &Place,
) -> Result<Contents, Problem> {
    let name = &file.value;
    let bytes =
        std::fs::read(file.path()).map_err(|why| file.place.problem(format!("{name} cannot be read: {why}")))?;
    Contents::of(&bytes, password.map_or("", |password| &password.0), wanted).map_err(|why| match why {
        Unreadable::Password if password.is_none() => {
            option.problem(format!("{name} needs a password; write `{{file: {name}, password: ...}}`"))
        }
        Unreadable::Password => file.place.problem(format!("the password for {name} is wrong")),
        Unreadable::Format(why) => file.place.problem(format!("{name} {why}")),
    })
}

pub(crate) fn note(certificates: &[Certificate], file: &str, metrics: &Metrics) {
    for certificate in certificates {
        metrics.note_certificate(file, &certificate.subject(), &certificate.serial_hex(), certificate.validity().1);
    }
}
