//! `wsmb queue`.

mod client;
mod text;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use http::Method;
use serde_json::Value;
use wsmb_reliability::operator::Rate;

use super::print;
use client::{Client, Parameters};

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    client: client::Target,
}

#[derive(Subcommand)]
enum Command {
    /// What is stuck, grouped by cause, and what holds each key
    Summary {
        /// Only this service
        #[arg(long)]
        service: Option<String>,
    },
    /// List messages: by default, all that are not yet delivered or dropped
    List(Filter),
    /// Show a message with its attempts, its request and the last reply
    Show {
        /// A message's id or ref
        id: String,
        /// Print only the envelope, to correct it for `retry --body`
        #[arg(long)]
        body: bool,
    },
    /// Queue messages again: by default, the dead and the expired
    Retry {
        #[command(flatten)]
        bulk: Bulk,
        /// Take in-doubt messages too, although the back end may have processed them
        #[arg(long)]
        include_in_doubt: bool,
        /// Send this envelope in the message's place
        #[arg(long, value_name = "FILE", requires = "id")]
        body: Option<PathBuf>,
        /// Send to this destination instead: a named one, or a URL that the service has
        #[arg(long, value_name = "DESTINATION")]
        to: Option<String>,
    },
    /// Settle in-doubt messages by what the back end's records show
    Resolve {
        #[command(flatten)]
        bulk: Bulk,
        /// What is not delivered is sent again
        #[arg(long = "as", value_name = "VERDICT", value_parser = ["delivered", "not-delivered"])]
        verdict: String,
    },
    /// Give up messages for good: by default, the dead and the expired
    Drop(Bulk),
    /// Print messages with their contents, one JSON object to a line
    Export(Filter),
    /// Stop delivering, until `resume`. Requests are still accepted
    Pause(Scope),
    /// Deliver again
    Resume(Scope),
    /// Stop waiting for the sequence number that holds a key
    Skip {
        /// The order key
        key: String,
        /// Only this service
        #[arg(long)]
        service: Option<String>,
    },
}

#[derive(Args)]
struct Filter {
    /// A message's id, a batch's id for all its parts, or a ref such as @17
    id: Option<String>,
    /// Of this service
    #[arg(long)]
    service: Option<String>,
    /// Of this operation
    #[arg(long)]
    operation: Option<String>,
    /// For this destination, as `list` names it
    #[arg(long)]
    destination: Option<String>,
    /// pending, sending, dead, expired, in-doubt, delivered or dropped; several with commas
    #[arg(long)]
    state: Option<String>,
    /// That last met this error, as `summary` names it
    #[arg(long)]
    error: Option<String>,
    /// With this order key
    #[arg(long)]
    key: Option<String>,
    /// Accepted longer ago than this, as in 2h
    #[arg(long, value_name = "AGE")]
    older_than: Option<String>,
    /// Accepted less long ago than this
    #[arg(long, value_name = "AGE")]
    newer_than: Option<String>,
}

#[derive(Args)]
struct Bulk {
    /// List what would be changed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go no faster than this, as in 10/s
    #[arg(long)]
    rate: Option<Rate>,
    /// Confirm that no filter is meant
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args)]
struct Scope {
    /// Only this service
    #[arg(long)]
    service: Option<String>,
    /// Only this destination
    #[arg(long)]
    destination: Option<String>,
}

fn given<const N: usize>(parameters: [(&'static str, Option<String>); N]) -> Parameters {
    parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

impl Filter {
    fn parameters(self) -> Parameters {
        let Self { id, service, operation, destination, state, error, key, older_than, newer_than } = self;
        given([
            ("id", id),
            ("service", service),
            ("operation", operation),
            ("destination", destination),
            ("state", state),
            ("error", error),
            ("key", key),
            ("older_than", older_than),
            ("newer_than", newer_than),
        ])
    }
}

pub fn run(Options { command, json, client }: Options) -> Result<()> {
    let run = Run { client: Client::new(&client)?, json };
    match command {
        Command::Summary { service } => run.once(Method::GET, "summary", given([("service", service)]), text::summary),
        Command::List(filter) => run.list(&filter.parameters()),
        Command::Show { id, body } => run.show(id, body),
        Command::Export(filter) => {
            let parameters = [filter.parameters(), vec![("contents", true.to_string())]].concat();
            run.client.pages(&Method::GET, "messages", &parameters, &[], |page| {
                print(page.iter().map(|message| format!("{message}\n")).collect::<String>())
            })
        }
        Command::Retry { bulk, include_in_doubt, body, to } => {
            let body = body
                .map(|file| std::fs::read(&file).with_context(|| format!("cannot read {}", file.display())))
                .transpose()?;
            ensure!(!body.as_ref().is_some_and(Vec::is_empty), "the corrected body is empty");
            let extra = given([("in_doubt", include_in_doubt.then(|| true.to_string())), ("to", to)]);
            run.act("retry", "retried", Bulk { all: true, ..bulk }, extra, &body.unwrap_or_default())
        }
        Command::Resolve { bulk, verdict } => {
            run.act("resolve", &format!("resolved as {verdict}"), bulk, vec![("as", verdict)], &[])
        }
        Command::Drop(bulk) => run.act("drop", "dropped", bulk, Vec::new(), &[]),
        Command::Pause(scope) => run.pause("pause", scope),
        Command::Resume(scope) => run.pause("resume", scope),
        Command::Skip { key, service } => {
            run.once(Method::POST, "skip", given([("key", Some(key)), ("service", service)]), |answer| {
                if answer["skipped"] == 0 {
                    "That key waits for no number.\n"
                } else {
                    "The key goes on with the next number that it has.\n"
                }
                .to_owned()
            })
        }
    }
}

struct Run {
    client: Client,
    json: bool,
}

impl Run {
    fn once(
        &self,
        method: Method,
        resource: &str,
        parameters: Parameters,
        text: impl Fn(&Value) -> String,
    ) -> Result<()> {
        let answer = self.client.call(method, resource, &parameters, Vec::new())?;
        print(if self.json { format!("{answer:#}\n") } else { text(&answer) })
    }

    fn pause(&self, resource: &str, Scope { service, destination }: Scope) -> Result<()> {
        self.once(Method::POST, resource, given([("service", service), ("destination", destination)]), |answer| {
            match text::pauses(answer) {
                none if none.is_empty() => "Nothing is paused.\n".to_owned(),
                pauses => pauses,
            }
        })
    }

    fn list(&self, parameters: &Parameters) -> Result<()> {
        let mut listing = text::Listing::new(self.json);
        self.client.pages(&Method::GET, "messages", parameters, &[], |page| print(listing.page(&page)))?;
        print(listing.end())
    }

    fn show(&self, id: String, only_body: bool) -> Result<()> {
        let mut found = Vec::new();
        self.client.pages(
            &Method::GET,
            "messages",
            &vec![("id", id.clone()), ("contents", true.to_string())],
            &[],
            |mut page| {
                found.append(&mut page);
                Ok(())
            },
        )?;
        ensure!(!found.is_empty(), "no message {id} is stored");
        if !only_body {
            return print(if self.json {
                format!("{:#}\n", Value::from(found))
            } else {
                found.iter().map(text::message).collect::<Vec<_>>().join("\n")
            });
        }
        match found.iter().filter_map(|message| message["request"]["body"].as_str()).collect::<Vec<_>>().as_slice() {
            [body] => print(body),
            [] => bail!("{id} is delivered or dropped, so its body is no longer stored"),
            _ => bail!("several messages have the id {id}; `wsmb queue list {id}` shows their refs"),
        }
    }

    fn act(
        &self,
        resource: &str,
        done: &str,
        Bulk { dry_run, rate, all, filter }: Bulk,
        extra: Parameters,
        body: &[u8],
    ) -> Result<()> {
        let id = filter.id.clone();
        let mut parameters = filter.parameters();
        ensure!(all || dry_run || !parameters.is_empty(), "name a message or give a filter, or else say --all");
        let doubts = [
            parameters.iter().filter(|(name, _)| *name != "state").cloned().collect(),
            vec![("state", "in-doubt".to_owned()), ("limit", 1.to_string())],
        ]
        .concat();
        let skips_doubts = resource == "retry"
            && !parameters.iter().chain(&extra).any(|(name, _)| ["state", "in_doubt"].contains(name));
        // A tenth of a second's worth at a time.
        let pace = rate
            .filter(|_| !dry_run && body.is_empty())
            .map(|Rate(interval)| (interval, (Duration::from_millis(100).div_duration_f64(interval) as usize).max(1)));
        parameters.extend(
            extra
                .into_iter()
                .chain([("dry_run", dry_run.to_string())])
                .chain(pace.map(|(_, limit)| ("limit", limit.to_string()))),
        );

        let (mut listing, mut count, started) = (text::Listing::new(self.json), 0, Instant::now());
        self.client.pages(&Method::POST, resource, &parameters, body, |page| {
            count += page.len();
            if self.json || dry_run {
                print(listing.page(&page))?;
            }
            pace.inspect(|(interval, _)| {
                std::thread::sleep(interval.mul_f64(count as f64).saturating_sub(started.elapsed()))
            });
            Ok(())
        })?;
        let noun = if count == 1 { "message" } else { "messages" };
        print(if self.json {
            listing.end()
        } else {
            format!("{count} {noun} {}{done}.\n", if dry_run { "would be " } else { "" })
        })?;
        if skips_doubts && self.client.call(Method::GET, "messages", &doubts, Vec::new())?["messages"][0].is_object() {
            eprintln!(
                "In-doubt messages were left, since the back end may have them: `resolve` them, or add --include-in-doubt."
            );
        }
        match id {
            Some(id) if count == 0 => bail!("no message {id} is in a state to be {done}; see `wsmb queue list {id}`"),
            _ => Ok(()),
        }
    }
}
