//! `wsmb offers`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Map, Value, json};
use wsmb_xml::relabel_as_utf8;

use super::terms::Terms;
use super::{Desk, Reach, agent, assignment, name, read, text};
use crate::commands::given;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    reach: Reach,
}

#[derive(Subcommand)]
enum Command {
    /// List the offers, with what the bus measures of each. This is the default
    List {
        /// Only those that serve this type
        #[arg(value_name = "TYPE")]
        kind: Option<String>,
    },
    /// List the types, with their properties and their counts of bindings
    Types,
    /// Export an offer, or replace it
    #[command(mut_arg("kind", |kind| kind.required(true)))]
    Export(Terms),
    /// Change some of an offer's terms. Its lease runs on
    Change {
        #[command(flatten)]
        terms: Terms,
        /// Take a property away
        #[arg(long, value_name = "NAME")]
        unset: Vec<String>,
        /// `false` keeps it from being chosen
        #[arg(long)]
        healthy: Option<bool>,
    },
    /// Start an offer's lease again
    Renew {
        #[arg(value_parser = name)]
        name: String,
    },
    /// End an offer
    Withdraw {
        #[arg(value_parser = name)]
        name: String,
    },
    /// Keep an offer exported for as long as its service is healthy
    #[command(mut_arg("kind", |kind| kind.required(true)), mut_arg("url", |url| url.required(true)))]
    Agent(agent::Options),
    /// Show why each offer would win or lose
    Explain(Explain),
    /// Set capacity aside, and print the id that messages use it with
    Reserve(Reserve),
    /// List the reservations
    Reservations,
    /// End a reservation
    Release {
        #[arg(value_parser = name)]
        id: String,
    },
}

#[derive(Args)]
struct Inquiry {
    /// An XPath test on the offers' properties, as in '$price < 10'
    #[arg(long = "where", value_name = "XPATH")]
    test: Option<String>,
    /// An XPath that gives a number; the lowest is best
    #[arg(long, value_name = "XPATH")]
    by: Option<String>,
    /// The operation that the offer must export
    #[arg(long, value_name = "NAME")]
    operation: Option<String>,
}

#[derive(Args)]
struct Explain {
    /// The type to ask for
    #[arg(value_name = "TYPE", required_unless_present = "service")]
    kind: Option<String>,
    #[command(flatten)]
    inquiry: Inquiry,
    /// How to choose among the offers that pass, as `choose` does
    #[arg(long, value_parser = ["first", "random", "round_robin", "best"])]
    choose: Option<String>,
    /// A named query that selects the offers
    #[arg(long, value_name = "QUERY")]
    lookup: Option<String>,
    /// The value that a variable of that query must have
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment, requires = "lookup")]
    with: Vec<(String, String)>,
    /// In place of a type: explain the `trader:` destinations of this service or named destination
    #[arg(long, value_name = "NAME", conflicts_with_all = ["kind", "test", "by", "choose", "lookup"])]
    service: Option<String>,
    /// An envelope for that service's inquiries to read
    #[arg(long, value_name = "FILE", requires = "service")]
    request: Option<PathBuf>,
}

#[derive(Args)]
struct Reserve {
    /// The type to reserve an offer of
    #[arg(value_name = "TYPE")]
    kind: String,
    /// How long it lasts
    #[arg(long = "for", value_name = "TIME")]
    length: String,
    /// When it begins: a time in UTC, or a delay such as 10m [default: now]
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// How many requests at once [default: 1]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// At this offer, and no other
    #[arg(long, value_name = "NAME")]
    offer: Option<String>,
    #[command(flatten)]
    inquiry: Inquiry,
}

pub fn run(Options { command, reach }: Options) -> Result<()> {
    let desk = reach.open()?;
    match command.unwrap_or(Command::List { kind: None }) {
        Command::List { kind } => desk.show(&list(&desk, kind)?, text::offers),
        Command::Types => desk.show(&desk.call(Method::GET, "types", None)?["types"], text::types),
        Command::Export(terms) => {
            desk.show(&desk.call(Method::PUT, &terms.resource(), Some(terms.to_json()))?, text::leased)
        }
        Command::Change { terms, unset, healthy } => {
            let mut patch = terms.to_json();
            unset.iter().for_each(|name| patch["properties"][name] = Value::Null);
            healthy.inspect(|healthy| patch["healthy"] = json!(healthy));
            desk.show(&desk.call(Method::PATCH, &terms.resource(), Some(patch))?, text::leased)
        }
        Command::Renew { name } => {
            desk.show(&desk.call(Method::POST, &format!("offers/{name}/renew"), None)?, text::leased)
        }
        Command::Withdraw { name } => desk
            .show(&desk.call(Method::DELETE, &format!("offers/{name}"), None)?, |_| format!("{name} is withdrawn\n")),
        Command::Agent(options) => agent::run(&desk, &options),
        Command::Explain(Explain {
            kind,
            inquiry: Inquiry { test, by, operation },
            choose,
            lookup,
            with,
            service,
            request,
        }) => {
            let decoded = request.map(|file| anyhow::Ok(wsmb_xml::decode(&read(&file)?.into(), None)?)).transpose()?;
            let with: Map<_, _> = with.into_iter().map(|(name, value)| (name, value.into())).collect();
            let asked = json!({
                "type": kind, "where": test, "choose": choose, "by": by, "operation": operation, "lookup": lookup,
                "with": with, "service": service, "message": decoded.map(|own| relabel_as_utf8(own.text).to_string()),
            });
            desk.show(&desk.call(Method::POST, "explain", Some(asked))?, text::explanation)
        }
        Command::Reserve(Reserve { kind, length, from, slots, offer, inquiry: Inquiry { test, by, operation } }) => {
            let wanted = json!({
                "type": kind, "where": test, "by": by, "operation": operation, "offer": offer, "slots": slots,
                "from": from, "for": length,
            });
            desk.show(&desk.call(Method::POST, "reservations", Some(wanted))?, text::reserved)
        }
        Command::Reservations => {
            desk.show(&desk.call(Method::GET, "reservations", None)?["reservations"], text::reservations)
        }
        Command::Release { id } => {
            desk.show(&desk.call(Method::DELETE, &format!("reservations/{id}"), None)?, |_| "it is released\n".into())
        }
    }
}

fn list(desk: &Desk, kind: Option<String>) -> Result<Value> {
    let (mut all, mut after) = (Vec::new(), None);
    loop {
        let parameters = given([("type", kind.clone()), ("after", after)]);
        let mut page = desk.client.call(Method::GET, "offers", &parameters, Vec::new())?;
        page["offers"].as_array_mut().into_iter().for_each(|offers| all.append(offers));
        after = page["after"].as_str().map(str::to_owned);
        if after.is_none() {
            return Ok(all.into());
        }
    }
}
