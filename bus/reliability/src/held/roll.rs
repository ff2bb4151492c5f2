//! Subscribers in their order, and found without a search.

use std::collections::HashMap;
use std::sync::Arc;

use super::Subscriber;

#[derive(Clone, Default)]
pub(super) struct Roll {
    all: Vec<Arc<Subscriber>>,
    by_destination: HashMap<Arc<str>, usize>,
    /// By a digest, so that the time of a look-up tells nothing about a token.
    by_name: HashMap<blake3::Hash, usize>,
}

impl Roll {
    pub fn add(&mut self, subscriber: Arc<Subscriber>) {
        let name = subscriber.lease.as_ref().map_or(&*subscriber.queue.destination, |lease| &lease.token);
        self.by_name.insert(blake3::hash(name.as_bytes()), self.all.len());
        self.by_destination.insert(subscriber.queue.destination.clone(), self.all.len());
        self.all.push(subscriber);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Subscriber>> {
        self.all.iter()
    }

    /// `destination` is that of its stored queue.
    pub fn at(&self, destination: &str) -> Option<&Arc<Subscriber>> {
        self.by_destination.get(destination).map(|position| &self.all[*position])
    }

    /// `name` is its name in the configuration, or the token of its lease.
    pub fn named(&self, name: &str) -> Option<&Arc<Subscriber>> {
        self.by_name.get(&blake3::hash(name.as_bytes())).map(|position| &self.all[*position])
    }
}
