//! Changing the configuration of the real binary while it runs.

#[allow(dead_code, unused_imports, reason = "other test binaries use the rest")]
#[path = "../amqp/harness/mod.rs"]
mod amqp;
mod asking;
mod backlogs;
mod brokers;
mod contracts;
mod endurance;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod harness;
mod listeners;
mod pauses;
mod queues;
#[path = "../support/rabbitmq.rs"]
mod rabbitmq;
mod refusals;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod reliable;
mod rights;
mod state;
#[path = "../bus/support/mod.rs"]
mod support;
mod watching;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["queues::", "backlogs::", "pauses::", "an_episode_goes_on"], &["newly_needs_a_store"]);
}
