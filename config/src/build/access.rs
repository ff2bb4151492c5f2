//! Who may call a service, and how often.

use std::sync::Arc;

use wsmb_pipeline::options::{List, Located, Problem, Short};
use wsmb_pipeline::{Allowed, Gate, RateLimit, RateLimitOptions};
use wsmb_registry::trade::MembersOnly;
use wsmb_security::callers::Callers;

use super::Builder;
use crate::options::ServiceOptions;

impl Builder<'_> {
    pub(super) fn build_callers(&mut self) {
        let (callers, problems) =
            Callers::new(&self.options.callers, self.metrics, self.keeper, || self.layer.replays());
        problems.into_iter().for_each(|problem| self.note(Err(problem)).unwrap_or(()));
        self.callers = Arc::new(callers);
    }

    /// A service that lists no callers leaves all credentials to its back end.
    pub(super) fn gate(&self, service: &ServiceOptions) -> Option<Arc<dyn Gate>> {
        let door = service.door.as_ref().map(|(federation, kind)| self.door(federation, kind));
        let members = door.map(|door| Arc::new(MembersOnly { callers: self.callers.clone(), door }) as _);
        members.or_else(|| service.lists_callers().then(|| self.callers.clone() as _))
    }

    /// Notes whether the service that is being built hands requests to one that lists callers. It then cannot store
    /// them without knowing the caller itself: it would keep the credentials, and give one caller's reply to another.
    pub(super) fn check_unguarded(
        &mut self,
        name: &Located<String>,
        options: &ServiceOptions,
        stores: bool,
    ) -> Result<(), Problem> {
        let leads_to_gate = self.notes.endpoints.iter().any(|endpoint| self.before_gate.contains(&endpoint.id));
        if leads_to_gate || options.lists_callers() {
            self.guarded.insert(name.value.clone());
        }
        if leads_to_gate && stores && !options.lists_callers() {
            return Err(name.place.problem(
                "this service stores requests for one that lists `callers`, so it must list them too; `[anyone]` leaves the choice to that one",
            ));
        }
        Ok(())
    }

    pub(super) fn caller_names(&mut self, names: &[Located<String>]) -> Result<Vec<String>, Problem> {
        let (all, mut found) = (&self.options.callers, Vec::new());
        for name in names {
            match name.as_str() {
                Callers::KNOWN => found.extend(all.names().map(str::to_owned)),
                _ => found.push(self.look_up("caller", name, all)?.0.value.clone()),
            }
        }
        Ok(found)
    }

    /// After a mistake, nobody is allowed.
    pub(super) fn allowed(&mut self, names: &List<Located<String>>) -> Allowed {
        let (anyone, named): (Vec<_>, Vec<_>) = names.iter().cloned().partition(|name| name.value == Callers::ANYONE);
        let named = self.caller_names(&named);
        match self.note(named) {
            Some(_) if !anyone.is_empty() => Allowed::Anyone,
            named => Allowed::Only(named.unwrap_or_default().into()),
        }
    }

    pub(super) fn rate_limit(
        &mut self,
        options: &Located<Short<RateLimitOptions>>,
        service: &ServiceOptions,
        operation: &str,
    ) -> Arc<RateLimit> {
        if options.per_caller && !service.lists_callers() {
            let advice = "`per_caller` needs the service to list its `callers`; `[anyone]` keeps it open to all";
            self.note::<()>(Err(options.place.problem(advice)));
        }
        RateLimit::kept(self.keeper, &self.own_key(operation), options)
    }
}
