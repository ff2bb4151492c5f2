//! Offers that come and go at run time.

use crate::market::*;

#[test]
fn an_offer_is_exported_changed_renewed_and_withdrawn_from_the_command_line() {
    let backend = instances();
    let bus = trading(&backend, "addresses: BACKEND", "by: $price");
    let offers =
        |words: &str| bus.command(&[&["offers"], &words.split(' ').collect::<Vec<_>>()[..]].concat()).success();
    for (name, price) in [("a", 5), ("b", 7)] {
        offers(&format!("export {name} --type Printer --url {}/{name} -p price={price} -p region=007", backend.url()));
    }
    assert_eq!(bus.turns(1), ["a"]);
    let until = |words: &str| serde_json::from_str::<Value>(&offers(words)).unwrap()["until"].to_string();
    let first = until("change b -p price=4 --json");
    assert_eq!(bus.turns(1), ["b"]);
    assert_eq!(until("change b --healthy false --json"), first);
    assert_eq!(bus.turns(1), ["a"]);
    assert!(until("renew b --json") > first);
    assert_has(offers("list"), "price=4 region=007");
    offers("withdraw a");
    bus.send(item(1)).expect_fault(503, "no-offer");
    assert_has(offers("types"), "local=3 linked=0 failed=1");
}

#[test]
fn a_lapsed_lease_ends_an_offer_and_it_cannot_be_renewed() {
    let backend = instances();
    let bus = trading(&backend, &format!("addresses: BACKEND, {}", printers(&[("spare", "price: 9")])), "by: $price");
    bus.export("brief", with(printer(&backend, "brief", json!({ "price": 1 })), json!({ "lease": "3s" })));
    assert_eq!(bus.turns(1), ["brief"]);
    eventually("the lease lapses", || bus.turns(1) == ["spare"]);
    bus.log_line("lease has lapsed");
    refused(bus.operate("POST offers/brief/renew", Value::Null), 404, "lapsed");
    assert_eq!(bus.metric("wsmb_trader_offers", &[("type", "Printer")]), 1.0);
}

#[test]
fn offers_survive_a_kill_with_their_leases_and_their_order() {
    let backend = instances();
    let mut bus = trading(&backend, "addresses: BACKEND", "choose: first");
    for name in ["z", "y", "x"] {
        bus.export(name, printer(&backend, name, json!({})));
    }
    bus.operate("DELETE offers/z", Value::Null).expect_status(200);
    let before = bus.operate("GET offers", Value::Null).json();
    bus.restart();
    assert_eq!(bus.operate("GET offers", Value::Null).json(), before);
    assert_eq!(bus.turns(1), ["y"]);
}

#[test]
fn a_reload_keeps_offers_and_their_measurements_and_applies_the_new_allow_list() {
    let backend = instances();
    let bus = trading(&backend, "addresses: BACKEND", "");
    ["a", "b"].into_iter().for_each(|name| bus.export(name, printer(&backend, name, json!({}))));
    bus.turns(4);
    bus.folder.write("wsmb.yaml", config(&backend, "addresses: BACKEND/b", &printing("")));
    bus.command(&["reload"]).success();
    assert_eq!(bus.turns(2), ["b", "b"]);
    assert_eq!(bus.operate("GET offers/b", Value::Null).json()["bindings"], 4);
    bus.log_line("does not fit the configuration");
}

#[test]
fn a_bad_offer_is_refused_with_its_cause_and_changes_nothing() {
    let backend = instances();
    let bus = trading(&backend, &format!("addresses: BACKEND/print, {}", printers(&[("fixed", "")])), "");
    let (good, url) = (printer(&backend, "print/a", json!({})), backend.url());
    for (more, part) in [
        (json!({ "type": "Printr" }), "did you mean `Printer`"),
        (json!({ "properties": { "prise": 1 } }), "did you mean `price`"),
        (json!({ "properties": { "price": "1,5" } }), "must be a number"),
        (json!({ "properties": { "price": "NaN" } }), "must be a number"),
        (json!({ "properties": { "region": 7 } }), "must be a text"),
        (json!({ "properties": { "inks": 4 } }), "no property"),
        (json!({ "url": format!("{url}/admin") }), "not one that `addresses` allows"),
        (json!({ "url": format!("{url}/print/..%2fadmin") }), "not one that `addresses` allows"),
        (json!({ "url": "service:s" }), "not one that `addresses` allows"),
        (json!({ "url": format!("{}/print", url.replace("//", "//me:pw@")) }), "cannot hold a user"),
        (json!({ "lease": "2d" }), "longest lease"),
        (json!({ "operations": ["Print"] }), "in a federation"),
        (json!({ "capcity": 1 }), "unknown field"),
    ] {
        refused(bus.operate("PUT offers/new", with(good.clone(), more)), 400, part);
    }
    refused(bus.operate("PUT offers/a%20b", good.clone()), 400, "a name starts");
    refused(bus.operate("PUT offers/fixed", good), 409, "in the configuration");
    refused(bus.operate("DELETE offers/fixed", Value::Null), 409, "in the configuration");
    assert_eq!(bus.operate("GET offers", Value::Null).json()["offers"].as_array().unwrap().len(), 1);
}

#[test]
fn without_addresses_nothing_can_be_exported() {
    let backend = instances();
    let bus = trading(&backend, &printers(&[("fixed", "")]), "");
    refused(bus.operate("PUT offers/new", printer(&backend, "fixed", json!({}))), 400, "`addresses`");
}

#[test]
fn thousands_of_offers_are_listed_whole_and_the_best_follows_each_change() {
    let backend = instances();
    let listed: Vec<_> = (0..2500).map(|number| (format!("p{number}"), format!("price: {}", 5000 - number))).collect();
    let listed: Vec<_> = listed.iter().map(|(name, price)| (name.as_str(), price.as_str())).collect();
    let bus = trading(&backend, &format!("addresses: BACKEND, {}", printers(&listed)), "by: $price");
    assert_eq!(bus.turns(1), ["p2499"]);
    for price in [9, 9000, 8] {
        bus.export("new", printer(&backend, "new", json!({ "price": price })));
        assert_eq!(bus.turns(1), [if price < 10 { "new" } else { "p2499" }]);
    }
    assert_eq!(bus.command(&["offers"]).success().lines().count(), 1 + 2501);
    assert_lacks(bus.metrics(), "p2499");
}
