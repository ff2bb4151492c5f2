//! Masks in the views of stored messages, and what becomes of them in a correction.

use crate::harness::*;

pub fn refusing() -> Backend {
    Backend::answering(fault("Client", &format!("card {CARD} is blocked")))
}

fn queued(backend: &Backend, keys: &str) -> Bus {
    observed(backend, &format!("{{mask: //card, services: {{s: {{to: BACKEND, history: 1h, {keys}}}}}}}"))
}

/// Every view of the stored messages, and the history.
pub fn views(bus: &Bus) -> String {
    let commands = ["summary", "summary --json", "list --json", "export --state dead,delivered,pending"];
    let api = ["/api/queue/summary", "/api/queue/messages?contents=true", "/api/history?contents=true"];
    commands.map(|words| bus.queue(words)).concat() + &api.map(|path| bus.ask_api(Http::get(path)).text()).concat()
}

#[track_caller]
pub fn retry(bus: &Bus, body: &str) -> Http {
    bus.ask_api(Http::post("/api/queue/retry?state=dead", body))
}

#[test]
fn a_renamed_field_is_masked_in_every_view_after_a_restart_and_comes_back_in_a_correction() {
    let backend = refusing();
    let mut bus = queued(&backend, "request: {xslt: rename.xsl}, reliability: {ASYNC, order: {key: //pan}}");
    bus.accept(payment(1).with("Idempotency-Key", "A"));
    bus.wait_until(1, "dead");
    bus.kept(2);
    bus.restart();
    let shown = views(&bus) + &bus.queue("show A");
    assert_lacks(&shown, CARD);
    for masked in ["<pan>********</pan>", "card ******** is blocked", "masked-"] {
        assert_has(&shown, masked);
    }
    for guess in ["--reason 41112222", &format!("--key {CARD}")] {
        assert_eq!(bus.column(&format!("list {guess}"), "id").len(), 0);
    }

    retry(&bus, &bus.queue("show A --body").replace("<n>1<", "<n>2<")).expect_status(200);
    let corrected = backend.wait_for(2).remove(1);
    assert_eq!((number(&corrected), corrected.element("pan").unwrap()), (2, CARD.into()));
    bus.kept(3);
    assert_lacks(views(&bus), CARD);
}

#[test]
fn a_mask_keeps_its_own_value_when_lines_are_removed_or_moved() {
    let backend = refusing();
    let bus = queued(&backend, "reliability: {ASYNC}");
    let line = |card: &str| format!("<line><card>{card}</card></line>");
    bus.accept(
        call(&format!("<pay>{}</pay>", ["first &amp; card", "second card", "third card"].map(line).concat()))
            .with("Idempotency-Key", "A"),
    );
    bus.wait_until(1, "dead");
    let masks = texts(&bus.queue("show A --body"), "card");
    let corrected = [&masks[2], "a new card", &masks[0]].map(line).concat();
    retry(&bus, &envelope(&format!("<pay>{corrected}</pay>"))).expect_status(200);
    assert_eq!(texts(&backend.wait_for(2)[1].text(), "card"), ["third card", "a new card", "first &amp; card"]);
}

#[test]
fn a_mask_that_was_changed_or_moved_to_another_field_is_refused_and_never_sent() {
    let backend = refusing();
    let bus = queued(&backend, "reliability: {ASYNC}");
    bus.accept(payment(1));
    bus.wait_until(1, "dead");
    for content in
        ["<card>********9</card>", "<note>********</note>", "<card a='********'>1</card>", "<card>********[2]</card>"]
    {
        assert_has(
            retry(&bus, &envelope(&format!("<pay>{content}</pay>"))).expect_status(400).text(),
            "line 1 holds a mask",
        );
    }
    assert_eq!((backend.count(), bus.depth("dead")), (1, 1));
}

#[test]
fn a_text_that_is_masked_in_part_or_has_stars_of_its_own_comes_back_whole() {
    let backend = refusing();
    let bus = queued(&backend, "reliability: {ASYNC}");
    let request = call(&format!("<pay note='for {CARD}'><card>{CARD}</card><old>********1234</old><n>1</n></pay>"));
    bus.accept(request.clone().with("Idempotency-Key", "A"));
    bus.wait_until(1, "dead");
    let shown = bus.queue("show A --body");
    assert_has(&shown, "note='for ********'");
    retry(&bus, &shown).expect_status(200);
    assert_eq!(backend.wait_for(2)[1].text(), request.text());
}

#[test]
fn a_reply_that_outlives_its_request_quotes_nothing_masked() {
    let backend = refusing();
    let bus = queued(&backend, "request: {xslt: rename.xsl}, reliability: {queue: {}}");
    assert_has(bus.send(payment(1)).text(), CARD);
    bus.drain();
    bus.kept(2);
    let shown = views(&bus);
    assert_lacks(&shown, CARD);
    assert_has(bus.queue("export --state delivered"), "card ******** is blocked");
}

#[test]
fn a_field_of_a_reply_stays_masked_when_it_is_renamed_before_it_is_stored_or_called_back() {
    let backend = Backend::start(|request| match request.target() {
        "/back" => fault("Client", "no"),
        _ => Http::ok(envelope(&format!("<done><card>{CARD}</card></done>"))),
    });
    for (own, service) in [("on_receive: {xslt: rename.xsl}", ""), ("", "response: {xslt: rename.xsl},")] {
        let keys = format!("{service} history: 1h, reliability: {{queue: {{callbacks: BACKEND/back}}}}");
        let bus =
            observed(&backend, &format!("{{mask: //card, services: {{s: {{to: {{url: BACKEND, {own}}}, {keys}}}}}}}"));
        assert_eq!(bus.send(item(1)).element("pan").unwrap(), CARD);
        let reply_to = wsa("ReplyTo", &format!("<a:Address>{}/back</a:Address>", backend.url()));
        bus.accept(post(envelope_with(&(wsa("MessageID", "urn:m") + &reply_to), "<op/>")));
        bus.wait_until(1, "dead");
        bus.kept(5);
        let shown = views(&bus);
        assert_lacks(&shown, CARD);
        assert_has(bus.queue("export"), "<pan>********</pan>");
    }
}

#[test]
fn a_stored_failure_that_quotes_a_field_of_the_reply_is_masked_for_operators_alone() {
    let backend = Backend::answering(Http::ok(envelope(&format!("<done><card>{CARD}</card></done>"))));
    let refuse = "<xsl:template match='card'><xsl:message terminate='yes'>no <xsl:value-of select='.'/></xsl:message></xsl:template>";
    let service = "{to: {url: BACKEND, on_receive: {xslt: no.xsl}}, history: 1h, reliability: {queue: {}}}";
    let bus = folder()
        .file("no.xsl", stylesheet(refuse))
        .start(expand(&backend, &format!("{{mask: //card, services: {{s: {service}}}}}")));
    assert_has(bus.send(item(1)).text(), CARD);
    bus.kept(2);
    assert_lacks(views(&bus) + &bus.queue("export"), CARD);
    assert_has(bus.queue("export"), "no ********");
}

#[test]
fn without_any_mask_a_password_is_followed_when_it_is_renamed_quoted_or_an_order_key() {
    let backend = Backend::answering(fault("Client", "hush-word is too weak"));
    let rename = stylesheet(&RENAME.replace("'card'", "'newPassWord'"));
    let request = call(&format!("<op><a>{}</a><newPassWord>hush-word</newPassWord></op>", "x".repeat(4000)));
    for keys in [
        "request: {xslt: rename.xsl}, reliability: {ASYNC}",
        "reliability: {queue: {}}",
        "reliability: {ASYNC, order: {key: //newPassWord}}",
    ] {
        let config = expand(&backend, &format!("services: {{s: {{to: BACKEND, {keys}}}}}"));
        let bus = folder().file("rename.xsl", &rename).start(config);
        bus.send(request.clone());
        let export = || bus.queue("export --state dead,delivered");
        eventually("it has ended", || export().contains("******** is too weak"));
        assert_lacks(export() + &bus.queue("summary"), "hush");
    }
}

#[test]
fn a_value_that_a_stylesheet_removes_is_not_stored_for_the_sake_of_its_mask() {
    let backend = Backend::down();
    let config = expand(
        &backend,
        "{mask: //card, services: {s: {request: {xslt: drop.xsl}, to: BACKEND, reliability: {ASYNC}}}}",
    );
    let bus = folder().file("drop.xsl", stylesheet("<xsl:template match='card'/>")).start(config);
    bus.accept(payment(31_415_926));
    let stored = bus.stored();
    assert!(stored.contains("31415926") && !stored.contains(CARD));
}

#[test]
fn a_held_message_and_its_attachment_are_masked_and_reach_their_consumer_whole() {
    let services = "services: {s: {request: {xslt: rename.xsl}, to: 'queue:q'}, m: {serves: 'queue:q'}}";
    let backend = Backend::ok();
    let bus = observed(&backend, &format!("mask: //card\n{services}"));
    let text = payment(1).text().replace("<n>1</n>", &include("scan"));
    bus.accept(post(package(&text, &[("scan", b"a scan")])).with("Content-Type", MTOM));
    let request = &serde_json::from_str::<Value>(&bus.queue("export")).unwrap()["request"];
    assert_has(request["body"].as_str().unwrap(), "<pan>********</pan>");
    assert_eq!(request["attachments"], serde_json::json!([{ "id": "scan", "bytes": 6 }]));
    assert_has(bus.post("/m", envelope("<receive xmlns='urn:wsmb:messaging'/>")).text(), CARD);
}
