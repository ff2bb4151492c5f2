//! A bus that is listening.

use std::fmt::Write;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use wsmb_config::Bus;

use crate::reload::{Current, Launch, Reloader};

/// For how long after a signal queues still start attempts.
const LAST_ATTEMPTS: Duration = Duration::from_secs(2);

pub struct Running {
    pub current: Current,
    /// Where the bus listened at its start.
    pub roots: Vec<String>,
    pub admin: SocketAddr,
    signals: Signals,
    stop: watch::Sender<bool>,
    reloader: Reloader,
}

impl Running {
    /// Without `hangup`, SIGHUP ends the process, as it does when a terminal closes.
    pub async fn start(bus: Bus, launch: Launch, hangup: Option<Signal>) -> Result<Self> {
        // Each caller takes a descriptor, and so does its connection to a back end.
        let _ = rlimit::increase_nofile_limit(1 << 20);
        let (signals, stop) = (Signals::watch()?, watch::Sender::new(false));
        let reloader = Reloader::start(bus, launch, hangup, stop.subscribe()).await?;
        let (current, roots, admin) = (reloader.current.clone(), reloader.roots(), reloader.admin());
        Ok(Self { current, roots, admin, signals, stop, reloader })
    }

    /// What is offered where, and where it goes.
    pub fn overview(&self) -> String {
        let mut text = format!("wsmb {} is ready\n", env!("CARGO_PKG_VERSION"));
        let bus = self.current.bus();
        for served in &bus.served {
            let contract = served.service.admission.contract.as_ref();
            let operations = contract
                .map_or(String::new(), |contract| format!(" ({} operations)", contract.operation_names().len()));
            let _ = writeln!(text, "  {}{operations}", served.service.name);
            for (root, path) in self.roots.iter().flat_map(|root| served.paths.iter().map(move |path| (root, path))) {
                let url = format!("{root}{}", path.trim_end_matches('*'));
                let below = if path.ends_with('*') { " and any path below" } else { "" };
                let _ = writeln!(text, "    at       {url}{below}");
                text.extend(contract.map(|_| format!("    contract {url}?wsdl\n")));
            }
            let runs_here = bus.layer.runs(&served.service.name);
            let whose = if runs_here { "this node runs it" } else { "this node stores its requests for them" };
            let place = bus.layer.place_of(&served.service.name);
            text.extend(place.map(|label| format!("    runs on  nodes labelled {label}; {whose}\n")));
            text.extend(served.queues.iter().filter(|_| runs_here).map(|queue| format!("    consumes {queue}\n")));
            text.extend(served.destinations.iter().map(|destination| format!("    sends to {destination}\n")));
        }
        text + &format!("  console at http://{0}/\n  metrics at http://{0}/metrics\n", self.admin)
    }

    /// Runs until SIGTERM or Ctrl-C, and then lets the requests in flight finish. A second signal cuts that short.
    pub async fn finish(mut self) {
        self.reloader.run_until(self.signals.next()).await;
        let bus = self.current.bus();
        let timeout = bus.site.bounds.limits.drain_timeout;
        tracing::info!("stopping: requests in flight have {timeout} to finish");
        self.stop.send_replace(true);
        bus.layer.begin_to_stop();
        let drained = async {
            // Queues go on for a moment, for the callers who wait. An attempt that began later might outlast the
            // drain, and leave its message in doubt.
            let mut answered = std::pin::pin!(self.reloader.drain());
            if tokio::time::timeout(LAST_ATTEMPTS.min(timeout.0 / 8), &mut answered).await.is_err() {
                bus.layer.stop_delivering();
                answered.await;
            }
            bus.lasting.observatory.write_history(false).await;
            bus.layer.stop().await;
            tokio::task::block_in_place(|| bus.lasting.observatory.stop_tracing());
        };
        tokio::select! {
            () = drained => tracing::info!("stopped"),
            () = tokio::time::sleep(timeout.0) => tracing::warn!("stopped with requests unanswered"),
            () = self.signals.next() => tracing::warn!("stopped at once"),
        }
    }
}

const SIGXFSZ: i32 = 25;

pub struct Signals(Signal, Signal);

impl Signals {
    pub fn watch() -> Result<Self> {
        // Past a limit on file size, a write is to fail as it does on a full disk, rather than kill the bus.
        drop(signal(SignalKind::from_raw(SIGXFSZ))?);
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
