//! A bus for one case: built from the file, with mocks for channels and a temporary folder for a store.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tempfile::TempDir;
use tokio::runtime::Runtime;
use wsmb_pipeline::Background;
use wsmb_pipeline::options::{Located, Map, Place, Problem};
use wsmb_soap::wsdl::Snapshots;
use wsmb_xml::{escape_attribute, escape_text};

use super::mocks::Mocks;

use crate::bus::CONTRACTS;
use crate::options::test::CaseOptions;
use crate::read::Findings;
use crate::yaml::Rehearsal;
use crate::{Bus, Config, Purpose};

/// Beside the main file: the copies of contracts that cases use in place of their URLs.
pub const CONTRACTS_FOLDER: &str = "wsmb-contracts";
pub(super) const OFFLINE: &str =
    "cases run offline; name a local file for it under `test_setup.files`, or save a contract with `wsmb test --fetch`";

pub(super) struct Stage {
    pub bus: Bus,
    pub mocks: Mocks,
    pub runtime: Runtime,
    secrets: Vec<String>,
    _store: TempDir,
}

/// What cases need of the file besides the bus.
pub(super) struct Written {
    pub tests: Map<CaseOptions>,
    pub tests_place: Place,
    pub prefixes: BTreeMap<String, String>,
    pub callers: Vec<String>,
}

/// A configuration as `wsmb test` reads it, once for all its cases.
pub(super) struct Draft {
    config: Config,
    secrets: Vec<String>,
}

impl Draft {
    pub fn read(file: &Path, fetches: bool) -> (Self, Written) {
        let mut config =
            Config::read_with(file, Findings { rehearsal: Some(Rehearsal::new(fetches)), ..Findings::default() });
        let Config { options, findings, .. } = &mut config;
        let rehearsal = findings.rehearsal.take().unwrap_or_default();
        findings.errors.extend(rehearsal.idle_files());
        let tests = options.tests.take().unwrap_or_else(|| Located {
            value: Map::default(),
            place: Place { file: file.to_owned().into(), line: 1, column: 1 },
        });
        let written = Written {
            tests: tests.value,
            tests_place: tests.place,
            prefixes: options.namespaces.0.iter().map(|(prefix, uri)| (prefix.value.clone(), uri.clone())).collect(),
            callers: options.callers.names().map(str::to_owned).collect(),
        };
        (Self { config, secrets: rehearsal.secrets }, written)
    }

    /// Gives it new mocks, and a new folder for a store.
    fn renew(&mut self) -> io::Result<(Runtime, TempDir)> {
        let (Config { options, findings, file }, store) = (&mut self.config, TempDir::with_prefix("wsmb-test-")?);
        let value = std::path::absolute(store.path())?.to_string_lossy().into_owned();
        (options.store, findings.mocks) = (Some(Located { value, place: file.clone() }), Mocks::on());
        Ok((Runtime::new()?, store))
    }
}

fn trouble(file: &Path, what: &str, cause: impl std::fmt::Display) -> Vec<Problem> {
    vec![Place { file: file.to_owned().into(), line: 0, column: 0 }.problem(format!("{what}: {cause}"))]
}

fn saved_contracts(file: &Path) -> PathBuf {
    file.with_file_name(CONTRACTS_FOLDER)
}

/// Gives the number of files. A folder that is not there has none.
fn copy_contracts(from: &Path, to: &Path) -> io::Result<usize> {
    let entries = fs::read_dir(from).into_iter().flatten().flatten();
    let mut copied = 0;
    for entry in entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "json")) {
        fs::create_dir_all(to)?;
        fs::write(to.join(entry.file_name()), fs::read(entry.path())?)?;
        copied += 1;
    }
    Ok(copied)
}

pub(super) fn fetch_contracts(file: &Path) -> Result<(PathBuf, usize), Vec<Problem>> {
    let failed = |error| trouble(file, "its contracts cannot be saved", error);
    let (mut draft, _) = Draft::read(file, true);
    let (runtime, store) = draft.renew().map_err(failed)?;
    draft.config.build(Purpose::Run, runtime.handle())?;
    let folder = saved_contracts(file);
    copy_contracts(&store.path().join(CONTRACTS), &folder).map(|count| (folder, count)).map_err(failed)
}

/// Whether a warning only says that a saved contract is used.
pub(super) fn is_routine(warning: &Problem) -> bool {
    warning.message.contains(OFFLINE) && warning.message.contains("using the snapshot")
}

impl Stage {
    /// With `entered`, the bus has only those services and what they need.
    pub fn set(draft: &mut Draft, entered: Option<HashSet<Arc<str>>>) -> Result<Self, Vec<Problem>> {
        let file = draft.config.file.file.clone();
        let failed =
            |error: &dyn std::fmt::Display| trouble(&file, "no temporary store can be made for its cases", error);
        let (runtime, store) = draft.renew().map_err(|error| failed(&error))?;
        draft.config.findings.entered = entered;
        let (mocks, secrets) = (draft.config.findings.mocks.clone(), draft.secrets.clone());
        let bus = draft.config.build_first(Snapshots::new(saved_contracts(&file), false), runtime.handle())?;
        bus.layer.open(&bus.store).map_err(|error| failed(&error))?;
        runtime.block_on(async {
            bus.layer.start().await;
            // Other background work keeps up connections, or like a health check would use up the answers of mocks.
            for trigger in bus.served.iter().flat_map(|own| own.triggers.clone()) {
                tokio::spawn(async move { trigger.run().await });
            }
        });
        Ok(Self { bus, mocks, runtime, secrets, _store: store })
    }

    /// The real secrets in each form that a report might show, the longest first.
    pub fn secrets(&self) -> Vec<String> {
        let forms = self.secrets.iter().flat_map(|secret| {
            let quoted = format!("{secret:?}");
            [
                secret.clone(),
                escape_text(secret).into(),
                escape_attribute(secret).into(),
                quoted[1..quoted.len() - 1].into(),
            ]
        });
        let mut all: Vec<_> = forms.chain(self.mocks.logins()).collect();
        all.retain(|secret| !secret.trim().is_empty());
        all.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        all
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.mocks.stop_delaying();
        self.runtime.block_on(async {
            self.bus.layer.begin_to_stop();
            self.bus.layer.stop().await;
        });
    }
}
