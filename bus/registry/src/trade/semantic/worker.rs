//! The process that reads one document or answers one query.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use oxigraph::io::{RdfFormat, RdfParser, RdfSerializer};
use oxigraph::model::Triple;
use oxigraph::sparql::results::{QueryResultsFormat, QueryResultsSerializer};
use oxigraph::sparql::{QueryEvaluationError, QueryResults, SparqlEvaluator};
use oxigraph::store::Store;
use oxttl::TurtleParser;
use rlimit::Resource;
use serde::{Deserialize, Serialize};

use super::Graph;
use super::graph::{PREFIXES, is_reserved, offer_of};

/// The subcommand that calls [`work`].
pub const COMMAND: &str = "sparql-worker";

/// For the relative IRIs of documents and queries.
const BASE: &str = "wsmb://federation/";

type Failed = Box<dyn std::error::Error>;

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Gives a document as N-Triples. It may say nothing about the offers of `others`.
    Read { text: String, media_type: String, others: BTreeSet<String> },
    /// Gives the results in the format of a media type, or else as JSON. A graph is given as Turtle.
    Ask { graph: Graph, query: String, accept: String },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub job: Job,
    pub time: Duration,
    pub memory: u64,
}

/// Takes an order from standard input. Writes a line with the result's media type, and then the result.
pub fn work() -> Result<(), Failed> {
    let Order { job, time, memory } = serde_json::from_slice(std::io::read_to_string(std::io::stdin())?.as_bytes())?;
    // The bus ends it in time, unless the bus has been killed.
    for (resource, limit) in [(Resource::CPU, time.as_secs() + 2), (Resource::DATA, memory), (Resource::CORE, 0)] {
        let limit = limit.min(resource.get_hard()?);
        resource.set(limit, limit)?;
    }
    let mut output = std::io::BufWriter::new(std::io::stdout().lock());
    match job {
        Job::Read { text, media_type, others } => read(&text, &media_type, &others, &mut output)?,
        Job::Ask { graph, query, accept } => ask(&graph, &query, &accept, &mut output)?,
    }
    Ok(output.flush()?)
}

fn read(text: &str, media_type: &str, others: &BTreeSet<String>, output: &mut impl Write) -> Result<(), Failed> {
    let format = RdfFormat::from_media_type(media_type).unwrap_or(RdfFormat::Turtle);
    let triples: Box<dyn Iterator<Item = Result<Triple, Failed>>> = if format == RdfFormat::Turtle {
        let parser =
            PREFIXES.into_iter().try_fold(TurtleParser::new(), |all, (prefix, iri)| all.with_prefix(prefix, iri))?;
        Box::new(parser.with_base_iri(BASE)?.for_slice(text).map(|triple| Ok(triple?)))
    } else {
        let parser = RdfParser::from_format(format).without_named_graphs().with_base_iri(BASE)?;
        Box::new(parser.for_slice(text).map(|quad| Ok(quad?.into())))
    };
    writeln!(output, "{}", RdfFormat::NTriples.media_type())?;
    let mut writer = RdfSerializer::from_format(RdfFormat::NTriples).for_writer(output);
    for triple in triples {
        let triple = triple.map_err(|error| format!("the document is not {}: {error}", format.name()))?;
        if is_reserved(&triple) {
            return Err(format!("only the bus says {} {}", triple.predicate, triple.object).into());
        }
        if let Some(name) = offer_of(&triple.subject).filter(|name| others.contains(*name)) {
            return Err(format!("the offer {name} is another's, so only they can describe it").into());
        }
        writer.serialize_triple(&triple)?;
    }
    Ok(writer.finish().map(drop)?)
}

fn ask(graph: &Graph, query: &str, accept: &str, output: &mut impl Write) -> Result<(), Failed> {
    let evaluator = PREFIXES
        .into_iter()
        .try_fold(SparqlEvaluator::new().with_base_iri(BASE)?, |all, (prefix, iri)| all.with_prefix(prefix, iri))?;
    let query = evaluator.clone().parse_query(query).map_err(|error| match evaluator.parse_update(query) {
        Ok(_) => "queries only read; give statements as a document".to_owned(),
        Err(_) => format!("bad SPARQL: {error}"),
    })?;
    let store = Store::new()?;
    store.extend(graph.quads())?;
    let format = accept.split(',').find_map(|own| QueryResultsFormat::from_media_type(own.trim()));
    let format = format.unwrap_or(QueryResultsFormat::Json);
    let explained = |error| match error {
        QueryEvaluationError::UnsupportedService(_) => "SERVICE is not allowed: a query sees one federation".into(),
        other => Failed::from(other),
    };
    let results = query.on_store(&store).execute().map_err(explained)?;
    let is_graph = matches!(results, QueryResults::Graph(_));
    writeln!(output, "{}", if is_graph { RdfFormat::Turtle.media_type() } else { format.media_type() })?;
    let serializer = QueryResultsSerializer::from_format(format);
    match results {
        QueryResults::Boolean(truth) => drop(serializer.serialize_boolean_to_writer(output, truth)?),
        QueryResults::Solutions(solutions) => {
            let mut writer = serializer.serialize_solutions_to_writer(output, solutions.variables().to_vec())?;
            for solution in solutions {
                writer.serialize(&solution.map_err(explained)?)?;
            }
            writer.finish()?;
        }
        QueryResults::Graph(triples) => {
            let mut writer = RdfSerializer::from_format(RdfFormat::Turtle).for_writer(output);
            for triple in triples {
                writer.serialize_triple(&triple.map_err(explained)?)?;
            }
            writer.finish()?;
        }
    }
    Ok(())
}
