//! Changing the configuration of a bus that runs: build the new, swap, and let the old finish its work.

mod current;
mod launch;

pub use current::Current;
pub use launch::{Launch, Origin};
