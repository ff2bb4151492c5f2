//! The trader and federations as their users meet them: the real binary, between callers and scripted back ends.

mod agent;
mod bridges;
mod choosing;
mod configuration;
mod exporting;
mod federations;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
mod links;
mod load;
mod market;
mod races;
mod reservations;
mod semantic;
mod sessions;
#[path = "../bus/support/mod.rs"]
mod support;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(
        &[
            "agent::",
            "bridges::",
            "exporting::",
            "federations::",
            "races::",
            "reservations::",
            "semantic::",
            "sessions::",
        ],
        &[],
    );
}
