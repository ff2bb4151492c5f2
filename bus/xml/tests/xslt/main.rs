//! Stylesheets, as an operator writes them and as messages meet them.

mod again;
mod files;
mod guards;
mod output;
mod refusals;
mod running;

use tempfile::TempDir;
use wsmb_xml::xslt::{LoadError, Stylesheet, TransformError};
use wsmb_xml::{Document, Limits};

/// A module whose `content` starts on line 2.
fn module(content: &str) -> String {
    format!(
        "<xsl:stylesheet version='2.0' xmlns:xsl='http://www.w3.org/1999/XSL/Transform' \
         xmlns:exsl='http://exslt.org/common' xmlns:func='http://exslt.org/functions' \
         xmlns:str='http://exslt.org/strings' xmlns:dyn='http://exslt.org/dynamic' \
         xmlns:saxon='http://icl.com/saxon' xmlns:xs='http://www.w3.org/2001/XMLSchema' xmlns:my='urn:my' \
         extension-element-prefixes='exsl func saxon' exclude-result-prefixes='str dyn xs my'>\n{content}</xsl:stylesheet>"
    )
}

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

/// Loads the first of the files. They are gone by the time a message runs.
fn load_files(files: &[(&str, &[u8])]) -> Result<Stylesheet, LoadError> {
    Stylesheet::load(&folder(files).path().join(files[0].0))
}

fn load(content: &str) -> Result<Stylesheet, LoadError> {
    load_files(&[("main.xsl", module(content).as_bytes())])
}

/// Top-level content that runs `body` on the root, and writes no XML declaration.
fn on_root(body: &str) -> String {
    format!("<xsl:output omit-xml-declaration='yes'/><xsl:template match='/'>{body}</xsl:template>")
}

fn value_of(expression: &str) -> String {
    format!("<xsl:value-of select=\"{expression}\"/>")
}

fn parse(text: &str) -> Document {
    Document::parse(text.into(), Limits::default()).unwrap()
}

fn apply(stylesheet: &Stylesheet, input: &str) -> Result<String, TransformError> {
    Ok(String::from_utf8(stylesheet.transform(&parse(input), &[])?.bytes).unwrap())
}

fn run(body: &str, input: &str) -> Result<String, TransformError> {
    apply(&load(&on_root(body)).unwrap(), input)
}

#[track_caller]
fn failure(outcome: Result<String, TransformError>) -> String {
    match outcome {
        Err(TransformError::Failed(cause)) => cause,
        other => panic!("expected a failure, not {other:?}"),
    }
}
