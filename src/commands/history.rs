//! `wsmb history`.

use std::num::NonZeroUsize;

use anyhow::Result;
use http::Method;
use serde_json::Value;

use super::client::{self, Client};
use super::terminal::{cell, harmless_json, table};
use super::{given, passage, print};

#[derive(clap::Args)]
pub struct Options {
    /// Show a message in full, by its id or by a ref such as @17. A batch's id stands for its parts too
    id: Option<String>,
    /// Of this service
    #[arg(long)]
    service: Option<String>,
    /// Of this operation
    #[arg(long)]
    operation: Option<String>,
    /// success, fault, error, dropped, rejected, failed, accepted or abandoned; several with commas
    #[arg(long)]
    outcome: Option<String>,
    /// From this caller
    #[arg(long)]
    caller: Option<String>,
    /// Not before this: an age such as 2h, or a time such as 2030-01-31T09:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Not after this
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// With this text, in any case, in a body, a header or a failure
    #[arg(long)]
    text: Option<String>,
    /// Where this XPath holds at some stop, as in "//o:orderId = 'A-17'"
    #[arg(long, value_name = "XPATH")]
    when: Option<String>,
    /// The most to print, counted from the newest
    #[arg(long, short = 'n', default_value = "50")]
    limit: NonZeroUsize,
    /// Print the messages too
    #[arg(long)]
    full: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: client::Target,
}

pub fn run(options: Options) -> Result<()> {
    let (client, json, full) = (Client::new(&options.client, "")?, options.json, options.full || options.id.is_some());
    let (mut found, has_more) = match options.id.as_ref().and_then(|id| id.strip_prefix('@')?.parse::<i64>().ok()) {
        Some(own) => (vec![client.call(Method::GET, &format!("history/{own}"), &Vec::new(), Vec::new())?], false),
        None => search(&client, options, full)?,
    };
    found.reverse();
    if has_more {
        eprintln!("These are the newest {}; --limit looks further back.", found.len());
    }
    let row = |own: &Value| {
        let [at, service, operation, ms, id] = ["at", "service", "operation", "ms", "id"].map(|key| cell(&own[key]));
        vec![format!("@{}", own["ref"]), at, service, operation, cell(&own["kind"]), passage::outcome(own), ms, id]
    };
    print(match () {
        () if json => harmless_json(&format!("{:#}\n", Value::from(found))),
        () if found.is_empty() => "The history has no such message.\n".to_owned(),
        () if full => found.iter().map(passage::whole).collect(),
        () => table("REF,TIME,SERVICE,OPERATION,KIND,OUTCOME,MS,ID", found.iter().map(row)),
    })
}

/// The matches, newest first, and whether there may be more.
fn search(client: &Client, options: Options, full: bool) -> Result<(Vec<Value>, bool)> {
    let Options { id, service, operation, outcome, caller, since, until, text, when, limit, .. } = options;
    let filter = given([
        ("id", id),
        ("service", service),
        ("operation", operation),
        ("outcome", outcome),
        ("caller", caller),
        ("since", since),
        ("until", until),
        ("text", text),
        ("when", when),
        ("contents", Some(full.to_string())),
    ]);
    let (mut found, mut before) = (Vec::new(), None);
    loop {
        let cursor = given([("limit", Some((limit.get() - found.len()).to_string())), ("before", before)]);
        let mut page = client.call(Method::GET, "history", &[filter.clone(), cursor].concat(), Vec::new())?;
        found.extend(page["passages"].as_array_mut().map(std::mem::take).unwrap_or_default());
        page["note"].as_str().filter(|_| found.is_empty()).inspect(|note| eprintln!("{note}"));
        before = page["before"].as_i64().map(|before| before.to_string());
        if before.is_none() || found.len() >= limit.get() {
            return Ok((found, before.is_some()));
        }
    }
}
