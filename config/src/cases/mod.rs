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

use std::path::{Path, PathBuf};

use wsmb_pipeline::options::{Place, Problem};

use plan::Planner;
pub use stage::CONTRACTS_FOLDER;
use stage::Stage;

/// The cases of a configuration, all checked.
pub struct Suite {
    file: PathBuf,
    pub cases: Vec<Case>,
    pub warnings: Vec<Problem>,
}

pub struct Case {
    pub name: String,
    pub place: Place,
    exchanges: Vec<plan::Exchange>,
}

impl Suite {
    /// From here on the process fetches nothing. It blocks, so it must not be called from a task.
    pub fn read(file: &Path) -> Result<Self, Vec<Problem>> {
        wsmb_soap::web::forbid(stage::OFFLINE);
        let (stage, written) = Stage::set(file)?;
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
            true => Ok(Self { file: file.to_owned(), cases, warnings }),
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
        let (stage, _) = Stage::set(&self.file).map_err(lines)?;
        let (result, secrets) = (stage.play(&case.exchanges), stage.secrets());
        drop(stage);
        let log: String = log().lines().map(|line| format!("log: {}\n", line.trim())).collect();
        result.map_err(|report| {
            secrets.iter().fold(report + &likeness::excerpt(&log), |report, secret| report.replace(secret, "********"))
        })
    }
}
