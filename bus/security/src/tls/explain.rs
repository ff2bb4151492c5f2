//! Why a handshake failed, in an operator's words.

use std::error::Error as _;
use std::io;

use rustls::{AlertDescription as Alert, CertificateError, Error};

fn of_rustls(error: &io::Error) -> Option<&Error> {
    error.get_ref()?.downcast_ref().or_else(|| error.source()?.downcast_ref())
}

/// Whether the peer refused the bus's certificate, or its lack of one. In TLS 1.3 a client hears of it only after it
/// has written its request, which the server has then not read.
pub fn is_refused_certificate(error: &io::Error) -> bool {
    use Alert::*;
    matches!(
        of_rustls(error),
        Some(Error::AlertReceived(
            CertificateRequired
                | BadCertificate
                | UnknownCA
                | CertificateExpired
                | CertificateRevoked
                | CertificateUnknown
                | UnsupportedCertificate
        ))
    )
}

/// The names of the options that mend a failure.
pub struct Advice {
    pub key: &'static str,
    pub ca: &'static str,
    /// It ends a sentence on a server that may be too old.
    pub if_old: &'static str,
}

/// `None` unless it is an error of TLS.
pub fn explain_to_client(error: &io::Error, advice: &Advice) -> Option<String> {
    of_rustls(error).map(|_| advise(error, true, advice))
}

/// `is_client` says that the bus made the connection.
pub fn explain(error: &io::Error, is_client: bool) -> String {
    let if_old = if is_client { "; if it is an old one, try `tls: {legacy: true}`" } else { "" };
    advise(error, is_client, &Advice { key: "`tls.key`", ca: "`tls.ca`", if_old })
}

fn advise(error: &io::Error, is_client: bool, Advice { key, ca, if_old }: &Advice) -> String {
    let peer = if is_client { "the server" } else { "the caller" };
    match of_rustls(error) {
        Some(Error::AlertReceived(Alert::CertificateRequired)) => {
            format!("{peer} demands a client certificate; give one in {key}")
        }
        Some(Error::AlertReceived(alert)) if is_refused_certificate(error) => {
            format!("{peer} refuses the bus's certificate ({alert:?})")
        }
        Some(Error::AlertReceived(
            alert @ (Alert::HandshakeFailure | Alert::ProtocolVersion | Alert::InsufficientSecurity),
        )) if is_client => {
            format!(
                "{peer} shares no TLS version or cipher suite with the bus, or demands a client certificate ({alert:?}){if_old}"
            )
        }
        Some(Error::PeerIncompatible(why)) => {
            format!("{peer} shares no TLS version or cipher suite with the bus ({why:?}){if_old}")
        }
        Some(Error::InvalidCertificate(CertificateError::Other(why))) if why.0.is::<super::verifier::Distrust>() => {
            why.to_string()
        }
        Some(Error::InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::Other(_))) => {
            format!("{error}; the system does not trust it, so name it or its authority in {ca}")
        }
        Some(Error::NoCertificatesPresented) => format!("{peer} showed no certificate"),
        Some(Error::InvalidMessage(why)) => {
            format!("{peer} does not speak TLS on this port, or an unknown kind ({why:?})")
        }
        None if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
            format!("{peer} hung up{if_old}")
        }
        _ => error.to_string(),
    }
}
