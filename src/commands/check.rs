use std::path::PathBuf;

use anyhow::Result;
use tokio::runtime::Runtime;
use wsmb_config::{Config, Purpose};

use super::{DEFAULT_FILE, build, existing, print};

#[derive(clap::Args)]
pub struct Options {
    /// The configuration
    #[arg(default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// Leave out, unchecked, the values whose ${VAR} or ${file:PATH} is missing, as in CI
    #[arg(long)]
    no_secrets: bool,
}

pub fn run(options: Options) -> Result<()> {
    let bus = build(Config::read(existing(&options.file)?, options.no_secrets), Purpose::Check, &Runtime::new()?)?;
    bus.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let names: Vec<&str> = bus.served.iter().map(|served| &*served.service.name).collect();
    print(format!("{} is valid. Services: {}\n", options.file.display(), names.join(", ")))
}
