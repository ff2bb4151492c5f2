//! Content-Type values, read as leniently as SOAP stacks write them and edited in place.

use std::borrow::Cow;
use std::ops::Range;

/// A view of a Content-Type. Unquoted URLs, stray semicolons and folded lines are all accepted.
#[derive(Debug, Clone, Copy)]
pub struct MediaType<'a>(pub &'a str);

struct Parameter<'a> {
    name: &'a str,
    value: Cow<'a, str>,
    /// From its semicolon to the next.
    range: Range<usize>,
    /// Its quote is never closed, so it would take in whatever was added after it.
    is_open: bool,
}

impl<'a> MediaType<'a> {
    /// The type without its parameters.
    pub fn essence(self) -> &'a str {
        self.0[..self.essence_end()].trim_ascii()
    }

    pub fn is(self, essence: &str) -> bool {
        self.essence().eq_ignore_ascii_case(essence)
    }

    pub fn is_xml(self) -> bool {
        let subtype = self.essence().as_bytes().rsplit(|byte| matches!(byte, b'/' | b'+')).next();
        subtype.is_some_and(|subtype| subtype.eq_ignore_ascii_case(b"xml"))
    }

    pub fn is_multipart(self) -> bool {
        self.is("multipart/related")
    }

    pub fn get(self, name: &str) -> Option<Cow<'a, str>> {
        self.all(name).next()
    }

    /// Every value that is given for a parameter.
    pub fn all(self, name: &str) -> impl Iterator<Item = Cow<'a, str>> {
        self.parameters().filter(move |found| found.name.eq_ignore_ascii_case(name)).map(|found| found.value)
    }

    /// This type with one parameter set, or removed, and the others as they were written.
    pub fn with(self, name: &str, value: Option<&str>) -> String {
        let (mut edited, mut open) = (self.0[..self.essence_end()].to_owned(), "");
        for other in self.parameters().filter(|found| !found.name.is_empty() && !found.name.eq_ignore_ascii_case(name))
        {
            if other.is_open { open = &self.0[other.range] } else { edited.push_str(&self.0[other.range]) }
        }
        match value {
            Some(value) if name == "charset" => format!("{edited}; {name}={value}{open}"),
            Some(value) => format!("{edited}; {name}={}{open}", quote(value)),
            None => edited + open,
        }
    }

    pub fn with_essence(self, essence: &str) -> String {
        format!("{essence}{}", &self.0[self.essence_end()..])
    }

    fn essence_end(self) -> usize {
        self.0.bytes().position(|byte| byte == b';').unwrap_or(self.0.len())
    }

    fn parameters(self) -> impl Iterator<Item = Parameter<'a>> {
        let (text, mut at) = (self.0, self.essence_end());
        std::iter::from_fn(move || {
            let start = at;
            let (mut quoted, mut escaped) = (false, false);
            let length = text.get(start + 1..)?.bytes().position(|byte| {
                quoted ^= byte == b'"' && !escaped;
                escaped = quoted && byte == b'\\' && !escaped;
                byte == b';' && !quoted
            });
            at = length.map_or(text.len(), |length| start + 1 + length);
            let written = &text[start + 1..at];
            let equals = written.bytes().position(|byte| byte == b'=');
            let (name, value) = equals.map_or((written, ""), |at| (&written[..at], &written[at + 1..]));
            Some(Parameter {
                name: name.trim_ascii(),
                value: unquote(value.trim_ascii()),
                range: start..at,
                is_open: quoted,
            })
        })
    }
}

pub(crate) fn quote(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
}

pub(crate) fn unquote(value: &str) -> Cow<'_, str> {
    match value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if inner.contains('\\') => {
            let mut chars = inner.chars();
            std::iter::from_fn(|| chars.next().and_then(|c| if c == '\\' { chars.next() } else { Some(c) })).collect()
        }
        Some(inner) => inner.into(),
        None => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::MediaType;

    #[test]
    fn reads_parameters_as_stacks_write_them() {
        let media = MediaType(r#"Multipart/Related;type=text/xml; Start-Info="a; action=\"urn:x\"" ;boundary=u:1=;"#);
        assert!(media.is_multipart());
        assert_eq!(media.get("type").unwrap(), "text/xml");
        assert_eq!(media.get("start-info").unwrap(), r#"a; action="urn:x""#);
        assert_eq!(media.get("boundary").unwrap(), "u:1=");
        assert_eq!(media.get("action"), None);
    }

    #[test]
    fn an_edit_keeps_the_spelling_of_other_parameters() {
        let media = MediaType("application/soap+xml;Charset=UTF-8;action=old;");
        assert_eq!(media.with("action", Some("a\"b")), r#"application/soap+xml;Charset=UTF-8; action="a\"b""#);
        assert_eq!(media.with("action", None), "application/soap+xml;Charset=UTF-8");
    }
}
