//! The same promises, with PostgreSQL as the store.

use crate::harness::*;
use crate::postgres::{Server, fresh_database, psql};

fn bus_on(database: &str, backend: &Backend, keys: &str) -> Bus {
    start(backend, &format!("{{store: '{database}', services: {{s: {{to: {{url: BACKEND, STEADY}}, {keys}}}}}}}"))
}

#[test]
fn a_hundred_duplicates_at_two_nodes_make_one_call_and_get_equal_replies() {
    for reliability in ["reliability: {dedupe: {key: //k}}", "reliability: {dedupe: {key: //k}, queue: {}}"] {
        let (backend, database) = (Backend::counting(), fresh_database());
        let mut nodes = [0, 1].map(|_| bus_on(&database, &backend, reliability));
        let mut replies = std::thread::scope(|scope| {
            let calls = nodes.each_ref().map(|node| scope.spawn(move || together(node, vec![item(1); 50])));
            calls.map(|call| call.join().unwrap()).concat()
        });
        nodes[0].restart();
        replies.push(nodes[0].send(item(1)));
        replies.into_iter().for_each(|reply| assert_bytes(reply.body, envelope("<call>1</call>")));
        assert_eq!(backend.count(), 1);
    }
}

#[test]
fn a_key_waits_for_a_gap_and_a_dead_letter_and_leaves_no_body_behind() {
    let (backend, database) = (Backend::failing(2, || fault("Server", "closed").into()), fresh_database());
    let bus = bus_on(&database, &backend, "reliability: {order: {key: //k, sequence: //n}, ASYNC}");
    [3, 2].into_iter().for_each(|number| drop(bus.accept(item(number).with("Idempotency-Key", number))));
    assert_has(bus.queue("summary"), "the missing number 1");
    bus.accept(item(1));
    bus.wait_until(1, "dead");
    assert_has(bus.queue("summary"), "2 (dead: receiver-fault)");
    bus.folder.write("fix.xml", item(7).body);
    bus.queue("retry 2 --body fix.xml --key a --older-than 1ms");
    bus.drain();
    assert_eq!(backend.numbers(), [1, 2, 7, 3]);
    assert_eq!(psql(&database, "SELECT count(*) FROM wsmb.bodies"), "0");
}

#[test]
fn a_resent_batch_repeats_no_part_that_succeeded() {
    let backend = Backend::failing(2, || Http::reply(503).into());
    let bus = bus_on(&fresh_database(), &backend, "reliability: {dedupe: {}}, request: {split: //n}");
    bus.send(batch("B", &[1, 2, 3])).expect_fault(500, "parts-failed");
    backend.script(done);
    assert_eq!(texts(&bus.send(batch("B", &[1, 2, 3])).text(), "n"), ["1", "2", "3"]);
    assert_eq!(backend.numbers(), [1, 2, 3, 2]);
}

#[test]
fn a_crash_during_an_attempt_is_a_doubt() {
    let backend = Backend::start(|_| Act::Hang);
    let mut bus = bus_on(&fresh_database(), &backend, "reliability: {ASYNC}");
    let accepted = bus.accept(item(1));
    backend.wait_for(1);
    bus.restart();
    bus.outcome(&accepted).expect_fault(500, "in-doubt");
    assert_eq!(backend.count(), 1);
}

#[test]
fn nothing_is_accepted_while_the_store_is_away_and_the_bus_recovers_by_itself() {
    let (backend, server) = (Backend::done(), Server::new());
    let bus = bus_on(&server.fresh_database(), &backend, "reliability: {dedupe: {key: //n}, ASYNC}");
    bus.outcome(&bus.accept(item(1)));
    server.stop();
    let refused = bus.send(item(2));
    assert_eq!((refused.fault_code().as_deref(), refused.header("Location")), (Some("store-unavailable"), None));
    server.start();
    let accepted = poll(|| Some(bus.send(item(3))).filter(|reply| reply.status() == 202)).unwrap();
    eventually("it is delivered", || bus.ask(&accepted).status() == 200);
    assert_eq!(backend.numbers(), [1, 3]);
}
