//! A compiled stylesheet, and one run of it.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_ulong, c_void};
use std::ptr;
use std::sync::Once;

use super::error::{LoadError, Place, explain};
use super::files::Files;
use super::input::{self, Raw};
use super::output::{self, Output};
use super::result::{ResultTree, Settings};
use crate::libxml::reports::{self, Report};
use crate::{Document, Name, libxml};

// Codes for reports; engine.c has the same.
const TERMINATED: i32 = -1;
const TOO_DEEP: i32 = -2;

unsafe extern "C" {
    fn wsmb_xslt_start();
    fn wsmb_is_expression(text: *const c_char) -> c_int;
    fn wsmb_xslt_compile(files: *const c_void) -> Option<Raw>;
    fn wsmb_xslt_style(engine: Raw) -> Raw;
    fn wsmb_xslt_free(engine: Raw);
    fn wsmb_run_start(
        engine: Raw,
        input_size: usize,
        depth: c_int,
        instructions: c_ulong,
        steps: c_ulong,
    ) -> Option<Raw>;
    fn wsmb_run_set(engine: Raw, parameter: *const c_char, value: *const c_char);
    fn wsmb_run_apply(engine: Raw, files: *const c_void, memory: isize) -> Option<Raw>;
    fn wsmb_run_end(engine: Raw, has_succeeded: c_int);

    fn xsltExtModuleFunctionLookup(name: *const c_char, namespace: *const c_char) -> *const c_void;
}

fn enter() {
    static START: Once = Once::new();
    libxml::enter();
    // SAFETY: other threads wait here until libxslt's tables are filled.
    START.call_once(|| unsafe { wsmb_xslt_start() });
}

/// What comes from XML holds no NUL.
fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// Whether libxml2 compiles this as XPath.
pub(super) fn is_expression(text: &str) -> bool {
    enter();
    // SAFETY: the string outlives the call.
    unsafe { wsmb_is_expression(c_string(text).as_ptr()) != 0 }
}

pub(super) fn has_extension(function: Name<'_>) -> bool {
    enter();
    // SAFETY: the strings outlive the call, which reads a table that no longer changes.
    !unsafe { xsltExtModuleFunctionLookup(c_string(function.local).as_ptr(), c_string(function.namespace).as_ptr()) }
        .is_null()
}

/// # Safety
/// `files` is what `engine.c` was given, and `target` is as [`input::copy`] needs it.
#[unsafe(no_mangle)]
unsafe extern "C" fn wsmb_copy_file(files: *const c_void, number: usize, as_module: c_int, target: Raw) -> c_int {
    // SAFETY: the caller's promise; the files are borrowed for the whole call into C that led here.
    let copied = unsafe {
        let file = files.cast::<Files>().as_ref().and_then(|files| files.all.get(number));
        file.and_then(|file| input::copy(&file.document, (as_module != 0).then_some(&file.patches), target))
    };
    copied.is_some().into()
}

/// How far one run may go.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    depth: c_int,
    instructions: c_ulong,
    steps: c_ulong,
    memory: isize,
}

impl Bounds {
    pub fn new(depth: i32, input_size: usize) -> Self {
        let allow = |base: c_ulong, per_byte| base.saturating_add((input_size as c_ulong).saturating_mul(per_byte));
        Self {
            depth,
            instructions: allow(10_000_000, 4),
            steps: allow(500_000_000, 100),
            memory: allow(512 << 20, 100).try_into().unwrap_or(isize::MAX),
        }
    }
}

/// Why a run gave no output.
pub(super) enum Stopped {
    Terminated(String),
    TooDeep(Option<Place>),
    Failed(Option<Place>, String),
}

impl Stopped {
    fn from_reports(reports: &[Report]) -> Self {
        let (place, cause) = explain(reports);
        match reports.first() {
            Some(Report { code: TERMINATED, message, .. }) => Self::Terminated(message.trim_start().to_owned()),
            Some(Report { code: TOO_DEEP, .. }) => Self::TooDeep(place),
            _ => Self::Failed(place, cause),
        }
    }
}

pub(super) struct Compiled {
    engine: Engine,
    settings: Settings,
}

/// `engine` of `engine.c`.
struct Engine(Raw);

// SAFETY: between runs it belongs to no thread, and a run takes it by `&mut`.
unsafe impl Send for Engine {}

impl Engine {
    fn style(&self) -> Raw {
        // SAFETY: the engine is live.
        unsafe { wsmb_xslt_style(self.0) }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // SAFETY: the engine is ours, and no run outlives a call.
        unsafe { wsmb_xslt_free(self.0) }
    }
}

impl Compiled {
    pub fn new(files: &Files) -> Result<Self, LoadError> {
        enter();
        // SAFETY: C hands `files` only to `wsmb_copy_file`, during this call.
        let engine = unsafe { wsmb_xslt_compile(ptr::from_ref(files).cast()) }.map(Engine);
        // After a mere warning, libxslt goes on without the part that it warned of.
        let reports = reports::take();
        let Some(engine) = engine.filter(|_| reports.is_empty()) else {
            let (place, cause) = explain(&reports);
            return Err(files.error(place.unwrap_or_default(), cause));
        };
        // SAFETY: the stylesheet is live.
        let settings = unsafe { Settings::of(engine.style()) }.map_err(|cause| files.error(Place::default(), cause))?;
        Ok(Self { engine, settings })
    }

    pub fn run(
        &mut self,
        files: &Files,
        document: &Document,
        arguments: &[(&str, String)],
        Bounds { depth, instructions, steps, memory }: Bounds,
    ) -> Result<Output, Stopped> {
        enter();
        let no_memory = || Stopped::Failed(None, "out of memory".into());
        let (engine, size) = (self.engine.0, document.text().len());
        let mut run = Run { engine, has_succeeded: false };
        // SAFETY: the engine is live and ours alone, and `run` ends what is started here before that borrow does.
        // The input is empty and has the run's dictionary; libxslt copies the parameters.
        let result = unsafe {
            let input = wsmb_run_start(engine, size, depth, instructions, steps).ok_or_else(no_memory)?;
            input::copy(document, None, input).ok_or_else(no_memory)?;
            for (name, value) in arguments {
                wsmb_run_set(engine, c_string(name).as_ptr(), c_string(value).as_ptr());
            }
            wsmb_run_apply(engine, ptr::from_ref(files).cast(), memory)
        };
        // libxslt carries on after some errors, and leaves a result that lacks a part.
        let reports = reports::take();
        let result = result.filter(|_| reports.is_empty()).ok_or_else(|| Stopped::from_reports(&reports))?;
        run.has_succeeded = true;
        // SAFETY: the result is this stylesheet's, and lives until `run` ends.
        let tree = unsafe { ResultTree::new(&result, self.engine.style()) };
        output::write(tree, &self.settings, &files.declared.cdata_elements, size)
            .ok_or_else(|| Stopped::Failed(None, format!("the result cannot be written as {}", self.settings.encoding)))
    }
}

struct Run {
    engine: Raw,
    has_succeeded: bool,
}

impl Drop for Run {
    fn drop(&mut self) {
        // SAFETY: this is the thread that started the run, and nothing of it is used afterwards.
        unsafe { wsmb_run_end(self.engine, self.has_succeeded.into()) }
    }
}
