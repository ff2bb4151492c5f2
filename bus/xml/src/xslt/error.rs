//! Why a stylesheet does not load, or a transform gives no result.

use std::fmt;
use std::path::PathBuf;

use super::engine::Stopped;
use super::files::Files;
use crate::libxml::reports::Report;
use crate::libxml::shorten;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadError {
    pub file: PathBuf,
    /// From 1, or 0 when no line is at fault.
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file.display(), self.cause),
            line => write!(f, "{}, line {line}: {}", self.file.display(), self.cause),
        }
    }
}

impl std::error::Error for LoadError {}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TransformError {
    /// The text of an `xsl:message terminate="yes"`.
    #[error("the stylesheet stopped: {0}")]
    Terminated(String),
    /// A run-time error, with the file's name and line where they are known. It can quote the message.
    #[error("the transform failed: {0}")]
    Failed(String),
}

impl TransformError {
    pub(super) fn new(stopped: Stopped, files: &Files) -> Self {
        let (place, cause) = match stopped {
            Stopped::Terminated(text) => return Self::Terminated(text),
            Stopped::TooDeep(place) => {
                (place, format!("instructions nest over {} deep; the recursion may be endless", super::DEEP))
            }
            Stopped::Failed(place, cause) => (place, cause),
        };
        let named = place.and_then(|place| Some((files.all.get(place.file)?.path.file_name()?, place.line)));
        Self::Failed(match named {
            Some((name, line)) => format!("{}, line {line}: {cause}", name.display()),
            None => cause,
        })
    }
}

/// A line in one of a stylesheet's [`Files`].
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Place {
    pub file: usize,
    pub line: usize,
}

/// The place and the cause of the first error. libxslt reports them apart, as in
/// `runtime error: file wsmb:0 line 3 element value-of` and `XPath evaluation returned no result.`
pub(super) fn explain(reports: &[Report]) -> (Option<Place>, String) {
    let is_place = |text: &&str| {
        matches!(text.split(':').next(), Some("error" | "runtime error" | "compilation error"))
            && (!text.contains(':') || text.contains(": file ") || text.contains(": element "))
    };
    let (places, causes): (Vec<_>, Vec<_>) = reports.iter().map(|report| report.message.as_str()).partition(is_place);
    let place = places.iter().find_map(|text| {
        let (file, rest) = text.split_once(": file wsmb:")?.1.split_once(" line ")?;
        Some(Place { file: file.parse().ok()?, line: rest.split(' ').next()?.parse().ok()? })
    });
    let cause = match causes.into_iter().find(|cause| !cause.is_empty()) {
        Some(cause) if cause.contains("Operation limit exceeded") => "it takes more steps than a transform may",
        Some(cause) => without_function_name(cause),
        None => "libxslt gave no reason",
    };
    (place, shorten(&cause.replace('\n', " "), 600))
}

/// libxslt starts many messages with the name of one of its C functions, which tells a user nothing.
fn without_function_name(message: &str) -> &str {
    let is_function = |name: &str| {
        let rest = ["xslt", "exslt", "xml"].iter().find_map(|library| name.strip_prefix(library));
        rest.is_some_and(|rest| {
            rest.starts_with(char::is_uppercase) && rest.trim_end().chars().all(char::is_alphanumeric)
        })
    };
    message.split_once(": ").filter(|(name, _)| is_function(name)).map_or(message, |(_, rest)| rest)
}
