//! The documents of a contract and the links between them.

use std::collections::HashMap;

use url::Url;
use wsmb_xml::{Document, NodeId, Text};

use super::Source;
use super::crawl::{Crawled, Found, Target, target};
use super::outline::{Expect, Outline, Reference};
use crate::wsdl::LoadError;
use crate::wsdl::standard::{self, Standard};

/// The entry comes first. The order depends on the documents alone, not on which arrived first.
pub(in crate::wsdl) struct Graph {
    pub documents: Vec<Resource>,
}

pub(in crate::wsdl) struct Resource {
    /// For messages: a path, a URL without credentials, or a built-in schema's file name.
    pub name: String,
    /// As asked for, and after redirects. A built-in schema has neither.
    pub url: Option<Url>,
    pub base: Option<Url>,
    pub text: Result<Text, LoadError>,
    pub is_wsdl: bool,
    pub links: Vec<Link>,
    pub implied: Vec<Implied>,
}

/// An element that refers to another document.
pub(in crate::wsdl) struct Link {
    pub node: NodeId,
    pub attribute: &'static str,
    pub target: usize,
    /// Which policy of the target is meant.
    pub fragment: Option<String>,
}

/// The import of a standard schema that a schema, or the definitions, should have had.
pub(in crate::wsdl) struct Implied {
    pub node: NodeId,
    pub namespace: &'static str,
    pub target: usize,
}

impl Graph {
    pub fn entry(&self) -> &Resource {
        &self.documents[0]
    }

    /// Why each missing document is missing.
    pub fn failures(&self) -> impl Iterator<Item = &LoadError> {
        self.documents.iter().filter_map(|document| document.text.as_ref().err())
    }

    pub(super) fn assemble(entry: &Source, crawled: &Crawled, warnings: &mut Vec<String>) -> Self {
        let mut assembly = Assembly { crawled, documents: Vec::new(), positions: HashMap::new(), unlinked: Vec::new() };
        assembly.document(entry);
        while let Some((position, found)) = assembly.unlinked.pop() {
            assembly.link(position, Some(&found.base), &found.outline, warnings);
        }
        Self { documents: assembly.documents }
    }
}

impl Resource {
    /// The tree, in which the links' nodes are found; `None` for a missing document.
    pub fn parse(&self) -> Option<Document> {
        Document::read_file(&self.text.clone().ok()?.into(), Some("utf-8")).ok()
    }

    /// The last segment of its path, in characters that need no escaping.
    pub fn file_name(&self) -> String {
        let path = self.url.as_ref().map_or(self.name.as_str(), Url::path);
        let last = path.rsplit('/').find(|segment| !segment.is_empty()).unwrap_or("document");
        last.replace(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'), "_")
    }

    fn new(name: String, text: Result<Text, LoadError>) -> Self {
        let (links, implied) = (Vec::new(), Vec::new());
        Self { name, url: None, base: None, text, is_wsdl: false, links, implied }
    }
}

struct Assembly<'c> {
    crawled: &'c Crawled,
    documents: Vec<Resource>,
    /// By URL after redirects, or by a built-in schema's file name.
    positions: HashMap<String, usize>,
    unlinked: Vec<(usize, &'c Found)>,
}

impl Assembly<'_> {
    fn add(&mut self, key: &str, resource: Resource) -> usize {
        self.positions.insert(key.to_owned(), self.documents.len());
        self.documents.push(resource);
        self.documents.len() - 1
    }

    fn document(&mut self, source: &Source) -> usize {
        let result = self.crawled[&source.url].as_ref();
        let base = result.map_or(&source.url, |found| &found.base.url);
        if let Some(position) = self.positions.get(base.as_str()) {
            return *position;
        }
        let text = result.map(|found| found.outline.text.clone()).map_err(Clone::clone);
        let resource = Resource {
            url: Some(source.url.clone()),
            base: Some(base.clone()),
            is_wsdl: result.is_ok_and(|found| found.outline.is_wsdl),
            ..Resource::new(source.to_string(), text)
        };
        self.unlinked.extend(result.ok().map(|found| (self.documents.len(), found)));
        self.add(base.as_str(), resource)
    }

    /// The contract's own copy of a standard schema, else the built-in one.
    fn standard(&mut self, standard: &'static Standard, warnings: &mut Vec<String>) -> usize {
        let copies = self.crawled.iter().filter_map(|(url, result)| Some((url, result.as_ref().ok()?)));
        let copies =
            copies.filter(|(_, found)| !found.outline.is_wsdl && found.outline.namespaces == [standard.namespace]);
        if let Some((url, _)) = copies.min_by_key(|(url, _)| *url) {
            return self.document(&Source::of(url.clone()));
        }
        if let Some(position) = self.positions.get(standard.file) {
            return *position;
        }
        let outline = Outline::read(standard.file, &standard.text().into(), None, Expect::Schemas)
            .expect("a built-in schema is well-formed");
        let resource = Resource::new(standard.file.into(), Ok(outline.text.clone()));
        let position = self.add(standard.file, resource);
        self.link(position, None, &outline, warnings);
        position
    }

    fn link(&mut self, position: usize, base: Option<&Source>, outline: &Outline, warnings: &mut Vec<String>) {
        for reference in &outline.references {
            let Some(target) = self.resolve(base, outline, reference, warnings) else { continue };
            if let Err(error) = &self.documents[target].text {
                let line = outline.text.bytes().take(reference.offset).filter(|byte| *byte == b'\n').count() + 1;
                let cause = format!("cannot load {error}");
                warnings.push(LoadError::at(&self.documents[position].name, line, cause).to_string());
            }
            let policy = reference.location.as_deref().filter(|_| reference.expect == Expect::Policy);
            let fragment = policy.and_then(|uri| uri.split_once('#')).map(|(_, fragment)| fragment.to_owned());
            let link = Link { node: reference.node, attribute: reference.attribute, target, fragment };
            self.documents[position].links.push(link);
        }
        for (node, standard) in &outline.implied {
            if !outline.namespaces.iter().any(|own| own == standard.namespace) {
                let target = self.standard(standard, warnings);
                self.documents[position].implied.push(Implied { node: *node, namespace: standard.namespace, target });
            }
        }
    }

    fn resolve(
        &mut self,
        base: Option<&Source>,
        outline: &Outline,
        reference: &Reference,
        warnings: &mut Vec<String>,
    ) -> Option<usize> {
        let is_inline = reference.namespace.as_ref().is_some_and(|wanted| outline.namespaces.contains(wanted));
        let stand_in = reference.namespace.as_deref().and_then(standard::of_namespace);
        match target(base, reference) {
            Target::Nowhere => None,
            Target::Standard(_) if is_inline && reference.location.is_none() => None,
            Target::Standard(standard) => Some(self.standard(standard, warnings)),
            Target::Document(source) => Some(match (&self.crawled[&source.url], stand_in) {
                (Err(error), Some(standard)) => {
                    warnings.push(format!("{error}; using the built-in schema for {}", standard.namespace));
                    self.standard(standard, warnings)
                }
                _ => self.document(&source),
            }),
            Target::Refused(cause) => {
                let location = reference.location.as_deref().unwrap_or("");
                let name = location.rsplit('@').next().unwrap_or(location);
                Some(self.add(location, Resource::new(name.into(), Err(LoadError::new(name, cause)))))
            }
        }
    }
}
