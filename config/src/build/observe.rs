//! Masks, histories and tracing.

use wsmb_observe::{Exporter, Settings};
use wsmb_pipeline::Reach;
use wsmb_pipeline::mask::Masks;

use super::Builder;

impl Builder<'_> {
    /// It follows the services, since it needs the names of their queues and topics.
    pub(super) fn observe(&mut self) {
        let (options, mut masks) = (self.options, Vec::new());
        for source in options.mask.iter() {
            let mask = self.optional(Some(source));
            if mask.as_ref().is_some_and(|mask| !mask.selects_nodes()) {
                let problem = source.place.problem("a mask must select elements or attributes, as //o:card does");
                self.findings.errors.insert(problem);
            }
            masks.extend(mask);
        }
        let exporter = options.tracing.as_ref().and_then(|tracing| self.note(Exporter::new(tracing, &tracing.place)));
        let histories = options.services.0.iter().filter_map(|(name, own)| Some((name, own.history.as_ref()?.0)));
        let settings = Settings {
            names: options.services.names().map(str::to_owned).chain(self.held.keys().cloned()).collect(),
            prefixes: self.prefixes.clone(),
            histories: histories.map(|(name, history)| (name.as_str().into(), history.into())).collect(),
        };
        if !settings.histories.is_empty() {
            self.layer.keeper();
        }
        let observatory = self.observatory.clone();
        self.background.push(observatory.clone());
        self.keeper.at_swap(move || observatory.adopt(settings, Masks(masks), exporter));
    }

    /// For the service that has just been built. In doubt it is the further reach, which costs time and hides nothing.
    pub(super) fn reach(&self, is_reliable: bool) -> Reach {
        // Only a destination outside the bus has an address.
        let hands_on = self.notes.endpoints.iter().any(|endpoint| endpoint.address.is_none());
        let may_be_stored = hands_on && !(self.options.mask.is_empty() && self.held.is_empty());
        if is_reliable || self.notes.consumes || self.notes.leads_to_queue || may_be_stored {
            Reach::Store
        } else if hands_on {
            Reach::Services
        } else {
            Reach::Outside
        }
    }
}
