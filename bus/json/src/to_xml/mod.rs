//! From JSON to XML, in one pass that builds no tree.

mod order;
mod values;

use jsonschema::json::{Array, JsonText, Node, Object};
use wsmb_pipeline::Lease;
use wsmb_soap::Version;
use wsmb_soap::wsdl::XSI;
use wsmb_soap::wsdl::schema::TypeId;
use wsmb_xml::escape_attribute;

use crate::input::{Json, Mistake, Room};
use crate::layout::{ANY, DECLARED, Field, Layout, TEXT};
use crate::mapping::{Mapping, Root, Side};
use crate::scalar::Scalar;

pub use order::usual_order;

type Items<'t> = <<Json<'t> as Node<'t, JsonText>>::Array as Array<'t, JsonText>>::ElementsIter;
type Written = Result<(), Mistake>;

pub struct Writer<'w> {
    mapping: &'w Mapping,
    /// A back end may add keys that old callers cannot be given, and write `null` for what is absent.
    is_lenient: bool,
    room: Room<'w>,
    limits: wsmb_xml::Limits,
    out: String,
    /// Which of the mapping's namespaces need declaring.
    used: Vec<bool>,
    /// The prefixes declared in the latest start tag.
    prefixes: usize,
}

/// The members of an object, by what they are for.
#[derive(Default)]
struct Members<'t> {
    values: Vec<Values<'t>>,
    counts: Vec<usize>,
    attributes: Vec<(String, Json<'t>)>,
    value: Option<Json<'t>>,
    order: Option<Json<'t>>,
    is_nil: bool,
}

enum Values<'t> {
    One(Option<Json<'t>>),
    /// With the number of those already taken.
    Many(Items<'t>, usize),
}

fn member<'t>(object: Json<'t>, key: &str) -> Option<Json<'t>> {
    object.as_object()?.members().find(|(own, _)| own == key).map(|(_, value)| value)
}

impl<'w> Writer<'w> {
    pub fn new(mapping: &'w Mapping, side: Side, lease: &'w Lease, capacity: usize) -> Self {
        Self {
            mapping,
            is_lenient: side == Side::Reply,
            room: Room::new(lease),
            limits: lease.bounds().for_reading().xml,
            out: String::with_capacity(capacity),
            used: vec![false; mapping.namespaces().len()],
            prefixes: 0,
        }
    }

    pub fn envelope(mut self, root: &Root, version: Version, json: Json<'_>) -> Result<String, Mistake> {
        self.push(&[
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?><soap:Envelope xmlns:soap=\"",
            version.namespace(),
            "\"",
        ]);
        let declarations = self.out.len();
        self.out.push('>');
        if let Some(headers) = member(json, "$headers") {
            self.out += "<soap:Header>";
            self.parts(&root.headers, headers, false).map_err(|mistake| mistake.under("$headers"))?;
            self.out += "</soap:Header>";
        }
        self.out += "<soap:Body>";
        match (root.sole_part(), &root.wrapper) {
            (Some(part), _) => self.element(part, json, true)?,
            (None, None) => self.parts(&root.parts, json, true)?,
            (None, Some(wrapper)) => {
                self.open(wrapper);
                self.out.push('>');
                self.parts(&root.parts, json, true)?;
                self.push(&["</", &wrapper.tag.0, ">"]);
            }
        }
        self.out += "</soap:Body></soap:Envelope>";
        self.declared_at(declarations)
    }

    /// One element that can stand anywhere without a default namespace.
    pub fn fragment(mut self, field: &Field, json: Json<'_>) -> Result<String, Mistake> {
        self.element(field, json, false)?;
        self.declared_at(1 + field.tag.0.len())
    }

    fn declared_at(mut self, at: usize) -> Result<String, Mistake> {
        let used = self.mapping.namespaces().iter().enumerate().filter(|(number, _)| self.used[*number]);
        let declarations =
            used.map(|(number, namespace)| format!(" xmlns:n{number}=\"{}\"", escape_attribute(namespace)));
        self.out.insert_str(at, &String::from_iter(declarations));
        self.room.fit(self.out.len())?;
        Ok(self.out)
    }

    fn push(&mut self, pieces: &[&str]) {
        pieces.iter().for_each(|piece| self.out += piece);
    }

    fn open(&mut self, field: &Field) {
        let (tag, namespace) = &field.tag;
        namespace.inspect(|number| self.used[*number] = true);
        self.prefixes = 0;
        self.push(&["<", tag]);
    }

    fn parts(&mut self, layout: &Layout, json: Json<'_>, is_top: bool) -> Written {
        let members = self.members(layout, json, is_top)?;
        self.children(layout, members)
    }

    fn element(&mut self, field: &Field, json: Json<'_>, is_top: bool) -> Written {
        self.room.fit(self.out.len())?;
        self.open(field);
        let declared = self.mapping.layout(field.of_type);
        match &declared.value {
            _ if json.is_null() => self.object(field, declared, Members { is_nil: true, ..Members::default() })?,
            _ if json.as_object().is_some() => {
                let may_differ = declared.is_open || !self.mapping.model()[field.of_type].derived.is_empty();
                let layout = match Some(json).filter(|_| may_differ).and_then(|json| member(json, "$type")) {
                    Some(name) => self.substitute(field.of_type, name).map_err(|mistake| mistake.under("$type"))?,
                    None => declared,
                };
                self.object(field, layout, self.members(layout, json, is_top)?)?
            }
            Some(scalar) if declared.is_bare() => self.content(field.fixed.as_ref().unwrap_or(scalar), json)?,
            _ if declared.is_open => self.content(&Scalar::string(), json)?,
            _ => return Err(Mistake::new("type", "must be an object")),
        }
        self.push(&["</", &field.tag.0, ">"]);
        Ok(())
    }

    /// Writes `xsi:type`.
    fn substitute(&mut self, declared: TypeId, name: Json<'_>) -> Result<&'w Layout, Mistake> {
        let mapping = self.mapping;
        let fits = |id: &TypeId| {
            *id == declared || mapping.layout(declared).is_open || mapping.descendants(declared).contains(id)
        };
        let id = name.as_string().and_then(|name| mapping.type_called(&name)).filter(fits);
        let id = id.ok_or_else(|| Mistake::new("$type", "names no type that can stand here"))?;
        if let Some(name) = mapping.model()[id].name.as_ref().filter(|_| id != declared) {
            let (attribute, value) = (self.qualified(XSI, "type")?, self.qualified(&name.namespace, &name.local)?);
            self.push(&[" ", &attribute, "=\"", &value, "\""]);
        }
        Ok(mapping.layout(id))
    }

    /// From the attributes to the end of the content.
    fn object(&mut self, field: &Field, layout: &Layout, mut members: Members<'_>) -> Written {
        if members.is_nil && !field.is_nillable {
            return Err(Mistake::new("type", "cannot be null"));
        }
        if layout.is_abstract && !members.is_nil {
            return Err(Mistake::new("required", "needs a \"$type\""));
        }
        self.attributes(layout, &mut members.attributes)?;
        match (&layout.value, members.value) {
            _ if members.is_nil => {
                if members.value.is_some() || members.counts.iter().any(|count| *count > 0) {
                    return Err(Mistake::new("$nil", "is nil, so it can have no content"));
                }
                self.push(&[" xmlns:xsi=\"", XSI, "\" xsi:nil=\"true\">"]);
                Ok(())
            }
            (Some(scalar), Some(value)) => {
                self.content(field.fixed.as_ref().unwrap_or(scalar), value).map_err(|mistake| mistake.under("$value"))
            }
            (Some(_), None) => Err(Mistake::new("required", "needs a \"$value\"")),
            (None, _) => {
                self.out.push('>');
                self.children(layout, members)
            }
        }
    }

    fn members<'t>(&self, layout: &Layout, json: Json<'t>, is_top: bool) -> Result<Members<'t>, Mistake> {
        let object = json.as_object().ok_or_else(|| Mistake::new("type", "must be an object"))?;
        let values = layout.fields.iter().map(|_| Values::One(None)).collect();
        let mut members = Members { values, counts: vec![0; layout.fields.len()], ..Members::default() };
        let (mut hint, mut ignored) = (DECLARED, 0);
        for (key, value) in object.members() {
            let Some(field) = layout.keyed(&key, hint) else {
                match &*key {
                    "$type" => {}
                    "$headers" if is_top => {}
                    "$nil" => members.is_nil = value.as_boolean() == Some(true),
                    "$order" => members.order = Some(value),
                    "$value" if layout.value.is_some() => members.value = Some(value),
                    _ if self.is_lenient && value.is_null() => {}
                    "$attachments" if value.as_object().is_some_and(|all| all.len() > 0) => {
                        return Err(Mistake::new("$attachments", "cannot become SOAP").under(key));
                    }
                    _ if key.starts_with('@') => members.attributes.push((key.into_owned(), value)),
                    _ if self.is_lenient && !layout.is_open => ignored += 1,
                    _ => return Err(Mistake::new("additionalProperties", "has no place in the contract").under(key)),
                }
                continue;
            };
            hint = field + 1;
            let is_array = layout.is_array(field);
            (members.counts[field], members.values[field]) = match value.as_array() {
                _ if self.is_lenient && value.is_null() && (is_array || !layout.fields[field].is_nillable) => continue,
                _ if !is_array => (1, Values::One(Some(value))),
                Some(items) => (items.len(), Values::Many(items.elements(), 0)),
                None => return Err(Mistake::new("type", "must be an array").under(key)),
            };
        }
        // Such as an error that comes with status 200. An empty reply in its place would read as success.
        if is_top && ignored > 0 && ignored == object.len() && layout.fields.len() > DECLARED {
            return Err(Mistake::new("additionalProperties", "has none of the contract's keys"));
        }
        Ok(members)
    }

    fn children(&mut self, layout: &Layout, Members { mut values, counts, order, .. }: Members<'_>) -> Written {
        let fits = |(field, count): (&Field, &usize)| (field.min as usize..=field.max as usize).contains(count);
        if layout.is_flat && order.is_none() && layout.fields.iter().zip(&counts).all(fits) {
            for (index, count) in counts.into_iter().enumerate() {
                (0..count).try_for_each(|_| self.child(layout, index, &mut values[index]))?;
            }
            return Ok(());
        }
        order::order(layout, counts, order)?
            .into_iter()
            .try_for_each(|index| self.child(layout, index, &mut values[index]))
    }

    /// Writes the next value of a field.
    fn child(&mut self, layout: &Layout, index: usize, values: &mut Values<'_>) -> Written {
        let field = &layout.fields[index];
        let (value, position) = match values {
            Values::One(value) => (value.take(), None),
            Values::Many(items, taken) => (items.next(), Some(std::mem::replace(taken, *taken + 1))),
        };
        let value = value.expect("the order has each field as often as it has values");
        let written = match index {
            ANY => self.markup(layout, value),
            TEXT => self.between(value),
            _ => self.element(field, value, false),
        };
        written.map_err(|mistake| position.into_iter().fold(mistake, Mistake::under).under(&field.key))
    }
}
