//! Masks, histories and tracing.

use wsmb_observe::{Exporter, Settings};
use wsmb_pipeline::Reach;
use wsmb_pipeline::mask::Masks;

use super::Builder;

/// The first step of a path that looks for anything but the Envelope at the top of a message.
fn misses_envelope(xpath: &str) -> Option<String> {
    let (mut depth, mut quote) = (0, None);
    let is_outside_predicates = |c: &char| {
        match (*c, quote) {
            (c, Some(open)) => quote = Some(open).filter(|_| c != open),
            ('"' | '\'', None) => quote = Some(*c),
            ('[', None) => depth += 1,
            (']', None) => depth -= 1,
            _ => {}
        }
        depth == 0 && quote.is_none() && *c != ']' && !c.is_whitespace()
    };
    let paths: String = xpath.chars().filter(is_outside_predicates).collect();
    paths.split('|').find_map(|path| {
        let path = path.trim_start_matches('(');
        let step = path.strip_prefix("./").or(path.strip_prefix('/')).unwrap_or(path).split(['/', ')']).next()?;
        let is_name = !step.is_empty() && !step.starts_with('.') && !step.contains(['(', '*']) && !step.contains("::");
        (is_name && step.rsplit(':').next() != Some("Envelope")).then(|| step.to_owned())
    })
}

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
            if let Some(path) = mask.as_ref().and_then(|mask| misses_envelope(mask.source())) {
                let problem = format!("this mask can never match, since it starts above the Envelope; write //{path}");
                self.findings.errors.insert(source.place.problem(problem));
            }
            masks.extend(mask);
        }
        let exporter = options.tracing.as_ref().and_then(|tracing| self.note(Exporter::new(tracing, &tracing.place)));
        let histories = options.services.0.iter().filter_map(|(name, own)| Some((name, own.history.as_ref()?.0)));
        let services = self.services.values().flatten().map(|built| &built.service);
        let operations = services
            .filter(|service| service.admission.contract.is_some())
            .map(|service| (service.name.to_string(), service.operations.names().map(str::to_owned).collect()));
        let procedures = options.procedures.names().map(|name| format!("procedure:{name}"));
        let settings = Settings {
            operations: operations.collect(),
            names: options
                .services
                .names()
                .map(str::to_owned)
                .chain(self.held.keys().cloned())
                .chain(procedures)
                .collect(),
            prefixes: self.prefixes.clone(),
            histories: histories.map(|(name, history)| (name.as_str().into(), history.into())).collect(),
        };
        if !settings.histories.is_empty() {
            self.layer.lender();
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
