//! Forwarded credentials reach the back end, and nobody else.

use crate::harness::*;

const SECRETS: [&str; 3] = ["hush-header", "hush-cookie", "hush-token"];

fn secret() -> Http {
    let token = "<UsernameToken><Username>alice</Username><Password>hush-token</Password></UsernameToken>";
    post(envelope_with(&format!("<Security xmlns='urn:wsse'>{token}</Security>"), "<op><n>1</n></op>"))
        .with("Authorization", "Bearer hush-header")
        .with("Cookie", "session=hush-cookie")
        .with("Idempotency-Key", "A")
}

fn store_has_a_secret(bus: &Bus) -> bool {
    let stored = bus.stored();
    SECRETS.iter().any(|secret| stored.contains(secret))
}

#[test]
fn credentials_are_masked_in_every_view_and_come_back_in_a_corrected_message() {
    let backend = Backend::failing(1, || fault("Client", "no").with("Set-Cookie", "session=hush-cookie").into());
    let bus = reliable(&backend, "ASYNC");
    bus.outcome(&bus.accept(secret()));
    let commands = ["summary", "list", "list --json", "show A", "show A --json", "show A --body", "export"];
    for view in commands.map(|command| bus.queue(command)).into_iter().chain([bus.metrics(), bus.log()]) {
        SECRETS.iter().for_each(|secret| assert_lacks(&view, secret));
    }
    bus.folder.write("fix.xml", bus.queue("show A --body").replace("<n>1<", "<n>2<"));
    bus.queue("retry A --body fix.xml");
    let corrected = backend.wait_for(2).remove(1);
    assert_eq!(number(&corrected), 2);
    SECRETS.iter().for_each(|secret| assert_has(String::from_utf8_lossy(&corrected.raw), secret));
}

#[test]
fn credentials_are_gone_from_the_data_folder_after_delivery() {
    for reliability in ["dedupe: {}", "dedupe: {}, queue: {}"] {
        let gate = Gate::default();
        let backend = gate.backend();
        let bus = reliable(&backend, reliability);
        let mut client = bus.client();
        client.begin(secret());
        backend.wait_for(1);
        eventually("the credentials are stored", || store_has_a_secret(&bus));
        gate.open();
        client.read().expect_status(200);
        eventually("the credentials are erased", || !store_has_a_secret(&bus));
    }
}

#[test]
fn authentication_of_a_connection_is_refused() {
    let backend = Backend::done();
    for reliability in ["dedupe: {key: //k}", "ASYNC"] {
        let bus = reliable(&backend, reliability);
        for scheme in ["NTLM", "Negotiate"] {
            bus.send(item(1).with("Authorization", format!("{scheme} abc"))).expect_fault(500, "connection-auth");
        }
    }
    assert_eq!(backend.count(), 0);
}

#[test]
fn the_queue_api_needs_the_token() {
    let backend = Backend::down();
    let bus = reliable(&backend, "ASYNC");
    bus.accept(item(1));
    for request in [Http::get("/api/queue/messages"), Http::request("POST", "/api/queue/drop?state=pending")] {
        bus.ask_admin(request.clone()).expect_status(401);
        bus.ask_admin(request.with("Authorization", "Bearer wrong")).expect_status(401);
    }
    let elsewhere = Folder::new().env("WSMB_ADMIN", bus.admin);
    assert_has(elsewhere.run(&["queue", "list"]).failure(), "no admin token");
    assert_has(elsewhere.clone().env("WSMB_TOKEN", "wrong").run(&["queue", "list"]).failure(), "refuses the token");
    assert_has(elsewhere.env("WSMB_TOKEN", bus.token()).run(&["queue", "list"]).success(), "REF");
}
