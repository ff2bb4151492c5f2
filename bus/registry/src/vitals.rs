//! What the bus measures of one instance.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;
use wsmb_pipeline::lock;

/// In seconds. What was measured fades over this time, so that an instance which was slow is tried again.
const MEMORY: f64 = 0.5;
/// Even in a quick run of replies, each counts for this much.
const LEAST_WEIGHT: f64 = 0.2;

pub(crate) struct Vitals(Mutex<State>);

struct State {
    in_flight: usize,
    /// In seconds.
    latency: f64,
    error_rate: f64,
    /// Since it was new, or last forgotten.
    is_measured: bool,
    measured_at: Instant,
    /// When it last answered, or was last given work while it had none.
    progress_at: Instant,
}

/// A request in flight. It is measured when it is dropped.
pub(crate) struct Flight<'v> {
    vitals: &'v Vitals,
    began: Instant,
    has_failed: bool,
}

impl Vitals {
    pub fn new() -> Self {
        let now = Instant::now();
        Self(Mutex::new(State {
            in_flight: 0,
            latency: 0.0,
            error_rate: 0.0,
            is_measured: false,
            measured_at: now,
            progress_at: now,
        }))
    }

    pub fn begin(&self) -> Flight<'_> {
        let (mut state, now) = (lock(&self.0), Instant::now());
        if state.in_flight == 0 {
            state.progress_at = now;
        }
        state.in_flight += 1;
        Flight { vitals: self, began: now, has_failed: false }
    }

    pub fn in_flight(&self) -> usize {
        lock(&self.0).in_flight
    }

    /// In seconds: that of its recent requests, or for how long it has answered none of those that it has.
    pub fn latency(&self) -> f64 {
        let state = lock(&self.0);
        if state.in_flight == 0 { state.latency } else { state.latency.max(state.progress_at.elapsed().as_secs_f64()) }
    }

    pub fn error_rate(&self) -> f64 {
        lock(&self.0).error_rate
    }

    /// `None` while it is busy, or has no measurements.
    pub fn idle_for(&self) -> Option<Duration> {
        let state = lock(&self.0);
        (state.is_measured && state.in_flight == 0).then(|| state.measured_at.elapsed())
    }

    pub fn forget(&self) {
        let mut state = lock(&self.0);
        (state.latency, state.error_rate, state.is_measured) = (0.0, 0.0, false);
    }

    /// About how many seconds one more request would take. An instance that hangs shows it before any request ends.
    pub fn load(&self) -> f64 {
        let state = lock(&self.0);
        match state.in_flight {
            0 => state.latency * faded(state.measured_at.elapsed()),
            busy => state.latency.max(state.progress_at.elapsed().as_secs_f64()) * (busy + 1) as f64,
        }
    }
}

fn faded(age: Duration) -> f64 {
    (-age.as_secs_f64() / MEMORY).exp()
}

impl Flight<'_> {
    pub fn end(mut self, has_failed: bool) {
        self.has_failed = has_failed;
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let (mut state, now) = (lock(&self.vitals.0), Instant::now());
        let weight = if state.is_measured { (1.0 - faded(now - state.measured_at)).max(LEAST_WEIGHT) } else { 1.0 };
        state.latency += weight * ((now - self.began).as_secs_f64() - state.latency);
        state.error_rate += weight * (f64::from(self.has_failed) - state.error_rate);
        state.is_measured = true;
        (state.in_flight, state.measured_at, state.progress_at) = (state.in_flight - 1, now, now);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{sleep, sleep_until};

    use super::*;

    /// For each second, the share of its 100 requests that goes to the first of two instances. That one takes 2 s
    /// within `slow`, and otherwise 5 ms like the other.
    async fn shares(seconds: usize, slow: std::ops::Range<usize>) -> Vec<usize> {
        let (pair, start) = (&*Box::leak(Box::new([Vitals::new(), Vitals::new()])), Instant::now());
        let mut shares = vec![0; seconds];
        for request in 0..seconds * 100 {
            sleep_until(start + Duration::from_millis(10 * request as u64)).await;
            let chosen = usize::from(pair[1].load() < pair[0].load());
            shares[request / 100] += 1 - chosen;
            let takes = Duration::from_millis(if chosen == 0 && slow.contains(&(request / 100)) { 2000 } else { 5 });
            let flight = pair[chosen].begin();
            tokio::spawn(async move {
                sleep(takes).await;
                drop(flight);
            });
        }
        shares
    }

    #[tokio::test(start_paused = true)]
    async fn an_instance_that_turns_slow_loses_its_share_at_once_and_regains_it_within_five_seconds() {
        let shares = shares(30, 5..20).await;
        assert!(shares[..5].iter().chain(&shares[25..]).all(|share| (25..=75).contains(share)), "{shares:?}");
        assert!(shares[5..20].iter().all(|share| *share <= 2), "{shares:?}");
    }
}
