//! Procedures: business processes across services, as a thin layer over the durable queue and the trader.
//!
//! A task is a stored message, which the queue's workers deliver. When one ends, any node works out a [`turn`] from the
//! instance's stored plan and state, and the store takes that as one move, or not at all if another node was first.
//! Start reading at `turn/mod.rs`.

mod compile;
mod conductor;
mod data;
mod drawing;
mod formula;
pub mod operator;
mod options;
mod plan;
mod start;
mod state;
mod turn;

pub use compile::{Performer, Setup};
pub use conductor::Procedures;
pub use drawing::{Drawing, Line, Shape};
pub use options::ProcedureOptions;
pub use start::Procedure;
