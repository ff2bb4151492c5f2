//! From XML to JSON. What the contract does not foresee is kept under `$any` and `$text`.

use std::borrow::Cow;
use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use wsmb_pipeline::{Code, Failure, Lease};
use wsmb_soap::wsdl::{XOP, XSI};
use wsmb_soap::{Envelope, Version};
use wsmb_xml::{Kind, Node, WHITESPACE};

use crate::input::Room;
use crate::layout::{ANY, DECLARED, Field, Layout, TEXT};
use crate::mapping::{Mapping, Root};
use crate::scalar::{Numbers, Scalar, write_string};
use crate::to_xml::usual_order;

/// Each level is a few calls deep, and `limits.depth` can allow more of them than a thread's stack holds.
const MAX_DEPTH: usize = 256;

type Written = Result<(), Failure>;

pub struct Writer<'w> {
    mapping: &'w Mapping,
    envelope: &'w Envelope,
    numbers: Numbers,
    room: Room<'w>,
    out: Vec<u8>,
    depth: usize,
    /// The Content-IDs of the attachments that have been written in place.
    included: HashSet<String>,
}

impl<'w> Writer<'w> {
    pub fn new(mapping: &'w Mapping, envelope: &'w Envelope, numbers: Numbers, lease: &'w Lease) -> Self {
        let out = Vec::with_capacity(envelope.document().text().len());
        Self { mapping, envelope, numbers, room: Room::new(lease), out, depth: 0, included: HashSet::new() }
    }

    pub fn message(mut self, root: &Root) -> Result<Vec<u8>, Failure> {
        let body = self.envelope.body();
        let only = body.elements().next().filter(|_| body.elements().nth(1).is_none());
        self.out.push(b'{');
        match (root.sole_part(), only) {
            (Some(part), Some(only)) if only.name().local == part.name.local => self.members(part, only)?,
            (_, Some(wrapper)) if root.wrapper.is_some() => self.children(&root.parts, wrapper, false)?,
            _ => self.children(&root.parts, body, false)?,
        }
        let is_declared = |block: Node<'_>| root.headers.field_of(block.name(), ANY) != ANY;
        if let Some(header) = self.envelope.header().filter(|header| header.elements().any(is_declared)) {
            self.key("$headers");
            self.out.push(b'{');
            self.children(&root.headers, header, true)?;
            self.out.push(b'}');
        }
        self.attachments()?;
        self.out.push(b'}');
        self.room.fit(self.out.len())?;
        Ok(self.out)
    }

    pub fn fragment(mut self, field: &Field, element: Node<'_>) -> Result<Vec<u8>, Failure> {
        self.element(field, element)?;
        Ok(self.out)
    }

    fn attachments(&mut self) -> Written {
        let (included, start) = (std::mem::take(&mut self.included), self.out.len());
        for (position, (id, content)) in self.envelope.attachment_contents().enumerate() {
            if id.is_some_and(|id| included.contains(id)) {
                continue;
            }
            if self.out.len() == start {
                self.key("$attachments");
                self.out.push(b'{');
            }
            self.key(id.unwrap_or(&position.to_string()));
            self.room.fit(self.out.len() + content.len() / 3 * 4)?;
            write_string(&BASE64_STANDARD.encode(content), &mut self.out);
        }
        self.out.extend((self.out.len() > start).then_some(b'}'));
        Ok(())
    }

    fn separate(&mut self) {
        if !matches!(self.out.last(), Some(b'{' | b'[')) {
            self.out.push(b',');
        }
    }

    fn key(&mut self, key: &str) {
        self.separate();
        write_string(key, &mut self.out);
        self.out.push(b':');
    }

    /// The layout of an element, and its `$type` if that is not the declared one.
    fn layout_of(&self, field: &Field, element: Node<'_>) -> (&'w Layout, Option<String>) {
        let (mapping, declared) = (self.mapping, self.mapping.layout(field.of_type));
        let is_derived = |id| mapping.descendants(field.of_type).contains(&id);
        let named = element.attribute_in(XSI, "type").and_then(|written| element.resolve(written));
        match named.and_then(|name| mapping.model().named_type(name)).filter(|id| *id != field.of_type) {
            // A narrower simple type changes nothing in JSON.
            Some(id) if declared.is_bare() && mapping.layout(id).is_bare() && !is_derived(id) => (declared, None),
            Some(id) => (mapping.layout(id), Some(mapping.type_name(id))),
            None => (declared, None),
        }
    }

    fn element(&mut self, field: &Field, element: Node<'_>) -> Written {
        self.room.fit(self.out.len())?;
        let declared = self.mapping.layout(field.of_type);
        // Most of a message is simple values in tags without attributes, so those are not looked up.
        if let Some(scalar) = declared.value.as_ref().filter(|_| declared.is_bare() && field.fixed.is_none())
            && let Some(text) = plain_text(element)
        {
            scalar.write(text, Some(element), self.numbers, &mut self.out);
            return Ok(());
        }
        let (layout, name) = self.layout_of(field, element);
        let is_plain = || name.is_none() && (layout.is_bare() || data_attributes(layout, element).next().is_none());
        match &layout.value {
            _ if is_nil(element) && is_plain() => self.out.extend(b"null"),
            Some(scalar) if layout.is_bare() && name.is_none() && self.is_simple(element) => {
                self.value(scalar, field, element)
            }
            None if layout.is_open && is_plain() && self.is_simple(element) => {
                self.value(&Scalar::string(), field, element)
            }
            _ if self.depth == MAX_DEPTH => {
                let reason = format!("a message of over {MAX_DEPTH} levels cannot become JSON");
                return Err(Failure::new(Code::LimitExceeded, reason));
            }
            _ => {
                self.out.push(b'{');
                self.depth += 1;
                self.members(field, element)?;
                self.depth -= 1;
                self.out.push(b'}');
            }
        }
        Ok(())
    }

    /// It holds only text, or an attachment in place of that.
    fn is_simple(&self, element: Node<'_>) -> bool {
        element.elements().all(|child| child.is(XOP, "Include") && self.envelope.payload().media().is_multipart())
    }

    fn value(&mut self, scalar: &Scalar, field: &Field, element: Node<'_>) {
        let url = element.elements().next().and_then(|include| include.attribute("href"));
        let text = match url.and_then(|url| self.envelope.attachment_as_base64(url)) {
            Some(content) => {
                let id = url.map_or("", |url| url.trim().trim_start_matches("cid:"));
                self.included.insert(percent_decode_str(id).decode_utf8_lossy().into_owned());
                Cow::Owned(content)
            }
            None => url.map_or_else(|| element.text(), Cow::Borrowed),
        };
        let scalar = field.fixed.as_ref().unwrap_or(scalar);
        let preset = field.preset.as_deref().filter(|_| text.is_empty() && !scalar.can_be_empty());
        scalar.write(preset.unwrap_or(&text), Some(element), self.numbers, &mut self.out);
    }

    fn members(&mut self, field: &Field, element: Node<'_>) -> Written {
        let (layout, name) = self.layout_of(field, element);
        if let Some(name) = name {
            self.key("$type");
            write_string(&name, &mut self.out);
        }
        for attribute in data_attributes(layout, element) {
            match layout.attributes.iter().find(|own| own.name.as_name() == attribute.name) {
                Some(declared) => {
                    self.key(&declared.key);
                    declared.value.write(attribute.value, Some(element), self.numbers, &mut self.out);
                }
                None => {
                    let short = format!("@{}", attribute.name);
                    let is_taken = layout.attributes.iter().any(|own| own.key == short);
                    self.key(&if is_taken { format!("@{{}}{}", attribute.name) } else { short });
                    write_string(attribute.value, &mut self.out);
                }
            }
        }
        match &layout.value {
            _ if is_nil(element) => {
                self.key("$nil");
                self.out.extend(b"true");
            }
            Some(scalar) if self.is_simple(element) => {
                self.key("$value");
                self.value(scalar, field, element);
            }
            _ => self.children(layout, element, false)?,
        }
        Ok(())
    }

    fn children(&mut self, layout: &Layout, parent: Node<'_>, only_declared: bool) -> Written {
        let mut children = classify(layout, parent);
        if only_declared {
            children.retain(|(field, _)| *field >= DECLARED);
        }
        let order = unusual_order(layout, &children);
        children.sort_by_key(|(field, _)| field.wrapping_sub(DECLARED));
        for run in children.chunk_by(|one, other| one.0 == other.0) {
            let (index, is_array) = (run[0].0, layout.is_array(run[0].0));
            self.key(&layout.fields[index].key);
            self.out.extend(is_array.then_some(b'['));
            for (_, child) in run {
                if is_array {
                    self.separate();
                }
                match index {
                    ANY => write_string(&child.lift(&[]), &mut self.out),
                    TEXT => write_string(&text_from(*child), &mut self.out),
                    _ => self.element(&layout.fields[index], *child)?,
                }
                self.room.fit(self.out.len())?;
            }
            self.out.extend(is_array.then_some(b']'));
        }
        if let Some(order) = order {
            self.key("$order");
            self.out.push(b'[');
            for field in order {
                self.separate();
                write_string(&layout.fields[field].key, &mut self.out);
            }
            self.out.push(b']');
        }
        Ok(())
    }
}

/// The content of an element that has no attribute, and only text that stands for itself.
fn plain_text(element: Node<'_>) -> Option<&str> {
    let source = element.source();
    let start = source.bytes().position(|byte| matches!(byte, b'>' | b'=' | b'/'))?;
    let content = source[start..].strip_prefix('>')?;
    let end = content.bytes().position(|byte| matches!(byte, b'<' | b'&' | b'\r'))?;
    (end > 0 && content[end..].starts_with("</")).then(|| &content[..end])
}

fn is_nil(element: Node<'_>) -> bool {
    element.attribute_in(XSI, "nil").is_some_and(|value| matches!(value.trim(), "true" | "1"))
}

/// Without those that only steer XML Schema or SOAP.
fn data_attributes<'d>(layout: &Layout, element: Node<'d>) -> impl Iterator<Item = wsmb_xml::Attribute<'d>> {
    element.attributes().into_iter().filter(|attribute| {
        let namespace = attribute.name.namespace;
        (namespace != XSI && Version::of_namespace(namespace).is_none())
            || layout.attributes.iter().any(|own| own.name.as_name() == attribute.name)
    })
}

/// The text from a node to the next element.
fn text_from(first: Node<'_>) -> String {
    let run = std::iter::successors(Some(first), Node::next_sibling).take_while(|node| !node.is_element());
    run.filter(|node| node.kind() == Kind::Text).map(|node| node.text()).collect()
}

/// Each child element, and the first node of each text, with its field.
fn classify<'d>(layout: &Layout, parent: Node<'d>) -> Vec<(usize, Node<'d>)> {
    let (mut children, mut hint, mut has_words) = (Vec::<(usize, Node<'d>)>::new(), DECLARED, false);
    let (mut highest, mut seen) = (0, HashSet::new());
    for child in parent.children() {
        match child.kind() {
            Kind::Element => {
                let field = layout.field_of(child.name(), hint);
                // While the fields ascend, none can have come before.
                if field <= highest && !layout.is_array(field) && seen.is_empty() {
                    seen.extend(children.iter().map(|(field, _)| *field));
                }
                let is_again = !layout.is_array(field) && !seen.is_empty() && !seen.insert(field);
                (hint, highest) = (field, highest.max(field));
                children.push((if is_again { ANY } else { field }, child));
            }
            Kind::Text => {
                has_words |= !child.text().trim_start_matches(WHITESPACE).is_empty();
                if children.last().is_none_or(|(field, _)| *field != TEXT) {
                    children.push((TEXT, child));
                }
            }
            _ => {}
        }
    }
    if !has_words && (!layout.is_mixed || layout.is_open) {
        children.retain(|(field, _)| *field != TEXT);
    }
    children
}

/// The fields of the children in turn, if the keys alone would give another order.
fn unusual_order(layout: &Layout, children: &[(usize, Node<'_>)]) -> Option<Vec<usize>> {
    if layout.has_one_order && !layout.is_mixed {
        return None;
    }
    let (order, mut counts) = (Vec::from_iter(children.iter().map(|(field, _)| *field)), vec![0; layout.fields.len()]);
    order.iter().for_each(|field| counts[*field] += 1);
    usual_order(layout, counts).ok().is_none_or(|usual| usual != order).then_some(order)
}
