//! Several nodes on one PostgreSQL.

mod alerts;
mod away;
mod copy;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
mod listing;
#[allow(dead_code, reason = "the trader's tests use the rest")]
#[path = "../trade/market.rs"]
mod market;
mod nodes;
mod once;
mod placement;
mod registry;
#[path = "../support/relay.rs"]
mod relay;
mod reliability;
#[path = "../bus/support/mod.rs"]
mod support;
mod switches;
mod tls;
mod together;
mod watchdog;

use support::postgres;
