//! What a node without the label does for a placed service, and what it leaves alone.

use super::*;
use crate::postgres::psql;

#[test]
fn the_caller_is_proved_at_the_first_door_and_known_at_every_stage() {
    let backend = Backend::done();
    let services = "
  s: {place: a, callers: [ann, bob], to: 'service:b'}
  b: {place: b, callers: [ann], from: [], request: {set: {node: //k, value: $caller}}, to: BACKEND}
callers: {ann: {api_key: key-of-ann-0123456789}, bob: {api_key: key-of-bob-0123456789}}";
    let [other, _own] = Cluster::new(&backend, services).nodes(["other", "a,b"]);
    let from = |name: &str| item(1).with("X-API-Key", format!("key-of-{name}-0123456789"));
    other.send(item(1)).expect_status(401);
    other.send(from("bob")).expect_status(403);
    other.send(from("ann")).expect_status(200);
    assert_eq!((backend.last().element("k").unwrap().as_str(), backend.last().header("X-API-Key")), ("ann", None));
    assert_eq!(other.ask(&other.accept(asynchronous(from("ann")))).status(), 401);
}

#[test]
fn forwarded_credentials_reach_the_last_stage_and_leave_the_store() {
    let backend = Backend::done();
    let cluster = Cluster::of_stages(&backend, [""; 3]);
    let node = cluster.node("a,b,c");
    node.send(item(1).with("Authorization", "Bearer hush-hush")).expect_status(200);
    assert_eq!(backend.last().header("Authorization"), Some("Bearer hush-hush"));
    node.drain();
    let database = cluster.database();
    assert_eq!(psql(database, "SELECT count(*) FROM wsmb.bodies"), "0");
    let holding = "SELECT count(*) FROM wsmb.endings WHERE position('hush-hush'::bytea IN bytes) > 0";
    assert_eq!(psql(database, holding), "0");
    eventually("every request can be purged", || {
        psql(database, "SELECT count(*) FROM wsmb.requests WHERE purge_at IS NULL OR owes <> 0") == "0"
    });
}

#[test]
fn a_trigger_redirects_at_the_door_and_the_labelled_node_delivers() {
    let (backend, spare) = (Backend::done(), Backend::done());
    let trigger = format!("triggers: {{deep: {{depth: 1, redirect: '{}'}}}}", spare.url());
    let cluster =
        Cluster::new(&backend, &format!("\n  s: {{place: a, to: BACKEND, reliability: {{ASYNC}}, {trigger}}}"));
    let other = cluster.node("other");
    eventually("it redirects", || {
        other.accept(item(1));
        other.metric("wsmb_trigger_actions_total", &[("action", "redirected")]) > 0.0
    });
    assert_eq!(spare.count(), 0);
    let _own = cluster.node("a");
    other.drain();
    assert_eq!((spare.count(), backend.count() > 0), (1, true));
}

#[test]
fn only_the_nodes_of_a_placed_service_check_its_pool() {
    let (backend, common) = (Backend::ok(), Backend::ok());
    let pool = |url: &str| format!("{{pool: ['{url}'], health: {{request: ping.xml, every: 50ms}}}}");
    let services = format!("\n  s: {{place: a, to: {}}}\n  t: {{to: {}}}", pool(&backend.url()), pool(&common.url()));
    let Cluster(config) = Cluster::new(&backend, &services);
    let start = |labels| folder().env("WSMB_LABELS", labels).file("ping.xml", envelope("<ping/>")).start(&config);
    let _other = start("");
    common.wait_for(5);
    assert_eq!(backend.count(), 0);
    let _own = start("x, a");
    backend.wait_for(1);
}

#[test]
fn requests_keep_their_order_although_the_steps_make_the_key() {
    let backend = Backend::done();
    let service =
        "\n  s: {place: a, request: {split: //n}, reliability: {order: {key: //n mod 2}, ASYNC}, to: BACKEND}";
    let cluster = Cluster::new(&backend, service);
    let other = cluster.node("other");
    (0..10).for_each(|round| drop(other.accept(batch("B", &[3 * round, 3 * round + 1, 3 * round + 2]))));
    let _own = cluster.nodes(["a", "a"]);
    backend.wait_for(30);
    let (even, odd): (Vec<_>, Vec<_>) = backend.numbers().into_iter().partition(|number| number % 2 == 0);
    assert!(even.is_sorted() && odd.is_sorted(), "{even:?} {odd:?}");
}

#[test]
fn an_aggregate_and_a_topic_hand_on_to_a_placed_service() {
    let backend = Backend::done();
    let services = "
  s: {place: a, request: {aggregate: {until: //n = 3, timeout: 1h, to: 'service:b'}}, reliability: {ASYNC}}
  news: {to: 'topic:news'}
  b: {place: b, SIGNED, to: BACKEND}
topics: {news: {subscribers: {stage: {to: 'service:b'}}}}";
    let cluster = Cluster::new(&backend, services);
    let other = cluster.node("other");
    (1..=3).for_each(|number| drop(other.accept(item(number))));
    let _own = cluster.node("a,b");
    assert_eq!(texts(&backend.wait_for(1)[0].text(), "n"), ["1", "2", "3"]);
    other.post("/news", item(4).body).expect_status(202);
    assert_eq!(signers(&backend.wait_for(2)[1]), ["a,b"]);
    other.drain();
}

#[test]
fn a_request_still_goes_to_the_address_of_its_port_and_a_reply_gets_its_callers_version_back() {
    let backend = Backend::echo();
    let wsdl = Wsdl::new(&schema(&(element("op", "") + &element("admin", ""))));
    let wsdl = wsdl.port("Old", "soap", &format!("{}/old", backend.url())).operation("Op", "op", "");
    let wsdl = wsdl.port("New", "soap12", &format!("{}/new", backend.url())).operation("Op", "op", "");
    let services = "
  s: {place: a, to: {url: 'service:b', on_send: {soap_version: '1.2'}}}
  b: {place: a, wsdl: b.wsdl}";
    let node = folder().file("b.wsdl", wsdl.text()).env("WSMB_LABELS", "a").start(Cluster::new(&backend, services).0);
    assert_has(node.post("/s", envelope(&op(""))).expect_status(200).text(), SOAP11);
    assert_eq!(backend.last().target(), "/new");
}

#[test]
fn a_masked_value_stays_masked_at_every_stage_under_any_name() {
    let backend = Backend::start(|request| fault("Server", &format!("{} is blocked", request.element("pan").unwrap())));
    let services = "
  s: {place: a, request: [{set: {node: //pan, value: //card}}, {remove: //card}], response: {xslt: sign.xsl}, to: 'service:b'}
  b: {place: b, SIGNED, to: BACKEND}
mask: //card";
    let [a, _b] = Cluster::new(&backend, services).nodes(["a", "b"]);
    let request = call("<op><card>4111222233334444</card><pan/></op>").with("Idempotency-Key", "m");
    assert_has(a.outcome(&a.accept(asynchronous(request))).text(), "4111222233334444 is blocked");
    let shown = a.queue("show m");
    assert!(shown.matches("******** is blocked").count() >= 4, "{shown}");
    assert_lacks(shown + &a.queue("summary"), "4111222233334444");
}

#[test]
fn no_handshake_reaches_the_back_end_from_a_node_without_the_label() {
    let backend = Backend::ok();
    let other = Cluster::new(&backend, "\n  s: {place: a, to: BACKEND}").node("other");
    other.send(post("").with("Authorization", "NTLM TlRMTVNTUAABAAAA")).expect_fault(500, "connection-auth");
    assert_eq!(backend.connections(), 0);
}
