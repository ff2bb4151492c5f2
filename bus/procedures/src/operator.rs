//! What an operator can see and do, as the admin API offers it. None of it shows the value of any data.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use wsmb_pipeline::Failure;
use wsmb_pipeline::options::nearest;
use wsmb_reliability::{Backstage, Layer};
use wsmb_store::{Dossier, Instance};

use crate::conductor::decode;
use crate::state::{STAGES, State, UNDER_WAY};
pub use crate::turn::Order;
use crate::{Drawing, Procedures, data};

const PAGE: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("there is no such instance, or its `retention` is over")]
    Unknown,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Unavailable(failure.reason)
    }
}

impl From<wsmb_store::Error> for Error {
    fn from(error: wsmb_store::Error) -> Self {
        Self::Unavailable(format!("the store cannot be used now: {error}"))
    }
}

/// The query of an API call. All that is given must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    pub procedure: Option<String>,
    /// Names with commas between them, or `all`. Without it or an `id`, those that have not ended.
    pub state: Option<String>,
    /// The `$id` of the first message.
    pub id: Option<String>,
    /// For paging: as the last answer gave it.
    pub before: Option<i64>,
    pub limit: Option<usize>,
}

pub struct Operator<'o> {
    pub procedures: &'o Procedures,
    pub layer: &'o Arc<Layer>,
}

impl Operator<'_> {
    async fn counts(&self) -> Result<Vec<(String, String, i64)>, Error> {
        let Some(backstage) = Backstage::of(self.layer) else { return Ok(Vec::new()) };
        Ok(backstage.store().instance_counts().await?)
    }

    /// Each procedure that is configured or has instances, with their numbers by state.
    pub async fn summary(&self) -> Result<Value, Error> {
        let counts = self.counts().await?;
        let stored = counts.iter().filter(|(.., count)| *count > 0).map(|(name, ..)| (name.clone(), None));
        let configured = self.procedures.drawings().into_iter().map(|(name, drawing)| (name, Some(drawing)));
        let rows = stored.chain(configured).collect::<BTreeMap<_, _>>().into_iter().map(|(name, drawing)| {
            let count = |stage| counts.iter().find(|own| own.0 == name && own.1 == stage).map_or(0, |own| own.2);
            let states: serde_json::Map<_, _> =
                STAGES.iter().map(|own| (own.to_string(), count(*own).into())).collect();
            json!({ "name": name, "states": states, "drawing": drawing })
        });
        Ok(json!({ "procedures": rows.collect::<Vec<_>>() }))
    }

    /// A page of instances, the newest first.
    pub async fn list(&self, selection: &Selection) -> Result<Value, Error> {
        let stages = match selection.state.as_deref() {
            None if selection.id.is_none() => UNDER_WAY.to_vec(),
            None | Some("all") => STAGES.to_vec(),
            Some(names) => names.split(',').map(str::trim).collect(),
        };
        let counts = self.counts().await?;
        let names = self.procedures.all.iter().map(|own| &own.plan.name).chain(counts.iter().map(|own| &own.0));
        let names: std::collections::BTreeSet<_> = names.map(String::as_str).collect();
        check("state", stages.iter().copied(), STAGES.into())?;
        check("procedure", selection.procedure.as_deref(), Vec::from_iter(names))?;
        let fits = |procedure: &str, stage: &str| {
            stages.contains(&stage) && selection.procedure.as_ref().is_none_or(|wanted| wanted == procedure)
        };
        let (before, most) = (selection.before.unwrap_or(i64::MAX), selection.limit.unwrap_or(PAGE).clamp(1, PAGE));
        let page = match (Backstage::of(self.layer), &selection.id) {
            (None, _) => Vec::new(),
            (Some(backstage), Some(id)) => {
                backstage.store().instances_named(wsmb_pipeline::logged_id(id).to_owned(), before, most).await?
            }
            (Some(backstage), None) => {
                let among = counts.iter().filter(|own| fits(&own.0, &own.1)).map(|own| (own.0.clone(), own.1.clone()));
                backstage.store().instances(among.collect(), before, most).await?
            }
        };
        let next = page.last().filter(|_| page.len() == most).map(|last| last.id);
        let rows =
            page.iter().filter(|own| fits(&own.procedure, &own.stage)).map(|own| Ok(row(own, &decode(&own.state)?)));
        Ok(json!({ "instances": rows.collect::<Result<Vec<_>, Error>>()?, "before": next }))
    }

    pub async fn show(&self, instance: i64) -> Result<Value, Error> {
        let backstage = Backstage::of(self.layer).ok_or(Error::Unknown)?;
        let Dossier { instance, plan, message, tasks } =
            backstage.store().dossier(instance).await?.ok_or(Error::Unknown)?;
        let (stored, state): (_, State) = (plan, decode(&instance.state)?);
        let plan = message.map(|_| self.procedures.plan(&stored)).transpose()?;
        let drawing = plan.as_ref().map_or_else(|| decode(&stored), |plan| Ok(json!(Drawing::of(plan))))?;
        let tasks = tasks.iter().filter_map(|task| {
            let (job, entry) = (state.jobs.iter().find(|job| job.number == task.number)?, &task.entry);
            let own = plan.as_ref()?.task(job.step).1;
            let queue = &job.undoes.as_ref().and(own.undo.as_ref()).unwrap_or(&own.errand).queue;
            Some(json!({
                "task": entry.operation,
                "id": entry.name,
                "ref": format!("@{}", entry.id),
                "state": entry.state.name(),
                "destination": queue.label,
                "attempts": entry.attempts,
                "cause": entry.cause,
                "halted_by": backstage.halt(&queue.name()).filter(|_| entry.state.is_pending()),
            }))
        });
        let events = state.events.iter().map(|event| {
            json!({ "at": Backstage::timestamp(event.at), "text": event.text, "ref": event.message.map(|id| format!("@{id}")) })
        });
        let known = state.data.iter().filter(|(_, value)| !matches!(value, data::Value::Missing { .. }));
        let mut marks: BTreeMap<_, _> = state.marks.iter().map(|(step, mark)| (*step, mark.as_str())).collect();
        marks.extend(state.at.iter().map(|(step, _)| (*step, "current")));
        let mut row = row(&instance, &state);
        row["tasks"] = tasks.collect();
        row["events"] = events.collect();
        row["data"] = known.map(|(key, _)| key.as_str()).collect();
        (row["marks"], row["drawing"]) = (json!(marks), drawing);
        Ok(row)
    }

    /// Gives the instance as it then is.
    pub async fn order(&self, instance: i64, order: &Order) -> Result<Value, Error> {
        let backstage = Backstage::of(self.layer).ok_or(Error::Unknown)?;
        self.procedures.conduct(backstage, instance, Some(order)).await?;
        self.show(instance).await
    }
}

/// A slip in a name would otherwise read as "nothing is stuck".
fn check<'n>(kind: &str, given: impl IntoIterator<Item = &'n str>, known: Vec<&str>) -> Result<(), Error> {
    match given.into_iter().find(|name| !known.contains(name)) {
        Some(name) => Err(Error::Invalid(format!("unknown {kind} `{name:.100}`; {}", nearest(name, known)))),
        None => Ok(()),
    }
}

fn row(instance: &Instance, state: &State) -> Value {
    json!({
        "instance": instance.id,
        "procedure": instance.procedure,
        "id": instance.name,
        "caller": Some(&instance.caller).filter(|caller| !caller.is_empty()),
        "state": instance.stage,
        "at": state.at.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>(),
        "needs": state.needs,
        "reason": state.trouble.as_ref().map(|trouble| &trouble.reason),
        "restarts": state.restarts,
        "started_at": Backstage::timestamp(instance.started_at),
        "changed_at": Backstage::timestamp(instance.changed_at),
        "deadline": state.deadline.map(Backstage::timestamp),
    })
}
