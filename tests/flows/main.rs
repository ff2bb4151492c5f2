//! The steps that call destinations or use the store, and mirrors: the real binary, before scripted back ends.

mod aggregate;
mod claim_check;
mod configuration;
mod crashes;
mod duplicates;
mod enrich;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
mod mirror;
mod patterns;
mod scatter;
#[path = "../bus/support/mod.rs"]
mod support;
mod wire_tap;

use support::{Bus, postgres};

impl Bus {
    /// Runs a command that talks to this bus.
    #[track_caller]
    fn command(&self, args: &[&str]) -> String {
        self.folder.clone().env("WSMB_ADMIN", self.admin).run(args).success()
    }

    fn copies(&self, result: &str) -> usize {
        self.metric("wsmb_copies_total", &[("result", result)]) as usize
    }
}

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["aggregate::", "claim_check::", "duplicates::"], &[]);
}
