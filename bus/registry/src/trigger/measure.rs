//! What has happened to a service's requests within a window.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;
use wsmb_pipeline::lock;

/// A share of fewer requests says nothing.
const LEAST_FOR_A_SHARE: f64 = 5.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    Rate,
    Latency,
    Errors,
    Depth,
}

impl Measure {
    pub fn name(self) -> &'static str {
        ["rate", "latency", "errors", "depth"][self as usize]
    }

    pub fn show(self, value: f64) -> String {
        match self {
            Self::Rate => format!("{value:.1}/s"),
            Self::Latency => format!("{value:.3} s"),
            Self::Errors => format!("{:.0}%", value * 100.0),
            Self::Depth => format!("{value:.0}"),
        }
    }
}

/// Sums over one tick. Times are in seconds.
#[derive(Clone, Copy, Default)]
struct Tick {
    arrived: f64,
    ended: f64,
    failed: f64,
    took: f64,
    depth: f64,
}

pub(super) struct Window {
    pub length: Duration,
    tick: Duration,
    origin: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Tick,
    past: VecDeque<Tick>,
    /// When the current tick began, after `origin`.
    begun: Duration,
    under_way: u32,
    /// The sum of the times after `origin` at which those began.
    starts: Duration,
}

/// A request that the service's own destination is working on. It is counted when it is dropped.
pub(super) struct Watched<'w> {
    window: &'w Window,
    start: Duration,
    pub has_failed: bool,
}

impl Window {
    pub fn new(length: Duration) -> Self {
        let ticks = length.as_secs().clamp(10, 600) as u32;
        Self {
            length,
            tick: (length / ticks).max(Duration::from_millis(1)),
            origin: Instant::now(),
            state: Mutex::default(),
        }
    }

    /// The window keeps the time, so that reloads in quick succession do not put a tick off.
    pub fn end_of_tick(&self) -> Instant {
        self.origin + lock(&self.state).begun + self.tick
    }

    pub fn count_arrival(&self) {
        lock(&self.state).current.arrived += 1.0;
    }

    pub fn watch(&self) -> Watched<'_> {
        let (start, mut state) = (self.origin.elapsed(), lock(&self.state));
        (state.under_way, state.starts) = (state.under_way + 1, state.starts + start);
        Watched { window: self, start, has_failed: false }
    }

    /// Ends a tick, and gives the measure over the window. `is_firing` says that a few requests will do, since the
    /// trigger itself may be keeping the others away.
    pub fn advance(&self, measure: Measure, depth: f64, is_firing: bool) -> f64 {
        let (mut state, ticks) = (lock(&self.state), self.length.div_duration_f64(self.tick).round());
        let ended = Tick { depth, ..std::mem::take(&mut state.current) };
        state.begun += self.tick;
        state.past.push_front(ended);
        state.past.truncate(ticks as usize);
        let sum = |field: fn(&Tick) -> f64| state.past.iter().map(field).sum::<f64>();
        let ended = sum(|tick| tick.ended);
        match measure {
            Measure::Rate => sum(|tick| tick.arrived) / self.length.as_secs_f64(),
            // A back end that hangs ends no request.
            Measure::Latency => {
                let waited = (self.origin.elapsed() * state.under_way).saturating_sub(state.starts).as_secs_f64();
                let with_those_under_way =
                    (sum(|tick| tick.took) + waited) / (ended + f64::from(state.under_way)).max(1.0);
                with_those_under_way.max(sum(|tick| tick.took) / ended.max(1.0))
            }
            Measure::Errors if ended < LEAST_FOR_A_SHARE && !is_firing => 0.0,
            Measure::Errors => sum(|tick| tick.failed) / ended.max(1.0),
            Measure::Depth => sum(|tick| tick.depth) / ticks,
        }
    }
}

impl Drop for Watched<'_> {
    fn drop(&mut self) {
        let (took, mut state) = (self.window.origin.elapsed() - self.start, lock(&self.window.state));
        (state.under_way, state.starts) = (state.under_way - 1, state.starts - self.start);
        state.current.ended += 1.0;
        state.current.failed += f64::from(self.has_failed);
        state.current.took += took.as_secs_f64();
    }
}
