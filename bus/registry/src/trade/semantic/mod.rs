//! Each federation's RDF graph, and SPARQL over it.
//!
//! A query's author decides how much time, memory and stack it takes, and the engine can be stopped only when it
//! touches the graph. So each runs in a process of its own, which is given one federation's graph and nothing else.

mod graph;
mod lookup;
mod process;
mod worker;

pub(super) use graph::Graph;
pub(super) use lookup::{Found, Knowledge, Table};
pub(super) use process::{Trouble, run};
pub(super) use worker::Job;
pub use worker::{COMMAND, work};
