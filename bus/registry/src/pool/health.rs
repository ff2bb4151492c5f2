//! Sending a test message to each member.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{MissedTickBehavior, interval, timeout};
use wsmb_pipeline::guard::Health;
use wsmb_pipeline::options::{Located, Problem, Shorthand, Span};
use wsmb_pipeline::{Background, Bounds, Call, Context, Expression, Failure, Message, Outcome, Sender, Verdict};
use wsmb_soap::{Payload, Version};
use wsmb_xml::{Document, relabel_as_utf8};

use super::{Pool, Seat};

/// A member that fails the test gets no requests until it passes again. Short form: the `request` alone.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Health")]
pub struct HealthOptions {
    /// A file with the envelope to send. It must be safe to repeat; `wsmb sample` makes one.
    request: Located<String>,
    /// Its action, unless the destination's `wsdl` gives it.
    action: Option<String>,
    /// An XPath test for the reply, which may then also be a fault. Default: any success will do.
    pub expect: Option<Located<String>>,
    /// Default: `2s`.
    every: Option<Span>,
    /// Default: the same as `every`.
    timeout: Option<Span>,
    /// How many tests in a row must fail. Default: 2.
    failures: Option<NonZeroU32>,
}

impl Shorthand for HealthOptions {
    const KEY: &[&str; 1] = &["request"];
}

pub struct HealthCheck {
    pool: Arc<Pool>,
    request: Message,
    expect: Option<Expression>,
    every: Duration,
    timeout: Span,
    failures: u32,
}

impl HealthCheck {
    pub fn new(
        pool: Arc<Pool>,
        options: &HealthOptions,
        expect: Option<Expression>,
        bounds: &Arc<Bounds>,
    ) -> Result<Self, Problem> {
        let file = &options.request;
        let unfit = |cause: String| file.place.problem(format!("{} cannot be used: {cause}", file.value));
        let bytes = std::fs::read(file.path()).map_err(|error| unfit(error.to_string()))?;
        let document = Document::read_file(&bytes.into(), None).map_err(|error| unfit(error.to_string()))?;
        let version = Version::of_namespace(document.element().name().namespace).unwrap_or_default();
        let payload = Payload::new(version, relabel_as_utf8(document.text().clone()).to_string());
        let request = Message::own_request(
            payload,
            Context { version, ..Context::default() },
            options.action.as_deref().unwrap_or(""),
            bounds,
        );
        request.envelope().map_err(|failure| unfit(failure.reason))?;
        let every = options.every.map_or(Duration::from_secs(2), |span| span.0);
        let (timeout, failures) = (options.timeout.unwrap_or(Span(every)), options.failures.map_or(2, u32::from));
        Ok(Self { pool, request, expect, every, timeout, failures })
    }

    async fn watch(&self, seat: &Seat) {
        let (mut ticks, standing) = (interval(self.every), &seat.standing);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (pool, endpoint) = (&*self.pool.name, &seat.member.endpoint);
        loop {
            ticks.tick().await;
            let result = self.test(seat).await;
            let failed = if result.is_ok() { 0 } else { standing.failed.load(Relaxed).saturating_add(1) };
            standing.failed.store(failed, Relaxed);
            let is_healthy = failed < self.failures;
            self.pool.healthy.with_label_values(&[pool, &endpoint.name]).set(is_healthy.into());
            match result {
                _ if standing.is_healthy.swap(is_healthy, Relaxed) == is_healthy => {}
                Err(cause) => {
                    tracing::warn!(pool, destination = endpoint.name, cause, "a member fails its health check")
                }
                Ok(()) => {
                    endpoint.breaker.record(Health::Up);
                    tracing::info!(pool, destination = endpoint.name, "a member is healthy again");
                }
            }
        }
    }

    async fn test(&self, seat: &Seat) -> Result<(), String> {
        let mut request = self.request.clone();
        request.context.id = Context::new(None).id;
        let result =
            timeout(self.timeout.0, seat.member.endpoint.attempt(request, &Call::default(), Sender::HealthCheck)).await;
        match result
            .map_err(|_| format!("no answer within {}", self.timeout))?
            .map_err(|failure: Failure| failure.for_log().to_owned())?
        {
            Outcome::Reply(reply) if let Some(expect) = &self.expect => expect
                .holds(&reply)
                .unwrap_or(false)
                .then_some(())
                .ok_or_else(|| "the reply does not pass `expect`".into()),
            Outcome::Reply(reply) if Verdict::of(&reply) != Verdict::Success => {
                Err(format!("the reply is no success (status {})", reply.status.map_or(0, u16::from)))
            }
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Background for HealthCheck {
    async fn run(&self) {
        join_all(self.pool.seats.iter().map(|seat| self.watch(seat))).await;
    }
}
