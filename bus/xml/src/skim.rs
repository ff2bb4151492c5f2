//! A look at the first tags of a text that has not been decoded or checked, for when parsing it would be waste.

use std::borrow::Cow;

use crate::tag;

/// A start or end tag, in any encoding whose markup is ASCII.
#[derive(Debug, Clone, Copy)]
pub struct Tag<'t>(&'t [u8]);

/// The tags of `text`, leaving out comments, CDATA and processing instructions.
pub fn skim(text: &[u8]) -> impl Iterator<Item = Tag<'_>> {
    tag::all(text).map(|range| Tag(&text[range])).filter(|tag| !tag.0.starts_with(b"<!"))
}

impl<'t> Tag<'t> {
    pub fn is_end(self) -> bool {
        self.0.starts_with(b"</")
    }

    /// Whether it is written as `<a/>`.
    pub fn is_empty(self) -> bool {
        self.0[..tag::end(self.0, 0)].ends_with(b"/>")
    }

    /// A start tag's prefix and local name.
    pub fn name(self) -> (&'t [u8], &'t [u8]) {
        let name = &self.0[1..tag::name_end(self.0, 0)];
        name.iter().position(|&byte| byte == b':').map_or((&[], name), |colon| (&name[..colon], &name[colon + 1..]))
    }

    /// The namespace that this tag declares for a prefix; empty if it cannot be read.
    pub fn declaration(self, prefix: &[u8]) -> Option<Cow<'t, str>> {
        let declares = |name: &[u8]| match name.strip_prefix(b"xmlns") {
            Some([b':', own @ ..]) => own == prefix,
            Some([]) => prefix.is_empty(),
            _ => false,
        };
        let found = tag::attributes(self.0, 0).find(|found| declares(&self.0[found.name.clone()]))?;
        let written = str::from_utf8(&self.0[found.value]).unwrap_or_default();
        Some(quick_xml::escape::unescape(written).unwrap_or_default())
    }
}
