//! What the bindings to libxml2 and libxslt share.
//!
//! The libraries allocate from mimalloc, report to [`reports`] instead of stderr, and read only from [`sources`].
//! Their structures are opaque to Rust: the C files, compiled against the installed headers, read the fields.

#![allow(unsafe_code)]

pub(crate) mod reports;
pub(crate) mod sources;
pub(crate) mod walk;

use std::borrow::Cow;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Once;

use libmimalloc_sys::{mi_free, mi_malloc, mi_realloc, mi_usable_size};

unsafe extern "C" {
    fn wsmb_use_allocator(
        release: unsafe extern "C" fn(*mut c_void),
        allocate: unsafe extern "C" fn(usize) -> *mut c_void,
        reallocate: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void,
        size_of: unsafe extern "C" fn(*const c_void) -> usize,
    );
    fn wsmb_start_process();
    fn wsmb_start_thread();
}

/// Readies libxml2 for a piece of work on this thread. It comes before any other call into the libraries.
pub(crate) fn enter() {
    static PROCESS: Once = Once::new();
    thread_local!(static THREAD: Cell<bool> = const { Cell::new(false) });
    if !THREAD.replace(true) {
        // SAFETY: libxml2 has allocated nothing yet, and other threads wait here until it is set up.
        PROCESS.call_once(|| unsafe {
            wsmb_use_allocator(mi_free, mi_malloc, mi_realloc, mi_usable_size);
            wsmb_start_process();
        });
        // SAFETY: this sets the error handlers, which libxml2 keeps for each thread.
        unsafe { wsmb_start_thread() };
    }
    reports::take();
}

/// Reads a C string; null reads as empty.
///
/// # Safety
/// `text` is null, or ends with NUL and lives for `'a`.
pub(crate) unsafe fn text_at<'a>(text: *const c_char) -> Cow<'a, str> {
    // SAFETY: the caller's promise.
    if text.is_null() { "".into() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy() }
}

/// Cuts a text that may quote a message down to `limit` characters. The end stays: it tends to hold the verdict.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    let count = text.chars().count();
    if count <= limit {
        return text.to_owned();
    }
    let tail = limit / 3;
    text.chars().take(limit - tail - 1).chain(['…']).chain(text.chars().skip(count - tail)).collect()
}
