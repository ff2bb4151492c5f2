//! A configuration that is built only to be looked at. It needs no secrets, and starts and writes nothing.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use wsmb_pipeline::options::{Located, Place, Problem};
use wsmb_pipeline::{Endpoint, Target, lock};
use wsmb_reliability::Slot;

use super::endpoints_of;
use super::graph::Offer;
use crate::read::Findings;
use crate::{Bus, Config, Purpose};

pub struct Survey {
    pub(crate) file: PathBuf,
    pub(crate) bus: Bus,
    pub(crate) notes: Notes,
    pub(super) offers: Vec<Offer>,
    /// Where each service is written. Those that the bus makes for a federation are not among them.
    pub(crate) services: HashMap<String, Place>,
}

/// What a survey tells the reader and the builder, and learns from them.
#[derive(Default)]
pub(crate) struct Notes {
    /// Texts to read in place of these files.
    pub drafts: HashMap<PathBuf, String>,
    /// Each file of the configuration, as it was read.
    pub texts: Vec<(PathBuf, String)>,
    /// The reference that each stand-in in an address takes the place of.
    pub stand_ins: BTreeMap<String, String>,
    pub left_out: Vec<Problem>,
    /// Destinations that get something other than a service's requests, by the service or topic that names them.
    pub asides: BTreeMap<String, Vec<Aside>>,
    missing: HashMap<String, usize>,
    /// By the endpoint's address in memory, which holding it keeps from being used again.
    places: HashMap<usize, (Arc<Endpoint>, Place)>,
}

pub(crate) struct Aside {
    pub purpose: String,
    /// Empty if it is the service's own.
    pub operation: String,
    pub endpoint: Arc<Endpoint>,
}

/// Present while a configuration is surveyed.
#[derive(Clone, Default)]
pub(crate) struct Surveyor(Option<Arc<Mutex<Notes>>>);

impl std::fmt::Debug for Surveyor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Surveyor")
    }
}

impl Surveyor {
    pub fn with<T>(&self, work: impl FnOnce(&mut Notes) -> T) -> Option<T> {
        self.0.as_ref().map(|notes| work(&mut lock(notes)))
    }

    /// `building` is what the entry of a `to` is written in, outermost first.
    pub fn meet(&self, target: &Target, place: &Place, slot: Slot<'_>, building: &[String]) {
        let Some(notes) = &self.0 else { return };
        let (purpose, operation) = match slot {
            Slot::Route { when: step @ ("(wire_tap)" | "(enrich)" | "(mirror)"), operation } => {
                (step.trim_matches(['(', ')']), operation)
            }
            Slot::Report => ("reports", ""),
            Slot::Callback => ("callbacks", ""),
            _ => ("", ""),
        };
        let owner = building.iter().rfind(|label| !label.starts_with("steps ")).filter(|_| !purpose.is_empty());
        let mut notes = lock(notes);
        for endpoint in endpoints_of(std::slice::from_ref(target)) {
            notes.places.insert(Arc::as_ptr(endpoint).addr(), (endpoint.clone(), place.clone()));
            if let Some(owner) = owner {
                let aside = Aside { purpose: purpose.into(), operation: operation.into(), endpoint: endpoint.clone() };
                notes.asides.entry(owner.clone()).or_default().push(aside);
            }
        }
    }
}

impl Notes {
    /// The same for each mention of a reference that has no value.
    pub fn number_of(&mut self, reference: &str) -> usize {
        let next = self.missing.len();
        *self.missing.entry(reference.to_owned()).or_insert(next)
    }

    /// The entry of a `to` that it was built for.
    pub fn place_of(&self, endpoint: &Arc<Endpoint>) -> Option<&Place> {
        self.places.get(&Arc::as_ptr(endpoint).addr()).map(|(_, place)| place)
    }

    /// With each reference that has no value in place of its stand-in.
    pub fn shown(&self, text: &str) -> String {
        if !text.contains("unset-") && !text.contains(":6") {
            return text.to_owned();
        }
        // One that starts with another comes after it.
        self.stand_ins.iter().rev().fold(text.to_owned(), |text, (stand_in, written)| text.replace(stand_in, written))
    }
}

impl Survey {
    /// Checks the configuration as `wsmb check --no-secrets` does. It blocks, so it must not be called from a task.
    pub fn of(file: &Path, runtime: &Handle) -> Result<Self, Vec<Problem>> {
        Self::of_drafts(file, HashMap::new(), runtime)
    }

    pub(crate) fn of_drafts(
        file: &Path,
        drafts: HashMap<PathBuf, String>,
        runtime: &Handle,
    ) -> Result<Self, Vec<Problem>> {
        let surveyor = Surveyor(Some(Arc::new(Mutex::new(Notes { drafts, ..Notes::default() }))));
        let findings = Findings { without_secrets: true, surveyor: surveyor.clone(), ..Findings::default() };
        let config = Config::read_with(file, findings);
        let written = config.options.services.0.iter().filter(|(_, own)| own.door.is_none());
        let services = written.map(|(Located { value, place }, _)| (value.clone(), place.clone())).collect();
        let offers = Offer::all_of(&config.options);
        let bus = config.build(Purpose::Check, runtime)?;
        let notes = surveyor.with(std::mem::take).unwrap_or_default();
        Ok(Self { file: file.to_owned(), bus, notes, offers, services })
    }

    /// What could not be seen, for want of a variable or a file.
    pub fn gaps(&self) -> Vec<Problem> {
        let mut lost = self.services.clone();
        self.bus.served.iter().for_each(|served| drop(lost.remove(&*served.service.name)));
        let lost = lost.values().map(|place| place.problem("this service is left out, since it needs such a value"));
        let mut gaps: Vec<_> = self.notes.left_out.iter().cloned().chain(lost).collect();
        gaps.sort();
        gaps
    }
}
