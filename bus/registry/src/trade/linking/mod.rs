//! Trading with other buses.
//!
//! A bus asks the federation at the other end of a link which offers it shares, and chooses among those itself. So
//! no inquiry leaves it, and a message goes only to the bus that serves it. That one is sent the message with the
//! offer's name, and calls the offer through its own steps. No bus learns the address of another's offer.

mod feed;
mod link;
mod share;

pub(super) use feed::Feed;
pub(super) use link::Asking;
pub use link::{Link, MOST_HOPS};
pub use share::Share;
