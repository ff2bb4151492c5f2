//! Having instances take their turns.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use prometheus::{GaugeVec, IntCounterVec};
use wsmb_pipeline::{Call, Code, Failure, Metrics, lock, now};
use wsmb_registry::trade::Trader;
use wsmb_reliability::{Backstage, Conductor, Layer};
use wsmb_store::{Dossier, Filled};

use crate::operator::Error;
use crate::plan::Plan;
use crate::state::{STAGES, State, UNDER_WAY};
use crate::turn::{Order, Turn};
use crate::{Drawing, Procedure};

const BATCH: usize = 200;
/// In milliseconds.
const DOZE: i64 = 2000;
const MOST_PLANS: usize = 64;
/// A turn that others keep overtaking is left for later after so many tries.
const TRIES: usize = 8;

/// By the `procedure:NAME` that a trader is written in, and the id of its destination.
type Traders = HashMap<(Arc<str>, Arc<str>), Arc<Trader>>;

/// The procedures of one configuration. It moves all instances on, whichever plan they began with.
pub struct Procedures {
    pub(crate) all: Vec<Arc<Procedure>>,
    pub(crate) traders: Traders,
    /// The variables that any expression outside the plans reads.
    pub(crate) read: HashSet<String>,
    /// Without procedures it has only the instances of earlier configurations, and does not look for those before then.
    dozes_until: AtomicI64,
    /// By their stored form, so that their expressions are compiled once.
    plans: Mutex<HashMap<Bytes, Arc<Plan>>>,
    instances: GaugeVec,
    ended: IntCounterVec,
}

impl Procedures {
    pub fn new(all: Vec<Arc<Procedure>>, traders: Traders, read: HashSet<String>, metrics: &Metrics) -> Self {
        let labels = ["procedure", "state"];
        let instances = metrics.gauge("wsmb_procedure_instances", "Instances that have not ended.", &labels);
        let ended = metrics.counter("wsmb_procedures_ended_total", "Instances that this node has ended.", &labels);
        for name in all.iter().map(|own| own.plan.name.as_str()) {
            metrics.claim(&[("procedure", name)]);
            metrics.claim(&[("service", &format!("procedure:{name}"))]);
        }
        Self { all, traders, read, dozes_until: AtomicI64::new(0), plans: Mutex::default(), instances, ended }
    }

    pub fn drawings(&self) -> Vec<(String, Drawing)> {
        self.all.iter().map(|own| (own.plan.name.clone(), own.drawing())).collect()
    }

    /// Brings the metrics up to date.
    pub async fn measure(&self, layer: &Arc<Layer>) {
        let Some(backstage) = Backstage::of(layer) else { return };
        let Ok(counts) = backstage.store().instance_counts().await else { return };
        for name in self.all.iter().map(|own| own.plan.name.as_str()) {
            for stage in STAGES {
                match UNDER_WAY.contains(&stage) {
                    true => self.instances.with_label_values(&[name, stage]).add(0.0),
                    false => self.ended.with_label_values(&[name, stage]).inc_by(0),
                }
            }
        }
        for (name, stage, count) in counts.iter().filter(|(_, stage, _)| UNDER_WAY.contains(&stage.as_str())) {
            match *count > 0 || self.all.iter().any(|own| own.plan.name == *name) {
                true => self.instances.with_label_values(&[name, stage]).set(*count as f64),
                false => drop(self.instances.remove_label_values(&[name, stage])),
            }
        }
    }

    pub(crate) fn plan(&self, stored: &Bytes) -> Result<Arc<Plan>, Failure> {
        if let Some(known) = lock(&self.plans).get(stored) {
            return Ok(known.clone());
        }
        let (plan, mut plans) = (Arc::<Plan>::new(decode(stored)?), lock(&self.plans));
        if plans.len() == MOST_PLANS {
            plans.clear();
        }
        plans.insert(stored.clone(), plan.clone());
        Ok(plan)
    }

    /// Moves an instance on, after an operator's `order` if there is one.
    pub(crate) async fn conduct(&self, backstage: Backstage<'_>, id: i64, order: Option<&Order>) -> Result<(), Error> {
        for _ in 0..TRIES {
            let dossier = backstage.store().dossier(id).await?.ok_or(Error::Unknown)?;
            if self.turn(backstage, dossier, order).await? {
                return Ok(());
            }
        }
        Err(Error::Unavailable("the instance keeps changing; try again".into()))
    }

    /// Tells whether the store took the move.
    async fn turn(&self, backstage: Backstage<'_>, dossier: Dossier, order: Option<&Order>) -> Result<bool, Error> {
        let Dossier { instance, plan, message, tasks } = dossier;
        let message = message.ok_or_else(|| Error::Refused(format!("it has ended, and is {}", instance.stage)))?;
        let heavy = AtomicBool::new(false);
        let call = Call::new(None, None, &heavy);
        let work = async {
            let endings = tasks.iter().flat_map(|task| &task.ending);
            call.expect_work(endings.chain([&message, &instance.state]).map(Bytes::len).sum()).await;
            let (plan, first) = (self.plan(&plan)?, backstage.decode(message)?);
            let mut turn = Turn::new(backstage, self, &plan, &first, decode::<State>(&instance.state)?);
            let (id, initiator, stage) = (instance.id, instance.initiator, instance.stage.clone());
            let moved = async {
                turn.hear(tasks).await?;
                order.map_or(Ok(()), |order| turn.obey(order)).map_err(Error::Refused)?;
                turn.play().await?;
                Ok::<_, Error>(backstage.store().move_instance(instance, turn.next.clone()).await?)
            };
            let moved = moved.await;
            let filled = moved.as_ref().ok().and_then(Option::as_ref);
            if filled.is_some() && turn.next.stage != stage && matches!(&*turn.next.stage, "in-doubt" | "stopped") {
                let (procedure, state) = (&plan.name, &turn.next.stage);
                tracing::warn!(
                    id = first.context.logged_id(),
                    procedure,
                    instance = id,
                    state,
                    "waits for an operator"
                );
            }
            self.conclude(backstage, turn, filled.map(|filled| (id, filled, initiator))).await;
            Ok(moved?.is_some())
        };
        call.drive(work).await
    }

    /// `made` has the instance, the queues and the initiator of a move that the store has taken.
    pub(crate) async fn conclude(&self, backstage: Backstage<'_>, turn: Turn<'_>, made: Made<'_>) {
        if let Some((instance, filled, initiator)) = made {
            let has_ended = turn.next.end.is_some();
            backstage.announce(filled, initiator.filter(|_| has_ended).map(|(request, _)| request));
            if has_ended {
                let (id, procedure, state) = (turn.first.context.logged_id(), &*turn.plan.name, &*turn.next.stage);
                self.ended.with_label_values(&[procedure, state]).inc();
                match &turn.state.trouble {
                    Some(trouble) => tracing::info!(id, procedure, instance, state, cause = trouble.reason, "ended"),
                    None => tracing::debug!(id, procedure, instance, state, "ended"),
                }
            }
        }
        for (trader, reservation) in if made.is_some() { turn.spent } else { turn.reserved } {
            trader.release(&reservation).await;
        }
    }
}

type Made<'m> = Option<(i64, &'m Filled, Option<(i64, i64)>)>;

pub(crate) fn decode<T: serde::de::DeserializeOwned>(stored: &[u8]) -> Result<T, Failure> {
    serde_json::from_slice(stored)
        .map_err(|_| Failure::new(Code::StepFailed, "what the bus stored for this instance cannot be read"))
}

/// The store logs its own errors, and what fails stays owed or due.
#[async_trait]
impl Conductor for Procedures {
    async fn hear(&self, backstage: Backstage<'_>, request: i64) {
        for _ in 0..TRIES {
            let Ok(Some(dossier)) = backstage.store().dossier_of_task(request).await else { return };
            if !matches!(self.turn(backstage, dossier, None).await, Ok(false)) {
                return;
            }
        }
    }

    async fn keep_time(&self, backstage: Backstage<'_>) -> bool {
        if now() < self.dozes_until.load(Relaxed) {
            return false;
        }
        let due = backstage.store().due_instances(BATCH).await.unwrap_or_default();
        let turns = stream::iter(due).map(|id| self.conduct(backstage, id, None)).buffer_unordered(32);
        let moved = turns.collect::<Vec<_>>().await.iter().flatten().count();
        let more = moved.max(backstage.store().forget_instances(BATCH).await.unwrap_or(0)) == BATCH;
        if self.all.is_empty() && !more {
            self.dozes_until.store(now() + DOZE, Relaxed);
        }
        more
    }

    async fn under_way(&self, backstage: Backstage<'_>) -> Result<HashMap<String, i64>, wsmb_store::Error> {
        let mut all = HashMap::new();
        for (name, stage, count) in backstage.store().instance_counts().await? {
            if count > 0 && UNDER_WAY.contains(&stage.as_str()) {
                *all.entry(format!("procedure:{name}")).or_default() += count;
            }
        }
        Ok(all)
    }
}
