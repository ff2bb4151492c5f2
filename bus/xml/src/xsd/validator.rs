//! One run of libxml2's validator: start tags, text and end tags go in, and each says whether all is still valid.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use super::Schema;
use crate::{Attribute, Name, libxml};

unsafe extern "C" {
    fn wsmb_validator_new(schema: *mut c_void) -> *mut c_void;
    fn wsmb_validator_free(validator: *mut c_void);
    fn wsmb_validator_start(
        validator: *mut c_void,
        local: *const u8,
        namespace: *const u8,
        binding_count: c_int,
        bindings: *const *const u8,
        attribute_count: c_int,
        attributes: *const *const u8,
    ) -> c_int;
    fn wsmb_validator_text(validator: *mut c_void, text: *const u8, length: c_int) -> c_int;
    fn wsmb_validator_end(validator: *mut c_void, local: *const u8, namespace: *const u8) -> c_int;
}

/// The validator refused an event, and must be given no more. The reason is in the thread's reports.
pub(super) struct Refused;

pub(super) struct Validator<'s> {
    raw: NonNull<c_void>,
    /// One for each level reached so far, to be used again. The first `depth` are open.
    tags: Vec<Tag>,
    depth: usize,
    pointers: Vec<*const u8>,
    /// Text since the last tag. It goes in as one piece, since libxml2 takes quadratic time to join pieces.
    text: Vec<u8>,
    schema: PhantomData<&'s Schema>,
}

/// The C strings of a start tag, which libxml2 points into until the element ends.
#[derive(Default)]
struct Tag {
    bytes: Vec<u8>,
    local: Offset,
    namespace: Offset,
    /// What SAX2 wants: (prefix, namespace) for each binding, then
    /// (local name, prefix, namespace, value, end of value) for each attribute.
    fields: Vec<Offset>,
}

/// A place in [`Tag::bytes`], or a null pointer.
type Offset = Option<usize>;

impl Tag {
    fn add(&mut self, text: &str) -> Offset {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(text.as_bytes());
        self.bytes.push(0);
        Some(start)
    }

    fn add_unless_empty(&mut self, text: &str) -> Offset {
        if text.is_empty() { None } else { self.add(text) }
    }

    fn fill(&mut self, name: Name<'_>, bindings: &[(&str, &str)], attributes: &[Attribute<'_>]) {
        self.bytes.clear();
        self.fields.clear();
        self.local = self.add(name.local);
        self.namespace = self.add_unless_empty(name.namespace);
        for (prefix, namespace) in bindings {
            let binding = [self.add_unless_empty(prefix), self.add(namespace)];
            self.fields.extend(binding);
        }
        for Attribute { name, value, .. } in attributes {
            let (local, namespace) = (self.add(name.local), self.add_unless_empty(name.namespace));
            // libxml2's parser hands an ampersand on as `&#38;`, and its validator undoes that.
            let value = if value.contains('&') { self.add(&value.replace('&', "&#38;")) } else { self.add(value) };
            self.fields.extend([local, None, namespace, value, Some(self.bytes.len() - 1)]);
        }
    }

    fn pointer(&self, offset: Offset) -> *const u8 {
        offset.map_or(ptr::null(), |offset| self.bytes[offset..].as_ptr())
    }
}

impl<'s> Validator<'s> {
    pub fn new(schema: &'s Schema) -> Result<Self, Refused> {
        libxml::enter();
        // SAFETY: the schema is borrowed for as long as the validator lives.
        let raw = NonNull::new(unsafe { wsmb_validator_new(schema.0.as_ptr()) }).ok_or(Refused)?;
        Ok(Self {
            raw,
            tags: Vec::with_capacity(8),
            depth: 0,
            pointers: Vec::new(),
            text: Vec::with_capacity(128),
            schema: PhantomData,
        })
    }

    pub fn add_text(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    /// Hands over the text that was added. It comes before each start tag.
    #[inline]
    pub fn flush_text(&mut self) -> Result<(), Refused> {
        if self.text.is_empty() {
            return Ok(());
        }
        let length = count(self.text.len())?;
        self.text.push(0);
        // SAFETY: the text has `length` bytes and a NUL, and libxml2 copies what it keeps.
        let verdict = unsafe { wsmb_validator_text(self.raw.as_ptr(), self.text.as_ptr(), length) };
        self.text.clear();
        accepted(verdict)
    }

    #[inline]
    pub fn start(
        &mut self,
        name: Name<'_>,
        bindings: &[(&str, &str)],
        attributes: &[Attribute<'_>],
    ) -> Result<(), Refused> {
        if self.depth == self.tags.len() {
            self.tags.push(Tag { bytes: Vec::with_capacity(128), ..Tag::default() });
        }
        let tag = &mut self.tags[self.depth];
        self.depth += 1;
        tag.fill(name, bindings, attributes);
        count(tag.bytes.len())?;
        self.pointers.clear();
        self.pointers.extend(tag.fields.iter().map(|&offset| tag.pointer(offset)));
        let (binding_fields, attribute_fields) = self.pointers.split_at(2 * bindings.len());
        // SAFETY: the arrays have the layout and lengths of SAX2. The strings are in `tag.bytes`, which stays
        // unchanged, and in place on the heap, until this element has ended or the validator is freed.
        accepted(unsafe {
            wsmb_validator_start(
                self.raw.as_ptr(),
                tag.pointer(tag.local),
                tag.pointer(tag.namespace),
                count(bindings.len())?,
                binding_fields.as_ptr(),
                count(attributes.len())?,
                attribute_fields.as_ptr(),
            )
        })
    }

    pub fn end(&mut self) -> Result<(), Refused> {
        self.flush_text()?;
        self.depth -= 1;
        let tag = &self.tags[self.depth];
        // SAFETY: these are the strings that started the innermost open element.
        accepted(unsafe { wsmb_validator_end(self.raw.as_ptr(), tag.pointer(tag.local), tag.pointer(tag.namespace)) })
    }
}

impl Drop for Validator<'_> {
    fn drop(&mut self) {
        // SAFETY: the validator is ours, and the tags it points into are dropped after it.
        unsafe { wsmb_validator_free(self.raw.as_ptr()) }
    }
}

fn count(length: usize) -> Result<c_int, Refused> {
    length.try_into().map_err(|_| Refused)
}

fn accepted(verdict: c_int) -> Result<(), Refused> {
    if verdict == 1 { Ok(()) } else { Err(Refused) }
}
