//! `wsmb queue`.

mod bulk;
mod text;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use http::Method;
use serde_json::Value;
use wsmb_pipeline::options::Span;

use super::client::{self, Client, Parameters};
use super::terminal::{harmless_body, harmless_json};
use super::{given, print};
use bulk::Bulk;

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
    /// List the subscriptions that callers have made to topics, with what waits for each
    Subscriptions {
        /// Only this topic
        topic: Option<String>,
    },
    /// End a subscription, and drop the messages that wait for it
    Unsubscribe {
        /// The topic
        topic: String,
        /// The subscription's name, as `subscriptions` lists it
        name: String,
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
    /// That last met a fault with this text in its reason
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// With this order key
    #[arg(long)]
    key: Option<String>,
    /// Accepted longer ago than this, as in 2h
    #[arg(long, value_name = "AGE", value_parser = age)]
    older_than: Option<String>,
    /// Accepted less long ago than this
    #[arg(long, value_name = "AGE", value_parser = age)]
    newer_than: Option<String>,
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

fn age(text: &str) -> Result<String, &'static str> {
    Span::try_from(text.to_owned()).map(|_| text.to_owned())
}

impl Filter {
    fn parameters(self) -> Parameters {
        let Self { id, service, operation, destination, state, error, reason, key, older_than, newer_than } = self;
        given([
            ("id", id),
            ("service", service),
            ("operation", operation),
            ("destination", destination),
            ("state", state),
            ("error", error),
            ("reason", reason),
            ("key", key),
            ("older_than", older_than),
            ("newer_than", newer_than),
        ])
    }
}

pub fn run(Options { command, json, client }: Options) -> Result<()> {
    let run = Run { client: Client::new(&client, "queue/")?, json };
    match command {
        Command::Summary { service } => run.once(Method::GET, "summary", given([("service", service)]), text::summary),
        Command::List(filter) => run.list(&filter.parameters()),
        Command::Show { id, body } => run.show(id, body),
        Command::Export(filter) => {
            let parameters = [filter.parameters(), vec![("contents", true.to_string())]].concat();
            run.client.pages(&Method::GET, "messages", &parameters, &[], |page, _| {
                print(page.iter().map(|message| harmless_json(&format!("{message}\n"))).collect::<String>())
            })
        }
        Command::Retry { bulk, include_in_doubt, body, to } => {
            let body = body
                .map(|file| std::fs::read(&file).with_context(|| format!("cannot read {}", file.display())))
                .transpose()?;
            ensure!(!body.as_ref().is_some_and(Vec::is_empty), "the corrected body is empty");
            let extra = given([("in_doubt", include_in_doubt.then(|| true.to_string())), ("to", to)]);
            run.act("retry", "retried", bulk, extra, &body.unwrap_or_default())
        }
        Command::Resolve { bulk, verdict } => {
            run.act("resolve", &format!("resolved as {verdict}"), bulk, vec![("as", verdict)], &[])
        }
        Command::Drop(bulk) => run.act("drop", "dropped", bulk, Vec::new(), &[]),
        Command::Pause(scope) => run.pause("pause", scope),
        Command::Resume(scope) => run.pause("resume", scope),
        Command::Subscriptions { topic } => {
            run.once(Method::GET, "subscriptions", given([("topic", topic)]), text::subscriptions)
        }
        Command::Unsubscribe { topic, name } => {
            run.once(Method::POST, "unsubscribe", vec![("topic", topic), ("name", name)], |answer| {
                format!("The subscription has ended. Messages dropped with it: {}\n", answer["messages"])
            })
        }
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
        print(if self.json { harmless_json(&format!("{answer:#}\n")) } else { text(&answer) })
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
        self.client.pages(&Method::GET, "messages", parameters, &[], |page, _| print(listing.page(&page)))?;
        print(listing.end())
    }

    fn show(&self, id: String, only_body: bool) -> Result<()> {
        let mut found = Vec::new();
        self.client.pages(
            &Method::GET,
            "messages",
            &vec![("id", id.clone()), ("contents", true.to_string())],
            &[],
            |mut page, _| {
                found.append(&mut page);
                Ok(())
            },
        )?;
        ensure!(!found.is_empty(), "no message {id} is stored");
        if !only_body {
            return print(if self.json {
                harmless_json(&format!("{:#}\n", Value::from(found)))
            } else {
                found.iter().map(text::message).collect::<Vec<_>>().join("\n")
            });
        }
        match found.iter().map(|message| &message["request"]).filter(|own| !own.is_null()).collect::<Vec<_>>()[..] {
            [request] => match (request["body"].as_str().unwrap_or(""), request["note"].as_str()) {
                ("", Some(note)) => bail!("{note}"),
                (body, _) if std::io::stdout().is_terminal() => print(harmless_body(body)),
                (body, _) => print(body),
            },
            [] => bail!("{id} is delivered or dropped, so its body is no longer stored"),
            _ => bail!("several messages have the id {id}; `wsmb queue list {id}` shows their refs"),
        }
    }
}
