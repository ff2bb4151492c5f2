//! The fewest elements that an instance of each thing needs. Always taking the cheapest way ends every recursion.

use crate::wsdl::schema::{Content, ElementId, Model, Particle, Term, TypeId, Wildcard};

/// No finite instance exists.
pub const IMPOSSIBLE: u32 = u32::MAX;
/// `xsi:nil` shows nothing, so it is the last resort.
pub const NIL: u32 = 1_000;

/// For each type and element: the least cost, and which of itself and those that may stand for it has that cost.
pub struct Costs {
    types: Vec<(u32, TypeId)>,
    elements: Vec<(u32, ElementId)>,
}

impl Costs {
    pub fn of(model: &Model) -> Self {
        let mut costs = Self {
            types: (0..model.types.len()).map(|id| (IMPOSSIBLE, TypeId(id))).collect(),
            elements: (0..model.elements.len()).map(|id| (IMPOSSIBLE, ElementId(id))).collect(),
        };
        while costs.improve(model) {}
        costs
    }

    fn improve(&mut self, model: &Model) -> bool {
        let mut improved = false;
        for (id, own) in model.types.iter().enumerate() {
            let itself = match &own.content {
                _ if own.is_abstract => IMPOSSIBLE,
                Content::Elements(particle) => self.particle(model, particle),
                _ => 0,
            };
            let others = own.derived.iter().filter(|_| own.is_abstract).map(|derived| self.types[derived.0]);
            improved |= lower(cheapest((itself, TypeId(id)), others), &mut self.types[id]);
        }
        for (id, own) in model.elements.iter().enumerate() {
            let content = self.types[own.of_type.0].0;
            let itself = match content {
                _ if own.is_abstract => IMPOSSIBLE,
                _ if own.is_nillable && !model[own.of_type].is_abstract => content.min(NIL) + 1,
                _ => content.saturating_add(1),
            };
            let needs_substitute = own.is_abstract || model[own.of_type].is_abstract;
            let others = own.substitutes.iter().filter(|_| needs_substitute).map(|other| self.elements[other.0]);
            improved |= lower(cheapest((itself, ElementId(id)), others), &mut self.elements[id]);
        }
        improved
    }

    pub fn of_type(&self, id: TypeId) -> (u32, TypeId) {
        self.types[id.0]
    }

    pub fn element(&self, id: ElementId) -> (u32, ElementId) {
        self.elements[id.0]
    }

    pub fn particle(&self, model: &Model, particle: &Particle) -> u32 {
        if particle.min == 0 { 0 } else { self.term(model, &particle.term).saturating_mul(particle.min) }
    }

    pub fn term(&self, model: &Model, term: &Term) -> u32 {
        match term {
            Term::Element(id) => self.element(*id).0,
            Term::Any(wildcard) if wildcard.is_strict => self.filler(model, wildcard).map_or(IMPOSSIBLE, |own| own.0),
            Term::Any(_) => 1,
            Term::Sequence(members) => members.iter().map(|own| self.particle(model, own)).fold(0, u32::saturating_add),
            Term::Choice(members) => members.iter().map(|own| self.particle(model, own)).min().unwrap_or(0),
        }
    }

    /// The cheapest declared element that a wildcard admits.
    pub fn filler(&self, model: &Model, wildcard: &Wildcard) -> Option<(u32, ElementId)> {
        let declared = model.global_elements.values().map(|id| self.element(*id));
        declared.filter(|(_, id)| wildcard.admits(model[*id].name.as_name())).min()
    }
}

fn cheapest<Id>(itself: (u32, Id), others: impl Iterator<Item = (u32, Id)>) -> (u32, Id) {
    others.fold(itself, |best, other| if other.0 < best.0 { other } else { best })
}

fn lower<Id>(found: (u32, Id), known: &mut (u32, Id)) -> bool {
    let is_lower = found.0 < known.0;
    if is_lower {
        *known = found;
    }
    is_lower
}
