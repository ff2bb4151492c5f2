//! Which placed services this node runs, and which no node does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use wsmb_pipeline::lock;
use wsmb_store::{Node, Profile, QueueName};

use super::debts::Debts;
use crate::Layer;

#[derive(Default)]
pub(crate) struct Host {
    /// `None` for a node that has its store to itself, and so runs every service.
    labels: Mutex<Option<Vec<String>>>,
    /// The services that the log has said to wait for a node.
    stranded: Mutex<BTreeSet<Arc<str>>>,
    pub(super) debts: Mutex<Debts>,
}

impl Layer {
    /// From now on, this node runs a placed service only if it has its label.
    pub fn confine_to(&self, labels: &[String]) {
        *lock(&self.host.labels) = Some(labels.to_vec());
    }

    /// Tells the other nodes, and the console, about this one.
    pub fn introduce(&self, profile: Profile) {
        if self.has_store() {
            self.store().introduce(profile);
        }
    }

    /// The label that a service is placed by.
    pub fn place_of(&self, service: &str) -> Option<Arc<str>> {
        self.directory().place_of(service).cloned()
    }

    pub fn has_label(&self, label: &str) -> bool {
        lock(&self.host.labels).as_ref().is_none_or(|own| own.iter().any(|own| own == label))
    }

    /// Whether this node runs a service's steps and deliveries.
    pub fn runs(&self, service: &str) -> bool {
        self.place_of(service).is_none_or(|label| self.has_label(&label))
    }

    /// How many living nodes run a service.
    pub(crate) fn nodes_running(&self, service: &str) -> usize {
        let Some(label) = self.place_of(service) else { return self.living_nodes() };
        let has_it =
            |node: &&Node| !node.is_own && !node.is_silent && node.profile.labels.iter().any(|own| **own == *label);
        self.store().peers().iter().filter(has_it).count() + usize::from(self.has_label(&label))
    }

    pub(crate) fn lacks_node(&self, service: &str) -> bool {
        !self.runs(service) && self.nodes_running(service) == 0
    }

    /// Says once when the messages of a service begin to wait for a node, and once when it has one.
    pub(crate) fn note_stranded<'q>(&self, waiting: impl Iterator<Item = &'q QueueName>) {
        let mut stranded = lock(&self.host.stranded);
        for service in stranded.extract_if(.., |service| !self.lacks_node(service)) {
            tracing::info!(service = &*service, "a node runs the service again");
        }
        for QueueName { service, .. } in waiting {
            if self.lacks_node(service) && stranded.insert(service.clone()) {
                let (label, service) = (self.place_of(service), &**service);
                tracing::warn!(
                    service,
                    label = label.as_deref(),
                    "stored messages wait, since no node has their label"
                );
            }
        }
    }
}
