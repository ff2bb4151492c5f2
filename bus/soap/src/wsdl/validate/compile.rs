//! Compiles a set of schemas, working around the faults that need not stop validation.

use std::collections::{HashMap, HashSet};

use wsmb_xml::QName;
use wsmb_xml::xsd::{Problem, Schema};

use super::loosen::{base, hides_ambiguity, loosen};
use super::write::{ROOT, Repair, Repairs, Written};
use crate::wsdl::LoadError;
use crate::wsdl::schema::{Item, Set};

pub struct Compiler<'c, 'd> {
    set: &'c Set<'d>,
    /// Components that must compile. Any other is left out if it does not, as those of rpc/encoded often do not.
    needed: HashSet<Item<'d>>,
    /// Names the contract, for a problem that has no place.
    entry: &'c str,
    repairs: Repairs<'d>,
    loosened: HashMap<Item<'d>, usize>,
    left_out: Vec<LoadError>,
    warnings: Vec<String>,
}

pub struct Compiled {
    pub schema: Schema,
    /// The local names of the global elements, by namespace.
    pub elements: HashMap<String, HashSet<String>>,
    pub warnings: Vec<String>,
}

impl<'c, 'd> Compiler<'c, 'd> {
    /// `roots` and all that they refer to must compile.
    pub fn new(set: &'c Set<'d>, mut roots: Vec<Item<'d>>, entry: &'c str) -> Self {
        let mut needed = HashSet::new();
        while let Some(component) = roots.pop() {
            if needed.insert(component) {
                dependencies(set, component, &mut roots);
            }
        }
        let (repairs, loosened) = (HashMap::new(), HashMap::new());
        Self { set, needed, entry, repairs, loosened, left_out: Vec::new(), warnings: Vec::new() }
    }

    pub fn compile(mut self, part_types: &[&QName]) -> Result<Compiled, LoadError> {
        self.set.components.iter().for_each(|component| self.loosen_hidden(*component));
        // Each round omits a component, mends a facet or loosens a type further, so the rounds are finite.
        let schema = loop {
            let written = Written::new(self.set, &self.repairs, part_types);
            match Schema::compile(ROOT, &written.documents) {
                Ok(schema) => break schema,
                Err(error) => self.repair(&written, &error.problems)?,
            }
        };
        if let Some(first) = self.left_out.first() {
            let count = self.set.components.iter().filter(|own| self.repairs.contains_key(own)).count();
            self.warnings.push(format!("{first} No literal operation needs it (components left out: {count})."));
        }
        let mut elements: HashMap<String, HashSet<String>> = HashMap::new();
        for element in
            self.set.components.iter().filter(|own| own.kind() == "element" && !self.repairs.contains_key(own))
        {
            let name = self.set.name(*element);
            elements.entry(name.namespace.to_owned()).or_default().insert(name.local.to_owned());
        }
        Ok(Compiled { schema, elements, warnings: self.warnings })
    }

    fn repair(&mut self, written: &Written<'d>, problems: &[Problem]) -> Result<(), LoadError> {
        let placed = problems.iter().filter_map(|own| Some((written.item_at(&own.document, own.line)?, own)));
        let mut placed: Vec<_> = placed.collect();
        if placed.is_empty() {
            return Err(LoadError::new(self.entry, &problems[0].message));
        }
        // A type inherits the ambiguity of its base, and is cured with it.
        let ambiguous: HashSet<_> = placed.iter().filter(|(_, own)| own.ambiguous).map(|(item, _)| *item).collect();
        placed.retain(|(item, own)| {
            !own.ambiguous || base(self.set, *item).is_none_or(|base| !ambiguous.contains(&base))
        });
        let mut seen = HashSet::new();
        let mut progressed = false;
        for (item, problem) in placed.into_iter().filter(|(item, _)| seen.insert(*item)) {
            progressed |= (problem.ambiguous && self.loosen(item))
                || self.omit_patterns(item)
                || self.shorten_bound(item)
                || self.leave_out(item, &problem.message)?;
        }
        self.leave_out_dependants();
        if progressed { Ok(()) } else { Err(LoadError::new(self.entry, &problems[0].message)) }
    }

    fn loosen_hidden(&mut self, item: Item<'d>) {
        if item.kind() == "complexType" && hides_ambiguity(self.set, item) {
            self.loosen(item);
        }
        item.children().for_each(|child| self.loosen_hidden(child));
    }

    fn loosen(&mut self, complex: Item<'d>) -> bool {
        let tries = self.loosened.entry(complex).or_default();
        let changed = loosen(self.set, complex, *tries, &mut self.repairs);
        *tries += 1;
        for &own in &changed {
            let holder = own.ancestors_or_self().find(|above| above.get("name").is_some()).unwrap_or(own);
            let what = if holder == own { "the type" } else { "the type of the element" };
            let cause = format!(
                "{what} {} has an ambiguous content model, so the order and number of the elements that compete in \
                 it are not checked",
                self.set.name(holder)
            );
            self.warn(own, cause);
        }
        !changed.is_empty()
    }

    /// Contracts made from Java or .NET code carry patterns in those dialects. The patterns of one restriction are
    /// alternatives, so one cannot go alone.
    fn omit_patterns(&mut self, item: Item<'d>) -> bool {
        let Some(restriction) = item.parent().filter(|_| item.kind() == "pattern") else { return false };
        self.repairs
            .extend(restriction.children().filter(|own| own.kind() == "pattern").map(|own| (own, Repair::Omit)));
        let pattern = item.get("value").unwrap_or("");
        self.warn(
            item,
            format!("the pattern {pattern:?} is not a regular expression of XML Schema, and is not checked"),
        );
        true
    }

    /// Some versions of libxml2 read no decimal of over 24 digits. For all that they do read, a bound that is cut to
    /// that length means the same.
    fn shorten_bound(&mut self, item: Item<'d>) -> bool {
        const DIGITS: usize = 24;
        let value = item.get("value").unwrap_or("");
        let is_number = value.chars().all(|c| c.is_ascii_digit() || matches!(c, '-' | '+' | '.'));
        let excess = value.match_indices(|c: char| c.is_ascii_digit()).nth(DIGITS);
        let Some((cut, _)) = excess.filter(|_| is_number && item.kind().ends_with("clusive")) else { return false };
        let kept = &value[..cut];
        let repair = if kept.contains('.') { Repair::Value(kept.trim_end_matches('.').into()) } else { Repair::Omit };
        self.repairs.insert(item, repair).is_none()
    }

    fn leave_out(&mut self, item: Item<'d>, message: &str) -> Result<bool, LoadError> {
        let error = self.set.error(item, message.replace("{http://www.w3.org/2001/XMLSchema}", "xs:"));
        match item.component().filter(|component| !self.needed.contains(component)) {
            Some(component) => {
                self.left_out.push(error);
                Ok(self.repairs.insert(component, Repair::Omit).is_none())
            }
            None => Err(error),
        }
    }

    fn leave_out_dependants(&mut self) {
        let mut users: HashMap<Item<'d>, Vec<Item<'d>>> = HashMap::new();
        for &component in &self.set.components {
            let mut used = Vec::new();
            dependencies(self.set, component, &mut used);
            used.into_iter().for_each(|used| users.entry(used).or_default().push(component));
        }
        let mut omitted: Vec<_> = self.repairs.keys().copied().collect();
        while let Some(component) = omitted.pop() {
            for user in users.remove(&component).unwrap_or_default() {
                self.repairs.insert(user, Repair::Omit);
                omitted.push(user);
            }
        }
    }

    fn warn(&mut self, item: Item<'d>, cause: String) {
        let warning = self.set.error(item, cause).to_string();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

fn dependencies<'d>(set: &Set<'d>, item: Item<'d>, found: &mut Vec<Item<'d>>) {
    found.extend(set.references(item).into_iter().filter_map(|(space, name)| set.lookup(item, space, name)));
    item.children().for_each(|child| dependencies(set, child, found));
}
