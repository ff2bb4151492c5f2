//! Checking JSON with a JSON Schema: the one that follows from an operation, or an operator's own.

use std::error::Error;
use std::path::Path;

use jsonschema::error::ValidationErrorKind;
use jsonschema::json::JsonText;
use jsonschema::{Retrieve, Uri, Validator};
use serde_json::{Value, json};
use url::Url;
use wsmb_pipeline::Message;

use crate::input::{Json, Mistake, parse};
use crate::mapping::{Form, Side};
use crate::scalar::Numbers;
use crate::schema::Schemas;

/// Compiling follows references by recursion, and contracts have chains of hundreds of types.
const COMPILER_STACK: usize = 256 << 20;

pub(crate) struct Checker(Validator<JsonText>);

impl Checker {
    pub fn of_request(form: Form<'_>) -> Result<Self, String> {
        let mut schemas = Schemas::new(form.mapping, false);
        let mut schema = schemas.message(form, Side::Request, &[]);
        schema["components"] = json!({"schemas": schemas.components()});
        let options = || jsonschema::options_for::<JsonText>().with_draft(jsonschema::Draft::Draft202012).offline();
        let compile = || options().build(&schema).map(Self).map_err(|error| format!("{:.500}", error.to_string()));
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, compile);
            thread.map_err(|error| error.to_string())?.join().map_err(|_| "its compiler failed".to_owned())?
        })
    }

    pub fn check(&self, json: Json<'_>) -> Result<(), Mistake> {
        if self.0.is_valid(json) {
            return Ok(());
        }
        self.0.validate(json).map_err(|error| {
            let (pointer, rule) = (format!("{:.2000}", error.instance_path().as_str()), error.kind().keyword());
            let within = |key: &str, what| {
                let mut mistake = Mistake::new(rule, what).under(key);
                if let Mistake::Invalid { pointer: own, .. } = &mut mistake {
                    own.insert_str(0, &pointer);
                }
                mistake
            };
            match error.kind() {
                ValidationErrorKind::AdditionalProperties { unexpected } if let Some(key) = unexpected.first() => {
                    within(key, "is under a key that the schema does not have")
                }
                _ => {
                    let reason = format!("{:.500}", error.masked_with("the value").to_string());
                    Mistake::Invalid { pointer, reason, rule: rule.to_owned() }
                }
            }
        })
    }
}

/// An operator's JSON Schema. It may refer to other files, and to nothing on a network.
pub struct SchemaFile(Checker);

struct Files;

impl Retrieve for Files {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        let path = Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file");
        let path = path.and_then(|url| url.to_file_path().ok());
        Ok(read(&path.ok_or("schemas are not fetched; save it as a file, and refer to that")?)?)
    }
}

fn read(path: &Path) -> Result<Value, String> {
    let fail = |cause: &dyn Error| format!("{}: {cause}", path.display());
    let bytes = wsmb_xml::files::read(path).map_err(|error| fail(&error))?;
    let decoded = wsmb_xml::decode(&bytes.into(), None).map_err(|error| fail(&error))?;
    serde_json::from_str(&decoded.text).map_err(|error| fail(&error))
}

impl SchemaFile {
    pub fn load(path: &Path) -> Result<Self, String> {
        let schema = read(path)?;
        let base = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
        let options = jsonschema::options_for::<JsonText>().with_retriever(Files).should_validate_formats(true);
        let built = options.with_base_uri(base.map(String::from).unwrap_or_default()).build(&schema);
        built
            .map(|own| Self(Checker(own)))
            .map_err(|error| format!("{}: not a usable JSON Schema: {error}", path.display()))
    }

    /// Checks the JSON form of a message.
    pub fn check(&self, form: Form<'_>, side: Side, message: &Message) -> Result<(), Mistake> {
        let lease = message.lease();
        let text = form.write_json(side, message.envelope()?, Numbers::Bare, &lease)?;
        self.0.check(parse(&text, &lease)?.root())
    }
}
