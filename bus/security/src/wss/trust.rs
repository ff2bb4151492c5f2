//! Whose signatures count.

use std::sync::Arc;

use bytes::Bytes;
use openssl::error::ErrorStack;
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::verify::{X509VerifyFlags, X509VerifyParam};
use wsmb_pipeline::{Code, Failure, wall_clock};

use super::algorithms::Legacy;
use super::broken;
use super::party::Party;
use super::token::Named;
use crate::cache::Cache;
use crate::keys::{Certificate, STRONG, path};

pub struct Trust {
    /// Each is trusted for itself.
    listed: Vec<Arc<Party>>,
    /// The same certificates. Those that are authorities vouch for others.
    store: X509Store,
    /// Signers that were vouched for, with the last second of their chain.
    vouched: Cache<(Arc<Party>, i64)>,
    pub(super) allowed: Vec<Legacy>,
}

impl Trust {
    pub fn new(certificates: Vec<Certificate>, allowed: Vec<Legacy>) -> Result<Self, ErrorStack> {
        let mut rules = X509VerifyParam::new()?;
        // An intermediate authority can be trusted without its root, and so without the root's other issue.
        rules.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        rules.set_auth_level(if allowed.is_empty() { STRONG } else { 0 });
        let mut store = X509StoreBuilder::new()?;
        store.set_param(&rules)?;
        certificates.iter().try_for_each(|certificate| store.add_cert(certificate.x509().clone()))?;
        // An authority may have a kind of key that no message can be signed with.
        let listed = certificates.into_iter().filter_map(|one| Party::new(one).ok()).map(Arc::new).collect();
        Ok(Self { listed, store: store.build(), vouched: Cache::default(), allowed })
    }

    /// The trusted, current certificates that `named` can mean. There is at least one.
    pub(super) fn signers(&self, named: &Named) -> Result<Vec<Arc<Party>>, Failure> {
        let mut found: Vec<_> = self.listed.iter().filter(|party| party.is(named)).cloned().collect();
        match named {
            _ if !found.is_empty() => {}
            Named::Chain(chain) => found.push(self.vouched_for(chain)?),
            _ => {
                let reason = "the signing certificate is not known; send it with the message, or have it listed";
                return Err(Failure::new(Code::UntrustedCertificate, reason));
            }
        }
        let verdicts = found.into_iter().map(|party| self.check(&party).map(|()| party));
        let (fit, mut unfit): (Vec<_>, Vec<_>) = verdicts.partition(Result::is_ok);
        if fit.is_empty() { unfit.remove(0).map(|party| vec![party]) } else { fit.into_iter().collect() }
    }

    fn check(&self, party: &Party) -> Result<(), Failure> {
        if !party.is_current() {
            let is_past = party.certificate.validity().1 < wall_clock() / 1000;
            return Err(untrusted(&party.certificate, if is_past { "has expired" } else { "is not valid yet" }));
        }
        match (party.is_rsa(), party.key.bits()) {
            (true, 2048..) | (false, 256..) => Ok(()),
            (true, 1024..) => Legacy::Rsa1024.check(&self.allowed),
            _ => Err(Failure::new(Code::AlgorithmRefused, "the signing key is too short")),
        }
    }

    fn vouched_for(&self, chain: &[Bytes]) -> Result<Arc<Party>, Failure> {
        if let Some((party, _)) = self.vouched.get(&chain[0]).filter(|(_, until)| wall_clock() / 1000 <= *until) {
            return Ok(party);
        }
        let certificates: Vec<_> = chain
            .iter()
            .map(|der| Certificate::from_der(der))
            .collect::<Option<_>>()
            .ok_or(Failure::new(Code::UntrustedCertificate, "the message holds a certificate that cannot be read"))?;
        let own = &certificates[0];
        let path = path(&self.store, own, &certificates[1..]).map_err(broken)?;
        let path = path.map_err(|why| untrusted(own, &format!("is not trusted: {why}")))?;
        let until = path.into_iter().filter_map(Certificate::new).map(|link| link.validity().1).min().unwrap_or(0);
        let party = Arc::new(Party::new(own.clone()).map_err(|why| untrusted(own, why))?);
        self.vouched.keep(&chain[0], (party.clone(), until));
        Ok(party)
    }
}

fn untrusted(certificate: &Certificate, why: &str) -> Failure {
    let subject: String = certificate.subject().chars().take(200).collect();
    Failure::new(Code::UntrustedCertificate, format!("the signing certificate {why}"))
        .because(format!("the signing certificate {subject:?} {why}"))
}
