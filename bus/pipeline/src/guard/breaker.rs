use std::num::NonZeroU32;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use prometheus::IntGauge;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use crate::options::Span;

/// A probe that is not delivered costs nothing, so such an outage is probed at least this often.
const HARMLESS_PAUSE: Duration = Duration::from_secs(5);

/// Stops sending to a destination that is down, and tries one message after each pause until one gets through.
/// Queues always obey it. Direct calls do where `breaker` is written, even as `{}`, and get 503 meanwhile.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Breaker")]
pub struct BreakerOptions {
    /// How many attempts in a row must be refused, end in doubt, or meet an error that is no SOAP fault. Default: 3.
    pub failures: Option<NonZeroU32>,
    /// The first pause. Each further one is twice as long. Default: `1s`.
    pub pause: Option<Span>,
    /// The longest pause. Default: `30s`.
    pub max_pause: Option<Span>,
}

/// What an attempt says about its destination.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Up,
    /// The message was not taken, and can be tried again.
    Refusing,
    /// The message is now dead or in doubt.
    Broken,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Circuit {
    Closed,
    OpenUntil(Instant),
    /// One message may be tried, after [`Breaker::probe`].
    Due,
}

pub struct Breaker {
    name: String,
    failures: u32,
    pause: Duration,
    max_pause: Duration,
    pub(crate) guards_direct_calls: bool,
    state: Mutex<State>,
    open: IntGauge,
}

#[derive(Default)]
struct State {
    streak: u32,
    /// While open: when the pause began, and how long it is.
    pause: Option<(Instant, Duration)>,
    harmless: bool,
}

impl Breaker {
    pub fn new(name: &str, options: Option<&BreakerOptions>, open: IntGauge) -> Self {
        let given = |option: fn(&BreakerOptions) -> Option<Span>, seconds| {
            options.and_then(option).map_or(Duration::from_secs(seconds), |span| span.0)
        };
        let pause = given(|options| options.pause, 1);
        Self {
            name: name.to_owned(),
            failures: options.and_then(|options| options.failures).map_or(3, u32::from),
            pause,
            max_pause: given(|options| options.max_pause, 30).max(pause),
            guards_direct_calls: options.is_some(),
            state: Mutex::default(),
            open,
        }
    }

    pub fn circuit(&self) -> Circuit {
        self.circuit_of(&self.lock())
    }

    /// Whether a message may be sent now. If it is a probe, the next pause begins.
    pub fn probe(&self) -> bool {
        let mut state = self.lock();
        let circuit = self.circuit_of(&state);
        if circuit == Circuit::Due {
            state.pause = state.pause.map(|(_, last)| (Instant::now(), (last * 2).min(self.max_pause)));
        }
        !matches!(circuit, Circuit::OpenUntil(_))
    }

    pub fn record(&self, health: Health) {
        let mut state = self.lock();
        if health == Health::Up {
            if std::mem::take(&mut *state).pause.is_some() {
                self.open.set(0);
                tracing::info!(destination = self.name, "the destination answers again");
            }
            return;
        }
        (state.streak, state.harmless) = (state.streak.saturating_add(1), health == Health::Refusing);
        if state.streak >= self.failures && state.pause.is_none() {
            state.pause = Some((Instant::now(), self.pause));
            self.open.set(1);
            tracing::warn!(destination = self.name, "the destination keeps failing; it is paused, and will be probed");
        }
    }

    fn circuit_of(&self, state: &State) -> Circuit {
        let Some((since, pause)) = state.pause else { return Circuit::Closed };
        let until = since + if state.harmless { pause.min(HARMLESS_PAUSE.max(self.pause)) } else { pause };
        if Instant::now() < until { Circuit::OpenUntil(until) } else { Circuit::Due }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
