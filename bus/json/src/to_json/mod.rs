//! From XML to JSON. What the contract does not foresee is kept under `$any` and `$text`.

mod nodes;

use std::borrow::Cow;
use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use wsmb_pipeline::{Code, Failure, Lease};
use wsmb_soap::Envelope;
use wsmb_soap::wsdl::{XOP, XSI};
use wsmb_xml::Node;

use crate::input::{Mistake, Room};
use crate::layout::{ANY, DECLARED, Field, Layout, TEXT};
use crate::mapping::{Mapping, Root};
use crate::scalar::{Numbers, Scalar, write_string};
use nodes::{classify, data_attributes, is_nil, plain_text, text_from, unusual_order};

/// Each level is a few calls deep, and `limits.depth` can allow more of them than a thread's stack holds.
const MAX_DEPTH: usize = 256;

type Sorted<'d> = (Vec<(usize, Node<'d>)>, Option<Vec<usize>>);
type Written = Result<(), Mistake>;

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

    pub fn message(mut self, root: &Root) -> Result<Vec<u8>, Mistake> {
        let body = self.envelope.body();
        let only = body.elements().next().filter(|_| body.elements().nth(1).is_none());
        self.out.push(b'{');
        match (root.sole_part(), only) {
            (Some(part), Some(only)) if only.name().local == part.name.local => self.members(part, only)?,
            (_, Some(wrapper)) if root.wrapper.is_some() => self.children(&root.parts, wrapper, false)?,
            (part, _) => {
                let has_own_shape = part.is_some() || root.wrapper.is_some();
                self.refuse(
                    || has_own_shape && body.elements().next().is_some(),
                    "has other parts than the contract's",
                )?;
                self.children(&root.parts, body, false)?
            }
        }
        let is_declared = |block: Node<'_>| root.headers.field_of(block.name(), ANY) != ANY;
        if let Some(header) = self.envelope.header().filter(|header| header.elements().any(is_declared)) {
            self.key("$headers");
            self.out.push(b'{');
            self.children(&root.headers, header, true).map_err(|mistake| mistake.under("$headers"))?;
            self.out.push(b'}');
        }
        self.attachments()?;
        self.out.push(b'}');
        self.fit(self.out.len())?;
        Ok(self.out)
    }

    pub fn fragment(mut self, field: &Field, element: Node<'_>) -> Result<Vec<u8>, Mistake> {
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
            self.fit(self.out.len() + content.len() / 3 * 4)?;
            write_string(&BASE64_STANDARD.encode(content), &mut self.out);
        }
        self.out.extend((self.out.len() > start).then_some(b'}'));
        Ok(())
    }

    /// A JSON Schema's rules pass over a value that has another place or type than they expect, and a back end may
    /// still read it. So what is written for one has no such value.
    fn refuse(&self, is_hidden: impl FnOnce() -> bool, what: &str) -> Written {
        if self.numbers == Numbers::Bare && is_hidden() { Err(Mistake::new("contract", what)) } else { Ok(()) }
    }

    fn scalar(&mut self, scalar: &Scalar, text: &str, scope: Node<'_>) -> Written {
        self.refuse(|| !scalar.keeps_its_type(text), "is not of the type that the contract gives it")?;
        scalar.write(text, Some(scope), self.numbers, &mut self.out);
        Ok(())
    }

    /// A `Failure` is large, and this keeps it out of the frames that recur.
    fn fit(&mut self, bytes: usize) -> Written {
        Ok(self.room.fit(bytes)?)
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
    fn layout_of(&self, field: &Field, element: Node<'_>) -> Result<(&'w Layout, Option<String>), Mistake> {
        let (mapping, declared) = (self.mapping, self.mapping.layout(field.of_type));
        let is_derived = |id| mapping.descendants(field.of_type).contains(&id);
        let named = element.attribute_in(XSI, "type").and_then(|written| element.resolve(written));
        let Some(named) = named else { return Ok((declared, None)) };
        let id = mapping.model().named_type(named);
        let (layout, name) = match id {
            Some(id) if id == field.of_type => (declared, None),
            // A narrower simple type changes nothing in JSON.
            Some(id) if declared.is_bare() && mapping.layout(id).is_bare() && !is_derived(id) => (declared, None),
            Some(id) => (mapping.layout(id), Some(mapping.type_name(id))),
            None => (declared, (!declared.is_bare()).then(|| named.to_string())),
        };
        let is_foreign = || name.is_some() && !declared.is_open && !id.is_some_and(is_derived);
        self.refuse(is_foreign, "has an xsi:type that cannot stand here")?;
        Ok((layout, name))
    }

    fn element(&mut self, field: &Field, element: Node<'_>) -> Written {
        if self.leaf(field, element)? {
            return Ok(());
        }
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        self.out.push(b'{');
        self.depth += 1;
        self.members(field, element)?;
        self.depth -= 1;
        self.out.push(b'}');
        Ok(())
    }

    /// Writes an element unless it needs an object, and says whether it did.
    fn leaf(&mut self, field: &Field, element: Node<'_>) -> Result<bool, Mistake> {
        self.fit(self.out.len())?;
        let declared = self.mapping.layout(field.of_type);
        // Most of a message is simple values in tags without attributes, so those are not looked up.
        if let Some(scalar) = declared.value.as_ref().filter(|_| declared.is_bare() && field.fixed.is_none())
            && let Some(text) = plain_text(element)
        {
            return self.scalar(scalar, text, element).map(|()| true);
        }
        let (layout, name) = self.layout_of(field, element)?;
        let is_plain = || name.is_none() && (layout.is_bare() || data_attributes(layout, element).next().is_none());
        match &layout.value {
            _ if is_nil(element) && is_plain() => self.nil(element, b"null")?,
            Some(scalar) if layout.is_bare() && name.is_none() && self.is_simple(element) => {
                self.value(scalar, field, element)?
            }
            None if layout.is_open && is_plain() && self.is_simple(element) => {
                self.value(&Scalar::string(), field, element)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn nil(&mut self, element: Node<'_>, json: &[u8]) -> Written {
        let has_content = || element.elements().next().is_some() || !element.text().trim_ascii().is_empty();
        self.refuse(has_content, "is nil, so it can have no content")?;
        self.out.extend(json);
        Ok(())
    }

    /// It holds only text, or an attachment in place of that.
    fn is_simple(&self, element: Node<'_>) -> bool {
        element.elements().all(|child| child.is(XOP, "Include") && self.envelope.payload().media().is_multipart())
    }

    fn value(&mut self, scalar: &Scalar, field: &Field, element: Node<'_>) -> Written {
        let url = element.elements().next().and_then(|include| include.attribute("href"));
        let text = match url.and_then(|url| self.envelope.attachment_as_base64(url)) {
            Some(content) => {
                let id = url.map_or("", |url| url.trim().trim_start_matches("cid:"));
                self.included.insert(percent_decode_str(id).decode_utf8_lossy().into_owned());
                Cow::Owned(content)
            }
            None if element.elements().next().is_some() => {
                return Err(Failure::new(Code::BadRequest, "the message refers to an attachment that it lacks").into());
            }
            None => element.text(),
        };
        let scalar = field.fixed.as_ref().unwrap_or(scalar);
        let preset = field.preset.as_deref().filter(|_| text.is_empty() && !scalar.can_be_empty());
        self.scalar(scalar, preset.unwrap_or(&text), element)
    }

    /// Writes `$type` and the attributes, and gives the layout of the content.
    fn start_tag(&mut self, field: &Field, element: Node<'_>) -> Result<&'w Layout, Mistake> {
        let (layout, name) = self.layout_of(field, element)?;
        if let Some(name) = name {
            self.key("$type");
            write_string(&name, &mut self.out);
        }
        for attribute in data_attributes(layout, element) {
            match layout.attributes.iter().find(|own| own.name.as_name() == attribute.name) {
                Some(declared) => {
                    self.key(&declared.key);
                    self.scalar(&declared.value, attribute.value, element)
                        .map_err(|mistake| mistake.under(&declared.key))?;
                }
                None => {
                    let short = format!("@{}", attribute.name);
                    let is_taken = layout.attributes.iter().any(|own| own.key == short);
                    self.key(&if is_taken { format!("@{{}}{}", attribute.name) } else { short });
                    write_string(attribute.value, &mut self.out);
                }
            }
        }
        Ok(layout)
    }

    fn members(&mut self, field: &Field, element: Node<'_>) -> Written {
        let layout = self.start_tag(field, element)?;
        match &layout.value {
            _ if is_nil(element) => {
                self.key("$nil");
                self.nil(element, b"true")?;
            }
            Some(scalar) if self.is_simple(element) => {
                self.key("$value");
                self.value(scalar, field, element)?;
            }
            value => {
                self.refuse(|| value.is_some(), "holds elements, where the contract has text")?;
                self.children(layout, element, false)?
            }
        }
        Ok(())
    }

    /// The children by field, and their `$order` if they need one.
    fn sorted<'d>(&self, layout: &Layout, parent: Node<'d>, only_declared: bool) -> Result<Sorted<'d>, Mistake> {
        let mut children = classify(layout, parent);
        for (_, child) in children.iter().filter(|(field, _)| *field == ANY) {
            self.refuse(
                || layout.field_of(child.name(), ANY) != ANY,
                "stands twice, which the contract does not allow",
            )
            .map_err(|mistake| mistake.under(child.name().local))?;
        }
        if only_declared {
            children.retain(|(field, _)| *field >= DECLARED);
        }
        let order = unusual_order(layout, &children);
        children.sort_by_key(|(field, _)| field.wrapping_sub(DECLARED));
        Ok((children, order))
    }

    fn children(&mut self, layout: &Layout, parent: Node<'_>, only_declared: bool) -> Written {
        let (children, order) = self.sorted(layout, parent, only_declared)?;
        for run in children.chunk_by(|one, other| one.0 == other.0) {
            let (index, is_array) = (run[0].0, layout.is_array(run[0].0));
            self.key(&layout.fields[index].key);
            self.out.extend(is_array.then_some(b'['));
            for (position, (_, child)) in run.iter().enumerate() {
                if is_array {
                    self.separate();
                }
                match index {
                    ANY => write_string(&child.lift(&[]), &mut self.out),
                    TEXT => write_string(&text_from(*child), &mut self.out),
                    _ => self.element(&layout.fields[index], *child).map_err(|mistake| {
                        if is_array { mistake.under(position) } else { mistake }.under(&layout.fields[index].key)
                    })?,
                }
                self.fit(self.out.len())?;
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

fn too_deep() -> Mistake {
    Failure::new(Code::LimitExceeded, format!("a message of over {MAX_DEPTH} levels cannot become JSON")).into()
}
