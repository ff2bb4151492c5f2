//! What sets a reload going: SIGHUP, the API, and a change to a file.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::signal::unix::Signal;
use tokio::sync::{mpsc, oneshot};
use wsmb_xml::files::{self, Noted, Stamp};

use super::{Launch, Report};

/// Files are looked at rather than waited on, which also works through swapped links and on network file systems.
const LOOK: Duration = Duration::from_millis(500);

pub(super) const WATCH: &str = "watch";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wishes {
    /// The drifted contract to take as it is now, or `all`.
    pub(super) adopt: Option<String>,
    /// Go ahead although messages could be repeated or overtaken.
    pub(super) force: bool,
}

pub(super) struct Order {
    pub by: &'static str,
    pub wishes: Wishes,
    pub answer: Option<oneshot::Sender<Arc<Report>>>,
}

pub(super) struct Triggers {
    orders: mpsc::Receiver<Order>,
    hangup: Option<Signal>,
    /// With `--watch`: what the last build has read, whether or not it succeeded.
    files: Option<Arc<Noted>>,
}

impl Triggers {
    pub fn new(launch: &Launch, hangup: Option<Signal>) -> (Self, mpsc::Sender<Order>) {
        let (sender, orders) = mpsc::channel(1);
        (Self { orders, hangup, files: launch.watch.then(|| files::take_noted().into()) }, sender)
    }

    pub async fn next(&mut self) -> Order {
        let by = tokio::select! {
            Some(order) = self.orders.recv() => return order,
            Some(()) = async { self.hangup.as_mut()?.recv().await } => "signal",
            Some(()) = async { change(self.files.clone()?).await } => WATCH,
        };
        Order { by, wishes: Wishes::default(), answer: None }
    }

    pub fn note_files(&mut self) {
        let noted = files::take_noted();
        self.files = self.files.take().map(|_| noted.into());
    }

    /// Those who wait for a reload get no report.
    pub fn close(&mut self) {
        self.orders.close();
        while self.orders.try_recv().is_ok() {}
    }
}

/// Returns once files have changed and then stayed the same for one look, so that one is seldom read half written.
async fn change(noted: Arc<Noted>) -> Option<()> {
    let mut last = Vec::new();
    loop {
        tokio::time::sleep(LOOK).await;
        let noted = noted.clone();
        let now = tokio::task::spawn_blocking(move || changes(&noted)).await.ok()?;
        if !now.is_empty() && now == last {
            return Some(());
        }
        last = now;
    }
}

fn changes(noted: &Noted) -> Vec<Stamp> {
    let included = noted.patterns.iter().flat_map(|pattern| wsmb_config::included(pattern).unwrap_or_default());
    let added = included.filter(|path| !noted.files.contains_key(path)).map(|path| Stamp::of(&path));
    let changed = noted.files.iter().filter_map(|(path, then)| Some(Stamp::of(path)).filter(|now| now != then));
    changed.chain(added).collect()
}
