use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use tokio::runtime::Runtime;
use wsmb_config::topology::{Notation, Survey};

use super::{DEFAULT_FILE, all_of, existing, print};

#[derive(clap::Args)]
pub struct Options {
    /// The configuration
    #[arg(default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// The notation
    #[arg(long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,
    /// Draw only this service, with what leads to it and what it leads to; may be repeated
    #[arg(long, value_name = "NAME")]
    service: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

pub fn run(options: Options) -> Result<()> {
    let notation = match options.format {
        Format::Mermaid => Notation::Mermaid,
        Format::Dot => Notation::Dot,
    };
    let runtime = Runtime::new()?;
    print(survey(&options.file, &runtime)?.draw(&options.service, notation).map_err(|cause| anyhow!(cause))?)
}

/// Warns of what cannot be seen.
pub fn survey(file: &Path, runtime: &Runtime) -> Result<Survey> {
    let survey = Survey::of(existing(file)?, runtime.handle()).map_err(all_of)?;
    survey.gaps().iter().for_each(|gap| eprintln!("warning: {gap}"));
    Ok(survey)
}
