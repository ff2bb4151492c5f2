//! Where the work is done, and what a lost node does to it.

use super::*;
use crate::relay::{Cut, Relay};

#[test]
fn each_stage_runs_its_steps_on_its_own_node_and_any_node_gives_the_final_reply() {
    let backend = Backend::done();
    let nodes = Cluster::of_stages(&backend, [""; 3]).nodes(["a", "b", "c", "other"]);
    for (index, node) in nodes.iter().enumerate() {
        assert_eq!(signers(&node.send(item(1)).expect_status(200)), ["c", "b", "a"]);
        assert_eq!(signers(&backend.last()), ["a", "b", "c"]);
        let accepted = node.accept(asynchronous(item(2)));
        assert_eq!(signers(&nodes[(index + 1) % 4].outcome(&accepted)), ["c", "b", "a"]);
    }
    assert_eq!(backend.count(), 8);
    let attempts = |node: &Bus, service| node.metric("wsmb_queue_attempts_total", &[("service", service)]);
    for (node, own) in nodes.iter().zip(["s", "b", "c", ""]) {
        ["s", "b", "c"].into_iter().for_each(|service| assert_eq!(attempts(node, service) > 0.0, service == own));
        assert_lacks(node.log(), "took the attempt over");
    }
    nodes[0].drain();
    assert_has(nodes[3].process.stdout(), "nodes labelled a; this node stores its requests for them");
}

#[test]
fn messages_wait_visibly_in_the_queue_of_a_stage_that_has_no_node() {
    let backend = Backend::done();
    let cluster = Cluster::of_stages(&backend, [""; 3]);
    let first = cluster.node("a");
    let accepted = [1, 2, 3].map(|number| first.accept(asynchronous(item(number))));
    first.wait_at("b", "(request)", 3, "pending");
    assert_has(first.queue("summary"), "no node has the label b");
    assert_has(first.log_line("no node has their label"), "label=\"b\"");
    assert_eq!(first.metric("wsmb_queue_halted", &[("service", "b"), ("reason", "no-node")]), 1.0);
    assert_eq!(first.ask(&accepted[0]).status(), 202);

    let _second = cluster.node("b,c");
    for accepted in &accepted {
        assert_eq!(signers(&first.outcome(accepted)), ["b,c", "b,c", "a"]);
    }
    first.log_line("a node runs the service again");
}

#[test]
fn a_reply_waits_for_the_node_that_has_its_response_steps_unless_an_operator_drops_it() {
    let gate = Gate::default();
    let backend = gate.backend();
    let [a, mut b, _c] = Cluster::of_stages(&backend, [""; 3]).nodes(["a", "b", "c"]);
    let [kept, dropped] = ["kept", "dropped"].map(|id| a.accept(asynchronous(item(1)).with("Idempotency-Key", id)));
    backend.wait_for(2);
    assert!(b.terminate().success());
    gate.open();
    a.wait_at("b", "(response)", 2, "pending");
    a.queue("drop dropped --state pending");
    a.outcome(&dropped).expect_fault(500, "dropped").expect_sent("yes");
    b.restart();
    assert_eq!(signers(&a.outcome(&kept)), ["c", "b", "a"]);
    assert_eq!(backend.count(), 2);
}

#[test]
fn killing_the_nodes_of_earlier_stages_loses_repeats_and_reorders_nothing() {
    let backend = Backend::done();
    let cluster = Cluster::of_stages(&backend, ["reliability: {order: {key: //k}, ASYNC}", "", ""]);
    let [mut a, mut b, c] = cluster.nodes(["a", "b", "c"]);
    let mut accepted = Vec::new();
    for round in 0..4 {
        let numbers = round * 40..(round + 1) * 40;
        accepted.extend(numbers.map(|number| c.accept(keyed(&format!("k{}", number % 20), number))));
        let node = if round % 2 == 0 { &mut b } else { &mut a };
        node.restart();
    }
    for (accepted, number) in accepted.iter().zip(0..) {
        let reply = c.outcome(accepted).expect_status(200);
        assert_eq!((crate::harness::number(&reply), signers(&reply).concat()), (number, "cba".to_owned()));
    }
    let numbers = backend.numbers();
    for key in 0..20 {
        let own: Vec<_> = numbers.iter().copied().filter(|number| number % 20 == key).collect();
        assert_eq!(own, (key..160).step_by(20).collect::<Vec<_>>());
    }
}

#[test]
fn hand_offs_whose_commits_are_cut_happen_once() {
    let backend = Backend::done();
    let cluster = Cluster::of_stages(&backend, ["reliability: {ASYNC}", "reliability: {ASYNC}", ""]);
    let relay = Relay::before(cluster.database());
    let _b = Cluster(cluster.0.replace(cluster.database(), &relay.url)).node("b");
    let rest = cluster.node("a,c");
    let mut accepted = Vec::new();
    for cut in [Cut::Before, Cut::After, Cut::After].repeat(3) {
        relay.cut_at(b"COMMIT\0", cut);
        eventually("a commit is cut", || {
            accepted.push(rest.accept(item(accepted.len() as u32)));
            relay.has_cut()
        });
    }
    accepted.iter().for_each(|accepted| assert_eq!(signers(&rest.outcome(accepted)), ["a,c", "b", "a,c"]));
    let mut numbers = backend.numbers();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..accepted.len() as u32));
}

#[test]
fn a_node_that_froze_in_its_steps_hands_nothing_on_when_it_wakes() {
    let (backend, gate) = (Backend::done(), Gate::default());
    let lookup = gate.backend();
    let enrich = format!("enrich: {{to: {{url: '{}', idempotent: true}}, into: //op}}", lookup.url());
    let cluster = Cluster::new(&backend, &format!("\n  s: {{place: a, to: BACKEND, request: {{{enrich}}}}}"));
    let mut frozen = cluster.node("a");
    let accepted = frozen.accept(asynchronous(item(1)));
    lookup.wait_for(1);
    frozen.process.signal("STOP");
    gate.open();
    let other = cluster.node("a");
    other.outcome(&accepted).expect_status(200);
    frozen.process.signal("CONT");
    frozen.log_line("took the attempt over");
    other.drain();
    assert_eq!((lookup.count(), backend.count()), (2, 1));
}

#[test]
fn a_node_without_the_label_repeats_a_dead_nodes_steps_but_not_its_delivery() {
    let (backend, lookup) = (Backend::start(|_| Act::Hang), Backend::start(|_| Act::Hang));
    let enrich = format!("enrich: {{to: {{url: '{}', idempotent: true}}, into: //op}}", lookup.url());
    let cluster = Cluster::new(&backend, &format!("\n  s: {{place: a, to: BACKEND, request: {{{enrich}}}}}"));
    let [other, mut own] = cluster.nodes(["other", "a"]);
    let accepted = other.accept(asynchronous(item(1)));
    lookup.wait_for(1);
    own.kill();
    other.wait_at("s", "(request)", 1, "pending");

    lookup.answer(Http::ok(envelope("<found/>")));
    own.restart();
    backend.wait_for(1);
    own.kill();
    other.outcome(&accepted).expect_fault(500, "in-doubt");
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_queue_hands_on_to_a_placed_service_and_that_to_another_queue() {
    let backend = Backend::done();
    let services = "
  s: {reliability: {queue: {}}, SIGNED, to: 'service:b'}
  b: {place: b, SIGNED, to: 'service:c'}
  c: {reliability: {queue: {}}, request: {split: //n}, to: BACKEND}";
    let [other, _own] = Cluster::new(&backend, services).nodes(["other", "b"]);
    let reply = other.send(batch("B", &[1, 2]));
    assert_eq!(texts(&reply.text(), "n"), ["1", "2"]);
    assert_eq!(signers(&reply), ["b", "other", "b", "other"]);
    assert_eq!(signers(&backend.last()), ["other", "b"]);
}

#[test]
fn a_node_with_a_store_of_its_own_runs_every_stage() {
    let backend = Backend::done();
    let Cluster(config) = Cluster::of_stages(&backend, [""; 3]);
    let bus = signing("one").start(config.split_once('\n').unwrap().1);
    assert_eq!(signers(&bus.send(item(1))), ["one"; 3]);
    assert_has(bus.process.stdout(), "nodes labelled c; this node runs it");
}

#[test]
fn the_backlog_of_a_service_that_is_no_longer_placed_goes_on_and_old_replies_stay_as_they_were() {
    let backend = Backend::done();
    let cluster = Cluster::new(&backend, "\n  s: {place: a, SIGNED, to: BACKEND}");
    let [other, mut own] = cluster.nodes(["other", "a"]);
    let early = other.accept(asynchronous(item(1)));
    other.outcome(&early);
    assert!(own.terminate().success());
    let late = other.accept(asynchronous(item(2)));

    reload(&other, &cluster.0.replace("place: a, ", "")).success();
    assert_eq!(signers(&other.outcome(&late)), ["other"]);
    assert_eq!(signers(&other.outcome(&early)), ["a"]);
}

#[test]
fn nothing_lets_a_request_pass_the_ordered_backlog_or_the_steps_that_it_waits_for() {
    let backend = Backend::done();
    let service = "\n  s: {place: a, SIGNED, to: {use: erp}, reliability: {order: {key: //k}, ASYNC}}";
    let cluster = Cluster::new(&backend, &format!("{service}\ndestinations: {{erp: {{url: BACKEND}}}}"));
    let other = cluster.node("other");
    let accepted = other.accept(item(1));
    assert_has(reload(&other, &cluster.0.replace("place: a, ", "")).failure(), "loses its `place`");
    assert_has(other.try_queue("retry --state pending --to erp").failure(), "has yet to pass the steps of `s`");
    reload(&other, &cluster.0.replace("place: a", "place: other")).success();
    assert_eq!(signers(&other.outcome(&accepted)), ["other"]);
}

fn reload(node: &Bus, config: &str) -> Output {
    node.folder.write("wsmb.yaml", config);
    node.folder.clone().env("WSMB_ADMIN", node.admin).run(&["reload"])
}
