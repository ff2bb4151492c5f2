use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::{Located, Map, Shorthand};
use wsmb_pipeline::{Call, Code, Expression, Failure, Flow, Message, Step};
use wsmb_xml::Document;
use wsmb_xml::xslt::{Stylesheet, TransformError};

use crate::{Built, Setup, Site};

/// Transforms the envelope with XSLT 1.0 and EXSLT. The result must be an envelope too; attachments stay.
/// `<xsl:message terminate="yes">` refuses the message with that text. Short form: `xslt: FILE`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "xslt")]
pub struct Options {
    /// The stylesheet.
    file: Located<String>,
    /// Fixed texts for the stylesheet's `xsl:param`s, by name.
    #[serde(default)]
    params: Map<String>,
    /// XPaths that give texts for the stylesheet's `xsl:param`s from each message, such as `$id`.
    #[serde(default)]
    values: Map<Located<String>>,
    /// Transform faults too.
    #[serde(default)]
    faults: bool,
}

impl Shorthand for Options {
    const KEY: &[&str; 1] = &["file"];
}

/// libxml2's trees of the input and of the result, next to the size of ours.
const TREES: usize = 6;

struct Xslt {
    file: String,
    stylesheet: Stylesheet,
    params: Vec<(String, String)>,
    values: Vec<(String, Expression)>,
    faults: bool,
}

pub fn build<To>(options: &Options, _: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    let stylesheet = Stylesheet::load(&options.file.path()).map_err(|error| options.file.place.problem(error))?;
    for name in options.params.0.iter().map(|(name, _)| name).chain(options.values.0.iter().map(|(name, _)| name)) {
        if !stylesheet.parameters().contains(name) {
            return Err(name.place.unknown(
                "stylesheet parameter",
                name,
                stylesheet.parameters().iter().map(String::as_str),
            ));
        }
        if options.params.get(name).is_some() && options.values.get(name).is_some() {
            return Err(name.place.problem(format!("`{}` stands in both `params` and `values`", name.value)));
        }
    }
    let params = options.params.0.iter().map(|(name, text)| (name.value.clone(), text.clone())).collect();
    let values = options.values.0.iter().map(|(name, source)| Ok((name.value.clone(), setup.expression(source)?)));
    let file = options.file.value.clone();
    Ok(Box::new(Xslt { file, stylesheet, params, values: values.collect::<Result<_, _>>()?, faults: options.faults }))
}

#[async_trait]
impl Step for Xslt {
    fn detail(&self) -> Option<&str> {
        Some(&self.file)
    }

    async fn run(&self, message: Message, call: &Call<'_>) -> Result<Flow, Failure> {
        if message.is_fault_reply() && !self.faults {
            return Ok(Flow::Next(message));
        }
        let envelope = message.envelope()?;
        let (lease, text) = (message.lease(), envelope.document().text());
        lease.grow(Document::estimate_size(text.as_bytes()) * TREES)?;
        // A transform takes some thirty times as long as a parse.
        call.expect_work(text.len() * 2).await;

        let values = self.values.iter().map(|(name, value)| Ok((name.clone(), value.text(&message)?)));
        let values: Vec<_> = values.collect::<Result<_, Failure>>()?;
        let params: Vec<_> =
            self.params.iter().chain(&values).map(|(name, text)| (name.as_str(), text.as_str())).collect();
        let output = self.stylesheet.transform(envelope.document(), &params).map_err(|error| match error {
            TransformError::Terminated(text) => {
                Failure::new(Code::Rejected, text).because("the stylesheet refused the message")
            }
            TransformError::Failed(cause) => {
                Failure::new(Code::StepFailed, "the message could not be transformed").because(unquoted(&cause))
            }
        })?;
        drop(lease);
        message.rewritten(envelope.replaced(output.bytes.into(), &output.encoding)).map(Flow::Next)
    }
}

/// libxslt quotes the values that it cannot use. They can come from the message, so they stay out of the log.
fn unquoted(cause: &str) -> String {
    match cause.split_once('\'') {
        Some((before, rest)) => format!("{before}'...'{}", rest.rsplit_once('\'').map_or("", |(_, after)| after)),
        None => cause.to_owned(),
    }
}
