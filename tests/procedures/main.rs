//! Procedures as their users meet them: the real binary, between callers and scripted back ends.

mod configuration;
mod doubts;
mod failures;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod flow;
mod harness;
mod initiators;
mod kills;
mod privacy;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod queues;
mod reloading;
#[path = "../bus/support/mod.rs"]
mod support;
mod trading;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["::"], &["configuration::", "kills::"]);
}
