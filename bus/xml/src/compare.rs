//! Whether two documents say the same, however they are written.
//!
//! Prefixes, the order of attributes, comments, processing instructions, CDATA and indentation make no difference.
//! The order of elements does, and so does each space within a value.

use std::collections::HashSet;
use std::fmt::Write;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::xpath::Item;
use crate::{Attribute, Kind, Name, Node, WHITESPACE, XML_NAMESPACE, escape_attribute, escape_text};

const INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";
const ENCODINGS: [&str; 2] = ["http://schemas.xmlsoap.org/soap/encoding/", "http://www.w3.org/2003/05/soap-encoding"];
const SOAP12: &str = "http://www.w3.org/2003/05/soap-envelope";
/// After this, a diff is still right, but no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(500);

/// An element in the one form that all ways of writing it share, with a line for each tag or value. The elements,
/// attributes and texts in `ignored` are left out. It is for comparing and for people, and is not quite XML.
pub fn comparable(element: Node<'_>, ignored: &[Item<'_>]) -> String {
    let own = ignored.iter().filter_map(|item| match item {
        Item::Node(node) => Some((*node, None)),
        Item::Attribute(node, attribute) => Some((*node, Some(attribute.name))),
        Item::Namespace(..) => None,
    });
    let own = own.filter(|(node, _)| std::ptr::eq(node.document(), element.document()));
    let mut writer =
        Writer { text: String::new(), ignored: own.map(|(node, name)| (node.id().index(), name)).collect() };
    if !writer.ignores(element, None) {
        writer.element(element, "", 0);
    }
    writer.text
}

/// `None` if the two are the same. Otherwise the lines that only `expected` has are marked with `-`, and those that
/// only `found` has with `+`. `ignored` can hold items of both.
pub fn difference(expected: Node<'_>, found: Node<'_>, ignored: &[Item<'_>]) -> Option<String> {
    let (expected, found) = (comparable(expected, ignored), comparable(found, ignored));
    if expected == found {
        return None;
    }
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(&expected, &found);
    let hunks = diff.grouped_ops(3).into_iter().map(|hunk| {
        let lines = hunk.iter().flat_map(|run| diff.iter_changes(run)).map(|line| match line.tag() {
            ChangeTag::Equal => format!("  {}", line.value()),
            ChangeTag::Delete => format!("- {}", line.value()),
            ChangeTag::Insert => format!("+ {}", line.value()),
        });
        lines.collect::<String>()
    });
    Some(hunks.collect::<Vec<_>>().join("  ...\n"))
}

struct Writer<'i> {
    text: String,
    /// By the index of a node, with the name if it is one of its attributes.
    ignored: HashSet<(usize, Option<Name<'i>>)>,
}

enum Piece<'d> {
    Element(Node<'d>),
    Text(String),
}

impl Writer<'_> {
    fn ignores(&self, node: Node<'_>, attribute: Option<Name<'_>>) -> bool {
        self.ignored.contains(&(node.id().index(), attribute))
    }

    fn line(&mut self, depth: usize, content: std::fmt::Arguments<'_>) {
        let _ = writeln!(self.text, "{:1$}{content}", "", 2 * depth);
    }

    fn element(&mut self, element: Node<'_>, around: &str, depth: usize) {
        let Name { namespace, local } = element.name();
        let mut tag = local.to_owned();
        if namespace != around {
            let _ = write!(tag, " xmlns=\"{}\"", escape_attribute(namespace));
        }
        let mut attributes = element.attributes();
        attributes.retain(|attribute| !self.ignores(element, Some(attribute.name)));
        attributes.sort();
        tag.extend(attributes.iter().map(|attribute| written(element, attribute)));
        match self.content(element).as_slice() {
            [] => self.line(depth, format_args!("<{tag}/>")),
            [Piece::Text(text)] => {
                let text = if holds_name(element) { expanded(element, text) } else { text.clone() };
                self.line(depth, format_args!("<{tag}>{}</{local}>", visible(&escape_text(&text))));
            }
            pieces => {
                self.line(depth, format_args!("<{tag}>"));
                for piece in pieces {
                    match piece {
                        Piece::Element(child) => self.element(*child, namespace, depth + 1),
                        Piece::Text(text) => self.line(depth + 1, format_args!("\"{}\"", visible(&escape_text(text)))),
                    }
                }
                self.line(depth, format_args!("</{local}>"));
            }
        }
    }

    fn content<'d>(&self, element: Node<'d>) -> Vec<Piece<'d>> {
        let (mut pieces, mut skips_text) = (Vec::new(), false);
        for child in element.children() {
            // XPath selects the first of adjacent texts for all of them.
            skips_text = child.kind() == Kind::Text && (skips_text || self.ignores(child, None));
            match (child.kind(), pieces.last_mut()) {
                (Kind::Text, _) if skips_text => {}
                (Kind::Text, Some(Piece::Text(before))) => before.push_str(&child.text()),
                (Kind::Text, _) => pieces.push(Piece::Text(child.text().into_owned())),
                (Kind::Element, _) if !self.ignores(child, None) => pieces.push(Piece::Element(child)),
                _ => {}
            }
        }
        let has_children = element.elements().next().is_some();
        let is_layout = |text: &str| {
            text.trim_matches(WHITESPACE).is_empty() && (has_children || text.is_empty() || text.contains('\n'))
        };
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if is_layout(text)));
        pieces
    }
}

fn written(element: Node<'_>, &Attribute { name, value, .. }: &Attribute<'_>) -> String {
    let is_name = name == Name::new(INSTANCE, "type")
        || (ENCODINGS.contains(&name.namespace) && matches!(name.local, "arrayType" | "itemType"));
    let value = if is_name { expanded(element, value) } else { value.to_owned() };
    let label = match name.namespace {
        INSTANCE => format!("xsi:{}", name.local),
        XML_NAMESPACE => format!("xml:{}", name.local),
        _ => name.to_string(),
    };
    format!(" {}=\"{}\"", escape_attribute(&label), visible(&escape_attribute(&value)))
}

/// Without a schema, only SOAP's own are known to hold a qualified name.
fn holds_name(element: Node<'_>) -> bool {
    element.name().local == "faultcode" || element.is(SOAP12, "Value")
}

fn expanded(element: Node<'_>, qualified: &str) -> String {
    element.resolve(qualified).map_or_else(|| qualified.to_owned(), |name| name.to_string())
}

/// Writes as references the characters that would make two lines differ and look alike, or break a line.
fn visible(escaped: &str) -> String {
    let mut shown = String::with_capacity(escaped.len());
    for c in escaped.chars() {
        let is_unseen = matches!(c, '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{200B}'..='\u{200F}' | '\u{FEFF}');
        match is_unseen || c.is_control() || (c.is_whitespace() && c != ' ') {
            true => shown += &format!("&#{};", u32::from(c)),
            false => shown.push(c),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::xpath::{Environment, Scalar, XPath};
    use crate::{Document, Limits};

    struct Bare;

    impl Environment for Bare {
        fn soap_namespace(&self) -> &str {
            ""
        }

        fn variable(&self, _: &str) -> Option<Scalar> {
            None
        }

        fn header(&self, _: &str) -> Option<String> {
            None
        }
    }

    fn diff(expected: &str, found: &str, ignore: &str) -> Option<String> {
        let both = [expected, found].map(|text| Document::parse(text.into(), Limits::default()).unwrap());
        let ignore = XPath::compile(ignore, &BTreeMap::new()).unwrap();
        let ignored: Vec<_> = both.iter().flat_map(|one| ignore.select(one.root(), &Bare)).collect();
        difference(both[0].element(), both[1].element(), &ignored)
    }

    #[test]
    fn the_way_of_writing_makes_no_difference() {
        let xsi = format!("xmlns:i='{INSTANCE}'");
        for (one, other) in [
            ("<a xmlns='u'><b/></a>", "<p:a xmlns:p='u' xmlns:idle='v'>\r\n\t<p:b></p:b> </p:a>"),
            ("<a x='1' p:y='2' xmlns:p='u'/>", "<a xmlns:q='u' q:y=\"2\" x='&#49;'>\n</a>"),
            ("<a>1 &lt; 2</a>", "<?xml version='1.0'?><a>1 <![CDATA[<]]><!-- c --> 2<?p?></a>"),
            ("<faultcode xmlns:s='u'>s:Client</faultcode>", "<faultcode xmlns:t='u'> t:Client </faultcode>"),
            (&format!("<a {xsi} xmlns='u' i:type='T'/>"), &format!("<p:a {xsi} xmlns:p='u' i:type='p:T'/>")),
        ] {
            assert_eq!(diff(one, other, "/none"), None);
        }
    }

    #[test]
    fn names_values_and_order_do() {
        for (one, other) in [
            ("<a xmlns='u'><b/></a>", "<p:a xmlns:p='u'><b/></p:a>"),
            ("<a><b/><c/></a>", "<a><c/><b/></a>"),
            ("<a><b/><c/></a>", "<a><b><c/></b></a>"),
            ("<a>x</a>", "<a>x </a>"),
            ("<a/>", "<a> </a>"),
            ("<a><b/></a>", "<a>&lt;b/></a>"),
            ("<a>x<b/></a>", "<a><b/>x</a>"),
            ("<a x='1'/>", "<a p:x='1' xmlns:p='u'/>"),
            ("<faultcode xmlns:s='u'>s:Client</faultcode>", "<faultcode xmlns:s='v'>s:Client</faultcode>"),
        ] {
            assert!(diff(one, other, "/none").is_some(), "{one} and {other}");
        }
    }

    #[test]
    fn what_is_ignored_may_differ_or_be_absent() {
        let (one, other) = ("<a id='1'><at>2</at><n>3<![CDATA[4]]></n></a>", "<a id='5'> <n>6</n></a>");
        assert_eq!(diff(one, other, "//@id | //at | //n/text()"), None);
        assert!(diff(one, other, "//@id | //at").is_some());
    }

    #[test]
    fn a_diff_shows_the_changed_lines_among_their_neighbours() {
        let shown = diff("<a><b>1</b><c>2</c></a>", "<a><b>1</b><c>3\n\u{A0}</c></a>", "/none").unwrap();
        assert_eq!(shown, "  <a>\n    <b>1</b>\n-   <c>2</c>\n+   <c>3&#10;&#160;</c>\n  </a>\n");
    }
}
