//! XML Schema 1.0 validation, by libxml2's streaming validator, fed from the tree without a second parse.
//!
//! The verdicts are those of `xmllint --stream --schema`, but for two cases where it refuses what the specification
//! allows: a CDATA section counts as plain text (so white space in one may stand between elements), and the prefix
//! `xml` is bound in QName values. As in any streaming use of libxml2, `xs:ID` and `xs:IDREF` values are checked for
//! their form only; `xs:unique`, `xs:key` and `xs:keyref` are enforced.

#![allow(unsafe_code)]

mod feed;
mod invalid;
mod validator;

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_void};
use std::fmt;
use std::ptr::NonNull;

pub use invalid::Invalid;

use crate::libxml::{self, reports, sources};
use crate::{Name, Node};

// From libxml2's `xmlParserErrors`.
const NOT_DETERMINISTIC: i32 = 3070;
const IMPORT_NOT_FOUND: i32 = 3084;

unsafe extern "C" {
    fn wsmb_schema_compile(uri: *const c_char) -> *mut c_void;
    fn xmlSchemaFree(schema: *mut c_void);
}

/// A compiled set of schema documents.
#[derive(Debug)]
pub struct Schema(NonNull<c_void>);

// SAFETY: a compiled schema belongs to no thread.
unsafe impl Send for Schema {}
// SAFETY: validation only reads the schema; all that changes is in a context made for each call.
unsafe impl Sync for Schema {}

impl Schema {
    /// Compiles the document `root` with all that it imports and includes.
    ///
    /// `documents` maps absolute URIs to texts, and nothing else is read. An import that is not among them is an
    /// error only if something in it is needed.
    pub fn compile(root: &str, documents: &BTreeMap<String, String>) -> Result<Self, CompileError> {
        libxml::enter();
        let uri = CString::new(root).unwrap_or_default();
        let texts = documents.iter().map(|(uri, text)| (uri.as_str(), text.as_str()));
        // SAFETY: `uri` is a C string that outlives the call.
        let schema = sources::offer(texts, || unsafe { wsmb_schema_compile(uri.as_ptr()) });
        NonNull::new(schema).map(Self).ok_or_else(|| CompileError::from_reports(root, documents))
    }

    /// Checks an element against its global declaration, with every namespace in scope, up to the first error.
    ///
    /// An `xop:Include` stands for the base64 text that `binary` gives for its `href` (XOP 1.0 §3.2).
    /// `xsi:schemaLocation` is never followed.
    pub fn validate(&self, element: Node<'_>, binary: &dyn Fn(&str) -> Option<String>) -> Result<(), Invalid> {
        self.validate_without(element, element.name(), &[], binary)
    }

    /// Like [`Schema::validate`], as if the element had the name of the global `declaration`, and itself lacked the
    /// attributes in `ignored`.
    pub fn validate_without(
        &self,
        element: Node<'_>,
        declaration: Name<'_>,
        ignored: &[Name<'_>],
        binary: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), Invalid> {
        feed::validate(self, element, declaration, ignored, binary)
    }
}

impl Drop for Schema {
    fn drop(&mut self) {
        // SAFETY: the schema is ours, and every validator that borrowed it is gone.
        unsafe { xmlSchemaFree(self.0.as_ptr()) }
    }
}

/// Why a set of schemas does not compile.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CompileError {
    /// At least one.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    /// The document's URI, as it was given.
    pub document: String,
    /// The line on which the start tag at fault ends, or 0. libxml2 counts no further than 65,535.
    pub line: usize,
    pub message: String,
    /// A content model is not deterministic (Unique Particle Attribution, XSD Part 1 §3.8.6).
    pub ambiguous: bool,
}

impl CompileError {
    fn from_reports(root: &str, documents: &BTreeMap<String, String>) -> Self {
        let reports = reports::take();
        // A missing import is only a warning, but it explains the errors that follow it.
        let broken = reports.iter().any(|report| report.is_error && report.code != NOT_DETERMINISTIC);
        let given: BTreeMap<_, _> = documents.keys().map(|uri| (sources::canonical(uri), uri.as_str())).collect();
        let mut problems: Vec<_> = reports
            .into_iter()
            .filter(|report| report.is_error || broken && report.code == IMPORT_NOT_FOUND)
            .map(|report| Problem {
                document: given.get(&sources::canonical(&report.file)).copied().unwrap_or(root).to_owned(),
                line: report.line,
                message: report.message,
                ambiguous: report.code == NOT_DETERMINISTIC,
            })
            .collect();
        if problems.is_empty() {
            let message = "libxml2 refused the schema and gave no reason".into();
            problems.push(Problem { document: root.into(), line: 0, message, ambiguous: false });
        }
        Self { problems }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.document, self.message),
            line => write!(f, "{}, line {line}: {}", self.document, self.message),
        }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let shown: Vec<_> = self.problems.iter().take(SHOWN).map(Problem::to_string).collect();
        f.write_str(&shown.join("\n"))?;
        match self.problems.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, "\nand {more} more"),
        }
    }
}

impl std::error::Error for CompileError {}
