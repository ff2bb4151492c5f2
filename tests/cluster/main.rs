//! Several nodes on one PostgreSQL.

#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod harness;
#[path = "../support/postgres.rs"]
mod postgres;
mod reliability;
#[path = "../bus/support/mod.rs"]
mod support;
