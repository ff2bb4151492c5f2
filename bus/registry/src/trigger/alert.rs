//! Telling someone that an episode has begun or ended.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use wsmb_pipeline::{Call, Context, Destination, Endpoint, Failure, Message, Outcome, Sent, Verdict, lock};
use wsmb_soap::{Payload, Version};
use wsmb_xml::escape_text;

use super::Trigger;

const NAMESPACE: &str = "urn:wsmb:alert";
/// An alert that was certainly not taken is tried again for this long.
const PERSISTENCE: Duration = Duration::from_secs(3600);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Alerts that can wait for one destination.
const WAITING: usize = 100;

pub(super) struct Episode {
    pub id: Arc<str>,
    pub since: SystemTime,
}

/// By the id of the destination.
#[derive(Default)]
pub(super) struct Outboxes(Mutex<HashMap<Arc<str>, Outbox>>);

/// Each alert is a task that waits for the one before, so they keep their order, and outlive a configuration.
struct Outbox {
    room: Arc<Semaphore>,
    last: Option<JoinHandle<()>>,
}

impl Trigger {
    pub(super) fn announce(&self, episode: &Episode, has_ended: bool, value: f64) {
        let (service, trigger, measure, shown) =
            (&*self.service, &*self.name, self.measure.name(), self.measure.show(value));
        match has_ended {
            true => tracing::info!(service, trigger, measure, value = shown, "a trigger's episode has ended"),
            false => tracing::warn!(service, trigger, measure, value = shown, "a trigger is firing"),
        }
        let (alert, mut outboxes) = (self.alert(episode, has_ended, value), lock(&self.memory.outboxes.0));
        for to in &self.alert_to {
            let empty = || Outbox { room: Arc::new(Semaphore::new(WAITING)), last: None };
            let (outbox, count) = (outboxes.entry(to.id.clone()).or_insert_with(empty), self.counter(to));
            match (&alert, outbox.room.clone().try_acquire_owned()) {
                (Err(failure), _) => count(Some(failure.for_log())),
                (_, Err(_)) => count(Some("too many alerts are waiting for it")),
                (Ok(alert), Ok(place)) => {
                    let (before, to, alert) = (outbox.last.take(), to.clone(), alert.clone());
                    outbox.last = Some(tokio::spawn(async move {
                        if let Some(before) = before {
                            let _ = before.await;
                        }
                        count(deliver(&to, alert).await.as_deref());
                        drop(place);
                    }));
                }
            }
        }
    }

    fn alert(&self, episode: &Episode, has_ended: bool, value: f64) -> Result<Message, Failure> {
        let (state, measure) = (if has_ended { "resolved" } else { "firing" }, self.measure);
        let (value, threshold) = (measure.show(value), measure.show(lock(&self.memory.setting).current.value()));
        let summary = format!(
            "{state}: {} {}: {} is {value}, with a threshold of {threshold}",
            self.service,
            self.name,
            measure.name()
        );
        let [since, at] =
            [episode.since, SystemTime::now()].map(|time| humantime::format_rfc3339_seconds(time).to_string());
        let fields = [
            ("state", state),
            ("service", &self.service),
            ("trigger", &self.name),
            ("episode", &episode.id),
            ("measure", measure.name()),
            ("value", &value),
            ("threshold", &threshold),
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

    /// What counts an alert for `to`, given the reason if it was not delivered.
    fn counter(&self, to: &Endpoint) -> impl FnOnce(Option<&str>) + Send + use<> {
        let (alerts, service, trigger) = (self.alerts.clone(), self.service.to_string(), self.name.clone());
        let destination = to.name.clone();
        move |trouble| {
            let result = if trouble.is_some() { "failed" } else { "delivered" };
            alerts.with_label_values(&[&service, &trigger, result]).inc();
            trouble.inspect(|cause| tracing::warn!(service, trigger, destination, cause, "an alert was not delivered"));
        }
    }
}

/// Gives the reason if it gave up. An alert that may have arrived is not sent again.
async fn deliver(to: &Endpoint, alert: Message) -> Option<String> {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(250));
    loop {
        let (cause, is_unsent) = match to.send(alert.clone(), &Call::default()).await {
            Ok(Outcome::Reply(reply)) if Verdict::of(&reply) != Verdict::Success => {
                (format!("it answered with status {}", reply.status.map_or(0, u16::from)), Sent::of(&reply) == Sent::No)
            }
            Ok(_) | Err(Failure { sent: Sent::Queued, .. }) => return None,
            Err(failure) => {
                (failure.for_log().to_owned(), failure.is_passing() && (failure.sent == Sent::No || to.idempotent))
            }
        };
        if !is_unsent || started.elapsed() > PERSISTENCE {
            return Some(cause);
        }
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
}
