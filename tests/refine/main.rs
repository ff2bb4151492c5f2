//! `wsmb graph` and `wsmb refine`.

mod behaviour;
mod editing;
mod examples;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod graph;
mod harness;
mod matching;
#[path = "../bus/support/mod.rs"]
mod support;
