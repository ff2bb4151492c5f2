//! A ledger, kept outside the bus, of the pieces that it has acknowledged while it is killed at random.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use crate::harness::*;
use crate::postgres::fresh_database;

const SIZE: u32 = 4;
const KILLS: usize = 8;
/// No more groups are begun after this.
const MOST: u32 = 20_000;

/// Sends whole groups, each piece again and again until it is acknowledged.
fn feed(addresses: &Mutex<Vec<SocketAddr>>, groups: &AtomicU32, stop: &AtomicBool) {
    while !stop.load(SeqCst) && groups.load(SeqCst) < MOST {
        let group = groups.fetch_add(1, SeqCst);
        for number in group * SIZE..(group + 1) * SIZE {
            eventually("a piece is acknowledged", || {
                let address = fastrand::choice(addresses.lock().unwrap().clone()).unwrap();
                let piece = keyed(&group.to_string(), number).with("Idempotency-Key", number);
                let reply = Client::try_connect(address).and_then(|mut client| client.try_send(piece));
                reply.is_ok_and(|reply| reply.status() == 202)
            });
        }
    }
}

fn every_aggregate_arrives_whole(store: &str, nodes: usize) {
    let backend = Backend::ok();
    let step = format!("{{key: //k, count: {SIZE}, timeout: 1h, merge: //n, to: {{url: BACKEND, idempotent: true}}}}");
    let config = format!("{{store: '{store}', services: {{s: {{request: {{aggregate: {step}}}}}}}}}");
    let mut buses: Vec<_> = (0..nodes).map(|_| start(&backend, &config)).collect();
    let addresses = Mutex::new(buses.iter().map(|bus| bus.address).collect::<Vec<_>>());
    let (groups, stop) = (AtomicU32::new(0), AtomicBool::new(false));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| feed(&addresses, &groups, &stop));
        }
        for _ in 0..KILLS {
            let (begun, victim) = (groups.load(SeqCst), fastrand::usize(..nodes));
            poll(|| (groups.load(SeqCst) >= (begun + 5).min(MOST)).then_some(()));
            thread::sleep(Duration::from_millis(fastrand::u64(..60)));
            buses[victim].kill();
            // Until it is back, nothing is sent to a port that another test may be given.
            let mut addresses = addresses.lock().unwrap();
            buses[victim].restart();
            addresses[victim] = buses[victim].address;
        }
        stop.store(true, SeqCst);
    });
    eventually("nothing waits", || buses[0].metric("wsmb_aggregates_waiting", &[]) == 0.0);
    buses[0].drain();

    // An attempt that a kill cut short is repeated, under the same id.
    let mut arrived = BTreeMap::new();
    for whole in backend.requests() {
        let group: u32 = whole.element("k").unwrap().parse().unwrap();
        let expected: Vec<_> = (group * SIZE..(group + 1) * SIZE).map(|number| number.to_string()).collect();
        assert_eq!(texts(&whole.text(), "n"), expected);
        let id = whole.header("Idempotency-Key").unwrap().to_owned();
        assert_eq!(*arrived.entry(group).or_insert(id.clone()), id, "group {group} was made twice");
    }
    assert!(groups.load(SeqCst) as usize >= 5 * KILLS);
    assert_eq!(arrived.into_keys().collect::<Vec<_>>(), (0..groups.load(SeqCst)).collect::<Vec<_>>());
}

#[test]
fn aggregates_survive_kills_whole_on_sqlite() {
    every_aggregate_arrives_whole("wsmb-data", 1);
}

#[test]
fn aggregates_survive_kills_whole_at_two_nodes_on_postgres() {
    every_aggregate_arrives_whole(&fresh_database(), 2);
}
