//! Byte positions inside start tags, which the tree does not keep.

use std::ops::Range;

use memchr::{memchr, memmem};

/// Where an attribute or namespace declaration is written.
pub(crate) struct Written {
    pub name: Range<usize>,
    /// Between the quotes.
    pub value: Range<usize>,
}

/// The end of the name of the tag that opens at `start`.
pub(crate) fn name_end(text: &[u8], start: usize) -> usize {
    let ends = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b'>' | b'/');
    text[start..].iter().position(ends).map_or(text.len(), |length| start + length)
}

/// The attributes of the tag that opens at `start`, as far as it is well-formed.
pub(crate) fn attributes(text: &[u8], start: usize) -> impl Iterator<Item = Written> {
    let skip_space = |at: usize| text.len() - text[at..].trim_ascii_start().len();
    let mut at = name_end(text, start);
    std::iter::from_fn(move || {
        let name_start = skip_space(at);
        let equals = name_start + text[name_start..].iter().position(|byte| matches!(byte, b'=' | b'>' | b'<'))?;
        if text[equals] != b'=' {
            return None;
        }
        let open = skip_space(equals + 1);
        let quote = *text.get(open).filter(|quote| matches!(quote, b'"' | b'\''))?;
        let close = open + 1 + memchr(quote, &text[open + 1..])?;
        at = close + 1;
        let name = name_start..name_start + text[name_start..equals].trim_ascii_end().len();
        Some(Written { name, value: open + 1..close })
    })
}

/// The position after the `>` of the well-formed tag that opens at `start`.
pub(crate) fn end(text: &[u8], start: usize) -> usize {
    let last = attributes(text, start).last().map_or(start, |found| found.value.end);
    memchr(b'>', &text[last..]).map_or(text.len(), |length| last + length + 1)
}

/// Each start and end tag, with the text up to the next `<`. The text need not be well-formed.
pub(crate) fn all(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    const OPAQUE: [(&[u8], &[u8]); 3] = [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>")];
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + memchr(b'<', &text[at..])?;
            let Some((open, close)) = OPAQUE.iter().find(|(open, _)| text[start..].starts_with(open)) else {
                at = memchr(b'<', &text[start + 1..]).map_or(text.len(), |length| start + 1 + length);
                return Some(start..at);
            };
            at = start + open.len() + memmem::find(&text[start + open.len()..], close)?;
        }
    })
}
