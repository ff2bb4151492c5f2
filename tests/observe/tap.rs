//! Watching messages.

use crate::harness::*;

const PLAIN: &str = "services: {s: {to: BACKEND}, other: {to: BACKEND}}";

#[test]
fn a_passage_shows_the_message_at_each_step_and_attempt() {
    let backend = Backend::done();
    let config =
        "services: {s: {request: [{xslt: rename.xsl}, {filter: //n}], to: BACKEND, response: {xslt: copy.xsl}}}";
    let bus = observed(&backend, config);
    let tap = bus.tap(&[]);
    bus.send(payment(7).with("Idempotency-Key", "A")).expect_status(200);
    let passage = tap.next();
    assert_eq!(
        ["id", "kind", "service", "operation", "outcome"].map(|key| &passage[key]),
        ["A", "request", "s", "pay", "success"]
    );
    assert_eq!(each(stops(&passage), "point"), ["arrival", "step", "step", "send", "receive", "step", "reply"]);
    assert_eq!(each(&stops(&passage)[1..3], "label"), ["s request: xslt", "s request: filter"]);
    assert_eq!(body_at(&passage, "arrival"), payment(7).text());
    assert_eq!(body_at(&passage, "send"), backend.last().text());
    assert_eq!(stops(&passage)[2]["unchanged"], true);
    assert_has(body_at(&passage, "reply"), "<done><n>7</n></done>");
}

#[test]
fn a_failure_shows_where_it_happened_and_the_fault_that_the_caller_got() {
    let backend = Backend::down();
    let bus = observed(&backend, "{limits: {message: 1KiB}, services: {s: {to: BACKEND}}}");
    let tap = bus.tap(&[]);
    let fault = bus.send(item(1));
    let passage = tap.next();
    assert_eq!(each(stops(&passage), "point"), ["arrival", "send", "failure", "reply"]);
    assert_eq!((&passage["outcome"], &passage["code"]), (&"failed".into(), &fault.fault_code().into()));
    assert_eq!(body_at(&passage, "reply"), fault.text());
    bus.send(call(&"x".repeat(2000))).expect_status(413);
    assert_eq!(each(stops(&tap.next()), "point"), ["failure", "reply"]);
}

#[test]
fn each_attempt_from_a_queue_is_a_passage_with_the_requests_id() {
    let backend = Backend::answering(Http::reply(503));
    let bus =
        observed(&backend, "services: {s: {to: BACKEND, reliability: {queue: {wait: 0s, SOON, max_attempts: 2}}}}");
    let tap = bus.tap(&[("service", "s")]);
    bus.accept(item(1).with("Idempotency-Key", "A"));
    let mut passages = tap.take(3);
    passages.sort_by_key(|passage| passage["kind"] == "queued");
    assert_eq!(each(&passages, "outcome"), ["accepted", "error", "error"]);
    assert_eq!(each(&passages, "id"), ["A"; 3]);
    assert_eq!(each(stops(&passages[2]), "point"), ["arrival", "send", "receive"]);
}

#[test]
fn filters_choose_by_service_operation_and_xpath_on_any_stop() {
    let backend = Backend::done();
    let bus = observed(&backend, PLAIN);
    let filters = [
        ("service", "other"),
        ("operation", "pay"),
        ("when", "//done/n = 3"),
        ("when", "header('X-A') = 'b' and $service = 's'"),
    ];
    let taps = filters.map(|filter| bus.tap(&[filter]));
    let requests = [Http::post("/other", item(1).body), payment(2), item(3), item(4).with("X-A", "b")];
    for round in ["first", "second"] {
        for (number, request) in requests.iter().enumerate() {
            bus.send(request.clone().with("Idempotency-Key", format!("{round} {number}")));
        }
    }
    for (number, tap) in taps.iter().enumerate() {
        assert_eq!(each(&tap.take(2), "id"), [format!("first {number}"), format!("second {number}")]);
    }
}

#[test]
fn a_slip_in_a_filter_is_an_error() {
    let backend = Backend::ok();
    let bus = observed(&backend, PLAIN);
    for (filter, words) in [
        (("service", "othr"), "did you mean `other`"),
        (("when", "//x:a"), "the prefix `x`"),
        (("when", "//a["), "bad XPath"),
        (("when", "$card = 1"), "no `$card`"),
        (("servce", "s"), "unknown field"),
    ] {
        assert_has(bus.try_tap(&[filter]).expect_status(400).text(), words);
    }
}

#[test]
fn taps_need_the_token_are_limited_in_number_and_can_be_closed() {
    let backend = Backend::ok();
    let bus = observed(&backend, PLAIN);
    let taps: Vec<_> = (0..16).map(|_| bus.tap(&[])).collect();
    for request in [Http::request("POST", "/api/tap"), Http::get(&taps[0].1), Http::get("/api/history")] {
        bus.ask_admin(request).expect_status(401);
    }
    bus.try_tap(&[]).expect_status(429);
    bus.ask_api(Http::request("DELETE", &taps[0].1)).expect_status(200);
    bus.ask_api(Http::get(&taps[0].1)).expect_status(404);
    bus.tap(&[]);
}

#[test]
fn a_watcher_who_does_not_read_loses_the_oldest_and_is_told_how_many() {
    let backend = Backend::ok();
    let bus = observed(&backend, "{limits: {in_flight: 16MiB}, services: {s: {to: BACKEND}}}");
    let (tap, mut client, filler) = (bus.tap(&[]), bus.client(), "x".repeat(900_000));
    // Together they are far more than the bus may have in flight, so the tap can hold none of that.
    for number in 0..50 {
        client.send(call(&format!("<op>{filler}</op>")).with("Idempotency-Key", number)).expect_status(200);
    }
    let first = tap.poll("10s");
    let skipped = first["skipped"].as_u64().unwrap();
    assert!((10..20).contains(&skipped), "{skipped}");
    assert_eq!(first["passages"][0]["id"], skipped.to_string());
    assert_eq!(tap.poll("10s")["skipped"], 0);
}

#[test]
fn a_large_body_and_the_stops_of_a_large_batch_are_left_out_with_a_word() {
    let backend = Backend::ok();
    let bus =
        observed(&backend, "services: {s: {request: {split: //n}, parallel: 8, to: BACKEND}, big: {to: BACKEND}}");
    let tap = bus.tap(&[]);
    bus.post("/big", envelope(&format!("<op>{}</op>", "x".repeat(2 << 20)))).expect_status(200);
    let passage = tap.next();
    assert_has(stops(&passage)[0]["message"]["note"].as_str().unwrap(), "larger than 1 MiB");
    assert_has(body_at(&passage, "reply"), "<done/>");
    bus.send(batch("B", &Vec::from_iter(1..=100))).expect_status(200);
    let passage = tap.next();
    assert_eq!((stops(&passage).len(), &passage["omitted"]), (201, &101.into()));
    assert_eq!((&stops(&passage)[2]["part"], &stops(&passage)[200]["point"]), (&[2, 100].into(), &"reply".into()));
}

#[test]
fn the_command_prints_passages_and_lets_no_message_drive_the_terminal() {
    let backend = Backend::done();
    let bus = observed(&backend, PLAIN);
    let watch = |words: &[&str]| {
        let process = bus.commands().spawn(&[&["tap", "-n", "1", "--when", "//n = 2"], words].concat());
        eventually("it is watching", || process.stderr().contains("Watching"));
        process
    };
    let mut processes = [watch(&[]), watch(&["--brief"]), watch(&["--json"])];
    bus.send(item(1));
    bus.send(keyed("\u{9b}2J", 2).with("Idempotency-Key", "A"));
    processes.iter_mut().for_each(|process| assert!(process.wait().success()));
    let [whole, brief, json] = processes.map(|process| process.stdout());
    for part in ["s op  success", "arrived at s", "<k>\\u{9b}2J</k>", "received from", "status 200"] {
        assert_has(&whole, part);
    }
    assert!(brief.lines().count() == 1 && brief.ends_with("id A\n"), "{brief}");
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["id"], "A");
    assert_has(bus.commands().run(&["tap", "--service", "x"]).failure(), "unknown service `x`");
}
