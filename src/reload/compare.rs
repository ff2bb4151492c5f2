//! How the services of a new configuration differ from those that run.

use std::collections::HashMap;

use wsmb_config::{Bus, Served};
use wsmb_pipeline::{Allowed, Service};

fn find<'b>(bus: &'b Bus, like: &Served) -> Option<&'b Served> {
    bus.served.iter().find(|own| own.service.name == like.service.name)
}

/// For each service that is gone, the one that takes its requests: it has one of its entrances, or is new and has one
/// of its destinations.
pub(super) fn renamed<'b>(running: &'b Bus, next: &'b Bus) -> HashMap<&'b str, &'b str> {
    let share = |one: &[String], other: &[String]| one.iter().any(|own| other.contains(own));
    let heir = |old: &'b Served| {
        let heir = next.served.iter().find(|new| {
            share(&old.paths, &new.paths)
                || share(&old.queues, &new.queues)
                || (find(running, new).is_none() && share(&old.destinations, &new.destinations))
        })?;
        Some((&*old.service.name, &*heir.service.name))
    };
    running.served.iter().filter(|old| find(next, old).is_none()).filter_map(heir).collect()
}

/// The changes that a file makes when its end is missing, and that do most harm.
pub(super) fn cuts(running: &Bus, next: &Bus) -> Vec<String> {
    let cut = |old: &Served| match find(next, old) {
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
