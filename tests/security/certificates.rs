//! Callers who prove themselves with a private key: in TLS, or by signing.

use crate::pki::*;
use crate::*;

fn services(proof: &str) -> String {
    format!("callers: {{acme: {{{proof}}}}}\nservices: {{s: {{to: BACKEND, callers: acme, {TELL}}}}}")
}

#[test]
fn a_client_certificate_names_its_caller_by_itself_or_by_subject_and_issuer() {
    for proof in [
        "certificate: acme.crt",
        "subject: 'CN=acme, O=Acme Ltd', issued_by: ca.crt",
        "subject: 'O = Acme Ltd, CN = acme', issued_by: ca.crt",
    ] {
        let backend = Backend::ok();
        let secure = Secure::start(&backend, "key: server.pem, client_ca: ca.crt", &services(proof));
        secure.send(Some("acme"), call("<a/>")).expect_status(200);
        assert_eq!(backend.last().header("X-Caller"), Some("acme"));
        for stranger in [None, Some("nobody")] {
            secure.send(stranger, call("<a/>")).expect_fault(401, "unauthenticated");
        }
        let lax = Secure::start(&backend, "key: server.pem, client_ca: other-ca.crt", &services(proof));
        lax.send(Some("forged"), call("<a/>")).expect_fault(401, "unauthenticated");
        assert_eq!(backend.count(), 1);
    }
}

#[test]
fn a_cache_before_the_service_that_checks_certificates_keeps_their_owners_apart() {
    let backend = Backend::ok();
    let services = "callers: {acme: {certificate: acme.crt}}\n\
        services: {s: {to: 'service:inner', request: {cache: 1h}}, inner: {from: [], to: BACKEND, callers: acme}}";
    let secure = Secure::start(&backend, "key: server.pem, client_ca: ca.crt", services);
    let statuses =
        [Some("acme"), Some("acme"), None, Some("nobody")].map(|who| secure.send(who, call("<a/>")).status());
    assert_eq!((statuses, backend.count()), ([200, 200, 401, 401], 1));
}

#[test]
fn a_self_signed_client_certificate_can_be_listed() {
    let backend = Backend::ok();
    let secure = Secure::start(&backend, "key: server.pem, client_ca: solo.crt", &services("certificate: solo.crt"));
    secure.send(Some("solo"), call("<a/>")).expect_status(200);
}

/// A bus with the service `s`, and a way to have an envelope signed by `acme` or by `nobody`.
fn with_signers<'b>(backend: &'b Backend, keys_of_service: &str) -> (Bus, impl Fn(&Bus, &str) -> Vec<u8> + use<'b>) {
    let signer = |name: &str| format!("{name}: {{to: {{url: BACKEND, on_send: {{sign: {{key: {name}.pem}}}}}}}}");
    let guarded = format!("s: {{to: BACKEND, on_receive: {{verify: {{trust: ca.crt}}}}, {keys_of_service}}}");
    let services = format!("services: {{{}, {}, {guarded}}}", signer("acme"), signer("nobody"));
    let signed = |bus: &Bus, name: &str| {
        bus.post(&format!("/{name}"), envelope("<a/>")).expect_status(200);
        backend.last().body
    };
    (keys().bus(backend, &format!("callers: {{acme: {{certificate: acme.crt}}}}\n{services}")), signed)
}

#[test]
fn signers_without_names_do_not_share_dedupe_keys() {
    let backend = Backend::ok();
    let (bus, sign) = with_signers(&backend, "reliability: {dedupe: {}}");
    for message in ["acme", "acme", "nobody"].map(|name| sign(&bus, name)) {
        bus.send(post(message).with("Idempotency-Key", "k")).expect_status(200);
    }
    assert_eq!(backend.count(), 3 + 2);
}

#[test]
fn a_signature_names_its_caller_who_can_poll_with_another() {
    let backend = Backend::ok();
    let (bus, sign) = with_signers(&backend, &format!("callers: acme, {TELL}, reliability: {{queue: {{wait: 0s}}}}"));
    let signed = |name| sign(&bus, name);
    let (first, second, strangers) = (signed("acme"), signed("acme"), [signed("nobody"), signed("nobody")]);
    refused(&bus, &backend, post(&strangers[0]), 401, "unauthenticated");
    let location = stored::path_of(&bus.send(post(&first)).expect_status(202));
    assert_eq!(backend.wait_for(5)[4].header("X-Caller"), Some("acme"));

    bus.get(&location).expect_fault(401, "unauthenticated");
    bus.post(&location, &strangers[1]).expect_fault(401, "unauthenticated");
    bus.post(&location, &first).expect_fault(500, "replayed");
    eventually("it is delivered", || bus.metric("wsmb_queue_messages", &[]) == 0.0);
    assert_has(bus.post(&location, second).expect_status(200).text(), "<done/>");
    assert_eq!(backend.count(), 5);
}

#[test]
fn an_ntlm_handshake_does_not_pass_verify() {
    let backend = Backend::ok();
    let (bus, _) = with_signers(&backend, "");
    refused(&bus, &backend, post("").with("Authorization", "NTLM TlRMTVNTUAABAAAA"), 500, "security-missing");
}
