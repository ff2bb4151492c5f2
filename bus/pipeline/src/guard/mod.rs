//! What protects a destination, whoever uses it: a cap on requests in flight, and a circuit breaker.

mod breaker;
mod line;

pub use breaker::{Breaker, BreakerOptions, Circuit, Health};
pub use line::{Line, LineOptions, Permit, Shares, Wish};
