//! Refuses, before parsing, the shapes on which the parser's time or memory is far from linear.
//!
//! The parser searches lists: the attributes of an element, the prefixes in scope, and all namespaces so far. And an
//! outsize name makes it start again with a tree five times as large, whose nodes each copy an unescaped namespace.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use crate::{Error, Limits, tag};

// In bytes, and far above what any real vocabulary uses.
const LONGEST_NAME: usize = 4_000;
const LONGEST_PREFIX: usize = 250;
const LONGEST_NAMESPACE: usize = 1_000;
const LONGEST_ESCAPED_NAMESPACE: usize = 128;

/// No use of namespaces can make a shorter text costly.
const HARMLESS_LENGTH: usize = 8 * 1024;

pub(super) fn check_tags(text: &str, limits: Limits) -> Result<(), Error> {
    // An attribute takes at least ` a=""`, so either excess needs a long stretch without a `<`, which is rare.
    let stretch = limits.attributes.saturating_add(1).saturating_mul(5).min(LONGEST_NAME);
    if !has_stretch(text.as_bytes(), stretch) {
        return Ok(());
    }
    for range in tag::all(text.as_bytes()).filter(|range| range.len() > stretch) {
        let tag = &text.as_bytes()[range.clone()];
        if tag::attributes(tag, 0).nth(limits.attributes).is_some() {
            return Err(Error::TooManyAttributes(limits.attributes));
        }
        let mut names = tag::attributes(tag, 0).map(|found| found.name.len()).chain([tag::name_end(tag, 0) - 1]);
        if names.any(|length| length > LONGEST_NAME) {
            return Err(Error::over_limit_at(text, range.start, format!("a name is longer than {LONGEST_NAME} bytes")));
        }
    }
    Ok(())
}

fn has_stretch(text: &[u8], length: usize) -> bool {
    let mut at = 0;
    while text.len() - at > length {
        match memrchr(b'<', &text[at + 1..=at + length]) {
            Some(found) => at += 1 + found,
            None => return true,
        }
    }
    false
}

pub(super) fn check_namespaces(text: &str, limits: Limits) -> Result<(), Error> {
    let (bytes, most) = (text.as_bytes(), limits.attributes.max(Limits::default().attributes).saturating_mul(2));
    if text.len() < HARMLESS_LENGTH || is_plainly_modest(bytes, most, limits.depth as usize) {
        return Ok(());
    }
    // For each open element, how many declarations were in scope outside it.
    let (mut outside, mut in_scope, mut namespaces) = (Vec::new(), 0, Vec::new());
    for range in tag::all(bytes) {
        let (tag, refuse) = (&bytes[range.clone()], |reason| Error::over_limit_at(text, range.start, reason));
        if tag.starts_with(b"</") {
            in_scope = outside.pop().unwrap_or(0);
            continue;
        }
        let inside = in_scope + declare(tag, &mut namespaces, most).map_err(refuse)?;
        if inside > most {
            return Err(refuse(format!("more than {most} namespace declarations are in scope")));
        }
        if !tag[..tag::end(tag, 0)].ends_with(b"/>") {
            outside.push(std::mem::replace(&mut in_scope, inside));
        }
        if outside.len() > limits.depth as usize {
            return Err(Error::TooDeep(limits.depth));
        }
    }
    Ok(())
}

/// Looks only at tags that declare something, so nesting and CDATA can mislead it, but only to `false`.
fn is_plainly_modest(text: &[u8], most: usize, depth: usize) -> bool {
    // At worst every level has its even share of half the limit, and all that exceeds a share is in scope at once.
    let share = most / 2 / depth.max(1);
    let (mut excess, mut namespaces) = (0, Vec::new());
    declaring_tags(text).all(|range| {
        declare(&text[range], &mut namespaces, most).is_ok_and(|count| {
            excess += count.saturating_sub(share);
            excess <= most / 2
        })
    })
}

/// The stretches from one `<` to the next that hold `xmlns`.
fn declaring_tags(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    static XMLNS: LazyLock<Finder> = LazyLock::new(|| Finder::new("xmlns"));
    let mut at = 0;
    std::iter::from_fn(move || {
        let found = at + XMLNS.find(&text[at..])?;
        at = memchr(b'<', &text[found..]).map_or(text.len(), |length| found + length);
        Some(memrchr(b'<', &text[..found]).unwrap_or(0)..at)
    })
}

/// Adds the namespaces that `tag` declares to the sorted list of those seen so far. Gives the number of its declarations.
fn declare<'t>(tag: &'t [u8], namespaces: &mut Vec<&'t [u8]>, most: usize) -> Result<usize, String> {
    let mut count = 0;
    for found in tag::attributes(tag, 0) {
        let Some(prefix @ ([] | [b':', ..])) = tag[found.name].strip_prefix(b"xmlns") else { continue };
        count += 1;
        if prefix.len() > ":".len() + LONGEST_PREFIX {
            return Err(format!("a prefix is longer than {LONGEST_PREFIX} bytes"));
        }
        let namespace = &tag[found.value];
        let Err(place) = namespaces.binary_search(&namespace) else { continue };
        let escaped = namespace.iter().any(|byte| matches!(byte, b'&' | b'\t' | b'\r' | b'\n'));
        let longest = if escaped { LONGEST_ESCAPED_NAMESPACE } else { LONGEST_NAMESPACE };
        if namespace.len() > longest {
            return Err(format!("a namespace is longer than {longest} bytes"));
        }
        if namespaces.len() == most {
            return Err(format!("more than {most} different namespaces are declared"));
        }
        namespaces.insert(place, namespace);
    }
    Ok(count)
}
