//! XPaths and bodies, which are stored as their text and compiled when they are first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use wsmb_pipeline::options::{Located, Place};
use wsmb_pipeline::template::Template;
use wsmb_pipeline::{Code, Failure};
use wsmb_xml::escape_attribute;
use wsmb_xml::xpath::XPath;

pub(crate) type Prefixes = BTreeMap<String, String>;
pub(crate) type Formula = Written<XPath>;
pub(crate) type Body = Written<Template<XPath>>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub(crate) struct Written<T> {
    pub source: String,
    #[serde(skip)]
    pub place: Place,
    #[serde(skip)]
    compiled: Arc<OnceLock<Option<T>>>,
}

impl<T> Clone for Written<T> {
    fn clone(&self) -> Self {
        Self { source: self.source.clone(), place: self.place.clone(), compiled: self.compiled.clone() }
    }
}

impl<T> Written<T> {
    pub fn new(source: &Located<String>) -> Self {
        Self { source: source.value.clone(), place: source.place.clone(), compiled: Arc::default() }
    }

    fn get(&self, compile: impl FnOnce() -> Option<T>) -> Result<&T, Failure> {
        let unfit = || Failure::new(Code::StepFailed, "an expression of the procedure's plan cannot be compiled");
        self.compiled.get_or_init(compile).as_ref().ok_or_else(unfit)
    }
}

impl Formula {
    pub fn xpath(&self, prefixes: &Prefixes) -> Result<&XPath, Failure> {
        self.get(|| XPath::compile(&self.source, prefixes).ok())
    }
}

impl Body {
    pub fn template(&self, prefixes: &Prefixes) -> Result<&Template<XPath>, Failure> {
        self.get(|| Template::parse(&self.source).ok()?.compile(|gap| XPath::compile(gap.value, prefixes)).ok())
    }

    /// For the Body's start tag: those of the configuration's prefixes that it seems to use.
    pub fn declarations(&self, prefixes: &Prefixes) -> String {
        let used =
            prefixes.iter().filter(|(prefix, _)| *prefix != "soap" && self.source.contains(&format!("{prefix}:")));
        used.map(|(prefix, namespace)| format!(" xmlns:{prefix}=\"{}\"", escape_attribute(namespace))).collect()
    }
}

/// The name of the variable that is all of an expression.
pub(crate) fn lone_variable(xpath: &XPath) -> Option<&str> {
    xpath.variables().next().filter(|name| xpath.source().trim().strip_prefix('$') == Some(name))
}
