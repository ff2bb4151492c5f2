//! A contract's operations and types as JSON. Each is worked out when it is first needed.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use wsmb_soap::Version;
use wsmb_soap::wsdl::schema::{Model, TypeId};
use wsmb_soap::wsdl::{Contract, Operation, Shape};
use wsmb_xml::{QName, XML_NAMESPACE};

use crate::check::Checker;
use crate::layout::{DECLARED, Field, Layout};

pub struct Mapping {
    pub contract: Arc<Contract>,
    forms: Vec<Slot>,
    by_name: HashMap<String, usize>,
    tables: OnceLock<Tables>,
}

#[derive(Default)]
struct Slot {
    /// An index into the contract's operations.
    operation: usize,
    roots: [OnceLock<Root>; 2],
    checker: OnceLock<Result<Checker, String>>,
}

struct Tables {
    layouts: Vec<OnceLock<Box<Layout>>>,
    /// Sorted. The prefix of each is `n` and its position, so equal JSON always gives equal XML.
    namespaces: Vec<String>,
    /// The types that are alone with their local name.
    types: HashMap<String, Option<TypeId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Request,
    Reply,
}

/// One operation in JSON.
#[derive(Clone, Copy)]
pub struct Form<'m> {
    pub(crate) mapping: &'m Mapping,
    slot: &'m Slot,
}

/// What an envelope holds.
pub(crate) struct Root {
    /// That of the rpc style.
    pub wrapper: Option<Field>,
    pub parts: Layout,
    pub headers: Layout,
    /// The only part is an object, and stands for the whole message.
    is_unwrapped: bool,
}

impl Root {
    pub fn sole_part(&self) -> Option<&Field> {
        self.parts.fields.get(DECLARED).filter(|_| self.is_unwrapped)
    }

    pub fn has_headers(&self) -> bool {
        self.headers.fields.len() > DECLARED
    }
}

impl Mapping {
    /// Of an operation that several ports have, it takes that of a port on HTTP, and SOAP 1.1 before 1.2.
    pub fn new(contract: Arc<Contract>) -> Self {
        let (all, mut forms, mut by_name) = (contract.operations(), Vec::<Slot>::new(), HashMap::new());
        let rank = |own: &Operation| {
            let port = &contract.ports()[own.port];
            (port.has_other_transport(), port.address.is_none(), own.version != Version::V11)
        };
        for (operation, own) in all.iter().enumerate().filter(|(_, own)| Self::obstacle(own).is_none()) {
            let position = *by_name.entry(own.name.clone()).or_insert(forms.len());
            match forms.get_mut(position) {
                Some(slot) if rank(own) < rank(&all[slot.operation]) => slot.operation = operation,
                Some(_) => {}
                None => forms.push(Slot { operation, ..Slot::default() }),
            }
        }
        Self { contract, forms, by_name, tables: OnceLock::new() }
    }

    fn obstacle(operation: &Operation) -> Option<&'static str> {
        if operation.encoded {
            return Some("is rpc/encoded, and SOAP encoding lets a message differ from its schema");
        }
        let is_incomplete = operation.input.incomplete || operation.output.as_ref().is_some_and(|own| own.incomplete);
        is_incomplete.then_some("has a message that the contract does not define")
    }

    /// Says which operations have no JSON form, if any.
    pub fn omission(&self) -> Option<String> {
        let others = self.contract.operations().iter().filter(|own| self.form(&own.name).is_none());
        let mut others = Vec::from_iter(others.filter_map(|own| Some((&own.name, Self::obstacle(own)?))));
        others.sort_unstable();
        others.dedup_by_key(|(name, _)| *name);
        let more = if others.len() > 1 { format!(" (as do {} more)", others.len() - 1) } else { String::new() };
        others.first().map(|(name, why)| format!("the operation {name} lacks a JSON form{more}: it {why}"))
    }

    pub fn forms(&self) -> impl Iterator<Item = Form<'_>> {
        self.forms.iter().map(|slot| Form { mapping: self, slot })
    }

    pub fn form(&self, operation: &str) -> Option<Form<'_>> {
        self.by_name.get(operation).map(|position| Form { mapping: self, slot: &self.forms[*position] })
    }

    pub(crate) fn model(&self) -> &Model {
        self.contract.schemas()
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| {
            let (model, mut types) = (self.model(), HashMap::new());
            let shapes = self.contract.operations().iter().flat_map(|own| own.output.iter().chain([&own.input]));
            let parts = shapes.flat_map(|shape| {
                shape.parts.iter().map(|part| &part.element).chain(&shape.body).chain(&shape.headers)
            });
            let names = model.elements.iter().map(|element| &element.name).chain(parts);
            let namespaces = std::collections::BTreeSet::from_iter(names.map(|name| name.namespace.as_str()));
            for (name, id) in &model.global_types {
                types.entry(name.local.clone()).and_modify(|shared| *shared = None).or_insert(Some(*id));
            }
            Tables {
                layouts: model.types.iter().map(|_| OnceLock::new()).collect(),
                namespaces: namespaces.into_iter().map(str::to_owned).collect(),
                types,
            }
        })
    }

    pub(crate) fn layout(&self, id: TypeId) -> &Layout {
        self.tables().layouts[id.0].get_or_init(|| Layout::of_type(self, id).into())
    }

    pub(crate) fn namespaces(&self) -> &[String] {
        &self.tables().namespaces
    }

    pub(crate) fn tag(&self, name: &QName) -> (String, Option<usize>) {
        match (name.namespace.as_str(), self.namespaces().binary_search(&name.namespace)) {
            (XML_NAMESPACE, _) => (format!("xml:{}", name.local), None),
            ("", _) | (_, Err(_)) => (name.local.clone(), None),
            (_, Ok(number)) => (format!("n{number}:{}", name.local), Some(number)),
        }
    }

    /// What `$type` calls a type: its local name, unless another has that too.
    pub(crate) fn type_name(&self, id: TypeId) -> String {
        let Some(name) = &self.model()[id].name else { return String::new() };
        match self.tables().types.get(&name.local) {
            Some(Some(_)) => name.local.clone(),
            _ => format!("{{{}}}{}", name.namespace, name.local),
        }
    }

    pub(crate) fn type_called(&self, written: &str) -> Option<TypeId> {
        match written.strip_prefix('{').and_then(|rest| rest.split_once('}')) {
            Some((namespace, local)) => self.model().named_type(wsmb_xml::Name::new(namespace, local)),
            None => *self.tables().types.get(written)?,
        }
    }

    /// The types that can stand in for one, without itself.
    pub(crate) fn descendants(&self, id: TypeId) -> Vec<TypeId> {
        let (model, mut all, mut next) = (self.model(), vec![id], 0);
        while let Some(own) = all.get(next) {
            let more = Vec::from_iter(model[*own].derived.iter().copied().filter(|derived| *derived != id));
            all.extend(more);
            next += 1;
        }
        all.retain(|own| *own != id && !model[*own].is_abstract);
        all
    }
}

impl<'m> Form<'m> {
    pub fn operation(self) -> &'m Operation {
        &self.mapping.contract.operations()[self.slot.operation]
    }

    /// A one-way operation's reply is empty.
    pub(crate) fn root(self, side: Side) -> &'m Root {
        self.slot.roots[side as usize].get_or_init(|| {
            let (mapping, operation, nothing) = (self.mapping, self.operation(), Shape::default());
            let shape = if side == Side::Request { Some(&operation.input) } else { operation.output.as_ref() };
            let shape = shape.unwrap_or(&nothing);
            let wrapper = shape.body.first().filter(|_| shape.wrapped);
            let parts = Layout::of_parts(mapping, &shape.parts, 1);
            let is_unwrapped = shape.parts.len() == 1
                && wrapper.is_none()
                && !mapping.layout(parts.fields[DECLARED].of_type).is_bare();
            Root {
                wrapper: wrapper.map(|name| Field::new(mapping, name.clone(), Model::ANY_TYPE)),
                headers: Layout::of_parts(mapping, &shape.header_parts, 0),
                parts,
                is_unwrapped,
            }
        })
    }

    /// The keys at the top of a request.
    pub(crate) fn top(self) -> &'m Layout {
        let root = self.root(Side::Request);
        root.sole_part().map_or(&root.parts, |part| self.mapping.layout(part.of_type))
    }

    /// Whether the slow work of the first request is done.
    pub fn is_ready(self) -> bool {
        self.slot.checker.get().is_some()
    }

    pub(crate) fn checker(self) -> Result<&'m Checker, &'m String> {
        self.slot.checker.get_or_init(|| Checker::of_request(self)).as_ref()
    }
}
