//! The AMQP channel as its users meet it: the real binary, a real RabbitMQ, and clients on either side.

mod callers;
mod configuration;
mod conformance;
mod consuming;
mod duplicates;
mod examples;
mod field;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod harness;
mod ledger;
mod nodes;
mod on_postgres;
mod poison;
mod properties;
mod publishing;
#[path = "../support/rabbitmq.rs"]
mod rabbitmq;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod reliable;
mod replying;
#[path = "../bus/support/mod.rs"]
mod support;
mod tls;

use support::postgres;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["consuming::", "duplicates::", "poison::", "replying::"], &[]);
}
