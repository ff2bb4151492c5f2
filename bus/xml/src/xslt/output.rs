//! Writes a result tree as `xsl:output` asks (XSLT 1.0 §16).
//!
//! libxml2's own writer is left only HTML: it is slower, does not escape namespace names, and puts character
//! references inside CDATA sections.

use std::mem::replace;
use std::ops::Range;

use super::result::{COMMENT, ELEMENT, INSTRUCTION, Item, ResultTree, Settings, Siblings, TEXT, UNESCAPED_TEXT};
use crate::QName;

/// The result of a transform.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    /// Empty if the stylesheet made nothing. It need not be well-formed XML.
    pub bytes: Vec<u8>,
    /// As `xsl:output` spells it, else `UTF-8`.
    pub encoding: String,
}

pub(super) fn write(tree: ResultTree<'_>, settings: &Settings, cdata: &[QName], size_hint: usize) -> Option<Output> {
    let bytes = if tree.is_html() {
        tree.into_html(settings)?
    } else {
        let mut writer = Writer { bytes: Vec::with_capacity(size_hint + 64), settings, cdata };
        if settings.is_text {
            writer.text_only(tree.root())
        } else {
            writer.document(tree.root())
        }
        settings.encode(writer.bytes)?
    };
    Some(Output { bytes, encoding: settings.encoding.clone() })
}

struct Writer<'s> {
    bytes: Vec<u8>,
    settings: &'s Settings,
    cdata: &'s [QName],
}

/// The document, or an element whose end tag is still to be written.
struct Open<'r> {
    /// Where it has been written.
    name: Range<usize>,
    rest: Siblings<'r>,
    indent: bool,
    has_cdata: bool,
}

impl Writer<'_> {
    fn put(&mut self, bytes: impl AsRef<[u8]>) {
        self.bytes.extend_from_slice(bytes.as_ref());
    }

    fn text_only(&mut self, root: Item<'_>) {
        let mut open = vec![root.children()];
        while let Some(siblings) = open.last_mut() {
            match siblings.next() {
                Some(node) if node.kind == ELEMENT => open.push(node.children()),
                Some(node) if is_text(&node) => self.put(node.content.bytes()),
                Some(_) => {}
                None => _ = open.pop(),
            }
        }
    }

    fn document(&mut self, root: Item<'_>) {
        if !root.has_children() {
            return;
        }
        self.prolog(root);
        // A stack, not recursion: a result can be as deep as the templates that made it.
        let indents = |element: &Item<'_>| !element.children().any(|child| is_text(&child));
        let indent = self.settings.indent && indents(&root);
        let mut own = Open { name: 0..0, rest: root.children(), indent, has_cdata: false };
        let mut outer = Vec::new();
        loop {
            let Some(node) = own.rest.next() else {
                let Some(parent) = outer.pop() else { return };
                self.new_line(own.indent, outer.len());
                self.put("</");
                self.bytes.extend_from_within(own.name);
                self.put(">");
                own = parent;
                continue;
            };
            match node.kind {
                TEXT if own.has_cdata => self.cdata_section(node.content.bytes()),
                TEXT => self.escaped(node.content.bytes(), in_text),
                UNESCAPED_TEXT => self.put(node.content.bytes()),
                COMMENT | INSTRUCTION => {
                    self.new_line(own.indent, outer.len());
                    self.aside(&node);
                }
                ELEMENT => {
                    self.new_line(own.indent, outer.len());
                    if let Some(name) = self.start_tag(&node) {
                        let (indent, has_cdata) = (own.indent && indents(&node), self.wants_cdata(&node));
                        outer.push(replace(&mut own, Open { name, rest: node.children(), indent, has_cdata }));
                    }
                }
                _ => {}
            }
        }
    }

    fn prolog(&mut self, root: Item<'_>) {
        let Settings { encoding, doctype_public: public, doctype_system: system, .. } = self.settings;
        if !self.settings.omit_declaration {
            self.put("<?xml version=\"1.0\" encoding=\"");
            self.put(encoding);
            self.put(match self.settings.standalone {
                Some(true) => "\" standalone=\"yes\"?>\n",
                Some(false) => "\" standalone=\"no\"?>\n",
                None => "\"?>\n",
            });
        }
        if !system.is_empty()
            && let Some(top) = root.children().find(|node| node.kind == ELEMENT)
        {
            self.put("<!DOCTYPE ");
            self.name(&top);
            self.put(if public.is_empty() { " SYSTEM".into() } else { format!(" PUBLIC \"{public}\"") });
            self.put(if system.contains('"') { format!(" '{system}'>\n") } else { format!(" \"{system}\">\n") });
        }
    }

    #[inline(always)]
    fn new_line(&mut self, indent: bool, depth: usize) {
        const DEEPEST: usize = 30;
        if indent && self.bytes.last().is_some_and(|last| *last != b'\n') {
            self.put("\n");
            self.put("  ".repeat(depth.min(DEEPEST)));
        }
    }

    #[inline(always)]
    fn name(&mut self, item: &Item<'_>) {
        if let prefix @ [_, ..] = item.prefix.bytes() {
            self.put(prefix);
            self.put(":");
        }
        self.put(item.name.bytes());
    }

    /// If the element has content, and so stays open, gives the place of its name.
    fn start_tag(&mut self, element: &Item<'_>) -> Option<Range<usize>> {
        self.put("<");
        let start = self.bytes.len();
        self.name(element);
        let name = start..self.bytes.len();
        for declaration in element.declarations() {
            let prefix = declaration.prefix.bytes();
            self.put(if prefix.is_empty() { " xmlns" } else { " xmlns:" });
            self.put(prefix);
            self.put("=\"");
            self.escaped(declaration.namespace.bytes(), in_attribute);
            self.put("\"");
        }
        for attribute in element.attributes() {
            self.put(" ");
            self.name(&attribute);
            self.put("=\"");
            attribute.children().for_each(|piece| self.escaped(piece.content.bytes(), in_attribute));
            self.put("\"");
        }
        let has_content = element.has_children();
        if has_content {
            self.put(">")
        } else {
            self.put("/>")
        }
        has_content.then_some(name)
    }

    /// Writes a comment or a processing instruction.
    fn aside(&mut self, node: &Item<'_>) {
        let content = node.content.bytes();
        self.put(match node.kind {
            COMMENT => [b"<!--", content, b"-->"].concat(),
            _ if content.is_empty() => [b"<?", node.name.bytes(), b"?>"].concat(),
            _ => [b"<?", node.name.bytes(), b" ", content, b"?>"].concat(),
        });
    }

    fn escaped(&mut self, mut text: &[u8], escape: impl Fn(u8) -> Option<&'static str>) {
        while let Some((at, reference)) = text.iter().enumerate().find_map(|(at, byte)| Some((at, escape(*byte)?))) {
            self.put(&text[..at]);
            self.put(reference);
            text = &text[at + 1..];
        }
        self.put(text);
    }

    fn wants_cdata(&self, element: &Item<'_>) -> bool {
        self.cdata.iter().any(|name| {
            name.local.as_bytes() == element.name.bytes() && name.namespace.as_bytes() == element.namespace.bytes()
        })
    }

    /// A section cannot hold `]]>`, a carriage return or what may need a character reference, so it breaks there.
    fn cdata_section(&mut self, text: &[u8]) {
        let is_utf8 = self.settings.is_utf8();
        let fits = |byte: &u8| *byte != b'\r' && (is_utf8 || byte.is_ascii());
        for run in text.chunk_by(|one, other| fits(one) == fits(other)) {
            if !fits(&run[0]) {
                self.escaped(run, in_text);
                continue;
            }
            self.put("<![CDATA[");
            let mut written = 0;
            for end in memchr::memmem::find_iter(run, "]]>") {
                self.put(&run[written..end]);
                self.put("]]]]><![CDATA[>");
                written = end + 3;
            }
            self.put(&run[written..]);
            self.put("]]>");
        }
    }
}

fn is_text(node: &Item<'_>) -> bool {
    matches!(node.kind, TEXT | UNESCAPED_TEXT)
}

fn in_text(byte: u8) -> Option<&'static str> {
    match byte {
        b'&' => Some("&amp;"),
        b'<' => Some("&lt;"),
        b'>' => Some("&gt;"),
        b'\r' => Some("&#13;"),
        _ => None,
    }
}

fn in_attribute(byte: u8) -> Option<&'static str> {
    match byte {
        b'"' => Some("&quot;"),
        b'\t' => Some("&#9;"),
        b'\n' => Some("&#10;"),
        _ => in_text(byte),
    }
}
