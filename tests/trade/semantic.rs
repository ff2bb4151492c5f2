//! Statements, SPARQL and named queries.

use crate::market::*;

const ONTOLOGY: &str = "@prefix x: <urn:x:> .
x:Frozen rdfs:subClassOf x:Food . x:IceCream rdfs:subClassOf x:Frozen . x:Nails rdfs:subClassOf x:Hardware .
x:Food rdfs:label \"food\" . x:Hardware rdfs:label \"hardware\" .";
const SELLS: &str =
    "SELECT ?offer ?goods { ?offer <urn:x:sells>/rdfs:subClassOf*/rdfs:label ?goods } ORDER BY DESC(?offer)";

/// In `f`, ann's dairy sells ice cream and bob's forge nails. In `g`, dee says that both sell food.
fn shops(keys: &str) -> (Backend, Bus) {
    let backend = instances();
    let registry = format!("federations: {{{}, g: {{members: dee, addresses: BACKEND}}}}", federation(keys));
    let to = "{url: 'trader:Orders', federation: f, lookup: {query: ann/sells, with: {goods: header('Goods')}}}";
    let bus = folder().start(config(&backend, &registry, &format!("services: {{s: {{to: {to}}}}}")));
    let dee = bus.member("dee").at("g");
    for (member, name, goods) in [(bus.member("ann"), "dairy", "IceCream"), (bus.member("bob"), "forge", "Nails")] {
        member.does(
            &format!("PUT offers/{name}"),
            with(orders(&backend, name, &["GetStatus"]), json!({ "properties": { "region": "e\"u" } })),
        );
        member.does("PUT statements/stock", json!(format!("offer:{name} <urn:x:sells> <urn:x:{goods}> .")));
    }
    dee.does("PUT offers/forge", orders(&backend, "secret", &["GetStatus"]));
    dee.does("PUT statements/stock", json!("offer:forge <urn:x:sells> [ rdfs:label 'food', 'secret' ] ."));
    bus.member("ann").does("PUT statements/goods", json!(ONTOLOGY));
    (backend, bus)
}

fn buy(bus: &Bus, goods: &str) -> Http {
    bus.member("bob").send(call(GET_STATUS).with("Goods", goods))
}

fn rows(member: Member<'_>, query: &str) -> Vec<String> {
    let request = Http::request("GET", &format!("/federations/f/api/sparql?query={}", encoded(query)));
    member
        .send(request.with("Accept", "text/csv"))
        .expect_status(200)
        .text()
        .lines()
        .skip(1)
        .map(str::to_owned)
        .collect()
}

#[test]
fn a_named_query_over_a_members_ontology_picks_a_destination_and_sees_no_other_federation() {
    let (backend, mut bus) = shops("");
    assert_has(buy(&bus, "food").expect_fault(503, "no-offer").text(), "not installed");
    bus.member("ann")
        .folder()
        .file("sells.rq", SELLS)
        .run(&["federation", "queries", "put", "sells", "sells.rq"])
        .success();
    for _ in 0..2 {
        assert_eq!(["food", "food", "hardware"].map(|goods| served_by(buy(&bus, goods))), ["dairy", "dairy", "forge"]);
        buy(&bus, "secret").expect_fault(503, "no-offer");
        buy(&bus, "food\" } #").expect_fault(503, "no-offer");
        bus.restart();
    }
    let bob = bus.member("bob");
    assert_eq!(served_by(bob.status("?lookup=ann/sells&choose=first")), "forge");
    bob.status("?lookup=ann/sells&with.colour=red").expect_fault(500, "bad-inquiry");
    bus.member("dee").at("g").status("?lookup=ann/sells").expect_fault(503, "no-offer");
    let all = rows(bob, "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }").join("\n");
    for hidden in ["secret", "dee", &backend.url()] {
        assert_lacks(&all, hidden);
    }
}

#[test]
fn a_lookup_follows_statements_queries_and_members_at_once() {
    let (_backend, bus) = shops("");
    let (ann, bob) = (bus.member("ann"), bus.member("bob"));
    ann.does("PUT queries/sells", json!(SELLS));
    bob.does("PUT queries/sells", json!("SELECT ?offer ?goods { BIND(offer:forge AS ?offer) BIND('food' AS ?goods) }"));
    assert_eq!(served_by(buy(&bus, "food")), "dairy");
    bob.does("PUT statements/stock", json!("offer:forge <urn:x:sells> <urn:x:Frozen> ."));
    ann.does("DELETE statements/stock", Value::Null);
    assert_eq!(served_by(buy(&bus, "food")), "forge");
    ann.does("PUT queries/sells", json!("SELECT ?offer ?goods { ?offer wsmb:name ?goods }"));
    assert_eq!(served_by(buy(&bus, "dairy")), "dairy");
    ann.does("DELETE membership", Value::Null);
    assert_has(buy(&bus, "forge").expect_fault(503, "no-offer").text(), "not installed");
    assert_eq!(rows(bob, "SELECT ?s { ?s rdfs:label ?o }"), [""; 0]);
}

#[test]
fn the_graph_has_the_types_operations_and_offers() {
    let (_backend, bus) = shops("");
    let query = "SELECT ?name ?member ?operation ?region { ?offer a type:Orders ; wsmb:name ?name ; wsmb:member ?member ;
        prop:region ?region ; wsmb:exports ?op . type:Orders wsmb:operation ?op . ?op wsmb:action ?operation } ORDER BY ?name";
    let row = |name, member| format!("{name},urn:wsmb:member:{member},urn:shop:orders/GetStatus,\"e\"\"u\"");
    assert_eq!(rows(bus.member("bob"), query), [row("dairy", "ann"), row("forge", "bob")]);
    assert_eq!(rows(bus.member("bob"), "SELECT ?s { GRAPH member:bob { ?s ?p ?o } }"), ["urn:wsmb:offer:forge"]);
    let shown = bus.member("bob").folder().file("q.rq", "ASK { offer:dairy a wsmb:Offer }").run(&[
        "federation",
        "sparql",
        "q.rq",
    ]);
    assert_eq!(shown.success(), "true\n");
}

#[test]
fn a_member_cannot_describe_anothers_offer_or_speak_for_the_bus() {
    let (backend, bus) = shops("");
    let bob = bus.member("bob");
    for (document, part) in [
        ("offer:dairy <urn:x:sells> <urn:x:Nails> .", "another's"),
        ("offer:forge prop:region 'us' .", "only the bus"),
        ("offer:forge a type:Orders .", "only the bus"),
        ("\n\noffer:forge <urn:x:sells> .", "line 3"),
    ] {
        refused(bob.api("PUT statements/stock", json!(document)), 400, part);
    }
    refused(bob.api("DELETE statements/ann/goods", Value::Null), 404, "no such resource");
    bob.does("PUT statements/early", json!("offer:later <urn:x:is> 'bad' ."));
    bus.member("ann").does("PUT offers/later", orders(&backend, "later", &["GetStatus"]));
    assert_eq!(rows(bob, "SELECT ?o { offer:later <urn:x:is> ?o }"), [""; 0]);
}

#[test]
fn documents_are_read_as_people_save_them() {
    let (_backend, bus) = shops("");
    let (bob, turtle) = (bus.member("bob"), "\u{feff}<urn:x:a> <urn:x:name> \"Zoë\" .\r\n\r\n");
    let xml = "<?xml version='1.0' encoding='ISO-8859-1'?><!DOCTYPE r:RDF [<!ENTITY x \"urn:x:\">]>
        <r:RDF xmlns:r='http://www.w3.org/1999/02/22-rdf-syntax-ns#'><r:Description r:about='&x;a'>
        <name xmlns='urn:x:'>Zoë</name></r:Description></r:RDF>";
    let utf16 = turtle.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (file, bytes) in [("a.ttl", turtle.into()), ("b.ttl", utf16), ("c.owl", latin1(xml))] {
        bob.folder().file(file, bytes).run(&["federation", "statements", "put", "names", file]).success();
        assert_eq!(rows(bob, "SELECT ?o { ?s <urn:x:name> ?o }"), ["Zoë"], "{file}");
    }
    assert_has(
        bob.folder()
            .file("d.ttl", latin1(&turtle[3..]))
            .run(&["federation", "statements", "put", "names", "d.ttl"])
            .failure(),
        "not UTF-8",
    );
}

#[test]
fn a_query_only_reads_reaches_no_server_and_is_ended_at_its_limits() {
    let (backend, bus) = shops("limits: {query_time: 4s, query_memory: 100MiB, query_result: 64KiB}");
    let doubling: String = (0..40).map(|n| format!("BIND(CONCAT(?v{n}, ?v{n}) AS ?v{})", n + 1)).collect();
    let endless: String = (0..12).map(|n| format!("?s{n} ?p{n} ?o{n} . ")).collect();
    let searching: String = (0..8).map(|n| format!("?s{n} ?p{n} ?o{n} FILTER EXISTS {{ ")).collect();
    for (query, part) in [
        ("INSERT DATA { <urn:a> <urn:b> <urn:c> }".to_owned(), "only read"),
        (format!("LOAD <{}>", backend.url()), "only read"),
        (format!("SELECT * {{ SERVICE <{}> {{ ?s ?p ?o }} }}", backend.url()), "SERVICE is not allowed"),
        ("SELECT * {".to_owned(), "bad SPARQL"),
        (format!("SELECT * {{ {endless} }}"), "larger than the limit"),
        (format!("ASK {{ {searching} FILTER(RAND() > 2) {} }}", "}".repeat(8)), "longer than the limit"),
        (format!("SELECT (STRLEN(?v40) AS ?n) {{ BIND('x' AS ?v0) {doubling} }}"), "more memory"),
        (format!("ASK {}{}", "{".repeat(30_000), "}".repeat(30_000)), "nests too deeply"),
    ] {
        refused(bus.member("bob").api("POST sparql", json!(query)), 400, part);
    }
    assert_eq!(rows(bus.member("bob"), &format!("SELECT * FROM <{}> {{ ?s ?p ?o }}", backend.url())), [""; 0]);
    refused(bus.member("bob").api("PUT queries/q", json!("SELECT ?s { ?s ?p ?o }")), 400, "?offer");
    assert_eq!(backend.count(), 0);
    served_by(bus.member("bob").status(""));
}
