use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Shorthand};
use wsmb_pipeline::{Call, Code, Expression, Failure, Flow, Message, Outcome, Step};

use crate::{Built, Setup, Site};

/// Lets through only the messages that pass a test. Any other is dropped, and its caller gets an empty 202; after
/// a `split`, only that part is dropped. Faults always pass. Short form: `filter: XPATH`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "filter")]
pub struct Options {
    /// The XPath test that a message must pass.
    when: Located<String>,
    /// Answer with a Sender fault that has this text, instead of dropping the message.
    reject: Option<String>,
}

impl Shorthand for Options {
    const KEY: &[&str; 1] = &["when"];
}

struct Filter {
    when: Expression,
    reject: Option<String>,
}

pub fn build<To>(options: &Options, _: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    Ok(Box::new(Filter { when: setup.expression(&options.when)?, reject: options.reject.clone() }))
}

#[async_trait]
impl Step for Filter {
    fn detail(&self) -> Option<&str> {
        Some(self.when.shown())
    }

    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        // Dropping a fault would tell the caller that all went well.
        let is_fault = message.is_fault_reply();
        match &self.reject {
            _ if is_fault || self.when.holds(&message)? => Ok(Flow::Next(message)),
            Some(reason) => Err(Failure::new(Code::Rejected, reason)),
            None => Ok(Flow::Done(Outcome::Dropped)),
        }
    }
}
