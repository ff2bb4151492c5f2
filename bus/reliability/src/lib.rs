//! The reliability layer: an accepted message is never lost, never silently repeated, and never overtaken within
//! its key.
//!
//! [`Reliable`] accepts a request into the store. A worker, or without `queue` the call itself, makes each attempt;
//! `judge` says what becomes of it. Waiting callers, duplicates, polls and callbacks all read the stored outcome.

mod accept;
mod activity;
mod aggregate;
mod backlog;
mod callback;
mod calling;
mod change;
mod claims;
mod cluster;
mod coding;
mod consigned;
mod dedupe;
mod direct;
mod directory;
mod expiry;
mod follow_up;
pub mod held;
mod judge;
mod layer;
mod lender;
mod metrics;
pub mod operator;
mod options;
mod outcome;
mod pauses;
mod placement;
mod policy;
mod record;
mod replays;
mod resend;
mod rows;
mod schedule;
mod tasks;
mod turns;
mod upkeep;
mod waiting;
mod worker;

pub use accept::Reliable;
pub use activity::Activity;
pub use aggregate::{Collector, Rules};
pub use change::Consequences;
pub use claims::Shelf;
pub use consigned::Reentry;
pub use directory::{Directory, Listing, Performers, Slot, holders_behind, url_of};
pub use layer::Layer;
pub use options::ReliabilityOptions;
pub use placement::{Placed, Placement, Placements, Stations, service_in};
pub use policy::{Policy, Setup};
pub use tasks::{Backstage, Conductor};
pub use wsmb_store::{Location, Profile, State};
