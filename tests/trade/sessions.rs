//! Binding per session.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::market::*;

const TWO: [(&str, &str); 2] = [("a", "price: 5"), ("b", "price: 7")];

fn of(bus: &Bus, key: &str) -> String {
    served_by(bus.send(keyed(key, 1)))
}

#[test]
fn a_session_stays_with_its_offer_while_it_is_used_and_until_its_lease_lapses() {
    let backend = instances();
    let bus = trading(
        &backend,
        &format!("addresses: BACKEND, {}", printers(&TWO)),
        "by: $price, session: {key: //k, lease: 3s}",
    );
    assert_eq!(of(&bus, "one"), "a");
    bus.export("cheap", printer(&backend, "cheap", json!({ "price": 1 })));
    assert_eq!([of(&bus, "two"), of(&bus, "")], ["cheap", "cheap"]);
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(5) {
        assert_eq!(of(&bus, "one"), "a");
        sleep(Duration::from_millis(100));
    }
    sleep(Duration::from_millis(3400));
    assert_eq!(of(&bus, "one"), "cheap");
}

#[test]
fn a_session_survives_a_kill_and_its_first_messages_agree_on_one_offer() {
    let backend = instances();
    let mut bus = trading(&backend, &printers(&TWO), "session: //k");
    let first =
        BTreeSet::from_iter(together(&bus, (0..16).map(|number| keyed("one", number))).into_iter().map(served_by));
    assert_eq!(first.len(), 1);
    let keys = ["one", "two", "three", "four"];
    let before = keys.map(|key| of(&bus, key));
    bus.restart();
    assert_eq!(
        keys.iter().rev().map(|key| of(&bus, key)).collect::<Vec<_>>(),
        before.into_iter().rev().collect::<Vec<_>>()
    );
}

#[test]
fn a_session_is_not_moved_while_its_offer_is_down_but_is_once_that_has_ended() {
    let (mut first, second) = (instances(), instances());
    let bus = trading(
        &second,
        &format!("addresses: 'http://127.0.0.1:*', {}", printers(&[("spare", "price: 9")])),
        "by: $price, session: //k",
    );
    bus.export("a", printer(&first, "a", json!({ "price": 1 })));
    assert_eq!(of(&bus, "one"), "a");
    first.stop();
    bus.send(keyed("one", 2)).expect_fault(503, "destination-unreachable");
    assert_eq!([of(&bus, "new"), of(&bus, "new")], ["spare", "spare"]);
    bus.operate("DELETE offers/a", Value::Null).expect_status(200);
    assert_eq!(of(&bus, "one"), "spare");
}

#[test]
fn a_first_message_that_no_offer_takes_binds_no_session() {
    let backend = Backend::answering(page(503));
    let bus = trading(&backend, &printers(&TWO), "by: $price, session: //k");
    bus.send(keyed("one", 1)).expect_fault(503, "destination-busy");
    backend.script(naming);
    assert_eq!(of(&bus, "one"), "a");
}

#[test]
fn each_caller_has_keys_of_its_own() {
    let backend = instances();
    let bus = federated(&backend, "");
    for name in ["a", "b"] {
        bus.member("ann").does(&format!("PUT offers/{name}"), orders(&backend, name, &["GetStatus"]));
    }
    let turns = ["ann", "bob", "bob", "ann"].map(|name| served_by(bus.member(name).status("?session=1")));
    assert_eq!(turns, ["a", "b", "b", "a"]);
}

#[test]
fn a_session_does_not_pass_to_a_member_who_takes_its_offers_name_and_only_a_session_gets_cookies() {
    let backend = instances();
    let bus = federated(&backend, "");
    let (ann, bob) = (bus.member("ann"), bus.member("bob"));
    let in_region =
        |path, region| with(orders(&backend, path, &["GetStatus"]), json!({ "properties": { "region": region } }));
    let call = |query: &str| {
        let url = format!("/federations/f/Orders?where={}{query}", encoded("$region = 'eu'"));
        let by = served_by(bob.send(Http::post(&url, envelope(GET_STATUS)).with("Cookie", "id=1")));
        (by, backend.last().header("Cookie").is_some())
    };
    ann.does("PUT offers/shop", in_region("first", "eu"));
    assert_eq!([call("&session=1"), call("")], [("first".into(), true), ("first".into(), false)]);
    ann.does("DELETE offers/shop", Value::Null);
    bob.does("PUT offers/shop", in_region("bobs", "us"));
    ann.does("PUT offers/other", in_region("second", "eu"));
    assert_eq!(call("&session=1").0, "second");
}

#[test]
fn no_message_follows_a_binding_that_its_first_may_yet_give_up() {
    let gate = Gate::default();
    let held = gate.clone();
    let backend = Backend::start(move |request| match (request.target(), number(request)) {
        ("/a", 1) => {
            held.wait();
            page(503)
        }
        _ => naming(request),
    });
    let bus = trading(&backend, &printers(&TWO), "by: $price, session: //k");
    let (mut first, mut second) = (bus.client(), bus.client());
    first.begin(keyed("one", 1));
    backend.wait_for(1);
    second.begin(keyed("one", 2));
    eventually("both are in the bus", || bus.metric("wsmb_messages_in_flight", &[]) == 2.0);
    gate.open();
    assert_eq!([first.read(), second.read()].map(served_by), ["b", "b"]);
}

#[test]
fn services_share_sessions_only_by_name() {
    let backend = instances();
    let service = |name, price, session| {
        format!("{name}: {{to: {{url: 'trader:Printer', where: $price = {price}, session: {session}}}}}")
    };
    let named = "{key: //k, name: cart}";
    let all = [service("p", 5, "//k"), service("q", 7, "//k"), service("r", 7, named), service("t", 5, named)];
    let bus = folder().start(config(&backend, &printers(&TWO), &format!("services: {{{}}}", all.join(", "))));
    assert_eq!(["/p", "/q", "/r", "/t"].map(|path| served_by(bus.post(path, item(1).body))), ["a", "b", "b", "b"]);
}
