//! SIGKILL at random moments, between senders that resend on doubt and a back end that misbehaves.
//!
//! `CRASH_SEED`, `CRASH_KILLS` and `CRASH_PACE` (a sender's mean pause, in milliseconds) change a run. The seed fixes
//! what is sent, what each attempt meets and how long each bus lives, but not how the threads interleave.

mod backend;
mod cluster;
mod ledger;
mod operator;
mod run;
mod senders;
mod verdict;

use crate::{postgres, setting};

const SENDERS: u64 = 16;
const CONCURRENCY: usize = 8;

struct Plan {
    name: &'static str,
    seed: u64,
    kills: u64,
    pace: u64,
    /// The back end may be sent an order again. It never answers with a fault, and there is no operator.
    idempotent: bool,
    /// Requests are batches of numbered orders, and are sent out of turn.
    numbered_batches: bool,
    postgres: Option<String>,
}

impl Plan {
    fn new(name: &'static str) -> Self {
        Self {
            name,
            seed: setting("CRASH_SEED").unwrap_or(1),
            kills: setting("CRASH_KILLS").unwrap_or(50),
            pace: setting("CRASH_PACE").unwrap_or(80),
            idempotent: false,
            numbered_batches: false,
            postgres: None,
        }
    }

    fn shorter(self) -> Self {
        Self { kills: self.kills.div_ceil(3), ..self }
    }

    /// Chance that depends only on the seed and on what it is for.
    fn chance(&self, purpose: impl std::hash::Hash) -> fastrand::Rng {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        fastrand::Rng::with_seed(BuildHasherDefault::<DefaultHasher>::new().hash_one((self.seed, purpose)))
    }
}

#[test]
fn kills_lose_nothing_repeat_nothing_and_keep_each_key_in_order() {
    run::run(Plan::new("SQLite"));
}

#[test]
fn an_idempotent_destination_drains_unaided_after_kills() {
    run::run(Plan { idempotent: true, ..Plan::new("idempotent") });
}

#[test]
fn kills_lose_and_repeat_nothing_on_postgresql() {
    run::run(Plan { postgres: Some(postgres::fresh_database()), ..Plan::new("PostgreSQL").shorter() });
}

#[test]
fn three_nodes_keep_the_promise_through_kills_freezes_cut_commits_and_restarts_of_the_database() {
    cluster::run(Plan::new("three nodes").shorter(), cluster::break_everything);
}

#[test]
fn a_rolling_restart_under_load_loses_nothing_and_leaves_no_doubt() {
    cluster::run(Plan::new("rolling restart").shorter(), cluster::restart_in_turn);
}

#[test]
fn split_batches_leave_whole_and_by_number_despite_kills() {
    run::run(Plan { numbered_batches: true, ..Plan::new("numbered batches").shorter() });
}
