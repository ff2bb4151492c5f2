//! The commands that change many messages at once: `retry`, `resolve` and `drop`.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use clap::Args;
use http::Method;
use wsmb_pipeline::options::Rate;

use super::{Filter, Run, text};
use crate::commands::client::Parameters;
use crate::commands::print;

/// With a rate, one call takes this much time's worth of messages.
const STEP: Duration = Duration::from_millis(100);

#[derive(Args)]
pub(super) struct Bulk {
    /// Say what would be changed, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Go no faster than this, as in 10/s
    #[arg(long)]
    rate: Option<Rate>,
    /// Confirm that no filter is meant
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    filter: Filter,
}

impl Run {
    /// `done` is the participle for what it does.
    pub(super) fn act(&self, resource: &str, done: &str, bulk: Bulk, extra: Parameters, body: &[u8]) -> Result<()> {
        let Bulk { dry_run, rate, all, filter } = bulk;
        let (id, is_retry) = (filter.id.clone(), resource == "retry");
        let filter = filter.parameters();
        ensure!(all || is_retry || dry_run || !filter.is_empty(), "name a message or give a filter, or else say --all");
        let interval = rate.filter(|_| !dry_run && body.is_empty()).map(|rate| rate.interval);
        let mut parameters = [filter.clone(), extra, vec![("dry_run", dry_run.to_string())]].concat();
        parameters
            .extend(interval.map(|interval| ("limit", (STEP.div_duration_f64(interval) as usize).max(1).to_string())));

        let (mut listing, mut tally, started) = (text::Listing::new(true), text::Tally::default(), Instant::now());
        let shows_progress = !self.json && !dry_run && std::io::stderr().is_terminal();
        let paged = self.client.pages(&Method::POST, resource, &parameters, body, |page, more| {
            tally.add(&page);
            if self.json {
                print(listing.page(&page))?;
            }
            if shows_progress {
                eprint!("\r\x1b[K{}", if more { format!("{} {done} so far", tally.count) } else { String::new() });
            }
            if let Some(interval) = interval.filter(|_| more) {
                std::thread::sleep(interval.mul_f64(tally.count as f64).saturating_sub(started.elapsed()));
            }
            Ok(())
        });
        if paged.is_err() && !dry_run && tally.count > 0 {
            eprintln!("At least {} {done} before this:", tally.counted());
        }
        paged?;
        print(match (self.json, dry_run) {
            (true, _) => listing.end(),
            (false, true) => format!("{}{} would be {done}.\n", tally.preview(), tally.counted()),
            (false, false) => format!("{} {done}.\n", tally.counted()),
        })?;

        if is_retry && !parameters.iter().any(|(name, _)| ["state", "in_doubt"].contains(name)) {
            self.mention_doubts(filter)?;
        }
        // What was moved has left the queues that the answers name.
        if is_retry && tally.count > 0 && !parameters.iter().any(|(name, _)| *name == "to") {
            eprint!("{}", tally.halts(&self.client.call(Method::GET, "summary", &Vec::new(), Vec::new())?));
        }
        if tally.count == 0 && id.is_none() {
            eprintln!("Nothing matches; `wsmb queue summary` shows the states and errors that there are.");
        }
        match id {
            Some(id) if tally.count == 0 => {
                bail!("no message {id} is in a state to be {done}; see `wsmb queue list {id}`")
            }
            _ => Ok(()),
        }
    }

    fn mention_doubts(&self, mut filter: Parameters) -> Result<()> {
        filter.extend([("state", "in-doubt".to_owned()), ("limit", 1.to_string())]);
        if self.client.call(Method::GET, "messages", &filter, Vec::new())?["messages"][0].is_object() {
            eprintln!(
                "In-doubt messages were left, since the back end may have them: `resolve` them, or add --include-in-doubt."
            );
        }
        Ok(())
    }
}
