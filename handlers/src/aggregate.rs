use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Size, Span};
use wsmb_pipeline::{Call, Collecting, Expression, Failure, Flow, Message, Step, Targets};

use crate::setup::optional;
use crate::{Built, Setup, Site, setup};

/// [Collects messages by key](flows.md#aggregate) in the store, and sends them on as one, through a queue. Each caller
/// gets 202 once its piece is on disk. It must be the last of its list.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "aggregate")]
pub struct Options<To> {
    /// An XPath. Pieces for which it gives the same text belong together, if they also have the same operation, caller
    /// and credentials. Without it, all such pieces do.
    key: Option<Located<String>>,
    /// How many pieces make it complete: a number, or an XPath that reads one from any of them.
    count: Option<Located<String>>,
    /// An XPath test. A piece that passes it is the last.
    until: Option<Located<String>>,
    /// The longest time from the first piece.
    timeout: Span,
    /// What becomes of an aggregate that is not complete by then. Default: `dead` with a `count` or an `until`, else `send`.
    on_timeout: Option<OnTimeout>,
    /// An XPath. The elements that it selects in later pieces are put behind those of the first, which undoes a `split`.
    /// Default: the Body holds the Bodies of all.
    merge: Option<Located<String>>,
    /// Refuse pieces with 503 while this much is waiting. Default: `1GiB`.
    max_bytes: Option<Size>,
    /// Where the aggregate goes. Its `on_send` can read `$pieces` and `$complete`.
    to: Located<To>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum OnTimeout {
    Send,
    Dead,
}

struct Aggregate {
    collector: Targets,
    onward: [(Option<Expression>, Targets); 1],
}

pub fn build<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "aggregate")?;
    let can_complete = options.count.is_some() || options.until.is_some();
    if !can_complete && options.on_timeout == Some(OnTimeout::Dead) {
        return Err(site.place.problem("without a `count` or an `until`, `on_timeout: dead` would send nothing"));
    }
    let is_unfit = |count: &&Located<String>| count.parse::<f64>().is_ok_and(|it| it < 1.0 || it.fract() != 0.0);
    if let Some(count) = options.count.as_ref().filter(is_unfit) {
        return Err(count.place.problem("a count is a whole number from 1, or an XPath"));
    }
    ["pieces", "complete"].into_iter().for_each(|name| setup.define_variable(name));
    let rules = Collecting {
        key: optional(options.key.as_ref(), setup)?,
        count: optional(options.count.as_ref(), setup)?,
        until: optional(options.until.as_ref(), setup)?,
        timeout: options.timeout.0,
        holds_back: options.on_timeout.map_or(can_complete, |choice| choice == OnTimeout::Dead),
        merge: options.merge.as_ref().map(|merge| setup::nodes(merge, setup)).transpose()?,
        most_bytes: options.max_bytes.map_or(1 << 30, |size| size.0),
    };
    let [collector, to] = setup.flows().collector(rules, &options.to, site)?;
    Ok(Box::new(Aggregate { collector, onward: [(None, to)] }))
}

#[async_trait]
impl Step for Aggregate {
    fn branches(&self) -> &[(Option<Expression>, Targets)] {
        &self.onward
    }

    /// It only routes, so that nothing is stored before every part of a split has passed its steps.
    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        Ok(Flow::Route(message, self.collector.clone()))
    }
}
