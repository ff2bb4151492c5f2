//! The files that make up a stylesheet, all read at load. libxslt knows each only by its number, as `wsmb:N`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::error::{LoadError, Place};
use super::input::Patches;
use super::references::Declared;
use super::{entities, review};
use crate::{Document, Error};

#[derive(Default)]
pub(super) struct Files {
    /// The stylesheet's own file comes first.
    pub all: Vec<File>,
    pub declared: Declared,
}

pub(super) struct File {
    pub path: PathBuf,
    /// The same for every path to this file.
    identity: PathBuf,
    pub document: Arc<Document>,
    /// What libxslt is to see differently when it compiles the file.
    pub patches: Patches,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// So far only `document()` asks for it.
    Data,
    UnderReview,
    Module,
}

impl Files {
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let mut files = Self::default();
        let unreadable = |error| LoadError { file: path.into(), line: 0, cause: format!("cannot read it: {error}") };
        files.add(path, &unreadable)?;
        files.review(0)?;
        files.declared.check().map_err(|(place, cause)| files.error(place, cause))?;
        Ok(files)
    }

    pub fn error(&self, place: Place, cause: impl Into<String>) -> LoadError {
        let file = self.all.get(place.file).unwrap_or(&self.all[0]);
        LoadError { file: file.path.clone(), line: place.line, cause: cause.into() }
    }

    /// Reads and reviews the module that an `xsl:include` or `xsl:import` names, and gives its number.
    pub fn module(&mut self, from: Place, href: &str) -> Result<usize, LoadError> {
        let index = self.data(from, href)?;
        match self.all[index].role {
            Role::Data => self.review(index)?,
            Role::UnderReview => return Err(self.error(from, format!("{href:?} includes or imports itself"))),
            Role::Module => {}
        }
        Ok(index)
    }

    /// Reads the file that `href` names, and gives its number.
    pub fn data(&mut self, from: Place, href: &str) -> Result<usize, LoadError> {
        let here = self.error(from, "");
        let error = |cause| LoadError { cause, ..here.clone() };
        let path = resolve(&here.file, href)
            .ok_or_else(|| error(format!("{href:?} is not a file; save a copy beside the stylesheet and name that")))?;
        self.add(&path, &|cause| error(format!("cannot read {}: {cause}", path.display())))
    }

    fn add(&mut self, path: &Path, unreadable: &dyn Fn(std::io::Error) -> LoadError) -> Result<usize, LoadError> {
        crate::files::note(path);
        let identity = path.canonicalize().map_err(unreadable)?;
        if let Some(known) = self.all.iter().position(|file| file.identity == identity) {
            return Ok(known);
        }
        let bytes = std::fs::read(path).map_err(unreadable)?;
        let document =
            Document::read_file(&bytes.into(), None).and_then(entities::expand).map_err(|error| match error {
                Error::Malformed { line, reason, .. } => {
                    LoadError { file: path.into(), line, cause: format!("not well-formed XML: {reason}") }
                }
                _ => LoadError { file: path.into(), line: 0, cause: error.to_string() },
            })?;
        let (path, document) = (path.into(), Arc::new(document));
        self.all.push(File { path, identity, document, patches: Patches::default(), role: Role::Data });
        Ok(self.all.len() - 1)
    }

    fn review(&mut self, index: usize) -> Result<(), LoadError> {
        self.all[index].role = Role::UnderReview;
        let document = Arc::clone(&self.all[index].document);
        self.all[index].patches = review::module(self, index, &document)?;
        self.all[index].role = Role::Module;
        Ok(())
    }
}

fn resolve(base: &Path, href: &str) -> Option<PathBuf> {
    let url = Url::from_file_path(std::path::absolute(base).ok()?).ok()?.join(href).ok()?;
    if url.scheme() == "file" && url.fragment().is_none() { url.to_file_path().ok() } else { None }
}

pub(super) fn is_relative(href: &str) -> bool {
    let href = href.trim_ascii_start();
    Url::parse(href) == Err(url::ParseError::RelativeUrlWithoutBase)
        && !href.starts_with(['/', '\\'])
        && !href.contains('#')
}
