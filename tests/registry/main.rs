//! Pools and triggers as their users meet them: the real binary, between callers and scripted back ends.

mod configuration;
mod failover;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
mod health;
mod instances;
mod pools;
#[path = "../bus/support/mod.rs"]
mod support;
mod thresholds;
mod triggers;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["triggers::", "thresholds::"], &[]);
}
