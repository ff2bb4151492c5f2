//! An operator's XPath. It sees a passage only as that is shown, so it is of no use for guessing a masked value.

use std::collections::BTreeMap;

use wsmb_pipeline::Expression;
use wsmb_pipeline::options::nearest;
use wsmb_xml::xpath::XPath;

use crate::{Error, Passage};

pub(crate) struct When(Expression);

impl When {
    pub fn new(source: &str, prefixes: &BTreeMap<String, String>) -> Result<Self, Error> {
        let xpath = XPath::compile(source, prefixes).map_err(|error| match &error.unknown_prefix {
            Some(prefix) => {
                let advice = nearest(prefix, prefixes.keys().map(String::as_str).chain(["soap"]));
                Error::Invalid(format!("the prefix `{prefix}` is not in the bus's `namespaces`; {advice}"))
            }
            None => Error::Invalid(format!("bad XPath: {error}")),
        })?;
        if let Some(name) = xpath.variables().find(|name| !Expression::BUILT_IN.contains(name)) {
            return Err(Error::Invalid(format!("a filter has no `${name}`; {}", nearest(name, Expression::BUILT_IN))));
        }
        Ok(Self(Expression::new(xpath)))
    }

    /// Whether it holds at any stop.
    pub fn holds(&self, passage: &Passage) -> Result<bool, Error> {
        for message in passage.messages() {
            match self.0.holds_in_time(&message) {
                Ok(Some(true)) => return Ok(true),
                Ok(None) => return Err(Error::Invalid("the XPath takes too long on a message; simplify it".into())),
                Ok(Some(false)) | Err(_) => {}
            }
        }
        Ok(false)
    }
}
