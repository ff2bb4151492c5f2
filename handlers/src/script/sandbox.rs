//! The engine that a script runs in, the threads that it runs on, and its limits.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rhai::{AST, Array, Dynamic, Engine, EvalAltResult, INT, ImmutableString, Position, Scope};
use tokio::runtime::{Builder, Runtime};
use wsmb_pipeline::options::{Size, Span};

use super::meter;

pub type Fallible<T> = Result<T, Box<EvalAltResult>>;

/// The items of an array or a map, with those nested in it. It also bounds how deep they nest.
const ITEMS: usize = 50_000;
/// Copying, printing and dropping a value recurse once for each level. Only the pages that are touched take memory.
const STACK: usize = 256 << 20;
/// One text may take this share of the memory, since a single call can split it into many times its size.
const TEXT_SHARE: usize = 16;

/// Only its pool of blocking threads is used.
pub static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let built = Builder::new_current_thread().thread_name("script").thread_stack_size(STACK).build();
    built.expect("a runtime without drivers needs no resources")
});

thread_local! {
    /// When the script on this thread started, and what the meter showed then.
    static START: Cell<Option<(Instant, usize)>> = const { Cell::new(None) };
}

pub fn engine(time: Duration, memory: usize) -> Engine {
    let (mut engine, longest) = (Engine::new(), (memory / TEXT_SHARE).max(1));
    engine
        .set_strict_variables(true)
        .set_max_strings_interned(0)
        .set_max_call_levels(32)
        .set_max_expr_depths(128, 128)
        .set_max_string_size(longest)
        .set_max_array_size(ITEMS)
        .set_max_map_size(ITEMS)
        // What a script prints could be a message's content, which stays out of logs.
        .on_print(|_| {})
        .on_debug(|_, _, _| {})
        .on_progress(move |_| {
            let (started, before) = START.get()?;
            if meter::taken().wrapping_sub(before).cast_signed() > memory.cast_signed() {
                return Some(format!("it needs more than its `memory` of {}", Size(memory)).into());
            }
            (started.elapsed() > time).then(|| format!("it ran for longer than its `timeout` of {}", Span(time)).into())
        });
    for word in ["eval", "Fn", "curry"] {
        engine.disable_symbol(word);
    }
    // Limits are checked between calls, and one call of these could take any time or memory.
    let refused = |name: &str| -> Fallible<()> { Err(stop(format!("a script cannot use `{name}`"))) };
    let replace = move |text: &mut ImmutableString, old: &str, new: &str| -> Fallible<()> {
        if new.len() > old.len() && text.matches(old).count().saturating_mul(new.len()) > longest {
            return Err(EvalAltResult::ErrorDataTooLarge("Length of string".into(), Position::NONE).into());
        }
        *text = text.as_str().replace(old, new).into();
        Ok(())
    };
    engine
        .register_fn("sleep", move |_: INT| refused("sleep"))
        .register_fn("pad", move |_: &mut Array, _: INT, _: Dynamic| refused("pad"))
        .register_fn("replace", replace)
        .register_fn("replace", move |text: &mut ImmutableString, old: char, new: &str| {
            replace(text, &old.to_string(), new)
        });
    engine
}

/// Ends the script in a way that it cannot catch.
pub fn stop(why: String) -> Box<EvalAltResult> {
    EvalAltResult::ErrorTerminated(why.into(), Position::NONE).into()
}

pub fn run(engine: &Engine, script: &AST, scope: &mut Scope<'_>) -> Fallible<()> {
    START.set(Some((Instant::now(), meter::taken())));
    engine.run_ast_with_scope(scope, script)
}

/// The line and the kind of an error. Most of Rhai's own texts quote values, which may be from the message.
pub fn describe(error: &EvalAltResult) -> (usize, String) {
    use EvalAltResult::*;
    let inner = error.unwrap_inner();
    let what = match inner {
        ErrorTerminated(why, _) => why.to_string(),
        ErrorFunctionNotFound(signature, _) => format!("there is no function {signature}"),
        ErrorVariableNotFound(name, _) => format!("there is no variable `{name}` here"),
        ErrorMismatchDataType(wanted, found, _) => format!("{wanted} is needed, and not {found}"),
        ErrorDataTooLarge(what, _) => format!("a value is larger than its limit ({})", what.to_lowercase()),
        ErrorStackOverflow(_) => "its functions call one another too deeply".into(),
        ErrorArithmetic(..) => "a division by zero, an overflow, or a text that is no number".into(),
        ErrorArrayBounds(..) | ErrorStringBounds(..) | ErrorIndexNotFound(..) => "an index is out of bounds".into(),
        ErrorRuntime(..) => "it threw an error, and did not catch it".into(),
        _ => "a value is not of the kind that is needed".into(),
    };
    (inner.position().line().or(error.position().line()).unwrap_or(0), what)
}
