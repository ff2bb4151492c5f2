//! The promise, held against the ledger of a run that has drained.

use super::ledger::{Ledger, Order};
use super::{CONCURRENCY, Plan};

pub fn figures(plan: &Plan, ledger: &Ledger) -> String {
    let by_kill = || ledger.kills.iter().map(|kill| kill.doubts);
    format!(
        "{name}, seed {seed}: {kills} kills, {orders} orders, {resends} resends, {attempts} attempts\n  \
         {ambiguous} ambiguous failures left {doubts} doubts; {faults} faults left {deaths} dead letters\n  \
         at most {in_flight} attempts in flight at the kills left {interrupted} doubts ({processed} processed, \
         at most {worst} from one kill)\n  \
         {lost} lost, {repeats} processed again",
        name = plan.name,
        seed = plan.seed,
        kills = ledger.kills.len(),
        orders = ledger.orders.len(),
        resends = ledger.resends,
        attempts = ledger.sum(|order| order.attempts),
        ambiguous = ledger.sum(|order| order.ambiguous),
        doubts = ledger.sum(|order| order.doubts),
        faults = ledger.sum(|order| order.faults),
        deaths = ledger.sum(|order| order.deaths),
        in_flight = in_flight(ledger),
        interrupted = by_kill().sum::<usize>(),
        processed = ledger.interrupted_but_processed,
        worst = by_kill().max().unwrap_or(0),
        lost = ledger.sum(|order| usize::from(order.processed == 0)),
        repeats = ledger.sum(|order| order.processed.saturating_sub(1)),
    )
}

pub fn check(plan: &Plan, ledger: &Ledger) {
    assert!(ledger.garbled.is_empty(), "arrived garbled: {:?}", ledger.garbled);
    expect_none(ledger, "lost", |order| order.processed == 0);
    check_order(ledger);
    assert!(ledger.resends > 0 && ledger.sum(|order| order.ambiguous) > 0, "the run was too tame to show anything");
    if plan.idempotent {
        let unexplained = ledger.sum(|order| (order.processed - 1).saturating_sub(order.ambiguous));
        assert!(unexplained <= in_flight(ledger), "{unexplained} repeats are more than the kills explain");
        return;
    }
    expect_none(ledger, "processed twice", |order| order.processed > 1);
    expect_none(ledger, "in doubt for no reason", |order| order.doubts > order.ambiguous);
    expect_none(ledger, "dead for no reason", |order| order.deaths > order.faults);
    check_doubts_of_kills(plan, ledger);
}

fn in_flight(ledger: &Ledger) -> usize {
    ledger.kills.iter().map(|kill| kill.in_flight).sum()
}

#[track_caller]
fn expect_none(ledger: &Ledger, what: &str, is_bad: impl Fn(&Order) -> bool) {
    let bad: Vec<_> = ledger.orders.iter().filter(|(_, order)| is_bad(order)).collect();
    assert!(bad.is_empty(), "{} orders were {what}, such as {:?}", bad.len(), &bad[..bad.len().min(5)]);
}

/// An order may be processed again only straight after itself.
fn check_order(ledger: &Ledger) {
    for (key, ids) in &ledger.record {
        let mut turns = ids.clone();
        turns.dedup();
        let (mut reached, mut seen) = ((0, ""), std::collections::HashSet::new());
        for id in &turns {
            let order = &ledger.orders[id];
            assert!(seen.insert(id), "in {key}, {id} came again after a later order");
            assert!(order.latest >= reached.0, "in {key}, {} overtook {id}", reached.1);
            reached = reached.max((order.earliest, id));
        }
    }
}

/// A kill's doubts show after the next start, or later if that is killed too.
fn check_doubts_of_kills(plan: &Plan, ledger: &Ledger) {
    let (mut in_flight, mut doubts) = (0, 0);
    for (number, kill) in ledger.kills.iter().enumerate() {
        (in_flight, doubts) = (in_flight + kill.in_flight, doubts + kill.doubts);
        assert!(doubts <= in_flight, "up to kill {number}, {in_flight} attempts in flight left {doubts} doubts");
        // On PostgreSQL a killed node is given some seconds, so the doubts of several kills can show together.
        assert!(kill.doubts <= CONCURRENCY || plan.postgres.is_some(), "kill {number} left {} doubts", kill.doubts);
    }
}
