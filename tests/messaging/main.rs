//! The queues and topics that the bus holds, as their users meet them: the real binary, over HTTP.

mod configuration;
mod content;
mod desk;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod hand_off;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
mod leases;
mod nodes;
mod operating;
mod queues;
mod selectors;
#[path = "../bus/support/mod.rs"]
mod support;
mod topics;
mod waiting;

use support::postgres;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(
        &["hand_off::", "leases::", "operating::", "queues::", "selectors::", "topics::", "waiting::"],
        // These are about time and memory, and cost much of both.
        &["slow", "memory"],
    );
}
