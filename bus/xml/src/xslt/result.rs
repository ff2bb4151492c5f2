//! A safe view of the tree that a transform made, and of its `xsl:output`.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::iter::successors;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

use super::input::Raw;
use crate::libxml::text_at;

unsafe extern "C" {
    fn wsmb_view_node(node: Raw, view: *mut c_void);
    fn wsmb_view_declaration(declaration: Raw, view: *mut c_void);
    fn wsmb_view_output(style: Raw, view: *mut c_void);
    fn wsmb_is_html(result: Raw) -> c_int;
    fn wsmb_write_html(result: Raw, style: Raw, encoding: *const c_char, sink: *mut c_void) -> c_int;
    fn wsmb_write_encoded(text: *const u8, length: c_int, encoding: *const c_char, sink: *mut c_void) -> c_int;
}

/// Has C describe one of its structures.
///
/// # Safety
/// `describe` can read `raw`, and fills in a whole `View`.
unsafe fn view<View>(describe: unsafe extern "C" fn(Raw, *mut c_void), raw: Raw) -> View {
    let mut view = MaybeUninit::<View>::uninit();
    // SAFETY: the caller's promise.
    unsafe {
        describe(raw, view.as_mut_ptr().cast());
        view.assume_init()
    }
}

/// # Safety
/// `sink` is a `Vec<u8>` that nothing else uses, and `bytes` has `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn wsmb_on_bytes(sink: *mut c_void, bytes: *const u8, length: c_int) -> c_int {
    if let Ok(length @ 1..) = length.try_into() {
        // SAFETY: the caller's promise.
        unsafe { (*sink.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes, length)) }
    }
    length
}

/// `output_view` of `result.c`. A number is 1 for yes, 0 for no and -1 if not given.
#[repr(C)]
struct OutputView {
    method: *const c_char,
    encoding: *const c_char,
    doctype_public: *const c_char,
    doctype_system: *const c_char,
    indent: c_int,
    omit_declaration: c_int,
    standalone: c_int,
}

/// The `xsl:output` elements of a stylesheet, merged.
pub(super) struct Settings {
    pub is_text: bool,
    pub encoding: String,
    /// The name of the encoding, unless it is UTF-8.
    converter: Option<CString>,
    pub doctype_public: String,
    pub doctype_system: String,
    pub indent: bool,
    pub omit_declaration: bool,
    pub standalone: Option<bool>,
}

impl Settings {
    /// # Safety
    /// `style` is a live compiled stylesheet.
    pub unsafe fn of(style: Raw) -> Result<Self, String> {
        // SAFETY: the caller's promise; the strings are the stylesheet's, and are copied.
        let (output, [method, encoding, doctype_public, doctype_system]) = unsafe {
            let output: OutputView = view(wsmb_view_output, style);
            let texts = [output.method, output.encoding, output.doctype_public, output.doctype_system];
            (output, texts.map(|text| text_at(text).into_owned()))
        };
        let encoding = if encoding.is_empty() { "UTF-8".into() } else { encoding };
        let settings = Self {
            is_text: method == "text",
            converter: CString::new(&*encoding).ok().filter(|_| !encoding.eq_ignore_ascii_case("UTF-8")),
            encoding,
            doctype_public,
            doctype_system,
            indent: output.indent == 1,
            omit_declaration: output.omit_declaration == 1,
            standalone: (output.standalone >= 0).then_some(output.standalone == 1),
        };
        match settings.encode(b"a".into()) {
            Some(_) => Ok(settings),
            None => Err(format!("the encoding {:?} of xsl:output is not known", settings.encoding)),
        }
    }

    pub fn is_utf8(&self) -> bool {
        self.converter.is_none()
    }

    /// Converts from UTF-8. A character that the encoding lacks becomes a character reference.
    pub fn encode(&self, text: Vec<u8>) -> Option<Vec<u8>> {
        let Some(encoding) = self.converter.as_ref().filter(|_| !text.is_empty()) else { return Some(text) };
        let (length, mut bytes) = (text.len().try_into().ok()?, Vec::<u8>::with_capacity(text.len()));
        // SAFETY: all three outlive the call, and the sink is as `wsmb_on_bytes` needs it.
        let done = unsafe { wsmb_write_encoded(text.as_ptr(), length, encoding.as_ptr(), (&raw mut bytes).cast()) };
        (done != 0).then_some(bytes)
    }
}

pub(super) struct ResultTree<'r> {
    document: &'r Raw,
    style: Raw,
}

impl<'r> ResultTree<'r> {
    /// # Safety
    /// `document` is a result of `style`. Both live, and nothing else uses them, for `'r`.
    pub unsafe fn new(document: &'r Raw, style: Raw) -> Self {
        Self { document, style }
    }

    pub fn root(&self) -> Item<'r> {
        // SAFETY: the document lives for `'r`.
        unsafe { view(wsmb_view_node, *self.document) }
    }

    pub fn is_html(&self) -> bool {
        // SAFETY: the document is live.
        unsafe { wsmb_is_html(*self.document) != 0 }
    }

    /// Consumes the tree, since libxml2 adds a `meta` element to it.
    pub fn into_html(self, settings: &Settings) -> Option<Vec<u8>> {
        let encoding = settings.converter.as_deref().map_or(ptr::null(), CStr::as_ptr);
        let mut bytes = Vec::<u8>::new();
        // SAFETY: all outlive the call, and the sink is as `wsmb_on_bytes` needs it.
        let done = unsafe { wsmb_write_html(*self.document, self.style, encoding, (&raw mut bytes).cast()) };
        (done != 0).then_some(bytes)
    }
}

// The kinds of `Item`; result.c has the same.
pub(super) const ELEMENT: c_int = 1;
pub(super) const TEXT: c_int = 2;
pub(super) const UNESCAPED_TEXT: c_int = 3;
pub(super) const COMMENT: c_int = 4;
pub(super) const INSTRUCTION: c_int = 5;

/// A node, an attribute or a namespace declaration: `node_view` of `result.c`. Only C makes one.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Item<'r> {
    pub kind: c_int,
    pub prefix: Chars<'r>,
    pub namespace: Chars<'r>,
    pub name: Chars<'r>,
    pub content: Chars<'r>,
    first_child: Option<Raw>,
    next: Option<Raw>,
    first_attribute: Option<Raw>,
    first_declaration: Option<Raw>,
}

/// A C string in the tree, or null.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Chars<'r>(*const c_char, PhantomData<&'r [u8]>);

impl<'r> Chars<'r> {
    pub fn bytes(self) -> &'r [u8] {
        // SAFETY: the string is part of a tree that lives for `'r`.
        if self.0.is_null() { b"" } else { unsafe { CStr::from_ptr(self.0) }.to_bytes() }
    }
}

impl<'r> Item<'r> {
    /// The content of an element or a document, or the text nodes that make up an attribute's value.
    pub fn children(&self) -> Siblings<'r> {
        Siblings(self.first_child, PhantomData)
    }

    pub fn has_children(&self) -> bool {
        self.first_child.is_some()
    }

    pub fn attributes(&self) -> Siblings<'r> {
        Siblings(self.first_attribute, PhantomData)
    }

    pub fn declarations(&self) -> impl Iterator<Item = Self> + use<'r> {
        // SAFETY: an element's first declaration, and each one's next, are declarations in the same tree.
        let at = |raw: Option<Raw>| raw.map(|raw| unsafe { view::<Self>(wsmb_view_declaration, raw) });
        successors(at(self.first_declaration), move |declaration| at(declaration.next))
    }
}

pub(super) struct Siblings<'r>(Option<Raw>, PhantomData<Item<'r>>);

impl<'r> Iterator for Siblings<'r> {
    type Item = Item<'r>;

    fn next(&mut self) -> Option<Item<'r>> {
        // SAFETY: this is a node or an attribute in a tree that lives for `'r`.
        let item: Item<'r> = unsafe { view(wsmb_view_node, self.0?) };
        self.0 = item.next;
        Some(item)
    }
}
