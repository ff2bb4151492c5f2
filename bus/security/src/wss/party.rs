//! A certificate, with the names that messages know it by.

use openssl::pkey::{Id, PKey, Private, Public};
use openssl::sha::{sha1, sha256};
use wsmb_pipeline::wall_clock;

use super::token::Named;
use crate::keys::{Certificate, Key};

pub struct Party {
    pub(super) certificate: Certificate,
    pub(super) key: PKey<Public>,
    pub(super) key_digest: [u8; 32],
    /// In decimal.
    pub(super) serial: String,
    pub(super) key_identifier: Option<Vec<u8>>,
    pub(super) thumbprint: [u8; 20],
}

impl Party {
    /// An error continues a sentence that starts with the certificate.
    pub fn new(certificate: Certificate) -> Result<Self, &'static str> {
        let x509 = certificate.x509();
        let key = x509.public_key().ok().filter(|key| matches!(key.id(), Id::RSA | Id::EC));
        let key = key.ok_or("has a key that is neither RSA nor EC")?;
        let key_digest = sha256(&key.public_key_to_der().map_err(|_| "has a damaged key")?);
        let serial = x509.serial_number().to_bn().and_then(|serial| serial.to_dec_str());
        let serial = serial.map_err(|_| "has a damaged serial number")?.to_string();
        // Where the extension is missing, stacks use the first method of RFC 5280 §4.2.1.2.
        let computed = || Some(sha1(&key.rsa().ok()?.public_key_to_der_pkcs1().ok()?).to_vec());
        let key_identifier = x509.subject_key_id().map(|id| id.as_slice().to_vec()).or_else(computed);
        Ok(Self { thumbprint: sha1(certificate.der()), certificate, key, key_digest, serial, key_identifier })
    }

    /// Only such a party can be encrypted for.
    pub fn is_rsa(&self) -> bool {
        self.key.id() == Id::RSA
    }

    pub fn has_key_identifier(&self) -> bool {
        self.key_identifier.is_some()
    }

    pub(super) fn is_current(&self) -> bool {
        let (from, until) = self.certificate.validity();
        (from..=until).contains(&(wall_clock() / 1000))
    }

    /// The issuer is not compared, since no two stacks write names alike. A name only says which keys to try.
    pub(super) fn is(&self, named: &Named) -> bool {
        match named {
            Named::Chain(chain) => chain[0] == *self.certificate.der(),
            Named::Serial(serial) => serial.trim_start_matches(['+', '0']) == self.serial.trim_start_matches('0'),
            Named::KeyIdentifier(id) => self.key_identifier.as_deref() == Some(id),
            Named::Thumbprint(print) => **print == self.thumbprint,
        }
    }
}

/// One of the bus's own keys.
pub struct OwnKey {
    pub party: Party,
    pub(super) private: PKey<Private>,
    pub(super) chain: Vec<Certificate>,
}

impl OwnKey {
    pub fn new(key: Key) -> Result<Self, &'static str> {
        Ok(Self { party: Party::new(key.certificate().clone())?, private: key.private, chain: key.chain })
    }
}

/// The first of `all` whose certificate is current. With none, it is for the receiver to refuse the first.
pub(super) fn preferred<T>(all: &[T], party: impl Fn(&T) -> &Party) -> &T {
    all.iter().find(|one| party(one).is_current()).unwrap_or(&all[0])
}
