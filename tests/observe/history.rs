//! Keeping and finding messages.

use crate::harness::*;
use crate::postgres::Server;

fn config(history: &str) -> String {
    format!("services: {{s: {{to: BACKEND, history: {history}}}, other: {{to: BACKEND}}}}")
}

fn named(number: u32) -> Http {
    item(number).with("Idempotency-Key", format!("M{number}"))
}

#[test]
fn each_filter_narrows_the_search_and_the_history_outlasts_a_stop() {
    let backend = Backend::failing(2, || fault("Client", "Out of Stock &amp; more").into());
    let mut bus = observed(&backend, &config("1h"));
    bus.send(named(1));
    bus.post("/other", item(9).body);
    bus.send(named(2));
    let between = bus.kept(2)[0]["at"].as_str().unwrap().to_owned();
    bus.send(payment(3).with("Idempotency-Key", "M3#1"));
    assert!(bus.terminate().success());
    bus.restart();
    for (filter, ids) in [
        (("service", "s"), &["M3#1", "M2", "M1"][..]),
        (("id", "M1"), &["M1"]),
        (("id", "M3"), &["M3#1"]),
        (("id", "M"), &[]),
        (("id", "\0"), &[]),
        (("operation", "pay"), &["M3#1"]),
        (("outcome", "fault,failed"), &["M2"]),
        (("caller", "alice"), &[]),
        (("since", &between), &["M3#1", "M2"]),
        (("until", &between), &["M2", "M1"]),
        (("until", "1h"), &[]),
        (("text", "of stock & MORE"), &["M2"]),
        (("when", "//done/n < 3"), &["M1"]),
    ] {
        assert_eq!(each(&bus.history(&[filter]), "id"), ids, "{filter:?}");
    }
    let page = bus.try_history(&[("limit", "2")]).json();
    assert_eq!(each(&bus.history(&[("before", &page["before"].to_string())]), "id"), ["M1"]);
    let whole = bus.ask_api(Http::get(&format!("/api/history/{}", page["passages"][1]["ref"]))).json();
    assert_eq!(body_at(&whole, "arrival"), named(2).text());
    bus.ask_api(Http::get("/api/history/99999")).expect_status(404);
}

#[test]
fn messages_are_found_by_their_caller() {
    let callers = "callers: {alice: {password: secret-one}, bob: {password: secret-two}}";
    let backend = Backend::ok();
    let bus = observed(&backend, &format!("{callers}\nservices: {{s: {{to: BACKEND, callers: known, history: 1h}}}}"));
    bus.send(named(1).with("Authorization", "Basic YWxpY2U6c2VjcmV0LW9uZQ==")).expect_status(200);
    bus.send(named(2).with("Authorization", "Basic Ym9iOnNlY3JldC10d28=")).expect_status(200);
    bus.kept(2);
    assert_eq!(each(&bus.history(&[("caller", "alice")]), "id"), ["M1"]);
}

#[test]
fn the_oldest_go_once_the_history_is_too_large() {
    let backend = Backend::done();
    let bus = observed(&backend, &config("{size: 20KiB}"));
    (1..=60).for_each(|number| drop(bus.send(named(number))));
    eventually("the last is kept", || bus.history(&[("id", "M60")]).len() == 1);
    let kept = bus.history(&[("contents", "true")]);
    let bytes: usize = kept.iter().map(|passage| passage.to_string().len()).sum();
    assert!((12_000..=20_480).contains(&bytes), "{bytes}");
    assert_eq!(each(&kept, "id"), Vec::from_iter((61 - kept.len()..=60).rev().map(|number| format!("M{number}"))));
}

#[test]
fn what_is_too_old_goes_even_when_its_service_keeps_no_history_any_more() {
    let backend = Backend::done();
    let mut bus = observed(&backend, &config("1h"));
    bus.send(named(1));
    bus.kept(1);
    bus.reconfigure(&backend, &config("1ms"));
    bus.kept(0);
    bus.reconfigure(&backend, &config("100ms"));
    bus.send(named(2));
    assert!(bus.terminate().success());
    std::thread::sleep(std::time::Duration::from_millis(100));
    bus.folder.write("wsmb.yaml", expand(&backend, &config("1h").replace(", history: 1h", "")));
    bus.restart();
    eventually("nothing is left", || bus.try_history(&[]).status() == 409);
}

#[test]
fn a_new_mask_also_holds_for_what_is_kept_already() {
    let backend = Backend::answering(fault("Client", &format!("no {CARD}")));
    let mut bus = observed(&backend, &config("1h"));
    bus.send(payment(1));
    assert_has(bus.kept(1)[0].to_string(), CARD);
    bus.reconfigure(&backend, &format!("mask: //card\n{}", config("1h")));
    assert_lacks(bus.kept(1)[0].to_string(), CARD);
    assert_eq!(bus.history(&[("text", CARD)]).len(), 0);
}

#[test]
fn traffic_goes_on_while_the_store_is_away_and_the_loss_is_counted() {
    let server = Server::new();
    let backend = Backend::done();
    let bus = observed(&backend, &format!("store: '{}'\n{}", server.fresh_database(), config("1h")));
    server.stop();
    (1..=5).for_each(|number| drop(bus.send(named(number)).expect_status(200)));
    eventually("they are counted", || bus.metric("wsmb_history_skipped_total", &[("service", "s")]) == 5.0);
    bus.try_history(&[]).expect_status(503);
    server.start();
    bus.send(named(6));
    eventually("the history goes on", || bus.try_history(&[]).text().contains("M6"));
}

#[test]
fn the_command_lists_and_shows_and_explains_a_slip() {
    let backend = Backend::done();
    let bus = observed(&backend, &config("1h"));
    (1..=3).for_each(|number| drop(bus.send(named(number))));
    let reference = format!("@{}", bus.kept(3)[0]["ref"]);
    let run = |words: &str| bus.commands().run(&Vec::from_iter(["history"].into_iter().chain(words.split(' '))));
    let list = run("--since 1h -n 2");
    assert_has(&list.stderr, "the newest 2");
    assert_eq!(Vec::from_iter(list.success().lines().map(|line| line.rsplit(' ').next().unwrap())), ["ID", "M2", "M3"]);
    assert_has(run("M2").success(), "<done><n>2</n></done>");
    assert_has(run(&reference).success(), "<done><n>3</n></done>");
    assert_eq!(serde_json::from_str::<Value>(&run("--when //n=1 --json").success()).unwrap()[0]["id"], "M1");
    for (words, error) in [
        ("--outcome fualt", "did you mean `fault`"),
        ("--since yesterday", "`since` is an age"),
        ("--service othr", "unknown service"),
        ("--service other", "give a service the key `history`"),
    ] {
        assert_has(run(words).failure(), error);
    }
}
