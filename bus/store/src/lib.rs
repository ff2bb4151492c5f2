//! Durable state, as atomic commands on SQLite or PostgreSQL. This is the only SQL in the bus.
//!
//! A command keeps nothing in memory between transactions and checks what it relies on, so several nodes can share
//! one database. Each is written once, over [`sql::Sql`]; its future resolves only after its commit is synced.

mod commands;
pub mod copy;
mod entry;
mod error;
mod foresight;
mod listener;
mod news;
mod nodes;
#[cfg(test)]
mod plans;
mod queries;
mod schema;
mod sql;
mod state;
mod store;
#[cfg(test)]
mod tests;
mod transaction;
mod turn;
mod writer;

pub use commands::{
    Acceptance, Aggregate, Capacity, Claim, Collected, Company, Conclusion, Demand, End, Fate, Filled, HistoryLimits,
    KeptPassage, Key, Mark, Move, NewInstance, NewMessage, NewPassage, NewRequest, Order, PROGRESS, Parking, Pick,
    Piece, Progress, RELAY_BITS, Reading, Record, Refusal, Sequence, Session, Settlement, Started, Subject,
    Subscription, TASK, Taken, Taking, Then,
};
pub use entry::{Entry, QueueName};
pub use error::{Error, OpenError};
pub use listener::Listener;
pub use news::News;
pub use nodes::{Node, Profile};
pub use queries::{
    Attempt, Cause, Depth, Details, Dossier, Filter, Gap, Hold, Instance, Page, Pending, Request, Task, Trouble,
    Waiting,
};
pub use sql::postgres::Address;
pub use state::State;
pub use store::{Clock, Lender, Location, Store};
pub use turn::Turn;

/// Milliseconds since 1970.
pub type Time = i64;
