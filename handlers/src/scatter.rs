use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use wsmb_pipeline::options::{Located, Span};
use wsmb_pipeline::{
    Call, Code, Destination, Endpoint, Expression, Failure, Message, Outcome, PartResult, Sent, Targets, gather,
};

use crate::flows::{Late, Room, is_idempotent};
use crate::setup::optional;
use crate::{Built, Setup, Site, route};

/// [Sends the message to several destinations at once](flows.md#scatter-gather), and answers with all their replies,
/// the first or the best. Like `route`, it takes the place of the service's `to`, and later steps still run.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "scatter")]
pub struct Options<To> {
    /// The destinations. Each gets the message, whichever reply is taken.
    to: Located<To>,
    /// Which successful replies the caller gets. Default: `best` if there is a `by`, else `all`.
    take: Option<Take>,
    /// For `best`: an XPath that gives each reply a number. The lowest is best, and a reply without one has failed.
    by: Option<Located<String>>,
    /// Do not wait for replies longer than this. Default: each destination's `timeout`.
    within: Option<Span>,
    /// Fail unless so many succeed. Default: all of them for `all`, and 1 for `best`.
    at_least: Option<NonZeroUsize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Take {
    All,
    First,
    Best,
}

struct Gatherer {
    to: Targets,
    /// For each destination, since its call goes on when the caller has been answered.
    rooms: Vec<(Room, Arc<Late>)>,
    take: Take,
    by: Option<Expression>,
    within: Option<Duration>,
    at_least: usize,
}

pub fn build<To>(options: &Options<To>, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Built {
    site.only_in("request", "scatter")?;
    let to = setup.targets(&options.to, "(scattered)", site)?;
    let take = options.take.unwrap_or(if options.by.is_some() { Take::Best } else { Take::All });
    if (take == Take::Best) != options.by.is_some() {
        return Err(site.place.problem("`take: best` and `by` belong together"));
    }
    let at_least = match options.at_least.map(usize::from) {
        Some(_) if take == Take::First => return Err(site.place.problem("`take: first` has no `at_least`")),
        Some(wanted) if wanted > to.len() => {
            return Err(site.place.problem("`at_least` is more than the number of destinations"));
        }
        wanted => wanted.unwrap_or(if take == Take::All { to.len() } else { 1 }),
    };
    let room = |_| {
        let key = setup.flows().unique_key("late");
        (Room::new("scatter", 1024, setup), setup.keeper().keep(&key, Late::default))
    };
    let rooms = to.iter().map(room).collect();
    let gatherer = Gatherer {
        rooms,
        by: optional(options.by.as_ref(), setup)?,
        within: options.within.map(|within| within.0),
        to,
        take,
        at_least,
    };
    let idempotent = gatherer.to.iter().all(is_idempotent);
    setup.flows().own_target("scatter", Arc::new(gatherer), idempotent, site).map(route::always)
}

#[async_trait]
impl Destination for Gatherer {
    fn members(&self) -> Vec<Arc<Endpoint>> {
        self.to.iter().flat_map(|target| target.endpoint(None)).cloned().collect()
    }

    async fn send(&self, message: Message, call: &Call<'_>) -> Result<Outcome, Failure> {
        message.refuse_connection_auth("a request is sent to several destinations")?;
        let deadline = self.within.map(|within| Instant::now() + within);
        let endpoints = self.to.iter().map(|target| target.endpoint(message.context.port).cloned());
        let mut calls = FuturesUnordered::new();
        for (index, endpoint) in endpoints.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate() {
            let copy = message.clone();
            // A task of its own, since a send that is cut off would leave its destination in doubt. The copies share
            // the bytes that the request has leased.
            let (room, late) = &self.rooms[index];
            let task = late.admit(&message).and_then(|(running, awaited)| {
                let task = room.start(&message, 0, move |call| {
                    async move {
                        let _running = running;
                        call.expect_work(copy.payload().bytes.len()).await;
                        endpoint.send(copy, call).await
                    }
                    .boxed()
                });
                Some((task?, awaited))
            });
            calls.push(async move {
                let lost = |_| Failure::new(Code::ConnectionLost, "the call was cut short").sent(Sent::Maybe);
                match task {
                    Some((task, _awaited)) => (index, task.await.map_err(lost).flatten()),
                    None => (index, Err(Failure::busy().because("too many earlier calls are under way"))),
                }
            });
        }

        let part = |result| PartResult { id: message.context.id.clone(), part: None, result };
        let late = || part(Err(Failure::timed_out(self.within.unwrap_or_default())));
        let mut results: Vec<_> = self.to.iter().map(|_| late()).collect();
        let mut best: Option<(f64, usize)> = None;
        while let Some((index, result)) = match deadline {
            Some(deadline) => timeout_at(deadline, calls.next()).await.ok().flatten(),
            None => calls.next().await,
        } {
            results[index] = part(result);
            if !results[index].succeeded() {
                continue;
            }
            match (&self.by, &results[index].result) {
                (None, Ok(Outcome::Reply(_))) if self.take == Take::First => return results.swap_remove(index).result,
                (None, _) => {}
                (Some(by), result) => match rank(by, result, call).await {
                    Some(rank) => best = best.filter(|best| *best < (rank, index)).or(Some((rank, index))),
                    None => {
                        let reason = format!("its reply has no number at {}", by.shown());
                        results[index].result = Err(Failure::new(Code::BadReply, reason).sent(Sent::Yes));
                    }
                },
            }
        }
        if results.iter().filter(|result| result.succeeded()).count() >= self.at_least {
            if let Some((_, index)) = best {
                return results.swap_remove(index).result;
            }
            results.retain(PartResult::succeeded);
        }
        gather(results, call).await
    }
}

async fn rank(by: &Expression, result: &Result<Outcome, Failure>, call: &Call<'_>) -> Option<f64> {
    let Ok(Outcome::Reply(reply)) = result else { return None };
    call.expect_work(reply.payload().bytes.len()).await;
    by.number(reply).ok().filter(|rank| !rank.is_nan())
}
