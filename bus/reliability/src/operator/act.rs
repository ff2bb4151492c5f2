//! Retrying, resolving, dropping and pausing.

use bytes::Bytes;
use serde_json::{Value, json};
use wsmb_pipeline::options::nearest;
use wsmb_pipeline::{Code, Failure, Outcome, Sent};
use wsmb_soap::{Envelope, Payload, Version};
use wsmb_store::{Details, Entry, NewMessage, QueueName, Settlement, State, Then};
use wsmb_xml::Document;

use super::select::Found;
use super::{Error, Operator, Selection};
use crate::consigned::REFUSED_OPERATION;
use crate::held::Holder;
use crate::record::encode_outcome;
use crate::upkeep;

#[derive(Debug, Clone)]
pub enum Action {
    Retry {
        /// Take in-doubt messages too, although the back end may have them.
        in_doubt: bool,
        /// A named destination, or one of the service's own.
        to: Option<String>,
        /// A corrected envelope, for one message.
        body: Option<Bytes>,
    },
    /// Settles doubts by what the back end's records show.
    Resolve {
        delivered: bool,
    },
    Drop,
}

const PENDING: [State; 4] = [State::Ready, State::Delayed, State::Blocked, State::Early];

impl Action {
    /// The states that it applies to, and those that it takes when none is named.
    fn states(&self) -> (Vec<State>, Vec<State>) {
        let all = [&PENDING[..], &[State::Dead, State::Expired, State::InDoubt]].concat();
        match self {
            // A store that was restored has not heard of the deliveries since its backup.
            Self::Resolve { delivered: true } => (all, vec![State::InDoubt]),
            Self::Resolve { delivered: false } => (vec![State::InDoubt], vec![State::InDoubt]),
            Self::Retry { in_doubt: true, .. } => (all, vec![State::Dead, State::Expired, State::InDoubt]),
            Self::Retry { .. } | Self::Drop => (all, vec![State::Dead, State::Expired]),
        }
    }
}

impl Operator<'_> {
    /// Acts on a page of messages, and gives those that it changed, as they were.
    pub async fn act(&self, action: &Action, selection: &Selection, dry_run: bool) -> Result<Value, Error> {
        let (possible, usual) = action.states();
        // A batch's id is still a bulk selection, so only a reference takes a message in any state. Not for a
        // verdict, where a mistyped one would lose a message that is still to be delivered.
        let any_state = selection.reference().is_some() && !matches!(action, Action::Resolve { .. });
        let states = selection.states()?.unwrap_or_else(|| if any_state { possible.clone() } else { usual });
        let states: Vec<_> = states.into_iter().filter(|state| possible.contains(state)).collect();
        if states.is_empty() {
            let names: std::collections::BTreeSet<_> = possible.iter().map(|state| state.name()).collect();
            return Err(Error::Invalid(format!(
                "this applies only to messages that are {}",
                Vec::from_iter(names).join(", ")
            )));
        }
        let found = self.find(selection, states).await?;
        let (store, seen) = (self.0.store(), found.page.entries.clone());
        let changed: Vec<i64> = match action {
            Action::Retry { to, body, .. } if to.is_some() || body.is_some() => {
                self.replace(&found, to.as_deref(), body.as_ref(), dry_run).await?
            }
            _ if dry_run => ids(seen),
            Action::Retry { .. } => ids(store.retry(seen).await?),
            Action::Resolve { delivered: true } => {
                ids(store.resolve(seen, State::Delivered, Some(by_operator(None, false))).await?)
            }
            Action::Resolve { delivered: false } => {
                // Without a queue the caller has had a fault, so it is for the caller to send again.
                let (direct, queued) = seen.into_iter().partition(|entry| entry.direct);
                let unsent = by_operator(
                    Some(Failure::new(Code::Dropped, "the message was not delivered; send it again")),
                    true,
                );
                ids([
                    store.resolve(direct, State::Dropped, Some(unsent)).await?,
                    store.retry_undelivered(queued).await?,
                ]
                .concat())
            }
            Action::Drop => {
                // A dead or in-doubt message keeps what it met, for whoever asks about it.
                let (tried, untried): (Vec<_>, _) =
                    seen.into_iter().partition(|entry| matches!(entry.state, State::Dead | State::InDoubt));
                let dropped = by_operator(
                    Some(Failure::new(Code::Dropped, "an operator dropped the message").sent(Sent::No)),
                    false,
                );
                ids([
                    store.resolve(tried, State::Dropped, None).await?,
                    store.resolve(untried, State::Dropped, Some(dropped)).await?,
                ]
                .concat())
            }
        };
        let changed: Vec<_> = found.page.entries.iter().filter(|entry| changed.contains(&entry.id)).collect();
        if !dry_run && !changed.is_empty() {
            changed.iter().for_each(|entry| self.0.waiting.tell(entry.request));
            // Only once for a command, so that a long one is not a stream of probes.
            if matches!(action, Action::Retry { to: None, .. }) && selection.after.is_none() {
                let queues = found.queues.iter().filter(|(id, _)| changed.iter().any(|entry| entry.queue == **id));
                let routes = queues.filter_map(|(_, (name, _))| self.0.directory().route(name));
                routes.for_each(|route| route.endpoint.breaker.hasten());
            }
            upkeep::wake_workers(self.0).await?;
        }
        Ok(found.answer(changed.into_iter().map(|entry| found.row(entry, self.visible_unread())).collect()))
    }

    /// What is stored never changes, so a correction or a move is a new message in the old one's place.
    async fn replace(
        &self,
        found: &Found,
        to: Option<&str>,
        body: Option<&Bytes>,
        dry_run: bool,
    ) -> Result<Vec<i64>, Error> {
        if body.is_some() && found.page.entries.len() > 1 {
            return Err(Error::Invalid(
                "a corrected body is for one message, but several match; name it by its ref".into(),
            ));
        }
        let (store, mut replaced) = (self.0.store(), Vec::new());
        for entry in &found.page.entries {
            let Details { body: Some(stored), ending, .. } = store.details(entry.id).await? else { continue };
            let queue = &found.queues[&entry.queue].0;
            let new = NewMessage {
                queue: to.map_or(Ok(queue.clone()), |to| self.moved(queue, to))?,
                name: entry.name.clone(),
                operation: entry.operation.clone(),
                body: body.map_or(Ok(stored.clone()), |body| {
                    tokio::task::block_in_place(|| self.corrected(entry, stored, ending, body))
                })?,
                priority: entry.priority,
                expires_at: entry.expires_at.filter(|at| *at > store.now()),
                order: None,
                direct: false,
            };
            if dry_run || !store.replace(None, vec![(entry.clone(), new)]).await?.is_empty() {
                replaced.push(entry.id);
            }
        }
        Ok(replaced)
    }

    fn moved(&self, queue: &QueueName, to: &str) -> Result<QueueName, Error> {
        let directory = self.0.directory();
        if Holder::owns(&queue.service) {
            return Err(Error::Invalid(format!("the messages of {} stay with their subscriber", queue.service)));
        }
        if directory.placements.stations.find(&queue.destination).is_some() {
            return Err(Error::Invalid(format!(
                "a message in {} has yet to pass the steps of `{}`, so it cannot be moved; retry it without --to",
                queue.destination, queue.service
            )));
        }
        if directory.service(&queue.service).is_none() && !crate::directory::is_procedure(&queue.service) {
            return Err(Error::Invalid(format!(
                "the service `{}` is not in the configuration; put it back first",
                queue.service
            )));
        }
        let endpoint = directory.endpoints(&queue.service).find(|endpoint| endpoint.name == to);
        let unknown = || {
            Error::Invalid(format!(
                "unknown destination `{to}`; {}",
                nearest(to, directory.endpoints(&queue.service).map(|endpoint| &*endpoint.name))
            ))
        };
        Ok(QueueName { destination: endpoint.ok_or_else(unknown)?.id.clone(), ..queue.clone() })
    }

    fn corrected(&self, entry: &Entry, stored: Bytes, ending: Option<Bytes>, body: &Bytes) -> Result<Bytes, Error> {
        let contents = self.contents(Some(stored), ending)?;
        let original = contents.request.as_ref().expect("it was given a request");
        let unfit = |cause: String| Error::Invalid(format!("the corrected body is not used: {cause}"));
        let corrected = Document::read_file(body, None).map_err(|error| unfit(error.to_string()))?;
        let envelope = original.envelope().ok();
        let (text, secrets) = contents.veil().restore(&corrected, original).map_err(unfit)?;
        // What was refused goes through its whole service, which chooses its settings afresh.
        let settled = envelope.filter(|_| entry.operation != REFUSED_OPERATION);
        settled.map_or(Ok(()), |envelope| check_same_call(envelope, &corrected)).map_err(unfit)?;
        let message = match envelope {
            Some(envelope) => original.part(envelope.replaced(text.into(), "utf-8")),
            // A broker's delivery can be stored although it is no envelope.
            None => {
                let version = Version::of_namespace(corrected.element().name().namespace);
                original.recast(Payload::new(version.unwrap_or_default(), text))
            }
        };
        let mut message = message.map_err(|failure| unfit(failure.reason))?;
        message.context.secrets = Some(secrets.into());
        Ok(self.0.encode(&message))
    }

    /// Stops or resumes delivery for the selection's service and destination, or for all. It outlasts a restart.
    pub async fn set_paused(&self, selection: &Selection, paused: bool) -> Result<Value, Error> {
        let [service, destination] =
            [&selection.service, &selection.destination].map(|name| name.clone().unwrap_or_default());
        // A pause can outlast the names that it was made with.
        if paused || !self.0.store().pauses().await?.contains(&(service.clone(), destination.clone())) {
            self.check_names(selection, &self.queues().await?)?;
        }
        if !paused {
            self.0.end_former_pauses(&(service.clone(), destination.clone())).await?;
        }
        self.0.store().set_paused(service, destination, paused).await?;
        upkeep::wake_workers(self.0).await?;
        Ok(json!({ "pauses": self.pauses().await? }))
    }

    /// Gives up on the sequence number that the selection's key is waiting for.
    pub async fn skip_gap(&self, selection: &Selection) -> Result<Value, Error> {
        let key =
            selection.key.clone().ok_or_else(|| Error::Invalid("name the key whose gap is to be skipped".into()))?;
        let skipped = self.0.store().skip_gap(selection.service.clone(), key).await?;
        upkeep::wake_workers(self.0).await?;
        Ok(json!({ "skipped": skipped }))
    }
}

/// A stored message has the action, the destination and the settings of its operation and its SOAP version.
fn check_same_call(original: &Envelope, corrected: &Document) -> Result<(), String> {
    const ADVICE: &str = "a correction must keep that, so drop this message and send a new one";
    let (root, own) = (corrected.element(), original.version());
    if Version::of_namespace(root.name().namespace).is_some_and(|version| version != own) {
        return Err(format!("it changes the SOAP version; {ADVICE}"));
    }
    // What is no envelope at all is refused when it is read.
    let Some(body) = root.child(own.namespace(), "Body") else { return Ok(()) };
    let [old, new] = [original.body(), body]
        .map(|body| body.elements().next().map_or("an empty Body".to_owned(), |first| first.name().to_string()));
    if old == new { Ok(()) } else { Err(format!("it changes the operation from {old:.300} to {new:.300}; {ADVICE}")) }
}

fn ids(entries: Vec<Entry>) -> Vec<i64> {
    entries.into_iter().map(|entry| entry.id).collect()
}

/// An ending that an operator gives a message: this failure, or else a success with no reply.
fn by_operator(failure: Option<Failure>, repeatable: bool) -> Settlement {
    let error = failure.as_ref().map(|failure| (failure.code.as_str().to_owned(), failure.reason.clone()));
    let ending = Some(encode_outcome(&failure.map_or(Ok(Outcome::Dropped), Err)));
    Settlement { then: Then::End(State::Dropped), error, ending, reached: false, repeatable }
}
