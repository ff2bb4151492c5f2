//! The queues and topics that the bus holds, as their users meet them: the real binary, over HTTP.

/// Makes two tests of each function, which is given the bus's `store`: one on each database.
macro_rules! on_both {
    ($(fn $name:ident($store:ident) $body:block)*) => {
        $(fn $name($store: &str) $body)*
        mod sqlite {
            $(#[test] fn $name() { super::$name("wsmb-data") })*
        }
        mod postgres {
            $(#[test] fn $name() { super::$name(&crate::postgres::fresh_database()) })*
        }
    };
}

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
