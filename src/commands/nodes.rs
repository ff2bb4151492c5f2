//! `wsmb nodes`.

use anyhow::Result;
use http::Method;
use serde_json::Value;

use super::client::{Client, Target};
use super::terminal::{age, cell, items, table};
use super::{print, print_json};

#[derive(clap::Args)]
pub struct Options {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: Target,
}

pub fn run(Options { json, client }: Options) -> Result<()> {
    let answer = Client::new(&client, "")?.call(Method::GET, "nodes", &Vec::new(), Vec::new())?;
    if !answer["stale"].is_null() {
        eprintln!("warning: these are the nodes as they were last seen: {}", cell(&answer["stale"]));
    }
    if json {
        return print_json(&answer["nodes"]);
    }
    if items(&answer, "nodes").len() > 0 {
        print(table("NODE,STATE,LABELS,SENDING,UP,SEEN,VERSION,ADMIN", items(&answer, "nodes").map(row)))?;
    }
    if answer["shared"] == false {
        print("This bus is on its own. Nodes form a cluster by having the same postgres:// URL as their `store`.\n")?;
    }
    Ok(())
}

fn row(node: &Value) -> Vec<String> {
    let labels = items(node, "labels").map(cell).collect::<Vec<_>>().join(",");
    vec![
        cell(&node["name"]) + if node["own"] == true { " (this)" } else { "" },
        cell(&node["state"]),
        cell(&labels.into()),
        cell(&node["sending"]),
        age(&node["since"]),
        format!("{} ago", age(&node["seen"])),
        cell(&node["version"]),
        cell(&node["admin"]),
    ]
}
