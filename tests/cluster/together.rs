//! What holds for the nodes as a whole: replies, caps and rates.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use crate::harness::*;
use crate::nodes::{alive, config, nodes};
use crate::postgres::{Server, fresh_database, psql};

/// A back end that takes a moment, and the most requests that it has had at once.
fn gauged(time: u64) -> (Backend, Arc<AtomicUsize>) {
    let (at_work, peak) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let noted = peak.clone();
    let backend = Backend::start(move |request| {
        noted.fetch_max(at_work.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(time));
        at_work.fetch_sub(1, SeqCst);
        done(request)
    });
    (backend, peak)
}

fn at_each(nodes: &[Bus], count: u32) -> Vec<Http> {
    thread::scope(|scope| {
        let calls = nodes.iter().map(|node| scope.spawn(move || together(node, (0..count).map(item))));
        calls.collect::<Vec<_>>().into_iter().flat_map(|call| call.join().unwrap()).collect()
    })
}

#[test]
fn nodes_that_start_together_on_an_empty_database_all_come_up_and_one_that_stops_leaves_at_once() {
    let backend = Backend::done();
    let mut all: [Bus; 5] = nodes(&config(&backend, &fresh_database(), "", "reliability: {queue: {}}"));
    at_each(&all, 1).into_iter().for_each(|reply| drop(reply.expect_status(200)));
    assert!(all[4].terminate().success());
    eventually("it has left", || all[0].metric("wsmb_nodes", &[]) == 4.0);
    assert_eq!(all.iter().take(4).map(|node| node.metric("wsmb_takeovers_total", &[])).sum::<f64>(), 0.0);
}

#[test]
fn a_caller_gets_the_reply_that_another_node_fetched_without_waiting_for_a_poll() {
    let (backend, database) = (Backend::done(), fresh_database());
    // After one attempt, it makes no other.
    let taking = Bus::start(config(&backend, &database, "", "reliability: {queue: {rate: 1/h}}"));
    taking.send(item(0)).expect_status(200);
    let sending = Bus::start(config(&backend, &database, "", "reliability: {queue: {}}"));
    eventually("they know each other", || alive(&taking) == 2);
    // By polling alone, each would wait for both nodes' next look, which comes every 500 ms.
    let is_quick = |sent: u32| {
        let began = Instant::now();
        assert_eq!(number(&taking.send(item(sent))), sent);
        began.elapsed() < Duration::from_millis(450)
    };
    let tries = (1..=20).position(is_quick).expect("news arrives") + 1;
    assert_eq!(sending.metric("wsmb_queue_attempts_total", &[]), tries as f64);
}

#[test]
fn concurrency_holds_for_the_cluster_and_every_node_gets_its_turn() {
    for (cap, keys) in [(1, ""), (2, "reliability: {queue: {}}"), (7, ""), (7, "reliability: {queue: {}}")] {
        let (backend, peak) = gauged(40);
        let to = format!("concurrency: {cap}, line: {{wait: 25s}}");
        let all: [Bus; 3] = nodes(&config(&backend, &fresh_database(), &to, keys));
        at_each(&all, 8 * cap).into_iter().for_each(|reply| drop(reply.expect_status(200)));
        assert!(peak.load(SeqCst) <= cap as usize, "{} at once, with a cap of {cap} and `{keys}`", peak.load(SeqCst));
    }
}

#[test]
fn a_busy_node_gets_all_places_but_one_for_each_idle_node() {
    let gate = Gate::default();
    let backend = gate.backend();
    let [busy, idle] = nodes(&config(&backend, &fresh_database(), "concurrency: 10, line: {wait: 25s}", ""));
    thread::scope(|scope| {
        scope.spawn(|| together(&busy, (0..20).map(item)));
        backend.wait_for(9);
        scope.spawn(|| idle.send(item(99)).expect_status(200));
        assert_eq!(number(&backend.wait_for(10)[9]), 99);
        gate.open();
    });
}

#[test]
fn without_the_database_each_node_keeps_its_share() {
    let ((backend, peak), server) = (gauged(20), Server::new());
    let database = server.fresh_database();
    let all: [Bus; 2] = nodes(&config(&backend, &database, "concurrency: 4", ""));
    eventually("both have a share", || psql(&database, "SELECT held FROM wsmb.shares") == "2\n2");
    server.stop();
    at_each(&all, 10).into_iter().for_each(|reply| drop(reply.expect_status(200)));
    assert!(peak.load(SeqCst) <= 4);
}

#[test]
fn concurrency_per_node_adds_up() {
    let gate = Gate::default();
    let (backend, keys) = (gate.backend(), "reliability: {queue: {wait: 0s, concurrency_per_node: 2}}");
    let all: [Bus; 3] = nodes(&config(&backend, &fresh_database(), "", keys));
    (0..10).for_each(|number| drop(all[0].accept(item(number))));
    backend.wait_for(6);
    assert_eq!((all[1].depth("sending"), all[1].depth("pending")), (6, 4));
    gate.open();
    all[2].drain();
}

#[test]
fn a_queues_rate_holds_for_the_cluster() {
    let backend = Backend::done();
    let all: [Bus; 3] = nodes(&config(&backend, &fresh_database(), "", "reliability: {queue: {wait: 0s, rate: 10/s}}"));
    let began = Instant::now();
    (0..24).for_each(|number| drop(all[0].accept(item(number))));
    backend.wait_for(24);
    assert!(began.elapsed() > Duration::from_millis(1900), "24 attempts in {:?}", began.elapsed());
}
