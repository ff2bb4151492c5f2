//! The ways in which a KeyInfo names a certificate (X.509 Token Profile 1.1 §3).

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::{Code, Failure};
use wsmb_xml::{Node, escape_text};

use super::attachments::Attachments;
use super::ids::{Fresh, Ids};
use super::party::Party;
use super::{BASE64, DS, WSSE, WSU};
use crate::keys::Certificate;

const X509: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-x509-token-profile-1.0#X509v3";
const PATH: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-x509-token-profile-1.0#X509PKIPathv1";
const KEY_IDENTIFIER: &str =
    "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-x509-token-profile-1.0#X509SubjectKeyIdentifier";
const THUMBPRINT: &str = "http://docs.oasis-open.org/wss/oasis-wss-soap-message-security-1.1#ThumbprintSHA1";

const LONGEST_CHAIN: usize = 8;
const LARGEST_CERTIFICATE: usize = 16 << 10;

/// What a message says about a certificate.
pub(super) enum Named {
    /// The certificate itself and then its issuers, in DER. Never empty.
    Chain(Vec<Bytes>),
    Serial(String),
    KeyIdentifier(Bytes),
    Thumbprint(Bytes),
}

pub(super) struct KeyInfo<'d> {
    pub named: Named,
    /// The BinarySecurityToken that it refers to.
    pub token: Option<Node<'d>>,
}

impl<'d> KeyInfo<'d> {
    /// Reads the KeyInfo of a Signature or an EncryptedKey.
    pub fn of(owner: Node<'d>, ids: &Ids<'d>, attachments: &Attachments<'_>) -> Result<Self, Failure> {
        let unknown = || {
            let ways = "a BinarySecurityToken, its issuer and serial number, its key identifier or its thumbprint";
            Failure::new(Code::UntrustedCertificate, format!("KeyInfo must name an X.509 certificate by {ways}"))
        };
        let info = owner.child(DS, "KeyInfo").ok_or_else(unknown)?;
        let holder = info.child(WSSE, "SecurityTokenReference").unwrap_or(info);
        let token = match holder.child(WSSE, "Reference") {
            Some(reference) => Some(ids.target(reference)?),
            None => None,
        };
        let embedded = || holder.child(WSSE, "Embedded")?.child(WSSE, "BinarySecurityToken");
        let named = match token.or_else(embedded).or(holder.child(WSSE, "KeyIdentifier")) {
            Some(value) => by_value_type(value, attachments),
            None => holder.child(DS, "X509Data").and_then(|data| by_x509_data(data, attachments)),
        };
        match named.ok_or_else(unknown)? {
            Named::Chain(chain)
                if chain.len() > LONGEST_CHAIN || chain.iter().any(|der| der.len() > LARGEST_CERTIFICATE) =>
            {
                let reason = format!("a chain may have {LONGEST_CHAIN} certificates of {LARGEST_CERTIFICATE} bytes");
                Err(Failure::new(Code::LimitExceeded, reason))
            }
            named => Ok(Self { named, token }),
        }
    }
}

fn by_value_type(value: Node<'_>, attachments: &Attachments<'_>) -> Option<Named> {
    let bytes = attachments.binary(value)?;
    match value.attribute("ValueType")? {
        X509 => Some(Named::Chain(vec![bytes])),
        PATH => read_path(&bytes).map(Named::Chain),
        KEY_IDENTIFIER => Some(Named::KeyIdentifier(bytes)),
        THUMBPRINT => Some(Named::Thumbprint(bytes)),
        _ => None,
    }
}

fn by_x509_data(data: Node<'_>, attachments: &Attachments<'_>) -> Option<Named> {
    let certificates = data.elements().filter(|child| child.is(DS, "X509Certificate")).take(LONGEST_CHAIN + 1);
    let chain: Vec<_> = certificates.map(|certificate| attachments.binary(certificate)).collect::<Option<_>>()?;
    if !chain.is_empty() {
        Some(Named::Chain(chain))
    } else if let Some(pair) = data.child(DS, "X509IssuerSerial") {
        Some(Named::Serial(pair.child(DS, "X509SerialNumber")?.text().trim().to_owned()))
    } else {
        attachments.binary(data.child(DS, "X509SKI")?).map(Named::KeyIdentifier)
    }
}

const SEQUENCE: u8 = 0x30;

/// A PkiPath is a DER sequence of certificates, with the subject's last.
fn read_path(der: &Bytes) -> Option<Vec<Bytes>> {
    let (head, length) = sequence_header(der)?;
    let (mut rest, mut chain) = (der.get(head..head + length)?, Vec::new());
    while !rest.is_empty() && chain.len() <= LONGEST_CHAIN {
        let (head, length) = sequence_header(rest)?;
        let certificate;
        (certificate, rest) = rest.split_at_checked(head + length)?;
        chain.insert(0, der.slice_ref(certificate));
    }
    Some(chain).filter(|chain| !chain.is_empty())
}

/// The length of the header, and that of the content. No certificate is short enough for the one-byte form.
fn sequence_header(der: &[u8]) -> Option<(usize, usize)> {
    let [SEQUENCE, form @ 0x81..=0x83, rest @ ..] = der else { return None };
    let digits = rest.get(..usize::from(form - 0x80))?;
    Some((2 + digits.len(), digits.iter().fold(0, |length, digit| length << 8 | usize::from(*digit))))
}

fn write_path(chain: &[Certificate]) -> Vec<u8> {
    let content: Vec<u8> = chain.iter().rev().flat_map(|certificate| certificate.der()).copied().collect();
    let digits: Vec<u8> = content.len().to_be_bytes().into_iter().skip_while(|digit| *digit == 0).collect();
    [&[SEQUENCE, 0x80 + digits.len() as u8], &digits[..], &content].concat()
}

/// The canonical token that the STR-Transform puts in place of a `reference` to a certificate outside the message
/// (SOAP Message Security 1.1 §8.3).
pub(super) fn stand_in(reference: Node<'_>, certificate: &Certificate) -> String {
    let (tag, namespaces) = match reference.prefix() {
        "" => ("BinarySecurityToken".to_owned(), format!("xmlns=\"{WSSE}\"")),
        prefix => (format!("{prefix}:BinarySecurityToken"), format!("xmlns=\"\" xmlns:{prefix}=\"{WSSE}\"")),
    };
    format!("<{tag} {namespaces} ValueType=\"{X509}\">{}</{tag}>", BASE64_STANDARD.encode(certificate.der()))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Reference {
    Token,
    Chain,
    IssuerSerial,
    KeyIdentifier,
    Thumbprint,
}

pub(super) struct Written {
    /// For the Security header. Empty unless the certificate travels with the message.
    pub token: String,
    /// It needs the prefix `ds` to be bound.
    pub key_info: String,
}

impl Reference {
    /// `chain` starts with the party's certificate.
    pub(super) fn write(self, party: &Party, chain: &[Certificate], ids: &mut Fresh) -> Written {
        let value = |kind: &str, bytes: &[u8]| {
            format!("EncodingType=\"{BASE64}\" ValueType=\"{kind}\">{}", BASE64_STANDARD.encode(bytes))
        };
        let mut carried = |kind: &str, bytes: &[u8]| {
            let (id, value) = (ids.next(), value(kind, bytes));
            let token = format!(
                "<wsse:BinarySecurityToken xmlns:wsse=\"{WSSE}\" xmlns:wsu=\"{WSU}\" wsu:Id=\"{id}\" {value}\
                 </wsse:BinarySecurityToken>"
            );
            (token, format!("<wsse:Reference URI=\"#{id}\" ValueType=\"{kind}\"/>"))
        };
        let identified = |kind: &str, bytes: &[u8]| {
            (String::new(), format!("<wsse:KeyIdentifier {}</wsse:KeyIdentifier>", value(kind, bytes)))
        };
        let (token, reference) = match self {
            Self::Token => carried(X509, party.certificate.der()),
            Self::Chain => carried(PATH, &write_path(chain)),
            Self::KeyIdentifier => identified(KEY_IDENTIFIER, party.key_identifier.as_deref().unwrap_or_default()),
            Self::Thumbprint => identified(THUMBPRINT, &party.thumbprint),
            Self::IssuerSerial => {
                let pair = format!(
                    "<ds:X509Data><ds:X509IssuerSerial><ds:X509IssuerName>{}</ds:X509IssuerName>\
                     <ds:X509SerialNumber>{}</ds:X509SerialNumber></ds:X509IssuerSerial></ds:X509Data>",
                    escape_text(&party.certificate.issuer()),
                    party.serial
                );
                (String::new(), pair)
            }
        };
        // WSS4J refuses a reference to a path that does not say so.
        let kind = match self {
            Self::Chain => format!(" xmlns:wsse11=\"{}\" wsse11:TokenType=\"{PATH}\"", super::WSSE11),
            _ => String::new(),
        };
        let key_info = format!(
            "<ds:KeyInfo><wsse:SecurityTokenReference xmlns:wsse=\"{WSSE}\"{kind}>{reference}\
             </wsse:SecurityTokenReference></ds:KeyInfo>"
        );
        Written { token, key_info }
    }
}
