//! Checking a peer's certificate against configured ones.
//!
//! OpenSSL judges the chain, since private authorities issue what the public web forbids and rustls refuses: version 1
//! certificates, names in the CN alone, and self-signed certificates that call themselves authorities.

use std::fmt;
use std::sync::Arc;

use openssl::error::ErrorStack;
use openssl::x509::store::{X509Store, X509StoreBuilder};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags, X509VerifyParam};
use openssl::x509::{X509PurposeId, X509VerifyResult};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, SignatureScheme};

use crate::keys::{Certificate, STRONG, path};

const LONGEST_CHAIN: usize = 8;

pub(super) struct Verifier {
    trusted: Vec<Certificate>,
    subjects: Vec<DistinguishedName>,
    is_mandatory: bool,
    scrutiny: Scrutiny,
    algorithms: WebPkiSupportedAlgorithms,
}

/// How much of a server's certificate is checked.
#[derive(PartialEq)]
pub(super) enum Scrutiny {
    None,
    Issuer,
    Full,
}

/// OpenSSL's reason, and whose certificate it is about.
#[derive(Debug, thiserror::Error)]
#[error("the certificate of {0:?} is refused: {1}")]
pub(super) struct Distrust(String, X509VerifyResult);

pub(super) fn store(trusted: &[Certificate], rules: Option<X509VerifyParam>) -> Result<X509Store, ErrorStack> {
    let mut store = X509StoreBuilder::new()?;
    rules.map_or(Ok(()), |rules| store.set_param(&rules))?;
    // A certificate can be trusted without its issuer.
    store.set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    trusted.iter().try_for_each(|certificate| store.add_cert(certificate.x509().clone()))?;
    Ok(store.build())
}

impl Verifier {
    pub fn new(trusted: Vec<Certificate>, is_mandatory: bool) -> Self {
        let subjects =
            trusted.iter().filter_map(|one| one.x509().subject_name().to_der().ok()).map(Into::into).collect();
        Self {
            trusted,
            subjects,
            is_mandatory,
            scrutiny: Scrutiny::Full,
            algorithms: aws_lc_rs::default_provider().signature_verification_algorithms,
        }
    }

    pub fn with(self, scrutiny: Scrutiny) -> Self {
        Self { scrutiny, ..self }
    }

    /// `server` is the name that a server's certificate must hold.
    fn check(
        &self,
        own: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        server: Option<&ServerName<'_>>,
    ) -> Result<(), Error> {
        let chain = [own].into_iter().chain(others).take(LONGEST_CHAIN).map(|der| Certificate::from_der(der));
        let chain: Vec<_> = chain.collect::<Option<_>>().ok_or(CertificateError::BadEncoding)?;
        let judge = || {
            let mut rules = X509VerifyParam::new()?;
            rules.set_auth_level(STRONG);
            rules.set_purpose(if server.is_some() { X509PurposeId::SSL_SERVER } else { X509PurposeId::SSL_CLIENT })?;
            rules.set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
            match server.filter(|_| self.scrutiny == Scrutiny::Full) {
                Some(ServerName::IpAddress(address)) => rules.set_ip((*address).into())?,
                Some(name) => rules.set_host(&name.to_str())?,
                None => {}
            }
            path(&store(&self.trusted, Some(rules))?, &chain[0], &chain[1..])
        };
        match judge().map_err(|error| Error::General(error.to_string()))? {
            Ok(_) => Ok(()),
            Err(why) => Err(CertificateError::Other(OtherError(Arc::new(Distrust(chain[0].subject(), why)))).into()),
        }
    }

    /// By the key alone, so that rustls need not read the certificate.
    fn check_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
        is_tls13: bool,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key =
            Certificate::from_der(certificate).and_then(|read| read.x509().public_key().ok()?.public_key_to_der().ok());
        let key = SubjectPublicKeyInfoDer::from(key.ok_or(CertificateError::BadEncoding)?);
        if is_tls13 {
            return verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms);
        }
        // In TLS 1.2 a scheme does not name the curve, and so stands for several algorithms.
        let key = webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let mut algorithms =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme).flat_map(|(_, all)| *all);
        match algorithms.any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.trusted.fmt(f)
    }
}

/// What the two traits have in common.
macro_rules! signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.check_signature(message, certificate, signed, false)
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            self.check_signature(message, certificate, signed, true)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.algorithms.supported_schemes()
        }
    };
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.scrutiny != Scrutiny::None {
            self.check(own, others, Some(name))?;
        }
        Ok(ServerCertVerified::assertion())
    }

    signatures!();
}

impl ClientCertVerifier for Verifier {
    fn client_auth_mandatory(&self) -> bool {
        self.is_mandatory
    }

    /// A client picks its certificate by its issuer, so the names help only if they are all those of issuers.
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        if self.trusted.iter().all(|one| one.issued(one)) { &self.subjects } else { &[] }
    }

    fn verify_client_cert(
        &self,
        own: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(own, others, None).map(|()| ClientCertVerified::assertion())
    }

    signatures!();
}
