//! `wsmb federation`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use http::Method;
use serde_json::Value;

use super::{Desk, Reach, name, read, text};
use crate::commands::print;
use crate::commands::terminal::cell;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    reach: Reach,
}

#[derive(Subcommand)]
enum Command {
    /// For the operator: list the federations and their links
    List,
    /// List the members
    Members,
    /// For a member: join
    Join,
    /// For a member: leave, with its offers, reservations, statements and queries
    Leave,
    /// For the operator: make a member of a caller that the federation admits
    Admit { caller: String },
    /// For the operator: put a member out, so that it cannot join again by itself
    Expel { caller: String },
    /// Run a read-only SPARQL query on the federation's graph
    Sparql {
        /// The query's file, or - for standard input
        file: PathBuf,
    },
    /// The documents that extend the graph: Turtle, or by their ending N-Triples, RDF/XML or JSON-LD
    Statements {
        #[command(subcommand)]
        command: Option<Keep>,
    },
    /// The named queries, which select offers for a `lookup`
    Queries {
        #[command(subcommand)]
        command: Option<Keep>,
    },
}

#[derive(Subcommand)]
enum Keep {
    /// List them. This is the default
    List,
    /// Store a file under a name of the caller's own
    Put {
        #[arg(value_parser = name)]
        name: String,
        /// Or - for standard input
        file: PathBuf,
    },
    /// Print one, by the name that the list shows
    Show { name: String },
    /// Remove one of the caller's own. The operator can name a member's, as MEMBER/NAME
    Remove { name: String },
}

fn path(resource: &str, name: &str) -> String {
    let segments = name.split('/').map(|own| url::form_urlencoded::byte_serialize(own.as_bytes()).collect::<String>());
    format!("{resource}/{}", segments.collect::<Vec<_>>().join("/").replace('+', "%20"))
}

pub fn run(Options { command, mut reach }: Options) -> Result<()> {
    let is_member = reach.bus.is_some();
    match command {
        Command::List | Command::Admit { .. } | Command::Expel { .. } if is_member => {
            bail!("only the operator can do that")
        }
        Command::Join | Command::Leave if !is_member => {
            bail!("a member does that with --bus; the operator has `admit` and `expel`")
        }
        Command::List => reach.federation = None,
        _ => ensure!(reach.federation.is_some(), "name the federation with --federation"),
    }
    let desk = reach.open()?;
    let seat = |method, resource: &str| desk.show(&desk.call(method, resource, None)?, text::seated);
    match command {
        Command::List => desk.show(&desk.call(Method::GET, "federations", None)?["federations"], text::federations),
        Command::Members => desk.show(&desk.call(Method::GET, "members", None)?["members"], text::members),
        Command::Join => seat(Method::PUT, "membership"),
        Command::Leave => seat(Method::DELETE, "membership"),
        Command::Admit { caller } => seat(Method::PUT, &path("members", &caller)),
        Command::Expel { caller } => seat(Method::DELETE, &path("members", &caller)),
        Command::Sparql { file } => {
            let accept = if desk.json { "application/sparql-results+json" } else { "text/tab-separated-values" };
            let result =
                desk.client.send(Method::POST, "sparql", ["application/sparql-query", accept], read(&file)?)?;
            print(text::document(&result))
        }
        Command::Statements { command } => keep(&desk, "statements", command),
        Command::Queries { command } => keep(&desk, "queries", command),
    }
}

fn keep(desk: &Desk, resource: &str, command: Option<Keep>) -> Result<()> {
    match command.unwrap_or(Keep::List) {
        Keep::List => desk.show(&desk.call(Method::GET, resource, None)?[resource], text::kept),
        Keep::Put { name, file } => {
            let media_type = match file.extension().and_then(|own| own.to_str()).map(str::to_lowercase).as_deref() {
                Some("nt") => "application/n-triples",
                Some("rdf" | "owl" | "xml") => "application/rdf+xml",
                Some("jsonld" | "json") => "application/ld+json",
                _ => "text/turtle",
            };
            let answer = desk.client.send(Method::PUT, &path(resource, &name), [media_type, "*/*"], read(&file)?)?;
            desk.show(&serde_json::from_slice::<Value>(&answer)?, |own| format!("stored as {}\n", cell(&own["name"])))
        }
        Keep::Show { name } => {
            print(text::document(&desk.client.send(Method::GET, &path(resource, &name), ["", "*/*"], Vec::new())?))
        }
        Keep::Remove { name } => desk.show(&desk.call(Method::DELETE, &path(resource, &name), None)?, |own| {
            format!("{} is removed\n", cell(&own["removed"]))
        }),
    }
}
