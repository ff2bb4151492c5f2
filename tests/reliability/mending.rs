//! What `wsmb queue` changes.

use std::time::{Duration, Instant};

use crate::harness::*;
use crate::observing::troubled;

#[test]
fn a_bulk_retry_skips_doubts_unless_it_is_told() {
    let (backend, bus) = troubled();
    backend.script(done);
    let output = bus.try_queue("retry");
    assert_has(&output.stderr, "In-doubt messages were left");
    assert_eq!(output.success(), "2 messages retried.\n");
    eventually("only the doubt is left", || bus.column("list", "id") == ["C"]);
    bus.try_queue("retry C").failure();
    assert_eq!(bus.column("retry --include-in-doubt", "id"), ["C"]);
    bus.drain();
}

#[test]
fn an_id_that_only_starts_like_a_ref_retries_no_doubt() {
    let backend = Backend::start(|_| Act::Reset);
    let bus = reliable(&backend, "queue: {}");
    bus.send(item(1).with("Idempotency-Key", "@home")).expect_sent("maybe");
    assert_has(bus.try_queue("retry @home").failure(), "In-doubt messages were left");
}

#[test]
fn a_dry_run_lists_and_changes_nothing() {
    let (backend, bus) = troubled();
    let before = bus.queue("list --json");
    for (words, ids) in [("retry", "AD"), ("retry --to spare", "AD"), ("drop", "AD"), ("resolve --as delivered", "C")] {
        assert_eq!(bus.column(&format!("{words} --dry-run"), "id").concat(), ids);
    }
    assert_has(bus.queue("drop --dry-run"), "2 messages would be dropped.");
    assert_eq!((bus.queue("list --json"), backend.count()), (before, 3));
}

#[test]
fn dropping_needs_a_filter_and_frees_the_key() {
    let (backend, bus) = troubled();
    backend.script(done);
    assert_has(bus.try_queue("drop").failure(), "--all");
    bus.queue(&format!("drop {}", bus.column("list A", "ref")[0]));
    assert_eq!(number(&backend.wait_for(4)[3]), 2);
    assert_has(bus.try_queue("show A --body").failure(), "no longer stored");
}

#[test]
fn a_doubt_that_is_resolved_as_delivered_is_not_sent_again_and_frees_its_key() {
    let (backend, bus) = troubled();
    backend.script(done);
    let behind = bus.accept(keyed("c", 5));
    bus.queue("resolve C --as delivered");
    bus.outcome(&behind).expect_status(200);
    assert_eq!((&backend.numbers()[3..], bus.column("list C", "state").concat()), (&[5][..], "delivered".into()));
}

#[test]
fn a_corrected_body_is_a_linked_message_in_the_old_ones_place() {
    let (backend, bus) = troubled();
    backend.script(done);
    bus.folder.write("broken.xml", "<op>");
    assert_has(bus.try_queue("retry A --body broken.xml").failure(), "not used");
    bus.folder.write("fix.xml", item(7).body);
    bus.queue("retry A --body fix.xml");
    backend.wait_for(5);
    assert_eq!(backend.numbers()[3..], [7, 2]);
    let versions = bus.queue_json("list A");
    assert_eq!((&versions[0]["state"], &versions[1]["replaces"]), (&"dropped".into(), &versions[0]["ref"]));
}

#[test]
fn messages_that_are_moved_to_another_destination_keep_their_order() {
    let (backend, bus) = troubled();
    backend.script(done);
    assert_has(bus.try_queue("retry A --to sprae").failure(), "spare");
    bus.queue("pause --destination erp");
    bus.queue("retry --key a --state dead,pending --to spare");
    backend.wait_for(5);
    assert_eq!(backend.numbers_at("/spare"), [1, 2]);
}

#[test]
fn a_pause_covers_only_what_it_names_and_outlasts_a_restart() {
    let (backend, mut bus) = troubled();
    backend.script(done);
    assert_has(bus.queue("pause --service s"), "Paused: s to every destination");
    bus.restart();
    assert_has(bus.try_queue("retry").stderr, "Nothing goes from s to erp now: paused by an operator.");
    eventually("the other service has delivered", || bus.column("list D", "state") == ["delivered"]);
    assert_has(bus.queue("summary"), "paused by an operator");
    assert_eq!(backend.numbers()[3..], [4]);
    assert_eq!(bus.queue("resume --service s"), "Nothing is paused.\n");
    backend.wait_for(6);
}

#[test]
fn a_rate_paces_a_bulk_action_and_does_not_wait_after_the_last_message() {
    let (_backend, bus) = troubled();
    let started = Instant::now();
    assert_eq!(bus.queue("retry --rate 2/s"), "2 messages retried.\n");
    assert!(started.elapsed() >= Duration::from_millis(500));
    assert_eq!(bus.queue("resolve C --as delivered --rate 1/h"), "1 message resolved as delivered.\n");
}

#[test]
fn every_command_pages_past_a_thousand_messages() {
    let backend = Backend::done();
    let bus = reliable_with(&backend, "ASYNC", "request: {split: //n}");
    bus.queue("pause");
    (0..11).for_each(|id| drop(bus.accept(batch(&id.to_string(), &Vec::from_iter(0..100)))));
    let references = bus.column("list", "ref");
    assert_eq!(std::collections::HashSet::<&String>::from_iter(&references).len(), 1100);
    assert_eq!(bus.queue("list").lines().count(), 1 + 1100);
    assert_eq!(bus.queue("export").lines().count(), 1100);
    assert_eq!(bus.column("retry --state pending", "ref"), references);
    assert!(bus.queue("drop --state pending --dry-run").lines().count() < 30);
    assert_eq!(bus.queue("drop --state pending"), "1100 messages dropped.\n");
    assert_has(bus.queue("summary"), "No message is waiting or stuck.");
}

#[test]
fn faults_are_grouped_and_retried_by_their_reasons() {
    let backend = Backend::start(|request| match number(request) {
        number @ (2 | 7 | 9) => fault("Server", &format!("Stock of A-{number} is locked")),
        _ => fault("Server", "the archive is full"),
    });
    let bus = reliable(&backend, "ASYNC");
    (1..=10).for_each(|number| drop(bus.accept(item(number).with("Idempotency-Key", number))));
    bus.wait_until(10, "dead");
    let summary = bus.queue_json("summary");
    let causes = summary["causes"].as_array().unwrap().iter();
    let causes: Vec<_> = causes.map(|cause| format!("{} {}", cause["messages"], cause["reason"])).collect();
    assert_eq!(causes, [r#"7 "the archive is full""#, r#"3 "Stock of A-2 is locked""#]);
    backend.script(done);
    assert_eq!(bus.column("retry --reason stock --rate 10/s", "id"), ["2", "7", "9"]);
    assert_eq!(bus.depth("dead"), 7);
}
