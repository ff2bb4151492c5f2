//! `wsmb tap`.

use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use http::Method;

use super::client::{self, Client};
use super::terminal::{harmless_json, items};
use super::{given, passage};

#[derive(clap::Args)]
pub struct Options {
    /// Only this service, or `topic:NAME` for what a topic pushes
    #[arg(long)]
    service: Option<String>,
    /// Only this operation
    #[arg(long)]
    operation: Option<String>,
    /// Only where this XPath holds at some stop, as in "//o:price > 100"
    #[arg(long, value_name = "XPATH")]
    when: Option<String>,
    /// End after so many
    #[arg(long, short = 'n')]
    count: Option<NonZeroUsize>,
    /// Print one line for each, without its messages
    #[arg(long, conflicts_with = "json")]
    brief: bool,
    /// Print one JSON object to a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: client::Target,
}

pub fn run(options: Options) -> Result<()> {
    let (client, mut tap) = (Client::new(&options.client, "")?, None);
    let result = client.until_interrupted(watch(&client, &mut tap, &options));
    // If this fails, the tap lapses by itself.
    let _ = tap.map(|tap| client.call(Method::DELETE, &tap, &Vec::new(), Vec::new()));
    result
}

/// Gives the tap's resource.
async fn open(client: &Client, options: &Options) -> Result<String> {
    let filter = [("service", &options.service), ("operation", &options.operation), ("when", &options.when)];
    let filter = given(filter.map(|(name, value)| (name, value.clone())));
    let opened = client.ask(Method::POST, "tap", &filter, Vec::new()).await?;
    opened["note"].as_str().inspect(|note| eprintln!("{note}"));
    Ok(format!("tap/{}", opened["tap"].as_str().context("the bus gave no tap")?))
}

async fn watch(client: &Client, tap: &mut Option<String>, options: &Options) -> Result<()> {
    let tap = tap.insert(open(client, options).await?);
    eprintln!("Watching. Each message is shown when it has been answered; Ctrl-C ends it.");
    let mut left = options.count.map_or(usize::MAX, NonZeroUsize::get);
    while left > 0 {
        let answer = match client.ask(Method::GET, tap, &Vec::new(), Vec::new()).await {
            Ok(answer) => answer,
            // A pager that has stopped reading lets the tap lapse.
            Err(cause) => {
                client.ask(Method::DELETE, tap, &Vec::new(), Vec::new()).await?;
                *tap = open(client, options).await?;
                eprintln!("Messages may have been skipped: {cause:#}");
                continue;
            }
        };
        if answer["skipped"] != 0 {
            eprintln!("Skipped {}, which came faster than they were read.", answer["skipped"]);
        }
        for passage in items(&answer, "passages").take(left) {
            let text = match options {
                Options { json: true, .. } => harmless_json(&format!("{passage}\n")),
                Options { brief: true, .. } => passage::line(passage),
                _ => passage::whole(passage),
            };
            match std::io::stdout().write_all(text.as_bytes()) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
                written => written?,
            }
            left -= 1;
        }
    }
    Ok(())
}
