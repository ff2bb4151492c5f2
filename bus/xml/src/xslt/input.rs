//! Copies our tree into libxml2's, which spares a second parse and shows libxslt exactly what the check saw.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ffi::c_void;
use std::ptr::NonNull;

use crate::libxml::walk::{Event, Tag, Walk};
use crate::{Document, Kind, Node, NodeId};

#[repr(C)]
struct Span(*const u8, usize);

fn span(text: &str) -> Span {
    Span(text.as_ptr(), text.len())
}

/// An `xmlDoc` or an `xmlNode`.
pub(super) type Raw = NonNull<c_void>;

/// A name in the document's dictionary, unless it is empty.
type Interned = Option<Raw>;

unsafe extern "C" {
    fn wsmb_intern(node: Raw, name: Span) -> Interned;
    fn wsmb_add_element(parent: Raw, local: Interned, position: usize, line: usize) -> Option<Raw>;
    fn wsmb_add_declaration(element: Raw, last: Option<Raw>, prefix: Span, namespace: Span) -> Option<Raw>;
    fn wsmb_set_prefix(element: Raw, prefix: Interned) -> Option<Raw>;
    fn wsmb_add_attribute(
        element: Raw,
        last: Option<Raw>,
        prefix: Interned,
        local: Interned,
        value: Span,
    ) -> Option<Raw>;
    fn wsmb_add_text(parent: Raw, text: Span) -> Option<Raw>;
    fn wsmb_add_comment(parent: Raw, text: Span) -> Option<Raw>;
    fn wsmb_add_instruction(parent: Raw, target: Interned, text: Span) -> Option<Raw>;
    fn wsmb_parent(node: Raw) -> Option<Raw>;
}

/// How the copy of a stylesheet module differs from its file.
#[derive(Default)]
pub(super) struct Patches {
    /// New values, by element and position among its attributes.
    pub attributes: HashMap<(NodeId, usize), String>,
    pub dropped: HashSet<NodeId>,
}

/// Gives the lines of nodes in document order, without counting from the start each time.
#[derive(Default)]
pub(super) struct Lines {
    offset: usize,
    passed: usize,
}

impl Lines {
    pub fn of(&mut self, node: Node<'_>) -> usize {
        let start = node.range().start;
        if let Some(between) = node.document().text().as_bytes().get(self.offset..start) {
            self.passed += memchr::memchr_iter(b'\n', between).count();
            self.offset = start;
        }
        self.passed + 1
    }
}

/// Fills `target` with a copy of `document`, or gives `None` if memory runs out.
///
/// With `module`, it is a part of a stylesheet: it is patched, its elements know their lines, and it loses its
/// comments and processing instructions (XSLT 1.0 §3).
///
/// # Safety
/// `target` is an empty `xmlDoc` with a dictionary, and no other thread uses either.
pub(super) unsafe fn copy(document: &Document, module: Option<&Patches>, target: Raw) -> Option<()> {
    let mut copier = Copier {
        parent: target,
        text: Cow::Borrowed(""),
        module,
        lines: Lines::default(),
        elements: 0,
        names: [("", None); _],
    };
    let mut walk = Walk::inside(document.root());
    while let Some(event) = walk.next() {
        match event {
            Event::Start(tag) if module.is_some_and(|patches| patches.dropped.contains(&tag.element.id())) => {
                walk.leave()
            }
            Event::Start(tag) => copier.start(&tag)?,
            Event::End => copier.end()?,
            Event::Text(text) if copier.parent != target => copier.text += text,
            Event::Aside(node) if module.is_none() => _ = copier.aside(node)?,
            Event::Text(_) | Event::Aside(_) => {}
        }
    }
    Some(())
}

struct Copier<'d> {
    /// The document or element that is being filled.
    parent: Raw,
    /// Adjacent text and CDATA sections, which XPath sees as one node.
    text: Cow<'d, str>,
    module: Option<&'d Patches>,
    lines: Lines,
    elements: usize,
    /// Recent ones. A message has few, and libxml2's dictionary is slow to find them.
    names: [(&'d str, Interned); 64],
}

impl<'d> Copier<'d> {
    #[inline]
    fn intern(&mut self, name: &'d str) -> Interned {
        let (first, last) = (name.bytes().next()?, name.bytes().next_back()?);
        let place = (usize::from(first) * 5 + usize::from(last) * 3 + name.len() * 11) % self.names.len();
        let known = &mut self.names[place];
        if known.0 != name {
            // SAFETY: the parent is a live node, and the name is copied.
            *known = (name, unsafe { wsmb_intern(self.parent, span(name)) });
        }
        known.1
    }

    #[inline]
    fn flush_text(&mut self) -> Option<()> {
        if !self.text.is_empty() {
            let text = std::mem::take(&mut self.text);
            // SAFETY: the parent is a live node, and the text is copied.
            unsafe { wsmb_add_text(self.parent, span(&text)) }?;
        }
        Some(())
    }

    fn start(&mut self, tag: &Tag<'d>) -> Option<()> {
        self.flush_text()?;
        let Tag { element: node, name, prefix } = *tag;
        let line = if self.module.is_some() { self.lines.of(node) } else { 0 };
        self.elements += 1;
        // SAFETY: the parent is a live node, the new element is its child, and each text is copied.
        unsafe {
            let element = wsmb_add_element(self.parent, self.intern(name.local), self.elements, line)?;
            let mut last = None;
            for (prefix, namespace) in tag.declarations().into_iter().filter(|(prefix, _)| *prefix != "xml") {
                last = Some(wsmb_add_declaration(element, last, span(prefix), span(namespace))?);
            }
            if !name.namespace.is_empty() {
                wsmb_set_prefix(element, self.intern(prefix))?;
            }
            last = None;
            for (position, attribute) in tag.attributes().into_iter().enumerate() {
                let patched = self.module.and_then(|patches| patches.attributes.get(&(node.id(), position)));
                let value = patched.map_or(attribute.value, String::as_str);
                let (prefix, local) = (self.intern(attribute.prefix), self.intern(attribute.name.local));
                last = Some(wsmb_add_attribute(element, last, prefix, local, span(value))?);
            }
            self.parent = element;
        }
        Some(())
    }

    fn end(&mut self) -> Option<()> {
        self.flush_text()?;
        // SAFETY: the parent is a live element.
        self.parent = unsafe { wsmb_parent(self.parent) }?;
        Some(())
    }

    /// Copies a comment or a processing instruction.
    fn aside(&mut self, node: Node<'d>) -> Option<Raw> {
        self.flush_text()?;
        let text = node.text();
        // SAFETY: the parent is a live node, and each text is copied.
        unsafe {
            match node.kind() {
                Kind::Comment => wsmb_add_comment(self.parent, span(&text)),
                _ => wsmb_add_instruction(self.parent, self.intern(node.name().local), span(&text)),
            }
        }
    }
}
