//! WSDL 1.1 contracts: loading their documents, telling operations apart, publishing, validating and sampling.

mod binding;
mod definitions;
mod error;
mod identify;
mod load;
mod model;
mod namespaces;
mod publish;
mod sample;
pub mod schema;
mod standard;
mod validate;

pub use error::LoadError;
pub use identify::{Identity, Request};
pub use load::{OwnTls, Snapshots, Source};
pub use model::{Operation, Part, Port, Shape, Style};
pub use namespaces::{XOP, XSD, XSI};
pub use validate::Validator;

use std::sync::OnceLock;

use definitions::Description;
use identify::Index;
use load::{Expect, Graph};
use publish::Catalogue;

/// A WSDL with all that it imports. It keeps the documents' texts, not their trees.
pub struct Contract {
    graph: Graph,
    description: Description,
    index: Index,
    catalogue: Catalogue,
    warnings: Vec<String>,
    /// These two are built on first use, since a proxy never needs them.
    schemas: OnceLock<schema::Model>,
    costs: OnceLock<sample::Costs>,
}

impl Contract {
    /// Reads the WSDL at `source` and every document it refers to.
    pub async fn load(source: &Source, snapshots: Option<&Snapshots>) -> Result<Self, LoadError> {
        Self::load_with(source, snapshots, &OwnTls::new()).await
    }

    pub async fn load_with(source: &Source, snapshots: Option<&Snapshots>, tls: &OwnTls) -> Result<Self, LoadError> {
        let mut warnings = Vec::new();
        let graph = load::graph(source, Expect::Wsdl, snapshots, tls, &mut warnings).await?;
        Self::of_graph(graph, warnings)
    }

    /// A contract of the bus's own making.
    pub async fn of_text(wsdl: String) -> Result<Self, LoadError> {
        Self::of_texts(vec![wsdl]).await
    }

    /// A WSDL, and then the documents that it can import as `1`, `2` and so on. No file or server is read.
    pub async fn of_texts(texts: Vec<String>) -> Result<Self, LoadError> {
        let mut warnings = Vec::new();
        let graph = load::graph_of_texts(texts, &mut warnings).await?;
        Self::of_graph(graph, warnings)
    }

    fn of_graph(graph: Graph, mut warnings: Vec<String>) -> Result<Self, LoadError> {
        let description = definitions::describe(&graph, &mut warnings);
        // With nothing left to offer, a missing import is the error rather than a flaw.
        if description.operation_names.is_empty()
            && let Some(cause) = graph.failures().next()
        {
            return Err(cause.clone());
        }
        let index = Index::new(&description.operations);
        let catalogue = Catalogue::new(&graph, &description.ports);
        Ok(Self { graph, description, index, catalogue, warnings, schemas: OnceLock::new(), costs: OnceLock::new() })
    }

    /// What is wrong with the contract, or with the way it was obtained, without making it useless.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The first service's name, else the definitions' name, else "service".
    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// The SOAP ports in document order, then the SOAP bindings that no port uses.
    pub fn ports(&self) -> &[Port] {
        &self.description.ports
    }

    /// One entry per port and operation bound to it.
    pub fn operations(&self) -> &[Operation] {
        &self.description.operations
    }

    /// Each operation's name once, in document order, whether or not a binding has it.
    pub fn operation_names(&self) -> Vec<&str> {
        self.description.operation_names.iter().map(String::as_str).collect()
    }

    pub fn schemas(&self) -> &schema::Model {
        self.schemas.get_or_init(|| schema::Model::of(&self.graph))
    }
}

impl std::fmt::Debug for Contract {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Contract({})", self.graph.entry().name)
    }
}
