//! The files of a configuration as they are written, and where in them a service or a destination stands.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;
use wsmb_pipeline::options::Place;

use super::source::{self, Node};

pub(super) struct File<'s> {
    pub path: &'s PathBuf,
    pub text: &'s str,
    pub root: Rc<Node>,
    pub value: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Spot {
    pub file: usize,
    /// A JSON Pointer.
    pub pointer: String,
}

pub(super) struct Files<'s> {
    pub all: Vec<File<'s>>,
    /// What starts at a line and a column. Aliases put one node in several spots.
    spots: HashMap<(&'s Path, (u64, u64)), Vec<Spot>>,
    /// The first file that has an entry of a top-level map, by the two keys.
    homes: HashMap<[String; 2], usize>,
}

impl Spot {
    pub fn below(&self, key: &str) -> Self {
        Self { file: self.file, pointer: format!("{}/{}", self.pointer, key.replace('~', "~0").replace('/', "~1")) }
    }
}

impl<'s> Files<'s> {
    pub fn new(texts: &'s [(PathBuf, String)]) -> Self {
        let mut files = Self { all: Vec::new(), spots: HashMap::new(), homes: HashMap::new() };
        for (path, text) in texts {
            let Some(root) = source::parse(text) else { continue };
            files.index(path, &root, Spot { file: files.all.len(), pointer: String::new() });
            let value = root.value();
            for (map, entries) in value.as_object().into_iter().flatten() {
                for name in entries.as_object().into_iter().flat_map(|entries| entries.keys()) {
                    files.homes.entry([map.clone(), name.clone()]).or_insert(files.all.len());
                }
            }
            files.all.push(File { path, text, value, root });
        }
        files
    }

    fn index(&mut self, path: &'s Path, node: &Node, spot: Spot) {
        for (key, child) in node.entries() {
            self.index(path, child, spot.below(key));
        }
        for (index, item) in node.items().iter().enumerate() {
            self.index(path, item, spot.below(&index.to_string()));
        }
        // A list in block style can start where its first item does.
        if node.items().is_empty() {
            self.spots.entry((path, node.resolved().start)).or_default().push(spot);
        }
    }

    pub fn value(&self, spot: &Spot) -> Option<&Value> {
        self.all[spot.file].value.pointer(&spot.pointer)
    }

    /// The entry of a top-level map, such as `services`.
    pub fn named(&self, map: &str, name: &str) -> Option<Spot> {
        let file = *self.homes.get(&[map, name].map(str::to_owned))?;
        Some(Spot { file, pointer: String::new() }.below(map).below(name))
    }

    /// Where `service` has the node at `place`; or else the spot, such as a named list of steps, that it draws on.
    pub fn at(&self, place: &'s Place, service: &Spot) -> Vec<Spot> {
        let all = self.spots.get(&(place.file.as_path(), (place.line, place.column))).map_or(&[][..], Vec::as_slice);
        let within = format!("{}/", service.pointer);
        let own: Vec<_> = all.iter().filter(|spot| spot.pointer.starts_with(&within)).cloned().collect();
        match own.is_empty() {
            true => all.iter().filter(|spot| !spot.pointer.starts_with("/services/")).take(1).cloned().collect(),
            false => own,
        }
    }
}

/// The way from a folder to a file, both without links.
pub(super) fn relative(file: &Path, folder: &Path) -> PathBuf {
    let shared = file.components().zip(folder.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    up.chain(file.components().skip(shared)).collect()
}
