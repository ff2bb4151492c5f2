//! A disk that fills up without warning.

use crate::api::{self, ids, order};
use crate::disk::Disk;
use crate::support::{Backend, Bus, Gate, Http, eventually};

/// One key, so that the back end must get just the list of what was accepted.
const ORDERED: &str = "{dedupe: {}, order: {}, queue: {wait: 0s}}";

#[derive(Default)]
struct Sender {
    sent: usize,
    accepted: Vec<String>,
}

impl Sender {
    /// Sends a new order, which is either accepted or refused for certain.
    fn send(&mut self, bus: &Bus) -> bool {
        self.sent += 1;
        let id = format!("order-{}", self.sent);
        let reply = bus.send(bulky(&id));
        if reply.status() != 202 {
            reply.expect_fault(503, "store-unavailable").expect_sent("no");
            return false;
        }
        self.accepted.push(id);
        true
    }

    fn send_accepted(&mut self, bus: &Bus, count: usize) {
        assert!((0..count).all(|_| self.send(bus)), "an order was refused");
    }

    /// The store may have room left within its files.
    fn send_until_refused(&mut self, bus: &Bus) {
        eventually("ten orders in a row are refused", || (0..10).all(|_| !self.send(bus)));
    }
}

fn bulky(id: &str) -> Http {
    order("/s", id, &format!("<note>{}</note>", "x".repeat(20_000)))
}

#[test]
fn a_full_disk_gives_503_and_the_bus_resumes_by_itself_with_nothing_lost() {
    let gate = Gate::default();
    let backend = gate.backend();
    let (disk, bus) = Disk::start(&backend, ORDERED);
    let mut sender = Sender::default();
    sender.send_accepted(&bus, 20);
    backend.wait_for(1);

    disk.fill();
    sender.send_until_refused(&bus);
    // An attempt ends while there is no room for its outcome.
    gate.open();
    sender.send_until_refused(&bus);
    bus.log_line("the store cannot be written");

    disk.make_room();
    eventually("an order is accepted", || sender.send(&bus));
    sender.send_accepted(&bus, 5);
    api::wait_until_drained(&bus);
    assert_eq!(ids(&backend.requests()), sender.accepted);
}

#[test]
fn a_kill_on_a_full_disk_loses_nothing_accepted_and_revives_nothing_refused() {
    let backend = Backend::ok();
    let (disk, mut bus) = Disk::start(&backend, ORDERED);
    api::call(&bus, "POST", "pause");
    let mut sender = Sender::default();
    sender.send_accepted(&bus, 20);
    disk.fill();
    sender.send_until_refused(&bus);

    bus.kill();
    disk.make_room();
    bus.restart();
    api::call(&bus, "POST", "resume");
    api::wait_until_drained(&bus);
    assert_eq!(ids(&backend.requests()), sender.accepted);
}

#[test]
fn with_dedupe_alone_a_full_disk_lets_nothing_through_and_the_resend_runs_once() {
    let backend = Backend::ok();
    let (disk, bus) = Disk::start(&backend, "{dedupe: {}}");
    disk.fill();
    let (mut sent, mut reply) = (Vec::new(), Http::reply(200));
    eventually("an order is refused", || {
        sent.push(format!("order-{}", sent.len()));
        reply = bus.send(bulky(sent.last().unwrap()));
        reply.status() != 200
    });
    reply.expect_fault(503, "store-unavailable").expect_sent("no");
    let (refused, relayed) = sent.split_last().unwrap();
    assert_eq!(ids(&backend.requests()), relayed);

    disk.make_room();
    eventually("the resend is relayed", || bus.send(bulky(refused)).status() == 200);
    assert_eq!(ids(&backend.requests()), sent);
}
