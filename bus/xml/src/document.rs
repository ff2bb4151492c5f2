//! The check that every request passes, and the tree it leaves.

mod bounds;

use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use uppsala::XmlError;

use crate::{Error, Kind, Name, Node, NodeId, Text, WHITESPACE, decode, tag};

/// Bounds on the shape of a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// Levels of elements.
    pub depth: u32,
    /// Attributes and namespace declarations on one element. Twice this, and at least 1,024, also bounds the
    /// declarations in scope and the different namespaces in a message.
    pub attributes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { depth: 128, attributes: 512 }
    }
}

pub(crate) type Tree<'text> = uppsala::Document<'text>;

self_cell::self_cell! {
    struct Parsed {
        owner: Text,
        #[covariant]
        dependent: Tree,
    }
}

/// A well-formed text with a read-only tree over it.
pub struct Document(Parsed);

impl Document {
    /// Checks a message: well-formed with namespaces, no DTD, within `limits`.
    pub fn parse(text: Text, limits: Limits) -> Result<Self, Error> {
        Self::check(text, limits, false)
    }

    /// Reads an operator's file, such as a contract or a stylesheet. Unlike a message, it may have blank lines
    /// before its XML declaration, and a DTD. The internal subset's entities are expanded; nothing is fetched.
    pub fn read_file(bytes: &Bytes, charset: Option<&str>) -> Result<Self, Error> {
        let mut text = decode(bytes, charset)?.text;
        let (blank, rest) = text.split_at(text.len() - text.trim_start_matches(WHITESPACE).len());
        if !blank.is_empty()
            && rest.starts_with("<?xml")
            && let Some((declaration, content)) = rest.split_once("?>")
        {
            // Moved rather than dropped, so that line numbers stay those of the file.
            text = [declaration, "?>", blank, content].concat().into();
        }
        Self::check(text, Limits { depth: 256, attributes: 4096 }, true)
    }

    fn check(text: Text, limits: Limits, allow_dtd: bool) -> Result<Self, Error> {
        bounds::check_tags(&text, limits)?;
        if !allow_dtd {
            bounds::check_namespaces(&text, limits)?;
        }
        let parser = uppsala::Parser::new().with_forbid_dtd(!allow_dtd).with_max_depth(limits.depth);
        // The parser would skip a second byte order mark, which is not well-formed.
        if text.starts_with('\u{FEFF}') {
            return Err(Error::malformed_at(&text, 0, "a second byte order mark".into()));
        }
        let document = Self(Parsed::try_new(text, |text| parser.parse(text).map_err(|e| explain(e, text, limits)))?);
        document.check_names()?;
        Ok(document)
    }

    /// The parser lets names such as `<a:b:c>` and `<?a:b?>` through, but flags a document that may hold one.
    fn check_names(&self) -> Result<(), Error> {
        if !self.tree().can_have_bare_name_under_default_ns() {
            return Ok(());
        }
        let text = self.text();
        let mut instructions = self.root().descendants().filter(|node| node.kind() == Kind::ProcessingInstruction);
        if let Some(bad) = instructions.find(|node| node.name().local.contains(':')) {
            return Err(Error::malformed_at(
                text,
                bad.range().start,
                "a processing instruction's name has a colon".into(),
            ));
        }
        for element in self.root().descendants().filter(Node::is_element) {
            let start = element.range().start;
            let own = start + 1..tag::name_end(text.as_bytes(), start);
            if element.prefix() == "xmlns" {
                return Err(Error::malformed_at(text, start, "an element cannot have the prefix xmlns".into()));
            }
            let mut names = tag::attributes(text.as_bytes(), start).map(|found| found.name).chain([own]);
            if let Some(bad) = names.find(|name| !is_qualified_name(&text[name.clone()])) {
                return Err(Error::malformed_at(text, bad.start, "a name is not a valid qualified name".into()));
            }
        }
        Ok(())
    }

    /// About how many bytes the tree of `text` will take.
    pub fn estimate_size(text: &[u8]) -> usize {
        // Each tag brings at most an element and a text node of 40 bytes; attributes and unescaped text add the rest.
        memchr::memchr_iter(b'<', text).count() * 60 + text.len() / 2
    }

    pub fn text(&self) -> &Text {
        self.0.borrow_owner()
    }

    /// The node above the document element.
    pub fn root(&self) -> Node<'_> {
        self.node(NodeId(self.tree().root()))
    }

    /// The document element.
    pub fn element(&self) -> Node<'_> {
        self.root().elements().next().expect("a well-formed document has an element")
    }

    /// The node of this document that gave `id`.
    pub fn node(&self, id: NodeId) -> Node<'_> {
        Node::new(self, id)
    }

    /// The indices, among `indices`, of the elements called `name`.
    pub(crate) fn find_all<'d>(&'d self, name: Name<'d>, indices: Range<usize>) -> Found<'d> {
        // The compact tree's number for no namespace.
        const NONE: u16 = 0x0FFF;
        // Looking up the number of a namespace is a search too, which a few nodes do not repay.
        let number = match name.namespace {
            _ if indices.len() < 16 || !self.tree().is_compact() => None,
            "" => Some(NONE),
            namespace => self.tree().resolve_namespace_id(namespace),
        };
        Found { document: self, name, number, indices }
    }

    pub(crate) fn tree(&self) -> &Tree<'_> {
        self.0.borrow_dependent()
    }
}

pub(crate) struct Found<'d> {
    document: &'d Document,
    name: Name<'d>,
    /// With the number of the namespace, the parser's own scan can be used, which is faster.
    number: Option<u16>,
    indices: Range<usize>,
}

impl Iterator for Found<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        const BY_NAME: u8 = 2;
        let Self { document, name, number, indices } = self;
        let Some(number) = *number else {
            return indices.find(|index| document.node(NodeId::from_index(*index)).is(name.namespace, name.local));
        };
        let found = document.tree().compact_scan_next(&mut indices.start, indices.end, BY_NAME, number, name.local);
        found.map(|id| id.index())
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Document({} bytes)", self.text().len())
    }
}

/// Given an XML name: at most one colon, with a part on each side that starts as a name must.
fn is_qualified_name(name: &str) -> bool {
    let only_inside = |c: char| matches!(c, '-' | '.' | '0'..='9' | '\u{B7}' | '\u{300}'..='\u{36F}' | '‿' | '⁀');
    name.split(':').count() <= 2 && name.split(':').all(|part| part.starts_with(|c| !only_inside(c)))
}

fn explain(error: XmlError, text: &str, limits: Limits) -> Error {
    let (line, column, reason) = match error {
        XmlError::Parse(e) => (e.line, e.column, e.message),
        XmlError::WellFormedness(e) => (e.line, e.column, e.message),
        XmlError::Namespace(e) => (e.line, e.column, e.message),
        _ => (0, 0, "the document ends too early".into()),
    };
    if reason.starts_with("DOCTYPE declarations are not allowed") {
        Error::Dtd
    } else if reason.starts_with("Element nesting exceeds") {
        Error::TooDeep(limits.depth)
    } else if line == 0 {
        Error::malformed_at(text, text.len(), reason)
    } else {
        // The reason can quote a name, and a name can be as long as the message.
        Error::Malformed { line, column, reason: reason.chars().take(200).collect() }
    }
}
