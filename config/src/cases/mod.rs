//! The cases under `tests`, each run through a bus of its own whose destinations are mocks.

mod answer;
mod content;
mod expect;
mod likeness;
pub(crate) mod mocks;
mod plan;
mod request;
mod run;
mod stage;

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wsmb_pipeline::options::{Place, Problem};

use plan::Planner;
pub use stage::CONTRACTS_FOLDER;
use stage::{Draft, Stage};

/// The cases of a configuration, all checked.
pub struct Suite {
    draft: RefCell<Draft>,
    pub cases: Vec<Case>,
    pub warnings: Vec<Problem>,
}

pub struct Case {
    pub name: String,
    pub place: Place,
    exchanges: Vec<plan::Exchange>,
}

impl Case {
    /// The services that it sends to. `None` if it looks at metrics, to which every service adds.
    fn entered(&self) -> Option<HashSet<Arc<str>>> {
        let services = self.exchanges.iter().flat_map(|own| &own.request).map(|request| request.service.clone());
        (!self.exchanges.iter().any(|own| own.expect.looks_at_metrics())).then(|| services.collect())
    }
}

impl Suite {
    /// From here on the process fetches nothing. It blocks, so it must not be called from a task.
    pub fn read(file: &Path) -> Result<Self, Vec<Problem>> {
        wsmb_soap::web::forbid(stage::OFFLINE);
        let (mut draft, written) = Draft::read(file, false);
        let stage = Stage::set(&mut draft, None)?;
        let mut planner = Planner::new(&stage, &written);
        if written.tests.0.is_empty() {
            let advice = "there is no case to run; write one under the top-level key `tests`";
            return Err(vec![written.tests_place.problem(advice)]);
        }
        let cases = written.tests.0.iter().map(|(name, options)| Case {
            name: name.value.clone(),
            place: name.place.clone(),
            exchanges: planner.case(&name.place, options),
        });
        let cases = cases.collect();
        let warnings = stage.bus.warnings.iter().filter(|warning| !stage::is_routine(warning)).cloned().collect();
        match planner.problems.is_empty() {
            true => Ok(Self { draft: draft.into(), cases, warnings }),
            false => Err(planner.problems.into_iter().collect()),
        }
    }

    /// Saves a copy of each contract that comes from a URL, and gives the folder and how many there are.
    pub fn fetch_contracts(file: &Path) -> Result<(PathBuf, usize), Vec<Problem>> {
        stage::fetch_contracts(file)
    }

    /// Gives what did not hold, with what happened. `log` is asked for the lines that the bus has logged meanwhile.
    pub fn run(&self, case: &Case, log: impl FnOnce() -> String) -> Result<(), String> {
        let lines = |problems: Vec<Problem>| problems.iter().map(|problem| format!("{problem}\n")).collect::<String>();
        let stage = Stage::set(&mut self.draft.borrow_mut(), case.entered()).map_err(lines)?;
        let (result, secrets) = (stage.play(&case.exchanges), stage.secrets());
        drop(stage);
        let log: String = log().lines().map(|line| format!("log: {}\n", line.trim())).collect();
        result.map_err(|report| {
            secrets.iter().fold(report + &likeness::excerpt(&log), |report, secret| {
                report.replace(secret, wsmb_pipeline::mask::MASK)
            })
        })
    }
}
