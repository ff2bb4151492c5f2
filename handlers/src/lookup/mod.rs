mod table;

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::options::Located;
use wsmb_pipeline::{Call, Code, Expression, Failure, Flow, Message, Step};
use wsmb_xml::Edits;
use wsmb_xml::xpath::Scalar;

use crate::set::{set_text, variable_name};
use crate::{Built, Setup, Site, setup};

/// Maps codes through a CSV table. A code that the table lacks is refused, unless `default` or `keep_unknown` says
/// otherwise. Faults pass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "lookup")]
pub struct Options {
    /// A CSV file with a row of headings. Commas, semicolons, tabs or vertical bars may part its cells.
    table: Located<String>,
    /// An XPath. Each element or attribute that it selects holds a code, which is replaced.
    node: Located<String>,
    /// The heading of the column in which the code is looked for.
    from: String,
    /// The heading of the column that gives the new value.
    to: String,
    /// Leave the message as it is, and give the value to this variable. `node` must then select exactly one code.
    variable: Option<Located<String>>,
    /// The value for a code that the table lacks.
    default: Option<String>,
    /// Leave a code that the table lacks as it is.
    #[serde(default)]
    keep_unknown: bool,
    /// The table's encoding, such as `windows-1252`, if it is not UTF-8 and has no byte order mark.
    charset: Option<String>,
}

struct Lookup {
    file: String,
    table: HashMap<String, String>,
    nodes: Expression,
    variable: Option<Arc<str>>,
    default: Option<String>,
    keep_unknown: bool,
}

pub fn build<To>(options: &Options, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    options.variable.iter().for_each(|name| setup.define_variable(name));
    if options.keep_unknown && options.default.is_some() {
        return Err(site.place.problem("`lookup` takes either `default` or `keep_unknown`"));
    }
    let nodes = setup::nodes(&options.node, setup)?;
    let text = setup::text_file(&options.table, options.charset.as_deref(), "save it as UTF-8, or name its `charset`")?;
    Ok(Box::new(Lookup {
        file: options.table.value.clone(),
        table: table::read(&text, [&options.from, &options.to])
            .map_err(|(line, why)| setup::place_in(&options.table, line, 1).problem(why))?,
        nodes,
        variable: options.variable.as_ref().map(variable_name).transpose()?,
        default: options.default.clone(),
        keep_unknown: options.keep_unknown,
    }))
}

impl Lookup {
    /// `None` keeps the code.
    fn value(&self, code: &str) -> Result<Option<&str>, Failure> {
        match self.table.get(&table::tidy(code)).or(self.default.as_ref()) {
            None if !self.keep_unknown => {
                let reason = format!("the code `{code:.100}` at {} is not known", self.nodes.shown());
                Err(Failure::new(Code::Rejected, reason).because(format!("a code is not in {}", self.file)))
            }
            value => Ok(value.map(String::as_str)),
        }
    }
}

#[async_trait]
impl Step for Lookup {
    fn detail(&self) -> Option<&str> {
        Some(&self.file)
    }

    async fn run(&self, mut message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        if message.is_fault_reply() {
            return Ok(Flow::Next(message));
        }
        let items = self.nodes.select(&message)?;
        if let Some(name) = &self.variable {
            let [item] = items.as_slice() else {
                let reason = format!("the message needs one code at {}, and has {}", self.nodes.shown(), items.len());
                return Err(Failure::new(Code::Rejected, reason));
            };
            let code = item.text();
            let value = self.value(&code)?.unwrap_or(&code).to_owned();
            message.context.set_variable(name, Scalar::Text(value));
            return Ok(Flow::Next(message));
        }
        let (mut edits, mut added) = (Edits::default(), 0);
        for item in &items {
            let code = item.text();
            if let Some(value) = self.value(&code)?.filter(|value| *value != code) {
                added += value.len();
                message.bounds().check_size(added)?;
                set_text(&mut edits, item, value)?;
            }
        }
        message.edited(edits).map(Flow::Next)
    }
}
