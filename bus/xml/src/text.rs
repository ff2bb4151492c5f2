//! From bytes to text and back.

use std::borrow::Cow;
use std::ops::{Deref, Range};

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use quick_xml::encoding::{DetectedEncoding, detect_encoding};

use crate::{Error, tag};

/// UTF-8 text that shares its buffer with the bytes it was read from.
#[derive(Debug, Clone, Default)]
pub struct Text(Bytes);

impl Deref for Text {
    type Target = str;

    #[allow(unsafe_code)]
    fn deref(&self) -> &str {
        // SAFETY: a `Text` is made only from a `String`, or in `decode` from bytes that encoding_rs lent as a `str`.
        unsafe { std::str::from_utf8_unchecked(&self.0) }
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Text> for Bytes {
    fn from(text: Text) -> Self {
        text.0
    }
}

/// The way a text was encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Charset {
    encoding: &'static Encoding,
    bom: bool,
}

impl Charset {
    /// Whether `label` names an encoding that [`decode`] can read.
    pub fn is_known(label: &str) -> bool {
        by_label(label).is_ok()
    }

    /// Encodes an edited text the way its original was, or gives `None` where that could change a character.
    ///
    /// Labels such as ISO-8859-1 are read as their Windows supersets, so only added text that is ASCII
    /// (`added_ascii`) is sure to mean the same to the receiver.
    pub fn encode(self, text: &Text, added_ascii: bool) -> Option<Bytes> {
        if self.encoding == UTF_8 {
            return Some(if self.bom { ["\u{FEFF}", text].concat().into() } else { text.0.clone() });
        }
        let (bytes, used, unmappable) = self.encoding.encode(text);
        // ISO-2022-JP can read half-width katakana, but writes them at full width.
        let is_exact = || used.is_single_byte() || strictly(used, &bytes).is_some_and(|read| *read == **text);
        (added_ascii && used == self.encoding && !unmappable && is_exact()).then(|| bytes.into_owned().into())
    }
}

/// A text, without its byte order mark, and the charset it came in.
#[derive(Debug, Clone)]
pub struct Decoded {
    pub text: Text,
    pub charset: Charset,
}

/// Decodes strictly: by the byte order mark, else `charset`, else the XML declaration, else UTF-8 (RFC 7303 §3.2).
pub fn decode(bytes: &Bytes, charset: Option<&str>) -> Result<Decoded, Error> {
    let (encoding, bom) = choose(bytes, charset)?;
    let text = match strictly(encoding, &bytes[bom..]).ok_or(Error::Undecodable(encoding.name()))? {
        Cow::Borrowed(_) => Text(bytes.slice(bom..)),
        Cow::Owned(text) => text.into(),
    };
    Ok(Decoded { text, charset: Charset { encoding, bom: bom > 0 } })
}

/// Whether [`decode`] would take the bytes for an encoding such as UTF-16 or Shift_JIS, in which the byte for `<` or `]`
/// can be half of another character.
pub fn hides_markup(bytes: &[u8], charset: Option<&str>) -> bool {
    choose(bytes, charset).is_ok_and(|(encoding, _)| encoding != UTF_8 && !encoding.is_single_byte())
}

/// The encoding, and the length of its byte order mark.
fn choose(bytes: &[u8], charset: Option<&str>) -> Result<(&'static Encoding, usize), Error> {
    Ok(match (Encoding::for_bom(bytes), charset) {
        (Some(found), _) => found,
        (None, Some(label)) => (by_label(label)?, 0),
        (None, None) => (declared(bytes)?.unwrap_or(UTF_8), 0),
    })
}

/// Whether a reader that ranks the labels differently from [`decode`] would still see the same text.
pub fn labels_agree(bytes: &[u8], charset: Option<&str>, decoded: &Decoded) -> bool {
    let Charset { encoding: used, bom } = decoded.charset;
    let content = &bytes[Encoding::for_bom(bytes).map_or(0, |(_, length)| length)..];
    let in_declaration = declared_label(decoded.text.as_bytes()).map(|range| &decoded.text[range]);
    [charset, in_declaration].into_iter().flatten().all(|label| match by_label(label) {
        Ok(other) if other == used => true,
        // "UTF-16" names no byte order; the mark does.
        Ok(other) if bom && is_utf16(other) && is_utf16(used) => true,
        // No reader can take bytes that spell the declaration in ASCII for UTF-16.
        Ok(other) => strictly(other.output_encoding(), content).is_some_and(|text| *text == *decoded.text),
        Err(_) => false,
    })
}

/// Makes the XML declaration of `text`, if it names an encoding, name UTF-8.
pub fn relabel_as_utf8(text: Text) -> Text {
    match declared_label(text.as_bytes()) {
        Some(label) if !text[label.clone()].eq_ignore_ascii_case("utf-8") => {
            [&text[..label.start], "UTF-8", &text[label.end..]].concat().into()
        }
        _ => text,
    }
}

fn is_utf16(encoding: &'static Encoding) -> bool {
    encoding != encoding.output_encoding()
}

fn strictly<'b>(encoding: &'static Encoding, bytes: &'b [u8]) -> Option<Cow<'b, str>> {
    encoding.decode_without_bom_handling_and_without_replacement(bytes)
}

fn by_label(label: &str) -> Result<&'static Encoding, Error> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| Error::UnknownCharset(label.chars().take(40).collect()))
}

fn declared(bytes: &[u8]) -> Result<Option<&'static Encoding>, Error> {
    match detect_encoding(bytes) {
        Some(DetectedEncoding::Utf16LeLike) => Ok(Some(encoding_rs::UTF_16LE)),
        Some(DetectedEncoding::Utf16BeLike) => Ok(Some(encoding_rs::UTF_16BE)),
        _ => declared_label(bytes)
            .map(|label| by_label(&String::from_utf8_lossy(&bytes[label])).map(Encoding::output_encoding))
            .transpose(),
    }
}

fn declared_label(bytes: &[u8]) -> Option<Range<usize>> {
    let start = bytes.len() - bytes.trim_ascii_start().len();
    bytes[start..].strip_prefix(b"<?xml").filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace))?;
    tag::attributes(bytes, start).find(|found| &bytes[found.name.clone()] == b"encoding").map(|found| found.value)
}
