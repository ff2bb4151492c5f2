//! TLS, callers, credentials toward destinations and rate limits, in the real binary.

mod callers;
mod certificates;
mod credentials;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod jwt;
mod listeners;
mod pki;
mod rate_limits;
mod stored;
#[path = "../bus/support/mod.rs"]
mod support;
mod tls_destinations;
mod username_tokens;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fixtures::*;
use support::*;

const CALLERS: &str = "callers: {acme: {password: s3cret-a, api_key: key-of-acme}, beta: {password: s3cret-b}}\n";
/// Passes `$caller` on to the back end.
const TELL: &str = "request: {set: {header: X-Caller, value: $caller}}";

/// A service at `/s` with these further keys, and the callers `acme` and `beta`.
#[track_caller]
fn guarded(backend: &Backend, keys: &str) -> Bus {
    folder().bus(backend, &format!("{CALLERS}log: {{level: debug}}\nservices: {{s: {{to: BACKEND, {keys}}}}}"))
}

fn basic(request: Http, pair: impl AsRef<[u8]>) -> Http {
    request.with("Authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)))
}

fn acme(request: Http) -> Http {
    basic(request, "acme:s3cret-a")
}

fn beta(request: Http) -> Http {
    basic(request, "beta:s3cret-b")
}

/// Whom the back end is told that a request which passes is from.
#[track_caller]
fn caller(bus: &Bus, backend: &Backend, request: Http) -> String {
    bus.send(request).expect_status(200);
    backend.last().header("X-Caller").unwrap().to_owned()
}

/// The fault for a request that must not reach the back end.
#[track_caller]
fn refused(bus: &Bus, backend: &Backend, request: Http, status: u16, code: &str) -> Http {
    let before = backend.count();
    let fault = bus.send(request).expect_fault(status, code).expect_sent("no");
    assert_eq!(backend.count(), before, "the back end was called");
    fault
}

/// What `wsmb check` says about a configuration with a mistake.
#[track_caller]
fn mistake(folder: Folder, config: &str) -> String {
    folder.file("wsmb.yaml", config).run(&["check"]).failure()
}

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["username_tokens::", "stored::"], &[]);
}
