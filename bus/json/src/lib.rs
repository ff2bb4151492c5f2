//! The JSON form of a contract's messages. One [`Mapping`] drives both conversions and the OpenAPI document.

mod arrange;
mod check;
mod destination;
mod input;
mod layout;
mod mapping;
mod number;
mod openapi;
mod pattern;
mod problem;
mod route;
mod scalar;
mod schema;
mod to_json;
mod to_xml;
mod wire;

pub use check::SchemaFile;
pub use destination::JsonDestination;
pub use input::Mistake;
pub use mapping::{Form, Mapping, Side};
pub use openapi::openapi;
pub use problem::as_problem;
pub use route::Route;
pub use wire::{JSON, is_json};
