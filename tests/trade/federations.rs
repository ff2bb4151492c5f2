//! Who finds and calls a federation's offers.

use crate::market::*;

fn exporting_status(keys: &str) -> (Backend, Bus) {
    let backend = instances();
    let bus = federated(&backend, keys);
    bus.member("ann").does("PUT offers/a", orders(&backend, "a", &["GetStatus"]));
    (backend, bus)
}

#[test]
fn an_exported_offer_can_be_called_at_once_and_never_sees_the_callers_key_or_inquiry() {
    let (backend, bus) = exporting_status("");
    assert_eq!(served_by(bus.member("bob").status("?choose=first")), "a");
    assert_eq!((backend.last().header("X-Api-Key"), backend.last().text()), (None, envelope(GET_STATUS)));
}

#[test]
fn only_members_call_find_or_read_the_contract() {
    let (backend, bus) = exporting_status("");
    let wsdl = |name| bus.member(name).send(Http::get("/Federations/F/orders?wsdl"));
    assert_has(wsdl("bob").expect_status(200).text(), &format!("{}/federations/f/Orders\"", bus.url()));
    for (name, status, code) in
        [("nobody", 401, "unauthenticated"), ("dee", 403, "forbidden"), ("cyd", 403, "forbidden")]
    {
        bus.member(name).status("").expect_fault(status, code);
        wsdl(name).expect_fault(status, code);
        for line in
            ["GET offers", "GET types", "GET members", "GET sparql?query=ASK{}", "PUT offers/x", "POST shared/Orders"]
        {
            bus.member(name)
                .api(&line.replace("{}", "%7B%7D"), orders(&backend, "x", &["GetStatus"]))
                .expect_status(status);
        }
    }
    bus.send(Http::get("/federations/f/api/offers").with("Authorization", format!("Bearer {}", bus.token())))
        .expect_status(401);
    refused(bus.member("dee").api("PUT membership", Value::Null), 403, "no member");
    refused(
        bus.member("ann").send(Http::get("/federations/f/api/offers").with("Origin", "http://a.example")),
        403,
        "web pages",
    );
    assert_eq!(backend.count(), 0);
}

#[test]
fn an_operation_that_is_not_exported_is_refused_however_it_is_sent() {
    let (backend, bus) = exporting_status("");
    let (bob, door) = (bus.member("bob"), "/federations/f/Orders");
    assert_has(bob.place_order().expect_fault(403, "forbidden").text(), "PlaceOrder is not exported");
    bob.send(Http::post(&format!("{door}?offer=a"), envelope(&order(&["1"])))).expect_fault(403, "forbidden");
    served_by(bob.status("?session=1"));
    bob.send(Http::post(&format!("{door}?session=1"), envelope(&order(&["1"])))).expect_fault(403, "forbidden");
    bob.send(Http::post(door, envelope(GET_STATUS)).with("SOAPAction", "urn:shop:orders/PlaceOrder"))
        .expect_fault(500, "action-mismatch");
    bob.send(Http::post(door, envelope(&format!("{GET_STATUS}{}", order(&["1"])))))
        .expect_fault(500, "ambiguous-message");
    assert_eq!(backend.count(), 1);
    refused(bob.api("PUT offers/b", orders(&backend, "b", &[])), 400, "name the `operations`");
    refused(bob.api("PUT offers/b", orders(&backend, "b", &["GetState"])), 400, "did you mean `GetStatus`");
    bob.does("PUT offers/b", orders(&backend, "b", &["PlaceOrder"]));
    assert_eq!([bob.place_order(), bob.status(""), bob.place_order()].map(served_by), ["b", "a", "b"]);
}

#[test]
fn a_member_joins_and_leaves_with_its_own_credentials_and_takes_its_offers_along() {
    let (backend, mut bus) = exporting_status("");
    let cyd = bus.member("cyd").folder();
    assert_eq!(cyd.run(&["federation", "join"]).success(), "cyd is a member\n");
    cyd.run(&[
        "offers",
        "export",
        "c",
        "--type",
        "Orders",
        "--url",
        &format!("{}/c", backend.url()),
        "--operations",
        "GetStatus",
    ])
    .success();
    bus.member("ann").folder().run(&["federation", "leave"]).success();
    for _ in 0..2 {
        bus.member("ann").status("").expect_fault(403, "forbidden");
        assert_eq!([bus.member("cyd").status(""), bus.member("bob").status("")].map(served_by), ["c", "c"]);
        bus.restart();
    }
    bus.member("ann").does("PUT membership", Value::Null);
    refused(bus.member("ann").api("GET offers/a", Value::Null), 404, "no offer");
}

#[test]
fn an_expelled_member_cannot_come_back_by_itself() {
    let (_backend, bus) = exporting_status("");
    bus.command(&["federation", "expel", "bob", "-f", "f"]).success();
    for line in ["DELETE membership", "PUT membership"] {
        refused(bus.member("bob").api(line, Value::Null), 403, "expelled");
    }
    refused(bus.member("ann").api("PUT members/bob", Value::Null), 404, "no such resource");
    assert_eq!(
        bus.member("ann").does("GET members", Value::Null),
        json!({ "members": [{ "name": "ann", "state": "member" }] })
    );
    bus.command(&["federation", "admit", "bob", "-f", "f"]).success();
    assert_eq!(served_by(bus.member("bob").status("")), "a");
}

#[test]
fn a_member_cannot_touch_anothers_offer_nor_export_its_service_nor_learn_where_that_is() {
    let (backend, bus) = exporting_status("");
    let (bob, own) = (bus.member("bob"), orders(&backend, "b", &["PlaceOrder"]));
    for (line, body) in [
        ("PUT offers/a", own.clone()),
        ("PATCH offers/a", json!({ "healthy": false })),
        ("POST offers/a/renew", Value::Null),
        ("DELETE offers/a", Value::Null),
    ] {
        refused(bob.api(line, body), 403, "another's");
    }
    refused(bob.api("PUT offers/b", with(own.clone(), json!({ "member": "ann" }))), 403, "its own name");
    for path in ["a", "A/", "/a/below", "%61?x=1", ""] {
        refused(bob.api("PUT offers/b", orders(&backend, path, &["PlaceOrder"])), 403, "at that address");
    }
    bob.does("PUT offers/b", own);
    let urls = bob.does("GET offers", Value::Null)["offers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|own| own["url"].clone())
        .collect::<Vec<_>>();
    assert_eq!(urls, [Value::Null, json!(format!("{}/b", backend.url()))]);
}

#[test]
fn a_federation_has_its_own_allow_list_and_its_limits() {
    let backend = instances();
    let registry = "addresses: BACKEND, federations: {f: {members: [ann, bob], limits: {offers: 1},
        addresses: [BACKEND/all, {url: BACKEND/anns, exporters: ann}]}}";
    let bus = folder().start(config(&backend, registry, ""));
    for path in ["other", "anns"] {
        refused(bus.member("bob").api("PUT offers/b", orders(&backend, path, &["GetStatus"])), 400, "`addresses`");
    }
    bus.member("ann").does("PUT offers/a", orders(&backend, "anns", &["GetStatus"]));
    refused(bus.member("ann").api("PUT offers/b", orders(&backend, "all", &["GetStatus"])), 409, "at most 1 offers");
}

#[test]
fn its_steps_and_its_membership_hold_for_services_that_trade_there_too() {
    let backend = instances();
    let registry =
        format!("federations: {{{}}}", federation("request: [validate, {set: {header: X-Member, value: $caller}}]"));
    let to = "to: {url: 'trader:Orders', federation: f, where: $region = header('Region')}";
    let services = format!("services: {{s: {{{to}}}, known: {{callers: known, {to}}}, open: {{to: 'trader:Orders'}}}}");
    let bus = folder().start(config(&backend, &registry, &services));
    bus.member("ann")
        .does("PUT offers/a", with(orders(&backend, "a", &["GetStatus"]), json!({ "properties": { "region": "eu" } })));
    for path in ["/federations/f/Orders", "/s", "/known"] {
        let send = |name, body: &str| bus.member(name).send(Http::post(path, envelope(body)).with("Region", "eu"));
        assert_eq!(served_by(send("bob", GET_STATUS)), "a");
        assert_eq!(backend.last().header("X-Member"), Some("bob"));
        let invalid = GET_STATUS.replace("orderId", "id");
        send("bob", &invalid).expect_fault(500, "invalid-message");
        send("dee", &invalid).expect_fault(403, "forbidden");
        send("nobody", GET_STATUS).expect_status(401);
    }
    bus.member("bob").send(Http::post("/open", envelope(GET_STATUS))).expect_fault(503, "no-offer");
    assert_eq!(backend.count(), 3);
}

#[test]
fn a_caller_inquires_in_the_url_and_is_told_of_its_mistakes() {
    let (backend, bus) = exporting_status("");
    let bob = bus.member("bob");
    bob.does("PUT offers/b", with(orders(&backend, "b", &["GetStatus"]), json!({ "properties": { "region": "eu" } })));
    let eu = format!("?where={}", encoded("$region = 'eu'"));
    assert_eq!([bob.status(&eu), bob.status(&eu), bob.status("?offer=a")].map(served_by), ["b", "b", "a"]);
    for (query, part) in [
        ("wher=1", "did you mean `where`"),
        ("where=$regoin", "did you mean `region`"),
        ("where=(", "bad XPath"),
        ("where=//a", "only the offers"),
        ("choose=cheap", "`choose`"),
        ("choose=first&by=1", "goes with"),
        ("where=1&where=0", "twice"),
        (&format!("where={}1", "1-".repeat(600)), "longer than"),
    ] {
        assert_has(bob.status(&format!("?{query}")).expect_fault(500, "bad-inquiry").text(), part);
    }
}

#[test]
fn the_address_of_an_offer_that_is_a_destination_or_a_pool_is_its_owners_too() {
    let backend = instances();
    let bus = federated(
        &backend,
        "offers: {erp: {type: Orders, member: ann, operations: GetStatus, to: {pool: [BACKEND/one, BACKEND/two]}}}",
    );
    refused(bus.member("bob").api("PUT offers/b", orders(&backend, "two", &["PlaceOrder"])), 403, "at that address");
}
