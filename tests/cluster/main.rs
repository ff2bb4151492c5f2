//! Several nodes on one PostgreSQL.

mod copy;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
mod nodes;
mod placement;
#[path = "../support/relay.rs"]
mod relay;
mod reliability;
#[path = "../bus/support/mod.rs"]
mod support;
mod tls;
mod together;
mod watchdog;

use support::postgres;
