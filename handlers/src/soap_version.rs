use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::{Call, Failure, Flow, Message, Step};
use wsmb_soap::Version;

use crate::{Built, Setup, Site};

/// Converts the message to SOAP `1.1` or `1.2`: its envelope, header attributes, Content-Type and action, and a
/// fault's structure and status. The reply to a converted request returns to the caller's version by itself.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "soap_version", extend("type" = ["string", "number"], "enum" = ["1.1", "1.2", 1.1, 1.2]))]
pub enum Options {
    #[serde(rename = "1.1")]
    V11,
    #[serde(rename = "1.2")]
    V12,
}

struct SoapVersion(Version);

pub fn build<To>(options: &Options, _: &Site<'_>, _: &mut dyn Setup<To>) -> Built {
    Ok(Box::new(SoapVersion(match options {
        Options::V11 => Version::V11,
        Options::V12 => Version::V12,
    })))
}

#[async_trait]
impl Step for SoapVersion {
    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        message.converted(self.0).map(Flow::Next)
    }
}
