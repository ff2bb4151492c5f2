//! What any node does with a request for a placed service: it stores it for those that have the label.

use std::sync::Arc;

use async_trait::async_trait;
use wsmb_pipeline::{Call, Delivery, Dispatch, Failure, Message, Outcome, Plan, Prepared, Target, Targets};
use wsmb_store::Order;

use super::{Stations, is_intake};
use crate::dedupe::Digest;
use crate::layer::not_stored;
use crate::{Directory, Reliable};

/// After these steps, an expression finds what it found before them.
const READING_STEPS: [&str; 6] = ["validate", "route", "filter", "wire_tap", "mirror", "respond"];

/// What stands for the key where all requests take turns.
pub(super) const ALL: &str = "(all)";

/// The dispatch of a placed service.
pub struct Placed {
    pub door: Reliable,
    pub stations: Arc<Stations>,
    /// The `to` of its plan, by which a trigger's redirect is told.
    pub to: Option<Targets>,
}

#[async_trait]
impl Dispatch for Placed {
    fn keys(&self) -> Vec<&'static str> {
        [vec!["place"], self.door.keys()].concat()
    }

    async fn dispatch(&self, mut request: Message, plan: &Plan, call: &Call<'_>) -> Result<Outcome, Failure> {
        let redirect = plan.to.as_ref().filter(|to| self.to.as_ref().is_none_or(|own| !Arc::ptr_eq(own, to)));
        if let Some(to) = redirect {
            let ids = to.iter().map(|target| Ok(&*target.endpoint(request.context.port)?.id));
            let ids = serde_json::Value::from(ids.collect::<Result<Vec<_>, Failure>>()?);
            request.context.target = Some(ids.to_string().into());
        }
        let intake: Targets = Arc::new([Target::Fixed(self.stations.intake().clone())]);
        self.door.dispatch(request, &Plan { request: Arc::default(), to: Some(intake), ..plan.clone() }, call).await
    }
}

impl Directory {
    /// Where a trigger redirected a request as it came in, if the service still has those destinations.
    pub(super) fn redirect(&self, service: &str, noted: &str) -> Option<Targets> {
        let ids: Vec<String> = serde_json::from_str(noted).ok()?;
        let find = |id: &String| self.endpoints(service).find(|own| *own.id == **id).cloned().map(Target::Fixed);
        ids.iter().map(find).collect()
    }

    /// Whether every request of a service has the same order key before its steps as after them.
    fn keeps_keys(&self, service: &str) -> bool {
        self.service(service).is_some_and(|own| {
            let mut plans = own.operations.own_plans().chain([("", own.operations.default_plan())]);
            plans.all(|(operation, plan)| {
                !self.policy(service, operation).keeps_arrival_order()
                    || plan.request.iter().all(|(name, _)| READING_STEPS.contains(&name))
            })
        })
    }
}

impl Reliable {
    /// The place of a request that waits for its steps. Where those decide which requests belong together, all
    /// take turns.
    pub(crate) fn order_at_door(&self, delivery: &Delivery, service: &str) -> Result<Option<Order>, Failure> {
        let (directory, lanes) = (self.layer.directory(), format!("{service} door"));
        let ends_by_last_piece = || {
            directory
                .collectors
                .iter()
                .any(|own| *own.rules.service == *service && own.rules.collecting.until.is_some())
        };
        match self.policy.keeps_arrival_order() {
            true if directory.keeps_keys(service) => self.order(delivery, &lanes),
            false if self.policy.order.is_some() || !ends_by_last_piece() => Ok(None),
            _ => {
                let lane = Digest::of(&[&lanes]).number();
                Ok(Some(Order { key: ALL.to_owned(), lane, route: 0, track: 0, sequence: None }))
            }
        }
    }

    /// Whether a request at the door has the number that the service's own queue is waiting for.
    pub(crate) async fn fills_gap(&self, prepared: &Prepared) -> Result<bool, Failure> {
        let at_door = prepared.deliveries.first().filter(|only| is_intake(&only.endpoint.id));
        let order = at_door.and_then(|only| self.order(only, only.message.context.service.as_deref()?).ok()?);
        let Some(order) = order.filter(|order| order.sequence.is_some()) else { return Ok(false) };
        self.layer.store().fills_gap(order).await.map_err(not_stored)
    }
}
