//! The XML Schemas of a contract: as one set of documents, and as a model of what their instances look like.

mod model;
mod read;
mod read_simple;
mod set;
mod trail;

pub use model::*;
pub(super) use set::{Item, Set, Space, Trees};
pub(super) use trail::{MAX_DEPTH, Trail};
