//! XSLT 1.0 and EXSLT, by libxslt.
//!
//! # What loads
//!
//! A stylesheet runs by the rules of XSLT 1.0, whatever its `version` says. One that uses an instruction, attribute,
//! function or syntax of a later version is refused. So is a call to an extension function that is not listed
//! below, unless `function-available` guards it.
//!
//! # What a stylesheet can reach
//!
//! Its includes and imports, `document('')` and `document('a/relative/file.xml')` are read once, at load. While a
//! message runs, any other use of `document()`, and every element that writes a file, fails the transform.
//!
//! # Extensions
//!
//! All that libexslt has: the EXSLT modules common (less `exsl:document`), dates-and-times, dynamic, functions, math,
//! sets and strings, crypto where it was built in, and Saxon 6's `evaluate`, `eval`, `expression` and `node-set`.
//! An expression that is evaluated from text reaches no file either, but it can read all that the stylesheet can.
//!
//! # Bounds
//!
//! Instructions nest 30,000 deep, which lets a template with an `xsl:choose` call itself over 10,000 times. A transform
//! may run 10 million instructions and 500 million XPath steps, and hold 512 MiB. Each byte of its input adds 4
//! instructions, 100 steps and 100 bytes to that.

mod engine;
mod entities;
mod error;
mod expression;
mod files;
mod input;
mod lexer;
mod number;
mod output;
mod references;
mod result;
mod review;
mod scope;
mod vocabulary;

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::{fmt, thread};

use engine::{Bounds, Compiled, Stopped};
pub use error::{LoadError, TransformError};
use files::Files;
pub use output::Output;

use crate::{Document, is_xml_char};

/// How deep instructions may nest on the caller's stack. That takes well under 1 MB.
const SHALLOW: i32 = 400;
/// How deep they may nest on a thread of their own, and its stack, which is touched only as far as it is used.
const DEEP: i32 = 30_000;
const DEEP_STACK: usize = 128 << 20;

/// A stylesheet with all the files it needs, ready to run on any number of threads.
pub struct Stylesheet {
    files: Files,
    parameters: Vec<String>,
    /// libxslt writes to a compiled stylesheet as it runs (it caches functions, and until 1.1.36 the computed
    /// attributes of `xsl:sort`), so transforms that overlap each take a copy of their own.
    idle: Mutex<Vec<Compiled>>,
}

impl Stylesheet {
    /// Reads, checks and compiles a stylesheet.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let files = Files::read(path)?;
        let compiled = Compiled::new(&files)?;
        let parameters = files.declared.parameters.iter().map(|parameter| parameter.written.clone()).collect();
        Ok(Self { files, parameters, idle: Mutex::new(vec![compiled]) })
    }

    /// The names of the top-level `xsl:param`s, those of includes and imports too.
    pub fn parameters(&self) -> &[String] {
        &self.parameters
    }

    /// Every file that was read at load, the stylesheet's own first.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.all.iter().map(|file| file.path.as_path())
    }

    /// Transforms `input`. Parameter values are plain strings; those that the stylesheet does not declare are ignored.
    pub fn transform(&self, input: &Document, parameters: &[(&str, &str)]) -> Result<Output, TransformError> {
        let arguments = self.arguments(parameters);
        let run = |depth| self.run(input, &arguments, Bounds::new(depth, input.text().len()));
        // Nothing bounds the nesting of an expression that comes from a message.
        let shallow = if self.files.declared.evaluates_text { Err(Stopped::TooDeep(None)) } else { run(SHALLOW) };
        let outcome = match shallow {
            // A transform has no effects, so the rare one that goes deep can start again on a larger stack.
            Err(Stopped::TooDeep(_)) => on_deep_stack(|| run(DEEP)),
            outcome => outcome,
        };
        outcome.map_err(|stopped| TransformError::new(stopped, &self.files))
    }

    /// The (expanded name, value) of each declared parameter that is given. The last value for a name wins.
    fn arguments(&self, given: &[(&str, &str)]) -> Vec<(&str, String)> {
        let arguments = self.files.declared.parameters.iter().filter_map(|parameter| {
            let (_, value) = given.iter().rfind(|(name, _)| *name == parameter.written)?;
            Some((parameter.expanded.as_str(), value.replace(|c| !is_xml_char(c), "\u{FFFD}")))
        });
        arguments.collect()
    }

    fn run(&self, input: &Document, arguments: &[(&str, String)], bounds: Bounds) -> Result<Output, Stopped> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let mut compiled = match spare {
            Some(compiled) => compiled,
            None => Compiled::new(&self.files).map_err(|error| Stopped::Failed(None, error.cause))?,
        };
        let outcome = compiled.run(&self.files, input, arguments, bounds);
        idle().push(compiled);
        outcome
    }
}

fn on_deep_stack(work: impl FnOnce() -> Result<Output, Stopped> + Send) -> Result<Output, Stopped> {
    thread::scope(|scope| {
        match thread::Builder::new().name("deep-xslt".into()).stack_size(DEEP_STACK).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Err(Stopped::Failed(None, format!("no thread could be started for deep recursion: {error}"))),
        }
    })
}

impl fmt::Debug for Stylesheet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stylesheet({})", self.files.all[0].path.display())
    }
}
