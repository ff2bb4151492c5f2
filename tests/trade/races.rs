//! Changes that are made at the same moment.

use std::thread;

use crate::market::*;

fn at_once(one: impl FnOnce() -> Http + Send, other: impl FnOnce() -> Http + Send) -> [u16; 2] {
    thread::scope(|scope| {
        let first = scope.spawn(one);
        let second = other().status();
        [first.join().unwrap().status(), second]
    })
}

#[test]
fn a_change_does_not_bring_back_an_offer_that_is_being_withdrawn() {
    let backend = instances();
    let bus = trading(&backend, "addresses: BACKEND", "");
    for _ in 0..20 {
        bus.export("a", printer(&backend, "a", json!({})));
        let change = || bus.operate("PATCH offers/a", json!({ "properties": { "price": 1 } }));
        assert_eq!(at_once(change, || bus.operate("DELETE offers/a", Value::Null))[1], 200);
        bus.operate("GET offers/a", Value::Null).expect_status(404);
    }
}

#[test]
fn only_one_of_two_members_gets_an_address() {
    let backend = instances();
    let bus = federated(&backend, "");
    for round in 0..20 {
        let export = |name| {
            bus.member(name)
                .api(&format!("PUT offers/{name}{round}"), orders(&backend, &format!("at{round}"), &["GetStatus"]))
        };
        let mut statuses = at_once(|| export("ann"), || export("bob"));
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 403]);
    }
}

#[test]
fn an_export_does_not_outlast_its_members_expulsion() {
    let backend = instances();
    let bus = federated(&backend, "");
    for _ in 0..20 {
        let export = || bus.member("ann").api("PUT offers/a", orders(&backend, "a", &["GetStatus"]));
        assert_eq!(at_once(export, || bus.operate("DELETE federations/f/members/ann", Value::Null))[1], 200);
        bus.operate("PUT federations/f/members/ann", Value::Null).expect_status(200);
        bus.member("ann").api("POST offers/a/renew", Value::Null).expect_status(404);
    }
}
