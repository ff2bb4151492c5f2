use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use wsmb_config::Suite;
use wsmb_pipeline::options::nearest;

use super::{DEFAULT_FILE, all_of, existing, print};

#[derive(clap::Args)]
pub struct Options {
    /// The configuration
    #[arg(default_value = DEFAULT_FILE)]
    file: PathBuf,
    /// Run only the cases whose name holds this text, ignoring case
    #[arg(short, long, value_name = "TEXT")]
    filter: Option<String>,
    /// First fetch the contracts that come from URLs, and save them beside the file for offline runs
    #[arg(long)]
    fetch: bool,
}

pub fn run(options: Options) -> Result<()> {
    existing(&options.file)?;
    if options.fetch {
        match Suite::fetch_contracts(&options.file).map_err(all_of)? {
            (_, 0) => print("No contract comes from a URL.\n")?,
            (folder, count) => {
                print(format!("Contracts saved in {}: {count}. Commit that folder.\n", folder.display()))?
            }
        }
    }
    let suite = Suite::read(&options.file).map_err(all_of)?;
    suite.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    let wanted = options.filter.unwrap_or_default();
    let is_chosen = |name: &str| name.to_lowercase().contains(&wanted.to_lowercase());
    let chosen: Vec<_> = suite.cases.iter().filter(|case| is_chosen(&case.name)).collect();
    if chosen.is_empty() {
        bail!("no case has `{wanted}` in its name; {}", nearest(&wanted, suite.cases.iter().map(|case| &*case.name)));
    }

    let (take_log, mut failed) = (capture_log()?, 0);
    for case in &chosen {
        match suite.run(case, &take_log) {
            Ok(()) => print(format!("ok      {}\n", case.name))?,
            Err(report) => {
                failed += 1;
                let report: String = report.lines().map(|line| format!("    {line}\n")).collect();
                print(format!("FAILED  {} ({})\n{report}\n", case.name, case.place))?;
            }
        }
    }
    let skipped = match suite.cases.len() - chosen.len() {
        0 => String::new(),
        count => format!(", {count} filtered out"),
    };
    print(format!("{} passed, {failed} failed{skipped}\n", chosen.len() - failed))?;
    if failed > 0 {
        bail!("not all cases of {} pass", options.file.display());
    }
    Ok(())
}

/// Gives a way to take the lines that the bus has logged since the last time.
fn capture_log() -> Result<impl Fn() -> String> {
    let file = Arc::new(tempfile::tempfile()?);
    let lines = tracing_subscriber::fmt::layer().with_writer(file.clone()).with_target(false).without_time();
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("wsmb", Level::INFO)).init();
    Ok(move || {
        let (mut file, mut text) = (&*file, String::new());
        let _ = file.rewind().and_then(|()| file.read_to_string(&mut text));
        let _ = file.set_len(0).and_then(|()| file.rewind());
        text
    })
}
