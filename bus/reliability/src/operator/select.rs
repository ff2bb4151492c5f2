//! Which messages an operator means.

use std::collections::HashMap;

use serde::Deserialize;
use wsmb_pipeline::now;
use wsmb_pipeline::options::{Span, nearest};
use wsmb_store::{Filter, Page, QueueName, State};

use super::{Error, Operator};

const PAGE: usize = 1000;

/// The query of an API call. All that is given must hold.
#[derive(Debug, Default, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// A `$id`, which takes in the parts of a batch, or a reference such as `@17`.
    pub id: Option<String>,
    pub service: Option<String>,
    pub operation: Option<String>,
    pub destination: Option<String>,
    /// Names, with commas between them.
    pub state: Option<String>,
    pub error: Option<String>,
    /// A part of the reason of the fault that it last met.
    pub reason: Option<String>,
    /// A reason as the summary gives it, for just the faults that the summary counts with it.
    pub like: Option<String>,
    pub key: Option<String>,
    pub older_than: Option<Span>,
    pub newer_than: Option<Span>,
    /// For paging: as the last answer gave them.
    pub after: Option<i64>,
    pub until: Option<i64>,
    pub limit: Option<usize>,
}

impl Selection {
    pub(super) fn reference(&self) -> Option<i64> {
        self.id.as_ref()?.strip_prefix('@')?.parse().ok()
    }

    /// The states that are asked for by name.
    pub(super) fn states(&self) -> Result<Option<Vec<State>>, Error> {
        let named =
            |name: &str| match State::ALL.into_iter().filter(|state| state.name() == name.trim()).collect::<Vec<_>>() {
                states if states.is_empty() => Err(Error::Invalid(format!(
                    "unknown state `{name}`; {}",
                    nearest(name, State::ALL[4..].iter().map(|state| state.name()))
                ))),
                states => Ok(states),
            };
        self.state
            .as_ref()
            .map(|names| Ok(names.split(',').map(named).collect::<Result<Vec<_>, Error>>()?.concat()))
            .transpose()
    }
}

pub(super) struct Found {
    pub page: Page,
    /// Each queue, with its destination as operators know it.
    pub queues: HashMap<i64, (QueueName, String)>,
}

impl Operator<'_> {
    pub(super) async fn queues(&self) -> Result<HashMap<i64, (QueueName, String)>, Error> {
        let queues = self.0.store().queues().await?.into_iter();
        Ok(queues.map(|(id, name)| (id, (name.clone(), self.0.directory().label(&name)))).collect())
    }

    /// Refuses a service or a destination that neither the configuration nor the store has, since a slip in a
    /// name would otherwise read as "nothing is stuck".
    pub(super) fn check_names(
        &self,
        selection: &Selection,
        queues: &HashMap<i64, (QueueName, String)>,
    ) -> Result<(), Error> {
        let directory = self.0.directory();
        let listings = || directory.listings();
        let services = listings()
            .map(|listing| &*listing.service.name)
            .chain(directory.performers.keys().map(|name| &**name))
            .chain(directory.holders().map(|holder| &*holder.name))
            .chain(queues.values().map(|(name, _)| &*name.service));
        let destinations = listings()
            .flat_map(|listing| &listing.endpoints)
            .chain(directory.performers.values().flatten())
            .map(|endpoint| &*endpoint.name)
            .chain(queues.values().map(|(_, label)| &**label));
        let known: [(_, _, std::collections::BTreeSet<&str>); 2] = [
            ("service", &selection.service, services.collect()),
            ("destination", &selection.destination, destinations.collect()),
        ];
        match known.into_iter().find_map(|(kind, name, known)| {
            Some((kind, name.as_ref().filter(|name| !known.contains(name.as_str()))?, known))
        }) {
            Some((kind, name, known)) => {
                Err(Error::Invalid(format!("unknown {kind} `{name}`; {}", nearest(name, known))))
            }
            None => Ok(()),
        }
    }

    pub(super) async fn find(&self, selection: &Selection, states: Vec<State>) -> Result<Found, Error> {
        let queues = self.queues().await?;
        self.check_names(selection, &queues)?;
        let fits = |wanted: &Option<String>, name: &str| wanted.as_ref().is_none_or(|wanted| wanted == name);
        let chosen = queues.iter().filter(|(_, (name, label))| {
            fits(&selection.service, &name.service) && fits(&selection.destination, label)
        });
        let reference = selection.reference();
        let ago = |age: Span| now() - age.0.as_millis() as i64;
        let filter = Filter {
            states,
            queues: (selection.service.is_some() || selection.destination.is_some())
                .then(|| chosen.map(|(id, _)| *id).collect()),
            id: reference,
            name: selection.id.clone().filter(|_| reference.is_none()),
            operation: selection.operation.clone(),
            error: selection.error.clone(),
            key: selection.key.clone(),
            accepted_before: selection.older_than.map(ago),
            accepted_after: selection.newer_than.map(ago),
        };
        let most = selection.limit.unwrap_or(PAGE).clamp(1, PAGE);
        let (mut after, mut until) = (selection.after.unwrap_or(0), selection.until);
        let mut page = loop {
            // One more is read, so that the last page is known to be the last.
            let mut page = self.0.store().list(filter.clone(), after, until, most + 1).await?;
            if selection.reason.is_some() || selection.like.is_some() {
                page.entries = self.with_reason(page.entries, selection).await?;
            }
            match page.next {
                Some(next) if page.entries.is_empty() => (after, until) = (next, Some(page.until)),
                _ => break page,
            }
        };
        if page.entries.len() > most {
            page.entries.truncate(most);
            page.next = page.entries.last().map(|last| last.id);
        }
        // A queue can come into being between the two reads.
        let is_known = page.entries.iter().all(|entry| queues.contains_key(&entry.queue));
        Ok(Found { page, queues: if is_known { queues } else { self.queues().await? } })
    }
}
