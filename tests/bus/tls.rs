//! `https://` destinations and contracts.

use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;

use crate::fixtures::*;
use crate::support::*;

/// A back end with a certificate for `name`, and the PEM of the authority that issued it.
fn secure(name: &str) -> (Backend, String) {
    let mut authority = rcgen::CertificateParams::default();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
    let authority = rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap()).unwrap();
    let key = rcgen::KeyPair::generate().unwrap();
    let certificate = rcgen::CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![certificate.into()], key).unwrap();
    let answer =
        |request: &Http| Http::ok(if request.body.is_empty() { ORDERS_WSDL.into() } else { envelope("<done/>") });
    (Backend::start_tls(config, answer), authority.pem())
}

fn trusting(authority: &str) -> Folder {
    Folder::new().file("ca.pem", authority).env("SSL_CERT_FILE", "ca.pem")
}

#[test]
fn contracts_and_messages_travel_over_verified_tls() {
    let (backend, authority) = secure("127.0.0.1");
    trusting(&authority).service(&backend, "wsdl: 'BACKEND/?wsdl'").send(call(GET_STATUS)).expect_status(200);
    assert_bytes(backend.last().body, envelope(GET_STATUS));
}

#[test]
fn nothing_is_sent_to_a_back_end_with_an_untrusted_certificate() {
    let ((backend, _), (_, other)) = (secure("127.0.0.1"), secure("127.0.0.1"));
    let bus = trusting(&other).service(&backend, "");
    bus.send(call("<a/>")).expect_fault(503, "destination-unreachable").expect_sent("no");
    assert_has(bus.log(), "certificate");
    assert_has(bus.folder.run(&["operations", &backend.url()]).failure(), "certificate");
    assert_eq!(backend.count(), 0);
}

#[test]
fn the_certificate_must_hold_the_urls_name_or_the_host_option() {
    let (backend, authority) = secure("erp.example");
    let bus = trusting(&authority)
        .bus(&backend, "services: {s: {to: BACKEND}, named: {to: {url: BACKEND, host: erp.example}}}");
    bus.send(call("<a/>")).expect_fault(503, "destination-unreachable");
    bus.post("/named", envelope("<a/>")).expect_status(200);
    assert_eq!(backend.count(), 1);
}
