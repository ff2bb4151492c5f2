//! The keys of a service that its operations can replace.

use std::collections::{HashMap, HashSet};
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use wsmb_amqp::Address;
use wsmb_handlers::Contracts;
use wsmb_pipeline::options::{Located, Place};
use wsmb_pipeline::{Allowed, Direct, Dispatch, Operations, Owner, Plan, Stage, Targets};
use wsmb_registry::trigger::Triggered;
use wsmb_reliability::{Policy, ReliabilityOptions, Reliable, Slot};

use super::Builder;
use crate::options::{OperationOptions, ServiceOptions, To};

const DEADLINE: Duration = Duration::from_secs(300);

/// By operation; the service's own has the empty name.
pub(super) type Policies = HashMap<String, Arc<Policy>>;

impl Builder<'_> {
    pub(super) fn operations(
        &mut self,
        service: &Located<String>,
        options: &ServiceOptions,
        contract: Contracts<'_>,
        desk: Option<Targets>,
    ) -> (Operations, Policies) {
        let (owner, mirror) = (Owner::Service(service), self.mirror(options, contract));
        let written: HashMap<_, _> = options.operations.0.iter().map(|(name, own)| (name.as_str(), own)).collect();
        let inherits =
            |operation: &str, own: fn(&OperationOptions) -> bool| !written.get(operation).copied().is_some_and(own);
        let request = self.steps(&options.request, owner, Stage::Request, contract, &|name| {
            inherits(name, |own| own.request.is_some())
        });
        let below_routes = take(&mut self.notes.queues_below);
        let to = match &options.to {
            Some(to) => self.to(to, Slot::To(""), contract).map(Some),
            None => Ok(desk.or_else(|| self.contract_addresses(contract, &service.place))),
        };
        let below_to = take(&mut self.notes.queues_below);
        let triggers = self.triggers(service, options, contract);
        let below_redirects = take(&mut self.notes.queues_below);
        let mirrored = |inner| mirror.iter().fold(inner, |inner, mirror| mirror.around(inner));
        let triggered = |inner: Arc<dyn Dispatch>| match triggers.is_empty() {
            true => inner,
            false => Arc::new(Triggered { inner, triggers: triggers.clone() }) as Arc<dyn Dispatch>,
        };
        let response = self.steps(&options.response, owner, Stage::Response, contract, &|name| {
            inherits(name, |own| own.response.is_some())
        });
        let mut policies = Policies::new();
        self.add_policy("", options.reliability.as_ref(), &mut policies);
        let own_to = to.as_ref().ok().and_then(|to| to.as_deref());
        self.queue_for_procedures(("", options.reliability.as_ref()), (&request, own_to), &mut policies);
        self.notes.consumes = options.from.iter().flat_map(|all| all.iter()).any(|own| Address::is_one(&own.url));
        if self.notes.label.is_some() {
            policies.entry(String::new()).or_insert_with(|| Arc::new(Policy::of_deliveries().with_queue()));
        }
        if self.notes.consumes {
            policies.entry(String::new()).or_insert_with(|| Arc::new(Policy::of_deliveries()));
        }
        let direct = Direct {
            parallel: options.parallel.map_or(1, usize::from),
            deadline: options.deadline.map_or(DEADLINE, |span| span.0),
        };
        let to = self.note(to).unwrap_or(Some(Arc::new([])));
        let inner = mirrored(self.dispatch("", &policies, direct, [&below_routes, &below_to, &below_redirects]));
        let default = Plan {
            request: Arc::new(request),
            dispatch: triggered(self.placed((service, ""), inner, (&policies, direct), to.clone())),
            to,
            response: Arc::new(response),
            idempotent: options.idempotent,
            allowed: match &options.callers {
                Some(names) => self.allowed(names),
                None if options.lists_callers() => Allowed::Only(Arc::new([])),
                None => Allowed::Anyone,
            },
            rate_limit: options.rate_limit.as_ref().map(|limit| self.rate_limit(limit, options, "")),
        };

        self.check_habits(&default, &service.place);

        let names = if let Contracts::One(contract) = contract { Some(contract.operation_names()) } else { None };
        let mut known: Vec<_> = names.iter().flatten().map(|name| ((*name).to_owned(), None)).collect();
        let is_known: HashSet<_> = names.iter().flatten().copied().collect();
        for (operation, own) in &options.operations.0 {
            if let Some(names) = names.as_ref().filter(|_| !is_known.contains(operation.as_str())) {
                self.findings.errors.insert(operation.place.unknown("operation", operation, names.iter().copied()));
            }
            self.notes.operation.clone_from(operation);
            let mut steps = |list: Option<_>, stage| {
                list.map(|list| Arc::new(self.steps(list, owner, stage, contract, &|name| name == operation.value)))
            };
            let (request, response) =
                (steps(own.request.as_ref(), Stage::Request), steps(own.response.as_ref(), Stage::Response));
            let own_routes = take(&mut self.notes.queues_below);
            let to =
                own.to.as_ref().map(|to| self.to(to, Slot::To(operation), contract)).and_then(|built| self.note(built));
            let own_to = take(&mut self.notes.queues_below);
            self.add_policy(operation, own.reliability.as_ref(), &mut policies);
            self.queue_for_procedures(
                (operation, own.reliability.as_ref().or(options.reliability.as_ref())),
                (request.as_ref().unwrap_or(&default.request), to.as_deref().or(default.to.as_deref())),
                &mut policies,
            );
            let direct = Direct {
                parallel: own.parallel.map_or(direct.parallel, usize::from),
                deadline: own.deadline.map_or(direct.deadline, |span| span.0),
            };
            let below = [
                if request.is_some() { &own_routes } else { &below_routes },
                if to.is_some() { &own_to } else { &below_to },
                &below_redirects,
            ];
            let inner = mirrored(self.dispatch(operation, &policies, direct, below));
            let to = to.or_else(|| default.to.clone());
            let plan = Plan {
                dispatch: triggered(self.placed((service, operation), inner, (&policies, direct), to.clone())),
                request: request.unwrap_or_else(|| default.request.clone()),
                to,
                response: response.unwrap_or_else(|| default.response.clone()),
                idempotent: own.idempotent.unwrap_or(default.idempotent),
                allowed: own.callers.as_ref().map_or(default.allowed.clone(), |names| self.allowed(names)),
                rate_limit: own
                    .rate_limit
                    .as_ref()
                    .map(|limit| self.rate_limit(limit, options, operation))
                    .or(default.rate_limit.clone()),
            };
            self.check_habits(&plan, &operation.place);
            known.push((operation.value.clone(), Some(plan)));
        }
        self.check_depths(options, &policies);
        (Operations::new(default, known), policies)
    }

    /// Refuses the steps that cannot do their work among the others, or where requests are stored.
    fn check_habits(&mut self, plan: &Plan, place: &Place) {
        let stored_by = plan.dispatch.keys().into_iter().find(|key| matches!(*key, "place" | "dedupe" | "queue"));
        let mut is_split = false;
        for (name, step) in plan.request.iter() {
            let habits = step.habits();
            let problem = match stored_by.or(self.notes.consumes.then_some("from: amqp")) {
                _ if habits.listens && is_split => Some(format!(
                    "`{name}` cannot follow a `split`; put it first, or in a service that the parts are sent to"
                )),
                Some(key) if habits.listens && stored_by.is_some() => Some(format!(
                    "`{name}` would never see a reply, because of `{key}`; give the two to different operations"
                )),
                Some(key) if habits.answers && is_split => Some(format!(
                    "`{name}` answers parts of a `split`, and `{key}` cannot store such answers; put it before the `split`, or in a service that the parts are sent to"
                )),
                _ => None,
            };
            self.findings.errors.extend(problem.map(|problem| place.problem(problem)));
            is_split |= habits.splits;
        }
    }

    fn add_policy(&mut self, scope: &str, options: Option<&ReliabilityOptions<To>>, policies: &mut Policies) {
        match options.map(|options| Policy::new(options, self)) {
            Some(Ok(policy)) => {
                let policy = if self.notes.label.is_some() { policy.with_queue() } else { policy };
                policies.insert(scope.to_owned(), Arc::new(policy));
            }
            Some(Err(problems)) => problems.into_iter().for_each(|problem| self.note(Err(problem)).unwrap_or(())),
            None => {}
        }
        // A report is queued by the bus, and may well go to a service that has a queue of its own.
        self.notes.queues_below.clear();
    }

    /// `below` are the places where the plan names a destination that leads to a queue.
    fn dispatch(
        &mut self,
        operation: &str,
        policies: &Policies,
        direct: Direct,
        below: [&Vec<Place>; 3],
    ) -> Arc<dyn Dispatch> {
        let Some((scope, policy)) = policies.get_key_value(operation).or(policies.get_key_value("")) else {
            return Arc::new(direct);
        };
        self.notes.leads_to_queue |= policy.is_queued();
        if policy.is_queued() || self.notes.consumes {
            let twice = self.advice_on_two_queues(policy.is_queued());
            self.findings.errors.extend(below.into_iter().flatten().map(|place| place.problem(twice)));
        }
        Arc::new(Reliable { layer: self.layer.clone(), policy: policy.clone(), scope: scope.as_str().into(), direct })
    }
}
