//! Byte positions inside start tags, which the tree does not keep.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};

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

/// Whether a tag has more than `limit` attributes. It is asked before parsing, which is quadratic in them.
pub(crate) fn any_exceeds(text: &[u8], limit: usize) -> bool {
    // Such a tag is a stretch of at least ` a=""` per attribute without a `<`. Most messages have none that long.
    let stretch = limit.saturating_add(1).saturating_mul(5);
    let mut at = 0;
    while text.len() - at > stretch {
        match memrchr(b'<', &text[at + 1..=at + stretch]) {
            Some(found) => at += 1 + found,
            None => return count_exceeds(text, limit),
        }
    }
    false
}

fn count_exceeds(text: &[u8], limit: usize) -> bool {
    const OPAQUE: [(&[u8], &[u8]); 3] = [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>")];
    let mut at = 0;
    while let Some(found) = memchr(b'<', &text[at..]) {
        let rest = &text[at + found..];
        let length = match OPAQUE.iter().find(|(open, _)| rest.starts_with(open)) {
            Some((open, close)) => memmem::find(&rest[open.len()..], close).map_or(rest.len(), |end| open.len() + end),
            None => {
                let length = memchr(b'<', &rest[1..]).map_or(rest.len(), |next| next + 1);
                if length / 5 > limit && attributes(&rest[..length], 0).nth(limit).is_some() {
                    return true;
                }
                length
            }
        };
        at += found + length;
    }
    false
}
