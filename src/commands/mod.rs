//! The subcommands.

pub mod check;
pub mod client;
pub mod console;
pub mod contract;
pub mod detour;
pub mod flows;
pub mod graph;
pub mod hash_password;
pub mod history;
pub mod init;
pub mod nodes;
mod passage;
pub mod procedures;
mod progress;
pub mod queue;
pub mod refine;
pub mod reload;
pub mod run;
pub mod store;
pub mod tap;
mod terminal;
pub mod test;
pub mod trade;

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use tokio::runtime::Runtime;
use wsmb_config::{Bus, Config, Purpose};
use wsmb_pipeline::options::Problem;
use wsmb_reliability::Location;

use client::Parameters;

pub const DEFAULT_FILE: &str = "wsmb.yaml";

/// Writes to standard output. A reader that has seen enough, as `head` does, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(text.as_ref()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a bus's answer on one line.
fn print_json(answer: &serde_json::Value) -> Result<()> {
    print(terminal::harmless_json(&format!("{answer}\n")))
}

/// The parameters that have a value.
fn given<const N: usize>(parameters: [(&'static str, Option<String>); N]) -> Parameters {
    parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

fn existing(file: &Path) -> Result<&Path> {
    if file == Path::new(DEFAULT_FILE) && !file.exists() {
        bail!(
            "there is no {DEFAULT_FILE} here; name a file, write one with `wsmb init --wsdl SRC`, or try `wsmb demo`"
        );
    }
    Ok(file)
}

/// Builds the bus, or fails with every mistake, one to a line.
pub fn build(config: Config, purpose: Purpose, runtime: &Runtime) -> Result<Bus> {
    config.build(purpose, runtime.handle()).map_err(all_of)
}

fn all_of(problems: Vec<Problem>) -> anyhow::Error {
    anyhow!(problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\nerror: "))
}

pub fn open_store(bus: &Bus) -> Result<()> {
    bus.layer.open(&bus.store).with_context(|| match &bus.store {
        Location::Folder(folder) => format!("the store in {} cannot be used", folder.display()),
        Location::Postgres(_) => "the store in PostgreSQL cannot be used".to_owned(),
    })
}
