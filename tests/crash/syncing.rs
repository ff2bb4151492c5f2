//! Nothing is promised before it is synced. A kill cannot show that, since the page cache survives it.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::api::{self, ids, order};
use crate::disk::Disk;
use crate::support::{Backend, Bus, Http, poll};

const QUEUE: &str = "{dedupe: {}, queue: {wait: 0s}}";
const DEDUPE: &str = "{dedupe: {}}";
const ID: &str = "the-first-order";
/// In the body alone, whereas an id is stored beside it too.
const CONTENT: &str = "<note>forty crates of lemons</note>";

fn send_aside(bus: &Bus, request: Http) -> JoinHandle<Http> {
    let mut client = bus.client();
    thread::spawn(move || client.send(request))
}

/// Time for a reply or a delivery that does not wait for the sync to show itself.
fn linger() {
    thread::sleep(Duration::from_millis(500));
}

#[test]
fn the_202_and_the_delivery_wait_until_the_body_is_synced() {
    let backend = Backend::ok();
    let (disk, bus) = Disk::start(&backend, QUEUE);
    disk.hold_sync_of(CONTENT);
    let reply = send_aside(&bus, order("/s", ID, CONTENT));
    disk.wait_until_syncing(CONTENT);
    linger();
    assert!(!reply.is_finished(), "answered before the sync: {:?}", reply.join());
    assert_eq!(backend.count(), 0);

    disk.release_syncs();
    reply.join().unwrap().expect_status(202);
    assert_eq!(ids(&backend.wait_for(1)), [ID]);
}

#[test]
fn a_duplicate_gets_no_202_while_the_first_is_not_synced() {
    let backend = Backend::ok();
    let (disk, bus) = Disk::start(&backend, QUEUE);
    api::call(&bus, "POST", "pause");
    disk.hold_sync_of(CONTENT);
    let first = send_aside(&bus, order("/s", ID, CONTENT));
    disk.wait_until_syncing(CONTENT);
    let duplicate = send_aside(&bus, order("/s", ID, CONTENT));
    linger();
    assert!(!first.is_finished(), "answered before the sync: {:?}", first.join());
    assert!(!duplicate.is_finished(), "answered before the sync: {:?}", duplicate.join());

    disk.release_syncs();
    first.join().unwrap().expect_status(202);
    duplicate.join().unwrap().expect_status(202);
    assert_eq!(api::count(&bus, &[]), 1);
}

#[test]
fn a_request_that_comes_during_a_sync_waits_for_one_of_its_own() {
    const LATER: &str = "<note>a barrel of herring</note>";
    let backend = Backend::ok();
    let (disk, bus) = Disk::start(&backend, QUEUE);
    api::call(&bus, "POST", "pause");
    disk.hold_sync_of(CONTENT);
    let first = send_aside(&bus, order("/s", ID, CONTENT));
    disk.wait_until_syncing(CONTENT);
    let second = send_aside(&bus, order("/s", "the-second-order", LATER));
    linger();

    disk.hold_sync_of(LATER);
    first.join().unwrap().expect_status(202);
    disk.wait_until_syncing(LATER);
    linger();
    assert!(!second.is_finished(), "answered before the sync: {:?}", second.join());
    disk.release_syncs();
    second.join().unwrap().expect_status(202);
}

#[test]
fn with_dedupe_alone_nothing_is_sent_until_the_key_is_synced() {
    let backend = Backend::ok();
    let (disk, bus) = Disk::start(&backend, DEDUPE);
    disk.hold_sync_of(ID);
    let reply = send_aside(&bus, order("/s", ID, ""));
    disk.wait_until_syncing(ID);
    linger();
    assert_eq!(backend.count(), 0, "sent before the sync");

    disk.release_syncs();
    reply.join().unwrap().expect_status(200);
    assert_eq!(backend.count(), 1);
}

#[test]
fn a_failed_sync_gives_a_fault_that_says_maybe_and_the_resend_is_delivered_once() {
    for reliability in [QUEUE, DEDUPE] {
        for killed in [false, true] {
            let backend = Backend::ok();
            let (disk, mut bus) = Disk::start(&backend, reliability);
            disk.hold_sync_of(ID);
            disk.fail_held_syncs();
            bus.send(order("/s", ID, "")).expect_fault(500, "store-unavailable").expect_sent("maybe");
            assert_eq!(backend.count(), 0);

            if killed {
                bus.kill();
            }
            disk.release_syncs();
            if killed {
                bus.restart();
            }
            let resent = poll(|| Some(bus.send(order("/s", ID, ""))).filter(|reply| reply.status() != 503));
            assert!(resent.as_ref().is_some_and(|reply| reply.status() < 300), "{reliability}: {resent:?}");
            api::wait_until_drained(&bus);
            assert_eq!(ids(&backend.requests()), [ID], "{reliability}, killed: {killed}");
        }
    }
}
