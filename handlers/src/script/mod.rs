mod functions;
mod literals;
mod meter;
mod operators;
mod sandbox;
mod state;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rhai::{AST, Dynamic, Engine, Scope};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Semaphore;
use wsmb_pipeline::options::{Located, Map, Shorthand, Size, Span};
use wsmb_pipeline::{Call, Code, Expression, Failure, Flow, Habits, Message, Step, Targets};

use crate::{Built, Setup, Site, setup};
use functions::{RUN, Run};
use literals::Literals;
pub use meter::Metered;
use state::{State, States};

/// How many messages one script works on at a time, and how long another waits for its turn.
const AT_ONCE: usize = 8;
const PATIENCE: Duration = Duration::from_secs(30);

/// Runs a business rule written in Rhai, which can read and set values, route, reject or answer. Faults pass. Short
/// form: `script: FILE`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "script")]
pub struct Options<To> {
    /// The script.
    file: Located<String>,
    /// The destinations that it can choose with `route("NAME")`, each written like a service's `to`.
    routes: Option<Map<Located<To>>>,
    /// How long it may run for one message; 1s by default.
    timeout: Option<Span>,
    /// How much memory it may take for one message; 16MiB by default.
    memory: Option<Size>,
    /// Whose the map `state` is; the request's by default.
    state: Option<Lifetime>,
    /// How long a caller's state is kept after its last use; 10m by default.
    lease: Option<Span>,
    /// How many callers can have a state at once; 10000 by default.
    max_callers: Option<usize>,
    /// How large one state that is kept may grow; 64KiB by default.
    max_state: Option<Size>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Lifetime {
    Request,
    Service,
    Caller,
}

impl<To> Shorthand for Options<To> {
    const KEY: &[&str; 1] = &["file"];
}

struct Script {
    program: Arc<Program>,
    turns: Arc<Semaphore>,
    lifetime: Lifetime,
    states: Arc<States>,
    lease: Duration,
    max_states: usize,
    branches: Vec<(Option<Expression>, Targets)>,
}

struct Program {
    file: String,
    engine: Engine,
    script: AST,
    literals: Arc<Literals>,
    max_state: Size,
}

pub fn build<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    let (file, lifetime) = (&options.file, options.state.unwrap_or(Lifetime::Request));
    let per_caller = lifetime == Lifetime::Caller;
    if !per_caller && (options.lease.is_some() || options.max_callers.is_some()) {
        return Err(site.place.problem("`lease` and `max_callers` go with `state: caller`"));
    }
    let time = options.timeout.map_or(Duration::from_secs(1), |span| span.0);
    let mut engine = sandbox::engine(time, options.memory.map_or(16 << 20, |size| size.0));
    functions::register(&mut engine);
    operators::register(&mut engine);
    let source = setup::text_file(file, None, "save it as UTF-8")?;
    if source.trim().is_empty() {
        return Err(file.place.problem(format!("{} is empty", file.value)));
    }
    let script = engine.compile_with_scope(&scope(rhai::Map::new()), source).map_err(|error| {
        let at = error.position();
        setup::place_in(file, at.line().unwrap_or(0), at.position().unwrap_or(1)).problem(error.err_type())
    })?;
    let literals = Arc::new(Literals::of(&engine, &script, options, site, setup)?);
    let routes = options.routes.iter().flat_map(Map::names);
    let max_state = options.max_state.unwrap_or(Size(64 << 10));
    Ok(Box::new(Script {
        branches: routes.map(|name| (None, literals.routes[name].clone())).collect(),
        program: Arc::new(Program { file: file.value.clone(), engine, script, literals, max_state }),
        turns: Arc::new(Semaphore::new(AT_ONCE)),
        lifetime,
        states: setup.keeper().keep(&format!("{} {lifetime:?}", file.path().display()), States::default),
        lease: if per_caller { options.lease.map_or(Duration::from_secs(600), |span| span.0) } else { Duration::MAX },
        max_states: if per_caller { options.max_callers.unwrap_or(10_000) } else { usize::MAX },
    }))
}

fn scope(state: rhai::Map) -> Scope<'static> {
    let mut scope = Scope::new();
    scope.push("state", state);
    scope
}

#[async_trait]
impl Step for Script {
    fn detail(&self) -> Option<&str> {
        Some(&self.program.file)
    }

    fn branches(&self) -> &[(Option<Expression>, Targets)] {
        &self.branches
    }

    fn habits(&self) -> Habits {
        let answers = !self.program.literals.replies.is_empty();
        Habits { answers, has_effects: self.lifetime != Lifetime::Request, ..Habits::default() }
    }

    async fn run(&self, message: Message, _: &Call<'_>) -> Result<Flow, Failure> {
        if message.is_fault_reply() {
            return Ok(Flow::Next(message));
        }
        // The tree is built here, so that it does not count as the script's memory.
        message.envelope()?;
        let state = self.state(&message)?;
        let turn = async {
            let state = if let Some(state) = state { Some(state.lock_owned().await) } else { None };
            (state, self.turns.clone().acquire_owned().await)
        };
        let (mut state, turn) = tokio::time::timeout(PATIENCE, turn).await.map_err(|_| {
            Failure::new(Code::Overloaded, "too many messages are waiting for a script; try again shortly")
        })?;
        let program = self.program.clone();
        let work = sandbox::THREADS.spawn_blocking(move || {
            let _turn = turn;
            program.run(message, state.as_deref_mut())
        });
        work.await.unwrap_or_else(|_| Err(failed(format!("{}: the engine gave up", self.program.file))))
    }
}

impl Script {
    fn state(&self, message: &Message) -> Result<Option<State>, Failure> {
        let context = &message.context;
        let caller = match self.lifetime {
            Lifetime::Request => return Ok(None),
            Lifetime::Service => None,
            Lifetime::Caller if context.caller.is_some() => context.caller.clone(),
            Lifetime::Caller => {
                return Err(failed("`state: caller` needs a known caller; give the service `callers`".into()));
            }
        };
        self.states.of((context.service.clone(), caller), self.lease, self.max_states).map(Some)
    }
}

impl Program {
    /// The script works on a copy of the `kept` state, which takes its place only if the message is not refused.
    fn run(&self, message: Message, kept: Option<&mut rhai::Map>) -> Result<Flow, Failure> {
        let mut scope = scope(kept.as_deref().cloned().unwrap_or_default());
        RUN.set(Some(Run::new(self.literals.clone(), message)));
        let result = sandbox::run(&self.engine, &self.script, &mut scope);
        let run = RUN.take().expect("it was set above");
        if let Err(error) = result {
            let (line, what) = sandbox::describe(&error);
            let at = |what: &str| format!("{}:{line}: {what}", self.file);
            match &run.end {
                None => return Err(failed(at(&what))),
                Some(Err(failure)) => return Err(failure.clone().because(at(failure.for_log()))),
                Some(Ok(_)) => {}
            }
        }
        let flow = run.finish()?;
        if let Some(kept) = kept {
            let new = scope.rewind(1).remove::<Dynamic>("state").filter(Dynamic::is_map).unwrap_or_default();
            let why = match state::size(&new, 0).filter(|_| new.is_map()) {
                Some(size) if size <= self.max_state.0 => {
                    *kept = new.cast();
                    return Ok(flow);
                }
                Some(_) => format!("is larger than its `max_state` of {}", self.max_state),
                None => "must be a map of texts, numbers, booleans, arrays and maps, at most 16 deep".into(),
            };
            return Err(failed(format!("{}: `state` {why}", self.file)));
        }
        Ok(flow)
    }
}

fn failed(cause: String) -> Failure {
    Failure::new(Code::StepFailed, "a script of the service failed on this message").because(cause)
}
