//! The triggers of a service.

use std::sync::Arc;

use wsmb_handlers::Contracts;
use wsmb_pipeline::options::{Located, Problem};
use wsmb_registry::trigger::{Parts, Trigger, TriggerOptions};
use wsmb_reliability::{Slot, holders_behind};

use super::Builder;
use super::plan::Policies;
use crate::options::{ServiceOptions, To};

impl Builder<'_> {
    pub(super) fn triggers(
        &mut self,
        service: &str,
        options: &ServiceOptions,
        contract: Contracts<'_>,
    ) -> Vec<Arc<Trigger>> {
        let mut triggers = Vec::new();
        for (name, own) in &options.triggers.0 {
            let built = self.trigger(service, name, own, contract).map(Arc::new);
            triggers.extend(self.note(built));
        }
        self.background.extend(triggers.iter().map(|trigger| trigger.clone() as _));
        self.triggers.insert(service.to_owned(), triggers.clone());
        triggers
    }

    fn trigger(
        &mut self,
        service: &str,
        name: &Located<String>,
        options: &TriggerOptions<To>,
        contract: Contracts<'_>,
    ) -> Result<Trigger, Problem> {
        self.metrics.claim(&[("service", service), ("trigger", name)]);
        if let Contracts::One(contract) = contract {
            let known = contract.operation_names();
            if let Some(stray) =
                options.operations.iter().flat_map(|all| all.iter()).find(|own| !known.contains(&own.as_str()))
            {
                return Err(stray.place.unknown("operation", stray, known));
            }
        }
        let slot = Slot::Route { operation: "", when: &format!("the trigger {} fires", name.value) };
        let redirect = options.redirect.as_ref().map(|to| self.to(to, slot, contract)).transpose()?;
        options.only.iter().for_each(|only| self.findings.excuse("redirect", &only.place));
        // Alerts are not the service's messages, so where they go has no bearing on it.
        let outer = std::mem::take(&mut self.notes);
        let alert = options.alert.as_ref().map(|to| wsmb_reliability::Setup::endpoints(self, to, Slot::Report));
        self.notes = outer;
        let parts = Parts {
            service,
            only: self.optional(options.only.as_ref()),
            priority: self.optional(options.priority()),
            redirect,
            alert: alert.transpose()?.unwrap_or_default(),
            backlog: self.layer.clone(),
            lender: self.layer.clone(),
            bounds: self.bounds,
            metrics: self.metrics,
            meters: &self.registry,
            keeper: self.keeper,
        };
        Trigger::new(name, options, parts)
    }

    /// Once the service's plans are built.
    pub(super) fn check_depths(&mut self, options: &ServiceOptions, policies: &Policies) {
        if self.notes.consumes
            || self.findings.cut_names.contains("from")
            || policies.values().any(|policy| policy.is_queued())
            || !holders_behind(&self.notes.endpoints).is_empty()
        {
            return;
        }
        let futile = options.triggers.0.iter().filter(|(_, own)| own.measures_depth());
        let cause = "`depth` needs the service to have a queue, or to send to one that the bus holds";
        self.findings.errors.extend(futile.map(|(name, _)| name.place.problem(cause)));
    }
}
