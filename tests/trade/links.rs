//! Trading between buses. Each has a federation `f`, and knows a bus that is linked to it as `west`.

use crate::market::*;

const ALL: &str = "shares: {west: {types: Orders}}";
const ONWARD: &str = "shares: {west: {types: Orders, onward: true}}";

fn link(name: &str, url: &str, keys: &str) -> String {
    format!("{name}: {{to: {{url: '{url}/federations/f', credentials: {{bearer: west}}}}, types: Orders, {keys}}}")
}

fn linked_to(other: &Bus, keys: &str) -> String {
    format!("links: {{{}}}", link("next", &other.url(), keys))
}

fn export(bus: &Bus, backend: &Backend, name: &str, region: &str) {
    let terms =
        with(orders(backend, name, &["GetStatus", "PlaceOrder"]), json!({ "properties": { "region": region } }));
    bus.member("ann").does(&format!("PUT offers/{name}"), terms);
}

fn in_region(bus: &Bus, region: &str) -> Http {
    bus.member("bob").status(&format!("?where={}", encoded(&format!("$region = '{region}'"))))
}

#[test]
fn a_linked_bus_serves_only_when_no_local_offer_fits_and_through_its_own_steps() {
    let backend = instances();
    let far = federated(&backend, &format!("{ALL}, request: {{set: {{header: X-Member, value: $caller}}}}"));
    let near = federated(&backend, &linked_to(&far, ""));
    in_region(&near, "us").expect_fault(503, "no-offer");
    export(&far, &backend, "far-eu", "eu");
    export(&far, &backend, "far-us", "us");
    export(&near, &backend, "near", "eu");
    eventually("it is found", || in_region(&near, "us").status() == 200);
    assert_eq!((backend.last().target(), backend.last().header("X-Member")), ("/far-us", Some("west")));
    assert_eq!(backend.last().header("Authorization"), None);
    assert_eq!([in_region(&near, "eu"), in_region(&near, "eu")].map(served_by), ["near", "near"]);
    assert_eq!(near.metric("wsmb_trader_bindings_total", &[("result", "linked")]), 1.0);
    let explained = near.member("bob").does("POST explain", json!({ "type": "Orders" })).to_string();
    assert_has(&explained, "next/far-eu");
    assert_lacks(&explained, &backend.url());
    far.member("ann").does("DELETE offers/far-us", Value::Null);
    in_region(&near, "us").expect_status(503).expect_sent("no");
}

#[test]
fn offers_outside_federations_can_be_linked_too_and_an_inquiry_may_read_the_message() {
    let backend = instances();
    let far = federated(&backend, ALL);
    export(&far, &backend, "one", "A-1");
    export(&far, &backend, "other", "A-2");
    let services = "services: {s: {to: {url: 'trader:Orders', where: \"$region = //*[local-name() = 'orderId']\"}}}";
    let near = folder().start(config(&backend, &linked_to(&far, ""), services));
    assert_eq!([near.send(call(GET_STATUS)), near.send(call(GET_STATUS))].map(served_by), ["one", "one"]);
}

#[test]
fn each_side_chooses_what_it_shares() {
    let backend = instances();
    let far = federated(&backend, "shares: {west: {types: Orders, operations: GetStatus, where: $region = 'eu'}}");
    export(&far, &backend, "shared", "eu");
    export(&far, &backend, "kept", "us");
    let near = federated(&backend, &linked_to(&far, ""));
    assert_eq!(served_by(near.member("bob").status("")), "shared");
    in_region(&near, "us").expect_fault(503, "no-offer");
    near.member("bob").place_order().expect_fault(403, "forbidden");
    let west = far.member("west");
    west.status("?offer=kept").expect_fault(503, "no-offer");
    west.status("").expect_fault(403, "forbidden");
    west.send(Http::post("/federations/f/Orders?offer=shared", envelope(&order(&["1"]))))
        .expect_fault(403, "forbidden");
    refused(west.api("GET offers", Value::Null), 403, "no member");
    let sharing_nothing = federated(&backend, "shares: {west: {types: []}}");
    sharing_nothing.member("west").send(Http::get("/federations/f/Orders?wsdl")).expect_fault(403, "forbidden");
    let asking_nothing = federated(&backend, &linked_to(&far, "").replace("types: Orders", "types: []"));
    asking_nothing.member("bob").status("").expect_fault(503, "no-offer");
    assert_eq!(backend.count(), 1);
}

#[test]
fn an_offer_two_links_away_needs_the_hops_and_the_consent_of_the_bus_between() {
    let backend = instances();
    let far = federated(&backend, ALL);
    export(&far, &backend, "far", "eu");
    for (shares, hops, is_served) in [(ONWARD, "hops: 2", true), (ONWARD, "", false), (ALL, "hops: 2", false)] {
        let between = federated(&backend, &format!("{shares}, {}", linked_to(&far, "")));
        let near = federated(&backend, &linked_to(&between, hops));
        assert_eq!(near.member("bob").status("").status() == 200, is_served, "{shares} {hops}");
        assert_eq!(between.member("west").status("?offer=next/far").status() == 200, shares == ONWARD);
    }
}

#[test]
fn a_question_that_comes_round_is_not_passed_on_again() {
    let backend = instances();
    let first = federated(&backend, ONWARD);
    let second = federated(&backend, &format!("{ONWARD}, {}", linked_to(&first, "hops: 5")));
    let ring = federation(&format!("{ONWARD}, {}", linked_to(&second, "hops: 5")));
    first.folder.write("wsmb.yaml", config(&backend, &format!("federations: {{{ring}}}"), ""));
    first.command(&["reload"]).success();
    export(&second, &backend, "only", "eu");
    let explained = first.member("bob").does("POST explain", json!({ "type": "Orders" }));
    assert_eq!((explained["offers"].as_array().unwrap().len(), &explained["winner"]), (1, &json!("next/only")));
    assert_eq!(first.metric("wsmb_link_loops_total", &[]), 1.0);
    first.member("west").status("?offer=next/next/next/only").expect_fault(500, "loop");
}

#[test]
fn a_dead_link_delays_nothing_local_nor_what_another_link_serves() {
    let (backend, dead) = (instances(), Backend::start(|_| Act::Hang));
    let far = federated(&backend, ALL);
    export(&far, &backend, "far", "us");
    let near = federated(
        &backend,
        &format!("links: {{{}, {}}}", link("dead", &dead.url(), "deadline: 1h"), link("next", &far.url(), "")),
    );
    export(&near, &backend, "near", "eu");
    assert_eq!((served_by(in_region(&near, "eu")), dead.count()), ("near".into(), 0));
    assert_eq!(served_by(in_region(&near, "us")), "far");
    dead.wait_for(1);
    assert_eq!([in_region(&near, "eu"), in_region(&near, "us")].map(served_by), ["near", "far"]);
    assert_lacks(dead.last().text(), "GetStatus");
}

#[test]
fn a_link_that_does_not_answer_costs_its_deadline_and_is_shown() {
    let (backend, dead) = (instances(), Backend::start(|_| Act::Hang));
    let near = federated(&backend, &format!("links: {{{}}}", link("dead", &dead.url(), "deadline: 300ms")));
    near.member("bob").status("").expect_fault(503, "no-offer").expect_sent("no");
    assert_has(near.command(&["federation", "list"]).success(), "dead (down: no answer within 300ms)");
    assert_has(near.metrics(), "wsmb_link_up{federation=\"f\",link=\"dead\"} 0");
    let unwelcome = federated(&backend, &linked_to(&near, ""));
    unwelcome.member("bob").status("").expect_fault(503, "no-offer");
    assert_has(unwelcome.log_line("does not answer"), "`shares` nothing");
}

#[test]
fn a_session_stays_with_a_linked_offer_and_is_not_moved_while_its_bus_is_away() {
    let backend = instances();
    let mut far = federated(&backend, ALL);
    ["a", "b"].into_iter().for_each(|name| export(&far, &backend, name, "eu"));
    let near = federated(&backend, &linked_to(&far, ""));
    let bob = near.member("bob");
    let first = served_by(bob.status("?session=1"));
    export(&near, &backend, "near", "eu");
    assert_eq!([bob.status("?session=1"), bob.status("?session=2")].map(served_by), [first, "near".into()]);
    far.kill();
    eventually("the link is known to be down", || {
        let reply = bob.status("?session=1");
        assert_ne!(reply.status(), 200);
        reply.text().contains("does not answer")
    });
}

#[test]
fn a_session_waits_for_a_linked_offer_that_is_unhealthy_and_other_messages_pass_over_one_that_refuses() {
    let backend = instances();
    let far = federated(&backend, ALL);
    ["a", "b"].into_iter().for_each(|name| export(&far, &backend, name, "eu"));
    let near = federated(&backend, &linked_to(&far, ""));
    let (bob, owner) = (near.member("bob"), far.member("ann"));
    assert_eq!(served_by(bob.status("?session=1&choose=first")), "a");
    owner.does("PATCH offers/a", json!({ "healthy": false }));
    eventually("it is known", || {
        near.member("bob").does("POST explain", json!({ "type": "Orders" })).to_string().contains("unhealthy")
    });
    bob.status("?session=1").expect_status(503);
    owner.does("PATCH offers/a", json!({ "healthy": true }));
    assert_eq!(served_by(poll(|| Some(bob.status("?session=1")).filter(|reply| reply.status() == 200)).unwrap()), "a");
    owner.does("PATCH offers/a", json!({ "operations": ["PlaceOrder"] }));
    assert_eq!(served_by(bob.status("?choose=first")), "b");
}
