//! What is stored for a caller is that caller's alone, and holds none of its credentials.

use crate::username_tokens::with_password;
use crate::*;

const QUEUED: &str = "callers: known, reliability: {queue: {wait: 0s, backoff: 20ms}}";

/// The path and the query of a reply's Location.
pub fn path_of(accepted: &Http) -> String {
    format!("/{}", accepted.header("Location").unwrap().splitn(4, '/').last().unwrap())
}

#[test]
fn a_poll_is_answered_only_to_the_caller_whose_request_it_is() {
    let backend = Backend::ok();
    let bus = guarded(&backend, QUEUED);
    let location = path_of(&bus.send(acme(call("<a/>"))).expect_status(202));
    eventually("the reply is there", || bus.send(acme(Http::get(&location))).status() == 200);
    assert!(bus.get(&location).expect_fault(401, "unauthenticated").header("WWW-Authenticate").is_some());
    bus.send(beta(Http::get(&location))).expect_fault(404, "not-found");
    bus.send(basic(Http::get(&location), "acme:guess")).expect_fault(401, "unauthenticated");
    bus.send(Http::get(&location).with("X-Api-Key", "key-of-acme")).expect_status(200);
    bus.post(&location, with_password("acme", "s3cret-a").body).expect_status(200);
    bus.post(&location, with_password("beta", "s3cret-b").body).expect_fault(404, "not-found");
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_caller_who_has_lost_its_right_can_no_longer_poll() {
    let backend = Backend::ok();
    let mut bus = guarded(&backend, QUEUED);
    let location = path_of(&bus.send(acme(call("<a/>"))).expect_status(202));
    bus.folder.write("wsmb.yaml", bus.folder.read("wsmb.yaml").replace("callers: known", "callers: beta"));
    bus.restart();
    bus.send(acme(Http::get(&location))).expect_fault(403, "forbidden");
}

#[test]
fn a_back_ends_own_ticket_parameter_is_no_poll() {
    let backend = Backend::ok();
    guarded(&backend, "").post("/s?ticket=ST-1", envelope("<a/>")).expect_status(200);
    assert_eq!(backend.last().target(), "/?ticket=ST-1");
}

#[test]
fn callers_do_not_share_dedupe_keys_and_one_keeps_its_key_however_it_proves_itself() {
    let backend = Backend::ok();
    let bus = guarded(&backend, "callers: known, reliability: {dedupe: {}}");
    let request = || call("<a/>").with("Idempotency-Key", "k");
    for request in [acme(request()), request().with("X-Api-Key", "key-of-acme"), beta(request())] {
        bus.send(request).expect_status(200);
    }
    assert_eq!(backend.count(), 2);
}

#[test]
fn no_credential_of_a_caller_or_for_a_destination_is_in_the_store() {
    let mut backend = Backend::down();
    let credentials =
        "{basic: {username: bus, password: s3cret-c}, username_token: {username: bus, password: s3cret-d}}";
    let config = format!("{CALLERS}services: {{s: {{to: {{url: BACKEND, credentials: {credentials}}}, {QUEUED}}}}}");
    let mut bus = folder().bus(&backend, &config);
    for request in
        [acme(call("<kept/>")), with_password("beta", "s3cret-b"), call("<a/>").with("X-Api-Key", "key-of-acme")]
    {
        bus.send(request).expect_status(202);
    }
    eventually("each has been tried", || bus.metric("wsmb_queue_attempts_total", &[]) >= 3.0);
    assert!(bus.terminate().success());
    let stored = bus.stored();
    assert!(
        stored.contains("<kept/>") && !["s3cret", "key-of-acme", "Basic "].iter().any(|secret| stored.contains(secret))
    );
    backend.resume();
    bus.restart();
    assert_has(backend.wait_for(3)[2].text(), "s3cret-d");
}

fn messaging(path: &str, operation: &str, fields: &str) -> Http {
    Http::post(path, envelope(&format!("<{operation} xmlns=\"urn:wsmb:messaging\">{fields}</{operation}>")))
}

#[test]
fn a_held_queue_and_a_subscription_answer_only_to_callers_who_are_entitled() {
    let bus = Bus::start(format!(
        "{CALLERS}topics: {{news: {{subscribers: {{audit: {{callers: beta}}}}}}}}\nservices:\n  \
         jobs: {{serves: 'queue:jobs', callers: beta, operations: {{send: {{callers: acme}}}}}}\n  \
         news: {{serves: 'topic:news', callers: known}}"
    ));
    let send = |path| acme(messaging(path, "send", "<content><job xmlns=\"\"/></content>"));
    bus.send(send("/jobs")).expect_status(200);
    for operation in ["read", "receive"] {
        bus.send(messaging("/jobs", operation, "")).expect_fault(401, "unauthenticated");
        bus.send(acme(messaging("/jobs", operation, ""))).expect_fault(403, "forbidden");
        assert_has(bus.send(beta(messaging("/jobs", operation, ""))).text(), "<job");
    }

    let token = bus.send(acme(messaging("/news", "subscribe", ""))).element("m:subscription").unwrap();
    bus.send(send("/news")).expect_status(200);
    for (name, owner, other) in [(&*token, acme as fn(Http) -> Http, beta as fn(Http) -> Http), ("audit", beta, acme)] {
        let request = |operation| messaging("/news", operation, &format!("<subscription>{name}</subscription>"));
        for operation in ["receive", "read", "renew", "unsubscribe"] {
            bus.send(other(request(operation))).expect_fault(500, "unknown-subscription");
        }
        assert_has(bus.send(owner(request("receive"))).text(), "<job");
    }
}
