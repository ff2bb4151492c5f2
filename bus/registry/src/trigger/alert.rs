//! Telling someone that an episode has begun or ended.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use prometheus::IntCounterVec;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use wsmb_pipeline::{Bounds, Call, Context, Destination, Endpoint, Failure, Message, Outcome, Sent, Verdict, lock};
use wsmb_soap::{Payload, Version};
use wsmb_xml::escape_text;

use super::measure::Measure;

const NAMESPACE: &str = "urn:wsmb:alert";
/// An alert that was certainly not taken is tried again for this long.
pub(super) const PERSISTENCE: Duration = Duration::from_secs(3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Alerts that can wait for one destination.
pub(super) const WAITING: usize = 100;
pub(super) const TOO_MANY: &str = "too many alerts are waiting for it";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Episode {
    pub id: Arc<str>,
    pub since: SystemTime,
}

/// A cluster stores it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Alert {
    pub episode: Episode,
    pub has_ended: bool,
    pub at: SystemTime,
    pub reading: Reading,
}

/// As it is shown.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Reading {
    pub value: String,
    pub threshold: String,
}

/// What one configuration says of a trigger's alerts.
pub(super) struct Alarm {
    pub service: Arc<str>,
    pub name: String,
    pub measure: Measure,
    pub to: Vec<Arc<Endpoint>>,
    pub outboxes: Arc<Outboxes>,
    pub bounds: Arc<Bounds>,
    pub counts: IntCounterVec,
}

/// By the id of the destination.
#[derive(Default)]
pub(super) struct Outboxes(Mutex<HashMap<Arc<str>, Outbox>>);

/// Each alert is a task that waits for the one before, so they keep their order, and outlive a configuration.
struct Outbox {
    room: Arc<Semaphore>,
    last: Option<JoinHandle<()>>,
}

impl Episode {
    pub fn begin() -> Self {
        Self { id: Context::new(None).id, since: SystemTime::now() }
    }
}

impl Alert {
    pub fn age(&self) -> Duration {
        self.at.elapsed().unwrap_or_default()
    }
}

impl Alarm {
    /// From memory, whatever other nodes do.
    pub fn send_alone(self: &Arc<Self>, alert: &Alert) {
        let mut outboxes = lock(&self.outboxes.0);
        for to in &self.to {
            let empty = || Outbox { room: Arc::new(Semaphore::new(WAITING)), last: None };
            let outbox = outboxes.entry(to.id.clone()).or_insert_with(empty);
            let Ok(place) = outbox.room.clone().try_acquire_owned() else {
                self.count(to, Some(TOO_MANY));
                continue;
            };
            let (before, alarm, to, alert) = (outbox.last.take(), self.clone(), to.clone(), alert.clone());
            outbox.last = Some(tokio::spawn(async move {
                if let Some(before) = before {
                    let _ = before.await;
                }
                let mut failures = 0;
                while !alarm.attempt(&to, &alert).await {
                    back_off(&mut failures).await;
                }
                drop(place);
            }));
        }
    }

    /// Tells whether that was the last. An alert that may have arrived is not sent again.
    pub async fn attempt(&self, to: &Endpoint, alert: &Alert) -> bool {
        let sent = async { to.send(self.message(alert)?, &Call::default()).await };
        let trouble = match sent.await {
            Ok(Outcome::Reply(reply)) if Verdict::of(&reply) != Verdict::Success => {
                let status = reply.status.map_or(0, u16::from);
                Some((format!("it answered with status {status}"), Sent::of(&reply) == Sent::No))
            }
            Ok(_) | Err(Failure { sent: Sent::Queued, .. }) => None,
            Err(failure) => {
                let is_unsent = failure.is_passing() && (failure.sent == Sent::No || to.idempotent);
                Some((failure.for_log().to_owned(), is_unsent))
            }
        };
        let is_last = !matches!(trouble, Some((_, true))) || alert.age() > PERSISTENCE;
        if is_last {
            self.count(to, trouble.as_ref().map(|(cause, _)| &**cause));
        }
        is_last
    }

    /// `trouble` is the reason if the alert was not delivered.
    pub fn count(&self, to: &Endpoint, trouble: Option<&str>) {
        let (service, trigger, destination) = (&*self.service, &*self.name, &*to.name);
        let result = if trouble.is_some() { "failed" } else { "delivered" };
        self.counts.with_label_values(&[service, trigger, result]).inc();
        trouble.inspect(|cause| tracing::warn!(service, trigger, destination, cause, "an alert was not delivered"));
    }

    fn message(&self, alert: &Alert) -> Result<Message, Failure> {
        let Alert { episode, has_ended, at, reading: Reading { value, threshold } } = alert;
        let (state, measure) = (if *has_ended { "resolved" } else { "firing" }, self.measure.name());
        let summary =
            format!("{state}: {} {}: {measure} is {value}, with a threshold of {threshold}", self.service, self.name);
        let [since, at] = [episode.since, *at].map(|time| humantime::format_rfc3339_seconds(time).to_string());
        let fields = [
            ("state", state),
            ("service", &self.service),
            ("trigger", &self.name),
            ("episode", &episode.id),
            ("measure", measure),
            ("value", value),
            ("threshold", threshold),
            ("since", &since),
            ("at", &at),
            ("summary", &summary),
        ];
        let fields = fields.map(|(name, text)| format!("  <{name}>{}</{name}>\n", escape_text(text))).concat();
        let envelope = format!(
            "<soap:Envelope xmlns:soap=\"{}\"><soap:Body><alert xmlns=\"{NAMESPACE}\">\n{fields}</alert></soap:Body></soap:Envelope>\n",
            Version::V11.namespace()
        );
        let id = format!("{}-{state}", episode.id);
        let context = Context { one_way: true, service: Some(self.service.clone()), ..Context::new(Some(&id)) };
        let mut alert = Message::own_request(Payload::new(Version::V11, envelope), context, NAMESPACE, &self.bounds);
        alert.set_header("Idempotency-Key", &id)?;
        alert.set_header("Subject", &summary).map(|()| alert)
    }
}

/// Counts a failure, and waits the longer for it.
pub(super) async fn back_off(failures: &mut u32) {
    sleep((Duration::from_millis(250) * (1 << *failures)).min(LONGEST_PAUSE)).await;
    *failures = (*failures + 1).min(8);
}
