//! `wsmb reload`.

use std::path::Path;

use anyhow::{Error, Result, anyhow};
use http::Method;
use serde_json::Value;
use wsmb_config::Config;

use super::client::{Client, Refused, Target};
use super::terminal::items;
use super::{print, print_json};

#[derive(clap::Args)]
pub struct Options {
    /// Take a contract that has drifted as its back end now has it. Without a value: all of them
    #[arg(long, value_name = "CONTRACT", num_args = 0..=1, default_missing_value = "all")]
    adopt: Option<String>,
    /// Go ahead although new messages could overtake a backlog, or resends be carried out again
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

pub fn run(Options { adopt, force, json, client }: Options) -> Result<()> {
    let force = force.then(|| ("force", true.to_string()));
    let parameters = adopt.into_iter().map(|contract| ("adopt", contract)).chain(force).collect();
    let report = match Client::new(&client, "")
        .and_then(|bus| bus.call(Method::POST, "reload", &parameters, Vec::new()))
    {
        Ok(report) => report,
        Err(cause) => {
            let report = cause.downcast_ref::<Refused>().map(|own| &own.answer).filter(|own| own["ok"] == false);
            let error = with_mistakes(&cause, &client.config);
            if json {
                let own = serde_json::json!({ "ok": false, "errors": [error.to_string()] });
                print_json(report.unwrap_or(&own))?;
            }
            let read = report.and_then(|report| report["file"].as_str()).map(|file| format!("\nThe bus read {file}."));
            return Err(anyhow!("{error}{}", read.unwrap_or_default()));
        }
    };
    if json {
        return print_json(&report);
    }
    let (each, text) = (|key| items(&report, key), |own: &Value| own.as_str().unwrap_or("").to_owned());
    each("warnings").for_each(|warning| eprintln!("warning: {}", text(warning)));
    each("needs_restart").for_each(|key| eprintln!("warning: `{}` changes at the next start", text(key)));
    for drifted in each("drifted") {
        let (contract, change) = (text(&drifted["contract"]), text(&drifted["change"]));
        eprintln!("warning: {contract} has drifted ({change}); the bus keeps its own until `wsmb reload --adopt`");
    }
    let file = report["file"].as_str().map_or(String::new(), |file| format!(", from {file}"));
    print(format!("Reloaded. This is configuration {} of the process{file}.\n", report["generation"]))
}

/// A broken file does not say where the bus is or what its token is, and that is then the real cause.
fn with_mistakes(error: &Error, file: &Path) -> Error {
    let (text, config) = (format!("{error:#}"), Config::read(file, true));
    let untold = config.mistakes().filter(|mistake| file.exists() && !text.contains(&mistake.message));
    anyhow!("{text}{}", untold.map(|mistake| format!("\n{mistake}")).collect::<String>())
}
