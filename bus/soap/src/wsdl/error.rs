use std::fmt;

/// Why a contract or a schema cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct LoadError {
    /// A path, or a URL without credentials.
    pub document: String,
    pub line: Option<usize>,
    pub cause: String,
}

impl LoadError {
    pub(super) fn new(document: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self { document: document.to_string(), line: None, cause: cause.to_string() }
    }

    pub(super) fn at(document: impl fmt::Display, line: usize, cause: impl fmt::Display) -> Self {
        Self { line: Some(line).filter(|line| *line > 0), ..Self::new(document, cause) }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.document, self.cause),
            None => write!(f, "{}: {}", self.document, self.cause),
        }
    }
}
