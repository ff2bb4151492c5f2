//! `wsmb detour`.

use anyhow::Result;
use http::Method;
use serde_json::Value;

use super::client::{Client, Target};
use super::{print, print_json};

#[derive(clap::Args)]
pub struct Options {
    /// The detour to switch [default: list them all]
    #[arg(requires = "position")]
    name: Option<String>,
    /// Its new position
    #[arg(value_parser = ["on", "off"])]
    position: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

pub fn run(Options { name, position, json, client }: Options) -> Result<()> {
    let (method, parameters) = match name.zip(position) {
        Some((name, position)) => (Method::PUT, vec![("name", name), ("on", (position == "on").to_string())]),
        None => (Method::GET, Vec::new()),
    };
    match Client::new(&client, "")?.call(method, "detours", &parameters, Vec::new())? {
        answer if json => print_json(&answer),
        Value::Array(all) if all.is_empty() => print("No list of steps has a `detour`.\n"),
        Value::Array(all) => print(all.iter().map(line).collect::<String>()),
        one => print(line(&one)),
    }
}

fn line(detour: &Value) -> String {
    let [now, start] = ["on", "start_on"].map(|key| if detour[key] == true { "on" } else { "off" });
    let until = match detour["holds"].as_str() {
        Some("this-node") => " (on this node alone, until the store is back)".to_owned(),
        _ if now == start => String::new(),
        Some("every-node") => " (on every node, also after a restart)".to_owned(),
        _ => format!(" (a restart turns it {start})"),
    };
    format!("{} is {now}{until}\n", detour["name"].as_str().unwrap_or(""))
}
