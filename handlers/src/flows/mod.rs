//! What the steps have in common that call a destination, or use the store, by themselves.

mod errands;
mod late;
mod side;

use std::sync::Arc;

use wsmb_pipeline::options::{Located, Problem};
use wsmb_pipeline::{Code, Collecting, Destination, Expression, Failure, Message, Stage, Target, Targets};
use wsmb_xml::Node;
use wsmb_xml::xpath::Item;

pub use errands::Errands;
pub(crate) use errands::{Copies, Room};
pub(crate) use late::Late;
pub(crate) use side::{is_success, side_call, side_request};

pub use crate::claim_check::Shelf;
use crate::{Setup, Site};

/// What such steps can ask of the configuration.
pub trait Flows<To> {
    /// The service that is being built.
    fn service_name(&self) -> &str;
    /// Destinations that a step calls on the side: what becomes of the call is not the request's outcome.
    fn side_targets(&mut self, to: &Located<To>, step: &str, site: &Site<'_>) -> Result<Targets, Problem>;
    /// Makes a step's own destination one that messages can be routed to, and stored for.
    fn own_target(
        &mut self,
        step: &str,
        own: Arc<dyn Destination>,
        idempotent: bool,
        site: &Site<'_>,
    ) -> Result<Targets, Problem>;
    /// Gives the destination that collects, and those of `to`.
    fn collector(&mut self, rules: Collecting, to: &Located<To>, site: &Site<'_>) -> Result<[Targets; 2], Problem>;
    /// That of the named service, or else of this one.
    fn shelf(&mut self, service: Option<&Located<String>>) -> Result<Box<dyn Shelf>, Problem>;
    /// A key for kept state that nothing else has.
    fn unique_key(&mut self, step: &str) -> String;
}

impl Site<'_> {
    /// The other lists run afresh at each attempt or hand-out, or before the caller is known.
    pub(crate) fn in_request_or_response(&self, step: &str) -> Result<(), Problem> {
        match self.stage {
            Stage::Request | Stage::Response => Ok(()),
            other => Err(self
                .place
                .problem(format!("`{step}` can stand in `request` or `response` only, not in `{}`", other.key()))),
        }
    }
}

pub(crate) fn one_target<To>(
    to: &Located<To>,
    step: &str,
    site: &Site<'_>,
    setup: &mut dyn Setup<To>,
) -> Result<Option<Target>, Problem> {
    match &*setup.flows().side_targets(to, step, site)? {
        // Whatever is wrong with it has been noted.
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        _ => Err(to.place.problem(format!("`{step}` takes one destination; for a choice of several, use a `pool`"))),
    }
}

pub(crate) fn is_idempotent(target: &Target) -> bool {
    match target {
        Target::Fixed(endpoint) => endpoint.idempotent,
        Target::ByPort(ports) => ports.iter().flatten().all(|endpoint| endpoint.idempotent),
    }
}

/// The outermost elements that an expression selects.
pub(crate) fn elements<'m>(expression: &Expression, message: &'m Message) -> Result<Vec<Node<'m>>, Failure> {
    let mut found: Vec<Node<'m>> = Vec::new();
    for item in expression.select(message)? {
        match item {
            Item::Node(node) if node.is_element() => {
                found.extend(found.last().is_none_or(|last| last.range().end <= node.range().start).then_some(node));
            }
            _ => {
                let reason = format!("{} selected a node that is not an element", expression.shown());
                return Err(Failure::new(Code::StepFailed, reason));
            }
        }
    }
    Ok(found)
}
