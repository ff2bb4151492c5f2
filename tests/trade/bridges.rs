//! A member of two federations between them.

use crate::market::*;

/// Bob is in `f` and `g`. Dee's offers are in `g`.
fn two() -> (Backend, Bus) {
    let backend = instances();
    let g = "g: {members: [bob, dee], addresses: BACKEND, request: {set: {header: X-Member, value: $caller}}}";
    let bus = folder().start(config(&backend, &format!("federations: {{{}, {g}}}", federation("")), ""));
    bus.member("dee").at("g").does("PUT offers/erp", orders(&backend, "erp", &["PlaceOrder", "GetStatus"]));
    (backend, bus)
}

fn bridge(to: &str) -> Value {
    json!({ "type": "Orders", "bridge": to, "operations": ["GetStatus"] })
}

#[test]
fn a_bridge_carries_the_named_operations_and_no_others_through_the_other_federations_steps() {
    let (backend, bus) = two();
    let ann = bus.member("ann");
    ann.status("").expect_fault(503, "no-offer");
    refused(ann.api("PUT offers/over", bridge("g")), 403, "member of both");
    refused(ann.api("PUT offers/over", orders(&backend, "erp", &["PlaceOrder"])), 403, "at that address");
    bus.member("bob").does("PUT offers/over", bridge("g"));
    assert_eq!(served_by(ann.status("")), "erp");
    assert_eq!(backend.last().header("X-Member"), Some("bob"));
    ann.place_order().expect_fault(403, "forbidden");
    ann.at("g").status("").expect_fault(403, "forbidden");
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_bridge_ends_when_its_member_leaves_the_other_federation() {
    let (_backend, bus) = two();
    bus.member("bob").does("PUT offers/over", bridge("g"));
    bus.member("bob").at("g").does("DELETE membership", Value::Null);
    bus.member("ann").status("").expect_fault(503, "no-offer");
}

#[test]
fn bridges_that_lead_back_are_found_out_and_passed_over() {
    let (_backend, bus) = two();
    bus.member("bob").does("PUT offers/over", bridge("g"));
    bus.member("bob").at("g").does("PUT offers/back", bridge("f"));
    for _ in 0..4 {
        assert_eq!(served_by(bus.member("ann").status("")), "erp");
    }
    bus.member("dee").at("g").does("DELETE offers/erp", Value::Null);
    bus.member("ann").status("").expect_fault(500, "loop").expect_sent("no");
    assert!(bus.metric("wsmb_link_loops_total", &[("federation", "f")]) >= 2.0);
}

#[test]
fn a_session_holds_across_a_bridge() {
    let (backend, bus) = two();
    bus.member("dee").at("g").does("PUT offers/second", orders(&backend, "second", &["GetStatus"]));
    bus.member("bob").does("PUT offers/over", bridge("g"));
    let turns = ["ann", "bob", "bob", "ann"].map(|name| served_by(bus.member(name).status("?session=1")));
    assert_eq!(turns, ["erp", "second", "second", "erp"]);
}
