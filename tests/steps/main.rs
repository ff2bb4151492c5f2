//! `script`, `lookup`, `respond`, `cache` and `detour`, in the real binary.

mod cache;
mod detour;
mod examples;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod harness;
mod lookup;
mod respond;
mod script;
#[path = "../bus/support/mod.rs"]
mod support;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["detour::"], &[]);
}
