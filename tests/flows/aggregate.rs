use serde_json::Value;

use crate::harness::*;

fn collecting(backend: &Backend, options: &str, keys: &str) -> Bus {
    let step = format!("{{aggregate: {{key: //k, to: {{url: BACKEND, STEADY}}, {options}}}}}");
    start(backend, &format!("{{mask: //card, services: {{s: {{request: [{step}], {keys}}}}}}}"))
}

fn groups(backend: &Backend, count: usize) -> Vec<String> {
    let mut groups: Vec<_> = backend.wait_for(count).iter().map(|whole| texts(&whole.text(), "n").join(" ")).collect();
    groups.sort();
    groups
}

fn waiting(bus: &Bus) -> Vec<Value> {
    serde_json::from_str(&bus.command(&["aggregates", "--json"])).unwrap()
}

#[test]
fn pieces_are_joined_by_key_in_order_of_arrival() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: 2, timeout: 1h, merge: //n", "");
    for (key, number) in [("a", 2), ("b", 3), ("a", 1), ("a", 9), ("b", 4)] {
        bus.accept(keyed(key, number));
    }
    assert_eq!(groups(&backend, 2), ["2 1", "3 4"]);
    assert!(backend.requests().iter().any(|whole| whole.text() == envelope("<op><k>a</k><n>2</n><n>1</n></op>")));
    let [left] = &waiting(&bus)[..] else { panic!("one is left") };
    assert_eq!((left["key"].as_str(), left["pieces"].as_i64(), left["wanted"].as_i64()), (Some("a"), Some(1), Some(2)));
    assert_has(bus.command(&["aggregates"]), "collecting");
    assert_eq!(bus.metric("wsmb_aggregates_waiting", &[("service", "s")]), 1.0);
}

#[test]
fn a_condition_ends_an_aggregate_which_has_an_id_of_its_own() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "until: //n = 0, timeout: 1h", "");
    [5, 6, 0].into_iter().for_each(|number| drop(bus.accept(item(number).with("Idempotency-Key", number))));
    assert_eq!(groups(&backend, 1), ["5 6 0"]);
    assert_eq!(texts(&backend.last().text(), "op").len(), 3);
    assert_has(backend.last().header("Idempotency-Key").unwrap(), "urn:uuid:");
}

#[test]
fn a_timeout_sends_a_batch_and_holds_back_what_is_incomplete() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "timeout: 50ms", "");
    bus.accept(item(1));
    assert_eq!(groups(&backend, 1), ["1"]);

    let bus = collecting(&backend, "count: 3, timeout: 50ms", "");
    bus.accept(item(2).with("Authorization", "Bearer hush-hush"));
    bus.wait_until(1, "dead");
    assert_eq!((backend.count(), bus.column("list --state dead", "error")), (1, vec!["incomplete".to_owned()]));
    let id = bus.column("list --state dead", "id").remove(0);
    assert_lacks(bus.queue(&format!("show {id}")), "hush-hush");
    bus.queue(&format!("retry {id}"));
    assert_eq!(groups(&backend, 2), ["1", "2"]);
}

#[test]
fn a_resend_is_not_counted_twice_even_after_its_aggregate_has_left() {
    for keys in ["", "reliability: {ASYNC}", "reliability: {dedupe: {}}"] {
        let backend = Backend::ok();
        let bus = collecting(&backend, "count: 2, timeout: 1h", keys);
        for number in [1, 1, 2, 2, 1] {
            bus.accept(item(number).with("Idempotency-Key", number));
            bus.drain();
        }
        assert_eq!((groups(&backend, 1), waiting(&bus).len()), (vec!["1 2".to_owned()], 0), "{keys}");
    }
}

#[test]
fn pieces_with_other_credentials_never_join() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: 2, timeout: 1h", "");
    let with_password = |number, password: &str| {
        let token = format!("<t:Login xmlns:t='urn:t'><t:Password>{password}</t:Password></t:Login>");
        post(envelope_with(&token, &format!("<op><k>a</k><n>{number}</n></op>")))
    };
    bus.accept(item(1).with("Authorization", "Bearer one"));
    bus.accept(item(2).with("Authorization", "Bearer two"));
    bus.accept(with_password(3, "three"));
    bus.accept(with_password(4, "four"));
    bus.accept(item(5));
    assert_eq!(waiting(&bus).len(), 5);
    bus.accept(item(6).with("Authorization", "Bearer two"));
    assert_eq!(groups(&backend, 1), ["2 6"]);
    assert_eq!(backend.last().header("Authorization"), Some("Bearer two"));
}

#[test]
fn callers_have_their_own_aggregates_and_a_masked_key_is_not_shown() {
    let (backend, callers) =
        (Backend::ok(), "callers: {x: {api_key: key-of-caller-x-000}, y: {api_key: key-of-caller-y-000}}");
    let service = "{callers: known, request: {aggregate: {key: //k, count: 2, timeout: 1h, to: BACKEND}}}";
    let bus = start(&backend, &format!("{{mask: //k, {callers}, services: {{s: {service}}}}}"));
    for caller in ["x", "y"] {
        bus.accept(keyed("4111111111111111", 1).with("X-API-Key", format!("key-of-caller-{caller}-000")));
    }
    assert_eq!(waiting(&bus).iter().map(|own| own["caller"].as_str().unwrap()).collect::<Vec<_>>(), ["x", "y"]);
    assert_lacks(bus.command(&["aggregates", "--json"]), "4111");
}

#[test]
fn a_key_does_not_steer_the_terminal_that_lists_it() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: 2, timeout: 1h", "");
    bus.accept(keyed("\u{9b}2J", 1));
    assert_eq!(waiting(&bus)[0]["key"], "\u{9b}2J");
    assert_lacks(bus.command(&["aggregates"]), "\u{9b}");
    assert_lacks(bus.command(&["aggregates", "--json"]), "\u{9b}");
}

#[test]
fn what_cannot_be_collected_is_refused_and_nothing_of_it_is_kept() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: //of, timeout: 1h, merge: //n, max_bytes: 2KB", "");
    bus.send(call("<op><n>1</n></op>")).expect_fault(500, "missing-key").expect_sent("no");
    bus.send(call("<op><k>a</k><n>1</n><of>few</of></op>")).expect_fault(500, "missing-key");
    bus.send(call("<op><k>a</k></op>")).expect_fault(500, "rejected");
    bus.send(keyed(&"k".repeat(3000), 1)).expect_fault(503, "queue-full").expect_sent("no");
    assert!(waiting(&bus).is_empty());
}

#[test]
fn an_aggregate_is_retried_like_any_queued_message() {
    let mut backend = Backend::down();
    let bus = collecting(&backend, "count: 1, timeout: 1h", "");
    bus.accept(item(1));
    eventually("an attempt fails", || bus.metric("wsmb_queue_attempts_total", &[]) >= 1.0);
    backend.resume();
    assert_eq!(groups(&backend, 1), ["1"]);
}

#[test]
fn pieces_wait_while_their_step_is_gone_and_are_kept_if_they_no_longer_fit() {
    let backend = Backend::ok();
    let mut bus = collecting(&backend, "count: 2, timeout: 1h", "");
    bus.accept(item(1));
    bus.reconfigure(&backend, "services: {s: {to: BACKEND}}");
    assert_eq!(waiting(&bus)[0]["state"], "unconfigured");
    let step = "{aggregate: {key: //k, count: 2, timeout: 1h, merge: //line, to: BACKEND}}";
    bus.reconfigure(&backend, &format!("services: {{s: {{request: {step}}}}}"));
    bus.accept(call("<op><k>a</k><line/></op>"));
    bus.wait_until(2, "dead");
    assert_eq!(bus.column("list --state dead", "error"), ["not-joined", "not-joined"]);
}

#[test]
fn the_attachments_of_all_pieces_stay_with_their_elements() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: 2, timeout: 1h, merge: //n", "");
    for content in ["first scan", "second scan"] {
        let body =
            package(&envelope(&format!("<op><k>a</k><n>{}</n></op>", include("f"))), &[("f", content.as_bytes())]);
        bus.accept(post(body).with("Content-Type", MTOM));
    }
    let whole = backend.wait_for(1).remove(0).text();
    for part in ["first scan", "second scan", "cid:f", "cid:part2.f", "<part2.f>"] {
        assert_has(&whole, part);
    }
}

#[test]
fn credentials_keep_pieces_apart_wherever_the_envelope_has_them() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: 2, timeout: 1h, merge: //n", "");
    let places = [
        ("<Login password='SECRET'/>", ""),
        ("<Login><Pwd>SECRET</Pwd></Login>", ""),
        ("<w:Security xmlns:w='urn:w'><Assertion><NameID>SECRET</NameID></Assertion></w:Security>", ""),
        ("", "<password>SECRET</password>"),
    ];
    for (key, (header, body)) in places.into_iter().enumerate() {
        for (number, secret) in [(1, "of-one"), (2, "of-another"), (3, "of-one")] {
            let piece = envelope_with(header, &format!("<op><k>{key}</k>{body}<n>{number}</n></op>"));
            bus.accept(post(piece.replace("SECRET", secret)));
        }
    }
    assert_eq!(groups(&backend, 4), ["1 3"; 4]);
}

#[test]
fn passwords_in_what_is_merged_are_data() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "count: 2, timeout: 1h, merge: //account", "");
    for number in [1, 2] {
        bus.accept(call(&format!(
            "<op><k>a</k><account><n>{number}</n><password>new-{number}</password></account></op>"
        )));
    }
    assert_eq!(groups(&backend, 1), ["1 2"]);
}

#[test]
fn aggregates_wait_for_a_full_queue_and_all_leave_once_it_has_room() {
    let mut backend = Backend::down();
    let bus = collecting(&backend, "count: 1, timeout: 1h", "reliability: {queue: {wait: 0s, SOON, max_messages: 2}}");
    for number in 1..=6 {
        bus.accept(item(number));
        eventually("the piece is collected", || !bus.queue("list").contains("aggregate:s"));
        eventually("it waits", || waiting(&bus).len() == number.saturating_sub(2) as usize);
    }
    backend.resume();
    assert_eq!(groups(&backend, 6), ["1", "2", "3", "4", "5", "6"]);
}

#[test]
fn the_last_piece_does_not_overtake_a_large_one_in_a_queue() {
    let backend = Backend::ok();
    let bus = collecting(&backend, "until: //n = 0, timeout: 1h, merge: //n", "reliability: {ASYNC}");
    bus.queue("pause --service s");
    bus.accept(call(&format!("<op><k>a</k><n>1</n>{}</op>", "<z/>".repeat(100_000))));
    bus.accept(item(0));
    bus.queue("resume --service s");
    assert_eq!(groups(&backend, 1), ["1 0"]);
}
