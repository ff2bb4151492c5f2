//! Capacity, and reserving it.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use crate::load::under_load;
use crate::market::*;

const PRESS: &str = "offers: {press: {type: Printer, url: BACKEND/press, capacity: 3}}";

fn reserve(bus: &Bus, more: Value) -> Http {
    bus.operate("POST reservations", with(json!({ "type": "Printer", "for": "1h" }), more))
}

fn id(reserved: Http) -> String {
    reserved.expect_status(200).json()["id"].as_str().unwrap().to_owned()
}

fn using(id: &str, number: u32) -> Http {
    keyed("reserved", number).with("Wsmb-Reservation", id)
}

/// It holds all but the reserved requests until the gate opens.
fn holding(gate: &Gate) -> Backend {
    let gate = gate.clone();
    Backend::start(move |request| {
        if request.element("k").as_deref() != Some("reserved") {
            gate.wait();
        }
        naming(request)
    })
}

#[test]
fn reserved_capacity_is_there_under_load_even_after_a_kill_and_is_free_again_once_released() {
    let gate = Gate::default();
    let backend = holding(&gate);
    let mut bus = trading(&backend, PRESS, "timeout: 60s");
    let id = bus.command(&["offers", "reserve", "Printer", "--slots", "2", "--for", "1h"]).success();
    bus.restart();
    served_by(bus.send(using(id.trim(), 0)));
    let failed = under_load(&bus, || {
        eventually("all callers wait", || bus.operate("GET offers/press", Value::Null).json()["in_flight"] == 8);
        for reply in together(&bus, (0..20).map(|number| using(id.trim(), number))) {
            served_by(reply);
        }
        assert_eq!(backend.count(), 1 + 1 + 20);
        assert_eq!(backend.last().header("Wsmb-Reservation"), None);
        bus.command(&["offers", "release", id.trim()]).success();
        backend.wait_for(1 + 3 + 20);
        gate.open();
    });
    assert_eq!(failed, [0; 0]);
    bus.send(using(id.trim(), 0)).expect_fault(500, "bad-reservation");
}

#[test]
fn an_offer_never_has_more_than_its_capacity_as_reservations_come_and_go() {
    let (now, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let backend = Backend::start(move |request| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(20));
        now.fetch_sub(1, SeqCst);
        naming(request)
    });
    let bus = trading(&backend, PRESS, "");
    let failed = under_load(&bus, || {
        for _ in 0..3 {
            let id = id(reserve(&bus, json!({ "slots": 2 })));
            together(&bus, (0..12).map(|number| using(&id, number)))
                .into_iter()
                .for_each(|reply| drop(served_by(reply)));
            bus.operate(&format!("DELETE reservations/{id}"), Value::Null).expect_status(200);
        }
    });
    assert_eq!((failed, most.load(SeqCst)), (vec![], 3));
}

#[test]
fn capacity_is_never_reserved_twice_for_the_same_time() {
    let backend = instances();
    let bus = trading(&backend, PRESS, "");
    let statuses: Vec<u16> = thread::scope(|scope| {
        let all: Vec<_> = (0..8).map(|_| scope.spawn(|| reserve(&bus, json!({})).status())).collect();
        all.into_iter().map(|own| own.join().unwrap()).collect()
    });
    assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 3, "{statuses:?}");
    refused(reserve(&bus, json!({ "from": "30m" })), 409, "capacity free");
    id(reserve(&bus, json!({ "from": "2h", "slots": 3 })));
    refused(reserve(&bus, json!({ "where": "$price < 1" })), 409, "no healthy offer");
    refused(reserve(&bus, json!({ "from": "noon" })), 400, "`from`");
}

#[test]
fn a_reservation_holds_only_for_its_time() {
    let backend = instances();
    let bus = trading(&backend, PRESS, "");
    let later = id(reserve(&bus, json!({ "from": "1h", "slots": 3 })));
    assert_has(bus.send(using(&later, 1)).expect_fault(500, "bad-reservation").text(), "not begun");
    bus.turns(1);
    let soon = id(reserve(&bus, json!({ "from": "1s", "for": "3s", "slots": 3 })));
    eventually("it begins", || bus.send(using(&soon, 1)).status() == 200);
    bus.turns(1);
    bus.send(using(&soon, 1)).expect_fault(500, "bad-reservation");
}

#[test]
fn an_offer_at_its_capacity_is_passed_over() {
    let gate = Gate::default();
    let backend = holding(&gate);
    let offers = "offers: {a: {type: Printer, url: BACKEND/a, capacity: 1}, b: {type: Printer, url: BACKEND/b}}";
    let bus = trading(&backend, offers, "choose: first");
    let mut first = bus.client();
    first.begin(item(1));
    backend.wait_for(1);
    assert_eq!(served_by(bus.send(keyed("reserved", 2))), "b");
    gate.open();
    assert_eq!([served_by(first.read()), served_by(bus.send(item(3)))], ["a", "a"]);
}

#[test]
fn a_reservation_is_between_the_member_who_made_it_and_the_owner_of_the_offer() {
    let backend = instances();
    let bus = federated(&backend, "");
    let (ann, bob) = (bus.member("ann"), bus.member("bob"));
    ann.does("PUT offers/a", with(orders(&backend, "a", &["GetStatus"]), json!({ "capacity": 4 })));
    refused(
        bob.api("POST reservations", json!({ "type": "Orders", "for": "1h", "slots": 3 })),
        409,
        "members get half",
    );
    let id = id(bob.api("POST reservations", json!({ "type": "Orders", "for": "1h", "slots": 2 })));
    assert_eq!(served_by(bob.status(&format!("?reservation={id}"))), "a");
    ann.status(&format!("?reservation={id}")).expect_fault(500, "bad-reservation");
    let cyd = bus.member("cyd");
    cyd.does("PUT membership", Value::Null);
    assert_eq!(cyd.does("GET reservations", Value::Null), json!({ "reservations": [] }));
    refused(cyd.api(&format!("DELETE reservations/{id}"), Value::Null), 404, "no such");
    for capacity in [json!(1), Value::Null] {
        refused(ann.api("PATCH offers/a", json!({ "capacity": capacity })), 409, "reserved");
    }
    ann.does("DELETE offers/a", Value::Null);
    cyd.does("PUT offers/a", with(orders(&backend, "c", &["GetStatus"]), json!({ "capacity": 1 })));
    bob.status(&format!("?reservation={id}")).expect_fault(503, "no-offer");
    assert_eq!(served_by(bob.status("")), "c");
    cyd.does("DELETE membership", Value::Null);
    ann.does("PUT offers/a", with(orders(&backend, "a", &["GetStatus"]), json!({ "capacity": 4 })));
    assert_eq!(served_by(bob.status(&format!("?reservation={id}"))), "a");
    ann.does(&format!("DELETE reservations/{id}"), Value::Null);
}
