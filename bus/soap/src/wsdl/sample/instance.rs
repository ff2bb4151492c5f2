//! Makes up elements.

use wsmb_xml::{Name, QName};

use super::cost::{Costs, NIL};
use super::tree::{Tree, Value};
use super::value::Values;
use crate::Version;
use crate::wsdl::model::Part;
use crate::wsdl::namespaces::{SOAP_ENCODING, XSI};
use crate::wsdl::schema::{Content, ElementId, Model, Particle, Simple, Term, TypeId, Wildcard};

/// Optional content appears down to this many levels below a part, and fewer if the part then gets too long.
const OPTIONAL_LEVELS: usize = 4;
const COMFORTABLE_ELEMENTS: usize = 120;
/// An optional element that needs more than this inside it is left out.
const MAX_OPTIONAL_COST: u32 = 50;
const MAX_REQUIRED_COST: u32 = 50_000;

pub struct Sampler<'m> {
    model: &'m Model,
    costs: &'m Costs,
    is_encoded: bool,
    values: Values<'m>,
    /// The types of the elements that are open.
    open: Vec<TypeId>,
    /// Optional content appears while fewer than this many are open.
    levels: usize,
    elements: usize,
    /// Which occurrence of a repeated particle this is, so that their values can differ.
    occurrence: usize,
}

impl<'m> Sampler<'m> {
    pub fn new(model: &'m Model, costs: &'m Costs, is_encoded: bool) -> Self {
        let values = Values::default();
        Self { model, costs, is_encoded, values, open: Vec::new(), levels: 0, elements: 0, occurrence: 0 }
    }

    pub fn parts(&mut self, parts: &[Part]) -> Result<Vec<Tree>, String> {
        parts.iter().map(|part| self.part(part)).collect()
    }

    fn part(&mut self, part: &Part) -> Result<Tree, String> {
        let of_type = part.of_type.as_ref().and_then(|name| self.model.named_type(name.as_name()));
        let element = self.model.global_elements.get(&part.element).copied().filter(|_| part.of_type.is_none());
        let cost = element.map(|id| self.costs.element(id).0).or(of_type.map(|id| self.costs.of_type(id).0));
        let too_large = || format!("its schema allows no {} of a reasonable size, or none at all", part.element);
        if cost.is_some_and(|cost| cost > MAX_REQUIRED_COST) {
            return Err(too_large());
        }
        let mut best = Tree::with_children(part.element.clone(), Vec::new());
        for levels in 1..=OPTIONAL_LEVELS {
            (self.levels, self.elements) = (levels, 0);
            let tree = match (element, of_type) {
                (Some(id), _) => self.element(id),
                (None, Some(id)) => self.typed(&part.element, id, None, false),
                (None, None) => break,
            };
            let is_cut_short = self.values.budget.is_spent();
            if levels > 1 && (is_cut_short || self.elements > COMFORTABLE_ELEMENTS) {
                break;
            } else if is_cut_short {
                return Err(too_large());
            }
            best = tree;
        }
        Ok(best)
    }

    fn wants_optional(&self) -> bool {
        self.open.len() <= self.levels && self.elements < 2 * COMFORTABLE_ELEMENTS
    }

    fn element(&mut self, id: ElementId) -> Tree {
        let element = &self.model[self.costs.element(id).1];
        let may_be_nil = element.is_nillable && !self.model[element.of_type].is_abstract;
        let is_nil = may_be_nil && (self.costs.of_type(element.of_type).0 > NIL || self.is_recursion(element.of_type));
        let levels = self.levels;
        // The fewer values there are, the fewer can break a key.
        if element.has_keys {
            self.levels = 0;
        }
        let tree = self.typed(&element.name, element.of_type, element.preset.as_deref(), is_nil);
        self.levels = levels;
        tree
    }

    fn is_recursion(&self, id: TypeId) -> bool {
        self.open.contains(&self.costs.of_type(id).1)
    }

    fn typed(&mut self, name: &QName, declared: TypeId, preset: Option<&str>, is_nil: bool) -> Tree {
        let id = self.costs.of_type(declared).1;
        let of_type = &self.model[id];
        let mut tree = Tree::with_children(name.clone(), Vec::new());
        if let Some(type_name) = of_type.name.clone().filter(|_| id != declared || self.is_encoded) {
            tree.attributes.push((QName::new(XSI, "type"), Value::Name(type_name)));
        }
        self.elements += 1;
        self.values.budget.spend(name.namespace.len() + name.local.len() + preset.map_or(0, str::len));
        self.open.push(id);
        self.attributes(id, &mut tree);
        match &of_type.content {
            _ if is_nil => tree.attributes.push((QName::new(XSI, "nil"), Value::Text("true".into()))),
            Content::Anything => tree.text = preset.map(|text| Value::Text(text.into())),
            Content::Text(simple) => tree.text = Some(self.value(simple, preset)),
            Content::Elements(particle) => self.particle(particle, &mut tree.children),
            Content::Array(item) => self.array(*item, &mut tree),
        }
        self.open.pop();
        tree
    }

    fn attributes(&mut self, id: TypeId, tree: &mut Tree) {
        for attribute in &self.model[id].attributes {
            let namespace = attribute.name.namespace.as_str();
            // Those of SOAP itself change how the message is processed.
            let is_data = !self.is_encoded && namespace != SOAP_ENCODING && Version::of_namespace(namespace).is_none();
            let is_welcome = is_data && self.wants_optional() && self.values.is_possible(&attribute.of_type);
            if attribute.is_required || is_welcome {
                self.values.budget.spend(namespace.len() + attribute.name.local.len());
                let value = self.value(&attribute.of_type, attribute.preset.as_deref());
                tree.attributes.push((attribute.name.clone(), value));
            }
        }
    }

    fn value(&mut self, simple: &'m Simple, preset: Option<&str>) -> Value {
        let text = preset.map_or_else(|| self.values.make(simple, self.occurrence), str::to_owned);
        self.values.budget.spend(text.len());
        match text.strip_prefix('{').and_then(|name| name.rsplit_once('}')) {
            Some((namespace, local)) if simple.is_built_on("QName") => Value::Name(QName::new(namespace, local)),
            _ => Value::Text(text),
        }
    }

    /// SOAP 1.1 §5.4.2.
    fn array(&mut self, item: TypeId, tree: &mut Tree) {
        if !self.is_recursion(item) && self.costs.of_type(item).0 <= MAX_OPTIONAL_COST {
            tree.children.push(self.typed(&QName::new("", "item"), item, None, false));
        }
        if let Some(name) = &self.model[item].name {
            let sized = QName::new(&name.namespace, format!("{}[{}]", name.local, tree.children.len()));
            tree.attributes.push((QName::new(SOAP_ENCODING, "arrayType"), Value::Name(sized)));
        }
    }

    fn particle(&mut self, particle: &'m Particle, into: &mut Vec<Tree>) {
        let outer = self.occurrence;
        let count = match particle.min {
            0 => u32::from(self.is_worth_showing(particle)),
            // The other occurrences can be empty.
            2.. if self.costs.term(self.model, &particle.term) == 0 => 1,
            min => min,
        };
        for occurrence in 0..count as usize {
            if !self.values.budget.spend(0) {
                break;
            }
            self.occurrence = (outer * count as usize + occurrence) % MAX_REQUIRED_COST as usize;
            match &particle.term {
                Term::Element(id) => into.push(self.element(*id)),
                Term::Any(wildcard) => into.push(self.filler(wildcard)),
                Term::Sequence(members) => members.iter().for_each(|member| self.particle(member, into)),
                Term::Choice(members) => {
                    let shown = members.iter().find(|member| self.is_worth_showing(member));
                    let cheapest = || members.iter().min_by_key(|member| self.costs.particle(self.model, member));
                    shown.or_else(cheapest).into_iter().for_each(|member| self.particle(member, into));
                }
            }
        }
        self.occurrence = outer;
    }

    fn is_worth_showing(&mut self, Particle { min, term, .. }: &'m Particle) -> bool {
        let is_wanted = self.wants_optional() && !matches!(term, Term::Any(_));
        if !is_wanted || self.costs.term(self.model, term).saturating_mul(*min.max(&1)) > MAX_OPTIONAL_COST {
            return false;
        }
        let Term::Element(id) = term else { return true };
        let of_type = self.model[self.costs.element(*id).1].of_type;
        match &self.model[of_type].content {
            Content::Text(simple) => self.values.is_possible(simple),
            _ => !self.is_recursion(of_type),
        }
    }

    fn filler(&mut self, wildcard: &Wildcard) -> Tree {
        if let Some((_, id)) = self.costs.filler(self.model, wildcard).filter(|_| wildcard.is_strict) {
            return self.element(id);
        }
        let usual = ["urn:example", &wildcard.target_namespace, ""].into_iter();
        let mut namespaces = usual.chain(wildcard.namespaces.split_whitespace());
        let namespace = namespaces.find(|namespace| wildcard.admits(Name::new(namespace, "anything")));
        Tree::with_children(QName::new(namespace.unwrap_or(""), "anything"), Vec::new())
    }
}
