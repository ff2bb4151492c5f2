//! Finding the offer that an inquiry prefers, in a time that does not grow with the number of offers.

mod inquiry;
mod judge;
mod ranking;
mod shelf;

pub use inquiry::{Inquiry, MEASURED};
pub(super) use judge::{Judge, Question};
pub(super) use ranking::Pick;
pub(super) use shelf::Shelf;
