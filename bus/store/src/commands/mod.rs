//! Everything that changes the store.

mod accept;
mod aggregates;
mod deliver;
mod held;
mod history;
mod holdings;
mod instances;
mod lanes;
mod marks;
mod mend;
mod notes;
mod parked;
mod records;
mod relay;
mod sequences;
mod shares;
mod subscriptions;
mod sweep;

pub(crate) use accept::KEY_HOLDER;
pub use accept::{Acceptance, Capacity, Key, NewMessage, NewRequest, Order, Refusal, Sequence};
pub use aggregates::{Aggregate, Collected, Piece};
pub use deliver::{Claim, Settlement, Then};
pub use held::{Pick, Taken, Taking};
pub use history::{HistoryLimits, KeptPassage, NewPassage};
pub(crate) use instances::REVISION;
pub use instances::{End, Fate, Filled, Move, NewInstance, Started, TASK};
pub(crate) use lanes::ANY_IN_LANE;
pub use marks::Mark;
pub use notes::{Company, Subject};
pub use parked::Parking;
pub use records::{Record, Session};
pub use relay::{Conclusion, PROGRESS, Progress, RELAY_BITS, Reading};
pub use shares::Demand;
pub use subscriptions::Subscription;
