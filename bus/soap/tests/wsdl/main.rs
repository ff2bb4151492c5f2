//! Contracts as an operator meets them: small WSDLs in files and on loopback servers.

mod identify;
mod loading;
mod operations;
mod publish;
mod sample;
mod schema_sets;
mod server;
mod snapshots;
mod support;
mod validate;
