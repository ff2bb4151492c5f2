//! From YAML to a checked plan to a bus that is ready to listen.

mod build;
mod bus;
mod cases;
mod database;
mod lasting;
mod options;
mod read;
mod reference;
pub mod switches;
pub mod topology;
mod yaml;

pub use build::{is_label, service_name};
pub use bus::{Bus, CONTRACTS, Listener, Purpose, Served};
pub use cases::{CONTRACTS_FOLDER, Case, Suite};
pub use lasting::Lasting;
pub use options::{Address, LogFormat, LogLevel, LogOptions};
pub use read::{Config, included};
pub use reference::{json_schema, reference};
pub use wsmb_handlers::mirror::Report as MirrorReport;
