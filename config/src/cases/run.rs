//! Playing a case's exchanges, and waiting for what follows from them.

use std::fmt::Write;
use std::time::{Duration, Instant};

use tokio::time::sleep;
use wsmb_handlers::flows::Errands;
use wsmb_pipeline::options::Problem;
use wsmb_reliability::Activity;

use super::expect::{Effects, summary};
use super::likeness::excerpt;
use super::plan::Exchange;
use super::stage::Stage;

const LOOK_AGAIN: Duration = Duration::from_millis(10);

impl Stage {
    /// Ends at the first exchange that fails, with the report on it.
    pub fn play(&self, exchanges: &[Exchange]) -> Result<(), String> {
        exchanges.iter().try_for_each(|exchange| self.runtime.block_on(self.exchange(exchange)))
    }

    async fn exchange(&self, exchange: &Exchange) -> Result<(), String> {
        self.mocks.begin();
        sleep(exchange.pause).await;
        self.mocks.set(&exchange.mocks);
        let (mut reply, mut problems) = (None, Vec::new());
        for (number, request) in (1..=exchange.repeat).zip(exchange.request.iter().cycle()) {
            let own = request.send(&self.bus, Instant::now() + exchange.within).await;
            // Of many alike, the first that fails says enough.
            if problems.is_empty() {
                problems = exchange.expect.check_reply(&own);
                reply = Some((number, own));
            }
        }
        problems.extend(self.effects(exchange, problems.is_empty()).await?);
        if problems.is_empty() {
            return Ok(());
        }

        problems.sort();
        let mut report: String = problems.iter().map(|problem| format!("{problem}\n")).collect();
        let attempts = self.mocks.attempts();
        let story =
            attempts.chunk_by(|one, next| (one.to.label(), &one.met) == (next.to.label(), &next.met)).map(|run| {
                let times = if run.len() > 1 { format!(" ({} times)", run.len()) } else { String::new() };
                format!("sent to {}{times}: {}\n", run[0].to.label(), run[0].met)
            });
        report += &excerpt(&story.collect::<String>());
        if let Some((number, reply)) = &reply {
            let which = if exchange.repeat > 1 { format!(" {number} of {}", exchange.repeat) } else { String::new() };
            let _ = writeln!(report, "reply{which}: {}", summary(reply));
        }
        Err(report)
    }

    /// Waits until the bus is at rest, so that a message which should not be sent has had its chance. Then, if
    /// `is_patient`, it waits for those effects that are missing and may yet come.
    async fn effects(&self, exchange: &Exchange, is_patient: bool) -> Result<Vec<Problem>, String> {
        let (deadline, layer) = (Instant::now() + exchange.within, &self.bus.layer);
        let unreadable = |error| format!("the temporary store cannot be read: {error}\n");
        loop {
            let copies = self.bus.lasting.keeper.keep("", Errands::default).are_under_way();
            let activity = if copies { Activity::Delivering } else { layer.activity().await.map_err(unreadable)? };
            let is_late = Instant::now() >= deadline;
            let is_at_rest = match activity {
                Activity::Delivering => false,
                Activity::Retrying => !is_patient || self.mocks.retries_are_futile(),
                Activity::Holding | Activity::Idle => true,
            };
            if is_at_rest || is_late {
                let (expect, metrics) = (&exchange.expect, &self.bus.site.metrics);
                let stored =
                    if expect.looks_at_store() { layer.states().await.map_err(unreadable)? } else { Vec::new() };
                let (attempts, labels) = (self.mocks.attempts(), metrics.labels());
                let effects = Effects { attempts, is_at_rest, stored, metrics: metrics.render(), labels };
                let problems = expect.check_effects(&effects);
                let may_change =
                    activity != Activity::Idle || self.bus.served.iter().any(|own| !own.triggers.is_empty());
                if problems.is_empty() || is_late || !is_patient || !may_change {
                    return Ok(problems);
                }
            }
            sleep(LOOK_AGAIN).await;
        }
    }
}
