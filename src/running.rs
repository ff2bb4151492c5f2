//! A bus that is listening.

use std::fmt::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use tokio::task::JoinSet;
use wsmb_config::Bus;

use crate::admin::Admin;
use crate::reload::{Current, Launch};

/// For how long after a signal queues still start attempts.
const LAST_ATTEMPTS: Duration = Duration::from_secs(2);

pub struct Running {
    pub current: Current,
    /// The URL of each listener. As bound, so a port 0 has become a real one.
    pub roots: Vec<String>,
    pub admin: SocketAddr,
    signals: Signals,
    stop: watch::Sender<bool>,
    listeners: JoinSet<()>,
}

impl Running {
    pub async fn start(mut bus: Bus, launch: Launch) -> Result<Self> {
        launch.overrule(&mut bus);
        // Each caller takes a descriptor, and so does its connection to a back end.
        let _ = rlimit::increase_nofile_limit(1 << 20);
        let signals = Signals::watch()?;
        let bind = |address, key| {
            let listener = wsmb_http::bind(address).and_then(|listener| Ok((listener.local_addr()?, listener)));
            listener.with_context(|| format!("cannot listen on {address} (choose another with {key})"))
        };
        let traffic =
            bus.listen.iter().map(|own| bind(own.address, "`listen` or --listen")).collect::<Result<Vec<_>>>()?;
        let (admin, admin_listener) = bind(bus.admin, "`admin.listen` or --admin")?;

        bus.lasting.observatory.open();
        bus.layer.start().await;
        let (bus, stop) = (Arc::new(bus), watch::Sender::new(false));
        let current = Current::new(bus.clone());
        let patience = bus.site.bounds.limits.read_timeout.0;
        let (mut roots, mut listeners) = (Vec::new(), JoinSet::new());
        for ((address, listener), own) in traffic.into_iter().zip(&bus.listen) {
            roots.push(format!("{}://{address}", if own.tls.is_some() { "https" } else { "http" }));
            listeners.spawn(wsmb_http::serve(
                listener,
                own.tls.clone(),
                Arc::new(current.clone()),
                patience,
                stop.subscribe(),
            ));
        }
        for entrance in &bus.consumers {
            listeners.spawn(entrance.clone().run(stop.subscribe()));
        }
        for work in bus.background.clone() {
            tokio::spawn(async move { work.run().await });
        }
        // The admin port outlasts the drain, so that the drain can be watched.
        let (for_ever, never) = watch::channel(false);
        let handler = Arc::new(Admin::new(current.clone(), stop.subscribe()));
        tokio::spawn(async move {
            wsmb_http::serve(admin_listener, None, handler, patience, never).await;
            drop(for_ever);
        });
        bus.warnings
            .iter()
            .for_each(|warning| tracing::warn!(warning = warning.to_string(), "check the configuration"));
        Ok(Self { current, roots, admin, signals, stop, listeners })
    }

    /// What is offered where, and where it goes.
    pub fn overview(&self) -> String {
        let mut text = format!("wsmb {} is ready\n", env!("CARGO_PKG_VERSION"));
        for served in &self.current.bus().served {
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
            text.extend(served.queues.iter().map(|queue| format!("    consumes {queue}\n")));
            text.extend(served.destinations.iter().map(|destination| format!("    sends to {destination}\n")));
        }
        text + &format!("  metrics at http://{}/metrics\n", self.admin)
    }

    /// Runs until SIGTERM or Ctrl-C, and then lets the requests in flight finish. A second signal cuts that short.
    pub async fn finish(mut self) {
        self.signals.next().await;
        let bus = self.current.bus();
        let timeout = bus.site.bounds.limits.drain_timeout;
        tracing::info!("stopping: requests in flight have {timeout} to finish");
        self.stop.send_replace(true);
        bus.layer.begin_to_stop();
        let drained = async {
            // Queues go on for a moment, for the callers who wait. An attempt that began later might outlast the
            // drain, and leave its message in doubt.
            let mut answered = std::pin::pin!(self.listeners.join_all());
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
