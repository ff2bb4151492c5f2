//! How the services of a new configuration differ from those that run.

use std::collections::HashMap;

use wsmb_config::{Bus, Served};
use wsmb_pipeline::{Allowed, Service};

fn by_name(bus: &Bus) -> HashMap<&str, &Served> {
    bus.served.iter().map(|own| (&*own.service.name, own)).collect()
}

/// What shows that one service takes over from another: its entrances, and with `is_unmatched` its destinations.
fn marks(served: &Served, is_unmatched: bool) -> impl Iterator<Item = (&'static str, &String)> {
    let entrances = served.paths.iter().chain(&served.queues).map(|own| ("entrance", own));
    entrances.chain(served.destinations.iter().filter(move |_| is_unmatched).map(|own| ("destination", own)))
}

/// For each service that is gone, the first that takes its requests: it has one of its entrances, or is new and has one
/// of its destinations.
pub(super) fn renamed<'b>(running: &'b Bus, next: &'b Bus) -> HashMap<&'b str, &'b str> {
    let (before, after, mut firsts) = (by_name(running), by_name(next), HashMap::new());
    for (position, new) in next.served.iter().enumerate() {
        for mark in marks(new, !before.contains_key(&*new.service.name)) {
            firsts.entry(mark).or_insert(position);
        }
    }
    let heir = |old: &'b Served| {
        let position = marks(old, true).filter_map(|mark| firsts.get(&mark).copied()).min()?;
        Some((&*old.service.name, &*next.served[position].service.name))
    };
    running.served.iter().filter(|old| !after.contains_key(&*old.service.name)).filter_map(heir).collect()
}

/// The changes that a file makes when its end is missing, and that do most harm.
pub(super) fn cuts(running: &Bus, next: &Bus) -> Vec<String> {
    let after = by_name(next);
    let cut = |old: &Served| match after.get(&*old.service.name) {
        None => Some(format!("the service `{}` is gone", old.service.name)),
        Some(new) => {
            loses_callers(&old.service, &new.service).then(|| format!("`{}` loses its `callers`", old.service.name))
        }
    };
    running.served.iter().filter_map(cut).collect()
}

fn loses_callers(old: &Service, new: &Service) -> bool {
    let ([before, after], had_gate) =
        ([old, new].map(|own| &own.operations.default_plan().allowed), old.admission.gate.is_some());
    let loses_own = old.operations.own_plans().any(|(name, plan)| {
        plan.allowed != Allowed::Anyone
            && plan.allowed != *before
            && new.operations.plan(Some(name)).allowed == *after
            && plan.allowed != *after
    });
    (had_gate && new.admission.gate.is_none()) || (*before != Allowed::Anyone && *after == Allowed::Anyone) || loses_own
}
