//! Telling operators how a reload went: in the log, through the API and in the metrics.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use prometheus::{Gauge, GaugeVec, IntCounter};
use serde::Serialize;
use tokio::sync::watch;
use wsmb_config::Bus;

use super::{Current, Refusal};

#[derive(Default, Serialize)]
pub struct Report {
    pub ok: bool,
    at: String,
    by: &'static str,
    file: Option<String>,
    /// That of the configuration in force. The first is 1.
    generation: u64,
    pub errors: Vec<String>,
    warnings: Vec<String>,
    needs_restart: Vec<&'static str>,
    drifted: Vec<Drifted>,
}

#[derive(Clone, Serialize)]
struct Drifted {
    contract: String,
    change: String,
}

pub(super) struct Reporter {
    file: Option<String>,
    last: watch::Sender<Arc<Report>>,
    successes: IntCounter,
    failures: IntCounter,
    was_successful: Gauge,
    last_success: Gauge,
    needs_restart: Gauge,
    draining: Gauge,
    drifted: GaugeVec,
}

impl Reporter {
    pub fn new(bus: &Bus, file: Option<String>) -> Self {
        let metrics = &bus.lasting.metrics;
        let gauge = |name, help| metrics.gauge(name, help, &[]).with_label_values::<&str>(&[]);
        let reloads = metrics.counter("wsmb_config_reloads_total", "Reloads, by their result.", &["result"]);
        Self {
            file,
            last: watch::Sender::default(),
            successes: reloads.with_label_values(&["success"]),
            failures: reloads.with_label_values(&["failure"]),
            was_successful: gauge("wsmb_config_last_reload_successful", "0 if the last reload was refused."),
            last_success: gauge(
                "wsmb_config_last_reload_success_timestamp_seconds",
                "When the configuration in force took over.",
            ),
            needs_restart: gauge(
                "wsmb_config_needs_restart",
                "1 if the last reload found a change that takes a restart.",
            ),
            draining: gauge("wsmb_config_draining", "Former configurations that still have work in flight."),
            drifted: metrics.gauge(
                "wsmb_contract_drifted",
                "1 if a back end had another contract at the last reload than the one in use.",
                &["contract"],
            ),
        }
    }

    pub fn last(&self) -> watch::Receiver<Arc<Report>> {
        self.last.subscribe()
    }

    pub fn succeeded(
        &self,
        by: &'static str,
        bus: &Bus,
        of_store: Vec<String>,
        needs_restart: Vec<&'static str>,
    ) -> Arc<Report> {
        let generation = self.last.borrow().generation + 1;
        let warnings: Vec<_> = bus.warnings.iter().map(ToString::to_string).chain(of_store).collect();
        warnings.iter().for_each(|warning| tracing::warn!(warning, "check the configuration"));
        needs_restart.iter().for_each(|key| tracing::warn!(key, "this change takes effect at the next start"));
        let mut drifted = Vec::new();
        for (contract, drift) in bus.contracts.drifts() {
            bus.lasting.metrics.claim(&[("contract", &contract)]);
            self.drifted.with_label_values(&[&contract]).set(drift.is_some().into());
            drifted.extend(drift.map(|change| Drifted { contract, change }));
        }
        for Drifted { contract, change } in &drifted {
            tracing::warn!(
                contract,
                change,
                "a contract has drifted at its back end; the bus keeps its own until `wsmb reload --adopt`"
            );
        }
        if generation > 1 {
            self.successes.inc();
            tracing::info!(by, generation, "reloaded");
        }
        self.last_success.set(wsmb_pipeline::now() as f64 / 1000.0);
        self.publish(Report { ok: true, by, generation, warnings, needs_restart, drifted, ..Report::default() })
    }

    pub fn refused(&self, by: &'static str, Refusal { errors, needs_restart }: Refusal) -> Arc<Report> {
        errors.iter().for_each(|error| tracing::error!(error, "the new configuration has an error"));
        tracing::error!(by, errors = errors.len(), "not reloaded; the bus goes on as it was");
        self.failures.inc();
        let last = self.last.borrow().clone();
        let (generation, drifted) = (last.generation, last.drifted.clone());
        self.publish(Report { by, generation, errors, needs_restart, drifted, ..Report::default() })
    }

    fn publish(&self, report: Report) -> Arc<Report> {
        self.was_successful.set(report.ok.into());
        self.needs_restart.set((!report.needs_restart.is_empty()).into());
        let at = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let report = Arc::new(Report { at, file: self.file.clone(), ..report });
        self.last.send_replace(report.clone());
        report
    }

    /// Removes the series of configurations that are gone, and counts those that are not.
    pub fn tidy(&self, current: &Current) {
        self.draining.set((current.bus().lasting.metrics.tidy() - 1) as f64);
    }

    pub async fn follow_drain(&self, current: &Current) -> Infallible {
        while self.draining.get() > 0.0 {
            tokio::time::sleep(Duration::from_millis(100)).await;
            self.tidy(current);
        }
        std::future::pending().await
    }
}
