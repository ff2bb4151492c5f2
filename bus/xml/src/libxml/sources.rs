//! The only texts that libxml2 can load by URI. It reaches no file and no network.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_char, c_int};
use std::ptr;

use percent_encoding::percent_decode_str;
use url::Url;

use super::text_at;
use crate::WHITESPACE;

thread_local!(static SOURCES: RefCell<HashMap<String, String>> = RefCell::default());

/// Lets libxml2 load these (URI, text) pairs on this thread while `work` runs.
pub(crate) fn offer<'a, T>(sources: impl Iterator<Item = (&'a str, &'a str)>, work: impl FnOnce() -> T) -> T {
    SOURCES.set(sources.map(|(uri, text)| (canonical(uri), without_declaration(text))).collect());
    let result = work();
    SOURCES.take();
    result
}

/// One spelling of a URI, since libxml2 escapes what it resolves in its own way.
pub(crate) fn canonical(uri: &str) -> String {
    let normal = Url::parse(uri).map_or_else(|_| uri.to_owned(), String::from);
    percent_decode_str(&normal).decode_utf8_lossy().into_owned()
}

/// The text is UTF-8 by now, whatever its declaration says. Lines keep their numbers.
fn without_declaration(text: &str) -> String {
    let text = text.trim_start_matches('\u{FEFF}');
    let declared = text.trim_start_matches(WHITESPACE).strip_prefix("<?xml").is_some_and(|x| x.starts_with(WHITESPACE));
    match text.split_once("?>") {
        Some((declaration, rest)) if declared => "\n".repeat(declaration.matches('\n').count()) + rest,
        _ => text.to_owned(),
    }
}

/// The text offered as `uri`, which lives until [`offer`] returns, or null.
///
/// # Safety
/// `uri` is a C string and `length` can be written.
#[unsafe(no_mangle)]
unsafe extern "C" fn wsmb_find_source(uri: *const c_char, length: *mut c_int) -> *const u8 {
    // SAFETY: the caller's promise.
    let (uri, length) = unsafe { (text_at(uri), &mut *length) };
    let found = SOURCES.with_borrow(|sources| {
        let text = sources.get(&canonical(&uri))?;
        *length = text.len().try_into().ok()?;
        Some(text.as_ptr())
    });
    found.unwrap_or(ptr::null())
}
