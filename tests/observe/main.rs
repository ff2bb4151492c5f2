//! Tap, history, masks and tracing as operators meet them: the real binary, a real broker and a collector.

#[allow(dead_code, unused_imports, reason = "other test binaries use the rest")]
#[path = "../amqp/harness/mod.rs"]
mod amqp;
mod collector;
mod corrections;
mod dead_letters;
mod disguises;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../bus/fixtures.rs"]
mod fixtures;
mod harness;
mod history;
mod masks;
mod operating;
#[path = "../support/rabbitmq.rs"]
mod rabbitmq;
#[allow(dead_code, reason = "other test binaries use the rest")]
#[path = "../reliability/harness.rs"]
mod reliable;
mod reloading;
#[path = "../bus/support/mod.rs"]
mod support;
mod tap;
mod tracing;

use support::postgres;

#[test]
fn again_on_postgres() {
    support::again_on_postgres(&["history::", "dead_letters::", "corrections::"], &[]);
}
