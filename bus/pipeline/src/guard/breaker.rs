use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use prometheus::IntGauge;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use crate::options::Span;
use crate::{Code, Failure, Keeper, Outcome, Sent, Verdict, lock};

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

impl Health {
    /// What a result says about the destination, rather than about the message.
    pub fn of(result: &Result<Outcome, Failure>, queued: bool) -> Option<Self> {
        match result {
            Ok(Outcome::Reply(reply)) => match reply.status.map_or(200, u16::from) {
                429 | 503 => Some(Self::Refusing),
                502 | 504 => Some(Self::Broken),
                _ if reply.is_soap() || Verdict::of(reply) == Verdict::Success => Some(Self::Up),
                // One caller's wrong password must not shut the others out.
                400..=403 | 405..500 if !queued => None,
                _ => Some(Self::Broken),
            },
            Ok(_) => Some(Self::Up),
            Err(failure) if matches!(failure.code, Code::Unreachable | Code::Unconfirmed | Code::CircuitOpen) => {
                Some(Self::Refusing)
            }
            Err(failure) => (failure.sent == Sent::Maybe).then_some(Self::Broken),
        }
    }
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
    memory: Arc<Memory>,
}

/// What the breakers of one destination share, from one configuration to the next.
struct Memory {
    state: Mutex<State>,
    /// What the state is about.
    subject: Mutex<String>,
    open: IntGauge,
}

impl Memory {
    fn forget(&self) {
        if std::mem::take(&mut *lock(&self.state)).pause.is_some() {
            self.open.set(0);
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.forget();
    }
}

#[derive(Default)]
struct State {
    streak: u32,
    /// While open: when the pause began, and how long it is.
    pause: Option<(Instant, Duration)>,
    harmless: bool,
    /// The present pause has been cut short.
    hastened: bool,
}

impl Breaker {
    pub fn new(name: &str, options: Option<&BreakerOptions>, open: IntGauge) -> Self {
        Self::kept(&Keeper::default(), "", "", name, options, open)
    }

    /// It goes on from the one that had this key before, unless that guarded another `address`.
    pub fn kept(
        keeper: &Keeper,
        key: &str,
        address: &str,
        name: &str,
        options: Option<&BreakerOptions>,
        open: IntGauge,
    ) -> Self {
        // Once direct calls no longer count, nothing might ever close it.
        let subject = format!("{address} {}", options.is_some());
        let memory = keeper.keep(key, || Memory { state: Mutex::default(), subject: subject.clone().into(), open });
        let kept = memory.clone();
        keeper.at_swap(move || {
            if std::mem::replace(&mut *lock(&kept.subject), subject.clone()) != subject {
                kept.forget();
            }
        });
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
            memory,
        }
    }

    /// This breaker, going on from what `former` has seen.
    pub fn after(self, former: &Self) -> Self {
        Self { memory: former.memory.clone(), ..self }
    }

    pub fn circuit(&self) -> Circuit {
        self.circuit_of(&self.lock())
    }

    /// Whether a message may be sent now. If it is a probe, the next pause begins.
    pub fn probe(&self) -> bool {
        let mut state = self.lock();
        let circuit = self.circuit_of(&state);
        if circuit == Circuit::Due {
            state.hastened = false;
            state.pause = state.pause.map(|(_, last)| (Instant::now(), (last * 2).min(self.max_pause)));
        }
        !matches!(circuit, Circuit::OpenUntil(_))
    }

    /// Makes the next probe due now, for when someone has reason to think that the destination is mended.
    pub fn hasten(&self) {
        let mut state = self.lock();
        state.hastened = state.pause.is_some();
    }

    pub fn record(&self, health: Health) {
        let mut state = self.lock();
        if health == Health::Up {
            if std::mem::take(&mut *state).pause.is_some() {
                self.memory.open.set(0);
                tracing::info!(destination = self.name, "the destination answers again");
            }
            return;
        }
        (state.streak, state.harmless) = (state.streak.saturating_add(1), health == Health::Refusing);
        if state.streak >= self.failures && state.pause.is_none() {
            state.pause = Some((Instant::now(), self.pause));
            self.memory.open.set(1);
            tracing::warn!(destination = self.name, "the destination keeps failing; it is paused, and will be probed");
        }
    }

    fn circuit_of(&self, state: &State) -> Circuit {
        let Some((since, pause)) = state.pause else { return Circuit::Closed };
        let until = since + if state.harmless { pause.min(HARMLESS_PAUSE.max(self.pause)) } else { pause };
        if Instant::now() < until && !state.hastened { Circuit::OpenUntil(until) } else { Circuit::Due }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.memory.state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opened_by(health: Health) -> Breaker {
        let breaker = Breaker::new("erp", None, IntGauge::new("open", "open").unwrap());
        (0..3).for_each(|_| breaker.record(health));
        breaker
    }

    /// The seconds before each of seven probes that fail.
    async fn pauses(health: Health) -> Vec<u64> {
        let (breaker, mut pauses) = (opened_by(health), Vec::new());
        while let (Circuit::OpenUntil(until), ..7) = (breaker.circuit(), pauses.len()) {
            pauses.push((until - Instant::now()).as_secs());
            tokio::time::sleep_until(until).await;
            assert_eq!([breaker.probe(), breaker.probe()], [true, false]);
            breaker.record(health);
        }
        pauses
    }

    #[tokio::test(start_paused = true)]
    async fn pauses_double_up_to_a_limit_that_is_lower_while_probes_cost_nothing() {
        assert_eq!(pauses(Health::Broken).await, [1, 2, 4, 8, 16, 30, 30]);
        assert_eq!(pauses(Health::Refusing).await, [1, 2, 4, 5, 5, 5, 5]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_success_closes_it_and_starts_the_count_again() {
        let breaker = opened_by(Health::Broken);
        [Health::Up, Health::Broken, Health::Broken].into_iter().for_each(|health| breaker.record(health));
        assert_eq!((breaker.circuit(), breaker.memory.open.get()), (Circuit::Closed, 0));
    }

    #[tokio::test(start_paused = true)]
    async fn hastening_gives_one_probe() {
        let breaker = opened_by(Health::Broken);
        breaker.hasten();
        assert_eq!([breaker.probe(), breaker.probe()], [true, false]);
    }
}
