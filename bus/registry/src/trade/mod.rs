//! The trader: callers name a type of service, and the bus picks an offer.
//!
//! Each federation has a [`Market`], and so have the offers outside federations. A market follows its [`Rules`], from
//! the configuration, and the [`Registry`]'s records, from the store. Start reading at `binding.rs`.

mod address;
pub mod api;
mod assignment;
mod binding;
mod capacity;
mod choosing;
mod door;
mod linking;
mod market;
mod nodes;
mod offer;
mod records;
mod registry;
mod reservation;
mod rules;
pub mod semantic;
mod session;
mod terms;
mod trader;
mod types;

pub use address::{Address, Dialled, Dialler, Pattern};
pub use assignment::Assignment;
pub use choosing::{Inquiry, MEASURED};
pub use door::{Door, MembersOnly};
pub use linking::{Link, MOST_HOPS, Share};
pub use registry::Registry;
pub use rules::{Bounds, Listed, Rules};
pub use session::SESSION_LEASE;
pub use terms::{Terms, is_name};
pub use trader::{Lookup, SessionRule, Trader};
pub use types::{Kind, Type};

use market::Market;
