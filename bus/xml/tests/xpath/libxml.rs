//! libxml2's XPath, as a second opinion.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;

use wsmb_xml::xpath::Scalar;

type Handle = *mut c_void;

/// The leading fields of `xmlXPathObject`.
#[repr(C)]
struct Object {
    kind: c_int,
    nodes: *const NodeSet,
    boolean: c_int,
    number: f64,
    text: *const c_char,
}

#[repr(C)]
struct NodeSet {
    length: c_int,
    capacity: c_int,
    nodes: *const Handle,
}

#[link(name = "xml2")]
unsafe extern "C" {
    safe fn xmlInitParser();
    safe fn xmlXPathNewFloat(value: f64) -> *mut Object;
    safe fn xmlXPathNewBoolean(value: c_int) -> *mut Object;
    fn xmlXPathNewString(value: *const c_char) -> *mut Object;
    fn xmlReadMemory(
        text: *const u8,
        length: c_int,
        url: *const c_char,
        encoding: *const c_char,
        options: c_int,
    ) -> Handle;
    fn xmlFreeDoc(document: Handle);
    fn xmlDocGetRootElement(document: Handle) -> Handle;
    fn xmlXPathNewContext(document: Handle) -> Handle;
    fn xmlXPathFreeContext(context: Handle);
    fn xmlXPathRegisterNs(context: Handle, prefix: *const c_char, uri: *const c_char) -> c_int;
    fn xmlXPathRegisterVariable(context: Handle, name: *const c_char, value: *mut Object) -> c_int;
    fn xmlXPathNodeEval(node: Handle, source: *const c_char, context: Handle) -> *mut Object;
    fn xmlXPathFreeObject(object: *mut Object);
}

const CDATA_AS_TEXT: c_int = 1 << 14;

pub struct Reference {
    document: Handle,
    context: Handle,
}

impl Reference {
    /// With the prefixes and variables of [`crate::Message`].
    pub fn parse(xml: &str) -> Self {
        static START: std::sync::Once = std::sync::Once::new();
        START.call_once(|| xmlInitParser());
        // SAFETY: each string outlives its call, and the context takes over the values of the variables.
        unsafe {
            let document = xmlReadMemory(xml.as_ptr(), xml.len() as c_int, null(), null(), CDATA_AS_TEXT);
            assert!(!document.is_null(), "{xml}");
            let context = xmlXPathNewContext(document);
            for (prefix, uri) in crate::PREFIXES {
                xmlXPathRegisterNs(context, c_string(prefix).as_ptr(), c_string(uri).as_ptr());
            }
            xmlXPathRegisterVariable(context, c"two".as_ptr(), xmlXPathNewFloat(2.0));
            xmlXPathRegisterVariable(context, c"text".as_ptr(), xmlXPathNewString(c"1".as_ptr()));
            xmlXPathRegisterVariable(context, c"yes".as_ptr(), xmlXPathNewBoolean(1));
            Self { document, context }
        }
    }

    /// Evaluates from the document element. A node-set gives the value of `describe` for each of its nodes.
    pub fn evaluate(&self, source: &str, describe: &str) -> Vec<Scalar> {
        // SAFETY: the document lives as long as `self`.
        self.evaluate_at(unsafe { xmlDocGetRootElement(self.document) }, source, describe)
    }

    fn evaluate_at(&self, node: Handle, source: &str, describe: &str) -> Vec<Scalar> {
        // SAFETY: `node` is of this document; the result is read as its kind says, and freed after its last use.
        unsafe {
            let result = xmlXPathNodeEval(node, c_string(source).as_ptr(), self.context);
            let object = result.as_ref().unwrap_or_else(|| panic!("libxml2 refuses {source}"));
            let values = match (object.kind, object.nodes.as_ref()) {
                (1, None) => Vec::new(),
                (1, Some(set)) => {
                    let nodes = (0..set.length as usize).map(|nth| *set.nodes.add(nth));
                    nodes.flat_map(|node| self.evaluate_at(node, describe, "")).collect()
                }
                (2, _) => vec![Scalar::Boolean(object.boolean != 0)],
                (3, _) => vec![Scalar::Number(object.number)],
                _ => vec![Scalar::Text(CStr::from_ptr(object.text).to_str().unwrap().into())],
            };
            xmlXPathFreeObject(result);
            values
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: both were made in `parse`, and nothing else frees them.
        unsafe {
            xmlXPathFreeContext(self.context);
            xmlFreeDoc(self.document);
        }
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap()
}
