//! What a step can ask of the configuration while it is built.

use std::sync::Arc;

use http::HeaderName;
use wsmb_pipeline::options::{List, Located, Place, Problem};
use wsmb_pipeline::{Expression, Keeper, Metrics, Replays, Stage, Step, Targets, is_hop_by_hop};
use wsmb_soap::wsdl::{Contract, Validator};

use crate::flows::Flows;

/// Steps, each with the key that it is written under.
pub type NamedSteps = Vec<(&'static str, Box<dyn Step>)>;

/// Where a step stands.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub place: &'a Place,
    pub stage: Stage,
    /// The contract of the service or destination that the list belongs to.
    pub contract: Contracts<'a>,
    /// Whether messages of this operation can reach the list.
    pub serves: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy)]
pub enum Contracts<'a> {
    None,
    One(&'a Arc<Contract>),
    /// The contract failed to load, or the list is used nowhere. A step need not complain about it.
    Unsettled,
}

/// `To` is the way that destinations are written.
pub trait Setup<To> {
    fn expression(&mut self, source: &Located<String>) -> Result<Expression, Problem>;
    fn define_variable(&mut self, name: &str);
    /// The destinations of the rule with this `when`.
    fn targets(&mut self, to: &Located<To>, when: &str, site: &Site<'_>) -> Result<Targets, Problem>;
    fn named_steps(&mut self, name: &Located<String>, site: &Site<'_>) -> Result<NamedSteps, Problem>;
    fn contract(&mut self, source: &Located<String>) -> Result<Arc<Contract>, Problem>;
    fn contract_validator(&mut self, contract: &Arc<Contract>, place: &Place) -> Result<Arc<Validator>, Problem>;
    fn schema_validator(&mut self, sources: &List<Located<String>>, place: &Place) -> Result<Arc<Validator>, Problem>;
    /// Says that the step enforces something on what the bus reads, so the service must refuse doubtful requests.
    fn demand_certainty(&mut self);
    /// Fails unless `callers` has this name.
    fn check_caller(&mut self, name: &Located<String>) -> Result<(), Problem>;
    /// The switches of the detours so far.
    fn switches(&mut self) -> &mut Vec<crate::Switch>;
    fn replays(&self) -> Arc<dyn Replays>;
    fn metrics(&self) -> &Metrics;
    fn keeper(&self) -> &Keeper;
    fn flows(&mut self) -> &mut dyn Flows<To>;
}

impl Site<'_> {
    pub(crate) fn only_in(&self, list: &str, step: &str) -> Result<(), Problem> {
        match self.stage.key() {
            own if own == list => Ok(()),
            // A named list that nothing uses is checked as if it stood there.
            "request" if matches!(self.contract, Contracts::Unsettled) => Ok(()),
            own => Err(self.place.problem(format!("`{step}` can stand in `{list}` only, not in `{own}`"))),
        }
    }
}

pub(crate) fn optional<To>(
    source: Option<&Located<String>>,
    setup: &mut dyn Setup<To>,
) -> Result<Option<Expression>, Problem> {
    source.map(|source| setup.expression(source)).transpose()
}

/// Compiles an expression that has to select nodes.
pub(crate) fn nodes<To>(source: &Located<String>, setup: &mut dyn Setup<To>) -> Result<Expression, Problem> {
    let expression = setup.expression(source)?;
    if !expression.selects_nodes() {
        return Err(source.place.problem("the expression must select nodes, as `//o:line` does"));
    }
    Ok(expression)
}

/// Reads a text file, with `\n` for every kind of line end. `remedy` is for one that is not in `charset`.
pub(crate) fn text_file(file: &Located<String>, charset: Option<&str>, remedy: &str) -> Result<String, Problem> {
    let problem = |why: String| file.place.problem(format!("{} cannot be read: {why}", file.value));
    let bytes = wsmb_xml::files::read(&file.path()).map_err(|error| problem(error.to_string()))?;
    let decoded = wsmb_xml::decode(&bytes.into(), charset.or(Some("utf-8")))
        .map_err(|error| problem(format!("{error}; {remedy}")))?;
    Ok(decoded.text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A place in a file that the configuration names.
pub(crate) fn place_in(file: &Located<String>, line: usize, column: usize) -> Place {
    Place { file: Arc::new(file.path()), line: line as u64, column: column as u64 }
}

/// Checks the name of a header that a step is to change.
pub(crate) fn header(name: &Located<String>) -> Result<HeaderName, Problem> {
    match HeaderName::try_from(name.as_str()) {
        Ok(header) if is_hop_by_hop(&header) || matches!(header.as_str(), "content-type" | "content-encoding") => {
            Err(name
                .place
                .problem(format!("{} follows from the message and its destination; no step changes it", name.value)))
        }
        Ok(header) => Ok(header),
        Err(_) => Err(name.place.problem(format!("`{}` is not a header name", name.value))),
    }
}
