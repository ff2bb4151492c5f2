//! The bus when things break: kills, failing and full disks, and long outages. loadtest/README.md has the long run.

mod api;
mod disk;
mod full_disk;
mod kills;
mod outage;
#[path = "../support/relay.rs"]
mod relay;
#[path = "../bus/support/mod.rs"]
mod support;
mod syncing;

use support::postgres;

/// A number from the environment, if it is set.
fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}
