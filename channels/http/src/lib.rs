//! SOAP and JSON over HTTP/1.1: the entrance that callers reach, and the `http://` and `https://` destination.

mod body;
mod connect;
mod conversation;
mod destination;
mod dialler;
mod entrance;
mod facade;
mod forwarding;
mod headers;
mod paths;
mod pool;
mod server;
mod socket;
mod spelling;

pub use destination::{HttpDestination, Settings};
pub use dialler::Dialler;
pub use entrance::Site;
pub use facade::Facade;
pub use forwarding::Publicity;
pub use paths::{Mount, Paths};
pub use server::{Handler, Peer, Reply, Terms, bind, serve, serve_on, text_reply};
pub use spelling::unusual_spellings;
pub use wsmb_soap::web::display_url;
