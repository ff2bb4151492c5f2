//! `store`, where it names a database.

use wsmb_pipeline::Metrics;
use wsmb_pipeline::options::Located;
use wsmb_store::Address;

use crate::read::Findings;

/// Takes the option if it is a database's URL, and checks all that needs no connection.
pub(crate) fn take(store: &mut Option<Located<String>>, metrics: &Metrics, findings: &mut Findings) -> Option<String> {
    let Located { value, place } = store.take_if(|store| Address::is_one(store))?;
    let url = Address::anchored(&value, place.folder());
    match Address::new(&url).and_then(|address| address.check_files(metrics).map(|()| address.warning())) {
        Ok(warning) => findings.warnings.extend(warning.map(|warning| place.problem(warning))),
        Err(error) => drop(findings.errors.insert(place.problem(error))),
    }
    Some(url)
}
