/// Why some bytes are not an XML document that the bus will read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the charset {0:?} is not known")]
    UnknownCharset(String),
    #[error("the bytes are not valid {0}; name the real encoding in the charset or the XML declaration")]
    Undecodable(&'static str),
    #[error("not well-formed XML at line {line}, column {column}: {reason}")]
    Malformed { line: usize, column: usize, reason: String },
    #[error("a document type declaration (DTD) is not allowed")]
    Dtd,
    #[error("elements are nested deeper than the limit of {0}")]
    TooDeep(u32),
    #[error("an element has more attributes and namespace declarations than the limit of {0}")]
    TooManyAttributes(usize),
    #[error("at line {line}, {reason}")]
    OverLimit { line: usize, reason: String },
}

impl Error {
    pub(crate) fn over_limit_at(text: &str, offset: usize, reason: String) -> Self {
        Self::OverLimit { line: line_at(text, offset), reason }
    }

    pub(crate) fn malformed_at(text: &str, offset: usize, reason: String) -> Self {
        let before = &text[..offset];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self::Malformed { line: line_at(text, offset), column: before[line_start..].chars().count() + 1, reason }
    }
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}
