use async_trait::async_trait;
use http::HeaderName;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Shorthand};
use wsmb_pipeline::{Call, Expression, Failure, Flow, Message, Step};
use wsmb_xml::Edits;
use wsmb_xml::xpath::Item;

use crate::{Built, Setup, Site, setup};

/// Removes nodes or a header. An attachment goes with the last reference to it. This is the one step that may take
/// a signature away, as a whole. Short form: `remove: XPATH`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "remove")]
pub struct Options {
    /// An XPath. Every element, attribute, text or comment that it selects is removed.
    node: Option<Located<String>>,
    /// The name of a transport header.
    header: Option<Located<String>>,
}

impl Shorthand for Options {
    const KEY: &[&str; 1] = &["node"];
}

enum Remove {
    Nodes(Expression),
    Header(HeaderName),
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    Ok(Box::new(match (&options.node, &options.header) {
        (Some(node), None) => Remove::Nodes(setup::nodes(node, setup)?),
        (None, Some(header)) => Remove::Header(setup::header(header)?),
        _ => return Err(site.place.problem("`remove` needs either `node` or `header`")),
    }))
}

#[async_trait]
impl Step for Remove {
    async fn run(&self, mut message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        let nodes = match self {
            Self::Nodes(nodes) => nodes,
            Self::Header(name) => {
                message.headers.remove(name);
                return Ok(Flow::Next(message));
            }
        };
        let mut edits = Edits::default();
        for item in nodes.select(&message)? {
            match (&item, item.range()) {
                (Item::Attribute(element, attribute), _) => edits.remove_attribute(*element, attribute),
                (_, Some(range)) => edits.splice(range, ""),
                (_, None) => {}
            }
        }
        message.pruned(edits).map(Flow::Next)
    }
}
