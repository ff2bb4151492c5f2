//! The parts of a multipart/related package (MTOM and SwA), as ranges of its bytes.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use memchr::memmem;

use crate::{MediaType, ReadError};

#[derive(Debug)]
pub(crate) struct Package {
    pub parts: Vec<Part>,
    /// The index of the part that holds the envelope.
    pub root: usize,
}

#[derive(Debug)]
pub(crate) struct Part {
    /// From its delimiter line up to the next one.
    pub span: Range<usize>,
    /// Its header lines, without the empty line after them.
    pub head: Range<usize>,
    pub content: Range<usize>,
    /// Its Content-ID, without angle brackets.
    pub id: Option<String>,
}

impl Package {
    pub fn read(media: MediaType<'_>, bytes: &[u8], max_parts: usize) -> Result<Self, ReadError> {
        let boundary = media.get("boundary").filter(|boundary| !boundary.is_empty());
        let delimiter = format!("--{}", boundary.ok_or(ReadError::Mime("its Content-Type names no boundary"))?);
        let mut parts = Vec::new();
        let mut open: Option<(usize, usize)> = None;
        for at in memmem::find_iter(bytes, &delimiter).filter(|&at| at == 0 || bytes[at - 1] == b'\n') {
            let rest = &bytes[at + delimiter.len()..];
            let closes = rest.starts_with(b"--");
            let padding = rest.iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            if !closes && rest.get(padding) != Some(&b'\n') {
                continue;
            }
            if let Some((start, head)) = open {
                if parts.len() == max_parts {
                    return Err(ReadError::TooManyParts(max_parts));
                }
                parts.push(Part::read(bytes, start..at, head)?);
            }
            if closes && !parts.is_empty() {
                let start = media.get("start");
                let start = start.as_deref().map(bare_id);
                let root = parts.iter().position(|part| start.is_some() && part.id.as_deref() == start).unwrap_or(0);
                return Ok(Self { parts, root });
            }
            open = (!closes).then_some((at, at + delimiter.len() + padding + 1));
        }
        Err(ReadError::Mime(match open {
            Some(_) => "it ends before its closing boundary",
            None => "no part starts with the boundary that its Content-Type names",
        }))
    }

    pub fn root(&self) -> &Part {
        &self.parts[self.root]
    }

    pub fn attachments(&self) -> impl Iterator<Item = &Part> {
        self.parts.iter().enumerate().filter(|(index, _)| *index != self.root).map(|(_, part)| part)
    }
}

impl Part {
    fn read(bytes: &[u8], span: Range<usize>, head_start: usize) -> Result<Self, ReadError> {
        let mut head = head_start..head_start;
        for line in bytes[head_start..span.end].split_inclusive(|&byte| byte == b'\n') {
            if matches!(line, b"\n" | b"\r\n") {
                let start = head.end + line.len();
                // The line break before a delimiter belongs to the delimiter (RFC 2046 §5.1.1), and is of the
                // same kind as the others: in a package with bare LFs, a CR there is content.
                let content = &bytes[start..span.end];
                let content = content.strip_suffix(line).or(content.strip_suffix(b"\n")).unwrap_or(content);
                let mut part = Self { span, head, content: start..start + content.len(), id: None };
                part.id = part.header(bytes, "Content-ID").map(|id| bare_id(&id).to_owned());
                return Ok(part);
            }
            head.end += line.len();
            if head.len() > MAX_HEAD {
                break;
            }
        }
        Err(ReadError::Mime("a part has no empty line after its headers"))
    }

    /// Each header's name and its whole text, continuation lines included.
    fn fields<'b>(&self, bytes: &'b [u8]) -> impl Iterator<Item = (&'b [u8], &'b [u8])> {
        let mut rest = &bytes[self.head.clone()];
        std::iter::from_fn(move || {
            let end = memchr::memchr_iter(b'\n', rest).find(|&at| !matches!(rest.get(at + 1), Some(b' ' | b'\t')))?;
            let field;
            (field, rest) = rest.split_at(end + 1);
            Some((field.split(|&byte| byte == b':').next()?.trim_ascii(), field))
        })
    }

    pub fn headers(&self, bytes: &[u8], name: &str) -> impl Iterator<Item = String> {
        self.fields(bytes).filter(move |(own, _)| own.eq_ignore_ascii_case(name.as_bytes())).map(|(_, field)| {
            let field = String::from_utf8_lossy(field).replace(['\r', '\n'], "");
            field.split_once(':').map_or("", |(_, value)| value.trim()).to_owned()
        })
    }

    pub fn header(&self, bytes: &[u8], name: &str) -> Option<String> {
        self.headers(bytes, name).next()
    }

    /// The header lines with some values changed or added; `None` removes a header.
    pub fn head_with(&self, bytes: &[u8], changes: &[(&str, Option<&str>)]) -> Vec<u8> {
        let line_break = if bytes[..self.content.start].ends_with(b"\r\n") { "\r\n" } else { "\n" };
        let is_changed = |own: &[u8]| changes.iter().any(|(name, _)| own.eq_ignore_ascii_case(name.as_bytes()));
        let mut kept = self.fields(bytes).filter(|(own, _)| !is_changed(own)).map(|(_, field)| field).peekable();
        // An indented first line would continue a header that was put before it.
        let mut head = kept.next_if(|field| matches!(field[0], b' ' | b'\t')).unwrap_or_default().to_vec();
        for (name, value) in changes.iter().filter_map(|(name, value)| Some((name, (*value)?))) {
            head.extend(format!("{name}: {value}{line_break}").bytes());
        }
        head.extend(kept.flatten());
        head
    }

    /// The transfer encoding, if it is one that changes the bytes.
    pub fn transfer_encoding(&self, bytes: &[u8]) -> Option<String> {
        let name = self.header(bytes, "Content-Transfer-Encoding")?.to_ascii_lowercase();
        matches!(name.as_str(), "base64" | "quoted-printable").then_some(name)
    }

    /// The content, with its transfer encoding undone.
    pub fn decoded(&self, bytes: &Bytes) -> Result<Bytes, ReadError> {
        let content = bytes.slice(self.content.clone());
        let decoded = match self.transfer_encoding(bytes).as_deref() {
            None => return Ok(content),
            Some("base64") => {
                let digits: Vec<u8> = content.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
                BASE64_STANDARD.decode(digits).ok()
            }
            Some(_) => quoted_printable::decode(&content, quoted_printable::ParseMode::Robust).ok(),
        };
        decoded.map(Bytes::from).ok_or(ReadError::Mime("a part is not in the transfer encoding that it names"))
    }
}

const MAX_HEAD: usize = 64 << 10;

/// Whether a reader could take a line of a part for the start of the next.
pub(crate) fn holds_delimiter(part: &[u8], boundary: &str) -> bool {
    let line = format!("\n--{boundary}");
    part.starts_with(&line.as_bytes()[1..]) || memmem::find(part, line.as_bytes()).is_some()
}

pub(crate) fn bare_id(id: &str) -> &str {
    id.trim().trim_start_matches('<').trim_end_matches('>')
}

/// The Content-IDs that `cid:` URLs in a text name (RFC 2392), each with the place of what follows `cid:`.
pub(crate) fn references(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    let mut read = 0;
    memmem::find_iter(text.as_bytes(), "cid:").map(|at| at + 4).filter_map(move |start| {
        if start < read {
            return None;
        }
        read = text[start..].find(['"', '\'', '<', ']', ' ', '\t', '\r', '\n']).map_or(text.len(), |end| start + end);
        Some((start..read, percent_encoding::percent_decode_str(&text[start..read]).decode_utf8_lossy().into_owned()))
    })
}
