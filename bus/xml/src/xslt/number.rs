//! Numbers as text. libxml2 writes 2500000000 as `2.5e+09`, which XPath 1.0 (§4.2) forbids and `xs:decimal` refuses.

#![allow(unsafe_code)]

use std::ffi::c_int;

/// The digits of a number that libxml2 would give an exponent.
fn in_full(number: f64) -> Option<String> {
    if !number.is_finite() || number == 0.0 || (1e-5..1e9).contains(&number.abs()) {
        return None;
    }
    if number.fract() == 0.0 {
        return Some(number.to_string());
    }
    // The 15 significant digits that libxml2 keeps of all other fractions.
    format!("{number:.14e}").parse().ok().map(|rounded: f64| rounded.to_string())
}

/// Writes [`in_full`] as a C string, if there is one, and says whether it did.
///
/// # Safety
/// `text` has room for `size` bytes, which are initialised.
#[unsafe(no_mangle)]
unsafe extern "C" fn wsmb_number_in_full(number: f64, text: *mut u8, size: usize) -> c_int {
    let Some(digits) = in_full(number).filter(|digits| digits.len() < size) else { return 0 };
    // SAFETY: the caller's promise.
    let text = unsafe { std::slice::from_raw_parts_mut(text, size) };
    text[..digits.len()].copy_from_slice(digits.as_bytes());
    text[digits.len()] = 0;
    1
}
