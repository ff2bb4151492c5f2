//! Nodes that die, freeze or lose their way to the database.

use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use crate::harness::*;
use crate::nodes::{alive, config, nodes};
use crate::postgres::{Server, fresh_database, psql};
use crate::relay::{Cut, Relay};

const ORDERED: &str = "reliability: {order: {key: //k}, ASYNC}";

/// A node that is sending number 1, with number 2 behind it, and a node that joined afterwards.
fn busy_and_idle(backend: &Backend, config: &str) -> (Bus, Bus, Http) {
    let busy = Bus::start(config);
    let accepted = busy.accept(item(1));
    busy.accept(item(2));
    backend.wait_for(1);
    (busy, Bus::start(config), accepted)
}

#[track_caller]
fn within_ten_seconds(what: &str, holds: impl FnMut() -> bool) {
    let began = Instant::now();
    eventually(what, holds);
    assert!(began.elapsed() < Duration::from_secs(10), "it took {:?} until {what}", began.elapsed());
}

#[test]
fn a_dead_nodes_attempt_is_in_doubt_within_ten_seconds_and_holds_its_key() {
    let backend = Backend::failing(1, || Act::Hang);
    let (mut busy, idle, accepted) = busy_and_idle(&backend, &config(&backend, &fresh_database(), "", ORDERED));
    busy.kill();
    within_ten_seconds("it is taken over", || idle.depth("in-doubt") == 1);
    idle.outcome(&accepted).expect_fault(500, "in-doubt");
    assert_eq!((backend.numbers(), idle.metric("wsmb_takeovers_total", &[]), alive(&idle)), (vec![1], 1.0, 1));
}

#[test]
fn a_frozen_node_is_taken_over_and_cannot_overwrite_the_outcome_when_it_wakes() {
    let gate = Gate::default();
    let backend = gate.backend();
    let (mut busy, idle, accepted) = busy_and_idle(&backend, &config(&backend, &fresh_database(), "", ORDERED));
    busy.process.signal("STOP");
    gate.open();
    within_ten_seconds("it is taken over", || idle.depth("in-doubt") == 1);
    busy.process.signal("CONT");
    assert_has(busy.log_line("its outcome is not recorded"), "success");
    eventually("it has joined again", || alive(&idle) == 2);
    busy.outcome(&accepted).expect_fault(500, "in-doubt");

    busy.queue("resolve --state in-doubt --as delivered");
    idle.drain();
    assert_eq!(backend.numbers(), [1, 2]);
}

#[test]
fn a_frozen_nodes_idempotent_attempt_is_repeated_and_only_the_repeat_counts() {
    let (gate, backend) = (Gate::default(), Backend::ok());
    let held = gate.clone();
    backend.script(move |_| {
        held.wait();
        fault("Server", "too late")
    });
    let config = config(&backend, &fresh_database(), "idempotent: true, concurrency: 1", ORDERED);
    let (mut busy, idle, accepted) = busy_and_idle(&backend, &config);
    busy.process.signal("STOP");
    backend.script(done);
    gate.open();
    within_ten_seconds("both are delivered", || backend.count() == 3);
    busy.process.signal("CONT");
    busy.log_line("its outcome is not recorded");
    assert_eq!((number(&idle.outcome(&accepted)), backend.numbers()), (1, vec![1, 1, 2]));
}

#[test]
fn a_node_that_stops_in_the_middle_of_a_transaction_holds_up_the_others_only_for_seconds() {
    let (backend, database) = (Backend::done(), fresh_database());
    let relay = Relay::before(&database);
    let [_cut_off, other] = [&relay.url, &database].map(|store| Bus::start(config(&backend, store, "", ORDERED)));
    // It is granted the writers' lock, and never hears of it.
    relay.lose_what_the_server_sends();
    let holds = "SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
                 WHERE locktype = 'advisory' AND datname = current_database() AND state_change < now() - interval '0.3s'";
    eventually("it holds the lock", || !psql(&database, holds).is_empty());
    within_ten_seconds("the other accepts", || other.send(item(1)).status() == 202);
    other.drain();
}

#[test]
fn an_outage_of_the_database_leaves_no_attempt_in_doubt() {
    let (gate, server) = (Gate::default(), Server::new());
    let (backend, database) = (gate.backend(), server.fresh_database());
    let relay = Relay::before(&database);
    let busy = Bus::start(config(&backend, &relay.url, "", ORDERED));
    let accepted = busy.accept(item(1));
    backend.wait_for(1);
    let idle = Bus::start(config(&backend, &database, "", ORDERED));
    server.stop();
    relay.stop();
    // Longer than any lease. The busy node is the last to come back.
    std::thread::sleep(Duration::from_secs(8));
    server.start();
    idle.log_line("the database is back");
    relay.resume();
    gate.open();
    eventually("it is delivered", || idle.ask(&accepted).status() == 200);
    assert_eq!(idle.metric("wsmb_takeovers_total", &[]), 0.0);
}

#[test]
fn a_database_that_hangs_gets_callers_a_quick_503_while_direct_services_go_on() {
    let (backend, relay) = (Backend::done(), Relay::before(&fresh_database()));
    let services = "{s: {to: BACKEND, reliability: {ASYNC}}, direct: {to: {url: BACKEND, concurrency: 4}}}";
    let bus = start(&backend, &format!("{{store: '{}', services: {services}}}", relay.url));
    relay.lose_what_the_client_sends();
    within_ten_seconds("both are refused", || {
        [1, 2].into_iter().for_each(|number| drop(bus.send(item(number)).expect_fault(503, "store-unavailable")));
        true
    });
    bus.post("/direct", item(3).body).expect_status(200);
    relay.cut();
    eventually("it accepts again", || bus.send(item(4)).status() == 202);
    bus.drain();
    assert_eq!(backend.numbers(), [3, 4]);
}

#[test]
fn a_commit_that_is_cut_is_answered_as_uncertain_and_its_resend_is_delivered_once() {
    let (backend, relay) = (Backend::done(), Relay::before(&fresh_database()));
    let bus = Bus::start(config(&backend, &relay.url, "", "reliability: {dedupe: {key: //n}, ASYNC}"));
    let mut sent = 0;
    for cut in [Cut::Before, Cut::After] {
        // Another commit can spring the trap first.
        let refused = poll(|| {
            sent += 1;
            relay.cut_at(b"COMMIT\0", cut);
            Some(bus.send(item(sent))).filter(|reply| reply.status() != 202)
        });
        assert_eq!(refused.unwrap().element("sent").as_deref(), Some("maybe"));
        bus.accept(item(sent));
    }
    bus.drain();
    let mut numbers = backend.numbers();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(1..=sent));
}

#[test]
fn a_resend_whose_commit_is_cut_does_not_block_its_key() {
    let (backend, relay) = (Backend::answering(Http::reply(503)), Relay::before(&fresh_database()));
    let bus = Bus::start(config(&backend, &relay.url, "", "reliability: {dedupe: {key: //n}}"));
    bus.send(item(1)).expect_status(503);
    backend.script(done);
    // The new message is first stored along with the commit.
    relay.cut_at(b"replaced by @", Cut::After);
    bus.send(item(1));
    assert!(relay.has_cut());
    eventually("it is carried out", || bus.send(item(1)).status() == 200);
    assert_eq!(backend.count(), 2);
}

#[test]
fn a_message_that_takes_longer_than_a_lease_to_reach_the_database_is_delivered() {
    let (backend, relay) = (Backend::done(), Relay::before(&fresh_database()));
    let bus = Bus::start(config(&backend, &relay.url, "", "reliability: {ASYNC}"));
    relay.slow_to(256 << 10);
    bus.accept(call(&format!("<op><n>1</n><pad>{}</pad></op>", "x".repeat(1 << 20))));
    bus.drain();
    assert_eq!(backend.numbers(), [1]);
}

#[test]
fn while_commits_hang_callers_get_503_and_afterwards_all_goes_on() {
    let (backend, server) = (Backend::done(), Server::new());
    let database = server.fresh_database();
    let bus = Bus::start(config(&backend, &database, "", "reliability: {ASYNC}"));
    let await_standby = |name: &str| {
        psql(&database, &format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'"));
        psql(&database, "SELECT pg_reload_conf()");
    };
    await_standby("gone");
    let hangs = || !psql(&database, "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'").is_empty();
    let mut held = Vec::new();
    eventually("a commit hangs", || {
        held.push(bus.client());
        held.last_mut().unwrap().begin(item(1));
        hangs()
    });
    within_ten_seconds("it is refused", || bus.send(item(2)).status() == 503);
    await_standby("");
    bus.outcome(&bus.accept(item(3)));
    assert!(!backend.numbers().contains(&2));
}

#[test]
fn a_node_that_wakes_after_a_takeover_does_not_keep_the_only_place() {
    let backend = Backend::done();
    let [mut woken, other] = nodes(&config(&backend, &fresh_database(), "concurrency: 1, line: {wait: 20s}", ""));
    woken.send(item(1)).expect_status(200);
    woken.process.signal("STOP");
    other.send(item(2)).expect_status(200);
    woken.process.signal("CONT");
    woken.log_line("it is joining again");
    let is_over = std::sync::atomic::AtomicBool::new(false);
    let keep_busy = || {
        while !is_over.load(SeqCst) {
            woken.send(item(3)).expect_status(200);
        }
    };
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(keep_busy)));
        backend.wait_for(20);
        let status = other.send(item(4)).status();
        is_over.store(true, SeqCst);
        assert_eq!(status, 200);
    });
}

#[test]
fn a_node_whose_clock_is_a_day_ahead_expires_nothing_and_takes_nothing_over() {
    let gate = Gate::default();
    let backend = gate.backend();
    let keys = "reliability: {dedupe: {key: //n, window: 1h}, expiry: {ttl: 1h}, order: {key: //k}, ASYNC}";
    let config = config(&backend, &fresh_database(), "", keys);
    let [right] = nodes(&config);
    [1, 2].into_iter().for_each(|number| drop(right.accept(item(number))));
    backend.wait_for(1);

    let library = Command::new("faketime").args(["-f", "+0", "printenv", "LD_PRELOAD"]).output();
    let library = String::from_utf8(library.expect("these tests need faketime").stdout).unwrap();
    let folder = Folder::new().env("LD_PRELOAD", library.trim()).env("FAKETIME", "+1d");
    let ahead = folder.env("FAKETIME_DONT_FAKE_MONOTONIC", 1).start(&config);
    ahead.accept(item(3));
    std::thread::sleep(Duration::from_secs(4));
    gate.open();
    ahead.drain();
    ahead.accept(item(1));
    assert_eq!((backend.numbers(), alive(&ahead), ahead.metric("wsmb_duplicates_total", &[])), (vec![1, 2, 3], 2, 1.0));
    let date = |bus: &Bus| bus.ask_admin(Http::get("/healthz")).header("Date").unwrap()[..3].to_owned();
    assert_ne!(date(&ahead), date(&right), "its own clock is ahead");
}
