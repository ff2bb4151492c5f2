//! Callers who send a WS-Security UsernameToken.

use std::time::{Duration, SystemTime};

use crate::*;

const WSSE: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";
const WSU: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd";
const PROFILE: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-username-token-profile-1.0";

fn time(seconds_from_now: i64) -> String {
    let hour = Duration::from_secs(3600);
    humantime::format_rfc3339_seconds(SystemTime::now() - hour + Duration::from_secs((3600 + seconds_from_now) as u64))
        .to_string()
}

fn secured(content: &str) -> Http {
    post(envelope_with(
        &format!("<w:Security xmlns:w=\"{WSSE}\" xmlns:u=\"{WSU}\" s:mustUnderstand=\"1\">{content}</w:Security>"),
        "<a/>",
    ))
}

fn text(name: &str, password: &str) -> String {
    format!("<w:UsernameToken><w:Username>{name}</w:Username><w:Password>{password}</w:Password></w:UsernameToken>")
}

pub fn digest_of(nonce: &[u8], created: &str, password: &str) -> String {
    BASE64_STANDARD.encode(openssl::sha::sha1(&[nonce, created.as_bytes(), password.as_bytes()].concat()))
}

fn digest(password: &str, nonce: &str, created: &str) -> String {
    let fields = format!(
        "<w:Nonce>{}</w:Nonce><u:Created>{created}</u:Created></w:UsernameToken>",
        BASE64_STANDARD.encode(nonce)
    );
    text("acme", &digest_of(nonce.as_bytes(), created, password))
        .replace("<w:Password>", &format!("<w:Password Type=\"{PROFILE}#PasswordDigest\">"))
        .replace("</w:UsernameToken>", &fields)
}

pub fn with_password(name: &str, password: &str) -> Http {
    secured(&text(name, password))
}

fn stamp(expires_in: i64) -> String {
    format!(
        "<u:Timestamp><u:Created>{}</u:Created><u:Expires>{}</u:Expires></u:Timestamp>",
        time(-90),
        time(expires_in)
    )
}

#[test]
fn the_back_end_sees_plain_soap() {
    let backend = Backend::ok();
    let bus = guarded(&backend, &format!("callers: acme, {TELL}"));
    for content in
        [text("acme", "s3cret-a"), digest("s3cret-a", "n1", &time(0)), stamp(300) + &text("acme", "s3cret-a")]
    {
        assert_eq!(caller(&bus, &backend, secured(&content)), "acme");
        assert_bytes(backend.last().body, envelope_with("", "<a/>"));
    }
}

#[test]
fn what_else_the_header_holds_is_the_back_ends() {
    let backend = Backend::ok();
    let bus = guarded(&backend, "callers: acme");
    bus.send(secured(&(text("acme", "s3cret-a") + &text("legacy", "own")))).expect_status(200);
    assert_bytes(backend.last().body, with_password("legacy", "own").body);
}

#[test]
fn a_wrong_stale_or_incomplete_token_is_refused() {
    let backend = Backend::ok();
    let bus = guarded(&backend, "callers: acme");
    for (content, status, code) in [
        (text("acme", "guess"), 401, "unauthenticated"),
        (text("nobody", "s3cret-a"), 401, "unauthenticated"),
        (text("acme", "").replace("<w:Password></w:Password>", ""), 401, "unauthenticated"),
        (text("acme", "s3cret-a") + &text("acme", "guess"), 401, "unauthenticated"),
        (text("acme", "s3cret-a").repeat(5), 401, "unauthenticated"),
        (digest("guess", "n1", &time(0)), 401, "unauthenticated"),
        (digest("s3cret-a", "n2", &time(-400)), 500, "bad-timestamp"),
        (digest("s3cret-a", "n3", &time(400)), 500, "bad-timestamp"),
        (digest("s3cret-a", "", &time(0)), 500, "security-missing"),
        (digest("s3cret-a", "n4", ""), 500, "security-missing"),
        (stamp(-30) + &text("acme", "s3cret-a"), 500, "bad-timestamp"),
    ] {
        refused(&bus, &backend, secured(&content), status, code);
    }
}

#[test]
fn a_digest_works_once_even_across_a_restart_and_on_another_body() {
    let backend = Backend::ok();
    let (mut bus, request) = (guarded(&backend, "callers: acme"), secured(&digest("s3cret-a", "n1", &time(0))));
    bus.send(request.clone()).expect_status(200);
    bus.restart();
    refused(&bus, &backend, request.clone(), 500, "replayed");
    refused(&bus, &backend, post(request.text().replace("<a/>", "<b/>")), 500, "replayed");
}

#[test]
fn a_digest_works_once_for_all_nodes_of_a_cluster() {
    let (backend, config) = (Backend::ok(), format!("{CALLERS}services: {{s: {{to: BACKEND, callers: acme}}}}"));
    let config = with_store(&postgres::fresh_database(), &config);
    let nodes = [0, 1].map(|_| folder().bus(&backend, &config));
    for nonce in ["n1", "n2", "n3", "n4", "n5"] {
        let mut callers = nodes.each_ref().map(Bus::client);
        let request = secured(&digest("s3cret-a", nonce, &time(0)));
        callers.iter_mut().for_each(|caller| caller.begin(request.clone()));
        let mut faults = callers.map(|mut caller| caller.read().fault_code());
        faults.sort();
        assert_eq!(faults, [None, Some("replayed".to_owned())]);
    }
}

#[test]
fn a_resend_gets_its_reply_with_the_same_digest_or_a_new_one() {
    let backend = Backend::ok();
    let bus = guarded(&backend, "callers: acme, reliability: {dedupe: {}}");
    let created = time(0);
    let request = |nonce, key| secured(&digest("s3cret-a", nonce, &created)).with("Idempotency-Key", key);
    for nonce in ["n1", "n1", "n2"] {
        assert_has(bus.send(request(nonce, "k")).expect_status(200).text(), "<done/>");
    }
    refused(&bus, &backend, request("n1", "another"), 500, "replayed");
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_replay_does_not_run_again_what_was_refused_or_not_sent() {
    let mut backend = Backend::answering(fault("Client", "no funds"));
    let (bus, created) = (guarded(&backend, "callers: acme, reliability: {dedupe: {}}"), time(0));
    let request = |nonce, key| secured(&digest("s3cret-a", nonce, &created)).with("Idempotency-Key", key);
    for _ in 0..2 {
        assert_has(bus.send(request("n1", "a")).expect_status(500).text(), "no funds");
    }
    assert_eq!(backend.count(), 1);

    backend.stop();
    bus.send(request("n2", "b")).expect_fault(503, "destination-unreachable");
    backend.resume();
    backend.answer(Http::ok(envelope("<done/>")));
    refused(&bus, &backend, request("n2", "b"), 500, "replayed");
    bus.send(request("n3", "a")).expect_status(200);
    bus.send(request("n4", "b")).expect_status(200);
}

#[test]
fn a_caller_who_sends_a_timestamp_gets_one_back() {
    let backend = Backend::ok();
    let bus = guarded(&backend, "callers: acme");
    let reply = |content: String| bus.send(secured(&(content + &text("acme", "s3cret-a")))).expect_status(200).text();
    assert_lacks(reply(String::new()), "Timestamp");
    let stamped = reply(stamp(300));
    ["<wsse:Security", "<wsu:Expires>", "<done/>"].iter().for_each(|part| assert_has(&stamped, part));
    assert_lacks(stamped, "mustUnderstand");

    let own = secured(&stamp(300)).body;
    backend.answer(Http::ok(&own));
    assert_bytes(reply(stamp(300)), own);
}

#[test]
fn a_token_that_is_decrypted_after_the_caller_is_known_goes_no_further() {
    let backend = Backend::ok();
    let bus = pki::keys().bus(
        &backend,
        &format!(
            "{CALLERS}services:\n  s: {{to: {{url: 'service:outer', on_send: {{encrypt: {{certificate: server.crt}}}}}}}}\n  \
             outer: {{callers: acme, to: 'service:inner'}}\n  \
             inner: {{callers: acme, on_receive: {{decrypt: {{key: server.pem}}}}, to: BACKEND}}"
        ),
    );
    bus.send(acme(with_password("acme", "s3cret-a"))).expect_status(200);
    assert_lacks(backend.last().text(), "s3cret");
}
