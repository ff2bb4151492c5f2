//! `wsmb reload`.

use anyhow::Result;
use http::Method;
use serde_json::Value;

use super::client::{Client, Target};
use super::print;

#[derive(clap::Args)]
pub struct Options {
    /// Take a contract that has drifted as its back end now has it [default: all of them]
    #[arg(long, value_name = "CONTRACT", num_args = 0..=1, default_missing_value = "all")]
    adopt: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

pub fn run(Options { adopt, json, client }: Options) -> Result<()> {
    let parameters = adopt.into_iter().map(|contract| ("adopt", contract)).collect();
    let report = Client::new(&client, "")?.call(Method::POST, "reload", &parameters, Vec::new())?;
    if json {
        return print(format!("{report}\n"));
    }
    let (each, text) =
        (|key: &str| report[key].as_array().into_iter().flatten(), |own: &Value| own.as_str().unwrap_or("").to_owned());
    each("warnings").for_each(|warning| eprintln!("warning: {}", text(warning)));
    each("needs_restart").for_each(|key| eprintln!("warning: `{}` changes at the next start", text(key)));
    for drifted in each("drifted") {
        let (contract, change) = (text(&drifted["contract"]), text(&drifted["change"]));
        eprintln!("warning: {contract} has drifted ({change}); the bus keeps its own until `wsmb reload --adopt`");
    }
    print(format!("Reloaded. This is configuration {} of the process.\n", report["generation"]))
}
