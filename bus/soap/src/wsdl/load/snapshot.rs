//! The last good copy of a contract's remote documents, so that the bus starts while the back end is down, and
//! a reload does not change the contract unasked.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use url::Url;

use super::Source;
use super::crawl::Crawled;
use super::fetch::Fetched;

const FORMAT: u32 = 1;
const ALL: &str = "all";

/// The remote documents of one configuration, and where they are kept: one file per contract.
#[derive(Clone)]
pub struct Snapshots {
    pub folder: PathBuf,
    /// Without it, snapshots are only read.
    pub write: bool,
    /// Those of the configuration that runs. They stand, whatever their servers have now.
    held: Arc<Editions>,
    adopt: Option<String>,
    used: Arc<Mutex<Editions>>,
}

type Editions = HashMap<Url, Edition>;

#[derive(Clone)]
pub(super) struct Edition {
    source: Source,
    pub snapshot: Arc<Snapshot>,
    /// How the server's differs.
    pub drift: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Snapshot {
    format: u32,
    /// By URL, without credentials.
    documents: BTreeMap<String, Saved>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Saved {
    /// The URL after redirects.
    base: String,
    text: String,
}

impl Snapshot {
    /// One that holds these (URL, text) pairs.
    pub fn of(documents: impl Iterator<Item = (String, String)>) -> Self {
        let documents = documents.map(|(url, text)| (url.clone(), Saved { base: url, text }));
        Self { format: FORMAT, documents: documents.collect() }
    }

    /// These documents, and those of `crawled` that are not among them.
    pub fn over(&self, crawled: &Crawled) -> Self {
        let mut both = Self::from(crawled);
        both.documents.extend(self.documents.clone());
        both
    }

    pub fn fetch(&self, source: &Source) -> Result<Fetched, String> {
        let saved = self.documents.get(source.url.as_str()).ok_or("it is not in the snapshot")?;
        Ok(Fetched { base: source.join(&saved.base)?, bytes: saved.text.clone().into(), charset: Some("utf-8".into()) })
    }
}

impl From<&Crawled> for Snapshot {
    fn from(crawled: &Crawled) -> Self {
        let found = crawled.iter().filter_map(|(url, result)| Some((url, result.as_ref().ok()?)));
        let documents = found.filter(|(_, found)| found.base.is_remote()).map(|(url, found)| {
            (url.to_string(), Saved { base: found.base.url.to_string(), text: found.outline.text.to_string() })
        });
        Self { format: FORMAT, documents: documents.collect() }
    }
}

/// A query can hold a secret.
fn label(source: &Source) -> String {
    source.to_string().split('?').take(1).collect()
}

impl Snapshots {
    pub fn new(folder: PathBuf, write: bool) -> Self {
        Self { folder, write, held: Arc::default(), adopt: None, used: Arc::default() }
    }

    /// For the configuration that is to follow this one. It writes nothing until [`Self::save_all`].
    pub fn next(&self, folder: PathBuf, adopt: Option<String>) -> Self {
        Self { held: self.used().clone().into(), adopt, ..Self::new(folder, false) }
    }

    fn path(&self, source: &Source) -> PathBuf {
        // FNV-1a, because the standard library's hash may change with the compiler.
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.folder.join(format!("{:016x}.json", source.url.as_str().bytes().fold(0xcbf2_9ce4_8422_2325, mix)))
    }

    pub(super) fn read(&self, source: &Source, warnings: &mut Vec<String>) -> Option<Snapshot> {
        let path = self.path(source);
        let read = serde_json::from_slice::<Snapshot>(&fs::read(&path).ok()?);
        let snapshot = read.ok().filter(|snapshot| snapshot.format == FORMAT);
        if snapshot.is_none() {
            warnings.push(format!("{}: ignoring a snapshot that is damaged or from another version", path.display()));
        }
        snapshot
    }

    pub(super) fn held(&self, source: &Source) -> Option<&Edition> {
        self.held.get(&source.url)
    }

    pub(super) fn adopts(&self, source: &Source) -> bool {
        self.adopt.as_deref().is_some_and(|name| [ALL, &label(source), &source.to_string()].contains(&name))
    }

    /// What was to be adopted, if no contract goes by that name.
    pub fn unknown_adoption(&self) -> Option<&str> {
        let is_known = self.used().values().any(|edition| self.adopts(&edition.source));
        self.adopt.as_deref().filter(|name| *name != ALL && !is_known)
    }

    /// Each contract that has remote documents, with how it has drifted.
    pub fn drifts(&self) -> BTreeMap<String, Option<String>> {
        let mut all = BTreeMap::<_, Option<_>>::new();
        for edition in self.used().values() {
            let drift = all.entry(label(&edition.source)).or_default();
            *drift = drift.take().or_else(|| edition.drift.clone());
        }
        all
    }

    pub(super) fn note(&self, source: &Source, crawled: &Crawled, drift: Option<String>, warnings: &mut Vec<String>) {
        let edition = Edition { source: source.clone(), snapshot: Snapshot::from(crawled).into(), drift };
        if !edition.snapshot.documents.is_empty() {
            warnings.extend(self.write.then(|| self.save(&edition).err()).flatten());
            self.used().insert(source.url.clone(), edition);
        }
    }

    /// Gives a warning for each that cannot be saved.
    pub fn save_all(&self) -> Vec<String> {
        self.used().values().filter_map(|edition| self.save(edition).err()).collect()
    }

    fn save(&self, Edition { source, snapshot, .. }: &Edition) -> Result<(), String> {
        self.replace(source, snapshot).map_err(|error| {
            let folder = self.folder.display();
            format!("cannot save a snapshot of {source} in {folder}: {error}; the next start needs it online")
        })
    }

    fn used(&self) -> MutexGuard<'_, Editions> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn replace(&self, source: &Source, snapshot: &Snapshot) -> io::Result<()> {
        let (path, json) = (self.path(source), serde_json::to_vec(snapshot)?);
        if fs::read(&path).is_ok_and(|old| old == json) {
            return Ok(());
        }
        fs::create_dir_all(&self.folder)?;
        // A temporary file has mode 0600, and keeps it under its final name.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&json)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }
}
