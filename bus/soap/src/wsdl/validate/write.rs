//! Writes a set of schemas out again for libxml2, which is stricter about imports than the tools that make contracts.
//!
//! Each element gets a line of its own, so that a problem's line tells exactly which element has it, even where the
//! whole original is one line.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use wsmb_xml::{QName, escape_attribute};

use super::loosen::Loose;
use crate::wsdl::namespaces::{XSD, modern, target_namespace};
use crate::wsdl::schema::{Item, Set};

pub const ROOT: &str = "wsmb:/root";
/// The namespace of the elements that stand for message parts given by type.
pub const PARTS: &str = "urn:wsmb:parts";

/// libxml2 counts lines up to 65,535, so a longer schema is written in pieces.
const LINES_PER_PIECE: usize = 30_000;
/// libxml2 refuses a `maxOccurs` from here on.
const UNBOUNDED: u64 = 1 << 30;

/// What is written in place of an element.
pub enum Repair<'d> {
    Omit,
    Loosen(Loose<'d>),
    /// A facet with this value.
    Value(String),
}

pub type Repairs<'d> = HashMap<Item<'d>, Repair<'d>>;

#[derive(Default)]
pub struct Written<'d> {
    pub documents: BTreeMap<String, String>,
    lines: HashMap<String, Vec<Item<'d>>>,
}

impl<'d> Written<'d> {
    /// The root imports one schema per namespace, which includes that namespace's units. It declares an element
    /// `part{n}` for each of `part_types`.
    pub fn new(set: &Set<'d>, repairs: &Repairs<'d>, part_types: &[&QName]) -> Self {
        let mut written = Self::default();
        let in_force: HashSet<_> = set.components.iter().collect();
        let mut includes: BTreeMap<&str, String> = BTreeMap::new();
        for (position, unit) in set.units.iter().enumerate() {
            let schema = Item { node: unit.node, unit: position };
            let mut content =
                schema.children().filter(|item| item.space().is_none() || in_force.contains(item)).peekable();
            for piece in 0.. {
                let mut writer =
                    Writer { set, repairs, text: String::new(), lines: vec![schema], used: BTreeSet::new() };
                while let Some(item) = content.next_if(|_| writer.lines.len() < LINES_PER_PIECE || unit.is_redefined) {
                    writer.element(item);
                }
                let uri = unit_uri(position, piece);
                if !unit.is_redefined {
                    *includes.entry(unit.namespace).or_default() += &format!("<include schemaLocation='{uri}'/>");
                }
                written.documents.insert(uri.clone(), writer.document(schema));
                written.lines.insert(uri, writer.lines);
                if content.peek().is_none() {
                    break;
                }
            }
        }
        let mut root = String::new();
        for (position, (namespace, includes)) in includes.iter().enumerate() {
            let uri = format!("wsmb:/namespace/{position}");
            let _ = write!(root, "<import{} schemaLocation='{uri}'/>", optional("namespace", namespace));
            written.documents.insert(uri, plain_schema(namespace, includes));
        }
        for (position, name) in part_types.iter().enumerate() {
            let (namespace, local) = (escape_attribute(modern(&name.namespace)), escape_attribute(&name.local));
            let _ =
                write!(root, "<x:element xmlns:x='{XSD}' xmlns='{namespace}' name='part{position}' type='{local}'/>");
        }
        written.documents.insert(ROOT.into(), plain_schema(PARTS, &root));
        written
    }

    pub fn item_at(&self, document: &str, line: usize) -> Option<Item<'d>> {
        self.lines.get(document)?.get(line.checked_sub(1)?).copied()
    }
}

fn unit_uri(unit: usize, piece: usize) -> String {
    format!("wsmb:/unit/{unit}/{piece}")
}

fn plain_schema(namespace: &str, content: &str) -> String {
    format!("<schema xmlns='{XSD}'{}>{content}</schema>", optional("targetNamespace", namespace))
}

fn optional(attribute: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!(" {attribute}='{}'", escape_attribute(value)) }
}

/// Writes elements with the prefix `_xs`, and keeps the original's declarations for the names in attributes.
struct Writer<'w, 'd> {
    set: &'w Set<'d>,
    repairs: &'w Repairs<'d>,
    text: String,
    lines: Vec<Item<'d>>,
    /// The namespaces referred to, which are imported whether or not the original does so.
    used: BTreeSet<&'d str>,
}

impl<'d> Writer<'_, 'd> {
    fn document(&self, schema: Item<'d>) -> String {
        let mut text = format!("<_xs:schema xmlns:_xs='{XSD}'{}", declarations(&schema.node.namespaces()));
        for name in ["elementFormDefault", "attributeFormDefault", "blockDefault", "finalDefault"] {
            text += &optional(name, schema.get(name).unwrap_or(""));
        }
        let _ = write!(text, "{}>", optional("targetNamespace", target_namespace(schema.node)));
        let own = self.set.units[schema.unit].namespace;
        for namespace in self.used.iter().filter(|used| ![own, XSD].contains(used)) {
            let _ = write!(text, "<_xs:import{}/>", optional("namespace", namespace));
        }
        text + &self.text + "</_xs:schema>"
    }

    fn line(&mut self, item: Item<'d>, markup: &str) {
        self.lines.push(item);
        self.text.push('\n');
        self.text.push_str(markup);
    }

    fn element(&mut self, item: Item<'d>) {
        match (self.repairs.get(&item), item.kind()) {
            (Some(Repair::Omit), _) | (_, "import") => {}
            (Some(Repair::Loosen(loose)), _) => self.loose(item, loose),
            (Some(Repair::Value(value)), _) => self.copy(item, &optional("value", value)),
            (_, "include" | "redefine") => self.inclusion(item),
            (_, "element") if self.set.is_inline_schema(item) => {
                let occurs = attributes(item, |name| name.ends_with("Occurs"));
                self.line(item, &format!("<_xs:any namespace='{XSD}' processContents='skip'{occurs}/>"));
            }
            (_, "any") if self.set.is_data_set(item) => {
                let rest = attributes(item, |name| name != "processContents");
                self.line(item, &format!("<_xs:any processContents='skip'{rest}/>"));
            }
            (_, "sequence") if item.parent().is_some_and(|complex| self.set.is_attachment(complex)) => {}
            (_, "complexType") if self.set.is_attachment(item) => {
                let own = declarations(&item.node.declarations()) + &attributes(item, |name| name != "mixed");
                self.copy(item, &format!("{own} mixed='true'"));
            }
            _ => self.copy(item, &(declarations(&item.node.declarations()) + &attributes(item, |_| true))),
        }
    }

    fn copy(&mut self, item: Item<'d>, attributes: &str) {
        self.used.extend(self.set.references(item).into_iter().map(|(_, name)| name.namespace));
        self.line(item, &format!("<_xs:{}{attributes}>", item.kind()));
        item.children().for_each(|child| self.element(child));
        let _ = write!(self.text, "</_xs:{}>", item.kind());
    }

    /// The namespace's schema includes every unit, so an include matters only where a redefine looks through it.
    fn inclusion(&mut self, item: Item<'d>) {
        let unit = &self.set.units[item.unit];
        if let Some((_, target)) = unit.inclusions.iter().find(|(node, _)| *node == item.node.id())
            && (item.kind() == "redefine" || (unit.is_redefined && !self.set.units[*target].is_redefined))
        {
            let own = declarations(&item.node.declarations());
            self.copy(item, &format!("{own} schemaLocation='{}'", unit_uri(*target, 0)));
        }
    }

    fn loose(&mut self, item: Item<'d>, loose: &Loose<'d>) {
        self.line(item, &format!("<_xs:choice minOccurs='{}' maxOccurs='unbounded'>", u8::from(!loose.may_be_empty)));
        for &element in &loose.elements {
            // It may come from a group in another document, with other prefixes and defaults.
            let mut bindings = element.node.namespaces();
            if bindings.iter().all(|(prefix, _)| !prefix.is_empty()) {
                bindings.push(("", ""));
            }
            let form = match self.set.name(element).namespace {
                _ if element.get("ref").is_some() => "",
                "" => " form='unqualified'",
                _ => " form='qualified'",
            };
            let rest = attributes(element, |name| name != "form" && !name.ends_with("Occurs"));
            self.copy(element, &format!("{}{form}{rest}", declarations(&bindings)));
        }
        if let Some(namespace) = loose.wildcard {
            let _ = write!(self.text, "<_xs:any namespace='{}' processContents='lax'/>", escape_attribute(namespace));
        }
        self.text += "</_xs:choice>";
    }
}

fn declarations(bindings: &[(&str, &str)]) -> String {
    let mut text = String::new();
    for (prefix, namespace) in bindings.iter().filter(|(prefix, _)| *prefix != "_xs") {
        let colon = if prefix.is_empty() { "" } else { ":" };
        let _ = write!(text, " xmlns{colon}{prefix}='{}'", escape_attribute(modern(namespace)));
    }
    text
}

/// The attributes that bear on validation, of those that `wanted` accepts.
fn attributes(item: Item<'_>, wanted: impl Fn(&str) -> bool) -> String {
    let mut text = String::new();
    for attribute in item.node.attributes().into_iter().filter(|own| own.name.namespace.is_empty()) {
        let value = match attribute.name.local {
            "id" => continue,
            name if !wanted(name) => continue,
            "maxOccurs" if attribute.value.parse::<u64>().is_ok_and(|most| most >= UNBOUNDED) => "unbounded",
            "value" | "fixed" | "default" => attribute.value,
            _ => attribute.value.trim(),
        };
        let _ = write!(text, " {}='{}'", attribute.name.local, escape_attribute(value));
    }
    text
}
