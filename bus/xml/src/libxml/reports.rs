//! Collects what the libraries would print, for the thread that caused it.

use std::cell::RefCell;
use std::ffi::{c_char, c_int};

use super::text_at;

/// A broken schema can raise an error for each of its lines.
const MOST_KEPT: usize = 1000;

#[derive(Debug)]
pub(crate) struct Report {
    /// Otherwise it is a warning.
    pub is_error: bool,
    /// One of libxml2's `xmlParserErrors`, or 0.
    pub code: i32,
    pub file: String,
    pub line: usize,
    pub message: String,
}

thread_local!(static REPORTS: RefCell<Vec<Report>> = const { RefCell::new(Vec::new()) });

/// The reports since the last call, oldest first.
pub(crate) fn take() -> Vec<Report> {
    REPORTS.take()
}

/// # Safety
/// `file` and `message` are null or C strings.
#[unsafe(no_mangle)]
unsafe extern "C" fn wsmb_on_report(
    is_error: c_int,
    code: c_int,
    file: *const c_char,
    line: c_int,
    message: *const c_char,
) {
    // SAFETY: the caller's promise.
    let (file, message) = unsafe { (text_at(file), text_at(message)) };
    let report = Report {
        is_error: is_error != 0,
        code,
        file: file.into_owned(),
        line: line.try_into().unwrap_or(0),
        message: message.trim_end().to_owned(),
    };
    // A thread that is ending has nobody to tell.
    let _ = REPORTS.try_with(|reports| {
        let mut reports = reports.borrow_mut();
        if reports.len() < MOST_KEPT {
            reports.push(report);
        }
    });
}
