use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{List, Located};
use wsmb_pipeline::{Call, Expression, Failure, Flow, Message, Step, Targets};

use crate::setup::optional;
use crate::{Built, Setup, Site};

/// Chooses the destination: a list of rules, of which the first that matches wins. With no match, the message goes
/// to the service's `to`. Later steps still run, but a later `route` does not overrule an earlier match.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "route")]
pub struct Options<To> {
    /// An XPath test. A last rule without one takes every message that is left.
    when: Option<Located<String>>,
    /// Where a matching message goes, written like a service's `to`.
    to: Located<To>,
}

struct Route(Vec<(Option<Expression>, Targets)>);

pub fn build<To>(rules: &List<Options<To>>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "route")?;
    let Some((_, leading)) = rules.split_last() else {
        return Err(site.place.problem("`route` needs at least one rule, with `when` and `to`"));
    };
    if let Some(rule) = leading.iter().find(|rule| rule.when.is_none()) {
        return Err(rule.to.place.problem("a rule without `when` takes every message, so it must be the last"));
    }
    let built = rules.iter().map(|rule| {
        (optional(rule.when.as_ref(), setup), setup.targets(&rule.to, rule.when.as_ref().map_or("", |when| when), site))
    });
    let built: Vec<_> = built.collect();
    let rules = built.into_iter().map(|(when, to)| Ok((when?, to?))).collect::<Result<_, _>>()?;
    Ok(Box::new(Route(rules)))
}

/// The step that routes every message to `to`.
pub fn always(to: Targets) -> Box<dyn Step> {
    Box::new(Route(vec![(None, to)]))
}

#[async_trait]
impl Step for Route {
    fn branches(&self) -> &[(Option<Expression>, Targets)] {
        &self.0
    }

    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        for (when, to) in &self.0 {
            if when.as_ref().map_or(Ok(true), |when| when.holds(&message))? {
                return Ok(Flow::Route(message, to.clone()));
            }
        }
        Ok(Flow::Next(message))
    }
}
