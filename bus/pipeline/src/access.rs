//! Who may call an operation, and how often.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use http::header::RETRY_AFTER;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::options::{Rate, Shorthand};
use crate::{Call, Code, Failure, Keeper, Message};

/// Recognises callers.
#[async_trait]
pub trait Gate: Send + Sync {
    /// Notes the caller in the request's context, if it proves one, and takes out the credentials that did. It fails
    /// for a credential that is meant for the bus and does not hold.
    async fn identify(&self, request: Message, call: &Call<'_>) -> Result<Message, Failure>;
    fn limit_of(&self, caller: &str) -> Option<&RateLimit>;
    /// For a request that proves no caller, and has to.
    fn challenge(&self) -> Failure;
    /// The request without any credential that is meant for the bus, right or wrong.
    fn without_credentials(&self, request: Message) -> Message;
    /// The reply with a WS-Security Timestamp, if it can take one.
    fn stamped(&self, reply: Message) -> Message;
    /// Whether only those that it identifies may read the contract.
    fn hides_contract(&self) -> bool {
        false
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Allowed {
    /// With or without credentials.
    #[default]
    Anyone,
    Only(Arc<[String]>),
}

impl Allowed {
    pub fn check(&self, caller: Option<&str>, gate: &dyn Gate) -> Result<(), Failure> {
        match (self, caller) {
            (Self::Anyone, _) => Ok(()),
            (Self::Only(_), None) => Err(gate.challenge()),
            (Self::Only(names), Some(caller)) if names.iter().any(|name| name == caller) => Ok(()),
            (Self::Only(_), Some(_)) => Err(Failure::new(Code::Forbidden, "this caller may not use the operation")),
        }
    }
}

/// Requests beyond the rate get 429, with a `Retry-After`. Short form: the rate alone.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RateLimit")]
pub struct RateLimitOptions {
    /// As in `100/s` or `5000/h`.
    rate: Rate,
    /// How many may come at once, after a quiet time. Default: the number in `rate`.
    burst: Option<NonZeroU32>,
    /// Give each caller the whole rate, rather than all of them one to share. Requests without a caller share one.
    #[serde(default)]
    pub per_caller: bool,
}

impl From<Rate> for RateLimitOptions {
    fn from(rate: Rate) -> Self {
        Self { rate, burst: None, per_caller: false }
    }
}

impl Shorthand for RateLimitOptions {
    const KEY: &[&str; 1] = &["rate"];
}

pub struct RateLimit {
    interval: Duration,
    /// How far ahead of the rate requests may be.
    tolerance: Duration,
    per_caller: bool,
    /// By caller, the time up to which the rate is used.
    used_to: Mutex<HashMap<Option<Arc<str>>, Instant>>,
}

impl RateLimit {
    pub fn new(&RateLimitOptions { rate, burst, per_caller }: &RateLimitOptions) -> Self {
        let burst = burst.map_or(rate.count.max(1.0) as u32, u32::from);
        Self {
            interval: rate.interval,
            tolerance: rate.interval.saturating_mul(burst - 1),
            per_caller,
            used_to: Mutex::default(),
        }
    }

    /// It goes on from the one that had this key before, unless the limit has changed.
    pub fn kept(keeper: &Keeper, key: &str, options: &RateLimitOptions) -> Arc<Self> {
        keeper.keep(&format!("{key} {options:?}"), || Self::new(options))
    }

    pub fn admit(&self, caller: Option<&Arc<str>>) -> Result<(), Failure> {
        self.admit_at(Instant::now(), caller)
    }

    fn admit_at(&self, now: Instant, caller: Option<&Arc<str>>) -> Result<(), Failure> {
        let mut all = crate::lock(&self.used_to);
        let used_to = all.entry(caller.filter(|_| self.per_caller).cloned()).or_insert(now);
        let too_early = used_to.saturating_duration_since(now).saturating_sub(self.tolerance);
        if too_early.is_zero() {
            *used_to = now.max(*used_to) + self.interval;
            return Ok(());
        }
        let seconds = too_early.as_secs_f64().ceil() as u64;
        let failure = Failure::new(
            Code::RateLimited,
            format!("too many requests; nothing was done, so try again in {seconds} s"),
        );
        Err(failure.with_header(RETRY_AFTER, seconds.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(rate: &str, burst: Option<u32>, milliseconds: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let burst = burst.and_then(NonZeroU32::new);
        let limit = RateLimit::new(&RateLimitOptions { rate: rate.parse().unwrap(), burst, per_caller: false });
        let start = Instant::now();
        milliseconds.into_iter().filter(|at| limit.admit_at(start + Duration::from_millis(*at), None).is_ok()).collect()
    }

    #[test]
    fn a_burst_passes_and_then_only_the_rate() {
        assert_eq!(admitted("4/s", None, (0..1000).step_by(10)), [0, 10, 20, 30, 250, 500, 750]);
        assert_eq!(admitted("4/s", Some(1), (0..1000).step_by(10)), [0, 250, 500, 750]);
    }

    #[test]
    fn a_quiet_time_saves_up_no_more_than_the_burst() {
        assert_eq!(admitted("2/s", None, [0, 60_000, 60_000, 60_000]), [0, 60_000, 60_000]);
    }
}
