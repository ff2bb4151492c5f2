//! The `wsmb` command.

mod admin;
mod commands;
mod console;
mod demo;
mod logging;
mod reload;
mod running;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use wsmb_handlers::Metered;
use wsmb_registry::trade::semantic;

use crate::commands::{check, contract, flows, history, init, print, queue, run, tap, trade};

#[global_allocator]
static ALLOCATOR: Metered<mimalloc::MiMalloc> = Metered(mimalloc::MiMalloc);

/// A message bus for SOAP services. Start with `wsmb demo`, or `wsmb run --wsdl URL`.
#[derive(Parser)]
#[command(name = "wsmb", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a sample back end, a bus before it and live traffic
    Demo(demo::Options),
    /// Run the bus, from a configuration file or straight from a WSDL
    Run(run::Options),
    /// Write a commented configuration file for a WSDL
    Init(init::Options),
    /// Report every mistake in a configuration, without starting anything
    Check(check::Options),
    /// Run a configuration's cases offline, with mocked destinations
    Test(commands::test::Options),
    /// Draw a configuration, as Mermaid or DOT
    Graph(commands::graph::Options),
    /// List the patterns that would make a configuration safer, or apply one
    Refine(commands::refine::Options),
    /// List the operations of a WSDL
    Operations(contract::OperationsOptions),
    /// Print a valid request for an operation
    Sample(contract::SampleOptions),
    /// See and mend the stored messages of a running bus
    Queue(Box<queue::Options>),
    /// List the nodes that share a running bus's store
    Nodes(commands::nodes::Options),
    /// Copy a store to another folder or database, or pause one that no bus is using
    #[command(subcommand)]
    Store(commands::store::Options),
    /// See, cancel and resume the procedures of a running bus
    Procedures(commands::procedures::Options),
    /// List the aggregates that a running bus is collecting
    Aggregates(flows::AggregatesOptions),
    /// See how the replies of a running bus's mirrors differ from the real ones
    Mirror(flows::MirrorOptions),
    /// See, export and reserve the offers of a running bus
    Offers(Box<trade::offers::Options>),
    /// Join, leave and query the federations of a running bus
    Federation(Box<trade::federation::Options>),
    /// Watch a running bus's messages, as each step leaves them
    Tap(tap::Options),
    /// Search the messages that a running bus has kept
    History(Box<history::Options>),
    /// List the detours of a running bus, or turn one on or off
    Detour(commands::detour::Options),
    /// Have a running bus read its configuration again
    Reload(commands::reload::Options),
    /// Print a link that opens the console of a running bus, signed in
    Console(commands::client::Target),
    /// Read a password, and print a hash of it for a caller's `password_hash`
    HashPassword,
    /// Print the JSON Schema of configuration files, for editors
    Schema {
        /// Print the reference manual instead
        #[arg(long)]
        markdown: bool,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = semantic::COMMAND, hide = true)]
    SparqlWorker,
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(options) => demo::run(options),
        Command::Run(options) => run::run(options),
        Command::Init(options) => init::run(options),
        Command::Check(options) => check::run(options),
        Command::Test(options) => commands::test::run(options),
        Command::Graph(options) => commands::graph::run(options),
        Command::Refine(options) => commands::refine::run(options),
        Command::Operations(options) => contract::operations(options),
        Command::Sample(options) => contract::sample(options),
        Command::Queue(options) => queue::run(*options),
        Command::Nodes(options) => commands::nodes::run(options),
        Command::Store(options) => commands::store::run(options),
        Command::Procedures(options) => commands::procedures::run(options),
        Command::Aggregates(options) => flows::aggregates(options),
        Command::Mirror(options) => flows::mirror(options),
        Command::Offers(options) => trade::offers::run(*options),
        Command::Federation(options) => trade::federation::run(*options),
        Command::SparqlWorker => semantic::work().map_err(|error| anyhow::anyhow!("{error}")),
        Command::Tap(options) => tap::run(options),
        Command::History(options) => history::run(*options),
        Command::Detour(options) => commands::detour::run(options),
        Command::Reload(options) => commands::reload::run(options),
        Command::Console(target) => commands::console::run(&target),
        Command::HashPassword => commands::hash_password::run(),
        Command::Schema { markdown: true } => print(wsmb_config::reference()),
        Command::Schema { markdown: false } => print(wsmb_config::json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wsmb", &mut script);
            print(script)
        }
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
