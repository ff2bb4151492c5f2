//! The reliability layer as its users meet it: the real binary, between callers and a scripted back end.

mod attempts;
mod callbacks;
mod calling;
mod changes;
mod configuration;
mod credentials;
mod dedupe;
mod expiry;
#[allow(dead_code, reason = "the other test binary uses the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod guards;
mod harness;
mod memory;
mod mending;
mod observing;
mod order;
mod queue;
mod stopping;
mod stored;
#[path = "../bus/support/mod.rs"]
mod support;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["::"], &["configuration::", "a_second_bus_on_the_folder"]);
}
