//! What the modules of a stylesheet declare and refer to, matched up once all of them are read.
//!
//! libxslt would find a missing function, variable or template only when a message reaches it.

use std::collections::HashSet;

use super::engine;
use super::error::Place;
use super::lexer::needs_later;
use crate::QName;

/// The namespaces of the functions and types of XPath 2.0 and 3.0 start with these.
const LATER_NAMESPACES: [&str; 2] = ["http://www.w3.org/2005/xpath-functions", "http://www.w3.org/2001/XMLSchema"];

#[derive(Default)]
pub(super) struct Declared {
    pub parameters: Vec<Parameter>,
    /// The `cdata-section-elements` of every `xsl:output`.
    pub cdata_elements: Vec<QName>,
    /// Whether it calls a function that evaluates a string as an expression.
    pub evaluates_text: bool,
    pub names: HashSet<(Sort, QName)>,
    /// The functions that `function-available` asks about.
    pub probed: HashSet<QName>,
    pub references: Vec<Reference>,
}

pub(super) struct Parameter {
    pub written: String,
    /// As `{namespace}local`.
    pub expanded: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Function,
    Variable,
    Template,
}

pub(super) struct Reference {
    pub sort: Sort,
    pub name: QName,
    pub written: String,
    pub place: Place,
    pub guard: Guard,
}

/// What may keep a message from reaching a reference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Guard {
    None,
    /// A test, which may read the answer of `function-available` from a variable.
    Condition,
    FunctionAvailable,
}

impl Declared {
    /// Finds the first reference that leads nowhere.
    pub fn check(&self) -> Result<(), (Place, String)> {
        match self.references.iter().find(|reference| !self.is_met(reference)) {
            Some(reference) => Err((reference.place, reference.complaint())),
            None => Ok(()),
        }
    }

    fn is_met(&self, Reference { sort, name, guard, .. }: &Reference) -> bool {
        let guarded = *guard == Guard::FunctionAvailable || *guard == Guard::Condition && self.probed.contains(name);
        self.names.contains(&(*sort, name.clone()))
            || *sort == Sort::Function && (guarded || engine::has_extension(name.as_name()))
    }
}

impl Reference {
    fn complaint(&self) -> String {
        let Self { written, name: QName { namespace, local }, .. } = self;
        match self.sort {
            Sort::Variable => format!("the variable ${written} is not declared"),
            Sort::Template => format!("no template is named {written}"),
            Sort::Function if namespace.is_empty() => {
                format!("{written}() is not a function of XSLT 1.0, which the bus runs; it may need XSLT 2.0 or later")
            }
            Sort::Function if LATER_NAMESPACES.iter().any(|later| namespace.starts_with(later)) => {
                needs_later(format_args!("{written}()"))
            }
            Sort::Function if matches!(local.as_str(), "node-set" | "nodeset") => {
                format!(
                    "the extension function {written}() is not available; use node-set() of http://exslt.org/common"
                )
            }
            Sort::Function => format!("the extension function {written}() of {namespace} is not available"),
        }
    }
}
